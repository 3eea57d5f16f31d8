"""What a module sees, sorted into plain inputs, objects and boards."""

import numpy as np

from modrl.game import BaseGame
from modrl.modules.model import Model
from modrl.modules.values.contract import Module


class Sight:
    """Where a module's inputs lie among its game's features."""

    def __init__(self, model: Model, module: Module) -> None:
        self.module, game = module, model.design.game
        first = model.design.copies.index((module, module.slots[0]))
        self.copies = range(first, first + len(module.slots))
        """Its numbers in the ballot."""
        places = {name: column for column, name in enumerate(game.all_features)}
        seen = {
            name: places[module.published(name, module.slots[0], places)] for name in model.inputs[module]
        }
        self.objects = {kind: slots_of(game, kind) for kind in module.pooled if f"{kind}0_id" in seen}
        """For each kind of object that it sees all at once, the columns as `[slot, feature]`."""
        columns = np.arange(len(places))
        watched = np.isin(columns, list(seen.values()))
        grids = {name: board.grid(columns[game.cells[name]]) for name, board in game.boards.items()}
        self.boards = {name: grid for name, grid in grids.items() if watched[grid].any()}
        """For each board that it sees some of, the columns as `[y, x, channel]`."""
        self.watched = watched
        """Whether its first copy sees each feature."""
        plain = watched.copy()
        for grouped in *self.objects.values(), *self.boards.values():
            plain[grouped] = False
        self.inputs = [name for name, column in seen.items() if plain[column]]
        """The others, as the config names them."""
        self.columns = np.array(
            [[places[module.published(name, slot, places)] for name in self.inputs] for slot in module.slots],
            np.int64,
        )
        """Those, as `[copy, input]`."""

    def gather(self, states: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Return the plain inputs in some states, with a row for each copy that was `present` in each."""
        copies = zip(self.copies, self.columns, strict=True)
        return np.concatenate([states[:, columns][present[:, copy]] for copy, columns in copies])


def slots_of(game: BaseGame, kind: str) -> np.ndarray:
    """Return the columns of a kind of object as `[slot, feature]`. The first feature is the id."""
    objects, first = game.objects[kind], list(game.all_features).index(f"{kind}0_id")
    return first + np.arange(objects.slots * len(objects.published)).reshape(objects.slots, -1)

"""The contract of a kind of values: what it is asked to hold, and what it must do."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from modrl.compiled import Record
from modrl.config.reading import Config
from modrl.errors import InputError, unknown
from modrl.game import BaseGame
from modrl.modules import settings
from modrl.session import Witness
from modrl.settings import Settings
from modrl.storage.fit import changed
from modrl.storage.header import uses_of

SELDOM = 10
"""A state with fewer updates than this was seldom visited."""
CROWDED, ABSTAINS = 1, 2
"""The flags that `locate` may return."""


def _published(name: str, kind: str | None, slot: int | None, names: Collection[str]) -> str:
    name = name if name in names else name.partition("/")[0]
    own = f"{kind}{slot}_{name.removeprefix(f'{kind}_')}"
    return own if name.startswith(f"{kind}_") and own in names else name


@dataclass(frozen=True, eq=False)
class Module:
    """A module, checked against its game. Every one of its settings has a value."""

    name: str
    settings: settings.Module
    own: Any
    """The keys that belong to its kind of values, as that kind's `ModuleSettings`."""
    slots: tuple[int | None, ...]
    """The slots of the objects that it repeats over, or one None. It has a copy for each."""
    where: str
    """Its dotted key in the config, for messages."""
    pooled: Mapping[str, int] = field(default_factory=dict)
    """If one copy sees all of its objects at once, the number of slots of each kind that the game has."""

    @property
    def state(self) -> list[str]:
        return self.settings.state or []

    def published(self, name: str, slot: int | None, names: Collection[str]) -> str:
        """Return the game's name for a feature or signal, as the copy in `slot` means it."""
        return _published(name, self.settings.each, slot, names)

    def kind_of(self, name: str, names: Collection[str]) -> str | None:
        """Return the pooled kind of object to which a name such as `enemy_dx` belongs."""
        own = (kind for kind in self.pooled if name.startswith(f"{kind}_"))
        return next((kind for kind in own if f"{kind}0{name.removeprefix(kind)}" in names), None)

    def spread(self, name: str, slot: int | None, names: Collection[str]) -> list[str]:
        """Like `published`, but a pooled object's feature or signal has a name for each slot."""
        if kind := self.kind_of(name, names):
            return [_published(name, kind, each, names) for each in range(self.pooled[kind])]
        return [self.published(name, slot, names)]

    def look_up(self, what: str, name: str, names: Collection[str], key: str) -> str:
        """Return the first copy's `published` name, or refuse the module's `key` for an unknown one."""
        found = self.spread(name, 0, names)[0]
        if found not in names or (what == "signal" and "/" in name and name not in names):
            kinds = self.pooled or [self.settings.each]
            own = [f"{k}_{n.removeprefix(f'{k}0_')}" for k in kinds for n in names if n.startswith(f"{k}0_")]
            raise unknown(what, name, dict.fromkeys([*own, *names]), f"{self.where}.{key}")
        return found

    def check_features(self, names: Sequence[str], game: BaseGame, key: str) -> None:
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"{self.where}.{key}: {name!r} is listed twice. List each feature once.")
            self.look_up("feature", name, game.all_features, key)

    def reward_terms(self, slot: int | None, signals: Collection[str]) -> list[tuple[str, float]]:
        """Return the game's signals that the copy in `slot` earns, each with its weight."""
        terms = self.settings.reward.items()
        return [(signal, weight) for name, weight in terms for signal in self.spread(name, slot, signals)]

    def conditions(self, slot: int | None, features: Collection[str]) -> list[str]:
        """Return the game's features that must not be 0 for the copy in `slot` to be present."""
        names = [self.settings.when, None if slot is None else f"{self.settings.each}_id"]
        return [self.published(name, slot, features) for name in names if name]


@dataclass(frozen=True)
class Plan:
    """What one store must hold: all of an agent's modules of one kind."""

    game: BaseGame
    actions: int
    modules: Sequence[Module]
    settings: Any
    """The kind's `LearnerSettings`. What a store writes into them, or into a module's `own`, is saved."""
    bins: Mapping[str, Any]
    """The config's `[bins]`."""
    gate_bytes: int
    """What the gate's memory takes for each place."""
    summed: bool = False
    """Whether the gate goes by the weighted sum of the modules' Q-values."""

    @property
    def shares(self) -> np.ndarray:
        """Each module's weight over the largest, or 0 if it is frozen: its part in the error of their sum."""
        weights = np.array([module.settings.weight * (not module.settings.frozen) for module in self.modules])
        return weights / (weights.max() or 1)

    @property
    def copies(self) -> list[tuple[Module, int | None]]:
        """Each module with each of its slots. The compiled functions get a place in this list as `copy`."""
        return [(module, slot) for module in self.modules for slot in module.slots]


@dataclass(frozen=True)
class Source:
    """A trained module of another run, which a config has asked for with `from`."""

    folder: Path
    config: Config
    """That run's."""
    tables: Sequence[Mapping[str, Any]]
    """The settings of each module in the store that held it, in the order of that store's plan."""
    number: int
    """Its own place among those."""
    arrays: Mapping[str, np.ndarray]
    """What that store's `save` returned."""
    declared: Mapping[str, dict[str, Any]]
    """How that run's game declared its features. The first format of runs did not keep this."""
    game: BaseGame
    """The game that it is to play now."""

    @property
    def table(self) -> Mapping[str, Any]:
        return self.tables[self.number]

    def published(self, name: str, names: Collection[str]) -> str:
        kinds = [self.table.get("each"), *self.game.objects]
        return next((found for kind in kinds if (found := _published(name, kind, 0, names)) in names), name)

    def require(self, features: Sequence[str]) -> None:
        """Refuse a game that lacks one of these features, or gives its labels other values."""
        game, each = self.game, self.table.get("each")
        faults = [f"the objects {each} are missing"] * (each is not None and each not in game.objects)
        now = uses_of(game, game.all_features, ()).features
        for name in features:
            if (new := now.get(self.published(name, now))) is None:
                faults.append(f"the feature {name.partition('/')[0]} is missing")
            elif old := self.declared.get(self.published(name, self.declared)):
                faults += changed("feature", {name: old}, {name: new | {"range": old["range"]}})
        if faults:
            raise InputError(
                f"this game does not show what the module sees: {'; '.join([*dict.fromkeys(faults)][:6])}. "
                "Give the game the same features, or train the module anew."
            )


class CellValues(NamedTuple):
    """What each cell of one board adds to a module's Q-values."""

    board: str
    q: np.ndarray
    """q[y, x, action]."""
    player: tuple[int, int] | None = None
    """The row and column of the cell from which the module measures offsets."""


class Values(ABC):
    """A kind of values. One instance, a store, holds the Q-values of all an agent's modules of that kind.

    A *key* is a store's own note of a state, in int64 words. The learner keeps keys until it has learned
    from them, and reads only the first word, the *place*: a number below `places` under which a gate that
    learns remembers the state, and the learner its legal actions. A module's copies share their values.

    Three static methods are compiled as a gate's functions are. Each takes the store's `data`:

    - `locate(data, copy, features, key, learning)` writes the key for the game's features. It returns 0, plus
      CROWDED if it needs `make_room` before two more decisions, plus ABSTAINS if the copy is not to vote.
    - `fill(data, copy, key, q)` writes a Q-value for each action into `q`.
    - `update(data, copy, key, action, target)` moves the Q-value of one action toward `target`.

    Several threads may play at once, so only `update`, and `locate` while `learning`, may write to `data`.
    """

    ModuleSettings: ClassVar[type] = Settings
    """A dataclass of the keys that this kind adds to `[modules.NAME]`, each with a default."""
    LearnerSettings: ClassVar[type] = Settings
    """The same for `[learner]`."""

    ignored: ClassVar[Mapping[str, str]] = {}
    """The shared keys that mean nothing to this kind, each with the reason. A module may not set them."""

    by_module: ClassVar[bool] = False
    """Whether the first axis of each array in `learned` runs over the plan's modules; see `adopt`."""

    locate: ClassVar[Callable[..., int]]
    fill: ClassVar[Callable[..., None]]
    update: ClassVar[Callable[..., None]]

    data: Record
    places: int

    def __init__(self, plan: Plan, seed: int) -> None:
        """Check the plan, and set `data` and `places`. All chance must come from `seed`."""
        self.plan = plan

    @classmethod
    def defaults(cls, game: BaseGame, steps: int) -> dict[str, Any]:
        """Return the keys of `[learner]` that suit this kind in a run of so many steps on that game."""
        return {}

    @classmethod
    def default_state(cls, game: BaseGame, each: str | None) -> list[str]:
        """Return what a module sees if its config does not say."""
        return list(game.features)

    @abstractmethod
    def key_length(self, module: Module) -> int:
        """Return the number of words in a module's keys."""

    @abstractmethod
    def support(self, copy: int, key: np.ndarray) -> int:
        """Return how many updates stand behind the values for a key."""

    def inputs(self, module: Module) -> list[list[str]]:
        """Return every feature that gives a module's values, as the config names them, in groups.

        The first group is the main one.
        """
        for name in module.state:
            if "/" in name and name not in self.plan.game.all_features:
                raise InputError(f"{module.where}.state: only a table merges bins. Drop the slash in {name}.")
        return [module.state]

    def columns(self, copy: int) -> list[int]:
        """Return where in `features` each of a copy's inputs lies."""
        module, slot = self.plan.copies[copy]
        names = {name: column for column, name in enumerate(self.plan.game.all_features)}
        inputs = dict.fromkeys(name for group in self.inputs(module) for name in group)
        return [names[module.published(name, slot, names)] for name in inputs]

    def cell_values(self, copy: int, key: np.ndarray, features: np.ndarray) -> list[CellValues] | None:
        """Return the cells' shares of a key's Q-values, for each board that the copy sees.

        With None, explanations find them by changing one cell at a time.
        """
        return None

    def learned(self) -> dict[str, np.ndarray]:
        """Return views of all that training changes, which `save` copies and `restore` writes into."""
        return {}

    def save(self, keys: np.ndarray, places: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return the arrays to save, and the places that they describe, which include `places`.

        `keys` are those that the learner still holds, one after another.
        """
        arrays = {f"learned/{name}": np.array(array) for name, array in self.learned().items()}
        return arrays | {"trail": keys}, np.arange(self.places)

    def restore(self, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Take saved arrays into a new store, and return the keys and the places that `save` meant.

        They come from a file, so raise ValueError or KeyError if they do not fit.
        """
        for name, array in self.learned().items():
            saved = arrays[f"learned/{name}"]
            if saved.shape != array.shape or not np.isfinite(saved).all():
                raise ValueError(f"{name} has another shape, or is not finite")
            array[...] = saved
        return arrays["trail"], np.arange(self.places)

    @classmethod
    def carried(cls, source: Source) -> dict[str, Any]:
        """Return further keys for a reused module, to keep what the rest of its old config had settled."""
        return {}

    def adopt(self, module: Module, source: Source) -> tuple[np.ndarray, np.ndarray]:
        """Give a module that has learned nothing the values of one from another run, with the same settings.

        Return the places that now hold them, and where each stood among those that the old store saved.
        Both may be empty. As it is, this copies `learned`, if that is `by_module` or one module's alone.
        """
        if not self.learned() or not (self.by_module or len(source.tables) == len(self.plan.modules) == 1):
            raise InputError(
                f"its kind of values cannot hand over one module. In {type(self).__name__}, set by_module or "
                "define adopt."
            )
        ours, theirs = (self.plan.modules.index(module), source.number) if self.by_module else (..., ...)
        for name, array in self.learned().items():
            saved = source.arrays[f"learned/{name}"][theirs]
            if saved.shape != array[ours].shape or not np.isfinite(saved).all():
                raise InputError(
                    f"its {name} has another shape here, or is not finite. Define adopt in its class."
                )
            array[ours] = saved
        return np.zeros(0, np.int64), np.zeros(0, np.int64)

    def make_room(self) -> None:  # noqa: B027
        """Grow, if `locate` would ask for it. Keys and places keep their meaning.

        Another thread may still be playing from the old `data`. So set the store's attributes to new
        records and arrays, and leave the old ones as they are. The agent keeps those alive.
        """

    def describe(self, module: Module) -> dict[str, Any]:
        """Return a module's entries for `modrl check`, such as `bytes`."""
        return {"bytes": sum(array.nbytes for array in self.learned().values()) // len(self.plan.modules)}

    def advise(self, seen: Callable[[Module, str], np.ndarray]) -> Iterator[tuple[str, str]]:
        """Yield the kind and the text of warnings for `modrl check`. `seen` samples a module's input."""
        return iter(())


class Desk(NamedTuple):
    """What a round of study works from: three arrays of one record each, and the store's own number.

    The player is not the one that explores, so the round may write on its ballot.
    """

    models: np.ndarray
    players: np.ndarray
    trainers: np.ndarray
    store: int
    remembered: Mapping[str, np.ndarray]
    """The arrays of the trainer's `memory`, by their fields."""

    @property
    def seats(self) -> np.ndarray:
        """The number on the ballot of each of the store's modules."""
        return np.flatnonzero(self.models[0].modules["store"] == self.store)


class Studious(Values):
    """A kind that has no `update`, and learns in rounds from the steps in `modrl.modules.memory`.

    Each of its modules has one copy, which sees all of its objects at once.
    """

    period: int
    """The steps from one round to the next."""
    ragged: ClassVar[bool] = False
    """Whether a key's second word says how many of its words are in use. Only those are remembered."""
    witness: Witness | None = None
    """For a store with a short memory. Its notes follow the features that `locate` is given."""

    @abstractmethod
    def capacity(self, step_bytes: int) -> int:
        """Return how many steps to remember, if each takes so many bytes."""

    @abstractmethod
    def study(self, desk: Desk) -> bool | None:
        """Learn one round. Take all chance from the trainer's `rng`, and add to its `updates`.

        Return True to have `make_room` called before the next step.
        """

    @abstractmethod
    def warm_up(self, desk: Desk) -> None:
        """Make and compile what only `study` needs. This comes once, before the first step of training."""

    @abstractmethod
    def check_keys(self, copy: int, keys: np.ndarray) -> None:
        """Raise ValueError unless these keys, a row for each, are safe to use. They come from a file."""

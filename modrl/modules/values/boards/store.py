"""Boards as a kind of values: making the modules' tables, timing their rounds, and saving them."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from modrl.board import MAX_CELLS
from modrl.compiled import new_record, record
from modrl.compiled.links import ARRAY, Bound, Owner, direct
from modrl.errors import InputError, RunError
from modrl.game import MAX_FEATURES, BaseGame
from modrl.modules.values.boards import finding, rows, settings, table
from modrl.modules.values.boards.cells import SIGHT
from modrl.modules.values.boards.hashing import are_tags
from modrl.modules.values.boards.layers import Layers, usual_boards
from modrl.modules.values.boards.notes import SIGHTS, take_notes
from modrl.modules.values.boards.rows import HEAD, MAX_EXTRAS, MAX_ROWS, PLACE_BITS
from modrl.modules.values.boards.shares import share_out
from modrl.modules.values.boards.sight import Sight
from modrl.modules.values.boards.study import STUDY, learn_round
from modrl.modules.values.boards.table import FULL, PULL, TABLE, Table, visits_of
from modrl.modules.values.contract import SELDOM, CellValues, Desk, Module, Plan, Source, Studious
from modrl.session import EXCHANGE, Witness

BOARDS = record(("sights", ARRAY), ("tables", ARRAY))
_COUNTS = ("studied", "began", "lasted", "timed")
_TALLIES = ("gains", "gained", "losses")
_SAVED = ("tags", "weights", "pulls", "slots")


class Boards(Studious):
    """The rows of every board module. A place is a hash of the cells around the player."""

    ModuleSettings, LearnerSettings = settings.Module, settings.Learner
    locate, fill = staticmethod(rows.locate), staticmethod(table.fill)
    ragged = True

    @classmethod
    def defaults(cls, game: BaseGame, steps: int) -> dict[str, Any]:
        return settings.suited(steps)

    @classmethod
    def default_state(cls, game: BaseGame, each: str | None) -> list[str]:
        """The ordinary features, and then the cells of smaller boards, if there is room for them."""
        names, usual, state = list(game.features), usual_boards(game), list(game.ordinary_features)
        for name, place in game.cells.items():
            if name not in usual and len(state) + game.boards[name].size <= MAX_EXTRAS:
                state += names[place]
        return state

    def __init__(self, plan: Plan, seed: int) -> None:
        super().__init__(plan, seed)
        self.period, self.places = plan.settings.board_round, len(plan.modules) << PLACE_BITS
        plays: dict[tuple[str, ...], finding.Play] = {}

        def sample(layers: Layers) -> finding.Play:
            if (names := tuple(layers.boards)) not in plays:
                plays[names] = finding.random_play(layers)
            return plays[names]

        self.sights: list[Sight] = []
        self._sights, self._lasting = np.zeros(len(plan.modules), SIGHT), Owner()
        first = notes = len(plan.game.all_features)
        for module, entry in zip(plan.modules, self._sights, strict=True):
            self.sights.append(sight := Sight(module, plan.game, sample, MAX_FEATURES + MAX_CELLS - notes))
            sight.lay_out(entry, self._lasting, notes)
            notes += sight.note_count
        if notes > first:
            self._lasting.link(watched := new_record(SIGHTS), "sights", self._sights)
            self.witness = Witness(
                Bound(take_notes, watched, new_record(EXCHANGE), True), watched, notes - first
            )
        self._studies = np.zeros(1, STUDY)
        self._study, self._warned = self._studies[0], False
        self._link([Table(plan.actions, module.own.rows_mb) for module in plan.modules])

    def _link(self, tables: list[Table]) -> None:
        """Make new records that lead to these tables."""
        records, owner = np.zeros(1, BOARDS), Owner()
        entries = np.zeros(len(tables), TABLE)
        for entry, own, module in zip(entries, tables, self.plan.modules, strict=True):
            owner.link(entry, "rows", own.rows)
            entry.width, entry.shift, entry.used = own.width, own.shift, own.used
            entry.most, entry.initial = int(FULL * own.slots), module.settings.initial
        owner.link(records[0], "sights", self._sights)
        owner.link(records[0], "tables", entries)
        self.tables, self._used, self._records, self._owner = tables, entries["used"], records, owner
        self.data = records[0]

    def key_length(self, module: Module) -> int:
        return HEAD + self.sights[self.plan.modules.index(module)].most_rows // 2 + 1

    def inputs(self, module: Module) -> list[list[str]]:
        """The ordinary features, and then the cells."""
        names, sight = list(self.plan.game.features), self.sights[self.plan.modules.index(module)]
        return [module.state, [names[column] for column in sight.columns]]

    def support(self, copy: int, key: np.ndarray) -> int:
        """Those of the player's patch, or with no player the median over the active rows."""
        visits = visits_of(self.tables[copy].look_up(rows.tags_in(key))[:, PULL])
        return int(visits[0] if self._sights[copy].played else np.median(visits))

    def cell_values(self, copy: int, key: np.ndarray, features: np.ndarray) -> list[CellValues]:
        """The cells' shares add up to the Q-values, less `initial`. Stacked boards count as their first."""
        return [share_out(self.sights[copy], self._sights[copy : copy + 1], self.tables[copy], features)]

    def capacity(self, step_bytes: int) -> int:
        """An episode that is cut short takes a row more than it has steps."""
        return 2 * self.period + 2

    def warm_up(self, desk: Desk) -> None:
        own, study, modules = self.plan.settings, self._study, self.plan.modules
        study.gap, study.joint, study.failure_cost = (
            own.board_gap,
            own.joint * self.plan.summed,
            own.failure_cost,
        )
        self._lasting.link(study, "starts", np.zeros(len(modules) * MAX_ROWS, np.uint32))
        pupils = study.pupils[: len(modules)]
        pupils["share"], pupils["seat"] = self.plan.shares, desk.seats
        pupils["alpha"] = [module.settings.alpha for module in modules]
        self._learn_round = direct(learn_round, self._records, self._studies, *desk[:3])

    def study(self, desk: Desk) -> bool:
        own, steps = self.plan.settings, desk.trainers["steps"].item()
        self._studies["rate"] = 1 - min((steps - self.period) / own.decay_steps, 1) * (1 - own.decay_to)
        self._learn_round(self._records, self._studies, *desk[:3])
        for one, used in zip(self.tables, self._used.tolist(), strict=True):
            one.used = used
        if faulty := self._studies["faulty"].item():
            self._study.faulty = 0
            raise RunError(
                f"the values of the board module {self.plan.modules[faulty - 1].name} have diverged by step "
                f"{steps:,}. Lower its `alpha` or its `gamma`."
            )
        return any(one.crowded for one in self.tables)

    def make_room(self) -> None:
        self._link([one.with_room() if one.crowded else one for one in self.tables])
        for one, module in zip(self.tables, self.plan.modules, strict=True):
            if one.forgotten_visits >= SELDOM and not self._warned:
                self._warned = True
                warnings.warn(
                    f"the module {module.name} has filled its {one.megabytes} MB, and now forgets rows that "
                    f"it has met up to {one.forgotten_visits} times. To keep them, raise "
                    f"{module.where}.rows_mb in a new run.",
                    stacklevel=1,
                )

    def learned(self) -> dict[str, np.ndarray]:
        pupils = self._study.pupils[: len(self.tables)]
        return {name: self._studies[name] for name in _COUNTS} | {name: pupils[name] for name in _TALLIES}

    def save(self, keys: np.ndarray, places: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        arrays, places = super().save(keys, places)
        for number, one in enumerate(self.tables):
            arrays |= {f"{number}/{name}": array for name, array in one.save().items()}
        return arrays, places

    def restore(self, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        self._link([one.restored(_own(arrays, number)) for number, one in enumerate(self.tables)])
        return super().restore(arrays)

    def check_keys(self, copy: int, keys: np.ndarray) -> None:
        tags, counts = np.ascontiguousarray(keys[:, HEAD:]).view(np.int32), keys[:, 2]
        if not (
            np.all((counts >= 0) & (counts <= self.sights[copy].most_rows))
            and are_tags(tags[np.arange(tags.shape[1]) < counts[:, None]])
        ):
            raise ValueError("a remembered board has rows that cannot be")

    @classmethod
    def carried(cls, source: Source) -> dict[str, Any]:
        for name in source.table.get("boards") or []:
            if name not in source.game.boards:
                raise InputError(f"this game has no board {name}. Give it one, or train the module anew.")
        return {}

    def adopt(self, module: Module, source: Source) -> tuple[np.ndarray, np.ndarray]:
        number, cells = self.plan.modules.index(module), np.arange(1 << PLACE_BITS)
        tables = list(self.tables)
        tables[number] = tables[number].restored(_own(source.arrays, source.number))
        self._link(tables)
        return (number << PLACE_BITS) + cells, (source.number << PLACE_BITS) + cells

    def describe(self, module: Module) -> dict[str, Any]:
        one = self.tables[self.plan.modules.index(module)]
        return {"rows": one.most_rows, "rows_used": one.used, "bytes": one.rows.nbytes}


def _own(arrays: Mapping[str, np.ndarray], number: int) -> dict[str, np.ndarray]:
    return {name: arrays[f"{number}/{name}"] for name in _SAVED}

"""Tables as a kind of values: laying them out, growing them and saving them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from modrl.compiled.links import Owner
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import WIDTH, padded
from modrl.errors import InputError, RunError
from modrl.modules.values.contract import Module, Plan, Source, Values
from modrl.modules.values.tables import rows as compiled
from modrl.modules.values.tables import settings
from modrl.modules.values.tables.advice import unvisited_bins
from modrl.modules.values.tables.binning import MAX_WHOLE, Axis
from modrl.modules.values.tables.rows import TABLE, TABLES, TERM, UNSEEN
from modrl.modules.values.tables.shapes import MAX_BYTES, Shapes, Table

_FIRST_SPARSE_ROWS = 2**14


class Tables(Values):
    """The rows of every table. A state's place is its row in the module's first table."""

    ModuleSettings, LearnerSettings = settings.Module, settings.Learner
    locate, fill = staticmethod(compiled.locate), staticmethod(compiled.fill)
    update = staticmethod(compiled.update)

    def __init__(self, plan: Plan, seed: int) -> None:
        super().__init__(plan, seed)
        self.shapes = Shapes(plan)
        self.tables = [table for tables in self.shapes.tables.values() for table in tables]
        ends, firsts = {True: UNSEEN + 1, False: 0}, []
        for table in self.tables:
            firsts.append(ends[table.dense])
            ends[table.dense] += table.states
        self._firsts = np.array(firsts, np.int64)
        self._dense = np.array([table.dense for table in self.tables], bool)
        self._records = np.zeros(1, TABLES)
        self.data = data = self._records[0]
        data.width, data.sparse = padded(plan.actions), ends[False] > 0
        data.dense_rows = data.used_rows = ends[True]
        data.blank[plan.actions : data.width] = -np.inf
        halving, data.alpha_min = plan.settings.alpha_halving, plan.settings.alpha_min
        data.decay = min(1 / halving, 1e9) if halving else 0
        self._layout = self._lay_out(dict(zip(self.tables, firsts, strict=True)))
        self._spare = 2 * int(self._layout["tables"]["sparse"].sum())
        """The rows that two decisions may add."""
        self.rows, self._states = np.zeros((0, 2 * data.width), np.float32), np.zeros(0, np.int64)
        self._allocate(max(_FIRST_SPARSE_ROWS, ends[True] // 4, self._spare) if data.sparse else 0)

    def _lay_out(self, firsts: Mapping[Table, int]) -> dict[str, np.ndarray]:
        """Return the arrays that lead from each copy's features to its states."""
        features = {name: i for i, name in enumerate(self.plan.game.all_features)}
        tables: list[tuple] = []
        terms: list[tuple] = []
        edges: list[float] = []
        starts: dict[Sequence[float], int] = {}
        for copy, (module, slot) in enumerate(self.plan.copies):
            own = self.shapes.tables[module]
            self.data.copies[copy] = len(tables), module.settings.alpha, module.settings.initial, 1 / len(own)
            for table in own:
                first, stride = len(terms), table.states
                for axis in table.axes:
                    cuts, stride = axis.edges, stride // axis.bins
                    feature = features[module.published(axis.name, slot, features)]
                    if isinstance(cuts, range) and len(cuts) > 2 * WIDTH:
                        terms.append((feature, 0, 0, len(cuts), cuts.start - cuts.step, cuts.step, stride))
                    elif cuts:
                        if starts.setdefault(cuts, len(edges)) == len(edges):
                            # No value is at or above NaN, so the padding never counts.
                            edges += [*cuts, *[np.nan] * (padded(len(cuts)) - len(cuts))]
                        blocks = padded(len(cuts)) // WIDTH
                        terms.append((feature, starts[cuts], blocks, len(cuts), 0, 1, stride))
                tables.append((firsts[table], first, len(terms) - first, not table.dense))
        return {
            "tables": np.array(tables, TABLE),
            "terms": np.array(terms, TERM),
            "edges": np.array(edges, "f4"),
        }

    def key_length(self, module: Module) -> int:
        return len(self.shapes.tables[module])

    def inputs(self, module: Module) -> list[list[str]]:
        return [list(map(self.shapes.feature_name, names)) for names in [module.state, *module.own.also]]

    def support(self, copy: int, key: np.ndarray) -> int:
        return int(self.rows[key[0], self.data.width :].sum())

    def make_room(self, states: int = 0) -> None:
        """Make sure that sparse tables can take this many more states, and then two more decisions."""
        needed = int(self.data.used_rows - self.data.dense_rows) + states + self._spare
        if needed > len(self._states):
            self._allocate(max(needed, 2 * len(self._states)))

    def _allocate(self, sparse_rows: int) -> None:
        records, owner = self._records.copy(), Owner()
        data, columns = records[0], self.rows.shape[1]
        known, count = self._states[: data.used_rows - data.dense_rows], int(data.dense_rows) + sparse_rows
        if sparse_rows * (self.shapes.row_bytes + self.plan.gate_bytes) > MAX_BYTES:
            raise RunError(
                f"the sparse tables have met {len(known):,} states, and would grow past {MAX_BYTES >> 30} "
                "GiB. Use fewer bins, or share the features among several modules."
            )
        rows, kept = aligned_zeros(count * columns).reshape(count, columns), self.rows[: data.used_rows]
        rows[: len(kept)] = kept
        states, slots = (
            np.zeros(sparse_rows, np.int64),
            np.zeros((2 << sparse_rows.bit_length(), 2), np.int64),
        )
        for field, array in (self._layout | {"rows": rows, "states": states, "slots": slots}).items():
            owner.link(data, field, array)
        data.slot_mask, data.used_rows, data.roomy_rows = len(slots) - 1, data.dense_rows, count - self._spare
        if len(known):
            compiled.add_states(records, known)
        self._records, self._owner, self._states = records, owner, states
        self.data, self.rows, self.places = data, rows, count

    def _edges(self) -> np.ndarray:
        return np.array(
            [n for table in self.tables for axis in table.axes for n in _outline(axis)], np.float64
        )

    def save(self, keys: np.ndarray, places: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Save the rows that hold anything, by table and state, and keys as numbers of those entries."""
        data, actions = self.data, self.plan.actions
        used = np.zeros(data.used_rows, bool)
        compiled.mark_used(self.rows[: len(used)].view(np.int64), used)
        used[keys] = used[places] = True
        used[UNSEEN] = False
        rows = np.flatnonzero(used)
        split = np.searchsorted(rows, data.dense_rows)
        tables, states = [], []
        for dense, numbers in (True, rows[:split]), (False, self._states[rows[split:] - data.dense_rows]):
            candidates = np.flatnonzero(self._dense == dense)
            tables.append(candidates[np.searchsorted(self._firsts[candidates], numbers, side="right") - 1])
            states.append(numbers - self._firsts[tables[-1]])
        return {
            "table": np.concatenate(tables).astype(np.int16),
            "state": np.concatenate(states),
            "q": self.rows[rows, :actions],
            "visits": self.rows[rows, data.width : data.width + actions],
            "edges": self._edges(),
            "trail": np.searchsorted(rows, keys),
        }, rows

    def restore(self, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        if not np.array_equal(arrays["edges"], self._edges()):
            raise InputError(
                "the ranges of the game's features have changed since this run was saved, and its bins with "
                "them. Restore the game, or train anew."
            )
        rows = self._put(arrays["table"], arrays["state"], arrays["q"], arrays["visits"])
        return rows[arrays["trail"]], rows

    @classmethod
    def carried(cls, source: Source) -> dict[str, Any]:
        """Keep the old run's bins for the module's features, and the ranges over which they were laid."""
        table, learner, known = source.table, source.config.learner, source.game.all_features
        names = [name for names in [table.get("state") or [], *table.get("also", [])] for name in names]
        source.require(names)
        keys = dict.fromkeys(name if name in known else name.partition("/")[0] for name in names)
        if table.get("binning"):
            return {}

        def own(entries: Mapping[str, Any]) -> dict[str, Any]:
            return {key: entries[key] for key in keys if key in entries}

        given, declared = own(learner.get("ranges", {})), dict[str, list[float]]()
        for key in keys:
            low, high = source.declared.get(source.published(key, source.declared), {}).get("range", (0, 0))
            declared |= {key: [low, high]} if -MAX_WHOLE <= low < high <= MAX_WHOLE else {}
        return {
            "binning": {
                **{key: learner[key] for key in ("default_bins", "storage") if key in learner},
                "ranges": declared | given,
                "extend": {key: most for key, most in learner.get("extend", {}).items() if key in given},
                "bins": own(source.config.bins),
            }
        }

    def adopt(self, module: Module, source: Source) -> tuple[np.ndarray, np.ndarray]:
        tables, arrays = self.shapes.tables[module], source.arrays
        for axis in (axis for table in tables for axis in table.axes):
            if np.array(_outline(axis), np.float64).tobytes() not in arrays["edges"].tobytes():
                raise InputError(
                    f"the feature {axis.name} has other bounds in this game, which give it other bins. "
                    "Declare it as it was, or train the module anew."
                )
        earlier = source.tables[: source.number]
        numbers = arrays["table"] - sum((1 + len(t.get("also", []))) * t.get("tilings", 1) for t in earlier)
        entries = np.flatnonzero((numbers >= 0) & (numbers < len(tables)))
        saved = (arrays[name][entries] for name in ("state", "q", "visits"))
        return self._put(numbers[entries] + self.tables.index(tables[0]), *saved), entries

    def _put(self, table: np.ndarray, state: np.ndarray, q: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """Fill the rows of states that have not been met, and return those rows."""
        actions, first = self.plan.actions, int(self.data.used_rows)
        sizes = np.array([table.states for table in self.tables], np.int64)
        if not (np.all(table >= 0) and np.all(state >= 0) and np.all(state < sizes[table])):
            raise ValueError("a state lies outside its table")
        if not np.isfinite(q).all():
            raise ValueError("a Q-value is not finite")
        rows, sparse = self._firsts[table] + state, ~self._dense[table]
        if count := int(sparse.sum()):
            self.make_room(count)
            compiled.add_states(self._records, rows[sparse].astype(np.int64, casting="safe"))
            if self.data.used_rows != first + count:
                raise ValueError("a state is saved twice")
            rows[sparse] = np.arange(first, self.data.used_rows)
        self.rows[rows, :actions] = q
        self.rows[rows, self.data.width : self.data.width + actions] = visits
        return rows

    def describe(self, module: Module) -> dict[str, Any]:
        """`bytes` is for the dense tables. A sparse one grows by `row_bytes` for each state that it meets.

        An `open` feature has further bins, which are not counted, beyond the range that was sampled.
        """
        tables, row = self.shapes.tables[module], self.shapes.row_bytes + self.plan.gate_bytes
        return {
            "tables": len(tables),
            "bins": {axis.name: axis.extended or axis.bins for table in tables for axis in table.axes},
            "open": list({axis.name: None for table in tables for axis in table.axes if axis.extended}),
            "states": sum(math.prod(axis.extended or axis.bins for axis in table.axes) for table in tables),
            "sparse": not all(table.dense for table in tables),
            "row_bytes": row,
            "bytes": sum(row * table.states for table in tables if table.dense),
        }

    def advise(self, seen: Callable[[Module, str], np.ndarray]) -> Iterator[tuple[str, str]]:
        return (("bins", message) for message in unvisited_bins(self.shapes, seen))


def _outline(axis: Axis) -> list[float]:
    """Describe an axis by its number of bins and its edges; a range needs only its first two."""
    return [axis.bins, *(axis.edges[:2] if isinstance(axis.edges, range) else axis.edges)]

"""Where Q-values live: one array of rows for all tables, dense tables first.

A row holds a Q-value for each action, less the module's `initial`, and then a visit count for each.
A sparse table's state gets the next free row when training first meets it, and a hash finds it again.
"""

import numpy as np

from modrl.compiled import Record, helper, kernel
from modrl.compiled.calls import array_at
from modrl.errors import RunError
from modrl.modules.brain import UNSEEN, build
from modrl.modules.design import MAX_BYTES, Design

_LINE = 64
_FIRST_SPARSE_ROWS = 2**14


@helper
def sparse_row(brain: Record, key: int, add: bool) -> int:
    """Return the row of a sparse table's state. If it has none, `add` one or return UNSEEN."""
    slots = array_at(brain.slots_at, 2 * (brain.slot_mask + 1), np.int64)
    slot = _hash(key) & brain.slot_mask
    while slots[2 * slot + 1] != UNSEEN and slots[2 * slot] != key:
        slot = (slot + 1) & brain.slot_mask
    if add and slots[2 * slot + 1] == UNSEEN:
        slots[2 * slot], slots[2 * slot + 1] = key, brain.used_rows
        array_at(brain.keys_at, brain.room, np.int64)[brain.used_rows - brain.dense_rows] = key
        brain.used_rows += 1
    return slots[2 * slot + 1]


@helper
def slot_at(brain: Record, key: int) -> int:
    """Return the address at which the search for a key starts."""
    return brain.slots_at + 16 * (_hash(key) & brain.slot_mask)


@helper
def _hash(key: int) -> int:
    """Mix a key below 2**54 in two halves, whose products stay below 2**63."""
    mixed = (key & 0x7FFFFFF) * 0x4F1BBCDCB + (key >> 27) * 0x2545F4915
    return mixed ^ (mixed >> 29)


@kernel
def _index(brains: np.ndarray, keys: np.ndarray) -> None:
    for key in keys:
        sparse_row(brains[0], key, True)


@kernel
def _mark_used(values: np.ndarray, used: np.ndarray) -> None:
    for row in range(len(values)):
        any_bits = 0
        for column in range(values.shape[1]):
            any_bits |= values[row, column]
        if any_bits:
            used[row] = True


class Storage:
    """The rows of every table, and the brain that points at them."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.tables = [table for module in design.modules for table in module.tables]
        ends = {True: UNSEEN + 1, False: 0}
        bases: dict[str, list[int]] = {}
        for module in design.modules:
            for table in module.tables:
                bases.setdefault(module.name, []).append(ends[table.dense])
                ends[table.dense] += table.states
        self.bases = np.array([base for own in bases.values() for base in own])
        self.dense = np.array([table.dense for table in self.tables])
        self.brains = build(design, bases)
        self.brain = brain = self.brains[0]
        brain.dense_rows = brain.used_rows = ends[True]
        brain.columns = design.gate.columns(len(design.copies)) if design.gate.learn else 0
        self.values = np.zeros((0, 2 * brain.width), np.float32)
        self.memory = np.zeros((0, brain.columns), np.float32)
        self.keys = np.zeros(0, np.int64)
        self._allocate(max(_FIRST_SPARSE_ROWS, ends[True] // 4) if ends[False] else 0)

    def make_room(self, rows: int) -> None:
        """Make sure that sparse tables can take this many more states."""
        needed = int(self.brain.used_rows - self.brain.dense_rows) + rows
        if not self.dense.all() and needed > len(self.keys):
            self._allocate(max(needed, 2 * len(self.keys)))

    def _allocate(self, sparse_rows: int) -> None:
        brain = self.brain
        rows, columns = int(brain.dense_rows) + sparse_rows, self.values.shape[1]
        if sparse_rows * (self.design.row_bytes + 4 * int(brain.columns)) > MAX_BYTES:
            raise RunError(
                f"the sparse tables have met {brain.used_rows - brain.dense_rows:,} states, and would grow "
                f"past {MAX_BYTES >> 30} GiB. Use fewer bins, or share the features among several modules."
            )
        block = np.zeros(rows * columns + _LINE, np.float32)
        values = block[-block.ctypes.data % _LINE // 4 :][: rows * columns].reshape(rows, columns)
        memory, keys = np.zeros((rows, brain.columns), np.float32), np.zeros(sparse_rows, np.int64)
        slots = np.zeros((2 << sparse_rows.bit_length(), 2), np.int64)
        kept = min(len(self.values), brain.used_rows)
        values[:kept], memory[:kept] = self.values[:kept], self.memory[:kept]
        known = self.keys[: brain.used_rows - brain.dense_rows]
        self.values, self.memory, self.keys, self._slots = values, memory, keys, slots
        brain.values_at, brain.memory_at = values.ctypes.data, memory.ctypes.data
        brain.keys_at, brain.slots_at, brain.slot_mask = keys.ctypes.data, slots.ctypes.data, len(slots) - 1
        brain.used_rows, brain.room = brain.dense_rows, rows if sparse_rows else 2**62
        if len(known):
            _index(self.brains, known)

    def export(self, also: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the rows that hold anything, with those in `also`, and their contents by table and state."""
        brain, actions = self.brain, self.design.actions
        used = np.zeros(brain.used_rows, bool)
        _mark_used(self.values[: len(used)].view(np.int64), used)
        if brain.columns:
            used |= self.memory[: len(used)].any(axis=1)
        used[also] = True
        rows = np.flatnonzero(used)
        split = np.searchsorted(rows, brain.dense_rows)
        tables, states = [], []
        for dense, places in (True, rows[:split]), (False, self.keys[rows[split:] - brain.dense_rows]):
            candidates = np.flatnonzero(self.dense == dense)
            tables.append(candidates[np.searchsorted(self.bases[candidates], places, side="right") - 1])
            states.append(places - self.bases[tables[-1]])
        return rows, {
            "table": np.concatenate(tables).astype(np.int16),
            "state": np.concatenate(states),
            "q": self.values[rows, :actions],
            "visits": self.values[rows, brain.width : brain.width + actions],
            "gate": self.memory[rows],
        }

    def fill(self, saved: dict[str, np.ndarray]) -> np.ndarray:
        """Take what `export` gave into empty tables, and return the row of each entry."""
        brain, actions, table, state = self.brain, self.design.actions, saved["table"], saved["state"]
        sizes = np.array([table.states for table in self.tables])
        if not (np.all(table >= 0) and np.all(state >= 0) and np.all(state < sizes[table])):
            raise ValueError("a state lies outside its table")
        if not np.isfinite(saved["q"]).all():
            raise ValueError("a Q-value is not finite")
        rows, sparse = self.bases[table] + state, ~self.dense[table]
        if count := int(sparse.sum()):
            self.make_room(count)
            _index(self.brains, rows[sparse].astype(np.int64, casting="safe"))
            if brain.used_rows != brain.dense_rows + count:
                raise ValueError("a state is saved twice")
            rows[sparse] = np.arange(brain.dense_rows, brain.used_rows)
        self.values[rows, :actions] = saved["q"]
        self.values[rows, brain.width : brain.width + actions] = saved["visits"]
        self.memory[rows] = saved["gate"]
        return rows

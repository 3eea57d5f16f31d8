"""Finding, reading and updating rows. A module's key is its row in each of its tables.

One array holds the rows of all tables, dense tables first. A row has a Q-value for each action, less the
module's `initial`, and then a visit count for each. A sparse table's state gets the next free row when
training first meets it, and a hash finds it again.
"""

import numpy as np

from modrl.compiled import Record, count_bits, fused, helper, kernel, record, short_loops
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import prefetch
from modrl.compiled.vectors import WIDTH, at_least, load, splat, store
from modrl.modules.ballot import MAX_MODULES, ROW

UNSEEN = 0
"""The row of zeros that stands for any state that a sparse table has never met."""
_SCANNED_BLOCKS = 4

# With no blocks, the bin is (value - low) / step, held to 0..top. Otherwise it is counted among the edges.
TERM = record(
    ("feature", "u4"),
    ("edges", "u4"),
    ("blocks", "u4"),
    ("top", "u4"),
    ("low", "f8"),
    ("step", "f8"),
    ("stride", "i8"),
)
# `first` is the table's first row if it is dense. Sparse tables number their states in a series of their own.
TABLE = record(("first", "i8"), ("first_term", "u4"), ("term_count", "u4"), ("sparse", "i8"))
COPY = record(("first_table", "u4"), ("alpha", "f4"), ("initial", "f4"), ("share", "f4"))
TABLES = record(
    *((name, ARRAY) for name in ("rows", "tables", "terms", "edges")),
    ("states", ARRAY),  # The state of each sparse row.
    ("slots", ARRAY),  # The hash: pairs of a state and its row.
    *((name, "i8") for name in ("width", "slot_mask", "sparse", "dense_rows", "used_rows", "roomy_rows")),
    ("decay", "f4"),
    ("alpha_min", "f4"),
    ("copies", COPY, (MAX_MODULES,)),
    ("blank", "f4", (ROW,)),  # Zero for each action, and hugely negative beyond.
)


@fused
def _bin(term: Record, edges: np.ndarray, value: float) -> int:
    short_loops()
    if term.blocks == 1:
        return count_bits(at_least(splat(value), load(edges, term.edges)))
    if not term.blocks:
        steps = (value - term.low) / term.step
        return int(min(steps, float(term.top))) if steps > 0 else 0
    first, blocks = np.int64(term.edges), np.int64(term.blocks)
    vector, edge = splat(value), first
    while blocks > _SCANNED_BLOCKS:
        half = blocks >> 1
        edge += WIDTH * half * (value >= edges[edge + WIDTH * half])
        blocks -= half
    place = edge - first + count_bits(at_least(vector, load(edges, edge)))
    for block in range(1, blocks):
        place += count_bits(at_least(vector, load(edges, edge + WIDTH * block)))
    return place  # type: ignore[return-value]


@fused
def find_states(data: Record, copy: int, features: np.ndarray, key: np.ndarray) -> None:
    """Write the row of each dense table and the state of each sparse one, and start fetching them."""
    short_loops()
    tables, terms, edges = view(data.tables, TABLE), view(data.terms, TERM), view(data.edges, np.float32)
    first = data.copies[copy].first_table
    for i in range(len(key)):
        table = tables[np.uint64(first + i)]
        state = table.first
        for j in range(np.int64(table.term_count)):
            term = terms[np.uint64(table.first_term + j)]
            state += _bin(term, edges, features[term.feature]) * term.stride
        key[i] = state
        if table.sparse:
            prefetch(view(data.slots, np.int64), 2 * (_hash(state) & data.slot_mask))
        else:
            prefetch(view(data.rows, np.float32), 2 * data.width * state)


@fused
def find_sparse_rows(data: Record, copy: int, key: np.ndarray, learning: bool) -> int:
    """Turn the states that `find_states` left into rows, and return whether the tables need more room."""
    short_loops()
    tables, first = view(data.tables, TABLE), data.copies[copy].first_table
    for i in range(len(key)):
        if tables[first + i].sparse:
            key[i] = row = _sparse_row(data, key[i], learning)
            prefetch(view(data.rows, np.float32), 2 * data.width * row)
    return int(data.used_rows > data.roomy_rows)


@helper
def _sparse_row(data: Record, state: int, add: bool) -> int:
    """Return the row of a sparse table's state. If it has none, `add` one or return UNSEEN."""
    slots, slot = view(data.slots, np.int64), _hash(state) & data.slot_mask
    row = slots[2 * slot + 1]
    while row != UNSEEN and slots[2 * slot] != state:
        slot = (slot + 1) & data.slot_mask
        row = slots[2 * slot + 1]
    if add and row == UNSEEN:
        row = data.used_rows
        slots[2 * slot], slots[2 * slot + 1] = state, row
        view(data.states, np.int64)[row - data.dense_rows] = state
        data.used_rows += 1
    return row


@fused
def _hash(state: int) -> int:
    """Mix a number below 2**54 in two halves, whose products stay below 2**63."""
    mixed = (state & 0x7FFFFFF) * 0x4F1BBCDCB + (state >> 27) * 0x2545F4915
    return mixed ^ (mixed >> 29)


@fused
def locate(data: Record, copy: int, features: np.ndarray, key: np.ndarray, learning: bool) -> int:
    find_states(data, copy, features, key)
    return find_sparse_rows(data, copy, key, learning)


@fused
def fill(data: Record, copy: int, key: np.ndarray, q: np.ndarray) -> None:
    """Add up the rows. This writes whole vectors, for which a row of the ballot has room."""
    short_loops()
    rows, width, block = view(data.rows, np.float32), data.width, 0
    while block < width:
        total = (
            load(data.blank, block)
            + splat(data.copies[copy].initial)
            + load(rows, 2 * width * key[0] + block)
        )
        for i in range(1, len(key)):
            total += load(rows, 2 * width * key[i] + block)
        store(q, block, total)
        block += WIDTH


@fused
def expect_update(data: Record, row: int, action: int) -> None:
    """Start fetching an action's visit count."""
    prefetch(view(data.rows, np.float32), (2 * row + 1) * data.width + action)


@fused
def update(data: Record, copy: int, key: np.ndarray, action: int, target: float) -> None:
    """The module's tables share the error equally. Each has the step size alpha / (1 + visits / halving)."""
    short_loops()
    rows, width, own = view(data.rows, np.float32), data.width, data.copies[copy]
    first = np.uint64(2 * width * key[0] + action)
    error = target - own.initial - rows[first]
    if len(key) > 1:  # Most modules have one table, and skip the loops.
        for i in range(1, len(key)):
            error -= rows[np.uint64(2 * width * key[i] + action)]
        error *= own.share
        for i in range(1, len(key)):
            _move(data, rows, np.uint64(2 * width * key[i] + action), own.alpha, error)
    _move(data, rows, first, own.alpha, error)


@fused
def _move(data: Record, rows: np.ndarray, value: np.uint64, alpha: float, error: float) -> None:
    count = value + np.uint64(data.width)
    visits = rows[count]
    rows[value] += max(alpha / (np.float32(1) + visits * data.decay), data.alpha_min) * error
    rows[count] = visits + np.float32(1)


@kernel
def add_states(records: np.ndarray, states: np.ndarray) -> None:
    for state in states:
        _sparse_row(records[0], state, True)


@kernel
def mark_used(rows: np.ndarray, used: np.ndarray) -> None:
    for row in range(len(rows)):
        any_bits = 0
        for column in range(rows.shape[1]):
            any_bits |= rows[row, column]
        if any_bits:
            used[row] = True

"""One module's rows, in a hash table that grows to a limit and then forgets those that it has met least.

A row is whole registers of float32: a weight for each action, and at the end its *pull* and its tag. The pull
is 1 / sqrt(PATIENCE + visits). An empty slot is all zeros, so a row that is missing needs no special case.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np

from modrl.compiled import Record, fused, kernel, record, short_loops
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import aligned_zeros, part, prefetch, reinterpret, scratch
from modrl.compiled.vectors import WIDTH, load, multiply_add, padded, splat, store
from modrl.modules.values.boards.hashing import BITS, MASK, are_tags, at
from modrl.modules.values.boards.rows import MAX_ROWS, tags_in

PATIENCE = 400
FIRST_PULL = np.float32(PATIENCE**-0.5)
PULL, TAG = -2, -1
FULL = 0.8
"""No row is added while this share of the slots is taken."""
_ROOMY, _TIGHT, _KEPT = 0.4, 0.65, 0.45
"""Shares of the slots: a table grows beyond the first, or at its limit goes from the second to the third."""
_FIRST_BYTES = 2**21
_GOLDEN = 0x278DDE6F

TABLE = record(
    ("rows", ARRAY),
    *((name, "i8") for name in ("width", "shift", "used", "most")),
    ("initial", "f8"),  # What is added to every Q-value.
)


@fused
def _home(tag: int, shift: int) -> int:
    return (tag * _GOLDEN & MASK) >> shift


@fused
def _probe(words: np.ndarray, width: int, start: int, tag: int) -> int:
    """Return where a tag's row starts, or else the empty slot that it would take."""
    while at(words, start + width + TAG) != tag and at(words, start + width + TAG):
        start = start + width if start + width < len(words) else 0
    return start


@fused
def expect_rows(table: Record, tags: np.ndarray) -> None:
    """Start fetching rows that will soon be looked for."""
    words, width, shift = view(table.rows, np.int32), table.width, table.shift
    for i in range(len(tags)):
        prefetch(words, _home(at(tags, i), shift) * width + width + TAG)


@fused
def find_rows(table: Record, tags: np.ndarray, starts: np.ndarray, adding: bool) -> None:
    """Write where each row starts."""
    rows, words = view(table.rows, np.float32), view(table.rows, np.int32)
    width, shift = table.width, table.shift
    for i in range(len(tags)):
        starts[i] = start = _probe(words, width, _home(at(tags, i), shift) * width, at(tags, i))
        if adding and not at(words, start + width + TAG):
            rows[start + width + PULL], words[start + width + TAG] = FIRST_PULL, tags[i]
            table.used += 1


@fused
def add_up(table: Record, starts: np.ndarray, sums: np.ndarray) -> None:
    """Write the sum of some rows."""
    rows = view(table.rows, np.float32)
    for block in range(0, table.width, WIDTH):
        even = odd = splat(0)
        for i in range(len(starts) >> 1):
            even += load(rows, at(starts, 2 * i) + block)
            odd += load(rows, at(starts, 2 * i + 1) + block)
        if len(starts) & 1:
            even += load(rows, at(starts, len(starts) - 1) + block)
        store(sums, block, even + odd)


@fused
def shift_rows(table: Record, starts: np.ndarray, change: np.ndarray, ageing: np.ndarray) -> None:
    """Add `change` times its pull to each row, and count a visit. `ageing` has -1/2 in the pull's lane."""
    rows, width = view(table.rows, np.float32), table.width
    for block in range(0, width, WIDTH):
        step, decay = load(change, block), load(ageing, 0) if block + WIDTH == width else splat(0)
        for i in range(len(starts)):
            start = at(starts, i)
            pull = splat(rows[np.uint64(start + width + PULL)])
            store(
                rows, start + block, load(rows, start + block) + pull * multiply_add(pull * pull, decay, step)
            )


@kernel
def fill(data: Record, copy: int, key: np.ndarray, q: np.ndarray) -> None:
    short_loops()
    table, tags, sums = view(data.tables, TABLE)[copy], tags_in(key), scratch()
    starts = part(reinterpret(scratch(), np.uint32), 0, len(tags))
    expect_rows(table, tags)
    find_rows(table, tags, starts, False)
    add_up(table, starts, sums)
    for action in range(len(q)):
        q[action] = sums[action] + np.float32(table.initial)


@kernel
def _move_in(words: np.ndarray, shift: int, rows: np.ndarray, least: float, most: float) -> int:
    """Put those rows into a table whose pulls lie above `least` and up to `most`, and count the new ones."""
    short_loops()
    width, count = rows.shape[1], 0
    for number in range(len(rows)):
        if least < rows[number, width + PULL] <= most:
            row = reinterpret(part(rows, number * width, width), np.int32)
            tag = at(row, width + TAG)
            start = _probe(words, width, _home(tag, shift) * width, tag)
            count += words[start + width + TAG] == 0
            for i in range(width):
                words[start + i] = row[i]
    return count


@kernel
def _look_up(words: np.ndarray, width: int, shift: int, tags: np.ndarray, slots: np.ndarray) -> None:
    for i in range(len(tags)):
        slots[i] = _probe(words, width, _home(at(tags, i), shift) * width, at(tags, i)) // width


def visits_of(pulls: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.where(pulls > 0, np.maximum(np.rint(pulls.astype(float) ** -2 - PATIENCE), 0), 0)


class Table:
    """The slots of one table. To grow or to forget is to make another, so that readers can keep this one."""

    def __init__(self, actions: int, megabytes: int, slots: int = 0) -> None:
        self.actions, self.megabytes, self.width = actions, megabytes, padded(actions + 2)
        self.most_slots = max(1 << ((megabytes << 18) // self.width).bit_length() - 1, 1024)
        first = max(1 << (_FIRST_BYTES // 4 // self.width).bit_length() - 1, MAX_ROWS)
        self.slots = min(slots or first, self.most_slots)
        self.rows = aligned_zeros(self.slots * self.width).reshape(self.slots, self.width)
        self.shift, self.used = BITS + 1 - self.slots.bit_length(), 0
        self.forgotten_visits = 0
        """How often the most visited of the rows that were left out of it had been met."""

    @property
    def most_rows(self) -> int:
        return int(_TIGHT * self.most_slots)

    @property
    def crowded(self) -> bool:
        return self.used > self.slots * (_TIGHT if self.slots == self.most_slots else _ROOMY)

    def with_room(self) -> Self:
        """Return a larger table, or at the limit one without the rows that were met least."""
        table, most = type(self)(self.actions, self.megabytes, 4 * self.slots), FIRST_PULL
        if table.slots == self.slots:
            pulls, kept = self.rows[:, PULL][self.rows[:, PULL] > 0], int(_KEPT * self.slots)
            pulls.partition(kept)
            most, table.forgotten_visits = np.nextafter(pulls[kept], 0), int(visits_of(pulls[kept]))
        table._take(self.rows, most)
        return table

    def _take(self, rows: np.ndarray, most: np.float32) -> None:
        """The rows that were met most go first, so that they are found at the first try."""
        words, often = self.rows.reshape(-1).view(np.int32), min(most, FIRST_PULL / 2)
        for low, high in (0, often), (often, most):
            self.used += _move_in(words, self.shift, rows, float(low), float(high))

    def look_up(self, tags: np.ndarray) -> np.ndarray:
        """Return a copy of each tag's row, which is zeros if it is missing."""
        slots = np.zeros(len(tags), np.int64)
        _look_up(self.rows.reshape(-1).view(np.int32), self.width, self.shift, tags, slots)
        return self.rows[slots]

    def save(self) -> dict[str, np.ndarray]:
        """Return the rows in the order of their tags, so that it does not matter which slots they had."""
        tags = self.rows.view(np.int32)[:, TAG]
        slots = np.flatnonzero(tags).astype(np.uint32)
        slots = slots[np.argsort(tags[slots])]
        weights, pulls = self.rows[slots, : self.actions], self.rows[slots, PULL]
        return {"tags": tags[slots], "weights": weights, "pulls": pulls, "slots": np.array(self.slots)}

    def restored(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """Return a table like this one with saved rows, or raise ValueError if they are damaged."""
        tags, weights, pulls, slots = (arrays[name] for name in ("tags", "weights", "pulls", "slots"))
        if not (
            weights.shape == (len(tags), self.actions)
            and tags.shape == pulls.shape == (len(tags),)
            and int(slots).bit_count() == 1
            and len(tags) <= FULL * slots <= self.most_slots
            and are_tags(tags)
            and np.all((pulls > 0) & (pulls <= FIRST_PULL))
            and np.isfinite(weights).all()
        ):
            raise ValueError("the rows of a board module are out of range")
        table, step = type(self)(self.actions, self.megabytes, int(slots)), 2**16
        for often in pulls < FIRST_PULL / 2, pulls >= FIRST_PULL / 2:
            for start in range(0, len(tags), step):
                some = start + np.flatnonzero(often[start : start + step])
                rows = np.zeros((len(some), self.width), np.float32)
                rows[:, : self.actions], rows[:, PULL] = weights[some], pulls[some]
                rows.view(np.int32)[:, TAG] = tags[some]
                table._take(rows, FIRST_PULL)
        if table.used != len(tags):
            raise ValueError("a row of a board module is saved twice")
        return table

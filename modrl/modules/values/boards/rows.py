"""The rule that turns a board into rows. docs/boards.md lists them.

A row is one entry of one small table, and is named by a hash of the table and the entry. A key holds a
place, its own length in words, the number of rows, and then each row's tag as an int32.

Each function here adds rows to a `Sheet` that has `count` already, and returns the new count.
"""

from typing import Any, NamedTuple

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, lowest_bit, out_of_line, viewing
from modrl.compiled.links import view
from modrl.compiled.memory import SCRATCH, part, reinterpret, scratch
from modrl.modules.values.boards.cells import (
    EXTRA,
    OUTSIDE,
    SIGHT,
    SPOT_BITS,
    find_player,
    read_types,
    whole_board,
)
from modrl.modules.values.boards.hashing import MASK, at, blend, tag_of
from modrl.modules.values.boards.notes import TRIED_BITS, changes_in, footprints_in

HEAD = 3
"""The words of a key before its rows."""
MAX_ROWS = SCRATCH
PLACE_BITS = 12
REACH = 10
"""Cells further than this from the player, in x or in y, count only as the nearest of their type."""
MAX_EXTRAS = 256
PATCH, NOWHERE = SCRATCH, 0
"""In a row's origin: all cells around the first, and no cell."""

_TYPES, _PAIRED, _SLOTS = 24, 8, 32
"""So many types are counted, and the first of them also paired."""
_NEAR, _CLOSE = 6, 3
"""So many lone cells are paired, within so many moves of the player."""
_CROSSED, _AIMED = 16, 4
"""So many ordinary features are also joined with the player's cell, and with each type's nearest."""
_SMALL = 81
"""A board of up to so many cells also has a row for all of it, as one with no player does."""
_LINED = 900
"""With no player, a board of up to so many cells has lines and patches."""
_MOST_PRINTS = 4
_X = 2**SPOT_BITS - 1
_CELL_BITS = 13
_CELL = 2**_CELL_BITS - 1

_WEIGHTS = tuple(blend(blend(number, 77), 1) >> 2 | 1 for number in range(10))
(
    _POSITION, _PATCH, _CROSS, _BESIDE, _RAY, _LONE, _LONE_AT, _CLOSE_PAIR, _COUNT, _NEAREST, _TOWARD, _PAIR,
    _WHOLE, _ACTION, _AGE, _CELL_AT, _LINE, _PRINT, _TRIED,
) = (blend(blend(number, 99), 1) for number in range(19))  # fmt: skip


class Sheet(NamedTuple):
    tags: np.ndarray
    types: np.ndarray
    spots: np.ndarray
    pitch: int
    player: int
    spot: int
    """The player's."""


def most_rows(cells: int, window: int | None, extras: int, memory: bool) -> int:
    """Return a bound on a board's rows. `window` counts the cells in the player's reach, if it has one."""
    of_cells = (3 + memory) * window if window else cells * ((7 if cells <= _LINED else 1) + memory)
    pairs = _PAIRED * (_PAIRED - 1) // 2 + _NEAR * (_NEAR - 1) // 2
    return (
        32
        + TRIED_BITS
        + of_cells
        + pairs
        + _TYPES * (4 + min(extras, _AIMED))
        + extras
        + 2 * min(extras, _CROSSED)
    )


@viewing
def tags_in(key: np.ndarray) -> np.ndarray:
    return part(reinterpret(key, np.int32), 2 * HEAD, key[2])


@fused
def _put(sheet: Sheet, origins: Any, count: int, name: int, cell: int, also: int) -> int:
    sheet.tags[np.uint64(count)] = tag_of(name)
    if origins is not None:
        origins[count, 0], origins[count, 1] = cell, also
    return count + 1


@fused
def _line(types: np.ndarray, cell: int, step: int, first: int) -> int:
    """Weigh a cell's type and those on both sides of it, by three of the weights."""
    before, own, after = at(types, cell - step), at(types, cell), at(types, cell + step)
    return before * _WEIGHTS[first] + own * _WEIGHTS[first + 1] + after * _WEIGHTS[first + 2]


@fused
def _patch(sheet: Sheet, cell: int) -> int:
    """Hash the types of the 3 x 3 cells around one."""
    above, below = _line(sheet.types, cell - sheet.pitch, 1, 0), _line(sheet.types, cell + sheet.pitch, 1, 6)
    return blend(above + below, _line(sheet.types, cell, 1, 3))


@fused
def _offset(sheet: Sheet, cell: int) -> tuple[int, int]:
    spot, own = at(sheet.spots, cell), sheet.spot
    return (spot & _X) - (own & _X), (spot >> SPOT_BITS) - (own >> SPOT_BITS)


@fused
def _clipped(dx: int, dy: int, most: int) -> int:
    return (max(-most, min(dy, most)) << SPOT_BITS) + max(-most, min(dx, most))


@fused
def _around_player(sheet: Sheet, origins: Any, count: int, patch: int) -> int:
    types, pitch, player = sheet.types, sheet.pitch, sheet.player
    spot, cross = sheet.spot, _line(types, player, 1, 0) + _line(types, player, pitch, 3)
    count = _put(sheet, origins, count, blend(_PATCH, patch), player, PATCH)
    count = _put(sheet, origins, count, blend(_CROSS, cross), player, PATCH)
    count = _put(sheet, origins, count, _POSITION + spot, player, NOWHERE)
    count = _put(sheet, origins, count, blend(_POSITION, patch) + spot, player, PATCH)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            if dx or dy:
                cell = player + dy * pitch + dx
                count = _put(sheet, origins, count, _BESIDE + _patch(sheet, cell) + 3 * dy + dx, cell, PATCH)
    for side, step in enumerate((-pitch, -1, 1, pitch)):
        cell, length = player + step, 0
        first = at(types, cell)
        while first != OUTSIDE and at(types, cell) == first:
            cell, length = cell + step, length + 1
        name = blend(blend(_RAY, first), at(types, cell)) + 4 * length + side
        count = _put(sheet, origins, count, name, cell, player + step if first else NOWHERE)
    return count


@fused
def _of_changes(
    sheet: Sheet,
    origins: Any,
    count: int,
    sight: Record,
    features: np.ndarray,
    filled: np.ndarray,
    patch: int,
) -> int:
    notes, own = changes_in(sight, features), sheet.spot
    count = _put(sheet, origins, count, _ACTION + at(notes.action, 0), NOWHERE, NOWHERE)
    count = _put(sheet, origins, count, blend(_ACTION + at(notes.action, 0), patch), NOWHERE, NOWHERE)
    for cell in filled:
        age = at(notes.ages, cell)
        if age >= sight.memory:
            continue
        dx, dy = _offset(sheet, cell)
        if max(abs(dx), abs(dy)) <= REACH or not sight.played:
            name = blend(_AGE + age, at(sheet.types, cell)) + at(sheet.spots, cell) - own
            count = _put(sheet, origins, count, name, cell, NOWHERE)
    return count


@helper
def _of_footprints(sheet: Sheet, origins: Any, count: int, sight: Record, features: np.ndarray) -> int:
    out_of_line()
    notes, types, pitch, player = footprints_in(sight, features), sheet.types, sheet.pitch, sheet.player
    prints, tried = notes.visits, at(notes.tried, notes.latest[0])
    while tried:
        count = _put(sheet, origins, count, _TRIED + lowest_bit(tried), NOWHERE, NOWHERE)
        tried &= tried - 1
    if not sight.marks.length:
        return count
    own, trodden, compared = at(prints, player), 0, 0
    for side, step in enumerate((-pitch, -1, 1, pitch)):
        times, kind = at(prints, player + step), at(types, player + step)
        trodden, compared = 2 * trodden + (times > 0), 3 * compared + (times >= own) + (times > 0)
        name = blend(_PRINT + side, kind) + min(times, _MOST_PRINTS) * 8 + min(own, _MOST_PRINTS)
        count = _put(sheet, origins, count, name, player + step, NOWHERE)
    cross = _line(types, player, 1, 0) + _line(types, player, pitch, 3)
    count = _put(sheet, origins, count, blend(_PRINT, cross) + trodden, player, NOWHERE)
    return _put(sheet, origins, count, _PRINT + compared, player, NOWHERE)


@fused
def _tally(tally: np.ndarray, kinds: int, kind: int, nearness: int) -> int:
    """Count a cell under its type, keep the least `nearness`, and return the number of types so far.

    The tally has `_SLOTS` each of types, counts and nearnesses, and then the slots that are in use.
    """
    slot = kind & _SLOTS - 1
    while at(tally, slot) != kind:
        if not at(tally, slot):
            if kinds == _TYPES:
                return kinds
            tally[slot], tally[_SLOTS + slot], tally[2 * _SLOTS + slot] = kind, 1, nearness
            tally[3 * _SLOTS + kinds] = slot
            return kinds + 1
        slot = slot + 1 & _SLOTS - 1
    tally[np.uint64(_SLOTS + slot)] += 1
    tally[np.uint64(2 * _SLOTS + slot)] = min(at(tally, 2 * _SLOTS + slot), nearness)
    return kinds


@fused
def _tallied(tally: np.ndarray, number: int) -> tuple[int, int, int]:
    """Return a type, how many cells have it, and the nearest of them."""
    slot = at(tally, 3 * _SLOTS + number)
    return at(tally, slot), at(tally, _SLOTS + slot), at(tally, 2 * _SLOTS + slot) & _CELL


@fused
def _of_lone_cells(sheet: Sheet, origins: Any, count: int, lone: np.ndarray, near: np.ndarray) -> int:
    own, close = sheet.spot, 0
    for i in range(len(lone)):
        cell = at(lone, i)
        patch, spot = _patch(sheet, cell), at(sheet.spots, cell)
        count = _put(sheet, origins, count, _LONE + patch + spot - own, cell, NOWHERE)
        count = _put(sheet, origins, count, _LONE_AT + patch + spot, cell, NOWHERE)
        dx, dy = _offset(sheet, cell)
        if 0 < abs(dx) + abs(dy) <= _CLOSE and close < _NEAR:
            name = blend(at(sheet.types, cell), spot - own)
            for j in range(close):
                count = _put(sheet, origins, count, blend(_CLOSE_PAIR, at(near, j) + name), cell, lone[j])
            near[close], lone[close] = name, cell
            close += 1
    return count


@fused
def _of_types(sheet: Sheet, origins: Any, count: int, patch: int, tally: np.ndarray, kinds: int) -> int:
    names, own, paired = part(tally, 4 * _SLOTS, 2 * _PAIRED), sheet.spot, 0
    for number in range(kinds):
        kind, total, cell = _tallied(tally, number)
        if cell == sheet.player and total == 1:
            continue
        dx, dy = _offset(sheet, cell)
        counted, name = blend(_COUNT + kind, total), blend(kind, _clipped(dx, dy, REACH))
        count = _put(sheet, origins, count, counted - 1, cell, NOWHERE)
        count = _put(sheet, origins, count, counted + own, cell, NOWHERE)
        count = _put(sheet, origins, count, _NEAREST + name, cell, NOWHERE)
        toward = blend(_TOWARD + kind, patch) + _clipped(dx, dy, 1)
        count = _put(sheet, origins, count, toward, cell, NOWHERE)
        if paired < _PAIRED:
            for j in range(paired):
                count = _put(sheet, origins, count, _PAIR + at(names, j) + name, cell, names[_PAIRED + j])
            names[paired], names[_PAIRED + paired] = name, cell
            paired += 1
    return count


@fused
def _without_player(sheet: Sheet, origins: Any, count: int, filled: np.ndarray, lined: bool) -> int:
    types, pitch = sheet.types, sheet.pitch
    for i in range(len(filled)):
        cell = at(filled, i)
        spot = at(sheet.spots, cell)
        count = _put(sheet, origins, count, _CELL_AT + at(types, cell) + spot, cell, NOWHERE)
        if lined:
            count = _put(sheet, origins, count, _LONE_AT + _patch(sheet, cell) + spot, cell, PATCH)
            corner = at(types, cell) * _WEIGHTS[0] + at(types, cell + 1) * _WEIGHTS[1]
            corner += at(types, cell + pitch) * _WEIGHTS[2] + at(types, cell + pitch + 1) * _WEIGHTS[3]
            count = _put(sheet, origins, count, blend(_CROSS, corner) + spot, cell, NOWHERE)
            for side, step in enumerate((1, pitch - 1, pitch, pitch + 1)):
                line = _line(types, cell, step, 0) + at(types, cell + 2 * step) * _WEIGHTS[9]
                count = _put(sheet, origins, count, blend(_LINE + side, line) + spot, cell, NOWHERE)
    return count


@fused
def _between_types(sheet: Sheet, origins: Any, count: int, tally: np.ndarray, kinds: int) -> int:
    """With no player, count each type, and pair those that only one cell has."""
    for number in range(kinds):
        kind, total, cell = _tallied(tally, number)
        count = _put(sheet, origins, count, blend(_COUNT + kind, total), cell, NOWHERE)
        for earlier in range(number if total == 1 and number < _PAIRED else 0):
            other_kind, others, other = _tallied(tally, earlier)
            if others == 1:
                apart = at(sheet.spots, cell) - at(sheet.spots, other)
                count = _put(
                    sheet, origins, count, blend(blend(_PAIR, kind), other_kind) + apart, cell, other
                )
    return count


@fused
def _levels(extra: Record, features: np.ndarray) -> tuple[int, int]:
    """Return a feature's fine bin and its coarse one."""
    if extra.scale:
        level = np.float32((features[extra.column] - extra.low) * extra.scale)
        bits = int(min(level, np.float32(MASK))) if level > 0 else 0
    else:
        bits = at(reinterpret(features, np.uint32), extra.column) if features[extra.column] != 0 else 0
    return bits >> int(extra.fine), bits >> int(extra.coarse)


@fused
def _write(sight: Record, features: np.ndarray, key: np.ndarray, origins: Any, types: np.ndarray) -> int:
    """Write all of a key but its place, and return a hash of the player's patch, or else of the board."""
    filled, room = reinterpret(scratch(), np.int32), reinterpret(scratch(), np.int32)
    tally, near, lone = room, part(room, 5 * _SLOTS, _NEAR), part(room, 6 * _SLOTS, SCRATCH - 6 * _SLOTS)
    filled = part(filled, 0, read_types(sight, features, types, filled))
    tags = part(reinterpret(key, np.int32), 2 * HEAD, 2 * (len(key) - HEAD))
    pitch, player, played = sight.pitch, find_player(sight, features), sight.played
    spots = view(sight.spots, np.int32)
    sheet = Sheet(tags, types, spots, pitch, player, at(spots, player))
    for slot in range(_SLOTS):
        tally[slot] = 0

    patch, own = _patch(sheet, player), sheet.spot
    count = _around_player(sheet, origins, 0, patch) if played else 0
    wholly = sight.cells.length <= _SMALL or not played
    whole = whole_board(sight, types, filled) if wholly else 0
    kinds = lonely = 0
    for i in range(len(filled)):
        cell = at(filled, i)
        kind, apart = at(types, cell), at(sheet.spots, cell) - own
        dx, dy = _offset(sheet, cell)
        kinds = _tally(tally, kinds, kind, (abs(dx) + abs(dy)) << _CELL_BITS | cell)
        if played and max(abs(dx), abs(dy)) <= REACH:
            count = _put(sheet, origins, count, kind + apart, cell, NOWHERE)
            lone[np.uint64(lonely)] = cell
            across = (at(types, cell - 1) != kind) & (at(types, cell + 1) != kind)
            lonely += across & (at(types, cell - pitch) != kind) & (at(types, cell + pitch) != kind)
    if played:
        count = _of_lone_cells(sheet, origins, count, part(lone, 0, lonely), near)
        count = _of_types(sheet, origins, count, patch, tally, kinds)
    else:
        patch = blend(_WHOLE, whole)
        count = _put(sheet, origins, count, _POSITION, NOWHERE, NOWHERE)
        count = _without_player(sheet, origins, count, filled, sight.cells.length <= _LINED)
        count = _between_types(sheet, origins, count, tally, kinds)

    if 0 < sight.changes < len(features):
        count = _of_changes(sheet, origins, count, sight, features, filled, patch)
    if 0 < sight.footprints < len(features):
        count = _of_footprints(sheet, origins, count, sight, features)

    context, extras = _WHOLE, view(sight.extras, EXTRA)
    for number in range(len(extras)):
        fine, coarse = _levels(extras[number], features)
        salt = int(extras[number].salt)
        name = blend(salt + 1, coarse)
        context = blend(context, name)
        count = _put(sheet, origins, count, blend(salt, fine), NOWHERE, NOWHERE)
        if played and number < _CROSSED:
            count = _put(sheet, origins, count, _POSITION + name + own, NOWHERE, NOWHERE)
            count = _put(sheet, origins, count, blend(name, patch), NOWHERE, NOWHERE)
        for other in range(kinds if played and number < _AIMED else 0):
            kind, _, cell = _tallied(tally, other)
            dx, dy = _offset(sheet, cell)
            count = _put(sheet, origins, count, blend(name, kind) + _clipped(dx, dy, REACH), cell, NOWHERE)
    if wholly:
        count = _put(sheet, origins, count, blend(context, whole) + own, NOWHERE, NOWHERE)
    tags[count] = 0
    key[1], key[2] = HEAD + (count + 1) // 2, count
    return patch


@kernel
def locate(data: Record, copy: int, features: np.ndarray, key: np.ndarray, learning: bool) -> int:
    situation = _write(view(data.sights, SIGHT)[copy], features, key, None, reinterpret(scratch(), np.int32))
    key[0] = copy << PLACE_BITS | situation & (2**PLACE_BITS - 1)
    return 0


@kernel
def trace(
    sights: np.ndarray, features: np.ndarray, key: np.ndarray, origins: np.ndarray, types: np.ndarray
) -> int:
    """Write a key's rows and the grid of types, and return the player's cell.

    Each row has two origins, the cells of the grid that it names.
    """
    _write(sights[0], features, key, origins, types)
    return find_player(sights[0], features)

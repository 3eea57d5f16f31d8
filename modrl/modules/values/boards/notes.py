"""What a module remembers of an episode. These notes are int32, and lie after a session's features.

Its *changes* are the last action, the steps since each cell changed, and each cell's last type. Its
*footprints* are how often the player has stood on each cell, and which actions were tried on recent boards.
"""

from typing import NamedTuple

import numpy as np

from modrl.compiled import Record, fused, kernel, record, short_loops, viewing
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import part, reinterpret, scratch
from modrl.modules.values.boards.cells import SIGHT, find_player, read_types, whole_board
from modrl.modules.values.boards.hashing import MASK, blend

TRIED_BITS = 31
"""Actions whose numbers differ by this count as one."""
_BOARDS = 256
"""Boards are remembered in so many slots, by their hashes."""
_FEW_CHANGES = 8

SIGHTS = record(("sights", ARRAY))


class Changes(NamedTuple):
    action: np.ndarray
    ages: np.ndarray
    types: np.ndarray


class Footprints(NamedTuple):
    latest: np.ndarray
    """The slot of the present board, and the player's cell."""
    boards: np.ndarray
    tried: np.ndarray
    """For each slot, a bit for each action."""
    visits: np.ndarray
    types: np.ndarray


def note_counts(grid: int) -> tuple[int, int]:
    """Return the lengths of the changes and of the footprints, for a grid of so many cells."""
    return 1 + 2 * grid, 2 + 2 * (_BOARDS + grid)


@viewing
def changes_in(sight: Record, features: np.ndarray) -> Changes:
    grid = sight.blank.length
    notes = reinterpret(part(features, sight.changes, 1 + 2 * grid), np.int32)
    return Changes(part(notes, 0, 1), part(notes, 1, grid), part(notes, 1 + grid, grid))


@viewing
def footprints_in(sight: Record, features: np.ndarray) -> Footprints:
    grid = sight.blank.length
    notes = reinterpret(part(features, sight.footprints, 2 + 2 * (_BOARDS + grid)), np.int32)
    boards, tried, cells = part(notes, 2, _BOARDS), part(notes, 2 + _BOARDS, _BOARDS), 2 + 2 * _BOARDS
    return Footprints(
        part(notes, 0, 2), boards, tried, part(notes, cells, grid), part(notes, cells + grid, grid)
    )


@fused
def _note_changes(sight: Record, exchange: Record, types: np.ndarray, follows: bool) -> None:
    notes, action, memory = changes_in(sight, exchange.features), 1, sight.memory
    for button in range(exchange.button_count * follows):
        pressed = int(exchange.buttons[button])
        action = blend(action, (pressed ^ pressed >> 40) & MASK)
    notes.action[0] = action
    for cell in range(len(notes.ages)):
        age = min(notes.ages[cell] + 1, memory) if types[cell] == notes.types[cell] else 0
        notes.ages[cell], notes.types[cell] = age if follows else memory, types[cell]


@fused
def _is_elsewhere(sight: Record, notes: Footprints, player: int, types: np.ndarray, filled: int) -> bool:
    """Whether the player has jumped, or has moved while much of the board changed, as on a new level."""
    changed, moved = 0, abs(player - notes.latest[1])
    for cell in range(len(notes.types)):
        changed += notes.types[cell] != types[cell]
        notes.types[cell] = types[cell]
    jumped = moved > 1 and abs(moved - sight.pitch) > 1
    return jumped or (moved > 0 and changed > max(_FEW_CHANGES, filled // 2))


@fused
def _note_footprints(
    sight: Record, exchange: Record, types: np.ndarray, filled: np.ndarray, follows: bool
) -> None:
    notes, action = footprints_in(sight, exchange.features), 0
    board, player = whole_board(sight, types, filled), find_player(sight, exchange.features)
    if not _is_elsewhere(sight, notes, player, types, len(filled)) and follows:
        for button in range(exchange.button_count):
            action = (
                action * int(exchange.sizes[button]) + int(exchange.buttons[button]) % TRIED_BITS
            ) % TRIED_BITS
        notes.tried[notes.latest[0]] |= 1 << action
    else:
        notes.boards[:], notes.visits[:] = -1, 0
    slot = board % _BOARDS
    notes.latest[0], notes.latest[1] = slot, player
    if notes.boards[slot] != board:
        notes.boards[slot], notes.tried[slot] = board, 0
    notes.visits[player] += 1


@kernel
def take_notes(data: Record, exchange: Record, follows: bool) -> None:
    """Bring each module's notes up to a new observation. This is a session's `Witness`."""
    short_loops()
    types, filled = reinterpret(scratch(), np.int32), reinterpret(scratch(), np.int32)
    for sight in view(data.sights, SIGHT):
        count = read_types(sight, exchange.features, types, filled) if sight.changes | sight.footprints else 0
        if sight.changes:
            _note_changes(sight, exchange, types, follows)
        if sight.footprints:
            _note_footprints(sight, exchange, types, part(filled, 0, count), follows)

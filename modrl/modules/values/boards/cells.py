"""Reading a board from the features: each cell's type, and where the player is.

A cell's *type* is a hash of the numbers in the channels that a module sees, and 0 if they are all 0. Types
lie in a grid with a margin, so that every cell has neighbours.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, lowest_bit, out_of_line, record
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import part, reinterpret
from modrl.compiled.vectors import WIDTH, at_least, load, splat
from modrl.modules.values.boards.hashing import MASK, at, blend

MARGIN = 2
OUTSIDE = 1
"""The type of the margin."""
SPOT_BITS = 12
"""A cell's *spot* is y << SPOT_BITS | x. It does not depend on the board's size."""
_FILLED = MASK + 1

SPAN = record(("start", "i8"), ("length", "i8"))  # The features of one board.
NUMBER = record(("cell", "i4"), ("salt", "i4"))  # The salt tells channels apart, and is 0 for an unseen one.
MARK = record(("start", "i8"), ("stride", "i8"), ("value", "f4"), ("any", "i4"))
EXTRA = record(  # An ordinary feature. With a `scale` it has equal bins, and else ones that grow with it.
    *((name, "i4") for name in ("column", "salt", "fine", "coarse")),
    *((name, "f4") for name in ("low", "scale")),
)
SIGHT = record(
    *((name, ARRAY) for name in ("spans", "numbers", "marks", "extras")),
    ("shown", ARRAY),  # The only values that count, if there are any.
    ("blank", ARRAY),  # The grid of an empty board.
    ("spots", ARRAY),
    ("cells", ARRAY),  # Where in the grid each cell of the board lies.
    ("pitch", "i8"),  # From one row of the grid to the next.
    ("home", "i8"),  # The cell that stands in for the player's, where no mark shows.
    ("played", "i8"),  # Whether there is a player.
    ("memory", "i8"),
    *((name, "i8") for name in ("changes", "footprints")),  # Where those notes lie among the features, or 0.
)


@helper
def _is_shown(shown: np.ndarray, value: float) -> bool:
    out_of_line()
    found = False
    for one in shown:
        found |= one == value
    return found


@fused
def _not_zero(values: np.ndarray, start: int) -> int:
    """Return a bit for each of up to 64 values."""
    mask, count, i = 0, min(len(values) - start, 64), 0
    while i + WIDTH <= count:
        some = load(values, start + i)
        mask |= (at_least(splat(0), some * some) ^ 255) << i
        i += WIDTH
    while i < count:
        mask |= int(values[start + i] != 0) << i
        i += 1
    return mask


@fused
def read_types(sight: Record, features: np.ndarray, types: np.ndarray, filled: np.ndarray) -> int:
    """Write the grid of types, list the cells that are not empty, and return how many those are."""
    blank, shown, count = view(sight.blank, np.int32), view(sight.shown, np.float32), 0
    for cell in range(len(blank)):
        types[cell] = blank[cell]
    for span in view(sight.spans, SPAN):
        values = part(features, span.start, span.length)
        numbers, bits = (
            part(view(sight.numbers, NUMBER), span.start, span.length),
            reinterpret(values, np.uint32),
        )
        for start in range(0, len(values), 64):
            mask = _not_zero(values, start)
            while mask:
                i = np.uint64(start + lowest_bit(mask))
                mask &= mask - 1
                cell, salt, word = int(numbers[i].cell), int(numbers[i].salt), int(bits[i])
                if salt and (not len(shown) or _is_shown(shown, values[i])):
                    old = at(types, cell)
                    types[np.uint64(cell)] = (old + blend(salt, word ^ word >> 16)) & MASK | _FILLED
                    filled[np.uint64(count)] = cell
                    count += old == 0
    return count


@fused
def find_player(sight: Record, features: np.ndarray) -> int:
    """Return the first cell that has one of the player's marks."""
    cells = view(sight.cells, np.int32)
    for mark in view(sight.marks, MARK):
        values, value, stride = part(features, mark.start, len(cells) * mark.stride), mark.value, mark.stride
        if mark.any:
            for i in range(len(cells)):
                if values[np.uint64(i * stride)] != 0:
                    return at(cells, i)
        else:
            for i in range(len(cells)):
                if values[np.uint64(i * stride)] == value:
                    return at(cells, i)
    return sight.home


@fused
def whole_board(sight: Record, types: np.ndarray, filled: np.ndarray) -> int:
    """Hash all of a board's types."""
    spots, whole = view(sight.spots, np.int32), 0
    for cell in filled:
        whole += blend(at(types, cell), at(spots, cell))
    return whole & MASK

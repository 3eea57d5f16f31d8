"""What the grid games share: four moves on a walled square, and a board that is kept in the state."""

import numpy as np

from modrl.compiled import fused
from modrl.errors import InputError

MOVES = ("up", "right", "down", "left")
"""The opposite of a move is `move ^ 2`."""
KEYS = {name: ("move", value) for value, name in enumerate(MOVES)}


@fused
def ahead(x: int, y: int, move: int) -> tuple[int, int]:
    return x + int(move == 1) - int(move == 3), y + int(move == 2) - int(move == 0)


@fused
def walk(x: int, y: int, move: int, size: int) -> tuple[int, int]:
    """Return the cell that a move leads to. A move into the wall stays put."""
    x, y = ahead(x, y, move)
    return max(0, min(x, size - 1)), max(0, min(y, size - 1))


@fused
def wipe_board(board: np.ndarray) -> None:
    for i in range(board.size):
        board.flat[i] = 0


@fused
def copy_board(board: np.ndarray, published: np.ndarray) -> None:
    for i in range(board.size):
        published.flat[i] = board.flat[i]


def tile_for(size: int) -> int:
    """Return the side of a cell in pixels, for a board of this many cells across."""
    return 48 if size <= 13 else 32 if size <= 20 else 16


def check_option(name: str, value: object, allowed: range) -> None:
    if type(value) is not int or value not in allowed:
        kind = "an odd" if allowed.step == 2 else "a whole"
        raise InputError(
            f"options.{name}: give {kind} number from {allowed[0]} to {allowed[-1]}, not {value!r}."
        )

"""What the grid games share: four moves on a walled square."""

from modrl.compiled import fused

MOVES = ("up", "right", "down", "left")
KEYS = {name: ("move", value) for value, name in enumerate(MOVES)}


@fused
def walk(x: int, y: int, move: int, size: int) -> tuple[int, int]:
    """Return the cell that a move leads to. A move into the wall stays put."""
    x += int(move == 1) - int(move == 3)
    y += int(move == 2) - int(move == 0)
    return max(0, min(x, size - 1)), max(0, min(y, size - 1))

"""How the panel's height is shared among the modules."""

from collections.abc import Sequence
from dataclasses import dataclass

GAP = 4
SLIM = 20
"""The height of a module that is folded to one line. Many modules get down to `_SLIMMEST`."""
LINE = 18
"""The height of each further object's line, and of the line that counts the rest."""
MOST_OBJECTS = 6
_SLIMMEST = 15
_FIRST_LINES = 3
"""So many lines go to each module's objects before any module but the selected one is opened."""
_MOST_STRETCH = 56


@dataclass
class Block:
    """One module's part of the panel: a main row, and lines for a module that repeats."""

    main: int
    """The main row's height, with the gap below the block."""
    lines: int = 0
    open: bool = False

    @property
    def height(self) -> int:
        return self.main + self.lines * LINE


def share(room: int, full: Sequence[int], lines: Sequence[int], selected: int) -> dict[int, Block]:
    """Return the blocks that fit, given each module's height when open and the lines that it could use."""
    count, others = len(full), max(1, len(full) - 1)
    opened = min(full[selected], max(room - 2 * _SLIMMEST * (count > 1), 1))
    slim = min(SLIM + GAP, max(_SLIMMEST, (room - opened) // others))
    blocks = [Block(opened, open=True) if module == selected else Block(slim) for module in range(count)]
    spare = room - sum(block.height for block in blocks)
    if spare < 0:
        fitting = min(count, 1 + max(0, room - opened) // slim)
        first = min(max(0, selected - fitting // 2), count - fitting)
        return {module: blocks[module] for module in range(first, first + fitting)}
    spare = _add_lines(blocks, [min(wanted, _FIRST_LINES) for wanted in lines], spare)
    for block, height in zip(blocks, full, strict=True):
        if not block.open and height - block.main <= spare:
            spare, block.main, block.open = spare - (height - block.main), height, True
    spare = _add_lines(blocks, lines, spare)
    tall = [block for block in blocks if block.open]
    for block in tall:
        block.main += min(_MOST_STRETCH, spare // len(tall))
    return dict(enumerate(blocks))


def _add_lines(blocks: Sequence[Block], wanted: Sequence[int], spare: int) -> int:
    """Deal out lines in turn, and return the height that is left."""
    for _ in range(max(wanted)):
        for block, most in zip(blocks, wanted, strict=True):
            if block.lines < most and spare >= LINE:
                block.lines, spare = block.lines + 1, spare - LINE
    return spare

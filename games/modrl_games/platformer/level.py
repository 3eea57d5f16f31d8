"""Reading levels from text: one line a row, and one character a tile."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modrl.errors import InputError
from modrl.settings import read_text
from modrl_games.platformer import state
from modrl_games.platformer.state import HOME, MAX_COLUMNS, ROWS, WINGED

MAX_LEVELS = 10_000
MAX_CHARACTERS = 40_000_000

_TILES = {
    **{"|": state.BACKDROP, "o": state.COIN, "%": state.PLATFORM, "12": state.HIDDEN},
    **{"X": state.GROUND, "#": state.STAIR, "D": state.USED, "tT<>[]": state.PIPE, "*Bb": state.CANNON},
    **{"S": state.BRICK, "Q!?@": state.ITEM, "CUL": state.ITEM_BRICK},
}
_WALKERS = {"g": state.GOOMBA, "k": state.GREEN_KOOPA, "r": state.RED_KOOPA, "y": state.SPIKY}
_HOMES = {
    "E": HOME | state.GOOMBA,
    **{letter: HOME | kind for letter, kind in _WALKERS.items()},
    **{letter.upper(): HOME | WINGED | kind for letter, kind in _WALKERS.items()},
}
_FLOOR = "X#D%SQ!C?@UtT<>[]B"
_POLE_HEIGHT = 11
_LEGEND = "".join([*_TILES, *_HOMES, "MF"])
_WITHOUT_KNOWN = str.maketrans("", "", _LEGEND + "-. ")
_MOST_LISTED = 30


def _table(codes: Mapping[str, int]) -> bytes:
    table = bytearray(256)
    for characters, code in codes.items():
        for character in characters:
            table[ord(character)] = code
    return bytes(table)


_TABLES = _table(_TILES), _table(_HOMES)


@dataclass(frozen=True)
class Level:
    """`plan[column]` holds a column's tiles and then its homes. `start` and `exit` are (column, row)."""

    plan: np.ndarray
    start: tuple[int, int]
    exit: tuple[int, int]


def read_levels(path: Path) -> dict[str, str]:
    """Return the text of a file, or of each `.txt` file in a folder, by path."""
    files = [path]
    try:
        if path.is_dir():
            files = [file for file in path.iterdir() if file.suffix.lower() == ".txt" and file.name[0] != "."]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    if not 1 <= len(files) <= MAX_LEVELS:
        raise InputError(
            f"{path}: this folder has {len(files):,} .txt files. Give one with 1 to {MAX_LEVELS:,} levels."
        )
    texts, size = {}, 0
    for file in files:
        texts[str(file)] = text = read_text(file)
        size += len(text)
        if size > MAX_CHARACTERS:
            raise InputError(f"{path}: the levels have over {MAX_CHARACTERS:,} characters. Use fewer.")
    return texts


def natural_order(name: str) -> tuple[list[str], str]:
    """Return a key that sorts `level-2` before `level-10`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)], name


def parse(text: str, name: str, *, lenient: bool = False) -> Level:
    """Turn a level's text into tiles. `name` is for messages. If `lenient`, unknown characters are air."""
    numbers, rows = _rows(text, name, lenient)
    width = len(rows[0])
    cells = "".join(rows).encode()
    planes = np.frombuffer(b"".join(cells.translate(table) for table in _TABLES), np.uint8)
    plan = planes.reshape(2, ROWS, width).transpose(2, 0, 1).copy()
    tiles, homes = plan[:, 0], plan[:, 1]
    if tiles.max() < state.PLATFORM:
        raise InputError(f"{name}: line {numbers[-1]}: the level has no ground. Draw some with X.")
    for y, row in enumerate(rows):
        for x in _plants(rows, y) if "T" in row else ():
            homes[x, y] = HOME | state.PLANT
        for x in _mouths(rows, y) if "B" in row or "*" in row else ():
            tiles[x, y], homes[x, y] = state.MOUTH, HOME | state.BULLET
    start, (exit_x, exit_y) = _marker(rows, "M", 0), _marker(rows, "F", width - 1)
    if exit_x <= start[0]:
        line = numbers[max(exit_y if "F" in rows[exit_y] else start[1], 0)]
        raise InputError(
            f"{name}: line {line}: the exit is in column {exit_x + 1} and the start in column "
            f"{start[0] + 1}. Put the exit, F, to the right of the start, M."
        )
    top = max(1, exit_y - _POLE_HEIGHT)
    pole = slice(top, max(exit_y, top) + 1)
    homes[exit_x, pole][tiles[exit_x, pole] == state.MOUTH] = 0
    tiles[exit_x, pole] = state.EMPTY
    return Level(plan, start, (exit_x, exit_y))


def _rows(text: str, name: str, lenient: bool) -> tuple[list[int], list[str]]:
    """Return 16 rows of equal length, with empty ones added on top if need be, and their line numbers."""
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    drawn = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
    if not drawn:
        raise InputError(f"{name}: line 1: the level is empty. Draw up to {ROWS} rows of tiles.")
    indent = min(len(line) - len(line.lstrip()) for line in drawn.values())
    if not lenient:
        _refuse_unknown({number: line[indent:] for number, line in drawn.items()}, name)
    end = max(map(len, drawn.values()))
    if any(len(lines[number - 1]) < end for number in drawn):
        usual = Counter(map(len, drawn.values())).most_common(1)[0][0]
        number, line = next(item for item in drawn.items() if len(item[1]) != usual)
        raise InputError(
            f"{name}: line {number}: this row has {len(line):,} characters, and others have {usual:,}. "
            "Make all the rows the same length, with - for an empty tile."
        )
    if end - indent > MAX_COLUMNS:
        raise InputError(
            f"{name}: line {min(drawn)}: the level is {end - indent:,} tiles long, and the limit is "
            f"{MAX_COLUMNS:,}. Split it into several."
        )
    # A line of spaces that spans the level is an empty row, and any other blank line is nothing.
    numbers = [n for n in range(min(drawn), max(drawn) + 1) if len(lines[n - 1]) >= end]
    if len(numbers) > ROWS:
        raise InputError(
            f"{name}: line {numbers[ROWS]}: the level has {len(numbers):,} rows, and the limit is {ROWS}. "
            "Remove some from the top."
        )
    rows = [lines[number - 1][indent:end] for number in numbers]
    rows = [row if row.isascii() else re.sub(r"[^\0-\x7f]", "-", row) for row in rows]
    missing = ROWS - len(rows)
    return numbers[:1] * missing + numbers, ["-" * (end - indent)] * missing + rows


def _refuse_unknown(lines: Mapping[int, str], name: str) -> None:
    """Refuse characters outside the legend. Any kind of space is air, but a tab has no one width."""
    first_lines: dict[str, int] = {}
    for number, line in lines.items():
        for character in dict.fromkeys(line.translate(_WITHOUT_KNOWN)):
            if unicodedata.category(character) != "Zs":
                first_lines.setdefault(character, number)
    if first_lines:
        listed = [f"{_show(character)} (line {number})" for character, number in first_lines.items()]
        more = f" and {len(listed) - _MOST_LISTED:,} more" * (len(listed) > _MOST_LISTED)
        raise InputError(
            f"{name}: line {min(first_lines.values())}: unknown characters: "
            f"{', '.join(listed[:_MOST_LISTED])}{more}. Replace each with - for air, X for ground, or "
            f"another of {_LEGEND}, which docs/platformer.md explains."
        )


def _show(character: str) -> str:
    if character.isascii():
        return "a tab" if character == "\t" else repr(character)
    return f"{character!r} U+{ord(character):04X}"


def _plants(rows: list[str], y: int) -> list[int]:
    """Return the columns in which row `y` has a `T` at the top left of a pipe two tiles wide."""
    row, found, last_left_half = f"-{rows[y]}-", [], -2
    for pipe in re.finditer(r"[tT<\[]", rows[y]):
        x = pipe.start()
        paired = row[x] in "tT" or row[x + 2] in "tT"
        if pipe[0] in "<[" or (paired and last_left_half != x - 1):
            last_left_half = x
            if pipe[0] == "T" and (y == 0 or rows[y - 1][x] not in "tT"):
                found.append(x)
    return found


def _mouths(rows: list[str], y: int) -> list[int]:
    """Return the columns in which row `y` has a `B`, or a `*` with none in the two cells above it."""
    return [
        cannon.start()
        for cannon in re.finditer(r"[B*]", rows[y])
        if cannon[0] == "B" or all(row[cannon.start()] != "*" for row in rows[max(y - 2, 0) : y])
    ]


def _marker(rows: list[str], letter: str, column: int) -> tuple[int, int]:
    """Return the cell of the last `letter`, or else the lowest cell of `column` that is on a floor."""
    for y in reversed(range(ROWS)):
        if letter in rows[y]:
            return rows[y].rindex(letter), y
    standing = (y for y in range(ROWS - 1) if rows[y][column] not in _FLOOR and rows[y + 1][column] in _FLOOR)
    return column, max(standing, default=-1)

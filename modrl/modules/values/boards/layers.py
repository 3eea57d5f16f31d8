"""The boards that a module sees, as one stack of channels, and the names that a config gives to those."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from modrl.board import Board
from modrl.compiled.memory import SCRATCH
from modrl.errors import InputError, unknown
from modrl.game import BaseGame
from modrl.modules.values.boards.cells import MARGIN

MAX_GRID = SCRATCH - 1024
"""The most cells of a board, counting its margin."""

Mark = tuple[int, float | None]
"""A channel of a stack, and the value there that shows the player. None is any but 0."""


class Channel(NamedTuple):
    name: str
    board: Board
    number: int
    """Within its board."""
    start: int
    """The feature of its first cell."""
    stride: int


def usual_boards(game: BaseGame) -> list[str]:
    """Return the board with the most cells, and all others of its height and width."""
    planes = {name: (board.height, board.width) for name, board in game.boards.items()}
    largest = max(planes.values(), key=lambda plane: plane[0] * plane[1], default=None)
    return [name for name, plane in planes.items() if plane == largest]


def fits(board: Board) -> bool:
    return (board.height + 2 * MARGIN) * (board.width + 2 * MARGIN) <= MAX_GRID


class Layers:
    """Boards of one height and width. With several, a channel's name starts with that of its board."""

    def __init__(self, game: BaseGame, names: Sequence[str]) -> None:
        for name in names:
            if name not in game.boards:
                raise unknown("board", name, game.boards)
        self.game, self.boards = game, {name: game.boards[name] for name in names}
        first = game.boards[names[0]]
        self.height, self.width = first.height, first.width
        if any((board.height, board.width) != (self.height, self.width) for board in self.boards.values()):
            raise InputError("these boards differ in height or width. Give each size a module of its own.")
        if not fits(first):
            raise InputError(
                f"the board {names[0]} is {self.height} x {self.width}, and a board module takes up to about "
                "80 x 80 cells. Publish only the cells around the player."
            )
        self.channels = [
            Channel(
                own if len(self.boards) == 1 else f"{name}.{own}" if board.channels else name,
                board,
                number,
                game.cells[name].start + number * board.strides[2],
                board.strides[1],
            )
            for name, board in self.boards.items()
            for number, own in enumerate(board.channel_names)
        ]
        self.names = [channel.name for channel in self.channels]

    def columns(self, channel: int) -> np.ndarray:
        """Return the features of a channel, cell by cell."""
        return self.channels[channel].start + self.channels[channel].stride * np.arange(
            self.height * self.width
        )

    def channel(self, given: Any) -> int:
        if str(given) in self.names:
            return self.names.index(str(given))
        if type(given) is int and 0 <= given < len(self.names):
            return given
        raise unknown("channel", str(given), self.names)

    def value(self, channel: int, given: Any) -> float:
        labels = list(self.channels[channel].board.labels)
        if isinstance(given, str) and given not in labels:
            if not labels:
                raise InputError(
                    f"this board's values have no names, so give a number in place of {given!r}."
                )
            raise unknown("value", given, labels)
        if not isinstance(given, str | int | float) or not (isinstance(given, str) or abs(given) < 1e38):
            raise InputError(f"expected a value of a cell, not {given!r:.80}.")
        return float(labels.index(given) if isinstance(given, str) else given)

    def mark(self, given: Any) -> Mark:
        """Read a channel, or a value where a cell is one number, or a list of a channel and a value."""
        if isinstance(given, list):
            if len(given) not in (1, 2):
                raise InputError(f"expected [channel] or [channel, value], not {given!r:.80}.")
            channel = self.channel(given[0])
            return channel, self.value(channel, given[1]) if given[1:] else None
        if len(self.channels) == 1 and not (isinstance(given, str) and given in self.names):
            return 0, self.value(0, given)
        return self.channel(given), None

    def marks(self, given: Any) -> list[Mark]:
        """Read one mark, or a list of marks that are each a list."""
        several = isinstance(given, list) and given and all(isinstance(one, list) for one in given)
        return [self.mark(one) for one in (given if several else [given])]

    def written(self, marks: Sequence[Mark]) -> list[Any]:
        """Return what `marks` reads as these."""
        return [
            [self.names[channel], *([] if value is None else [int(value) if value % 1 == 0 else value])]
            for channel, value in marks
        ]

    def declared_marks(self) -> list[Mark]:
        """Return the player that the game names, if it does."""
        return [
            (number, mark[1])
            for number, channel in enumerate(self.channels)
            if (mark := channel.board.player_mark()) and mark[0] == channel.number
        ]

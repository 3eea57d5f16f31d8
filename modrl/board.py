"""A grid of cells that a game publishes. Its cells are ordinary features, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from modrl.errors import InputError, unknown

MAX_CELLS = 65_536
"""The most numbers in all of a game's boards, counting every channel."""


@dataclass(frozen=True)
class Board:
    """`height` rows of `width` cells, from the top left. A cell holds a number in each of its `channels`.

    `channels` is their count or their names. With none, a cell is one number.
    """

    height: int
    width: int
    channels: int | Sequence[str] = ()
    values: int = 2
    """A compiled game's cells hold whole numbers below this, or below the number of `labels`."""
    labels: Sequence[str] = ()
    """The names of a cell's values, from 0 upward."""
    player: int | str | Sequence[int | str] | None = None
    """The channel that marks the player, or with no channels the value that does, or a (channel, value)."""
    channels_first: bool = False
    first: str = field(default="", compare=False, repr=False)
    """The name of its first feature, where an adapter has named them."""

    def __post_init__(self) -> None:
        for what, count in ("height", self.height), ("width", self.width), ("values", self.values):
            if not _is_whole(count) or count < 1:
                raise InputError(f"a board's {what} must be a whole number of 1 or more, not {count!r:.80}.")
        if not (_are_names(self.channels) or (_is_whole(self.channels) and self.depth > 0)):
            raise InputError(
                f'a board\'s channels must be a count or different names, as in ["wall", "food"], not '
                f"{self.channels!r:.80}."
            )
        if not _are_names(self.labels):
            raise InputError(
                'a board\'s labels must be different names, as in ["empty", "wall"], not '
                f"{self.labels!r:.80}."
            )
        self.player_mark()

    @property
    def depth(self) -> int:
        """How many numbers a cell holds."""
        return len(self.channels) or 1 if isinstance(self.channels, Sequence) else int(self.channels)

    @property
    def size(self) -> int:
        return self.height * self.width * self.depth

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array which the game writes."""
        plane, depth = (self.height, self.width), (self.depth,) * bool(self.channels)
        return depth + plane if self.channels_first else plane + depth

    @property
    def strides(self) -> tuple[int, int, int]:
        """How many features lie from one row to the next, one column to the next, and one channel."""
        if self.channels_first:
            return self.width, 1, self.height * self.width
        return self.width * self.depth, self.depth, 1

    @property
    def channel_names(self) -> list[str]:
        """Each channel's name, or its number as text."""
        named = isinstance(self.channels, Sequence) and list(self.channels)
        return named or [str(channel) for channel in range(self.depth)]

    def grid(self, cells: np.ndarray) -> np.ndarray:
        """View the board's own stretch of the features as `[y, x, channel]`."""
        if self.channels_first:
            return cells.reshape(self.depth, self.height, self.width).transpose(1, 2, 0)
        return cells.reshape(self.height, self.width, self.depth)

    def described(self) -> dict[str, Any]:
        """Return what an environment's `metadata["boards"]` says of such a board."""
        return {
            "channels": list(self.channels) if isinstance(self.channels, Sequence) else [],
            "labels": list(self.labels),
            "player": self.player,
            "channels_first": self.channels_first,
        }

    def player_mark(self) -> tuple[int, int | None] | None:
        """Return the player's channel and its value there, where None is any but 0. None if unstated."""
        if (player := self.player) is None:
            return None
        if isinstance(player, list | tuple) and len(player) == 2:
            return self._channel(player[0]), self._value(player[1])
        if self.depth == 1 and not (isinstance(player, str) and player in self.channel_names):
            return 0, self._value(player)
        return self._channel(player), None

    def _channel(self, given: object) -> int:
        if str(given) in self.channel_names:
            return self.channel_names.index(str(given))
        if _is_whole(given) and given in range(self.depth):
            return int(str(given))
        raise InputError(
            f"the board has no channel {given!r:.80} for its player. Name one of "
            f"{', '.join(self.channel_names)}."
        )

    def _value(self, given: object) -> int:
        if _is_whole(given):
            return int(str(given))
        if isinstance(given, str) and given in self.labels:
            return self.labels.index(given)
        if isinstance(given, str) and self.labels:
            raise unknown("label", given, self.labels, "the board's player")
        raise InputError(f"the board has no value {given!r:.80} for its player. Give a whole number.")


def _is_whole(given: object) -> bool:
    return isinstance(given, int | np.integer) and not isinstance(given, bool)


def _are_names(given: object) -> bool:
    return (
        isinstance(given, list | tuple)
        and all(isinstance(name, str) for name in given)
        and len(set(given)) == len(given)
    )

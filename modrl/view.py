"""What a game tells the window: how to draw it, and which keys a person plays it with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Box = tuple[float, float, float, float]
"""Left, top, width and height, in the pixels of a game's picture."""


@dataclass(frozen=True, kw_only=True)
class View:
    """A game's picture and keys.

    `draw(surface, state)` paints one frame on a pygame surface of `size` pixels, and leaves the state
    as it is. `fps` is the number of frames in a second of play. `keys` maps a pygame key name to the
    button that the key sets and the value that it gives it.
    """

    draw: Callable[[Any, Any], None]
    size: tuple[int, int]
    fps: float = 10
    keys: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    locate: Callable[[Any, Sequence[str]], Sequence[Box]] | None = None
    """`locate(state, features)` gives the boxes of what a module sees through these published features."""
    board: str | None = None
    """The name of a board whose cells fill the picture exactly, so that the window can shade them on it."""
    play_options: Mapping[str, Any] | None = None
    """Options of the game that suit a person, for `modrl play`."""

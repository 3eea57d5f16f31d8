"""Colours and text."""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import pygame

Colour = tuple[int, int, int]

BACK = (16, 18, 28)
CARD = (28, 31, 46)
RAISED = (44, 49, 70)
DIM = (116, 124, 150)
SOFT = (170, 178, 200)
INK = (240, 242, 248)
FOR, AGAINST = (56, 130, 255), (240, 62, 62)
"""What pushed toward the chosen action, and what pushed toward its rival."""
NOTABLE = 0.25
"""A stake or a push stands out if it is at least this share of the largest."""

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness, with the blue
# lightened for a dark ground. Beyond seven modules they repeat, so every mark also bears a number.
MODULES = [
    (230, 159, 0),
    (86, 180, 233),
    (0, 168, 122),
    (240, 228, 66),
    (204, 121, 167),
    (213, 94, 0),
    (70, 110, 230),
]


def module_colour(module: int) -> Colour:
    return MODULES[module % len(MODULES)]


@lru_cache(4096)
def mix(start: Colour, end: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
    return red, green, blue


@cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    """Open DejaVu Sans, which comes with matplotlib. Importing that would take half a second."""
    pygame.font.init()
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    if not _font.cache_info().currsize:
        pygame.register_quit(_font.cache_clear)  # A font is unusable once anyone has quit pygame.
    fonts = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    return pygame.font.Font(fonts / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"), size)


@lru_cache(4096)
def label(
    words: str, colour: Colour = INK, size: int = 12, bold: bool = False, room: int = 4096
) -> pygame.Surface:
    """Render one line, cut short with an ellipsis if it is wider than `room`."""
    font = _font(size, bold)
    words = "".join(character if character.isprintable() else " " for character in words[:300])
    if (width := font.size(words)[0]) > max(room, 0):
        words = words[: max(0, len(words) * room // width)]
        while words and font.size(words + "…")[0] > room:
            words = words[:-1]
        words += "…" * bool(words)
    return font.render(words, True, colour)


def write(
    surface: pygame.Surface,
    words: str,
    place: tuple[int, int],
    colour: Colour = INK,
    size: int = 12,
    *,
    bold: bool = False,
    room: int = 4096,
    anchor: str = "midleft",
) -> pygame.Rect:
    """Write a line with its `anchor`, an attribute of `pygame.Rect`, at `place`. Return where it lies."""
    image = label(words, colour, size, bold, room)
    box = image.get_rect(height=_font(size, bold).get_height())  # An image is taller if it has a `_`.
    setattr(box, anchor, place)
    surface.blit(image, box)
    return box


def tag_box(words: str) -> pygame.Rect:
    """Return a rectangle of the size of a tag."""
    return pygame.Rect(0, 0, max(16, label(words, INK, 11, True).get_width() + 8), 16)


def tag(
    surface: pygame.Surface,
    words: str,
    place: tuple[int, int],
    fill: Colour,
    ink: Colour = BACK,
    *,
    anchor: str = "midleft",
) -> pygame.Rect:
    """Write a few words on a rounded patch."""
    box = tag_box(words)
    setattr(box, anchor, place)
    pygame.draw.rect(surface, fill, box, border_radius=4)
    write(surface, words, box.center, ink, 11, bold=True, anchor="center")
    return box


def number(value: float, digits: int = 3) -> str:
    """Write a number in about `digits` figures, with no exponent unless it is huge."""
    size = abs(value)
    if not size < 1e6:
        return f"{value:.0e}"
    if size >= 10**digits * 10:
        return f"{value / 1000:.0f}k"
    return f"{value:.{max(0, digits - len(str(int(size))))}f}" if size else "0"

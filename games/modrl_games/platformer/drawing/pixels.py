"""The palette, and pictures written as text with one character for each pixel."""

import pygame

OUTLINE = "#140f24"
PALETTE = {
    "k": OUTLINE,
    **{"w": "#fff8e8", "W": "#d9cdbd", "s": "#9a93ad", "S": "#5f5878", "n": "#2b2547"},
    **{"c": "#8ff4ff", "C": "#2fb6d9", "b": "#2a6fb0"},
    **{"y": "#ffe27a", "o": "#ffa033", "O": "#d9621e", "u": "#8c3b23"},
    **{"p": "#ff9ad5", "P": "#e0489e", "q": "#93296f"},
    **{"g": "#9af0b4", "G": "#3fbf95", "h": "#217a73"},
    **{"t": "#d9a066", "T": "#a86b45", "d": "#6e4238"},
}
_KEY = "#ff00ff"


def blank(width: int, height: int) -> pygame.Surface:
    """Return a surface that is transparent until it is painted."""
    surface = pygame.Surface((width, height), depth=32)
    surface.fill(_KEY)
    surface.set_colorkey(_KEY)
    return surface


def sheet(text: str) -> list[str]:
    """Split pictures that are written side by side."""
    return [" ".join(rows) for rows in zip(*map(str.split, text.strip().splitlines()), strict=True)]


def picture(text: str) -> pygame.Surface:
    """Paint rows of the palette's characters, in which a dot is transparent."""
    rows = text.split()
    surface = blank(max(map(len, rows)), len(rows))
    for y, row in enumerate(rows):
        for x, character in enumerate(row):
            if character != ".":
                surface.set_at((x, y), PALETTE[character])
    return surface


def outlined(inner: pygame.Surface) -> pygame.Surface:
    """Return a picture with a dark line around it, and so one pixel larger on each side."""
    surface = blank(inner.get_width() + 2, inner.get_height() + 2)
    shadow = pygame.mask.from_surface(inner).to_surface(setcolor=OUTLINE, unsetcolor=(0, 0, 0, 0))
    surface.blits([(shadow, place) for place in ((0, 1), (2, 1), (1, 0), (1, 2))])
    surface.blit(inner, (1, 1))
    return surface

"""Pixel art for the grid games. Each sprite is rows of letters from the palette, and faces right."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from random import Random

import pygame

_PIXELS = 16
"""Across one tile, with a margin around the sprite."""
_GRASS = ("#8fc46a", "#86bb62")
_PALETTE = {
    "k": "#2b2433",
    "w": "#fbf7f0",
    "e": "#d9d2cf",
    "p": "#f2a0b1",
    "g": "#7b8296",
    "G": "#555b70",
    "r": "#d8403a",
    "R": "#a32a35",
    "o": "#f28a2b",
    "O": "#c9611c",
    "y": "#f7d84a",
    "Y": "#d3a92c",
    "v": "#8253b8",
    "V": "#56348a",
    "l": "#2f7d43",
    "L": "#215c35",
    "m": "#429655",
    "b": "#8a5a3a",
    "B": "#573826",
    "t": "#f0cf9f",
}

BUNNY = """
......ww.ww.
......wp.wp.
......wp.wp.
......wp.wp.
......wwwww.
.....wwwwkww
..wwwwwwwwwp
.wwwwwwwwww.
wwwwwwwwwe..
wewwwwwwww..
.eewwweeww..
..eewwww.ww.
"""
WOLF = """
.......G..G...
.......Gg.Gg..
.......ggggg..
G......gggyggk
Gg..GGGggggeee
gg.GGGGGggew..
.gggggggggeee.
..gggggggee...
..ggggggge....
..ggGe.Ggg....
..gg.G.G.g....
..ee.e.e.ee...
"""
HEDGEHOG = """
....B.B.B....
..B.BbBbBB...
.BBbBbBbBbB..
BbBbBbBbBttt.
.BbBbBbBttktt.
BbBbBbBbttttttk
.BbBbBbttpttt.
..BBttttttt..
...tt...tt...
"""
CARROT = """
.......l.l
.......ll.
.....oolll
....oooo..
...oooOo..
...OoooO..
..oooOO...
.ooOO.....
.oO.......
O.........
"""
SPROUT = """
.l..l.
..ll..
.bbbb.
bBbbBb
"""
PELLET = """
.yy.
ywyy
yyyY
.YY.
"""
HEDGE = """
.llllllllllllll.
llmmllllllmmllll
lmmmmllllmmmmlll
llmmllLllllmllLl
llllllllLlllllll
lLlllmmlllllLlll
llllmmmmllllllml
lllllmmllLlllmml
llLlllllllllllll
lmmllllllmmlllLl
lmmmllLlmmmmllll
lllllllllmmlllll
llllLlllllllllll
LllllllLllllLllL
LLLlLLLLLLlLLLLL
.LLLLLLLLLLLLLL.
"""
FRUITS = (
    """
.....b.ll.
.....bll..
.rrr.brrr.
rrwrrrrrrr
rwrrrrrrrr
rrrrrrrrrR
rrrrrrrrrR
rrrrrrrrRR
.rrrrrrRR.
..RRR.RR..
""",
    """
....bll.
...yb...
..yyyy..
..ywyy..
..yyyy..
.yyyyyy.
ywyyyyyY
yyyyyyyY
yyyyyyYY
.YyyYYY.
""",
    """
..llb....
...lb....
wv.wvVwv.
vvVvvVvvV
.VwvVwvV.
..vvVvvV.
..VwvVV..
...vvV...
....V....
""",
)


@cache
def _sprite(art: str, tile: int, flip: bool) -> pygame.Surface:
    rows = art.split()
    figure = pygame.Surface((_PIXELS + 2, _PIXELS + 2), pygame.SRCALPHA)
    left, top = (_PIXELS + 2 - max(map(len, rows))) // 2, (_PIXELS + 2 - len(rows)) // 2
    for y, row in enumerate(rows):
        for x, letter in enumerate(row):
            if letter in _PALETTE:
                figure.set_at((left + x, top + y), _PALETTE[letter])
    outline = pygame.mask.from_surface(figure).to_surface(setcolor=_PALETTE["k"], unsetcolor=(0, 0, 0, 0))
    sprite = pygame.Surface(figure.get_size(), pygame.SRCALPHA)
    if art != SPROUT:
        pygame.draw.ellipse(sprite, (30, 70, 40, 70), (3, top + len(rows) - 1, _PIXELS - 4, 4))
        sprite.blits([(outline, shift) for shift in ((1, 0), (-1, 0), (0, 1), (0, -1))])
    sprite.blit(figure, (0, 0))
    return pygame.transform.scale_by(pygame.transform.flip(sprite, flip, False), tile // _PIXELS)


def put(surface: pygame.Surface, art: str, x: int, y: int, tile: int, flip: bool = False) -> None:
    """Draw a sprite on a cell."""
    sprite = _sprite(art, tile, bool(flip))
    surface.blit(sprite, sprite.get_rect(center=((x + 0.5) * tile, (y + 0.5) * tile)))


def snake(
    surface: pygame.Surface, cells: Sequence[tuple[int, int]], facing: tuple[int, int], tile: int
) -> None:
    """Draw a snake along cells, from its tail to its head."""
    pixel = tile // _PIXELS
    centres = [((x + 0.5) * tile, (y + 0.5) * tile) for x, y in cells]

    def square(centre: tuple[float, float], side: int) -> pygame.Rect:
        return pygame.Rect(centre, (0, 0)).inflate(side * pixel, side * pixel)

    for colour, side in ("k", 12), ("v", 10):
        for i, pair in enumerate(pairwise(centres)):
            near, far = (square(centre, side - 4 * (i == 0)) for centre in pair)
            pygame.draw.rect(surface, _PALETTE[colour], near.union(far), border_radius=3 * pixel)
        pygame.draw.rect(surface, _PALETTE[colour], square(centres[-1], side + 2), border_radius=4 * pixel)
    for centre in centres[1:-1]:
        surface.fill(_PALETTE["y"], square(centre, 2))
    (x, y), (dx, dy) = centres[-1], facing
    surface.fill(_PALETTE["r"], square((x + 8 * dx * pixel, y + 8 * dy * pixel), 2))
    for side in -3, 3:
        for colour, forward, width in ("w", 1, 4), ("k", 2, 2):
            eye = x + (forward * dx + side * dy) * pixel, y + (forward * dy + side * dx) * pixel
            surface.fill(_PALETTE[colour], square(eye, width))


@cache
def _ground(size: int, tile: int) -> pygame.Surface:
    lawn, random = pygame.Surface((size * _PIXELS, size * _PIXELS)), Random(size)
    for x in range(size):
        for y in range(size):
            lawn.fill(_GRASS[(x + y) % 2], (x * _PIXELS, y * _PIXELS, _PIXELS, _PIXELS))
            u, v = (cell * _PIXELS + random.randrange(2, _PIXELS - 2) for cell in (x, y))
            for spot in (u - 1, v - 1), (u, v), (u + 1, v - 1):
                lawn.set_at(spot, "#6fa653")
            if random.random() < 0.2:
                lawn.set_at((u, v - 2), "#f4f0d8")
    return pygame.transform.scale_by(lawn, tile // _PIXELS)


def ground(surface: pygame.Surface, size: int, tile: int) -> None:
    surface.blit(_ground(size, tile), (0, 0))

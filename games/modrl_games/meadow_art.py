"""Pixel art for the grid games. Each sprite is rows of letters from the palette, and faces right."""

from functools import cache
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

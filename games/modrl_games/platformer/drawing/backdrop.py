"""The evening sky, and the ranges and forest that slide past at their own speeds."""

import random
from functools import cache

import pygame

from modrl_games.platformer.drawing.pixels import PALETTE, blank
from modrl_games.platformer.state import SCREEN

_WIDTH = 2 * SCREEN
"""Each layer repeats after this many pixels."""
_SKY = ("#1b1a45", "#25225a", "#352b6b", "#4d357a", "#6d4185", "#94508a", "#bf668a", "#e68a87", "#f7b48c")
_BAND = 20


def draw_backdrop(surface: pygame.Surface, camera: int) -> None:
    surface.blit(_sky(), (0, 0))
    for layer, top, slowness in (
        (_clouds(), 44, 16),
        (_range(), 104, 8),
        (_hills(), 150, 4),
        (_forest(), 168, 2),
    ):
        left = -(camera // slowness % _WIDTH)
        surface.blits([(layer, (left, top)), (layer, (left + _WIDTH, top))])


@cache
def _sky() -> pygame.Surface:
    sky, chance = pygame.Surface((SCREEN, SCREEN), depth=32), random.Random(1)
    for band, colour in enumerate(_SKY):
        sky.fill(colour, (0, band * _BAND + 4 * bool(band), SCREEN, SCREEN))
        sky.fill(colour, (0, band * _BAND + 1, SCREEN, 1))
    for _ in range(46):
        sky.set_at(
            (chance.randrange(SCREEN), int(chance.triangular(0, 100, 0))),
            chance.choice(("#8f88c4", "#e8e2ff")),
        )
    for x, y in (38, 30), (120, 22), (236, 70):
        sky.fill("#8f88c4", (x - 1, y, 3, 1))
        sky.fill("#8f88c4", (x, y - 1, 1, 3))
        sky.set_at((x, y), PALETTE["w"])
    pygame.draw.circle(sky, "#d9cdd8", (196, 48), 15)
    pygame.draw.circle(sky, "#fff1dc", (194, 47), 13)
    for x, y, radius in (189, 43, 3), (199, 53, 2), (198, 41, 1), (190, 54, 1):
        pygame.draw.circle(sky, "#e6d8d4", (x, y), radius)
    return sky


@cache
def _clouds() -> pygame.Surface:
    layer, chance = blank(_WIDTH, 80), random.Random(4)
    for left in range(8, _WIDTH - 80, 84):
        top, width = chance.randrange(8, 68), chance.randrange(44, 76)
        body, rim = ("#5d4590", "#8a5c9e") if top < 36 else ("#9c5a98", "#e08fa2")
        pygame.draw.rect(layer, rim, (left + 2, top + 2, width, 5), border_radius=2)
        pygame.draw.rect(layer, body, (left, top, width, 5), border_radius=2)
        pygame.draw.rect(
            layer, body, (left + chance.randrange(6, 18), top - 4, width // 2, 6), border_radius=3
        )
    return layer


@cache
def _range() -> pygame.Surface:
    layer, chance = blank(_WIDTH, SCREEN - 104), random.Random(7)
    peaks = [(x + chance.randrange(24), chance.randrange(44)) for x in range(0, _WIDTH, 64)]
    for x, y in [
        (x + shift, y) for x, y in sorted(peaks, key=lambda p: p[1]) for shift in (-_WIDTH, 0, _WIDTH)
    ]:
        reach = layer.get_height() - y
        pygame.draw.polygon(layer, "#6a4a8c", [(x, y), (x + reach, y + reach), (x - reach, y + reach)])
        ridge = [(x + 2, y + 12), (x - 3, y + 18), (x + 6, y + 34), (x + 2, y + 42), (x + 24, y + reach)]
        pygame.draw.polygon(layer, "#85589a", [(x, y), *ridge, (x + reach, y + reach)])
        if y < 24:
            snow = [(x + 11, y + 11), (x + 6, y + 9), (x + 2, y + 13), (x - 3, y + 8), (x - 9, y + 9)]
            pygame.draw.polygon(layer, "#e3b4c8", [(x, y), *snow])
    return layer


@cache
def _hills() -> pygame.Surface:
    return _pines("#4c3c7a", SCREEN - 150, seed=2, spacing=7, tallest=26)


@cache
def _forest() -> pygame.Surface:
    layer = _pines("#302a5c", SCREEN - 168, seed=3, spacing=23, tallest=50)
    for band, colour in enumerate(("#282350", "#1f1b40", "#171330")):
        layer.fill(colour, (0, 62 + 9 * band, _WIDTH, 30))
    return layer


def _pines(colour: str, height: int, *, seed: int, spacing: int, tallest: int) -> pygame.Surface:
    """Return a row of pines that stand on solid colour."""
    layer, chance = blank(_WIDTH, height), random.Random(seed)
    layer.fill(colour, (0, tallest, _WIDTH, height))
    for x in range(0, _WIDTH, spacing):
        middle, top = x + chance.randrange(spacing), chance.randrange(tallest * 3 // 5)
        for y in range(top, tallest):
            half = (y - top) // 4 + (y - top) % 7 // 2 * (y - top > 4)
            for shift in (-_WIDTH, 0, _WIDTH):
                pygame.draw.line(layer, colour, (middle + shift - half, y), (middle + shift + half, y))
    return layer

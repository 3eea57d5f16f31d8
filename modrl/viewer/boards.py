"""Boards drawn from their cells, with a legend, and shaded by each cell's push."""

from functools import lru_cache

import numpy as np
import pygame

from modrl.errors import unknown
from modrl.game import BaseGame
from modrl.modules.contents import Contents
from modrl.view import View
from modrl.viewer.theme import AGAINST, BACK, FOR, NOTABLE, RAISED, SOFT, Colour, label, mix, write

LEGEND_LINE = 20
_SIDE, _LEAST_WIDTH, _LEGEND_LINES, _GAP = 440, 320, 2, 12
_STEPS_A_SECOND = 6
_GROUND = (36, 40, 58)
# No blue and no red, which are for shading. With five shapes, thirty kinds of thing all look different.
_COLOURS = [(245, 245, 245), (70, 200, 120), (240, 220, 70), (200, 140, 240), (250, 160, 60), (120, 230, 230)]
_SHAPES = [
    [(-1, -1), (1, -1), (1, 1), (-1, 1)],
    [(1.1 * np.cos(turn), 1.1 * np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 24, endpoint=False)],
    [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)],
    [(0, -1.1), (1.15, 1), (-1.15, 1)],
    [(0, 1.1), (1.15, -1), (-1.15, -1)],
]
_DULL = [(78, 84, 108), (150, 136, 112), (110, 146, 136)]
_COMMON = 0.2
"""A value that fills this share of the first grid, as floors and walls do, is drawn dull."""


class Painter:
    """Draws one board. Each kind of thing keeps its look."""

    def __init__(self, game: BaseGame, name: str, features: np.ndarray) -> None:
        self.name, self.board, self._cells = name, game.boards[name], game.cells[name]
        self.contents = Contents(self.board, self.grid(features))
        found = {} if self.contents.by_channel else self.contents.find(self.grid(features))
        common = sorted((k for k in found if found[k].mean() >= _COMMON), key=lambda k: -found[k].sum())
        self._dull = dict(zip(common, _DULL, strict=False))

    def grid(self, features: np.ndarray) -> np.ndarray:
        return self.board.grid(features[self._cells])

    def fit(self, width: int, height: int) -> tuple[int, int]:
        """Return the board's size in this room, with whole pixels for a cell if there is room for one."""
        tile = min(width / self.board.width, height / self.board.height, 64)
        tile = int(tile) or tile
        return max(1, int(tile * self.board.width)), max(1, int(tile * self.board.height))

    def glyph(self, kind: int, tile: int, share: float = 0.66) -> pygame.Surface:
        name = self.contents.names[kind]
        written = (
            not self.contents.by_channel and self.board.depth == 1 and (len(name) == 1 or name.isdigit())
        )
        shape, colour = kind % len(_SHAPES), self._dull.get(kind) or _COLOURS[kind % len(_COLOURS)]
        return _glyph(0 if written else shape, colour, tile, share, name * written)

    def draw(
        self,
        surface: pygame.Surface,
        box: pygame.Rect,
        features: np.ndarray,
        shares: np.ndarray | None = None,
    ) -> None:
        """Draw the cells, on a ground that is shaded by `shares`. Things that share a cell nest."""
        board = self.board
        tile = max(1, box.width // board.width)
        picture = pygame.Surface((tile * board.width, tile * board.height), depth=32)
        picture.fill(_GROUND)
        if shares is not None:
            _tint(picture, picture.get_rect(), shares, 255)
        for line in range(0, max(picture.get_size()) * (tile >= 8), tile):
            picture.fill(BACK, (line, 0, 1, picture.get_height()))
            picture.fill(BACK, (0, line, picture.get_width(), 1))
        found, depths = self.contents.find(self.grid(features)), np.zeros((board.height, board.width), int)
        for kind in sorted(found, key=lambda kind: (kind not in self._dull, kind)):
            sizes = [(0.76 if shares is None else 0.56) * size for size in (1, 0.62, 0.36)]
            glyphs, (rows, columns) = [self.glyph(kind, tile, size) for size in sizes], found[kind].nonzero()
            cells = zip(
                rows.tolist(), columns.tolist(), depths[rows, columns].clip(0, 2).tolist(), strict=True
            )
            picture.blits([(glyphs[depth], (x * tile, y * tile)) for y, x, depth in cells], False)
            depths += found[kind]
        surface.blit(pygame.transform.smoothscale(picture, box.size) if tile == 1 else picture, box)


@lru_cache(1024)
def _glyph(shape: int, colour: Colour, tile: int, share: float, words: str) -> pygame.Surface:
    """Draw a shape that takes a share of a cell's width. In a tiny cell only its colour can show."""
    image = pygame.Surface((4 * tile, 4 * tile), pygame.SRCALPHA)
    image.fill((*BACK, 0))
    points = [
        (2 * tile * (1 + x * share), 2 * tile * (1 + y * share)) for x, y in _SHAPES[shape * (tile > 5)]
    ]
    pygame.draw.polygon(image, colour, points)
    if tile >= 12:
        pygame.draw.polygon(image, BACK, points, 4)
    image = pygame.transform.smoothscale(image, (tile, tile))
    if (size := int(tile * share * min(0.8, 1.3 / max(len(words), 1)))) >= 8:
        write(image, words, image.get_rect().center, BACK, size, bold=True, anchor="center")
    return image


def _tint(surface: pygame.Surface, box: pygame.Rect, shares: np.ndarray, opacity: int) -> None:
    cells = np.empty((*shares.shape, 4), np.uint8)
    cells[:, :, :3], cells[:, :, 3] = (
        np.where(shares[:, :, None] > 0, FOR[::-1], AGAINST[::-1]),
        opacity * np.abs(shares),
    )
    image = pygame.image.frombuffer(cells.tobytes(), shares.shape[::-1], "BGRA")  # The order that blits fast.
    surface.blit(pygame.transform.scale(image, box.size), box)


def shade(surface: pygame.Surface, box: pygame.Rect, shares: np.ndarray) -> None:
    """Shade a picture of a board, given each cell's push from -1 to 1. Those that mattered get a frame."""
    _tint(surface, box, shares, 100)
    height, width = box.height / shares.shape[0], box.width / shares.shape[1]
    for y, x in np.argwhere(np.abs(shares) >= NOTABLE).tolist() if width >= 12 else ():
        cell = pygame.Rect(box.left + round(x * width), box.top + round(y * height), width, height)
        pygame.draw.rect(
            surface, FOR if shares[y, x] > 0 else AGAINST, cell, 2 + round(2 * abs(shares[y, x]))
        )


def draw_legend(surface: pygame.Surface, area: pygame.Rect, painters: list[Painter]) -> None:
    """Name each kind of thing that has shown so far, and count those that do not fit."""
    entries = [
        (painter.glyph(kind, 18, 0.76), f"{painter.name}: " * (len(painters) > 1) + name)
        for painter in painters
        for kind, name in enumerate(painter.contents.names)
    ]
    x, y = area.left, area.top + LEGEND_LINE // 2
    for done, (glyph, name) in enumerate(entries):
        needed, last_line = 21 + label(name, SOFT, 11).get_width(), y + LEGEND_LINE > area.bottom
        if x + needed + 50 * (last_line and done < len(entries) - 1) > area.right and x > area.left:
            if last_line:
                write(surface, f"{len(entries) - done} more", (x, y), SOFT, 11)
                return
            x, y = area.left, y + LEGEND_LINE
        surface.blit(glyph, (x, y - 9))
        x = write(surface, name, (x + 21, y), SOFT, 11, room=area.right - x - 21).right + _GAP


class Boards:
    """A game's boards as they are shown: on its own picture where that is known to fit, or in its place."""

    def __init__(self, game: BaseGame) -> None:
        self.game = game
        self._features = np.zeros(0, np.float32)
        self.painters: dict[str, Painter] = {}
        self.places: dict[str, pygame.Rect] = {}
        """Where boards lie in the picture, in its pixels."""
        if game.view:
            self.view, size = game.view, game.view.size
            if game.view.board not in (None, *game.boards):
                raise unknown("board", str(game.view.board), game.boards, "the view's board")
            for name, board in game.boards.items():
                if name == game.view.board or size == (board.width, board.height):
                    self.places[name] = pygame.Rect((0, 0), size)
        else:
            self.view = View(draw=self._draw, size=self._lay_out(), fps=_STEPS_A_SECOND * game.frame_skip)

    def follow(self, features: np.ndarray) -> None:
        """Draw from these features from now on. The first that it is given settle how things look."""
        self._features = features
        self.painters = self.painters or {
            name: Painter(self.game, name, features) for name in self.game.boards
        }

    def _lay_out(self) -> tuple[int, int]:
        """Place the boards side by side, and return the size of the picture."""
        boards, left = self.game.boards, 0
        across, down = sum(b.width for b in boards.values()), max(b.height for b in boards.values())
        tile = min(max(1, min(_SIDE * 4 // 3 // across, _SIDE // down)), 96)
        for name, board in boards.items():
            self.places[name] = pygame.Rect(left + _GAP, _GAP, tile * board.width, tile * board.height)
            left = self.places[name].right
        width = max(left + _GAP, _LEAST_WIDTH)
        for place in self.places.values():
            place.left += (width - left - _GAP) // 2
        return width, _GAP + tile * down + _GAP // 2 + _LEGEND_LINES * LEGEND_LINE

    def _draw(self, surface: pygame.Surface, state: object) -> None:
        surface.fill(mix(BACK, RAISED, 0.25))
        for name, place in self.places.items():
            self.painters[name].draw(surface, place, self._features)
        (width, height), tall = surface.get_size(), _LEGEND_LINES * LEGEND_LINE
        legend = pygame.Rect(_GAP, height - tall - 2, width - 2 * _GAP, tall)
        draw_legend(surface, legend, list(self.painters.values()))

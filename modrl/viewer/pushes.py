"""The inputs, objects and cells that pushed a module most toward one action and away from another."""

from dataclasses import dataclass

import numpy as np
import pygame

from modrl.game import BaseGame
from modrl.modules.causes import Cause, push
from modrl.modules.explain import Opinion, Seat, value_text
from modrl.viewer.boards import Boards
from modrl.viewer.columns import brief
from modrl.viewer.lineup import letters, mark
from modrl.viewer.theme import AGAINST, BACK, DIM, FOR, INK, NOTABLE, SOFT, label, module_colour, tag, write

PUSH_LINE = 17
_MOST, _MOST_CELLS = 32, 8
_FAINT = 0.02
"""A cell is not listed with less than this share of the strongest cell's push."""
_BAR, _NUMBER, _ICON = 44, 38, 16
_NO_ICON = pygame.Surface((0, 0))


@dataclass(frozen=True)
class Push:
    """One line of the list."""

    name: str
    detail: str
    amount: float
    features: tuple[str, ...] = ()
    """The game's names for what it stands for, by which a view finds it."""
    mark: str = ""
    """An object's."""
    icon: pygame.Surface | None = None
    """A cell's."""


class Pushes:
    """One copy's pushes for `action` over `rival`, with the strongest first."""

    def __init__(self, seat: Seat, opinion: Opinion, action: int, rival: int, boards: Boards) -> None:
        self.seat, self.opinion, self.boards = seat, opinion, boards
        causes, game, watched = opinion.causes, boards.game, seat.sight.watched
        self._seen = np.where(watched, opinion.features[: len(watched)], 0)
        amounts = [(cause, float(push(cause.q, action, rival))) for cause in causes.inputs + causes.objects]
        self.steady = len(amounts) <= _MOST and not (seat.sight.objects or causes.boards)
        """Whether the same lines come in every step, so that they can keep their places."""
        if not self.steady:
            amounts = sorted(amounts, key=lambda pair: -abs(pair[1]))[:_MOST]
        self._lines = [self._line(game, cause, amount) for cause, amount in amounts]
        cells = {own.board: push(own.q, action, rival) for own in causes.boards}
        for board, grid in cells.items():
            self._lines += self._cell_lines(board, grid)
        self.scale = max([seat.trifle, *(abs(line.amount) for line in self._lines)]) or 1.0
        """The push that fills a bar, or gives the deepest shade."""
        self.shares = {board: grid / self.scale for board, grid in cells.items()}

    def _line(self, game: BaseGame, cause: Cause, amount: float) -> Push:
        digits = 3 if cause.slot is None else 2
        texts = {name: value_text(game.all_features[name], v, digits) for name, v in cause.values.items()}
        if cause.slot is None:
            return Push(cause.name, "".join(texts.values()), amount, tuple(texts))
        prefix, kinds = f"{cause.name}{cause.slot}_", list(self.seat.sight.objects)
        before = sum(game.objects[kind].slots for kind in kinds[: kinds.index(cause.name)])
        detail = ", ".join(f"{name.removeprefix(prefix)} {text}" for name, text in texts.items())
        own = mark(self.seat) + letters(before + cause.slot)
        return Push(cause.name, detail, amount, tuple(texts) or (f"{prefix}distance",), own)

    def _cell_lines(self, board: str, amounts: np.ndarray) -> list[Push]:
        painter = self.boards.painters[board]
        found, lines = painter.contents.find(painter.grid(self._seen)), []
        sizes = np.abs(amounts)
        for place in np.argsort(-sizes, axis=None, kind="stable")[:_MOST_CELLS].tolist():
            if sizes[cell := divmod(place, amounts.shape[1])] > _FAINT * sizes.max():
                held = [kind for kind, mask in found.items() if mask[cell]]
                name = " + ".join(painter.contents.names[kind] for kind in held) or "empty"
                icon = painter.glyph(held[0], _ICON, 0.76) if held else _NO_ICON
                lines.append(Push(name, f"at x {cell[1]}, y {cell[0]}", float(amounts[cell]), icon=icon))
        return lines

    def strongest(self, count: int) -> list[Push]:
        if self.steady and count >= len(self._lines):
            return self._lines
        return sorted(self._lines, key=lambda line: -abs(line.amount))[: max(count, 0)]

    def stands_out(self, line: Push) -> bool:
        return abs(line.amount) >= NOTABLE * self.scale

    def draw_boards(self, surface: pygame.Surface, area: pygame.Rect) -> int:
        """Draw the shaded boards side by side, and return their right edge."""
        right, across = area.left, sum(shares.shape[1] for shares in self.shares.values())
        for board, shares in self.shares.items():
            painter = self.boards.painters[board]
            box = pygame.Rect(
                (right, area.top),
                painter.fit(max(area.width * shares.shape[1] // across - 4, 1), area.height),
            )
            painter.draw(surface, box, self._seen, shares)
            right = box.right + 4
        return right

    def draw_list(self, surface: pygame.Surface, area: pygame.Rect, action: str, rival: str) -> list[Push]:
        """Draw as many lines as fit, under a key to the two colours. Return those lines."""
        if area.height < PUSH_LINE:
            return []
        x, y = area.left, area.top + PUSH_LINE // 2
        x = write(surface, "pushes", (x, y), SOFT, 11).right + 8
        keys = [f"for {action}", f"for {rival}"]
        if x + 32 + sum(label(key, INK, 11).get_width() for key in keys) > area.right:
            keys = min([action, rival], ["chosen", "rival"], key=lambda pair: len("".join(pair)))
        for key, colour in zip(keys, (FOR, AGAINST), strict=True):
            surface.fill(colour, pygame.Rect(x, y - 4, 8, 8).clip(area))
            x = write(surface, key, (x + 12, y), INK, 11, room=area.right - x - 12).right + 8
        shown = self.strongest(area.height // PUSH_LINE - 1)
        if not self._lines and area.height >= 2 * PUSH_LINE:
            write(surface, "nothing stands out", (area.left, y + PUSH_LINE), DIM, 11, room=area.width)
        for number, line in enumerate(shown, 1):
            self._draw_line(surface, pygame.Rect(area.left, y + number * PUSH_LINE, area.width, 0), line)
        return shown

    def _draw_line(self, surface: pygame.Surface, area: pygame.Rect, line: Push) -> None:
        (x, y), strong = area.topleft, self.stands_out(line)
        amount = f"{'+' * (line.amount > 0)}{brief(line.amount)}"
        write(surface, amount, (area.right, y), INK if strong else SOFT, 10, anchor="midright")
        right = area.right - _NUMBER - 4
        if area.width >= 200:
            right -= _BAR + 6
            middle, length = right + 6 + _BAR // 2, round(line.amount / self.scale * _BAR / 2)
            surface.fill(
                FOR if length > 0 else AGAINST, (min(middle, middle + length), y - 4, abs(length), 9)
            )
            surface.fill(DIM, (middle, y - PUSH_LINE // 2, 1, PUSH_LINE))
        if line.mark:
            inks = module_colour(self.seat.module), BACK
            x = max(tag(surface, line.mark, (x, y), *inks[:: 1 if strong else -1]).right + 4, x + 28)
        if line.icon is not None:
            surface.blit(line.icon, (x, y - _ICON // 2))
            x += _ICON + 4
        plain = not line.mark and line.icon is None
        room = right - x - 30 * plain
        x = write(surface, line.name, (x, y), INK if strong else SOFT, 11, room=room).right + 6
        place, anchor = ((right, y), "midright") if plain else ((x, y), "midleft")
        detail = line.detail
        while line.mark and ", " in detail and label(detail, SOFT, 11).get_width() > right - x:
            detail = detail.rpartition(", ")[0]
        write(surface, detail, place, SOFT, 11, room=right - x, anchor=anchor)

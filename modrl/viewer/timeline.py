"""The buttons: whether each is pressed and who decided it, now and over the last seconds."""

from itertools import groupby

import numpy as np
import pygame

from modrl.game import Button
from modrl.modules.explain import is_switch
from modrl.viewer.playback import PERSON, Playback
from modrl.viewer.theme import BACK, CARD, DIM, INK, RAISED, SOFT, Colour, mix, module_colour, write

SECONDS = 6
_MOST_STEPS = 120
_HEAD, _ROW, _LEAST_ROW = 24, 24, 14


def height_for(buttons: int) -> int:
    return _HEAD + 4 + min(buttons * _ROW, max(4 * _ROW, min(buttons, 21) * _LEAST_ROW + 16))


class Timeline:
    """One row for each button: its key cap, its owner, and a strip that is tall while it was pressed."""

    def __init__(self, playback: Playback) -> None:
        self.playback = playback
        rate = playback.view.fps / playback.game.frame_skip
        self.span = min(_MOST_STEPS, max(20, round(SECONDS * rate)))
        self.seconds = self.span / rate

    def owner(self, owner: int) -> tuple[str, str, Colour]:
        """Return an owner's name, its short mark and its colour."""
        explainer = self.playback.explainer
        if owner == PERSON:
            return "you", "you", INK
        if owner < 0 or not explainer:
            return ("nobody", "", DIM) if explainer else ("", "", module_colour(1))
        seat = explainer.seats[owner]
        return seat.name, str(seat.module + 1), module_colour(seat.module)

    def draw(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        playback, buttons = self.playback, self.playback.game.buttons
        pygame.draw.rect(surface, CARD, area, border_radius=6)
        shown = min(len(buttons), max(1, (area.height - _HEAD - 4) // _LEAST_ROW))
        row = min(_ROW, (area.height - _HEAD - 4) // shown)
        cap = 64 if all(map(is_switch, buttons.values())) else 124
        start = area.left + 16 + cap + (84 if playback.explainer else 0)
        strip = pygame.Rect(start, area.top + _HEAD, max(1, area.right - 10 - start), row)
        more = f" ({shown} of {len(buttons)})" if shown < len(buttons) else ""
        write(surface, f"button{more}", (area.left + 10, area.top + 13), DIM, 11)
        if playback.explainer:
            write(surface, "decided by", (area.left + 18 + cap, area.top + 13), DIM, 11)
        write(surface, f"{self.seconds:.2g} s ago", (strip.left, area.top + 13), DIM, 11)
        write(surface, "now", (strip.right, area.top + 13), DIM, 11, anchor="midright")
        last = len(playback.steps)
        first = max(0, last - self.span - 1)
        owners = np.array([step.owners for step in playback.steps[first:]]).T.tolist()
        presses = playback.session.presses[first:last].T
        for (name, button), column, owned in zip(
            list(buttons.items())[:shown], presses, owners, strict=False
        ):
            levels = _levels(button, column)
            who, _, colour = self.owner(owned[-1])
            box = pygame.Rect(area.left + 10, strip.top + 1, cap, row - 3)
            lit = levels[-1] > 0 or not is_switch(button)
            pygame.draw.rect(surface, colour if lit else RAISED, box, border_radius=4)
            words = name if is_switch(button) else f"{name}: {_value(button, column)}"
            size = 12 if row >= 20 else 10
            write(
                surface,
                words,
                box.center,
                BACK if lit else SOFT,
                size,
                bold=lit,
                room=cap - 4,
                anchor="center",
            )
            if playback.explainer:
                write(surface, who, (box.right + 8, box.centery), colour, size, room=78)
            self._strip(surface, strip.inflate(0, -3), owned, levels)
            strip.top += row

    def _strip(
        self, surface: pygame.Surface, box: pygame.Rect, owners: list[int], levels: list[float]
    ) -> None:
        """Draw the steps, of which the last slides in from the right as its frames are played."""
        playback, width = self.playback, box.width / self.span
        played = 1 if playback.ended else (playback.exchange.frame + 1) / playback.game.frame_skip
        x = box.right - (len(owners) - 1 + played) * width
        surface.fill(BACK, box)
        marked = None
        for (owner, level), run in groupby(zip(owners, levels, strict=True)):
            left, x = max(box.left, round(x)), x + width * len(list(run))
            if (right := min(box.right, round(x))) <= left:
                continue
            _, mark, colour = self.owner(owner)
            height = max(3, round(level * box.height))
            surface.fill(mix(BACK, colour, 0.16), (left, box.top, right - left, box.height))
            surface.fill(colour, (left, box.bottom - height, right - left, height))
            if owner != marked and right - left > 7 * len(mark) + 2 and box.height >= 15:
                ink = BACK if level > 0.6 else colour
                write(surface, mark, (left + 2, box.centery - 1), ink, 10, bold=True)
                marked = owner


def _levels(button: Button, presses: np.ndarray) -> list[float]:
    """Return how far each press is from the button's lowest value to its highest, from 0 to 1."""
    if not button.span:
        return (presses / max(1, button.values - 1)).tolist()
    low, high = button.span if np.isfinite(button.span).all() else (-1.0, 1.0)
    values = np.nan_to_num(np.ascontiguousarray(presses).view(np.float64))
    return np.clip((values - low) / (high - low or 1), 0, 1).tolist()


def _value(button: Button, presses: np.ndarray) -> str:
    if button.span:
        return f"{np.clip(presses[-1].view(np.float64), *button.span):+.2f}"
    return button.labels[presses[-1]] if presses[-1] < len(button.labels) else str(presses[-1])

"""The panel's columns: which actions they show, and Q-values drawn in them."""

from dataclasses import dataclass

import numpy as np
import pygame

from modrl.modules.explain import Explanation
from modrl.viewer.theme import BACK, CARD, DIM, INK, RAISED, SOFT, Colour, mix, number, write

_LEAST_CELL = 19
_LIT = (58, 64, 92)


@dataclass(frozen=True)
class Columns:
    """The actions on show, and where they lie."""

    actions: list[int]
    left: int
    width: int
    chosen: int
    rival: int | None
    """The action that pushes are measured against, if any are shown."""
    legal: np.ndarray
    """Whether each of the game's actions may be taken."""
    lists: int
    """How many lists of features fit side by side, to the left of the actions."""

    @classmethod
    def of(cls, explanation: Explanation, rival: int | None, area: pygame.Rect) -> "Columns":
        """Show every action if they fit. Otherwise: the gate's, its rival, proposals, the most valued."""
        legal, room = explanation.legal, max(_LEAST_CELL, area.width - 8 - max(150, area.width * 45 // 100))
        actions = list(range(len(legal)))
        if len(legal) > room // _LEAST_CELL:
            voters = [opinion for own in explanation.opinions for opinion in own if opinion.voting]
            worth = explanation.total if explanation.total is not None else sum(o.q for o in voters)
            best = np.argsort(np.where(legal, -worth, np.inf), kind="stable")[:64].tolist()
            first = [explanation.action] if rival is None else [explanation.action, rival]
            wanted = dict.fromkeys([*first, *(o.proposal for o in voters), *best])
            actions = sorted(list(wanted)[: max(1, room // 36)])
        width = min(64, room // len(actions))
        left = area.right - 8 - width * len(actions)
        lists = max(1, (left - area.left - 16) // 128)
        return cls(actions, left, width, explanation.action, rival, legal, lists)

    def cell(self, place: int, top: int, height: int) -> pygame.Rect:
        return pygame.Rect(self.left + place * self.width, top, self.width, height)

    def card(self, surface: pygame.Surface, box: pygame.Rect) -> None:
        """Draw the ground of a row, with the gate's action lit."""
        pygame.draw.rect(surface, CARD, box, border_radius=6 if box.height > 20 else 3)
        surface.fill(_LIT, self.cell(self.actions.index(self.chosen), box.top, box.height))

    def shares(self, q: np.ndarray, least_spread: float) -> list[float | None]:
        """Scale the shown values from the worst legal action, 0, to the best, 1. An illegal one has None."""
        legal = q[self.legal]
        low = float(legal.min())
        spread = max(float(legal.max()) - low, least_spread) or 1.0
        shown = zip(q[self.actions].tolist(), self.legal[self.actions].tolist(), strict=True)
        return [(value - low) / spread if allowed else None for value, allowed in shown]

    def bars(
        self,
        surface: pygame.Surface,
        box: pygame.Rect,
        q: np.ndarray,
        least_spread: float,
        proposal: int,
        colour: Colour,
    ) -> None:
        """Draw Q-values as bars over their numbers, which take two lines if the columns are narrow."""
        lines = 1 if self.width >= 34 else 2
        floor = box.bottom - 6 - 12 * lines
        tallest = max(4, floor - box.top - 8)
        for place, (action, share) in enumerate(zip(self.actions, self.shares(q, least_spread), strict=True)):
            below = self.cell(place, 0, 0).centerx, floor + 9 + 12 * (place % lines)
            if share is None:
                _cross(surface, below)
                continue
            height = 2 + round(share * (tallest - 2))
            bar = self.cell(place, floor - height, height).inflate(-(self.width // 4), 0)
            surface.fill(colour if action == proposal else mix(CARD, colour, 0.42), bar)
            ink = INK if action in (proposal, self.chosen) else SOFT
            write(surface, brief(q[action]), below, ink, 10, anchor="center")

    def shades(
        self,
        surface: pygame.Surface,
        box: pygame.Rect,
        q: np.ndarray,
        least_spread: float,
        proposal: int,
        colour: Colour,
    ) -> None:
        """Draw Q-values as shades, with a dot on the proposal."""
        for place, (action, share) in enumerate(zip(self.actions, self.shares(q, least_spread), strict=True)):
            cell = self.cell(place, box.top, box.height).inflate(-4, -4)
            if share is None:
                _cross(surface, cell.center)
                continue
            surface.fill(mix(RAISED, colour, round(share * 16) / 16), cell)
            if action == proposal:
                pygame.draw.circle(surface, BACK if share > 0.5 else INK, cell.center, 3)


def _cross(surface: pygame.Surface, centre: tuple[int, int]) -> None:
    write(surface, "\N{MULTIPLICATION SIGN}", centre, DIM, 13, anchor="center")


def brief(value: float) -> str:
    """Write a Q-value in five characters, with one more figure in place of the 0 before the point."""
    if 0 < abs(value) < 0.0005:
        return f"{value:.0e}".replace("e-0", "e-")
    return f"{value:.3f}".replace("0.", ".") if 0 < abs(value) < 0.9995 else number(value)

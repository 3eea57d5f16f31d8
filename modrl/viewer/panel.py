"""The why panel: a row for each module and a column for each action, with the gate's choice lit."""

from dataclasses import dataclass

import numpy as np
import pygame

from modrl.modules.explain import (
    Explainer,
    Explanation,
    Opinion,
    Seat,
    action_names,
    is_switch,
    value_names,
    value_text,
)
from modrl.modules.values.contract import SELDOM
from modrl.viewer.playback import Playback
from modrl.viewer.theme import (
    BACK,
    CARD,
    DIM,
    INK,
    RAISED,
    SOFT,
    Colour,
    label,
    mix,
    module_colour,
    number,
    tag,
    write,
)

_LINE = 15
_GAP = 4
_SLIM = 20
"""The height of a row that is folded to one line. Many rows get down to `_SLIMMEST`."""
_SLIMMEST = 15
_MOST_STRETCH = 56
_TRIFLE = 0.02
"""Q-values that differ by less than this share of a module's largest reward weight get low bars."""
_TOTAL = 56
_LEAST_CELL = 19
_LIT = (58, 64, 92)


@dataclass(frozen=True)
class Columns:
    """The actions on show, and where they lie."""

    actions: list[int]
    left: int
    width: int
    chosen: int
    lists: int
    """How many lists of features fit side by side, to the left of the actions."""

    def cell(self, place: int, top: int, height: int) -> pygame.Rect:
        return pygame.Rect(self.left + place * self.width, top, self.width, height)


class Panel:
    """Draws a playback's explanation. Rows are folded to one line as needed, but never the selected one."""

    def __init__(self, playback: Playback, explainer: Explainer) -> None:
        self.playback, self.explainer, self.seats = playback, explainer, explainer.seats
        self.design = design = explainer.agent.design
        self.actions, self.values = action_names(design), value_names(design)
        self.arbiter = design.arbiter
        self.trifles = [
            _TRIFLE * max(map(abs, m.settings.reward.values()), default=0) for m in design.modules
        ]
        self.selected = 0
        self.rows: dict[int, pygame.Rect] = {}
        """Where each seat was last drawn."""

    def draw(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        explanation = self.playback.explanation
        assert explanation
        surface.fill(BACK, area)
        columns = self._columns(explanation, area)
        top = self._head(surface, area, columns) + _GAP
        total = (_TOTAL + _GAP) * (self.explainer.sums and len(self.seats) > 1)
        self.rows = self._lay_out(pygame.Rect(area.left, top, area.width, area.bottom - top - total), columns)
        for place, box in self.rows.items():
            self._row(surface, box, place, explanation, columns)
            top = box.bottom + _GAP
        if len(self.rows) < len(self.seats):
            rows = list(self.rows.values())
            each = (rows[-1].bottom - rows[0].top) / len(self.seats)
            thumb = area.right - 4, rows[0].top + each * min(self.rows), 4, each * len(rows)
            pygame.draw.rect(surface, SOFT, thumb, border_radius=2)
        if total:
            self._total(surface, pygame.Rect(area.left, top, area.width, _TOTAL), explanation, columns)

    def _columns(self, explanation: Explanation, area: pygame.Rect) -> Columns:
        """Show every action if they fit. Otherwise: the gate's, the proposals, then the most valued."""
        count, room = len(self.actions), max(_LEAST_CELL, area.width - 8 - max(150, area.width * 45 // 100))
        actions = list(range(count))
        if count > room // _LEAST_CELL:
            opinions = [opinion for opinion in explanation.opinions if opinion and opinion.voting]
            worth = explanation.total if explanation.total is not None else sum(o.q for o in opinions)
            best = np.argsort(-worth, kind="stable")[:64].tolist() if opinions else actions
            wanted = dict.fromkeys([explanation.action, *(o.proposal for o in opinions), *best])
            actions = sorted(list(wanted)[: max(1, room // 36)])
        width = min(64, room // len(actions))
        left = area.right - 8 - width * len(actions)
        return Columns(actions, left, width, explanation.action, max(1, (left - area.left - 16) // 128))

    def _head(self, surface: pygame.Surface, area: pygame.Rect, columns: Columns) -> int:
        """Draw the gate's choice, and above each column its action's buttons. Return the bottom."""
        buttons = self.design.game.buttons
        line = 13 if len(buttons) <= 6 else 11
        box = pygame.Rect(area.left, area.top, area.width, max(48, line * len(buttons) + 10))
        self._card(surface, box, columns)
        top, edge = box.centery - line * len(buttons) // 2, columns.left
        for i, (name, button) in enumerate(buttons.items()):
            y = top + i * line + line // 2
            edge = min(
                edge, write(surface, name, (columns.left - 6, y), SOFT, 11, room=70, anchor="midright").left
            )
            for place, action in enumerate(columns.actions):
                centre, value = (columns.cell(place, 0, 0).centerx, y), self.explainer.presses[action, i]
                ink = INK if action == columns.chosen else DIM
                if is_switch(button):
                    pygame.draw.circle(surface, ink, centre, 4, 0 if value else 1)
                else:
                    write(
                        surface, self.values[i][value], centre, ink, 10, room=columns.width, anchor="center"
                    )
        room, x = edge - box.left - 16, box.left + 10
        some = f", {len(columns.actions)} of {len(self.actions):,} actions" * (
            len(columns.actions) < len(self.actions)
        )
        write(surface, f"gate: {self.design.gating.kind}{some}", (x, box.centery - 10), SOFT, 11, room=room)
        write(surface, self.actions[columns.chosen], (x, box.centery + 8), INK, 14, bold=True, room=room)
        return box.bottom

    def _lay_out(self, area: pygame.Rect, columns: Columns) -> dict[int, pygame.Rect]:
        """Place the rows. Their heights depend on the selection, but not on the step, so nothing jumps."""
        count = len(self.seats)
        full = [max(84, 48 + _LINE * -(-len(seat.features) // columns.lists)) + _GAP for seat in self.seats]
        opened = min(full[self.selected], max(area.height - 2 * _SLIMMEST * (count > 1), 1))
        wanted = [
            full[place] for place, seat in enumerate(self.seats) if not seat.rank or place == self.selected
        ]
        slim = min(_SLIM + _GAP, max(_SLIMMEST, (area.height - sum(wanted)) // max(1, count - len(wanted))))
        heights = [opened if place == self.selected else slim for place in range(count)]
        spare, ranked = area.height - sum(heights), sorted(range(count), key=lambda p: self.seats[p].rank)
        firsts = [place for place in ranked if not self.seats[place].rank]
        for group in firsts, ranked[len(firsts) :]:
            for place in group:
                if 0 < (growth := full[place] - heights[place]) <= spare:
                    spare, heights[place] = spare - growth, full[place]
            if group is firsts:
                tall = [place for place in ranked if heights[place] == full[place]]
                for place in tall:
                    heights[place] += min(_MOST_STRETCH, max(0, spare) // len(tall))
                spare = area.height - sum(heights)
        fitting = min(count, 1 + max(0, area.height - opened) // slim) if spare < 0 else count
        first = min(max(0, self.selected - fitting // 2), count - fitting)
        rows, top = {}, area.top
        for place in range(first, first + fitting):
            height = heights[place]
            rows[place] = pygame.Rect(area.left, top, area.width, height - (_GAP if height > _SLIM else 1))
            top += height
        return rows

    def _card(self, surface: pygame.Surface, box: pygame.Rect, columns: Columns) -> None:
        pygame.draw.rect(surface, CARD, box, border_radius=6 if box.height > _SLIM else 3)
        surface.fill(_LIT, columns.cell(columns.actions.index(columns.chosen), box.top, box.height))

    def _row(
        self,
        surface: pygame.Surface,
        box: pygame.Rect,
        place: int,
        explanation: Explanation,
        columns: Columns,
    ) -> None:
        seat, opinion, folded = self.seats[place], explanation.opinions[place], box.height <= _SLIM
        active = bool(opinion and opinion.voting)
        colour = module_colour(seat.module) if active else mix(CARD, module_colour(seat.module), 0.45)
        self._card(surface, box, columns)
        if place == self.selected and len(self.seats) > 1:
            pygame.draw.rect(surface, mix(CARD, DIM, 0.6), box, 1, border_radius=6)
        y, right = box.centery if folded else box.top + 14, columns.left - 8
        x = tag(surface, str(seat.module + 1), (box.left + 8, y), colour).right + 6
        if opinion and opinion.copy != self.arbiter:
            shares = _shares(opinion.q, columns, self.trifles[seat.module])
            if folded:
                _cells(surface, box, columns, shares, opinion.proposal, colour)
            else:
                _bars(surface, box, columns, shares, opinion.q, opinion.proposal, colour)
            if opinion.updates < SELDOM:
                words = "!" if folded else "seldom visited" if opinion.updates else "never visited"
                right = tag(surface, words, (right, y), INK, anchor="midright").left - 6
        name, ink = f"{seat.name} #{seat.rank + 1}" if seat.rank else seat.name, colour if active else DIM
        status = self._status(seat, opinion)
        if folded:
            x = write(surface, name, (x, y), ink, 11, bold=True, room=min(right - x, 110)).right + 8
            status = status.removeprefix("proposes ")
        else:
            x = write(surface, name, (x, y), ink, 14, bold=True, room=right - x).right + 8
            write(surface, _standing(seat, opinion), (x, y + 1), SOFT if active else DIM, 11, room=right - x)
            x, y, right = box.left + 10, y + 19, columns.left - 8
            self._features(
                surface, pygame.Rect(x, y + 11, right - x, box.bottom - y - 13), seat, opinion, columns
            )
        reward = (
            self.playback.rewards.get(opinion.copy) if opinion else self._parting_reward(seat, explanation)
        )
        if reward is not None and (reward or not folded):
            words = f"{'reward ' * (not folded)}{'+' * (reward > 0)}{number(reward)}"
            right = write(surface, words, (right, y), INK if reward else DIM, 11, anchor="midright").left - 6
        write(
            surface, status, (x, y), (SOFT if folded else INK) if active else DIM, 12 - folded, room=right - x
        )

    def _parting_reward(self, seat: Seat, explanation: Explanation) -> float | None:
        """Return what the module's copies earned in the step in which their objects left."""
        copies, staying = self.design.copies, {opinion.copy for opinion in explanation.opinions if opinion}
        rewards = self.playback.rewards
        left = [r for c, r in rewards.items() if c not in staying and copies[c][0].name == seat.name]
        return sum(left) if left and not seat.rank else None

    def _status(self, seat: Seat, opinion: Opinion | None) -> str:
        if seat.name in self.playback.muted:
            return "muted"
        if not opinion:
            settings = self.design.modules[seat.module].settings
            return f"abstains: no {settings.each}" if settings.each else f"abstains: {settings.when} is 0"
        if not opinion.voting:
            return "does not vote"
        if opinion.q.min() == opinion.q.max() and not self.design.gate.proposals:
            return "has no preference"
        return f"proposes {self.actions[opinion.proposal]}"

    def _features(
        self, surface: pygame.Surface, box: pygame.Rect, seat: Seat, opinion: Opinion | None, columns: Columns
    ) -> None:
        lines, width = max(1, -(-len(seat.features) // columns.lists)), (box.width + 12) // columns.lists
        features = self.design.game.all_features
        for i, name in enumerate(seat.features):
            x, y = box.left + i // lines * width, box.top + i % lines * _LINE + _LINE // 2
            if y + _LINE // 2 > box.bottom:
                continue
            room = width - 12
            if opinion:
                words = value_text(features[self.explainer.published[opinion.copy][i]], opinion.values[i])
                room -= (
                    write(surface, words, (x + room, y), INK, 11, room=room - 30, anchor="midright").width + 4
                )
            # A name that is too long loses the module's own name first, as in `dx` for `enemy_dx`.
            short = (
                name.removeprefix(f"{seat.name}_") if label(name, size=11).get_width() > width - 60 else name
            )
            write(surface, short, (x, y), SOFT if opinion else DIM, 11, room=room)

    def _total(
        self, surface: pygame.Surface, box: pygame.Rect, explanation: Explanation, columns: Columns
    ) -> None:
        self._card(surface, box, columns)
        room = columns.left - box.left - 16
        write(surface, "weighted sum", (box.left + 10, box.centery - 9), INK, 14, bold=True, room=room)
        words = "every module abstains" if explanation.total is None else "the gate takes the highest"
        write(surface, words, (box.left + 10, box.centery + 10), SOFT, 11, room=room)
        if explanation.total is not None:
            shares = _shares(explanation.total, columns, 0)
            _bars(surface, box, columns, shares, explanation.total, explanation.action, INK)


def _standing(seat: Seat, opinion: Opinion | None) -> str:
    """Say what the gate goes by, beside the module's Q-values."""
    notes = [f"claim {_brief(opinion.claim)}"] if opinion and opinion.claim is not None else []
    return ", ".join(notes + [f"weight {seat.weight:g}"] * (seat.weight not in (0, 1)))


def _brief(value: float) -> str:
    """Write a Q-value in five characters, with one more figure in place of the 0 before the point."""
    if 0 < abs(value) < 0.0005:
        return f"{value:.0e}".replace("e-0", "e-")
    return f"{value:.3f}".replace("0.", ".") if 0 < abs(value) < 0.9995 else number(value)


def _shares(q: np.ndarray, columns: Columns, least_spread: float) -> list[float]:
    """Scale the shown values from the module's worst action, 0, to its best, 1."""
    low, spread = float(q.min()), max(float(q.max()) - float(q.min()), least_spread)
    return ((q[columns.actions] - low) / spread).tolist() if spread else [0.0] * len(columns.actions)


def _bars(
    surface: pygame.Surface,
    box: pygame.Rect,
    columns: Columns,
    shares: list[float],
    q: np.ndarray,
    proposal: int,
    colour: Colour,
) -> None:
    """Draw Q-values as bars over their numbers, which take two lines if the columns are narrow."""
    lines = 1 if columns.width >= 34 else 2
    floor = box.bottom - 6 - 12 * lines
    tallest = max(4, floor - box.top - 8)
    for place, (action, share) in enumerate(zip(columns.actions, shares, strict=True)):
        height = 2 + round(share * (tallest - 2))
        bar = columns.cell(place, floor - height, height).inflate(-(columns.width // 4), 0)
        surface.fill(colour if action == proposal else mix(CARD, colour, 0.42), bar)
        ink = INK if action in (proposal, columns.chosen) else SOFT
        write(
            surface,
            _brief(q[action]),
            (bar.centerx, floor + 9 + 12 * (place % lines)),
            ink,
            10,
            anchor="center",
        )


def _cells(
    surface: pygame.Surface,
    box: pygame.Rect,
    columns: Columns,
    shares: list[float],
    proposal: int,
    colour: Colour,
) -> None:
    """Draw Q-values as shades, with a dot on the proposal."""
    for place, (action, share) in enumerate(zip(columns.actions, shares, strict=True)):
        cell = columns.cell(place, box.top, box.height).inflate(-4, -4)
        surface.fill(mix(RAISED, colour, round(share * 16) / 16), cell)
        if action == proposal:
            pygame.draw.circle(surface, BACK if share > 0.5 else INK, cell.center, 3)

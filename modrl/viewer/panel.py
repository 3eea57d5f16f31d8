"""The why panel: a row for each module and a column for each action, with the gate's choice lit."""

import numpy as np
import pygame

from modrl.modules.explain import (
    Explainer,
    Explanation,
    Opinion,
    Seat,
    Subject,
    action_names,
    is_switch,
    value_names,
    value_text,
)
from modrl.modules.values.contract import SELDOM
from modrl.viewer import layout
from modrl.viewer.boards import LEGEND_LINE, draw_legend
from modrl.viewer.columns import Columns, brief
from modrl.viewer.layout import GAP, LINE, MOST_OBJECTS, SLIM, Block
from modrl.viewer.lineup import mark
from modrl.viewer.playback import Playback
from modrl.viewer.pushes import PUSH_LINE, Push, Pushes
from modrl.viewer.theme import (
    AGAINST,
    BACK,
    CARD,
    DIM,
    FOR,
    INK,
    NOTABLE,
    SOFT,
    label,
    mix,
    module_colour,
    number,
    tag,
    write,
)

_FEATURE_LINE = 15
_TOTAL = 56
_MOST_PUSHES = 16


class Panel:
    """Draws a playback's explanation. Rows are folded to one line as needed, but never the selected one.

    A module that repeats has rows for the objects that mattered most, and counts the rest.
    """

    def __init__(self, playback: Playback, explainer: Explainer) -> None:
        self.playback, self.explainer, self.seats = playback, explainer, explainer.seats
        self.design = design = explainer.agent.design
        self.actions, self.values = action_names(design), value_names(design)
        self.arbiter = design.arbiter
        self.selected = 0
        """The selected module."""
        self.followed: Subject | None = None
        """Its selected object. With None, or when that has gone, it is whichever comes first."""
        self.rows: dict[tuple[int, int], pygame.Rect] = {}
        """Where each row was last drawn, by its module and its place among that module's."""
        self.shown: list[tuple[Seat, Opinion]] = []
        """What those rows showed."""
        self.listed: list[tuple[Pushes, list[Push]]] = []
        """The pushes of those that are not tables, each with the lines that were shown."""
        self.asked: int | None = None
        """The action that pushes are measured against in place of the next best, whenever it can be."""
        self._heads: dict[int, pygame.Rect] = {}
        self._notable = 0.0
        seen = dict.fromkeys(board for seat in self.seats if not seat.tabular for board in seat.sight.boards)
        self._legends = list(seen) if playback.game.view else []

    @property
    def selection(self) -> tuple[int, int]:
        """The selected row, as a key of `rows`."""
        subjects = [opinion.subject for opinion in self.playback.rows[self.selected]]
        return self.selected, subjects.index(self.followed) if self.followed in subjects else 0

    def move(self, steps: int) -> None:
        """Select a row further down or up. Objects that have no row on show get their turn too."""
        rows = [(module, i) for module, own in enumerate(self.playback.rows) for i in range(len(own) or 1)]
        self._select(*rows[(rows.index(self.selection) + steps) % len(rows)])

    def click(self, point: tuple[int, int]) -> None:
        for row, box in self.rows.items():
            if box.collidepoint(point):
                self._select(*row)
        for action, box in self._heads.items():
            if box.collidepoint(point):
                self.asked = None if action == self.asked else action

    @property
    def rival(self) -> int | None:
        """The action that pushes are measured against now."""
        explanation, asked = self.playback.explanation, self.asked
        assert explanation
        if all(seat.tabular for seat in self.seats):
            return None
        possible = asked is not None and explanation.legal[asked] and asked != explanation.action
        return asked if possible else explanation.rival

    def _select(self, module: int, place: int) -> None:
        own = self.playback.rows[module]
        self.selected, self.followed = module, own[place].subject if 0 < place < len(own) else None

    def stands_out(self, seat: Seat, opinion: Opinion) -> bool:
        """Whether a copy mattered to the decision that was last drawn, or is followed."""
        notable = opinion.stake > max(self._notable, seat.weight * seat.trifle)
        return notable or opinion.owns or opinion.subject == self.followed

    def draw(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        explanation = self.playback.explanation
        assert explanation
        surface.fill(BACK, area)
        columns = Columns.of(explanation, self.rival, area)
        first = top = self._head(surface, area, columns) + GAP
        total = (_TOTAL + GAP) * (self.explainer.sums and sum(seat.nearest for seat in self.seats) > 1)
        painters = [self.playback.boards.painters[board] for board in self._legends]
        legend = LEGEND_LINE * (bool(painters) + (sum(painter.board.depth for painter in painters) > 6))
        blocks = self._lay_out(area.bottom - top - total - legend, columns)
        self.rows, self.shown, self.listed = {}, [], []
        stakes = (opinion.stake for own in explanation.opinions for opinion in own if opinion.voting)
        self._notable = NOTABLE * max(stakes, default=0)
        for module, block in blocks.items():
            box = pygame.Rect(area.left, top, area.width, block.height - (GAP if block.main > SLIM else 1))
            self._block(surface, box, block, self.seats[module], explanation, columns)
            top += block.height
        if len(blocks) < len(self.seats):
            each = (top - first) / len(self.seats)
            thumb = area.right - 4, first + each * min(blocks), 4, each * len(blocks)
            pygame.draw.rect(surface, SOFT, thumb, border_radius=2)
        if total:
            self._total(surface, pygame.Rect(area.left, top, area.width, _TOTAL), explanation, columns)
        if legend:
            below = pygame.Rect(area.left + 8, top + total, area.width - 16, area.bottom - top - total)
            draw_legend(surface, below, painters)

    def _head(self, surface: pygame.Surface, area: pygame.Rect, columns: Columns) -> int:
        """Draw the gate's choice, and above each column its action's buttons. Return the bottom."""
        buttons = self.design.game.buttons
        line = 13 if len(buttons) <= 6 else 11
        box = pygame.Rect(area.left, area.top, area.width, max(48, line * len(buttons) + 10))
        columns.card(surface, box)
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
        self._heads = {a: columns.cell(place, box.top, box.height) for place, a in enumerate(columns.actions)}
        for action, head in self._heads.items():
            if not columns.legal[action]:
                cell = head.inflate(-columns.width // 3, -12)
                pygame.draw.aaline(surface, SOFT, cell.bottomleft, cell.topright)
            elif columns.rival is not None and action in (columns.chosen, columns.rival):
                colour = FOR if action == columns.chosen else AGAINST
                surface.fill(colour, (head.left + 2, head.bottom - 3, head.width - 4, 3))
        room, x = edge - box.left - 16, box.left + 10
        some = f", {len(columns.actions)} of {len(self.actions):,} actions" * (
            len(columns.actions) < len(self.actions)
        )
        write(surface, f"gate: {self.design.gating.kind}{some}", (x, box.centery - 10), SOFT, 11, room=room)
        lit = write(
            surface, self.actions[columns.chosen], (x, box.centery + 8), INK, 14, bold=True, room=room
        )
        if columns.rival is not None:
            words = f"over {self.actions[columns.rival]}"
            write(surface, words, (lit.right + 6, lit.centery + 1), SOFT, 11, room=room - lit.width - 6)
        return box.bottom

    def _lay_out(self, room: int, columns: Columns) -> dict[int, Block]:
        """Share out the height. It changes only with the selection, or with a new record of objects."""
        full = [self._open_height(seat, room, columns) + GAP for seat in self.seats]
        crowds = zip(self.seats, self.playback.steps[-1].crowds, strict=True)
        lines = [min(max(crowd, 1), MOST_OBJECTS) if seat.each else 0 for seat, crowd in crowds]
        return layout.share(room, full, lines, self.selected)

    def _open_height(self, seat: Seat, room: int, columns: Columns) -> int:
        if seat.tabular:
            return max(84, 48 + _FEATURE_LINE * -(-len(seat.features) // columns.lists))
        share = room // len(self.seats) - GAP
        if seat.sight.boards:
            return min(max(share, 132), 320)
        wanted = len(seat.features) + sum(map(len, seat.sight.objects.values()))
        return 48 + PUSH_LINE * (1 + min(max(wanted, 1), max((share - 48) // PUSH_LINE - 1, 3), _MOST_PUSHES))

    def _block(
        self,
        surface: pygame.Surface,
        box: pygame.Rect,
        block: Block,
        seat: Seat,
        explanation: Explanation,
        columns: Columns,
    ) -> None:
        """Draw a module's rows. What the copies without a row earned is added up below them."""
        columns.card(surface, box)
        own, present = self.playback.rows[seat.module], len(explanation.present[seat.module])
        main = self.selection[1] if seat.module == self.selected else 0
        places = list(range(max(1, min(len(own), block.lines))))
        places[-1] = max(places[-1], main)
        rewards = {who: reward for who, reward in self.playback.rewards.items() if who[0] in seat.copies}
        top, alone = box.top, not (own and block.lines)
        for place in places:
            opinion = own[place] if own else None
            row = pygame.Rect(box.left, top, box.width, box.height - block.lines * LINE)
            row.height = row.height if place == main else LINE
            if alone:
                reward = sum(rewards.values()) if rewards else None
            else:
                reward = rewards.pop(own[place].subject, None)
            if (seat.module, place) == self.selection and (seat.each or len(self.seats) > 1):
                pygame.draw.rect(surface, mix(CARD, DIM, 0.6), row, 1, border_radius=6)
            name = f"{seat.name} +{present - 1}" if alone and present > 1 else seat.name
            self._row(surface, row, seat, opinion, name, reward, columns)
            self.rows[seat.module, place], top = row, row.bottom
            self.shown += [(seat, opinion)] if opinion else []
        if not alone:
            self._rest(
                surface, (box.left + 10, top + LINE // 2), seat, present, len(places), columns, rewards
            )

    def _rest(
        self,
        surface: pygame.Surface,
        place: tuple[int, int],
        seat: Seat,
        present: int,
        shown: int,
        columns: Columns,
        rewards: dict[Subject, float],
    ) -> None:
        """Count the objects that have no row, and say what they and those that have just left earned."""
        right, (x, y) = columns.left - 8, place
        if reward := sum(rewards.values()):
            right = (
                write(surface, f"others {_signed(reward)}", (right, y), INK, 11, anchor="midright").left - 6
            )
        far = present - min(present, seat.nearest)
        counts = {"more": present - far - shown, "too far to vote": far}
        words = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        write(surface, words, place, SOFT, 11, room=right - x)

    def _row(
        self,
        surface: pygame.Surface,
        box: pygame.Rect,
        seat: Seat,
        opinion: Opinion | None,
        name: str,
        reward: float | None,
        columns: Columns,
    ) -> None:
        folded, active = box.height <= SLIM, bool(opinion and opinion.voting)
        colour = module_colour(seat.module) if active else mix(CARD, module_colour(seat.module), 0.45)
        y, right = box.centery if folded else box.top + 14, columns.left - 8
        minor = seat.each and opinion and active and not self.stands_out(seat, opinion)
        inks = (BACK, colour) if minor else (colour, BACK)
        x = tag(surface, mark(seat, opinion), (box.left + 8, y), *inks).right + 6
        x = max(x, box.left + 46) if seat.each else x
        pushes = self._pushes(seat, opinion, columns)
        # A board takes the room of the list, which then goes below the bars.
        bars = box.height if folded or not (pushes and pushes.shares) else min(box.height * 9 // 20, 130)
        if opinion and opinion.copy != self.arbiter and not opinion.abstains:
            draw = columns.shades if folded else columns.bars
            draw(
                surface,
                pygame.Rect(box.topleft, (box.width, bars)),
                opinion.q,
                seat.trifle,
                opinion.proposal,
                colour,
            )
            if opinion.updates < SELDOM and not seat.generalises:
                words = "!" if folded else "seldom visited" if opinion.updates else "never visited"
                right = tag(surface, words, (right, y), INK, anchor="midright").left - 6
        ink, status = colour if active else DIM, self._status(seat, opinion, columns)
        if folded:
            x = write(surface, name, (x, y), ink, 11, bold=True, room=min(right - x, 110)).right + 8
            status = status.removeprefix("proposes ")
            if pushes:
                self.listed.append((pushes, lines := list(filter(pushes.stands_out, pushes.strongest(1)))))
                status += "".join(f" ({line.name} {line.mark}".rstrip() + ")" for line in lines)
        else:
            x = write(surface, name, (x, y), ink, 14, bold=True, room=right - x).right + 8
            write(surface, _standing(seat, opinion), (x, y + 1), SOFT if active else DIM, 11, room=right - x)
            x, y, right = box.left + 10, y + 19, columns.left - 8
            left = pygame.Rect(x, y + 11, right - x, box.bottom - y - 13)
            if pushes:
                self._list(surface, left, box.move(0, bars).clip(box), pushes, columns)
            elif seat.tabular or not (seat.sight.objects or seat.sight.boards):
                self._features(surface, left, seat, opinion, columns)
        if reward is not None and (reward or not folded):
            words = f"{'reward ' * (not folded)}{_signed(reward)}"
            right = write(surface, words, (right, y), INK if reward else DIM, 11, anchor="midright").left - 6
        write(
            surface, status, (x, y), (SOFT if folded else INK) if active else DIM, 12 - folded, room=right - x
        )

    def _pushes(self, seat: Seat, opinion: Opinion | None, columns: Columns) -> Pushes | None:
        if seat.tabular or not opinion or opinion.abstains or columns.rival is None:
            return None
        return Pushes(seat, opinion, columns.chosen, columns.rival, self.playback.boards)

    def _list(
        self, surface: pygame.Surface, left: pygame.Rect, below: pygame.Rect, pushes: Pushes, columns: Columns
    ) -> None:
        """Draw the pushes to the `left` of the bars, or the boards there and the list `below` the bars."""
        assert columns.rival is not None
        if pushes.shares:
            edge = pushes.draw_boards(surface, left.inflate(0, -4).move(0, -2))
            edge = max(edge + 8, below.right - 330)
            left = pygame.Rect(edge, below.top, below.right - 8 - edge, below.height)
            surface.fill(CARD, columns.cell(columns.actions.index(columns.chosen), left.top, left.height))
        lines = pushes.draw_list(surface, left, self.actions[columns.chosen], self.actions[columns.rival])
        self.listed.append((pushes, lines))

    def _status(self, seat: Seat, opinion: Opinion | None, columns: Columns) -> str:
        if seat.name in self.playback.muted:
            return "muted"
        if not opinion or opinion.abstains:
            settings = self.design.modules[seat.module].settings
            if settings.when and not (opinion or seat.each):
                return f"abstains: {settings.when} is 0"
            near = f" within {settings.within:g}" if settings.within else ""
            return f"abstains: no {settings.each}{near}" if settings.each else "abstains"
        if not opinion.voting:
            return "does not vote"
        if not (self.design.gate.proposals or np.ptp(opinion.q[columns.legal])):
            return "has no preference"
        return f"proposes {self.actions[opinion.proposal]}"

    def _features(
        self, surface: pygame.Surface, box: pygame.Rect, seat: Seat, opinion: Opinion | None, columns: Columns
    ) -> None:
        lines, width = max(1, -(-len(seat.features) // columns.lists)), (box.width + 12) // columns.lists
        features = self.design.game.all_features
        for i, name in enumerate(seat.features):
            x, y = box.left + i // lines * width, box.top + i % lines * _FEATURE_LINE + _FEATURE_LINE // 2
            if y + _FEATURE_LINE // 2 > box.bottom:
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
        columns.card(surface, box)
        room = columns.left - box.left - 16
        write(surface, "weighted sum", (box.left + 10, box.centery - 9), INK, 14, bold=True, room=room)
        words = "every module abstains" if explanation.total is None else "the gate takes the highest"
        write(surface, words, (box.left + 10, box.centery + 10), SOFT, 11, room=room)
        if explanation.total is not None:
            columns.bars(surface, box, explanation.total, 0, explanation.action, INK)


def _standing(seat: Seat, opinion: Opinion | None) -> str:
    """Say what the gate goes by, beside the module's Q-values."""
    notes = [f"claim {brief(opinion.claim)}"] if opinion and opinion.claim is not None else []
    return ", ".join(notes + [f"weight {seat.weight:g}"] * (seat.weight not in (0, 1)))


def _signed(reward: float) -> str:
    return f"{'+' * (reward > 0)}{number(reward)}"

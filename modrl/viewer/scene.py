"""The whole picture: the game, its buttons, the panel and the lines above and below them."""

from collections.abc import Sequence
from typing import Any

import pygame

from modrl.game import CLEARED
from modrl.viewer import curve, display, timeline
from modrl.viewer.outlines import draw_outlines, draw_shades
from modrl.viewer.panel import Panel
from modrl.viewer.playback import Playback
from modrl.viewer.theme import BACK, CARD, DIM, INK, RAISED, SOFT, label, number, tag, tag_box, write

_MARGIN = 8
_HEAD = 36
_FOOT_LINE = 22
_STAGE = 512
"""The height that the game's picture is brought near to."""
_PANEL = 600


class Scene:
    """Draws a playback on a surface of any size. With `training`, it adds the agent's learning curve."""

    def __init__(self, playback: Playback, title: str, *, training: bool = False) -> None:
        self.playback, self.title, self.training = playback, title, training
        self.panel = Panel(playback, playback.explainer) if playback.explainer else None
        self.timeline = timeline.Timeline(playback)
        self.controls: Sequence[tuple[str, str]] = ()
        """The keys to list, each with what it does."""
        self._picture = pygame.Surface(playback.size, depth=32)
        display.allow_converting(self._picture.get_size())
        self._drawn: dict[str, Any] = {}
        self._surface: pygame.Surface | None = None

    def natural_size(self) -> tuple[int, int]:
        width, height = self._fit((640, _STAGE))
        repeats = self.panel and any(seat.each or not seat.tabular for seat in self.panel.seats)
        width, height = max(width, 480), max(height, _STAGE - 32 if repeats else 400 * bool(self.panel))
        side = _PANEL + _MARGIN if self.panel else 400 + _MARGIN if self.training else 0
        height += _HEAD + timeline.height_for(len(self.playback.game.buttons)) + 2 * _MARGIN
        return width + side + 2 * _MARGIN, height + self._foot_height(width + side + 2 * _MARGIN)

    def draw(self, surface: pygame.Surface) -> bool:
        """Draw whatever has changed since the last call with this surface. Return whether anything had."""
        playback, (width, height) = self.playback, surface.get_size()
        foot = self._foot_height(width)
        if self._changed("layout", (id(surface), surface.get_size(), foot)):
            self._drawn, self._surface = {"layout": self._drawn["layout"]}, surface
            surface.fill(BACK)
        body = pygame.Rect(_MARGIN, _HEAD, width - 2 * _MARGIN, max(1, height - _HEAD - foot - _MARGIN))
        stage, buttons, side = self._divide(body)
        state = playback.version, playback.paused, playback.speed, playback.searching, playback.person
        selection = (self.panel.selected, self.panel.followed, self.panel.asked) if self.panel else None
        shown = playback.steps[-1], playback.ended, selection, sorted(playback.muted)
        parts: list[tuple[Any, pygame.Rect, Any]] = [
            (self._head, pygame.Rect(0, 0, width, _HEAD), (state, playback.awaited)),
            (self._stage, stage, (state, shown)),
            (self.timeline.draw, buttons, state),
            (self._foot, pygame.Rect(0, height - foot, width, foot), self.controls),
        ]
        if self.training and playback.agent:
            area = pygame.Rect(side.topleft, (side.width, curve.HEIGHT if self.panel else side.height))
            side = pygame.Rect(side.left, area.bottom + 4, side.width, max(1, side.bottom - area.bottom - 4))
            parts.append((self._curve, area, (len(playback.steps), len(playback.agent.metrics))))
        if self.panel:
            parts.insert(0, (self.panel.draw, side, shown))  # The stage outlines the rows that it shows.
        stale = [(draw, area) for draw, area, key in parts if self._changed(draw.__qualname__, key)]
        for draw, area in stale:
            surface.set_clip(area)
            draw(surface, area)
        surface.set_clip(None)
        return bool(stale)

    def invalidate(self) -> None:
        """Have the next call draw everything."""
        self._drawn.clear()

    def _changed(self, part: str, key: Any) -> bool:
        changed = part not in self._drawn or self._drawn[part] != key
        self._drawn[part] = key
        return changed

    def _divide(self, body: pygame.Rect) -> tuple[pygame.Rect, pygame.Rect, pygame.Rect]:
        """Return the areas of the game, of its buttons, and of what stands beside them."""
        below = min(timeline.height_for(len(self.playback.game.buttons)), body.height * 2 // 5)
        height, width = max(1, body.height - below - _MARGIN), body.width
        if self.panel or self.training:
            wanted = self._fit((body.width * (53 if self.panel else 62) // 100, height))[0]
            width = max(wanted, min(480, body.width * 45 // 100))
        return (
            pygame.Rect(body.left, body.top, width, height),
            pygame.Rect(body.left, body.bottom - below, width, below),
            pygame.Rect(
                body.left + width + _MARGIN, body.top, max(1, body.width - width - _MARGIN), body.height
            ),
        )

    def _fit(self, room: tuple[int, int]) -> tuple[int, int]:
        """Return the picture's size in this room: a whole multiple of its own, if that wastes little."""
        width, height = self._picture.get_size()
        scale = min(room[0] / width, room[1] / height)
        scale = int(scale) if int(scale) >= 0.8 * scale else scale
        return max(1, round(width * scale)), max(1, round(height * scale))

    def _stage(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        playback, picture = self.playback, self._picture
        playback.view.draw(picture, playback.session.state)
        box = pygame.Rect((0, 0), self._fit(area.size))
        box.center = area.center
        if box != area:
            surface.fill(BACK, area)
        crisp = box.width % picture.get_width() == 0 or box.width >= 2 * picture.get_width()
        surface.blit(
            (pygame.transform.scale if crisp else pygame.transform.smoothscale)(picture, box.size), box
        )
        surface.set_clip(box)
        pygame.draw.rect(surface, RAISED, box, 1)
        if self.panel and not playback.ended:
            draw_shades(surface, box, box.width / picture.get_width(), self.panel)
        if self.panel and playback.view.locate:
            draw_outlines(surface, box, box.width / picture.get_width(), self.panel)
        if playback.ended or playback.searching:
            ending = playback.game.endings[playback.exchange.status]
            words = f"{ending.capitalize()}{'!' * int(playback.exchange.status == CLEARED)}"
            words = "Searching…" if playback.searching and playback.cue.last_step else words
            banner = label(words, INK, 22, True, box.width - 40)
            patch = banner.get_rect(center=(box.centerx, box.top + box.height // 5)).inflate(36, 16)
            if playback.ended or playback.cue.last_step:
                pygame.draw.rect(surface, BACK, patch, border_radius=8)
                surface.blit(banner, banner.get_rect(center=patch.center))

    def _head(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        playback, exchange, y = self.playback, self.playback.exchange, area.centery
        surface.fill(BACK, area)
        notes = {
            "paused": playback.paused,
            f"speed {playback.speed:g}x": playback.speed != 1,
            "waiting for a key": playback.awaited,
            "you play": playback.person and playback.agent,
            "altered": playback.altered,
            playback.cue.note: playback.cue.note,
        }
        right = area.right - _MARGIN
        for note in filter(notes.get, notes):
            right = tag(surface, note, (right, y), RAISED, INK, anchor="midright").left - 6
        x = write(surface, self.title, (_MARGIN + 2, y), INK, 16, bold=True, room=area.width // 4).right + 18
        facts = {
            "seed": playback.seed,
            "episode": playback.cue.episode,
            "step": exchange.length,
            "return": number(exchange.reward, 4),
        }
        for name, value in facts.items():
            x = write(surface, name, (x, y + 1), DIM, room=right - x).right + 5
            x += (
                max(write(surface, str(value), (x, y + 1), SOFT, room=right - x).width, 24 * (name == "step"))
                + 14
            )

    def _curve(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        assert self.playback.agent
        curve.draw_curve(surface, area, self.playback.agent)

    def _flow(self, width: int) -> list[tuple[int, int]]:
        """Return the left edge and the line of each control."""
        places, x, line = [], _MARGIN, 0
        for key, meaning in self.controls:
            needed = tag_box(key).width + 5 + label(meaning, SOFT, 11).get_width()
            x, line = (_MARGIN, line + 1) if x + needed > width - _MARGIN and x > _MARGIN else (x, line)
            places.append((x, line))
            x += needed + 14
        return places

    def _foot_height(self, width: int) -> int:
        return (self._flow(width)[-1][1] + 1) * _FOOT_LINE + 6 if self.controls else 0

    def _foot(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        surface.fill(CARD, area)
        for (key, meaning), (x, line) in zip(self.controls, self._flow(area.width), strict=True):
            y = area.top + 3 + line * _FOOT_LINE + _FOOT_LINE // 2
            write(surface, meaning, (tag(surface, key, (x, y), RAISED, INK).right + 5, y), SOFT, 11)

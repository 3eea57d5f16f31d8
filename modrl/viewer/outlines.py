"""Outlines in the game's picture, around what the panel's rows are looking at."""

import math
from collections import Counter
from collections.abc import Iterator

import pygame

from modrl.modules.explain import Opinion, Seat
from modrl.view import Box
from modrl.viewer.lineup import mark
from modrl.viewer.panel import Panel
from modrl.viewer.theme import BACK, INK, module_colour, tag, tag_box

_MOST_NESTED = 3
_SIDES = ("midtop", "midbottom"), ("midbottom", "midtop"), ("midleft", "midright"), ("midright", "midleft")


def draw_outlines(surface: pygame.Surface, picture: pygame.Rect, scale: float, panel: Panel) -> None:
    """Outline what the voting rows look at, boldly if it mattered. Outlines of one thing nest."""
    outlines: dict[tuple[str, Box], tuple[int, bool, bool]] = {}
    for seat, opinion in panel.shown:
        for words, found in _located(panel, seat, opinion) if opinion.voting else ():
            own = words != mark(seat)
            bold, chosen = not own or panel.stands_out(seat, opinion), opinion.subject == panel.followed
            outlines.setdefault((words, found), (seat.module, bold, own and chosen))
    depths: Counter[Box] = Counter()
    placed = []
    for (words, found), (module, bold, chosen) in sorted(outlines.items(), key=lambda item: not item[1][1]):
        depth = depths[found]
        depths[found] += 1
        outline = pygame.Rect([round(side * scale) for side in found]).move(picture.topleft)
        outline.inflate_ip(6 + 8 * depth, 6 + 8 * depth)
        if depth < _MOST_NESTED and outline.colliderect(picture):
            placed.append((outline, module_colour(module), words, bold, chosen))
    for outline, colour, _, bold, chosen in reversed(placed):
        pygame.draw.rect(surface, BACK, outline.inflate(2, 2), 4 if bold else 2, border_radius=5)
        pygame.draw.rect(surface, INK if chosen else colour, outline, 1 + bold, border_radius=4)
    taken = [outline for outline, *_ in placed]
    for outline, colour, words, bold, _ in placed:
        taken.append(spot := _free_spot(tag_box(words), outline, picture, taken))
        tag(surface, words, spot.center, *((colour, BACK) if bold else (BACK, colour)), anchor="center")


def _free_spot(
    size: pygame.Rect, outline: pygame.Rect, picture: pygame.Rect, taken: list[pygame.Rect]
) -> pygame.Rect:
    """Place a mark on the side of its outline where it covers the least: below, above, right or left."""
    around, spots = outline.inflate(4, 4), []
    for own, side in _SIDES:
        spot = size.copy()
        setattr(spot, own, getattr(around, side))
        spots.append(spot.clamp(picture))
    return min(spots, key=lambda spot: sum(math.prod(spot.clip(other).size) for other in taken))


def _located(panel: Panel, seat: Seat, opinion: Opinion) -> Iterator[tuple[str, Box]]:
    """Yield the mark and box of each thing that a copy's first table sees. Its own object has letters."""
    playback, explainer = panel.playback, panel.explainer
    locate, main = playback.view.locate, explainer.published[opinion.copy][: seat.main]
    assert locate
    prefix = f"{seat.each}{opinion.copy - seat.copies.start}_"
    own = [name for name in main if seat.each and name.startswith(prefix)]
    # After an episode's end the slot may be empty, or hold another object.
    here = explainer.subject(playback.session, opinion.copy) == opinion.subject
    for words, names in (mark(seat, opinion), own * here), (mark(seat), [n for n in main if n not in own]):
        for left, top, width, height in locate(playback.session.state, names) if names else ():
            yield words, (left, top, width, height)

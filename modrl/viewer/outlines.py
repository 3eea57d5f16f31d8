"""Marks in the game's picture: outlines around what the panel's rows look at, and shades on its board."""

import math
from collections import Counter
from collections.abc import Iterator

import pygame

from modrl.modules.explain import Opinion, Seat
from modrl.view import Box
from modrl.viewer.boards import shade
from modrl.viewer.lineup import mark
from modrl.viewer.panel import Panel
from modrl.viewer.pushes import Push, Pushes
from modrl.viewer.theme import BACK, INK, module_colour, tag, tag_box

_MOST_NESTED = 3
_SIDES = ("midtop", "midbottom"), ("midbottom", "midtop"), ("midleft", "midright"), ("midright", "midleft")


def draw_shades(surface: pygame.Surface, picture: pygame.Rect, scale: float, panel: Panel) -> None:
    """Shade the boards for the selected module, or else for the first that sees them. Name it if need be."""
    places = panel.playback.boards.places
    able = [pushes for pushes, _ in panel.listed if pushes.shares.keys() & places.keys()]
    if pushes := min(able, key=lambda pushes: pushes.seat.module != panel.selected, default=None):
        for board in pushes.shares.keys() & places.keys():
            shade(surface, _scaled(places[board], picture, scale), pushes.shares[board])
        if len(panel.seats) > 1:
            seat, corner = pushes.seat, (picture.left + 4, picture.top + 4)
            tag(surface, f"{mark(seat)} {seat.name}", corner, module_colour(seat.module), anchor="topleft")


def _scaled(box: Box | pygame.Rect, picture: pygame.Rect, scale: float) -> pygame.Rect:
    return pygame.Rect([round(side * scale) for side in box]).move(picture.topleft)


def draw_outlines(surface: pygame.Surface, picture: pygame.Rect, scale: float, panel: Panel) -> None:
    """Outline what the voting rows look at, boldly if it mattered. Outlines of one thing nest."""
    outlines: dict[tuple[str, Box], tuple[int, bool, bool]] = {}
    for seat, opinion in panel.shown:
        for words, found in _located(panel, seat, opinion) if opinion.voting and seat.tabular else ():
            own = words != mark(seat)
            bold, chosen = not own or panel.stands_out(seat, opinion), opinion.subject == panel.followed
            outlines.setdefault((words, found), (seat.module, bold, own and chosen))
    for pushes, lines in panel.listed:
        for words, found, bold in _listed(panel, pushes, lines) if pushes.opinion.voting else ():
            outlines.setdefault((words, found), (pushes.seat.module, bold, False))
    depths: Counter[Box] = Counter()
    placed = []
    for (words, found), (module, bold, chosen) in sorted(outlines.items(), key=lambda item: not item[1][1]):
        depth = depths[found]
        depths[found] += 1
        outline = _scaled(found, picture, scale).inflate(6 + 8 * depth, 6 + 8 * depth)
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


def _listed(panel: Panel, pushes: Pushes, lines: list[Push]) -> Iterator[tuple[str, Box, bool]]:
    """Yield the mark and box of each listed object and of each input that stands out, and whether it does."""
    playback, seat = panel.playback, pushes.seat
    assert playback.view.locate
    own = f"{seat.each}{pushes.opinion.copy - seat.copies.start}_"
    for push in lines if not playback.ended else ():  # By the end the objects have moved on.
        if push.features and (push.mark or pushes.stands_out(push)):
            words = push.mark or mark(seat, pushes.opinion if push.features[0].startswith(own) else None)
            for left, top, width, height in playback.view.locate(playback.session.state, push.features):
                yield words, (left, top, width, height), pushes.stands_out(push)

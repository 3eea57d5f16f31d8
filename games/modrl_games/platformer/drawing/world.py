"""One frame of the platformer. It depends on the state alone, so rewinding shows the same picture."""

from functools import cache
from typing import Any

import numpy as np
import pygame

from modrl.game import CLEARED, FAILED
from modrl_games.platformer.drawing import creatures, tiles
from modrl_games.platformer.drawing.backdrop import draw_backdrop
from modrl_games.platformer.drawing.boxes import camera
from modrl_games.platformer.drawing.pixels import OUTLINE, PALETTE, outlined, picture, sheet
from modrl_games.platformer.state import BULLET, COIN, GROUND, PIPE, PLANT, ROWS, SCREEN, SHELL, TILE

_DIGITS = sheet("""
    www  .w.  www  www  w.w  www  www  www  www  www
    w.w  ww.  ..w  ..w  w.w  w..  w..  ..w  w.w  w.w
    w.w  .w.  www  .ww  www  www  www  .w.  www  www
    w.w  .w.  w..  ..w  ..w  ..w  w.w  .w.  w.w  ..w
    www  www  www  www  ..w  www  www  .w.  www  www
""")
_BEACON = """
    .....ss.....
    ...ssssSS...
    .ssssssSSSS.
    ..S111111S..
    ..S112211S..
    ..S122221S..
    ..S122221S..
    ..S112211S..
    .ssssssSSSS.
    ...sssSSS...
"""
_POST = "....ssSS.... " * 18 + "...sssSSS... ..ssssSSSS.. .sssssSSSSS."


def draw(surface: pygame.Surface, state: Any) -> None:
    left, tick = camera(state), int(state["tick"])
    bodies = state["enemies"][: state["enemy_count"]][["x", "y", "dir", "kind", "winged"]].tolist()
    draw_backdrop(surface, left)
    _goal(surface, state, left, tick)
    _enemies(surface, [body for body in bodies if body[3] == PLANT], left, tick)
    _tiles(surface, state, left, tick)
    _enemies(surface, [body for body in bodies if body[3] != PLANT], left, tick)
    _hero(surface, state, left, tick)
    _score(surface, state)


def _tiles(surface: pygame.Surface, state: Any, left: int, tick: int) -> None:
    first = left // TILE - 1
    numbers = np.clip(np.arange(first, first + SCREEN // TILE + 3), 0, state["width"] - 1)
    columns, placed = state["columns"]["tiles"][numbers].tolist(), []
    for i in range(1, len(columns) - 1):
        before, column, after = columns[i - 1 : i + 2]
        x, depth = TILE * (first + i) - left, 0
        for row, kind in enumerate(column):
            depth = depth + 1 if row and column[row - 1] == kind else 0
            y, sides = TILE * row, (before[row] != kind, after[row] != kind)
            if kind == GROUND:
                scatter = ((first + i) * 2654435761 + row * 40503) >> 7
                placed.append((tiles.ground(min(depth, 2), *sides, scatter % tiles.VARIANTS), (x, y)))
                if row and not column[row - 1] and (growth := tiles.growth(scatter % 11)):
                    placed.append((growth, (x + scatter % 7, y - growth.get_height())))
            elif kind == PIPE:
                placed.append((tiles.chimney(depth == 0, *sides), (x, y)))
            elif kind == COIN:
                placed.append((tiles.gem((tick // 5 + first + i) % 4), (x + 3, y + 2)))
            elif kind and (image := tiles.plain(kind)):
                placed.append((image, (x, y)))
    surface.blits(placed)


def _stand(surface: pygame.Surface, image: pygame.Surface, x: float, feet: float) -> pygame.Rect:
    """Draw an outlined picture with its lowest painted row at `feet`."""
    box = image.get_rect(midbottom=(int(x), int(feet) + 2))
    surface.blit(image, box)
    return box


def _enemies(surface: pygame.Surface, bodies: list[tuple], left: int, tick: int) -> None:
    for x, y, heading, kind, winged in bodies:
        pace = 2 if kind in (SHELL, BULLET) else 5
        frame = 0 if kind == SHELL and not heading else tick // pace % 2
        lift = {PLANT: 2, BULLET: -2}.get(kind, 0)
        box = _stand(surface, creatures.enemy(kind, frame, heading < 0), int(x) - left, y + lift)
        if winged:
            _stand(surface, creatures.rotor(tick // 2 % 2), box.centerx, box.top)


def _hero(surface: pygame.Surface, state: Any, left: int, tick: int) -> None:
    x, y, vx, vy, heading, on_ground = state["hero"][["x", "y", "vx", "vy", "dir", "on_ground"]].item()
    status, x = state["status"], int(x)
    if status == CLEARED:
        pose, eyes = "cheer", "glad"
    elif status >= FAILED:
        pose, eyes = "fall", "hurt"
    elif on_ground or tick < 3:
        pose = creatures.RUN[x // 11 % 4] if abs(vx) > 0.5 else "stand"
        eyes = "shut" if tick % 90 > 86 else "open"
    else:
        pose, eyes = "rise" if vy < 0 else "fall", "open"
    if on_ground and abs(vx) > 5.5:
        for age in range(1, 4):
            place = x - left - heading * (4 + 6 * age + tick % 2 * 2), y - age - tick % 2
            pygame.draw.circle(surface, PALETTE["W" if age < 3 else "s"], place, 1 + (age < 3))
    _stand(surface, creatures.hero(pose, eyes, heading < 0), x - left, y)


@cache
def _beacon(lit: bool) -> pygame.Surface:
    return outlined(picture(_BEACON.translate(str.maketrans("12", "yw" if lit else "nO")) + _POST))


def _goal(surface: pygame.Surface, state: Any, left: int, tick: int) -> None:
    """Draw the lamp that the hero has come to light, and sparks along the line that he must cross."""
    x, feet = TILE * int(state["exit_column"]) - left + 8, TILE * int(state["exit_row"]) + 15
    if x > SCREEN + 2 * TILE:
        return
    for y in range(-(tick % 12), feet - 30, 12):
        surface.fill(PALETTE["y"], (x - 1 + (y + tick) // 12 % 3 * 2 - 2, y, 1, 3))
    if lit := state["status"] == CLEARED:
        for radius, colour in (22, "#c9788a"), (16, "#f7b48c"), (11, PALETTE["y"]):
            pygame.draw.circle(surface, colour, (x, feet - 25), radius)
    _stand(surface, _beacon(bool(lit)), x, feet)


@cache
def _digit(digit: str) -> pygame.Surface:
    return outlined(picture(_DIGITS[int(digit)]))


def _score(surface: pygame.Surface, state: Any) -> None:
    """Draw how far along the stage the hero is, and the gems that he has collected."""
    track = pygame.Rect(SCREEN // 2 - 40, ROWS // 2, 80, 2)
    done = round(track.width * min(1, max(0, state["hero"]["x"] / (TILE * state["exit_column"]))))
    surface.fill(OUTLINE, track.inflate(2, 2))
    surface.fill(PALETTE["S"], track)
    surface.fill(PALETTE["o"], (*track.topleft, done, track.height))
    pygame.draw.circle(surface, PALETTE["y"], (track.right + 4, track.centery), 2)
    pygame.draw.circle(surface, PALETTE["w"], (track.left + done, track.centery), 2)
    if coins := int(state["coins"]):
        surface.blit(tiles.gem(0), (5, 4))
        surface.blits([(_digit(digit), (17 + 4 * i, 6)) for i, digit in enumerate(str(coins))])

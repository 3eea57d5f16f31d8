"""How enemies appear, move and leave."""

import numpy as np

from modrl.compiled import Record, fused, helper, lowest_bit, out_of_line, short_loops
from modrl_games.platformer.collision import ZERO, cell, column_at, f4, travel_x, travel_y
from modrl_games.platformer.hero import DRAG_X, DRAG_Y
from modrl_games.platformer.state import (
    BODY,
    BULLET,
    GREEN_KOOPA,
    KIND,
    MAX_ENEMIES,
    NO_SLOT,
    PLANT,
    RED_KOOPA,
    ROWS,
    SCREEN,
    SHELL,
    TILE,
    VISITED,
    WINGED,
)

NOBODY = np.zeros(1, BODY)
RELOAD = 100
"""The frames between a cannon's shots."""

_SCREEN, _LOOK_AHEAD = f4(SCREEN), 48
_WALK, _ROLL, _FLY = f4(1.75), f4(11), f4(4)
_GRAVITY, _WINGED_GRAVITY, _WINGED_DRAG, _HOP = f4(2), f4(0.6), f4(0.95), f4(-10)
_PLANT_DEPTH, _PLANT_RISE, _PLANT_PAUSE, _PLANT_SHYNESS = 18, 20, 40, 24


@fused
def _move_plant(state: Record, plant: Record) -> None:
    bottom = TILE * (plant.home % ROWS) + _PLANT_DEPTH
    rising = plant.vy < ZERO
    if bottom - plant.y > _PLANT_RISE if rising else plant.y >= bottom:
        plant.y = bottom - _PLANT_RISE * rising
        plant.wait += 1
        if plant.wait > _PLANT_PAUSE and (rising or int(abs(state.hero.x - plant.x)) > _PLANT_SHYNESS):
            plant.vy, plant.wait = -plant.vy, 0
    plant.y += plant.vy


@helper
def move_enemy(state: Record, enemy: Record) -> None:
    out_of_line()
    if enemy.kind == PLANT:
        _move_plant(state, enemy)
        return
    if enemy.kind == BULLET:
        enemy.x += _FLY * f4(enemy.dir)
        return
    speed = _WALK
    if enemy.kind == SHELL:
        if abs(enemy.vx) > 2:
            enemy.dir = 1 if enemy.vx > ZERO else -1
        speed, enemy.rolling = _ROLL, enemy.dir != 0
    enemy.vx = speed * f4(enemy.dir)
    if travel_x(state, enemy, enemy.vx, False):
        enemy.dir = -enemy.dir
    enemy.vx *= DRAG_X
    travel_y(state, enemy, enemy.vy, False)
    if enemy.winged:
        enemy.vy = _HOP if enemy.on_ground else enemy.vy * _WINGED_DRAG + _WINGED_GRAVITY
    else:
        enemy.vy = enemy.vy * DRAG_Y + (ZERO if enemy.on_ground else _GRAVITY)


@helper
def create(state: Record, flagged: int, home: int, x: f4, y: f4, direction: int) -> None:
    """Add an enemy, given as its kind plus flags, and let it make its first move."""
    out_of_line()
    index = state.enemy_count + state.born
    if index == MAX_ENEMIES:
        return
    state.born += 1
    state.serial += 1
    state.changed = 1
    enemy, kind = state.enemies[index], flagged & KIND
    enemy.x, enemy.y, enemy.dir, enemy.kind, enemy.home = x, y, direction, kind, home
    enemy.vy = -5 if kind == SHELL else -1 if kind == PLANT else 0
    enemy.height = 24 if GREEN_KOOPA <= kind <= RED_KOOPA else 12
    enemy.serial, enemy.slot, enemy.alive = state.serial, NO_SLOT, True
    enemy.winged, enemy.fresh = flagged & WINGED != 0, flagged & VISITED == 0
    enemy.ahead = enemy.fresh and x > state.hero.x
    move_enemy(state, enemy)


@fused
def _window(camera: f4) -> tuple[int, int]:
    """Return the first and last columns in which enemies appear."""
    return cell(camera) - 1, cell(camera + _SCREEN) + 1


@fused
def _is_out(state: Record, home: int) -> bool:
    """Return whether a body from the cell `home` is in the list."""
    short_loops()
    found = False
    for i in range(state.enemy_count):
        found |= state.enemies[i].home == home
    return found


@helper
def spawn(state: Record, last_camera: f4) -> None:
    """Create the enemies of the columns that have just entered the window, and fire the cannons.

    Set `alarm` to a camera position short of which no enemy can enter on the right.
    """
    out_of_line()
    first, last = _window(state.camera)
    seen_first, seen_last = _window(last_camera)
    for x in range(first, last + 1):
        column = column_at(state, x)
        rows = column.spawners
        while rows:
            row = lowest_bit(rows)
            rows &= rows - 1
            flagged, home = int(np.int64(column.homes[row])), x * ROWS + row
            middle, feet = TILE * x + 8, TILE * row + 15
            side = int(middle < state.hero.x - f4(TILE)) - int(middle > state.hero.x + f4(TILE))
            if flagged & KIND == BULLET:
                if side == 0 or state.tick % RELOAD:
                    continue
                middle, home = middle + 8 * side, -1
            elif seen_first <= x <= seen_last or not 0 <= x < state.width or _is_out(state, home):
                continue
            elif flagged & KIND == PLANT:
                middle, feet, side = middle + 9, TILE * row + _PLANT_DEPTH, 0
            elif side == 0:
                side = 1
            column.homes[row] |= VISITED
            create(state, flagged, home, f4(middle), f4(feet), side)
    quiet = last + 1
    while quiet < last + _LOOK_AHEAD and not column_at(state, quiet).spawners:
        quiet += 1
    state.alarm = TILE * (quiet - 1) - SCREEN - 1


@helper
def tidy(state: Record) -> None:
    """Drop the removed enemies, and give the new ones the first turns, in order of creation."""
    out_of_line()
    enemies, kept = state.enemies, 0
    old, total = state.enemy_count, state.enemy_count + state.born
    for i in range(state.born // 2):
        state.spare[0] = enemies[old + i]
        enemies[old + i] = enemies[total - 1 - i]
        enemies[total - 1 - i] = state.spare[0]
    for i in range(total):
        if enemies[i].alive:
            enemies[kept] = enemies[i]
            kept += 1
    for i in range(kept, total):
        enemies[i] = NOBODY[0]
    state.spare[0] = NOBODY[0]
    state.enemy_count, state.born, state.changed = kept, 0, 0

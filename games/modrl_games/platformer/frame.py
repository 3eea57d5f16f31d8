"""The order of events in one frame."""

from modrl.compiled import Record, fused, short_loops
from modrl.game import RUNNING
from modrl_games.platformer.collision import ZERO, f4, remove
from modrl_games.platformer.contacts import FELL, meet, overlaps, reach, roll_over
from modrl_games.platformer.enemies import NOBODY, RELOAD, move_enemy, spawn, tidy
from modrl_games.platformer.hero import GRAVITY, HEIGHT, move_hero
from modrl_games.platformer.state import SCREEN, TILE

_HALF_SCREEN, _MARGIN, _FAR_MARGIN, _DEPTH = f4(SCREEN / 2), f4(64), f4(SCREEN + 64), f4(SCREEN + 32)
_UNSEEN = f4(-1000)


@fused
def _camera(state: Record) -> f4:
    return max(min(state.hero.x - _HALF_SCREEN, f4(TILE * state.width - SCREEN)), ZERO)


@fused
def play_opening_frame(state: Record) -> None:
    """Put the hero at the start, and play the frame before the first input.

    Nothing is moving yet, so in that frame enemies appear, the hero gains his weight, and no more.
    """
    short_loops()
    for i in range(state.enemy_count):
        state.enemies[i] = NOBODY[0]
    state.enemy_count = state.serial = state.boost = state.coins = 0
    state.was_on_ground = state.armed = state.immune = state.sliding = state.hit_wall = False
    state.status, state.tick, state.kick = RUNNING, 1, ZERO
    hero = state.hero
    hero.x, hero.y = TILE * state.start_column + 8, TILE * state.start_row + 15
    hero.vx, hero.vy, hero.height, hero.dir, hero.on_ground = ZERO, GRAVITY, HEIGHT, 1, False
    state.camera = _camera(state)
    spawn(state, _UNSEEN)
    tidy(state)


@fused
def play_frame(state: Record, buttons: int) -> None:
    """Play one frame of a running game, with a mask of the buttons held."""
    short_loops()
    hero, enemies = state.hero, state.enemies
    last_camera, camera = state.camera, _camera(state)
    state.tick += 1
    state.camera = camera
    if not last_camera <= camera < state.alarm or state.tick % RELOAD == 0:
        spawn(state, last_camera)

    # The rules cull before they spawn. A culled enemy still counts in spawning, so the order is free.
    rolling = False
    for i in range(state.enemy_count - 1, -1, -1):
        enemy = enemies[i]
        if enemy.x < camera - _MARGIN or enemy.x > camera + _FAR_MARGIN or enemy.y > _DEPTH:
            remove(state, enemy)
        elif enemy.alive:
            move_enemy(state, enemy)
            rolling |= enemy.rolling
    if hero.y > _DEPTH:
        state.status, state.hit_wall = FELL, False
    else:
        move_hero(state, buttons)
        for i in range(state.enemy_count - 1, -1, -1):
            enemy = enemies[i]
            if overlaps(hero, enemy, reach(enemy)) and enemy.alive:
                meet(state, enemy)
    if rolling:
        roll_over(state)
    if state.changed:
        tidy(state)

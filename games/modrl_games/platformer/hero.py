"""The hero's move in one frame."""

from modrl.compiled import Record, fused
from modrl.game import CLEARED
from modrl_games.platformer.collision import HALF, ZERO, f4, probe_up, travel_x, travel_y
from modrl_games.platformer.state import DASH, JUMP, LEFT, RIGHT, TILE

HEIGHT, GRAVITY, LIFT = f4(12), f4(3), f4(-1.9)
DRAG_X, DRAG_Y = f4(0.89), f4(0.85)
_WALK, _DASH, _REACH = f4(0.6), f4(1.2), f4(16)


@fused
def _jump(state: Record, hero: Record, held: bool) -> None:
    """Apply the jump button. `boost` counts down a jump's lift, and is negative after a wall jump."""
    if state.boost < 0 and (held or not (hero.on_ground or state.sliding)):
        hero.vx, hero.vy = state.kick, 2 * state.boost
        state.boost += 1
    elif not held:
        state.boost = 0
    elif state.armed and hero.on_ground:
        state.boost, state.sliding = 7, False
        hero.vy, hero.on_ground = f4(7) * LIFT, False
        probe_up(state, hero, hero.y - _REACH, True)
    elif state.armed and state.sliding:
        state.boost, state.sliding, state.kick = -6, False, -6 * hero.dir
        hero.vx, hero.vy, hero.dir = state.kick, -12, -hero.dir
    elif state.boost > 0:
        hero.vy = f4(state.boost) * LIFT
        state.boost -= 1


@fused
def _steer(state: Record, hero: Record, buttons: int) -> None:
    push = _DASH if buttons & DASH else _WALK
    left, right = buttons & LEFT != 0, buttons & RIGHT != 0
    turns = state.boost >= 0
    if state.sliding:
        # With both held, left has turned him by the time that right is compared with his facing.
        opposed = (left and hero.dir > 0) or (right and (hero.dir < 0 or left))
        state.sliding = (left or right) and not (opposed or hero.vy < ZERO or hero.on_ground)
    vx = hero.vx - push * f4(left) + push * f4(right)
    hero.vx = ZERO if abs(vx) < HALF else vx
    hero.dir = 1 if right & turns else -1 if left & turns else hero.dir


@fused
def move_hero(state: Record, buttons: int) -> None:
    """Play the hero's part of a frame, with a mask of the buttons held."""
    hero = state.hero
    held = buttons & JUMP != 0
    state.immune, state.was_on_ground = False, hero.on_ground
    hero.dir = 1 if hero.vx > 2 else -1 if hero.vx < -2 else hero.dir
    _jump(state, hero, held)
    _steer(state, hero, buttons)
    state.armed = (hero.on_ground | state.sliding) & (not held)
    if state.sliding:
        hero.vy *= HALF
    state.hit_wall = travel_x(state, hero, hero.vx, True)
    travel_y(state, hero, hero.vy, True)
    if hero.x < ZERO:
        hero.x = hero.vx = ZERO
    if hero.x > f4(TILE * state.exit_column):
        hero.x, hero.vx, state.status = TILE * state.exit_column, ZERO, CLEARED
    hero.vx *= DRAG_X
    hero.vy = hero.vy * DRAG_Y + (ZERO if hero.on_ground else GRAVITY)

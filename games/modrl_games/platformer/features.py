"""What an agent sees: the hero's motion, and where the next step, the next pit and the enemies are.

Every `dx` and `dy` is the thing's position minus the hero's, so a positive `dy` is below his feet.
Out of view, a feature takes the top of its range.
"""

import numpy as np

from modrl.compiled import Record, fused, kernel
from modrl.game import Feature
from modrl_games.platformer.collision import cell, column_at
from modrl_games.platformer.contacts import stompable
from modrl_games.platformer.sight import distance, in_view
from modrl_games.platformer.state import AHEAD, BEHIND, BULLET, ENEMY_NAMES, NO_SLOT, SLOTS, TILE

_MAX_VX, _MAX_RISE, _MAX_FALL = 10, 16, 20
_MAX_DY, _MAX_STEP, _MAX_PIT, _PIT_BEHIND = 96, 4, 6, 96
_MAX_ENEMY_VY, _FAR = 14, 512

_SPEED = "px/frame"
_YES_OR_NO = Feature(0, 1, whole=True, labels=("no", "yes"))
_DY = Feature(-_MAX_DY, _MAX_DY, unit="px", downward=True)

ENEMY_FEATURES = {
    "dx": Feature(-BEHIND, AHEAD, unit="px"),
    "dy": _DY,
    "dir": Feature(-1, 1, whole=True, labels=("left", "still", "right")),
    "kind": Feature(0, BULLET, whole=True, labels=ENEMY_NAMES),
    "vy": Feature(-_MAX_ENEMY_VY, _MAX_ENEMY_VY, unit=_SPEED, downward=True),
    "winged": _YES_OR_NO,
    "stompable": _YES_OR_NO,
}


def published(wall_jump: bool) -> dict[str, Feature]:
    """Return the features other than those of the enemies' slots."""
    return {
        "vx": Feature(-_MAX_VX, _MAX_VX, unit=_SPEED),
        "vy": Feature(-_MAX_RISE, _MAX_FALL, unit=_SPEED, downward=True),
        "jump": Feature(0, 2, whole=True, labels=("ready", "rising", "spent")),
        "on_ground": _YES_OR_NO,
        "boost": Feature(-6 if wall_jump else 0, 8, whole=True, unit="frames"),
        "step_in_view": _YES_OR_NO,
        "step_dx": Feature(0, AHEAD, unit="px"),
        "step_dy": _DY,
        "step_height": Feature(-_MAX_STEP, _MAX_STEP, whole=True, unit="tiles"),
        "pit_in_view": _YES_OR_NO,
        "pit_dx": Feature(-_PIT_BEHIND, AHEAD, unit="px"),
        "pit_dy": _DY,
        "pit_width": Feature(1, _MAX_PIT, whole=True, unit="tiles"),
        "enemy_in_view": _YES_OR_NO,
        **{f"enemy_{name}": ENEMY_FEATURES[name] for name in ("dx", "dy", "dir")},
    }


@fused
def _dy(state: Record, y: float) -> np.float32:
    """Return how far `y` is below the hero's feet."""
    return max(min(np.float32(y) - state.hero.y, np.float32(_MAX_DY)), np.float32(-_MAX_DY))


@fused
def current_step(state: Record, here: int) -> int:
    """Return the column after the step's edge. A step is current until the hero's middle is past it."""
    return state.steps[column_at(state, here).step]


@fused
def current_pit(state: Record, here: int) -> Record:
    """A pit is current until the hero lands beyond it."""
    column = state.footing if state.hero.on_ground else min(state.footing, here + 1)
    return state.pits[column_at(state, column).pit]


@fused
def _see_step(state: Record, features: Record, here: int) -> None:
    """`dy` is to the ground after the step."""
    edge = current_step(state, here)
    dx = np.float32(TILE * edge) - state.hero.x
    if dx <= AHEAD:
        before, after = state.columns[edge - 1].ground, state.columns[edge].ground
        features.step_in_view, features.step_dx, features.step_dy = 1, dx, _dy(state, TILE * after - 1)
        features.step_height = max(min(before - after, _MAX_STEP), -_MAX_STEP)
    else:
        features.step_in_view, features.step_dx = 0, AHEAD
        features.step_dy, features.step_height = _MAX_DY, _MAX_STEP


@fused
def _see_pit(state: Record, features: Record, here: int) -> None:
    """`dx` is to the pit's near edge, and `dy` to its far one."""
    pit = current_pit(state, here)
    dx = np.float32(TILE * pit.start) - state.hero.x
    if dx <= AHEAD:
        features.pit_in_view, features.pit_dx = 1, max(dx, np.float32(-_PIT_BEHIND))
        features.pit_dy = _dy(state, TILE * state.columns[pit.end].ground - 1)
        features.pit_width = min(pit.end - pit.start, _MAX_PIT)
    else:
        features.pit_in_view, features.pit_dx = 0, AHEAD
        features.pit_dy, features.pit_width = _MAX_DY, _MAX_PIT


@fused
def _see_enemies(state: Record, features: Record) -> None:
    features.enemy_in_view, features.enemy_dx, features.enemy_dy, features.enemy_dir = 0, AHEAD, _MAX_DY, 1
    for i in range(SLOTS):
        slot = features.enemy[i]
        slot.id, slot.distance, slot.dx, slot.dy, slot.dir = 0, _FAR, AHEAD, _MAX_DY, 1
        slot.kind, slot.vy, slot.winged, slot.stompable = BULLET, _MAX_ENEMY_VY, 1, 1
    least = np.inf
    for i in range(state.enemy_count):
        enemy = state.enemies[i]
        if not in_view(state, enemy):
            continue
        dx, dy, apart = enemy.x - state.hero.x, _dy(state, enemy.y), distance(state, enemy)
        if apart < least:
            least = apart
            features.enemy_in_view, features.enemy_dir = 1, enemy.dir
            features.enemy_dx, features.enemy_dy = dx, dy
        if enemy.slot != NO_SLOT:
            slot = features.enemy[enemy.slot]
            slot.id, slot.distance, slot.dx, slot.dy, slot.dir = enemy.serial, apart, dx, dy, enemy.dir
            slot.kind, slot.winged, slot.stompable = enemy.kind, enemy.winged, stompable(enemy)
            resting = enemy.wait > 0 or (enemy.on_ground and not enemy.winged)
            slot.vy = 0 if resting else enemy.vy


@fused
def see_basics(state: Record, features: Record) -> None:
    hero = state.hero
    ready = state.armed & (hero.on_ground | state.sliding)
    features.vx, features.vy, features.on_ground = hero.vx, hero.vy, hero.on_ground
    features.jump, features.boost = 0 if ready else 1 if state.boost else 2, state.boost
    here = cell(hero.x)
    _see_step(state, features, here)
    _see_pit(state, features, here)
    _see_enemies(state, features)


@kernel
def observe(state: Record, features: Record) -> None:
    see_basics(state, features)

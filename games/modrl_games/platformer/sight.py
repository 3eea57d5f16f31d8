"""Which enemies are in view, and how near they are."""

import math

from modrl.compiled import Record, fused
from modrl_games.platformer.state import AHEAD, BEHIND


@fused
def in_view(state: Record, enemy: Record) -> bool:
    dx = enemy.x - state.hero.x
    return (dx >= -BEHIND) & (dx <= AHEAD)


@fused
def distance(state: Record, enemy: Record) -> float:
    dx, dy = enemy.x - state.hero.x, enemy.y - state.hero.y
    return math.sqrt(dx * dx + dy * dy)

"""What happens when an enemy meets the hero or a shell."""

from modrl.compiled import Record, fused, helper, out_of_line
from modrl.game import FAILED
from modrl_games.platformer.collision import HALF, ZERO, f4, probe_y, remove
from modrl_games.platformer.enemies import create
from modrl_games.platformer.hero import HEIGHT, LIFT
from modrl_games.platformer.state import GREEN_KOOPA, PLANT, RED_KOOPA, SHELL, SPIKY, VISITED

FELL, HURT = FAILED, FAILED + 1
"""The statuses of a lost game. To `HURT` is added the kind of the enemy."""

_WALKER_REACH, _PLANT_REACH, _SHELL_REACH = f4(12), f4(8), f4(16)


@fused
def reach(enemy: Record) -> f4:
    """Return the sideways distance within which an enemy touches the hero."""
    return _WALKER_REACH if enemy.kind <= SPIKY else _PLANT_REACH if enemy.kind == PLANT else _SHELL_REACH


@fused
def overlaps(body: Record, enemy: Record, within: f4) -> bool:
    return abs(body.x - enemy.x) < within and -enemy.height < body.y - enemy.y < HEIGHT


@fused
def stompable(enemy: Record) -> bool:
    return (enemy.kind != SPIKY) & (enemy.kind != PLANT)


@helper
def meet(state: Record, enemy: Record) -> None:
    """Settle a touch between the hero and an enemy: a stomp, a kick or a hurt."""
    out_of_line()
    hero = state.hero
    falling = hero.vy > ZERO and not (hero.on_ground and state.was_on_ground)
    if falling and hero.y <= enemy.y and stompable(enemy):
        probe_y(state, hero, enemy.y - enemy.height * HALF - hero.y, True)
        state.boost, state.immune, state.sliding = 8, True, False
        hero.vy, hero.on_ground = f4(8) * LIFT, False
        state.stomped |= int(enemy.fresh) << enemy.slot
        if enemy.kind == SHELL:
            enemy.dir, enemy.vx = (0, ZERO) if enemy.dir else (hero.dir, enemy.vx)
        elif enemy.winged:
            enemy.winged, enemy.vy = False, ZERO
        else:
            remove(state, enemy)
            if GREEN_KOOPA <= enemy.kind <= RED_KOOPA:
                create(state, SHELL | VISITED, enemy.home, enemy.x, enemy.y, 0)
    elif enemy.kind == SHELL and enemy.dir == 0:
        enemy.dir, state.immune = hero.dir, True
    elif not state.immune:
        state.touched |= 1 << enemy.slot
        if state.status < FAILED:
            state.status = HURT + enemy.kind


@helper
def roll_over(state: Record) -> None:
    """Let each moving shell remove the enemies that it hits."""
    out_of_line()
    for i in range(state.enemy_count - 1, -1, -1):
        shell = state.enemies[i]
        if shell.rolling:
            for j in range(state.enemy_count - 1, -1, -1):
                enemy = state.enemies[j]
                if j != i and shell.alive and enemy.alive and overlaps(shell, enemy, _SHELL_REACH):
                    remove(state, enemy)
                    shell.alive = enemy.kind != SHELL

"""The game's `step`: one frame of play, told as signals. It also gives enemies their slots."""

from modrl.compiled import Record, bit_packer, fused, helper, kernel, lowest_bit, out_of_line, short_loops
from modrl.game import CLEARED, CUT, FAILED, RUNNING
from modrl_games.platformer.collision import HALF_WIDTH, cell
from modrl_games.platformer.contacts import FELL, reach
from modrl_games.platformer.frame import play_frame, play_opening_frame
from modrl_games.platformer.sight import distance, in_view
from modrl_games.platformer.state import BUTTON_BITS, NO_SLOT, SLOTS, TILE

SIGNALS = (
    *("progress", "hit_wall", "pit_crossed", "fell"),
    *("enemy_stomped", "enemy_touched", "enemy_passed"),
    *("coin", "cleared", "stalled", "time"),
)
ENEMY_SIGNALS = ("stomped", "touched", "passed")

_CLEAR_REWARD, _LOSS_REWARD = 25.0, -5.0
"""With a loss much dearer than this, a learner settles for standing still."""


_held = bit_packer(BUTTON_BITS)


@helper
def _fill_slots(state: Record) -> None:
    """Give the free slots to the nearest enemies in view that have none."""
    out_of_line()
    free = (1 << SLOTS) - 1
    for i in range(state.enemy_count):
        free &= ~(1 << int(state.enemies[i].slot))
    while free:
        nearest, least = -1, 1e9
        for i in range(state.enemy_count):
            enemy = state.enemies[i]
            if enemy.slot == NO_SLOT and in_view(state, enemy) and distance(state, enemy) < least:
                nearest, least = i, distance(state, enemy)
        if nearest < 0:
            return
        state.enemies[nearest].slot = lowest_bit(free)
        free &= free - 1


@fused
def _watch_enemies(state: Record, signals: Record) -> None:
    """Signal the enemies that the hero has just jumped over, and keep the slots up to date."""
    short_loops()
    hero, waiting = state.hero, False
    for i in range(state.enemy_count):
        enemy = state.enemies[i]
        if enemy.ahead and hero.x - enemy.x >= reach(enemy):
            enemy.ahead = False
            if hero.y <= enemy.y and state.status < FAILED:
                signals.enemy_passed += 1
                if enemy.slot != NO_SLOT:
                    signals.enemy[enemy.slot].passed += 1
        if in_view(state, enemy):
            waiting |= enemy.slot == NO_SLOT
        else:
            enemy.slot = NO_SLOT
    if waiting:
        _fill_slots(state)


@helper
def _report_contacts(state: Record, signals: Record) -> None:
    out_of_line()
    signals.enemy_stomped += state.stomped != 0
    signals.enemy_touched += state.touched != 0
    for slot in range(SLOTS):
        signals.enemy[slot].stomped += (state.stomped >> slot) & 1
        signals.enemy[slot].touched += (state.touched >> slot) & 1
    state.stomped = state.touched = 0


@fused
def begin_episode(state: Record) -> None:
    """Start play on the stage that is in the state. Every `reset` ends with this."""
    short_loops()
    play_opening_frame(state)
    state.idle, state.furthest, state.footing = 0, state.hero.x, state.start_column
    state.pits_crossed = state.columns[state.start_column].pit
    _fill_slots(state)


@kernel
def step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    """Play one frame, add to the signals, and return the status."""
    short_loops()
    if state.status != RUNNING:
        return state.status
    hero = state.hero
    last_x, last_coins = hero.x, state.coins
    play_frame(state, _held(buttons))
    status = state.status

    moved = float(hero.x) - float(last_x)
    signals.progress += moved
    signals.reward += moved / TILE
    signals.time += 1
    if state.coins != last_coins:
        signals.coin += state.coins - last_coins
    if state.hit_wall:
        signals.hit_wall = 1
    if state.stomped | state.touched:
        _report_contacts(state, signals)
    _watch_enemies(state, signals)

    if hero.on_ground or status == CLEARED:
        state.footing = cell(hero.x + HALF_WIDTH)
        while state.footing >= state.pits[state.pits_crossed].end:
            signals.pit_crossed += 1
            state.pits_crossed += 1

    state.idle = 0 if hero.x > state.furthest else state.idle + 1
    state.furthest = max(state.furthest, hero.x)
    if status != RUNNING:
        signals.reward += _CLEAR_REWARD if status == CLEARED else _LOSS_REWARD
        signals.cleared += status == CLEARED
        signals.fell += status == FELL
    elif state.idle >= state.patience:
        signals.stalled += 1
        return CUT
    return status

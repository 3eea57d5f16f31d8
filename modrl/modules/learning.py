"""The Q-learning loop. Every module that is present learns from the executed action a:

    Q(s, a) += alpha * (r + gamma * V(s') - Q(s, a))

V(s') is 0 once the game has ended or the module's object has left. A cut-short episode still has one.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, short_loops
from modrl.compiled.calls import array_at
from modrl.compiled.links import call
from modrl.compiled.memory import matrix, prefetch
from modrl.errors import RunError
from modrl.game import CUT, FAILED, RUNNING
from modrl.modules.ballot import MAX_MODULES, NOBODY, TALLY, best_value
from modrl.modules.brain import BEST, GATE, MIX, TAKEN, TRAIL_LESSONS, TRAIL_ROWS
from modrl.modules.deciding import add_rows, decide, press, row_at
from modrl.rng import below, between, uniform
from modrl.session import advance, rewind

_TICK = 64
"""Schedules move, and the buttons' owners are sampled, once in this many steps."""


@fused
def scheduled(schedule: Record, step: int) -> float:
    done = min(step / schedule.steps, 1.0)
    if schedule.geometric:
        return schedule.start * (schedule.end / schedule.start) ** done
    return schedule.start + (schedule.end - schedule.start) * done


@fused
def _state_value(brain: Record, module: Record, row: int, chosen: int, taken: int) -> float:
    """Return V(s) from the Q-values in a row of the ballot, by the module's choice of bootstrap."""
    ballot = brain.ballot
    if module.bootstrap == BEST:
        return best_value(ballot, row)
    if module.bootstrap == GATE:
        return ballot.q[row, chosen]
    if module.bootstrap == TAKEN:
        return ballot.q[row, taken]
    if module.bootstrap == MIX:
        return brain.mix * ballot.q[row, chosen] + (np.float32(1) - brain.mix) * best_value(ballot, row)
    total = np.float32(0)
    for action in range(ballot.actions):
        total += ballot.q[row, action]
    return total / np.float32(ballot.actions)  # type: ignore[return-value]


@fused
def _update(brain: Record, module: Record, lesson: Record, first: int) -> float:
    """Move Q(s, a) toward the lesson's target, and return that. `trail[first:]` are the rows of s.

    The module's tables share the error equally. Each has the step size alpha / (1 + visits / halving).
    """
    target = lesson.reward if lesson.ends else lesson.reward + module.gamma * module.ahead
    error, action, width = target - module.initial, np.int64(lesson.action), brain.width
    for i in range(np.int64(module.table_count)):
        error -= array_at(row_at(brain, brain.trail[first + i]), width, np.float32)[action]
    if not abs(error) < np.float32(1e30):
        raise RunError(
            "a module's reward or Q-value is NaN or infinite. Check its signals and their weights."
        )
    error *= module.share
    for i in range(np.int64(module.table_count)):
        row = array_at(row_at(brain, brain.trail[first + i]), 2 * width, np.float32)
        visits = row[width + action]
        row[action] += max(module.alpha / (np.float32(1) + visits * brain.decay), brain.alpha_min) * error
        row[width + action] = visits + np.float32(1)
    brain.updates += 1
    return target


@fused
def _settle(brain: Record, exchange: Record, chosen: int, taken: int, goes_on: bool) -> None:
    """Complete the last step's lessons, now that the ballot shows the state that it led to."""
    ballot, first = brain.ballot, brain.pending_row
    for i in range(brain.pending, brain.lesson_count):
        lesson = brain.lessons[i]
        module = brain.modules[lesson.module]
        reward = 0.0
        for j in range(np.int64(module.reward_count)):
            term = brain.rewards[module.first_reward + j]
            reward += term.weight * exchange.signals[term.signal]
        lesson.reward = reward
        lesson.ends = not (goes_on and module.present and module.identity == lesson.identity)
        module.ahead = _state_value(brain, module, lesson.module, chosen, taken)
        if brain.learn:
            lesson.row = brain.trail[first]
            memory = array_at(brain.memory_at, brain.used_rows * brain.columns, np.float32)
            call(brain.learn, ballot, brain.settings_at, lesson, matrix(memory, brain.columns))
        if brain.online and lesson.module != ballot.arbiter:
            _update(brain, module, lesson, first)
        first += module.table_count


@helper
def _replay_backward(brain: Record) -> None:
    """Learn the trail's lessons from last to first, so that an outcome reaches its causes in one pass.

    With a trace, a target also takes that share of the error left in the next step, unless it explored.
    """
    short_loops()
    first = brain.row_count
    for i in range(brain.lesson_count - 1, -1, -1):
        lesson = brain.lessons[i]
        module = brain.modules[lesson.module]
        first -= module.table_count
        if lesson.module != brain.ballot.arbiter:
            target = _update(brain, module, lesson, first)
            add_rows(brain, module, brain.trail, first, TALLY)
            module.ahead = _state_value(brain, module, TALLY, lesson.chosen, lesson.action)
            if lesson.action == lesson.chosen:
                module.ahead += brain.carry * (target - brain.ballot.q[TALLY, lesson.action])


@fused
def _open_lessons(brain: Record, chosen: int, taken: int) -> None:
    ballot, rows = brain.ballot, brain.row_count
    brain.pending, brain.pending_row = brain.lesson_count, rows
    for i in range(brain.seen_count):
        number = brain.seen[i]
        module, lesson = brain.modules[number], brain.lessons[brain.pending + i]
        lesson.module, lesson.action, lesson.chosen, lesson.identity = number, taken, chosen, module.identity
        if brain.learn:
            lesson.winner, lesson.promised = ballot.winner, ballot.q[number, ballot.proposal[number]]
        for j in range(np.int64(module.table_count)):
            brain.trail[rows + j] = row = brain.rows[module.first_table + j]
            prefetch(array_at(row_at(brain, row), 1, np.float32), brain.width + taken)  # The visit count.
        rows += module.table_count
    brain.lesson_count += brain.seen_count
    brain.row_count = rows


@helper
def _next_episode(brain: Record, exchange: Record) -> None:
    """Start a new episode, or go back to a few steps before a failure that has tries left."""
    steps = 0
    if brain.retry_before:
        exchange.episode -= 1
        steps = max(0, brain.retry_before - between(brain.rng, 1, brain.retry_steps))
    brain.retry_before = 0
    rewind(exchange, steps)


@kernel
def learn(brains: np.ndarray, exchanges: np.ndarray, last_step: int, last_update: int) -> None:
    """Train until either count is reached, or the sparse tables need more room."""
    short_loops()
    brain, exchange = brains[0], exchanges[0]
    ballot, ended, entering = brain.ballot, False, True
    while ended or (
        brain.steps < last_step
        and brain.updates < last_update
        and brain.used_rows + 2 * brain.table_count <= brain.room
    ):
        tick = brain.steps % _TICK == 0
        if tick or entering:
            step, entering = brain.steps - brain.steps % _TICK, False
            ballot.tau, ballot.epsilon = scheduled(brain.tau, step), scheduled(brain.epsilon, step)
        if not (ended or exchange.playing):
            _next_episode(brain, exchange)
        goes_on = exchange.status == RUNNING or exchange.status == CUT
        chosen = taken = decide(brain, exchange, brain.rng, True, tick) if goes_on else 0
        if ballot.epsilon > 0 and uniform(brain.rng) < ballot.epsilon:
            taken, ballot.winner = below(brain.rng, ballot.actions), NOBODY
        _settle(brain, exchange, chosen, taken, goes_on)
        full = (
            brain.lesson_count + MAX_MODULES > TRAIL_LESSONS
            or brain.row_count + brain.table_count > TRAIL_ROWS
        )
        if ended or full or not brain.replay:
            if brain.replay:
                _replay_backward(brain)
            brain.lesson_count = brain.row_count = brain.pending = brain.pending_row = 0
        if ended:
            ended = False
            brain.tries = brain.tries + 1 if exchange.status >= FAILED and brain.tries < brain.retries else 0
            brain.retry_before = exchange.length if brain.tries else 0
            continue
        if tick:
            differing = False
            for button in range(1, ballot.buttons):
                differing |= ballot.owner[button] != ballot.owner[0]
            brain.sampled += 1
            brain.split += differing
        _open_lessons(brain, chosen, taken)
        press(brain, exchange, taken)
        brain.steps += 1
        ended = advance(exchange, exchange.frame_skip) != RUNNING

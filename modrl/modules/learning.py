"""The Q-learning loop. Every module that is present learns from the executed action a:

    Q(s, a) moves toward r + gamma * V(s')

V(s') is 0 once the game has ended or the module's object has left. A cut-short episode still has one.
A `Studious` kind of values is not updated here. The loop only remembers the steps for it.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, out_of_line, short_loops
from modrl.compiled.links import call, view
from modrl.compiled.memory import matrix, part
from modrl.errors import GameError
from modrl.game import CUT, FAILED, RUNNING
from modrl.modules.ballot import MAX_MODULES, NOBODY, ROW, TALLY
from modrl.modules.deciding import decide, press
from modrl.modules.model import REWARD
from modrl.modules.returns import LARGEST, lambda_return, state_value
from modrl.modules.trainer import TRAIL_LESSONS, TRAIL_WORDS
from modrl.modules.values import dispatch
from modrl.rng import below, between, uniform
from modrl.session import advance, look_for_nan, rewind

_TICK = 64
"""Schedules move, and the buttons' owners are sampled, once in this many steps."""


class NotFinite(GameError):
    """The reward or the target of the module `trainer.faulty` is NaN or infinite."""


@fused
def scheduled(schedule: Record, step: int) -> float:
    done = min(step / schedule.steps, 1.0)
    if schedule.geometric:
        return schedule.start * (schedule.end / schedule.start) ** done
    return schedule.start + (schedule.end - schedule.start) * done


@fused
def _require_finite(trainer: Record, lesson: Record, number: float) -> None:
    if not abs(number) < np.float32(LARGEST):
        trainer.faulty = lesson.module
        raise NotFinite


@fused
def _update(model: Record, trainer: Record, lesson: Record, key: np.ndarray) -> float:
    """Move Q(s, a) toward the lesson's target, and return that."""
    module, outlook = model.modules[lesson.module], trainer.outlooks[lesson.module]
    target = lambda_return(
        lesson.reward, module.gamma, lesson.ends, outlook.ahead, trainer.carry, outlook.surplus
    )
    _require_finite(trainer, lesson, target)
    dispatch.update(model.stores, module, key, np.int64(lesson.action), target)  # type: ignore[arg-type]
    trainer.updates += 1
    return target


@fused
def _settle(
    model: Record, player: Record, trainer: Record, exchange: Record, chosen: int, taken: int, goes_on: bool
) -> None:
    """Complete the last step's lessons, now that the ballot shows the state that it led to."""
    short_loops()
    ballot, first = player.ballot, trainer.pending_word
    for i in range(trainer.pending, trainer.lesson_count):
        lesson = trainer.lessons[np.uint64(i)]
        number = lesson.module
        module, outlook = model.modules[number], trainer.outlooks[number]
        reward, terms = 0.0, part(view(model.rewards, REWARD), module.first_reward, module.reward_count)
        for j in range(len(terms)):
            reward += terms[j].weight * exchange.signals[terms[j].signal]
        lesson.reward = reward
        lesson.ends = not (goes_on and player.present[number] and player.identity[number] == lesson.identity)
        outlook.ahead = state_value(ballot, np.int64(number), module.bootstrap, trainer.mix, chosen, taken)
        outlook.surplus = 0
        key = part(trainer.trail, first, module.kept)
        if model.learn:
            lesson.row = module.first_place + key[0]
            memory = matrix(view(model.memory, np.float32), model.columns)
            call(model.learn, ballot, model.settings, lesson, memory)
        if trainer.online and module.learns:
            _update(model, trainer, lesson, key)
        else:
            _require_finite(trainer, lesson, lesson.reward)
        first += module.kept


@fused
def _replay_backward(model: Record, player: Record, trainer: Record) -> None:
    """Learn the trail's lessons from last to first, so that an outcome reaches its causes in one pass.

    With a trace, a target also takes that share of the error left in the next step, unless it explored.
    """
    short_loops()
    ballot, first = player.ballot, trainer.word_count
    for i in range(trainer.lesson_count - 1, -1, -1):
        lesson = trainer.lessons[np.uint64(i)]
        module, outlook = model.modules[lesson.module], trainer.outlooks[lesson.module]
        first -= module.kept
        if module.learns:
            key = part(trainer.trail, first, module.kept)
            chosen, taken = np.int64(lesson.chosen), np.int64(lesson.action)
            target = _update(model, trainer, lesson, key)
            dispatch.fill(model.stores, module, key, part(ballot.q, TALLY * ROW, ROW))
            if ballot.masked:
                legal = part(view(trainer.masks, np.uint8), i * ballot.actions, ballot.actions)
                call(player.replay_mask, ballot, legal)
            outlook.ahead = state_value(ballot, TALLY, module.bootstrap, trainer.mix, chosen, taken)
            outlook.surplus = target - ballot.q[TALLY, taken] if taken == chosen else np.float32(0)


@fused
def _open_lessons(model: Record, player: Record, trainer: Record, chosen: int, taken: int) -> None:
    short_loops()
    ballot, first = player.ballot, trainer.word_count
    trainer.pending, trainer.pending_word = trainer.lesson_count, first
    for i in range(player.seen_count):
        number = player.seen[i]
        module, lesson = model.modules[number], trainer.lessons[np.uint64(trainer.pending + i)]
        lesson.module, lesson.action, lesson.chosen = number, taken, chosen
        lesson.identity = player.identity[number]
        if model.learn:
            lesson.winner, lesson.promised = ballot.winner, ballot.q[number, ballot.proposal[number]]
        key, kept = (
            part(player.words, module.first_word, module.kept),
            part(trainer.trail, first, module.kept),
        )
        for j in range(len(key)):
            kept[j] = word = key[j]
            dispatch.expect_update(model.stores, module, word, taken)
        first += module.kept
    if ballot.masked and trainer.replay:
        call(player.keep_masks, player, view(trainer.masks, np.uint8), trainer.pending)
    trainer.lesson_count += player.seen_count
    trainer.word_count = first


@helper
def _held_action(trainer: Record, ballot: Record) -> int:
    """Keep to a random action for n steps, with a chance in proportion to 1 / n**2, or while it is legal."""
    out_of_line()
    if not (trainer.held and ballot.legal[trainer.held_action]):
        trainer.held_action = ballot.choice[below(trainer.rng, ballot.choices)]
        draw, trainer.held = uniform(trainer.rng) * trainer.hold_odds - 1, 1
        while draw > 0 and trainer.held < trainer.hold:
            trainer.held += 1
            draw -= 1 / trainer.held**2
    trainer.held -= 1
    return trainer.held_action


@helper
def _next_episode(trainer: Record, exchange: Record) -> None:
    """Start a new episode, or go back to a few steps before a failure that has tries left."""
    steps = 0
    if trainer.retry_before:
        exchange.episode -= 1
        steps = max(0, trainer.retry_before - between(trainer.rng, 1, trainer.retry_steps))
    trainer.retry_before = trainer.held = 0
    rewind(exchange, steps)


@kernel
def learn(
    models: np.ndarray,
    players: np.ndarray,
    trainers: np.ndarray,
    exchanges: np.ndarray,
    last_step: int,
    last_update: int,
) -> None:
    """Train until either count is reached, or a store needs more room."""
    short_loops()
    model, player, trainer, exchange = models[0], players[0], trainers[0], exchanges[0]
    ballot, ended, entering = player.ballot, False, True
    while ended or (trainer.steps < last_step and trainer.updates < last_update and not player.crowded):
        tick = trainer.steps % _TICK == 0
        if tick or entering:
            step, entering = trainer.steps - trainer.steps % _TICK, False
            ballot.tau, ballot.epsilon = scheduled(trainer.tau, step), scheduled(trainer.epsilon, step)
        if not (ended or exchange.playing):
            _next_episode(trainer, exchange)
        goes_on = exchange.status == RUNNING or exchange.status == CUT
        chosen = taken = decide(model, player, exchange, trainer.rng, True, tick) if goes_on else 0
        if ballot.epsilon > 0 and (trainer.held or uniform(trainer.rng) < ballot.epsilon):
            ballot.winner = NOBODY
            if trainer.hold > 1:
                taken = _held_action(trainer, ballot)
            else:
                taken = ballot.choice[below(trainer.rng, ballot.choices)]
        look_for_nan(exchange)
        _settle(model, player, trainer, exchange, chosen, taken, goes_on)
        if trainer.remember:
            call(trainer.remember, model, player, trainer, exchange.status, chosen, taken)
        full = (
            trainer.lesson_count + MAX_MODULES > TRAIL_LESSONS
            or trainer.word_count + model.words > TRAIL_WORDS
        )
        if ended or full or not trainer.replay:
            if trainer.replay:
                _replay_backward(model, player, trainer)
            trainer.lesson_count = trainer.word_count = trainer.pending = trainer.pending_word = 0
        if ended:
            ended = False
            again = exchange.status >= FAILED and trainer.tries < trainer.retries
            trainer.tries = trainer.tries + 1 if again else 0
            trainer.retry_before = exchange.length if again else 0
            continue
        if tick:
            differing = False
            for button in range(1, ballot.buttons):
                differing |= ballot.owner[button] != ballot.owner[0]
            trainer.sampled += 1
            trainer.split += differing
        _open_lessons(model, player, trainer, chosen, taken)
        press(model, exchange, taken)
        trainer.steps += 1
        ended = advance(exchange, exchange.frame_skip, False) != RUNNING
    look_for_nan(exchange)

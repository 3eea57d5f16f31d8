"""One round of learning from remembered steps.

It draws sequences of steps, and works out their targets backward from the averaged weights. Then it shuffles
the steps, and fits the live weights to them in minibatches.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, out_of_line, short_loops
from modrl.compiled.links import view
from modrl.compiled.memory import part, prefetch
from modrl.compiled.vectors import WIDTH
from modrl.modules.ballot import ROW
from modrl.modules.memory import NO_STEP, goes_on, key_at, present_at, recall, reward_at, step_at
from modrl.modules.returns import lambda_return, state_value
from modrl.modules.values.networks.acting import MODULE, parts_of
from modrl.modules.values.networks.passes import evaluate, fit, sums_of
from modrl.nn.optimiser import follow
from modrl.rng import below

_FOLLOW_EVERY = 8
"""The average of the weights moves once in so many minibatches, by as much as that many moves would."""


@fused
def _evaluate_all(data: Record, study: Record, model: Record, memory: Record, live: bool) -> None:
    for number in range(study.modules):
        evaluate(parts_of(data, number), study, model.modules[study.pupils[number].seat], memory, live)


@fused
def _extra_reward(data: Record, study: Record, number: int, status: int, place: int) -> float:
    """Return a module's share of the cost of a loss, or its bonus for reaching a place that is new to it."""
    pupil, extra = study.pupils[number], 0.0
    if status >= study.first_failure:
        extra = -study.failure_cost / study.modules
    elif place >= 0 and study.curiosity and view(data.modules, MODULE)[number].exact:
        novelty = 1 / np.sqrt(max(view(data.visits, np.int64)[place], 1))
        pupil.novelty += novelty
        extra = study.curiosity * (novelty - pupil.usual_novelty)
    return extra * pupil.scale


@helper
def _add_targets(data: Record, study: Record, model: Record, player: Record, trainer: Record) -> None:
    """Add the steps of the batch, which is one sequence, to those that are to be learned.

    A target is Peng's lambda-return, whose trace is cut at an action that explored and is not the gate's now.
    A share of the action's lag behind the gate's is then taken off, which widens the gap between them.
    """
    out_of_line()
    memory, ballot, batch = trainer.memory, player.ballot, view(study.batch, np.int64)
    for i in range(study.size - 1, -1, -1):
        row, step = batch[i], step_at(memory, batch[i])
        for number in range(study.modules):
            pupil, sums = study.pupils[number], sums_of(study, number, i)
            q = part(ballot.q, pupil.seat * ROW, ROW)
            for action in range(study.actions):
                q[action] = (sums[action] + sums[study.actions]) * pupil.scale
        greedy, taken = recall(model, player, memory, row, study.store, trainer.rng), np.int64(step.action)
        known = i < study.size - 1 and step.status != NO_STEP
        for number in range(study.modules):
            pupil, surplus = study.pupils[number], 0.0
            seat, module = pupil.seat, model.modules[pupil.seat]
            value = state_value(ballot, seat, module.bootstrap, trainer.mix, greedy, taken)
            if known:
                ends = not (goes_on(step.status) and present_at(memory, batch[i + 1], seat))
                place = -1 if ends else key_at(memory, batch[i + 1], module)[0]
                reward = reward_at(memory, row, seat) + _extra_reward(data, study, number, step.status, place)
                target = lambda_return(reward, module.gamma, ends, pupil.ahead, trainer.carry, pupil.surplus)
                if taken == greedy or taken == step.chosen:
                    surplus = target - value
                target -= study.gap * (ballot.q[seat, greedy] - ballot.q[seat, taken])
                view(study.targets, np.float32)[study.count * study.modules + number] = target / pupil.scale
            pupil.ahead, pupil.surplus = value, surplus
        view(study.rows, np.int64)[study.count] = row
        study.count += known


@helper
def _find_errors(study: Record, memory: Record, chosen: np.ndarray) -> None:
    """Note the slope of the loss for each module's Q-value in each step of a minibatch.

    A module that cannot see what ends its reward cannot learn to fear it. So the share `joint` of the loss
    is on the sum of all Q-values, where a module that does see it makes up the difference.
    """
    out_of_line()
    for sample in range(study.size):
        row, together = view(study.batch, np.int64)[sample], np.float32(0)
        errors = part(view(study.errors, np.float32), sample * study.modules, study.modules)
        targets = part(view(study.targets, np.float32), chosen[sample] * study.modules, study.modules)
        for number in range(study.modules):
            pupil, sums = study.pupils[number], sums_of(study, number, sample)
            error = sums[step_at(memory, row).action] + sums[study.actions] - targets[number]
            errors[number] = error * present_at(memory, row, pupil.seat)
            together += pupil.share * errors[number]
        for number in range(study.modules):
            share, own = study.pupils[number].share, errors[number]
            errors[number] = (own + study.joint * (share * together - own) if share else own) / study.size


@kernel
def draw_targets(
    stores: np.ndarray, studies: np.ndarray, models: np.ndarray, players: np.ndarray, trainers: np.ndarray
) -> None:
    short_loops()
    data, study, model, player, trainer = stores[0], studies[0], models[0], players[0], trainers[0]
    memory, order = trainer.memory, view(study.order, np.int64)
    held, study.count = min(memory.count, memory.capacity), 0
    study.size = min(study.sequence_steps + 1, held)
    for number in range(study.modules):
        for action in range(study.actions, study.actions + WIDTH):
            player.ballot.q[study.pupils[number].seat, action] = -np.inf
    for _ in range(study.sequences):
        first = memory.count - held + below(trainer.rng, held - study.size + 1)
        for i in range(study.size):
            view(study.batch, np.int64)[i] = (first + i) % memory.capacity
        _evaluate_all(data, study, model, memory, False)
        _add_targets(data, study, model, player, trainer)
    for number in range(study.modules):
        pupil = study.pupils[number]
        pupil.novelty, pupil.usual_novelty = 0, pupil.novelty / max(study.count, 1)
    for i in range(study.count):
        other = below(trainer.rng, i + 1)
        order[i] = order[other]
        order[other] = i


@kernel
def fit_targets(stores: np.ndarray, studies: np.ndarray, models: np.ndarray, trainers: np.ndarray) -> None:
    short_loops()
    data, study, model, memory = stores[0], studies[0], models[0], trainers[0].memory
    batches, behind = max(study.count // study.minibatch, min(study.count, 1)), 0
    for turn in range(batches):
        start = turn * study.count // batches
        study.size = (turn + 1) * study.count // batches - start
        chosen = part(view(study.order, np.int64), start, study.size)
        for i in range(study.size):
            view(study.batch, np.int64)[i] = row = view(study.rows, np.int64)[chosen[i]]
            for word in range(0, min(memory.words, 4 * WIDTH), WIDTH):
                prefetch(view(memory.keys, np.int64), row * memory.words + word)
        _evaluate_all(data, study, model, memory, True)
        _find_errors(study, memory, chosen)
        behind, following = behind + 1, 0.0
        if behind == _FOLLOW_EVERY or turn == batches - 1:
            following, behind = 1 - (1 - study.averaging) ** float(behind), 0
        for number in range(study.modules):
            if model.modules[study.pupils[number].seat].studies:
                study.fitting = number
                trainers[0].updates += study.size
                for net in parts_of(data, number):
                    if net.count:
                        fit(net, study, memory)
                    if following:
                        follow(view(net.average, np.float32), view(net.weights, np.float32), following)


@kernel
def tally_returns(studies: np.ndarray, models: np.ndarray, trainers: np.ndarray) -> None:
    """Bring each module's running discounted return, and the sums of it, up to the newest step."""
    short_loops()
    study, memory = studies[0], trainers[0].memory
    study.tallied = max(study.tallied, memory.count - memory.capacity, 0)
    while study.tallied < memory.count - 1:
        row = study.tallied % memory.capacity
        study.tallied += 1
        for number in range(study.modules):
            pupil = study.pupils[number]
            reward = reward_at(memory, row, pupil.seat)
            running = pupil.running * models[0].modules[pupil.seat].gamma + reward
            pupil.total, pupil.squares = pupil.total + running, pupil.squares + running * running
            pupil.largest = max(pupil.largest, abs(reward))
            pupil.running = 0 if step_at(memory, row).status else running

"""One round of learning from remembered steps.

It draws sequences of steps, and works out their targets backward from the averaged weights. Then it shuffles
the steps, and fits the live weights to them in minibatches.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, out_of_line, record, short_loops, viewing
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import part, prefetch
from modrl.compiled.vectors import WIDTH, load, splat, store
from modrl.modules.ballot import MAX_MODULES, ROW
from modrl.modules.memory import NO_STEP, goes_on, key_at, present_at, recall, reward_at, step_at
from modrl.modules.returns import lambda_return, state_value
from modrl.modules.values.networks.acting import (
    MODULE,
    count_in,
    first_layer,
    floats_of,
    object_in,
    parts_of,
    route_of,
)
from modrl.modules.values.networks.inputs import INPUT, encode
from modrl.nn.network import LAYER, Network, linked_forward
from modrl.nn.optimiser import Optimiser, backward, descend, follow
from modrl.nn.sparse import add_gradients, add_rows
from modrl.rng import below

MAX_GRADIENT = 10.0
_FOLLOW_EVERY = 8
"""The average of the weights moves once in so many minibatches, by as much as that many moves would."""

PUPIL = record(
    ("seat", "i8"),  # Its number on the ballot.
    ("share", "f4"),  # Its weight over the largest, or 0 if it does not learn.
    *((name, "f4") for name in ("ahead", "surplus")),  # What follows a step; see `lambda_return`.
    *((name, "f8") for name in ("novelty", "usual_novelty")),  # Its sum in this round, and mean in the last.
    ("largest", "f8"),  # Of its rewards.
    *((name, "f8") for name in ("running", "total", "squares")),  # Its discounted return so far, and sums.
)
STUDY = record(
    ("rows", ARRAY),  # The rows of the memory that are to be learned,
    ("targets", ARRAY),  # and a target for each module in each.
    ("order", ARRAY),
    ("batch", ARRAY),  # The rows of one pass through the networks,
    ("q", ARRAY),  # and for each module and each of those, `width` sums of its last layers.
    ("errors", ARRAY),
    *((name, "i8") for name in ("width", "sequences", "sequence_steps", "minibatch", "count", "store")),
    ("first_failure", "i8"),  # The lowest status that costs `failure_cost`.
    ("fitting", "i8"),  # The module that is taking a step of Adam.
    ("tallied", "i8"),  # How many rows of the memory are in the pupils' sums.
    *((name, "f8") for name in ("rate", "curiosity", "failure_cost", "weight_decay", "averaging")),
    *((name, "f4") for name in ("gap", "joint")),
    ("pupils", PUPIL, (MAX_MODULES,)),
)


@viewing
def _network(net: Record, weights: Record) -> Network:
    return Network(
        view(net.layers, LAYER), view(weights, np.float32), view(net.values, np.float32), net.pitch
    )


@viewing
def _sums(study: Record, number: int, sample: int) -> np.ndarray:
    start = (number * study.batch.length + sample) * study.width
    return part(view(study.q, np.float32), start, study.width)


@fused
def _count(net: Record, memory: Record, row: int, copy: int, floats: np.ndarray) -> int:
    return count_in(net, floats) if present_at(memory, row, copy) else 0


@helper
def _evaluate(
    data: Record, study: Record, model: Record, memory: Record, number: int, size: int, live: bool
) -> None:
    """Pass the first `size` rows of the batch through a module's networks, and keep what `_fit` needs."""
    out_of_line()
    copy, batch = study.pupils[number].seat, view(study.batch, np.int64)
    module = model.modules[copy]
    for at in range(0, size * study.width, WIDTH):
        store(_sums(study, number, 0), at, splat(0.0))
    for net in parts_of(data, number):
        network, layer = _network(net, net.weights if live else net.average), first_layer(net)
        inputs, entries, ends = (
            view(net.inputs, INPUT),
            view(net.entries, np.float32),
            view(net.ends, np.int64),
        )
        biases, rows, end = part(network.weights, layer.biases, layer.outputs), 0, 0
        for sample in range(size):
            floats = floats_of(key_at(memory, batch[sample], module))
            for one in range(_count(net, memory, batch[sample], copy, floats)):
                start = end
                end = encode(part(inputs, 0, net.own), floats, layer.pitch, entries, end)
                end = encode(
                    part(inputs, net.own, net.width), object_in(net, floats, one), layer.pitch, entries, end
                )
                rows += 1
                ends[2 * rows], ends[2 * rows + 1] = end, sample
        for row in range(rows):
            out, start = part(network.values, row * net.pitch + layer.target, layer.outputs), ends[2 * row]
            add_rows(out, biases, network.weights, part(entries, start, ends[2 * row + 2] - start))
        ends[1] = rows
        linked_forward(network, route_of(net), rows)
        for row in range(rows):
            sums, head = _sums(study, number, ends[2 * row + 3]), row * net.pitch + network.layers[0].target
            for at in range(0, study.width, WIDTH):
                store(sums, at, load(sums, at) + load(network.values, head + at))


@fused
def _bonus(data: Record, study: Record, number: int, place: int) -> np.float32:
    """Return what a module earns for reaching a state that is newer to it than most, if it can tell."""
    module, pupil = view(data.modules, MODULE)[number], study.pupils[number]
    novelty = module.exact / np.sqrt(max(view(data.visits, np.int64)[place], 1))
    pupil.novelty += novelty
    return np.float32(study.curiosity * module.scale * (novelty - pupil.usual_novelty))


@helper
def _add_targets(data: Record, study: Record, model: Record, player: Record, trainer: Record) -> None:
    """Add the steps of one sequence to those that are to be learned."""
    out_of_line()
    memory, ballot, batch, modules = (
        trainer.memory,
        player.ballot,
        view(study.batch, np.int64),
        data.modules.length,
    )
    oldest = max(memory.count - memory.capacity, 0)
    length = min(study.sequence_steps, memory.count - oldest - 1)
    first = oldest + below(trainer.rng, memory.count - oldest - length)
    for i in range(length + 1):
        batch[i] = (first + i) % memory.capacity
    for number in range(modules):
        _evaluate(data, study, model, memory, number, length + 1, False)
    for i in range(length, -1, -1):
        row, step = batch[i], step_at(memory, batch[i])
        for number in range(modules):
            sums, scale = _sums(study, number, i), np.float32(view(data.modules, MODULE)[number].scale)
            q = part(ballot.q, study.pupils[number].seat * ROW, ROW)
            for action in range(data.actions):
                q[action] = (sums[action] + sums[data.actions]) * scale
        greedy, taken = recall(model, player, memory, row, study.store, trainer.rng), np.int64(step.action)
        known = i < length and step.status != NO_STEP
        for number in range(modules):
            pupil = study.pupils[number]
            copy, module = pupil.seat, model.modules[pupil.seat]
            value, surplus = (
                state_value(ballot, copy, module.bootstrap, trainer.mix, greedy, taken),
                np.float32(0),
            )
            if known:
                ends = not (goes_on(step.status) and present_at(memory, batch[i + 1], copy))
                reward = reward_at(memory, row, copy)
                if study.curiosity and not ends:
                    reward += _bonus(data, study, number, key_at(memory, batch[i + 1], module)[0])
                if step.status >= study.first_failure:
                    reward -= np.float32(
                        study.failure_cost * view(data.modules, MODULE)[number].scale / modules
                    )
                target = lambda_return(
                    reward,
                    module.gamma,
                    ends,
                    pupil.ahead,
                    trainer.carry,
                    pupil.surplus,
                )
                if taken == greedy or taken == step.chosen:
                    surplus = np.float32(target - value)
                target -= study.gap * (ballot.q[copy, greedy] - ballot.q[copy, taken])
                view(study.targets, np.float32)[study.count * modules + number] = target
            pupil.ahead, pupil.surplus = value, surplus
        view(study.rows, np.int64)[study.count] = row
        study.count += known


@helper
def _find_errors(data: Record, study: Record, memory: Record, chosen: np.ndarray) -> None:
    """Note the slope of the loss for each module's Q-value in each step of a minibatch.

    A module that cannot see what ends its reward cannot learn to fear it. So the share `joint` of the loss
    is on the sum of all Q-values, where a module that does see it makes up the difference.
    """
    out_of_line()
    errors, modules = view(study.errors, np.float32), data.modules.length
    for sample in range(len(chosen)):
        row, together = view(study.batch, np.int64)[sample], np.float32(0)
        for number in range(modules):
            pupil, sums = study.pupils[number], _sums(study, number, sample)
            target = view(study.targets, np.float32)[chosen[sample] * modules + number]
            error = (
                sums[step_at(memory, row).action]
                + sums[data.actions]
                - target / np.float32(view(data.modules, MODULE)[number].scale)
            )
            errors[sample * modules + number] = error = error * np.float32(
                present_at(memory, row, pupil.seat)
            )
            together += pupil.share * error
        for number in range(modules):
            own = errors[sample * modules + number]
            mixed = own + study.joint * (study.pupils[number].share * together - own)
            errors[sample * modules + number] = (mixed if study.pupils[number].share else own) / len(chosen)


@helper
def _fit(data: Record, study: Record, memory: Record, number: int, following: float) -> None:
    """Take one step of Adam for each of a module's networks."""
    out_of_line()
    batch, errors = view(study.batch, np.int64), view(study.errors, np.float32)
    for net in parts_of(data, number):
        network, layer, ends = _network(net, net.weights), first_layer(net), view(net.ends, np.int64)
        optimiser = Optimiser(
            view(net.deltas, np.float32),
            view(net.gradients, np.float32),
            view(net.means, np.float32),
            view(net.squares, np.float32),
            view(net.transposed, np.float32),
            view(net.zeros, np.float32),
        )
        for row in range(ends[1]):
            sample, head = ends[2 * row + 3], row * net.pitch + network.layers[0].target
            for at in range(head, head + study.width, WIDTH):
                store(optimiser.deltas, at, splat(0.0))
            error = errors[sample * data.modules.length + number]
            optimiser.deltas[head + step_at(memory, batch[sample]).action] = error
            optimiser.deltas[head + data.actions] = error
        if ends[1]:
            backward(network, optimiser, route_of(net), ends[1], False)
            for at in range(layer.weights, layer.biases, WIDTH):
                store(optimiser.gradients, at, splat(0.0))
            for row in range(ends[1]):
                entries = part(
                    view(net.entries, np.float32), ends[2 * row], ends[2 * row + 2] - ends[2 * row]
                )
                add_gradients(
                    optimiser.gradients,
                    part(optimiser.deltas, row * net.pitch + layer.target, layer.outputs),
                    entries,
                )
            descend(network, optimiser, route_of(net), study.rate, MAX_GRADIENT, study.weight_decay)
        if following:
            follow(view(net.average, np.float32), network.weights, following)


@kernel
def learn_round(
    stores: np.ndarray, studies: np.ndarray, models: np.ndarray, players: np.ndarray, trainers: np.ndarray
) -> None:
    short_loops()
    data, study, model, player, trainer = stores[0], studies[0], models[0], players[0], trainers[0]
    memory, order, batch = trainer.memory, view(study.order, np.int64), view(study.batch, np.int64)
    for number in range(data.modules.length):
        for action in range(data.actions, data.actions + WIDTH):
            player.ballot.q[study.pupils[number].seat, action] = -np.inf
    study.count = 0
    for _ in range(study.sequences):
        _add_targets(data, study, model, player, trainer)
    for pupil in study.pupils[: data.modules.length]:
        pupil.novelty, pupil.usual_novelty = 0, pupil.novelty / max(study.count, 1)
    for i in range(study.count):
        other = below(trainer.rng, i + 1)
        order[i] = order[other]
        order[other] = i
    batches, behind = max(study.count // study.minibatch, min(study.count, 1)), 0
    for turn in range(batches):
        start, stop = turn * study.count // batches, (turn + 1) * study.count // batches
        chosen = part(order, start, stop - start)
        for i in range(len(chosen)):
            batch[i] = view(study.rows, np.int64)[chosen[i]]
            prefetch(view(memory.keys, np.int64), batch[i] * memory.words)
        for number in range(data.modules.length):
            _evaluate(data, study, model, memory, number, len(chosen), True)
        _find_errors(data, study, memory, chosen)
        behind += 1
        following = 0.0
        if behind == _FOLLOW_EVERY or turn == batches - 1:
            following, behind = 1 - (1 - study.averaging) ** float(behind), 0
        for number in range(data.modules.length):
            if model.modules[study.pupils[number].seat].studies:
                study.fitting = number
                _fit(data, study, memory, number, following)
                trainer.updates += len(chosen)


@kernel
def tally_returns(studies: np.ndarray, models: np.ndarray, trainers: np.ndarray, modules: int) -> None:
    """Bring each module's running discounted return, and the sums of it, up to the newest step."""
    short_loops()
    study, memory = studies[0], trainers[0].memory
    while study.tallied < memory.count - 1:
        row = study.tallied % memory.capacity
        study.tallied += 1
        for pupil in study.pupils[:modules]:
            pupil.running = pupil.running * models[0].modules[pupil.seat].gamma + reward_at(
                memory, row, pupil.seat
            )
            pupil.largest = max(pupil.largest, abs(reward_at(memory, row, pupil.seat)))
            pupil.total += pupil.running
            pupil.squares += pupil.running**2
            if step_at(memory, row).status:
                pupil.running = 0

"""UNREAL's three auxiliary tasks, learned from replayed steps. Each trains the actor's hidden layers."""

import math

import numpy as np

from modrl.compiled import Record, fused, kernel
from modrl.compiled.links import call
from modrl.compiled.vectors import WIDTH, load, maximum, multiply_add, splat, store, total
from modrl.nn.network import BLOCK, Network, feed, linked_forward, output_at
from modrl.nn.optimiser import Optimiser, backward, descend
from modrl.ppo.actions import log_softmax, pull_back, show_action
from modrl.ppo.heads import CONTROL, LOG_STD, POLICY, REPLAY_VALUE, REWARD, REWARD_CLASSES, VALUE
from modrl.ppo.layout import Layout
from modrl.ppo.masks import linked
from modrl.ppo.settings import Auxiliary
from modrl.ppo.state import ENDS, GOES_ON, Memory, current_rate, scaled
from modrl.rng import below


@fused
def _look_ahead(state: Record, network: Network, memory: Memory, times: np.ndarray) -> None:
    """Set `scratch[row]` to the return of up to `vr_steps` steps from `times[row]`, plus the value after."""
    returns, discounts = memory.scratch, memory.scratch[BLOCK:]
    for row in range(len(times)):
        sample, gathered, discount = times[row] % len(memory.steps), 0.0, 1.0
        left = min(state.vr_steps - 1, (state.collected - 1 - times[row]) // state.envs)
        while True:
            step = memory.steps[sample]
            gathered += discount * scaled(state, step.reward)
            discount *= 0.0 if step.ending == ENDS else state.vr_gamma
            if step.ending != GOES_ON or not left:
                break
            sample, left = (sample + state.envs) % len(memory.steps), left - 1
        returns[row], discounts[row] = gathered, discount
        feed(network, row, memory.outcomes, sample)
    linked_forward(network, network.layers[VALUE].route, len(times))
    for row in range(len(times)):
        returns[row] += discounts[row] * network.values[output_at(network, VALUE, row)]


@fused
def _value_replay(network: Network, deltas: np.ndarray, row: int, target: float, weight: float) -> float:
    """(V - target)**2, summed over the critic and, if the actor is separate, a value head on the actor."""
    loss = 0.0
    for head in (VALUE, REPLAY_VALUE):
        if network.layers[head].route:
            at = output_at(network, head, row)
            error = network.values[at] - target
            deltas[at] = weight * 2 * error
            loss += error * error
    return loss


@fused
def _pixel_control(
    network: Network, deltas: np.ndarray, row: int, memory: Memory, sample: int, weight: float
) -> float:
    """The sum over inputs c of (Q_c(inputs, action) - |change of c|)**2: Q-learning at a discount of 0."""
    at, width, loss = output_at(network, CONTROL, row), memory.inputs.shape[1], splat(0.0)
    for c in range(0, width, WIDTH):
        before, after = load(memory.inputs, sample * width + c), load(memory.outcomes, sample * width + c)
        error = load(network.values, at + c) - maximum(after - before, before - after)
        store(deltas, at + c, error * splat(weight * 2))
        loss = multiply_add(error, error, loss)
    return total(loss)


@fused
def _reward_prediction(network: Network, deltas: np.ndarray, row: int, label: int, weight: float) -> float:
    """The cross-entropy of the next reward's class."""
    at = output_at(network, REWARD, row)
    log_softmax(network.values, at, REWARD_CLASSES)
    for i in range(REWARD_CLASSES):
        deltas[at + i] = weight * (math.exp(network.values[at + i]) - (i == label))
    return -network.values[at + label]


@kernel
def replay(
    states: np.ndarray,
    network: Network,
    optimiser: Optimiser,
    buttons: np.ndarray,
    memory: Memory,
    anchor: Network,
    times: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Take `last - first` steps, each on a minibatch drawn from the newest `replay_steps` steps.

    The loss is the mean of: vr_weight * VR + pc_weight * PC + rp_weight * RP + anchor_weight * KL, where
    KL is the policy's divergence from that of `anchor`. `times` is work space.
    """
    state, layers, deltas, rows = states[0], network.layers, optimiser.deltas, len(memory.steps)
    route = layers[REPLAY_VALUE].route | layers[REWARD].route | layers[CONTROL].route
    if state.vr_weight:
        route |= layers[VALUE].route
    if state.anchor_weight:
        route |= layers[POLICY].route & ~(1 << LOG_STD)
    share = 1 / state.batch
    for _ in range(first, last):
        for block in range(0, state.batch, BLOCK):
            count = min(BLOCK, state.batch - block)
            for row in range(count):
                times[row] = state.collected - 1 - below(state.rng, min(state.replay_steps, state.collected))
            if state.vr_weight:
                _look_ahead(state, network, memory, times[:count])
            for row in range(count):
                feed(network, row, memory.inputs, times[row] % rows)
                if state.pc_weight:
                    show_action(network, buttons, row, memory.actions[times[row] % rows])
            linked_forward(network, route, count)
            if state.anchor_weight:
                for row in range(count):
                    feed(anchor, row, memory.inputs, times[row] % rows)
                linked_forward(anchor, layers[POLICY].route, count)
                if state.masked:
                    call(linked(state).bar_again, network, memory.barred, times[:count])
                    call(state.bar_again, anchor, memory.barred, times[:count])
                state.anchor_loss += pull_back(
                    network, anchor, deltas, buttons, count, share * state.anchor_weight
                )
            for row in range(count):
                sample = times[row] % rows
                if state.vr_weight:
                    target = memory.scratch[row]
                    state.vr_loss += _value_replay(network, deltas, row, target, share * state.vr_weight)
                if state.pc_weight:
                    state.pc_loss += _pixel_control(
                        network, deltas, row, memory, sample, share * state.pc_weight
                    )
                if state.rp_weight:
                    reward = memory.steps[sample].reward
                    label = 0 if reward < state.low_reward else 2 if reward > state.high_reward else 1
                    state.rp_loss += _reward_prediction(network, deltas, row, label, share * state.rp_weight)
            backward(network, optimiser, route, count, block > 0)
        descend(network, optimiser, route, current_rate(state), state.max_gradient, 0.0)
        state.replayed += state.batch
        state.updates += 1


def start_replay(settings: Auxiliary, state: Record, memory: Memory, layout: Layout) -> None:
    """Anchor the policy as it is now, and put reward prediction's bounds at the remembered terciles."""
    if settings.anchor_weight:
        layout.anchor.weights[:] = layout.network.weights
    if settings.rp_weight and settings.rp_classes == "terciles":
        rewards = np.sort(memory.steps["reward"][: state["collected"]])
        state["low_reward"], state["high_reward"] = rewards[len(rewards) // 3], rewards[len(rewards) * 2 // 3]

"""Learning from a rollout: values, generalised advantages, and the policy and value losses."""

import math

import numpy as np

from modrl.compiled import Record, fused, kernel
from modrl.compiled.links import call
from modrl.nn.network import BLOCK, Network, feed, linked_forward, output_at
from modrl.nn.optimiser import Optimiser, backward, descend
from modrl.ppo.actions import bound_log_std, differentiate, score_actions
from modrl.ppo.heads import POLICY, VALUE
from modrl.ppo.masks import linked
from modrl.ppo.state import (
    ENDS,
    GOES_ON,
    IS_CUT,
    Memory,
    current_rate,
    forget_losses,
    rollout_start,
    scaled,
)
from modrl.rng import below


@kernel
def estimate(states: np.ndarray, network: Network, memory: Memory, first: int, last: int) -> None:
    """Value the rollout's blocks `first` to `last`, and the outcomes that no later step starts from."""
    state, route = states[0], network.layers[VALUE].route
    start = rollout_start(state, memory)
    end = start + state.rollout
    if state.stage == 0:
        forget_losses(state)
    for block in range(start + first * BLOCK, start + last * BLOCK, BLOCK):
        rows = min(BLOCK, end - block)
        for row in range(rows):
            feed(network, row, memory.inputs, block + row)
        linked_forward(network, route, rows)
        for row in range(rows):
            memory.steps[block + row].value = network.values[output_at(network, VALUE, row)]
        for sample in range(block, block + rows):
            if memory.steps[sample].ending == IS_CUT or sample + state.envs >= end:
                feed(network, 0, memory.outcomes, sample)
                linked_forward(network, route, 1)
                memory.steps[sample].next_value = network.values[output_at(network, VALUE, 0)]


@kernel
def start_epoch(states: np.ndarray, memory: Memory) -> None:
    """Shuffle the rollout, and set its advantages and value targets from its values.

    A[t] = r[t] + gamma * V(outcome) - V[t] + gamma * lambda * A[t + 1], with nothing carried across the
    end of an episode, and V(outcome) = 0 unless the episode goes on or was cut. The target is A + V.
    """
    state, steps, order = states[0], memory.steps, memory.order
    start = rollout_start(state, memory)
    end, mean, square = start + state.rollout, 0.0, 0.0
    for row in range(end - 1, start - 1, -1):
        step, later = steps[row], row + state.envs
        if step.ending == GOES_ON and later < end:
            future = steps[later].value + state.gae_lambda * steps[later].advantage
        else:
            future = 0.0 if step.ending == ENDS else step.next_value
        step.target = scaled(state, step.reward) + state.gamma * future
        step.advantage = step.target - step.value
        mean += step.advantage / state.rollout
    if state.normalize_advantages and state.rollout > 1:
        for row in range(start, end):
            square += (steps[row].advantage - mean) ** 2
        scale = 1 / (math.sqrt(square / state.rollout) + 1e-8)
        for row in range(start, end):
            steps[row].advantage = (steps[row].advantage - mean) * scale
    for i in range(state.rollout):
        other = below(state.rng, i + 1)
        order[i] = order[other]
        order[other] = start + i


@fused
def _policy_slope(state: Record, step: Record, log_probability: float) -> float:
    """Log one sample's policy loss, and return its derivative by the log-probability.

    PPO's loss is -min(ratio * A, clip(ratio) * A), and actor-critic's is -A * log-probability.
    """
    change, advantage = log_probability - step.log_probability, np.float64(step.advantage)
    ratio = math.exp(change)
    state.kl += ratio - 1 - change
    if not state["clip"]:
        state.policy_loss -= advantage * log_probability
        return -advantage
    clipped = min(max(ratio, 1 - state["clip"]), 1 + state["clip"])
    state.clip_fraction += clipped != ratio
    state.policy_loss -= min(ratio * advantage, clipped * advantage)
    return -ratio * advantage if ratio * advantage <= clipped * advantage else 0.0


@kernel
def fit(
    states: np.ndarray,
    network: Network,
    optimiser: Optimiser,
    buttons: np.ndarray,
    memory: Memory,
    first: int,
    last: int,
) -> None:
    """Take a step on each of the epoch's minibatches `first` to `last`.

    The loss is the mean of: policy loss + value_weight * (V - target)**2 - entropy_weight * entropy.
    """
    state, layers, slopes = states[0], network.layers, memory.scratch
    route = layers[POLICY].route | layers[VALUE].route
    learning = route if state.value_weight else layers[POLICY].route
    for start in range(first * state.batch, last * state.batch, state.batch):
        end = min(start + state.batch, state.rollout)
        share = 1 / (end - start)
        for block in range(start, end, BLOCK):
            samples = memory.order[block : min(block + BLOCK, end)]
            for row in range(len(samples)):
                feed(network, row, memory.inputs, samples[row])
            linked_forward(network, route, len(samples))
            if state.masked:
                call(linked(state).bar_again, network, memory.barred, samples)
            score_actions(network, buttons, memory.actions, samples, slopes)
            for row in range(len(samples)):
                step, at = memory.steps[samples[row]], output_at(network, VALUE, row)
                slopes[row] = share * _policy_slope(state, step, slopes[row])
                error = network.values[at] - step.target
                optimiser.deltas[at] = share * state.value_weight * 2 * error
                state.value_loss += error * error
            bonus = share * state.entropy_weight
            state.entropy += differentiate(
                network, optimiser.deltas, buttons, memory.actions, samples, slopes, bonus
            )
            backward(network, optimiser, learning, len(samples), block > start)
        descend(network, optimiser, learning, current_rate(state), state.max_gradient, 0.0)
        bound_log_std(network, buttons, state.min_log_std)
        state.fitted += end - start
        state.updates += 1

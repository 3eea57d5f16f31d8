"""The policy's distribution: a softmax for each whole button, and a Gaussian for each continuous one.

An action holds, for each button, the value's index or the Gaussian's sample. The sample is clipped to
[-1, 1] and stretched over the button's span only when it is pressed.
"""

import math

import numpy as np

from modrl.compiled import Record, fused, record
from modrl.compiled.links import call
from modrl.compiled.vectors import WIDTH, splat, store
from modrl.game import BaseGame
from modrl.nn.network import Network, output_at
from modrl.nn.optimiser import Diverged
from modrl.ppo.heads import LOG_STD, POLICY
from modrl.ppo.masks import BARRED, linked
from modrl.rng import normal, uniform

BUTTON = record(("column", "i8"), ("choices", "i8"), ("low", "f8"), ("high", "f8"))
"""A button's first output of the policy, and its number of values, or 0 and its span."""

MAX_LOG_STD = 20.0
_LOG_ROOT_TAU = 0.5 * math.log(2 * math.pi)


def describe_buttons(game: BaseGame) -> tuple[np.ndarray, int]:
    """Return a BUTTON for each button, and the number of outputs that the policy needs."""
    rows, column = [], 0
    for button in game.buttons.values():
        rows.append((column, 0, *button.span) if button.span else (column, button.values, 0, 0))
        column += 1 if button.span else button.values
    return np.array(rows, BUTTON), column


@fused
def log_softmax(values: np.ndarray, at: int, count: int) -> None:
    """Replace `count` logits by their log-probabilities."""
    top, mass = values[at], 0.0
    for i in range(at + 1, at + count):
        top = max(top, values[i])
    for i in range(at, at + count):
        mass += math.exp(values[i] - top)
    shift = top + math.log(mass)
    for i in range(at, at + count):
        values[i] -= shift


@fused
def _press(exchange: Record, buttons: np.ndarray, index: int, action: float) -> None:
    button = buttons[index]
    if button.choices:
        exchange.buttons[index] = int(action)
        return
    if math.isfinite(button.high - button.low):
        action = (button.low + button.high + action * (button.high - button.low)) / 2
    # Rounded as in a Gymnasium action, so that an episode is the same through `agent.act`.
    exchange.buttons.view(np.float64)[index] = np.float32(min(max(action, button.low), button.high))


@fused
def press_likeliest(state: Record, network: Network, buttons: np.ndarray, exchange: Record) -> None:
    """Press the mode of the policy in the network's first row."""
    for index in range(len(buttons)):
        at, best = output_at(network, POLICY, 0) + buttons[index].column, 0
        if exchange.masked > 0 and buttons[index].choices:
            call(linked(state).bar_illegal, exchange, index, network.values, at)
        for value in range(1, buttons[index].choices):
            if network.values[at + value] > network.values[at + best]:
                best = value
        _press(exchange, buttons, index, float(best) if buttons[index].choices else network.values[at])


@fused
def press_sample(
    state: Record, network: Network, buttons: np.ndarray, exchange: Record, action: np.ndarray
) -> float:
    """Draw `action` from the policy in the network's first row, press it, and return its log-probability."""
    values, rng, log_probability = network.values, state.rng, 0.0
    for index in range(len(buttons)):
        at, count = output_at(network, POLICY, 0) + buttons[index].column, buttons[index].choices
        if count:
            if exchange.masked:
                call(linked(state).bar_illegal, exchange, index, values, at)
            log_softmax(values, at, count)
            chosen, left = 0, uniform(rng) - math.exp(values[at])
            while left >= 0 and chosen < count - 1:
                chosen += 1
                left -= math.exp(values[at + chosen])
            while chosen and values[at + chosen] < BARRED / 2:  # Rounding left some over for the last.
                chosen -= 1
            action[index] = chosen
            log_probability += values[at + chosen]
        else:
            log_std, noise = values[output_at(network, LOG_STD, 0) + index], normal(rng)
            action[index] = values[at] + math.exp(log_std) * noise
            log_probability -= noise * noise / 2 + log_std + _LOG_ROOT_TAU
        _press(exchange, buttons, index, action[index])
    return log_probability


@fused
def score_actions(
    network: Network, buttons: np.ndarray, actions: np.ndarray, samples: np.ndarray, out: np.ndarray
) -> None:
    """Set `out[row]` to the log-probability of `actions[samples[row]]` under the policy in that row."""
    values = network.values
    for row in range(len(samples)):
        out[row] = 0.0
    for index in range(len(buttons)):
        first, count = output_at(network, POLICY, 0) + buttons[index].column, buttons[index].choices
        log_std = values[output_at(network, LOG_STD, 0) + index]
        precision = math.exp(-log_std)
        for row in range(len(samples)):
            at, action = first + row * network.pitch, actions[samples[row], index]
            if count:
                log_softmax(values, at, count)
                out[row] += values[at + int(action)]
            else:
                noise = (action - values[at]) * precision
                out[row] -= noise * noise / 2 + log_std + _LOG_ROOT_TAU


@fused
def differentiate(
    network: Network,
    deltas: np.ndarray,
    buttons: np.ndarray,
    actions: np.ndarray,
    samples: np.ndarray,
    slopes: np.ndarray,
    bonus: float,
) -> float:
    """After `score_actions`, set the deltas of sum(slopes * log-probability - bonus * entropy).

    Return the sum of the entropies.
    """
    values, entropies = network.values, 0.0
    for index in range(len(buttons)):
        first, count = output_at(network, POLICY, 0) + buttons[index].column, buttons[index].choices
        spread = output_at(network, LOG_STD, 0) + index
        log_std = values[spread]
        precision = math.exp(-log_std)
        for row in range(len(samples)):
            at, action, slope = first + row * network.pitch, actions[samples[row], index], slopes[row]
            if count:
                entropy = 0.0
                for i in range(at, at + count):
                    deltas[i] = math.exp(values[i])
                    entropy -= deltas[i] * values[i]
                for i in range(at, at + count):
                    deltas[i] *= bonus * (values[i] + entropy) - slope
                deltas[at + int(action)] += slope
            else:
                noise, entropy = (action - values[at]) * precision, log_std + _LOG_ROOT_TAU + 0.5
                deltas[at] = slope * noise * precision
                deltas[spread + row * network.pitch] = slope * (noise * noise - 1) - bonus
            entropies += entropy
    return entropies


@fused
def show_action(network: Network, buttons: np.ndarray, row: int, action: np.ndarray) -> None:
    """Write an action after the actor's last layer, where pixel control reads it: one-hot, or clipped."""
    top = network.layers[POLICY].parent
    at = output_at(network, top, row) + network.layers[top].outputs
    for i in range(0, network.layers[POLICY].outputs, WIDTH):
        store(network.values, at + i, splat(0.0))
    for index in range(len(buttons)):
        button = buttons[index]
        if button.choices:
            network.values[at + button.column + int(action[index])] = 1.0
        else:
            network.values[at + button.column] = min(max(action[index], -1.0), 1.0)


@fused
def pull_back(
    network: Network, anchor: Network, deltas: np.ndarray, buttons: np.ndarray, rows: int, weight: float
) -> float:
    """Return the sum over rows of KL(anchor's policy || network's), and set the deltas of `weight` times it.

    The two have the same standard deviations.
    """
    values, old, divergence = network.values, anchor.values, 0.0
    for index in range(len(buttons)):
        first, count = output_at(network, POLICY, 0) + buttons[index].column, buttons[index].choices
        precision = math.exp(-2 * old[output_at(network, LOG_STD, 0) + index])
        for at in range(first, first + rows * network.pitch, network.pitch):
            if count:
                log_softmax(values, at, count)
                log_softmax(old, at, count)
                for i in range(at, at + count):
                    deltas[i] = weight * (math.exp(values[i]) - math.exp(old[i]))
                    divergence += math.exp(old[i]) * (old[i] - values[i])
            else:
                deltas[at] = weight * precision * (values[at] - old[at])
                divergence += precision * (values[at] - old[at]) ** 2 / 2
    return divergence


@fused
def bound_log_std(network: Network, buttons: np.ndarray, lowest: float) -> None:
    """Keep the Gaussians from narrowing so far that the policy forgets the states it no longer visits."""
    first = network.layers[LOG_STD].biases
    for at in range(first, first + len(buttons)):
        if network.weights[at] > MAX_LOG_STD:
            raise Diverged("a button's log standard deviation has passed 20")
        network.weights[at] = max(network.weights[at], lowest)

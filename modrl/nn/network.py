"""A tree of dense layers: its forward and backward passes, and Adam.

All activations of one sample lie side by side in a row of `values`, starting with the inputs, and
`deltas` holds the loss's derivatives in the same places. A route is a set of layers, as a bit mask.
"""

import math
from typing import NamedTuple

import numpy as np

from modrl.compiled import Record, fused, helper, record
from modrl.compiled.vectors import WIDTH, load, maximum, multiply_add, splat, sqrt, store, total
from modrl.errors import RunError
from modrl.nn.matrices import multiply, multiply_row, tanh, transpose

BLOCK = 64
"""The most samples in one pass. Larger minibatches add up the gradients of several."""

# The heads' places among the layers. Hidden layers follow, each before the one that feeds it.
LOG_STD, POLICY, VALUE, REPLAY_VALUE, REWARD, CONTROL = range(6)

_LAYER_FIELDS = [
    "route",  # This layer and all that it depends on. 0 for a head that the network lacks.
    "parent",  # The layer that feeds it, or -1.
    "source",  # Where its inputs start in a row of `values`.
    "inputs",
    "target",  # Where its outputs start.
    "outputs",  # Padded to whole registers. The padding's weights are zero, and stay so.
    "tanh",
    "weights",  # Where its weights start: a row of `pitch` numbers per input, then the biases.
    "biases",
    "pitch",
    "steps",  # Adam's steps so far.
]
LAYER = record(*((name, "i8") for name in _LAYER_FIELDS))

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-5
MAX_WEIGHT = 1e4


class Diverged(RunError):
    """Learning has left the range of sensible numbers."""


class Network(NamedTuple):
    """What a forward pass needs. `values` has BLOCK rows of `pitch` numbers."""

    layers: np.ndarray
    weights: np.ndarray
    values: np.ndarray
    pitch: int


class Optimiser(NamedTuple):
    """What learning adds: `deltas` is laid out as `values`, and the next three as `weights`."""

    deltas: np.ndarray
    gradients: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    transposed: np.ndarray
    zeros: np.ndarray


@fused
def output_at(network: Network, head: int, row: int) -> int:
    """Return the index of a head's first output for one sample, in `values` and in `deltas`."""
    return row * network.pitch + network.layers[head].target


@fused
def feed(network: Network, row: int, inputs: np.ndarray, sample: int) -> None:
    """Copy `inputs[sample]`, whose length is whole registers, into a row of the network."""
    width = inputs.shape[1]
    for i in range(0, width, WIDTH):
        store(network.values, row * network.pitch + i, load(inputs, sample * width + i))


@helper
def forward(network: Network, route: int, rows: int) -> None:
    """Compute the outputs of the layers on `route`, for the first `rows` samples."""
    layers, weights, values, pitch = network
    for index in range(len(layers) - 1, -1, -1):
        if route >> index & 1:
            layer = layers[index]
            out, given = (values, layer.target, pitch), (values, layer.source, pitch)
            matrix, biases = (weights, layer.weights, layer.pitch), (weights, layer.biases, 0)
            if rows == 1:
                multiply_row(out, biases, given, matrix, layer.outputs, layer.inputs)
            else:
                multiply(out, biases, given, 1, matrix, rows, layer.outputs, layer.inputs)
            if layer.tanh:
                for first in range(layer.target, layer.target + rows * pitch, pitch):
                    for at in range(first, first + layer.outputs, WIDTH):
                        store(values, at, tanh(load(values, at)))


@helper
def backward(network: Network, optimiser: Optimiser, route: int, rows: int, add: bool) -> None:
    """Turn the heads' deltas into gradients for the layers on `route`. With `add`, keep what is there."""
    layers, weights, values, pitch = network
    deltas, gradients = optimiser.deltas, optimiser.gradients
    nothing, reached = (optimiser.zeros, 0, 0), 0
    for index in range(len(layers)):
        if not route >> index & 1:
            continue
        layer = layers[index]
        squashed, outputs = layer.tanh, layer.outputs
        for j in range(0, outputs, WIDTH):
            column = load(gradients, layer.biases + j) if add else splat(0.0)
            for at in range(layer.target + j, layer.target + j + rows * pitch, pitch):
                delta = load(deltas, at)
                if squashed:
                    delta -= delta * load(values, at) * load(values, at)
                    store(deltas, at, delta)
                column += delta
            store(gradients, layer.biases + j, column)
        own, slopes = (deltas, layer.target, pitch), (gradients, layer.weights, layer.pitch)
        given = (values, layer.source, 1)
        multiply(slopes, slopes if add else nothing, given, pitch, own, layer.inputs, outputs, rows)
        if layer.parent >= 0:
            width = layers[layer.parent].outputs
            turned = (optimiser.transposed, 0, width + WIDTH)
            transpose(turned, (weights, layer.weights, layer.pitch), width, outputs)
            below = (deltas, layer.source, pitch)
            start = below if reached >> layer.parent & 1 else nothing
            multiply(below, start, own, 1, turned, rows, width, outputs)
            reached |= 1 << layer.parent


@helper
def descend(network: Network, optimiser: Optimiser, route: int, rate: float, max_gradient: float) -> None:
    """Scale the gradient on `route` down to a norm of `max_gradient`, and take a step of Adam."""
    layers, square = network.layers, 0.0
    for index in range(len(layers)):
        if route >> index & 1:
            vector = splat(0.0)
            for at in range(layers[index].weights, layers[index].biases + layers[index].outputs, WIDTH):
                gradient = load(optimiser.gradients, at)
                vector += gradient * gradient
            square += total(vector)
    if not math.isfinite(square):
        raise Diverged("a gradient is NaN or infinite")
    scale = min(1.0, max_gradient / (math.sqrt(square) + 1e-6))
    for index in range(len(layers)):
        if route >> index & 1:
            _adam(layers[index], network.weights, optimiser, scale, rate)


@fused
def _adam(layer: Record, weights: np.ndarray, optimiser: Optimiser, scale: float, rate: float) -> None:
    layer.steps += 1
    unbias = math.sqrt(1.0 - BETA2 ** float(layer.steps))
    step, epsilon = splat(-rate * unbias / (1.0 - BETA1 ** float(layer.steps))), splat(EPSILON * unbias)
    # Moments of idle weights would decay to subnormal numbers, which some processors are slow with.
    tiny, energy = splat(1e-20), splat(0.0)
    for at in range(layer.weights, layer.biases + layer.outputs, WIDTH):
        gradient = load(optimiser.gradients, at) * splat(scale)
        mean = multiply_add(load(optimiser.means, at), splat(BETA1), gradient * splat(1 - BETA1))
        square = multiply_add(
            load(optimiser.squares, at), splat(BETA2), gradient * gradient * splat(1 - BETA2)
        )
        mean, square = mean + tiny - tiny, maximum(square, tiny)
        weight = multiply_add(mean / (sqrt(square) + epsilon), step, load(weights, at))
        store(optimiser.means, at, mean)
        store(optimiser.squares, at, square)
        store(weights, at, weight)
        energy = multiply_add(weight, weight, energy)
    if not total(energy) < MAX_WEIGHT**2:
        raise Diverged("the norm of a layer's weights has passed 10,000")

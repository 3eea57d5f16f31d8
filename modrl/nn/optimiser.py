"""How a network learns: the backward pass, and Adam."""

import math
from typing import NamedTuple

import numpy as np

from modrl.compiled import Record, fused, helper
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import WIDTH, load, maximum, multiply_add, splat, sqrt, store, total
from modrl.errors import RunError
from modrl.nn.matrices import multiply, transpose
from modrl.nn.network import NORMED, TANH, Network
from modrl.nn.norm import denormalise

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-5
MAX_WEIGHT = 1e4


class Diverged(RunError):
    """Learning has left the range of sensible numbers."""


class Optimiser(NamedTuple):
    """What learning adds.

    `deltas` holds the loss's derivatives, laid out as `values`. The next three are laid out as `weights`.
    """

    deltas: np.ndarray
    gradients: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    transposed: np.ndarray
    zeros: np.ndarray


def new_optimiser(network: Network) -> Optimiser:
    layers, size = network.layers, len(network.weights)
    turned = [layer.outputs * (layers[layer.parent].outputs + WIDTH) for layer in layers if layer.parent >= 0]
    sizes = [len(network.values), size, size, size, max(turned, default=0), layers["outputs"].max()]
    return Optimiser(*map(aligned_zeros, sizes))


@helper
def backward(network: Network, optimiser: Optimiser, route: int, rows: int, add: bool) -> None:
    """Turn the outputs' deltas into gradients for the layers on `route`. With `add`, keep what is there."""
    layers, weights, values, pitch = network
    deltas, gradients = optimiser.deltas, optimiser.gradients
    nothing, reached = (optimiser.zeros, 0, 0), 0
    for index in range(len(layers)):
        if not route >> index & 1:
            continue
        layer = layers[index]
        squashed, outputs = layer.activation == TANH, layer.outputs
        if layer.activation == NORMED:
            denormalise(deltas, values, layer.target, pitch, rows, outputs)
        for j in range(0, outputs, WIDTH):
            column = load(gradients, layer.biases + j) if add else splat(0.0)
            for at in range(layer.target + j, layer.target + j + rows * pitch, pitch):
                delta = load(deltas, at)
                if squashed:
                    delta -= delta * load(values, at) * load(values, at)
                    store(deltas, at, delta)
                column += delta
            store(gradients, layer.biases + j, column)
        if layer.sparse:
            continue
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
def descend(
    network: Network, optimiser: Optimiser, route: int, rate: float, max_gradient: float, decay: float
) -> None:
    """Scale the gradient on `route` down to a norm of `max_gradient`, and take a step of Adam.

    Every weight also shrinks by the share `rate * decay`.
    """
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
            _adam(layers[index], network.weights, optimiser, scale, rate, decay)


@fused
def _adam(
    layer: Record, weights: np.ndarray, optimiser: Optimiser, scale: float, rate: float, decay: float
) -> None:
    layer.steps += 1
    unbias = math.sqrt(1.0 - BETA2 ** float(layer.steps))
    step, epsilon = splat(-rate * unbias / (1.0 - BETA1 ** float(layer.steps))), splat(EPSILON * unbias)
    # Moments of idle weights would decay to subnormal numbers, which some processors are slow with.
    tiny, energy, kept = splat(1e-20), splat(0.0), splat(1.0 - rate * decay)
    for at in range(layer.weights, layer.biases + layer.outputs, WIDTH):
        gradient = load(optimiser.gradients, at) * splat(scale)
        mean = multiply_add(load(optimiser.means, at), splat(BETA1), gradient * splat(1 - BETA1))
        square = multiply_add(
            load(optimiser.squares, at), splat(BETA2), gradient * gradient * splat(1 - BETA2)
        )
        mean, square = mean + tiny - tiny, maximum(square, tiny)
        weight = multiply_add(mean / (sqrt(square) + epsilon), step, load(weights, at) * kept)
        store(optimiser.means, at, mean)
        store(optimiser.squares, at, square)
        store(weights, at, weight)
        energy = multiply_add(weight, weight, energy)
    if not total(energy) < MAX_WEIGHT**2:
        raise Diverged("the norm of a layer's weights has passed 10,000")


@fused
def follow(average: np.ndarray, weights: np.ndarray, share: float) -> None:
    """Move a running average of the weights a share of the way to them."""
    for at in range(0, len(weights), WIDTH):
        store(
            average, at, multiply_add(load(weights, at) - load(average, at), splat(share), load(average, at))
        )

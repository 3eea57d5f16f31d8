"""A tree of dense layers: what it is made of, and its forward pass.

All activations of one sample lie side by side in a row of `values`, starting with the inputs. Each
layer comes before the one that feeds it. A route is a set of layers, as a bit mask.
"""

from typing import NamedTuple

import numpy as np

from modrl.compiled import fused, kernel, record
from modrl.compiled.links import LINK, Bound, Owner, call
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import WIDTH, load, store
from modrl.nn.matrices import multiply, multiply_row, tanh
from modrl.nn.norm import normalise

BLOCK = 64
"""The most samples in one pass. Larger minibatches add up the gradients of several."""

LINEAR, TANH, NORMED = range(3)
"""The activations. NORMED is `modrl.nn.norm`."""

_LAYER_FIELDS = [
    "route",  # This layer and all that it depends on. 0 for a place with no layer.
    "parent",  # The layer that feeds it, or -1.
    "source",  # Where its inputs start in a row of `values`.
    "inputs",
    "target",  # Where its outputs start.
    "outputs",  # Padded to whole registers. The padding's weights are zero, and stay so.
    "activation",
    "sparse",  # Whether the caller sums its weights' rows and their gradients, with `modrl.nn.sparse`.
    "weights",  # Where its weights start: a row of `pitch` numbers per input, then the biases.
    "biases",
    "pitch",
    "steps",  # Adam's steps so far.
]
LAYER = record(*((name, "i8") for name in _LAYER_FIELDS), ("forward", LINK))


class Network(NamedTuple):
    """What a forward pass needs. `values` has a row of `pitch` numbers for each sample."""

    layers: np.ndarray
    weights: np.ndarray
    values: np.ndarray
    pitch: int


def with_own_values(network: Network, rows: int) -> Network:
    """Return a network that shares this one's weights, and can pass `rows` samples while this one works."""
    return network._replace(values=aligned_zeros(rows * network.pitch))


@fused
def output_at(network: Network, layer: int, row: int) -> int:
    """Return the index of a layer's first output for one sample, in `values`."""
    return row * network.pitch + network.layers[layer].target


@fused
def feed(network: Network, row: int, inputs: np.ndarray, sample: int) -> None:
    """Copy `inputs[sample]`, whose length is whole registers, into a row of the network."""
    width = inputs.shape[1]
    for i in range(0, width, WIDTH):
        store(network.values, row * network.pitch + i, load(inputs, sample * width + i))


def link_forward(network: Network) -> Owner:
    """Make a network's layers ready for `linked_forward`, for as long as the result is kept.

    Through a link, the pass is compiled once, and not again within each kernel that uses it.
    """
    (owner := Owner()).link(network.layers[0], "forward", Bound(forward, network, 0, 0))
    return owner


@fused
def linked_forward(network: Network, route: int, rows: int) -> None:
    """Call `forward` from compiled code."""
    call(network.layers[0].forward, network, route, rows)


@kernel
def forward(network: Network, route: int, rows: int) -> None:
    """Compute the outputs of the layers on `route`, for the first `rows` samples."""
    layers, weights, values, pitch = network
    for index in range(len(layers) - 1, -1, -1):
        if route >> index & 1:
            layer = layers[index]
            out, given = (values, layer.target, pitch), (values, layer.source, pitch)
            matrix, biases = (weights, layer.weights, layer.pitch), (weights, layer.biases, 0)
            if layer.sparse:
                pass
            elif rows == 1:
                multiply_row(out, biases, given, matrix, layer.outputs, layer.inputs)
            else:
                multiply(out, biases, given, 1, matrix, rows, layer.outputs, layer.inputs)
            if layer.activation == NORMED:
                normalise(values, layer.target, pitch, rows, layer.outputs)
            elif layer.activation == TANH:
                for first in range(layer.target, layer.target + rows * pitch, pitch):
                    for at in range(first, first + layer.outputs, WIDTH):
                        store(values, at, tanh(load(values, at)))

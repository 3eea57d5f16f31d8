"""The activation NORMED: layer normalisation with no gain or offset, and then ReLU.

A layer of n such units takes `room(n)` numbers in a row of `values`: its outputs, the same before ReLU, and
one over their standard deviation. n is whole registers, as padding would count toward the mean.
"""

import numpy as np

from modrl.compiled import helper, short_loops
from modrl.compiled.vectors import WIDTH, load, maximum, minimum, multiply_add, splat, sqrt, store, total

EPSILON = 1e-5


def room(units: int) -> int:
    return 2 * units + WIDTH


@helper
def normalise(values: np.ndarray, target: int, pitch: int, rows: int, units: int) -> None:
    short_loops()
    share, zero = splat(1 / units), splat(0.0)
    for first in range(target, target + rows * pitch, pitch):
        sums = squares = zero
        for at in range(first, first + units, WIDTH):
            x = load(values, at)
            sums, squares = sums + x, multiply_add(x, x, squares)
        mean = splat(total(sums)) * share
        variance = maximum(splat(total(squares)) * share - mean * mean, zero)
        store(values, first + units, mean)
        store(values, first + 2 * units, splat(1.0) / sqrt(variance + splat(EPSILON)))
    # A second loop, so that the processor need not wait for each row's square root.
    for first in range(target, target + rows * pitch, pitch):
        mean, scale = load(values, first + units), load(values, first + 2 * units)
        for at in range(first, first + units, WIDTH):
            x = (load(values, at) - mean) * scale
            store(values, at + units, x)
            store(values, at, maximum(x, zero))


@helper
def denormalise(
    deltas: np.ndarray, values: np.ndarray, target: int, pitch: int, rows: int, units: int
) -> None:
    """Turn the derivatives for the outputs of `normalise` into those for its inputs."""
    short_loops()
    share = splat(1 / units)
    for first in range(target, target + rows * pitch, pitch):
        sums = products = splat(0.0)
        for at in range(first, first + units, WIDTH):
            output = load(values, at)
            delta = load(deltas, at) * minimum(output * splat(1e30), splat(1.0))
            sums, products = sums + delta, multiply_add(delta, output, products)
            store(deltas, at, delta)
        mean, slope = splat(total(sums)) * share, splat(total(products)) * share
        scale = load(values, first + 2 * units)
        for at in range(first, first + units, WIDTH):
            store(
                deltas, at, (load(deltas, at) - multiply_add(load(values, at + units), slope, mean)) * scale
            )

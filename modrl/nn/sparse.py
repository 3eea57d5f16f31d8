"""A first layer whose inputs are mostly zero. A sample lists the others as entries.

An entry is two words: where that input's row of weights starts, and then the input's value as a float32.
"""

from typing import Any

import numpy as np

from modrl.compiled import fused, short_loops
from modrl.compiled.memory import reinterpret
from modrl.compiled.vectors import WIDTH, Vector, load, multiply_add, splat, store

_WIDE = 4 * WIDTH


@fused
def put(entries: np.ndarray, at: int, row: int, value: Any) -> int:
    """Write an entry at the word `at`, and return where the next goes. One of value 0 is overwritten."""
    reinterpret(entries, np.uint32)[np.uint64(at)] = row
    entries[np.uint64(at + 1)] = value
    return at + 2 * (value != 0)


@fused
def add_rows(out: np.ndarray, start: np.ndarray, weights: np.ndarray, entries: np.ndarray) -> None:
    """Set `out` to `start`, plus each entry's value times its row of weights."""
    short_loops()
    rows, wide = reinterpret(entries, np.uint32), len(out) - len(out) % _WIDE
    for j in range(0, wide, _WIDE):
        a, b = load(start, j), load(start, j + WIDTH)
        c, d = load(start, j + 2 * WIDTH), load(start, j + 3 * WIDTH)
        for i in range(0, len(entries), 2):
            at, x = rows[np.uint64(i)] + j, splat(entries[np.uint64(i + 1)])
            a, b = multiply_add(x, load(weights, at), a), multiply_add(x, load(weights, at + WIDTH), b)
            c = multiply_add(x, load(weights, at + 2 * WIDTH), c)
            d = multiply_add(x, load(weights, at + 3 * WIDTH), d)
        store(out, j, a)
        store(out, j + WIDTH, b)
        store(out, j + 2 * WIDTH, c)
        store(out, j + 3 * WIDTH, d)
    for j in range(wide, len(out), WIDTH):
        a = load(start, j)
        for i in range(0, len(entries), 2):
            a = multiply_add(splat(entries[i + 1]), load(weights, rows[i] + j), a)
        store(out, j, a)


@fused
def add_gradients(gradients: np.ndarray, deltas: np.ndarray, entries: np.ndarray) -> None:
    """Add each entry's value times `deltas` to its row of the gradients."""
    short_loops()
    rows, wide = reinterpret(entries, np.uint32), len(deltas) - len(deltas) % _WIDE
    for j in range(0, wide, _WIDE):
        a, b = load(deltas, j), load(deltas, j + WIDTH)
        c, d = load(deltas, j + 2 * WIDTH), load(deltas, j + 3 * WIDTH)
        for i in range(0, len(entries), 2):
            at, x = rows[np.uint64(i)] + j, splat(entries[np.uint64(i + 1)])
            _add(gradients, at, x, a)
            _add(gradients, at + WIDTH, x, b)
            _add(gradients, at + 2 * WIDTH, x, c)
            _add(gradients, at + 3 * WIDTH, x, d)
    for j in range(wide, len(deltas), WIDTH):
        for i in range(0, len(entries), 2):
            _add(gradients, rows[i] + j, splat(entries[i + 1]), load(deltas, j))


@fused
def _add(array: np.ndarray, at: int, a: Vector, b: Vector) -> None:
    store(array, at, multiply_add(a, b, load(array, at)))

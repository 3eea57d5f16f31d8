"""Products of small float32 matrices, which stay in registers where a BLAS call would cost more."""

from typing import TypeAlias

import numpy as np

from modrl.compiled import fused, helper
from modrl.compiled.vectors import (
    WIDTH,
    Vector,
    interleave,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
)

Matrix: TypeAlias = tuple[np.ndarray, int, int]
"""A flat array, the index of the matrix's first number in it, and the distance from row to row."""

TILE = 4
"""Products work on this many rows at once."""


@fused
def tanh(x: Vector) -> Vector:
    """Return tanh(x) to within 5e-6, as a ratio of polynomials that was fitted on [-6.5, 6.5]."""
    x = minimum(maximum(x, splat(-6.5)), splat(6.5))
    square = x * x
    above = _cubic(square, 0.12382298, 2.3484887e-3, 4.272546e-6)
    return x * above / _cubic(square, 0.45715228, 0.021405121, 1.5015856e-4)


@fused
def _cubic(x: Vector, first: float, second: float, third: float) -> Vector:
    """Return 1 + first * x + second * x**2 + third * x**3."""
    inner = multiply_add(multiply_add(x, splat(third), splat(second)), x, splat(first))
    return multiply_add(inner, x, splat(1.0))


@fused
def _riffle(rows: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """Interleave the two halves of an 8 x 8 block, as in shuffling cards. Three times transposes it."""
    top = interleave(rows[0], rows[4]) + interleave(rows[1], rows[5])
    return top + interleave(rows[2], rows[6]) + interleave(rows[3], rows[7])


@fused
def transpose(out: Matrix, matrix: Matrix, rows: int, columns: int) -> None:
    """Set out[j, i] = matrix[i, j]. Both sizes are multiples of WIDTH."""
    for i in range(0, rows, WIDTH):
        for j in range(0, columns, WIDTH):
            block = _riffle(_riffle(_riffle(_load_tile(matrix, i, j) + _load_tile(matrix, i + TILE, j))))
            _store_tile(out, j, i, block[:4])
            _store_tile(out, j + TILE, i, block[4:])


@fused
def _spread(array: np.ndarray, index: int) -> Vector:
    return splat(array[np.uint64(index)])  # An unsigned index needs no check for counting from the end.


@fused
def _load_tile(matrix: Matrix, row: int, column: int) -> tuple[Vector, ...]:
    array, at, pitch = matrix
    at += row * pitch + column
    return load(array, at), load(array, at + pitch), load(array, at + 2 * pitch), load(array, at + 3 * pitch)


@fused
def _store_tile(matrix: Matrix, row: int, column: int, tile: tuple[Vector, ...]) -> None:
    array, at, pitch = matrix
    at += row * pitch + column
    store(array, at, tile[0])
    store(array, at + pitch, tile[1])
    store(array, at + 2 * pitch, tile[2])
    store(array, at + 3 * pitch, tile[3])


@fused
def _spread_tile(array: np.ndarray, at: int, pitch: int) -> tuple[Vector, ...]:
    first, second = _spread(array, at), _spread(array, at + pitch)
    return first, second, _spread(array, at + 2 * pitch), _spread(array, at + 3 * pitch)


@fused
def _add_products(sums: tuple[Vector, ...], tile: tuple[Vector, ...], vector: Vector) -> tuple[Vector, ...]:
    first, second = multiply_add(tile[0], vector, sums[0]), multiply_add(tile[1], vector, sums[1])
    return first, second, multiply_add(tile[2], vector, sums[2]), multiply_add(tile[3], vector, sums[3])


@helper
def multiply(
    out: Matrix, start: Matrix, a: Matrix, a_step: int, b: Matrix, rows: int, columns: int, depth: int
) -> None:
    """Set out[i, j] = start[i, j] + sum over k < depth of a[i, k] * b[k, j].

    `a_step` is the distance from column to column of `a`, so `a` may be a transpose. `columns` is a
    multiple of WIDTH, and `rows` is rounded up to a multiple of TILE.
    """
    (left, left_at, left_pitch), (right, right_at, right_pitch) = a, b
    for j in range(0, columns - WIDTH, 2 * WIDTH):
        for i in range(0, rows, TILE):
            near, far = _load_tile(start, i, j), _load_tile(start, i, j + WIDTH)
            for k in range(depth):
                tile = _spread_tile(left, left_at + i * left_pitch + k * a_step, left_pitch)
                near = _add_products(near, tile, load(right, right_at + k * right_pitch + j))
                far = _add_products(far, tile, load(right, right_at + k * right_pitch + j + WIDTH))
            _store_tile(out, i, j, near)
            _store_tile(out, i, j + WIDTH, far)
    if columns % (2 * WIDTH):
        j = columns - WIDTH
        for i in range(0, rows, TILE):
            near = _load_tile(start, i, j)
            for k in range(depth):
                tile = _spread_tile(left, left_at + i * left_pitch + k * a_step, left_pitch)
                near = _add_products(near, tile, load(right, right_at + k * right_pitch + j))
            _store_tile(out, i, j, near)


@fused
def multiply_row(out: Matrix, start: Matrix, a: Matrix, b: Matrix, columns: int, depth: int) -> None:
    """`multiply` for one row. It adds in the same order, so the two agree to the last bit."""
    right, right_at, right_pitch = b
    wide = columns - columns % (TILE * WIDTH)
    for j in range(0, wide, TILE * WIDTH):
        sums = _load_tile((start[0], start[1], WIDTH), 0, j)
        for k in range(depth):
            tile = _load_tile((right, right_at + k * right_pitch, WIDTH), 0, j)
            sums = _add_products(sums, tile, _spread(a[0], a[1] + k))
        _store_tile((out[0], out[1], WIDTH), 0, j, sums)
    for j in range(wide, columns, WIDTH):
        vector = load(start[0], start[1] + j)
        for k in range(depth):
            vector = multiply_add(
                _spread(a[0], a[1] + k), load(right, right_at + k * right_pitch + j), vector
            )
        store(out[0], out[1] + j, vector)

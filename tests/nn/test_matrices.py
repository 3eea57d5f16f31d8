"""The vector code, against NumPy."""

import numpy as np
import pytest

from modrl.compiled.vectors import load, store
from modrl.nn.matrices import multiply, multiply_row, tanh, transpose


def test_tanh_is_close_everywhere():
    x = np.linspace(-12, 12, 4000, dtype=np.float32)
    y = np.zeros_like(x)
    for at in range(0, len(x), 8):
        store(y, at, tanh(load(x, at)))
    assert abs(y - np.tanh(x.astype(float))).max() < 5e-6


def random_matrices(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype(np.float32) for shape in shapes]


def flat(matrix):
    return matrix.reshape(-1), 0, matrix.shape[1]


@pytest.mark.parametrize(("columns", "depth"), [(8, 1), (16, 5), (40, 33)])
def test_a_product_is_right_and_the_same_for_one_row(columns, depth):
    out, row, start, a, b = random_matrices(*[(8, columns)] * 3, (8, depth), (depth, columns))
    multiply(flat(out), flat(start), flat(a), 1, flat(b), 8, columns, depth)
    multiply_row(flat(row), flat(start), flat(a), flat(b), columns, depth)
    np.testing.assert_allclose(out, start + a @ b, atol=1e-5)
    assert np.array_equal(row[0], out[0])


def test_transpose():
    out, matrix = random_matrices((24, 16), (16, 24))
    transpose(flat(out), flat(matrix), 16, 24)
    assert np.array_equal(out, matrix.T)

"""A network that is no policy: 8 inputs, 8 tanh units and 8 outputs."""

import numpy as np
import pytest

from modrl.compiled.memory import aligned_zeros
from modrl.nn.network import BLOCK, LAYER, Network, forward, with_own_values
from modrl.nn.optimiser import Diverged, backward, descend, new_optimiser

BOTH, PITCH = 0b11, 24


@pytest.fixture
def network():
    layers = np.zeros(2, LAYER)
    layers["inputs"] = layers["outputs"] = layers["pitch"] = 8
    layers["route"], layers["parent"], layers["activation"] = (BOTH, 0b10), (1, -1), (0, 1)
    layers["source"], layers["target"] = (8, 0), (16, 8)
    layers["weights"], layers["biases"] = (0, 80), (64, 144)
    network = Network(layers, aligned_zeros(160), aligned_zeros(BLOCK * PITCH), PITCH)
    random = np.random.default_rng(0)
    network.weights[:] = random.normal(0, 0.3, 160)
    rows(network.values)[:, :8] = random.normal(size=(BLOCK, 8))
    return network


def rows(values):
    return values.reshape(-1, PITCH)


def test_a_network_with_its_own_values_shares_only_the_weights(network):
    player, before = with_own_values(network, 1), network.values.copy()
    network.weights[:] *= 2
    player.values[:8] = 0.5
    forward(player, BOTH, 1)
    last, first = network.weights.reshape(2, 10, 8)
    expected = np.tanh(np.full(8, 0.5) @ first[:8] + first[8]) @ last[:8] + last[8]
    assert player.values[16:] == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(network.values, before)


def test_it_learns_a_function(network):
    optimiser, values = new_optimiser(network), rows(network.values)
    for _ in range(1000):
        forward(network, BOTH, BLOCK)
        rows(optimiser.deltas)[:, 16:] = errors = values[:, 16:] - np.tanh(values[:, 7::-1])
        backward(network, optimiser, BOTH, BLOCK, False)
        descend(network, optimiser, BOTH, 0.01, 1.0, 0.0)
    assert abs(errors).mean() < 0.03


def test_a_gradient_that_is_not_finite_leaves_the_weights_alone(network):
    optimiser, before = new_optimiser(network), network.weights.copy()
    optimiser.gradients[3] = np.inf
    with pytest.raises(Diverged):
        descend(network, optimiser, BOTH, 0.01, 1.0, 0.0)
    assert np.array_equal(network.weights, before)

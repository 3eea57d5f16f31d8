"""Opening a run on a game that is no longer the one that it was trained on."""

import random
import warnings

import gymnasium
import numpy as np
import pytest
from environments import Corridor
from gymnasium.envs.toy_text import FrozenLakeEnv

import modrl

WALLS = [(0, 1), (2, 3)]


class Walled(Corridor):
    def step(self, action):
        return super().step(action + len(WALLS))


class Lucky(Corridor):
    def reset(self, *, seed=None, options=None):
        self.prize = random.SystemRandom().random()
        return super().reset(seed=seed)


class Grid(Corridor):
    def __init__(self, shape):
        super().__init__()
        self.observation_space = gymnasium.spaces.Box(0, 1, shape)

    def reset(self, *, seed=None, options=None):
        return np.zeros(self.observation_space.shape, np.float32), {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


def register(kind, **options):
    gymnasium.registry.pop("Mine-v0", None)
    gymnasium.register("Mine-v0", kind, kwargs=options, max_episode_steps=20)


def warnings_on_opening():
    with warnings.catch_warnings(record=True, action="always") as caught:
        modrl.load("run")
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("kind", "first", "second", "name"),
    [
        (FrozenLakeEnv, {"desc": ["SH", "HF", "FG"]}, {"desc": ["SH", "HH", "FG"]}, "desc"),
        (Corridor, {"prize": 0.3}, {"prize": 0.4}, "what the same seeds"),
    ],
)
def test_another_map_at_registration_is_told(folder, monkeypatch, kind, first, second, name):
    monkeypatch.setattr("modrl.adapters.gymnasium.traits._SECONDS", 10)
    register(kind, **first)
    modrl.train("Mine-v0", steps=5, out="run")
    assert not warnings_on_opening()
    register(kind, **second)
    assert f"differs from the game that this agent was trained on (in {name}" in warnings_on_opening()


def test_another_map_in_a_global_is_told(folder, monkeypatch):
    register(Walled)
    modrl.train("Mine-v0", steps=5, out="run")
    monkeypatch.setitem(globals(), "WALLS", [(0, 1), (2, 4)])
    assert "(in WALLS)" in warnings_on_opening()


def test_a_game_that_ignores_its_seed_raises_no_alarm(folder):
    register(Lucky)
    modrl.train("Mine-v0", steps=5, out="run")
    assert not warnings_on_opening()


@pytest.mark.parametrize(("shape", "words"), [((3, 2), r"the shape \(3, 2\)"), ((6,), "a single row")])
def test_an_observation_of_another_shape_is_refused(folder, shape, words):
    register(Grid, shape=(2, 3))
    agent = modrl.train("Mine-v0", steps=5, out="run")
    assert modrl.load("run").steps == 5
    message = rf"had the shape \(2, 3\), and has {words}"
    with pytest.raises(modrl.InputError, match=message):
        modrl.load("run", env=Grid(shape))
    with pytest.raises(modrl.InputError, match=message):
        modrl.evaluate(agent, 1, options={"shape": shape})

import random
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import modrl
from modrl.adapters.gymnasium import probing, traits
from modrl.checks.report import check
from modrl.modules import sampling


class Costly(gymnasium.Env):
    """Each step takes `cost` seconds of a pretended clock, and draws from the global generators."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    now, cost, steps, open = 0.0, 0.0, 0, 0

    def __init__(self):
        Costly.open += 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, "f4"), {}

    def step(self, action):
        Costly.now += Costly.cost
        Costly.steps += 1
        return np.array([random.random() + np.random.random()], "f4"), 1.0, False, False, {}

    def close(self):
        Costly.open -= 1


@pytest.fixture
def costing(monkeypatch):
    for module in sampling, probing, traits:
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: Costly.now))
    monkeypatch.setitem(
        gymnasium.registry, "Costly-v0", gymnasium.envs.registration.EnvSpec("Costly-v0", Costly)
    )

    def config(cost):
        Costly.now, Costly.cost, Costly.steps, Costly.open = 0.0, cost, 0, 0
        return modrl.load_config("Costly-v0", {"values": "table"})

    return config


@pytest.mark.parametrize(("cost", "steps"), [(0.001, 1250), (0.01, 312), (0.04, 78), (2.0, 4)])
def test_a_slow_game_is_sampled_for_a_few_seconds(costing, cost, steps):
    with pytest.warns(UserWarning, match=f"from {steps:,} random steps.*learner.ranges"):
        modrl.train(costing(cost), steps=0)
    assert (
        steps <= Costly.steps < steps + 40 + 2.1 / cost
    )  # The adapter probes for 2 seconds and a few steps.


def test_a_fast_game_gets_the_whole_sample_and_the_global_generators_are_left_alone(costing):
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    modrl.train(modrl.load_config(costing(0.0005), {"learner": {"ranges": {"obs0": [0, 2]}}}), steps=0)
    probed, agent = Costly.steps, modrl.train(costing(0.0005), steps=0)
    assert 5000 <= Costly.steps - probed < 5003
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])
    random.random()
    assert modrl.train(costing(0), steps=0).config.learner["ranges"] == agent.config.learner["ranges"]


def test_a_game_that_slows_down_is_left_in_time(costing):
    costing(0)
    for step in sampling.within(5000, 4):
        Costly.now += step >= 1300
    assert Costly.now == 8


def test_one_step_that_compiles_does_not_shorten_a_sample(costing):
    costing(0)
    for step in sampling.within(5000, 4):
        Costly.now += 60 * (step == 2)
    assert step == 4999


@pytest.mark.filterwarnings("ignore:this game is slow")
def test_check_plays_a_slow_game_for_seconds_and_closes_it(costing):
    report = check(costing(0.05))
    assert Costly.now < 20 and report.sampled_steps >= 40
    assert not report.findings
    assert Costly.open == 0

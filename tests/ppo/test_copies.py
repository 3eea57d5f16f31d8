"""A policy learner after a copy, a pickle, or a change to its game."""

import copy
import pickle

import numpy as np
import pytest

import modrl
from modrl.catalog import make_agent

KINDS = ["ppo", "ppo-aux", "unreal"]
GAME = """
import modrl

def reset(state, rng):
    state.x = modrl.below(rng, 5)

def step(state, buttons, signals, rng):
    state.x = (state.x + buttons.go + modrl.below(rng, 2)) % 5
    signals.reward += state.x
    return modrl.RUNNING

def observe(state, features):
    features.x, features.wave = state.x, state.x ** 0.5
    {more}

game = modrl.Game(
    state=[("x", int)], features={features}, buttons={{"go": modrl.Button()}}, signals={signals},
    reset=reset, step=step, observe=observe, max_steps=30,
)
"""
X, WAVE = "'x': modrl.Feature(0, 4, whole=True)", "'wave': modrl.Feature(0, 2)"
NEW = "'new': modrl.Feature(0, 9)"


def small(kind, game="fruit"):
    learner = {"kind": kind, "envs": 3, "rollout_steps": 40, "minibatch": 32, "epochs": 2, "hidden": [16]}
    return {"game": game, "learner": learner}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
@pytest.mark.parametrize(("steps", "updates"), [(0, None), (150, None), (500, 3), (500, 10)])
def test_a_copy_is_independent_and_trains_on_the_same(kind, clone, steps, updates):
    agent = make_agent(modrl.load_config(small(kind)))
    agent.learn(steps, updates)
    before, twin = agent.arrays(), clone(agent)
    twin.learn(400)
    np.testing.assert_equal(agent.arrays(), before)
    agent.learn(400)
    np.testing.assert_equal(agent.arrays(), twin.arrays())


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_survives_its_games_growth(kind, folder):
    def write(*features, more="", signals=()):
        listed = "{" + ", ".join(features) + "}"
        (folder / "ring.py").write_text(GAME.format(features=listed, more=more, signals=signals))

    config = small(kind, "ring:game")
    write(X, WAVE)
    unbroken = modrl.train(config, steps=600)
    score = modrl.evaluate(modrl.train(config, steps=300, out="run"), 5)
    write(NEW, WAVE, X, more="features.new = 7", signals=["bump"])
    with pytest.warns(UserWarning, match="ring.py"):
        assert modrl.evaluate(modrl.load("run"), 5) == score
        resumed = modrl.train(config, steps=600, out="run", resume=True)
    np.testing.assert_equal(resumed.arrays(), unbroken.arrays())

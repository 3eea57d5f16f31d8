"""The gates highest, w and arbi, on a game with one state and a price for each action."""

import numpy as np
import pytest

import modrl
from modrl.modules.agent import ModularAgent


def _nothing(state, other):
    pass


def _step(state, buttons, signals, rng):
    signals.first += buttons.pick == 0
    signals.second += buttons.pick == 1
    return modrl.RUNNING


GAME = modrl.Game(
    state=[("unused", int)],
    features={"zero": modrl.Feature(0, 0, whole=True)},
    signals=["first", "second"],
    buttons={"pick": modrl.Button()},
    reset=_nothing,
    step=_step,
    observe=_nothing,
)
# `rich` has the highest value, and loses 1 if overruled. `needy` loses 3.
MODULES = {"rich": {"reward": {"first": 10, "second": 9}}, "needy": {"reward": {"first": -1, "second": 2}}}


def trained(modules=MODULES, **gate):
    config = modrl.load_config({"game": "", "learner": {"gamma": 0.5}, "modules": modules, "gate": gate})
    agent = ModularAgent(config, GAME, 0)
    agent.learn(20_000)
    return agent


def pick(agent):
    return agent.act(np.zeros(1)).item(), int(agent.player.ballot.owner[0])


def test_highest_obeys_the_module_with_the_highest_weighted_value():
    assert pick(trained(kind="highest")) == (0, 0)
    assert pick(trained(MODULES | {"needy": MODULES["needy"] | {"weight": 6}}, kind="highest")) == (1, 1)


def test_w_learns_what_each_module_loses_when_overruled():
    agent = trained(kind="w")
    assert agent.arrays()["gate"].ravel() == pytest.approx([1, 3], abs=0.01)
    assert pick(agent) == (1, 1)


def test_arbi_learns_the_value_of_obeying_each_module_whatever_their_scales():
    agent = trained(kind="arbi", reward={"second": 1})
    # Obeying `needy` for ever is worth 1 / (1 - 0.5), and obeying `rich` once first, 0 + 0.5 * 2.
    assert agent.arrays()["gate"][-1, :2] == pytest.approx([1, 2], abs=0.01)
    assert pick(agent) == (1, 1)
    assert pick(trained(kind="arbi", reward={"first": 1})) == (0, 0)


@pytest.mark.parametrize("kind", ["w", "arbi"])
def test_a_learned_gate_resumes_exactly(folder, kind):
    config = modrl.load_config("bunny", {"gate.kind": kind})
    modrl.train(config, steps=2500, out="run")
    resumed, unbroken = (
        modrl.train(config, steps=5000, out="run", resume=True),
        modrl.train(config, steps=5000),
    )
    assert unbroken.arrays()["gate"].any()
    assert np.array_equal(resumed.arrays()["gate"], unbroken.arrays()["gate"])

"""Several players of one agent: threads, and a game that asks the agent from within its own step."""

from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import modrl
from modrl.catalog import make_agent

SEEN = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)


class Mirror(gymnasium.Env):
    """In each step it asks the agents in `opponents` for a move, as a game of self-play would."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Box(-1, 1, (1,))
    opponents: ClassVar = []

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return SEEN[0], {}

    def step(self, action):
        self.age += 1
        for opponent in self.opponents:
            opponent.act(-SEEN[self.age])
        return SEEN[self.age], float(action[0]), self.age == 20, False, {}


def new_agent(kind, **learner):
    learner = {"kind": kind, "envs": 1, "rollout_steps": 64, "epochs": 2, **learner}
    return make_agent(modrl.load_config({"game": "", "learner": learner}), 0, Mirror())


def actions(agent):
    return [agent.act(seen).item() for seen in SEEN]


def test_threads_get_their_own_actions():
    agent = new_agent("ppo", hidden=[512, 512])
    expected = actions(agent)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(actions, [agent] * 12)) == [expected] * 12


@pytest.mark.parametrize("kind", ["ppo", "ppo-aux", "unreal"])
def test_acting_from_another_thread_leaves_training_as_it_is(kind):
    alone, shared = new_agent(kind), new_agent(kind)
    alone.learn(2000)
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(shared.learn, 2000)
        while not learning.done():
            actions(shared)
        learning.result()
    np.testing.assert_equal(shared.arrays(), alone.arrays())


def test_a_game_may_ask_the_agent_within_its_step(monkeypatch):
    alone, asked = new_agent("ppo"), new_agent("ppo")
    alone.learn(300)
    score = modrl.evaluate(alone, 2)
    monkeypatch.setattr(Mirror, "opponents", [asked])
    asked.learn(300)
    np.testing.assert_equal(asked.arrays(), alone.arrays())
    assert modrl.evaluate(asked, 2) == score

"""Time limits, and what `act` takes as an observation."""

import warnings

import gymnasium
import numpy as np
import pytest
from environments import Corridor
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit

import modrl
from modrl.adapters.gymnasium.layers import peel

LONG = 10_500


class Holder(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(TimeLimit(Corridor(length=LONG), 2 * LONG))


def telling():
    env = Corridor(length=LONG, cuts=True)
    env.max_steps = LONG
    return env


@pytest.mark.parametrize(
    "how",
    [
        lambda: {"env": RecordEpisodeStatistics(TimeLimit(Corridor(length=LONG), 2 * LONG))},
        lambda: {"env": RecordEpisodeStatistics(TimeLimit(Corridor(length=2 * LONG), LONG))},
        lambda: {"env": telling()},
        lambda: {"env": gymnasium.make("Short-v0", length=LONG, max_episode_steps=-1)},
        lambda: {"config": {"game": "Short-v0", "options": {"length": LONG, "max_episode_steps": -1}}},
        lambda: {"config": {"game": "Holder-v0"}},
    ],
)
@pytest.mark.filterwarnings("error:modrl cut")
def test_the_limit_is_the_environments_own(how):
    gymnasium.register("Short-v0", Corridor, max_episode_steps=3)
    gymnasium.register("Holder-v0", Holder)
    assert modrl.evaluate(modrl.train(**how(), steps=3), 1).length_mean == LONG


def test_the_default_cut_is_told_once():
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = modrl.evaluate(modrl.train(env=Corridor(length=LONG, cuts=True), steps=3), 2)
    assert (result.length_mean, result.failures) == (10_000, {"truncated": 2})
    assert [str(warning.message)[:39] for warning in caught] == ["modrl cut an episode after 10,000 steps"]


def test_a_time_limit_is_taken_off_only_while_it_shows_its_limit():
    env = TimeLimit(Corridor(), 3)
    assert peel(env) == (env.env, 3)
    del env._max_episode_steps
    assert peel(env) == (env, None)


class Showing(Corridor):
    def __init__(self, space, shown):
        super().__init__()
        self.observation_space, self.shown = space, shown

    def reset(self, *, seed=None, options=None):
        return self.shown, super().reset(seed=seed)[1]

    def step(self, action):
        return self.shown, *super().step(action)[1:]


PAIR, SQUARE = Tuple([Discrete(3), Discrete(2, start=4)]), Box(0, 1, (2, 2))
NESTED = Dict(cell=Discrete(3), speed=Box(0, 1, (2,)))


@pytest.mark.parametrize("kind", ["q", "ppo"])
@pytest.mark.parametrize(
    ("space", "good", "bad"),
    [
        (Discrete(3), 2, [None, np.nan, 3, -1, 0.5, "1", [1, 1], (0, {}), 10**400, 1j]),
        (SQUARE, [[0, 1], [1, 0]], [0.5, np.zeros(4), np.zeros((1, 2)), np.full((2, 2), "1"), [[0, 1], [1]]]),
        (MultiDiscrete([2, 3]), [1, 2], [1, [2, 2], [1, None], [0, 0, 0], np.array([np.nan, 0]), "12"]),
        (PAIR, (2, 4), [(2, 0), (2,), (2, 4, 0), "24", b"\2\4", 2, {0: 2, 1: 4}]),
        (
            NESTED,
            {"cell": 1, "speed": [0, 1]},
            [{"cell": 1}, {"cell": 1, "speed": 0}, {"cell": 5, "speed": [0, 1]}, [1, 0, 1], None],
        ),
    ],
)
def test_act_refuses_what_is_no_observation(kind, space, good, bad):
    agent = modrl.train({"learner": {"kind": kind}}, env=Showing(space, good), steps=0)
    for observation in bad:
        with pytest.raises(modrl.InputError):
            agent.act(observation)
    assert agent.act(good) in (0, 1)


def test_act_takes_the_loose_shape_that_the_environment_itself_gives():
    assert modrl.train(env=Showing(SQUARE, np.zeros(4)), steps=5).act(np.zeros(4)) in (0, 1)

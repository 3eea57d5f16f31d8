"""The forms in which an environment may give a mask."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten

import modrl
from modrl.errors import GameError


class Fixed(gymnasium.Env):
    """Gives one mask from the step `start` on, and keeps the actions that follow."""

    observation_space = Discrete(1)

    def __init__(self, space, mask, start=0):
        self.action_space, self.mask, self.start, self.taken = space, mask, start, []

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return 0, {} if self.start else {"action_mask": self.mask}

    def step(self, action):
        self.taken.append(action)
        self.age += 1
        return 0, 0.0, False, self.age == 9, {"action_mask": self.mask} if self.age >= self.start else {}


class Masker(gymnasium.Wrapper):
    def __init__(self, env, mask):
        super().__init__(env)
        self.given = mask

    def action_masks(self):
        return self.given


def taken(env, learner):
    modrl.train({"learner": learner}, env=env, steps=300)
    return env.unwrapped.taken


PAIR = MultiDiscrete([3, 2])
FLAGS = np.array([1, 0, 1], np.int8), np.array([0, 1], np.int8)
BOTH = {(0, 1), (2, 1)}


@pytest.mark.parametrize("learner", [{"epsilon": 1}, {"kind": "ppo"}], ids=["q", "ppo"])
@pytest.mark.parametrize(
    ("space", "mask", "legal"),
    [
        (Discrete(3, start=5), [True, False, True], {(5,), (7,)}),
        (Discrete(3), (0, 1, 0), {(1,)}),
        (Discrete(3), np.array([[0.0, 1.0, 1.0]]), {(1,), (2,)}),
        (PAIR, [1, 0, 1, 0, 1], BOTH),
        (PAIR, FLAGS, BOTH),
        (PAIR, [[1, 0, 1], [0, 1]], BOTH),
        (PAIR, np.array([[1, 0], [0, 1], [0, 0]]), {(0, 0), (1, 1)}),
        (PAIR, [[0, 1], [0, 0], [1, 0]], {(0, 1), (2, 0)}),
        (MultiDiscrete([3, 3], start=[1, -1]), np.array([[0, 0, 1], [1, 1, 0]]), {(3, -1), (3, 0)}),
        (MultiDiscrete([[3], [2]]), ((FLAGS[0],), (FLAGS[1],)), BOTH),
        (MultiDiscrete([2, 2]), ([1, 0], [0, 1]), {(0, 1)}),
        (MultiDiscrete([2, 2]), np.eye(2, dtype=bool), {(0, 0), (1, 1)}),
        (Tuple([Discrete(3), Discrete(2)]), FLAGS, BOTH),
        (Tuple([Discrete(3), Discrete(2)]), (None, FLAGS[1]), BOTH | {(1, 1)}),
        (Dict(b=Discrete(3), a=Discrete(2)), {"a": FLAGS[1], "b": FLAGS[0]}, BOTH),
        (Dict(b=Discrete(3), a=Discrete(2)), np.concatenate(FLAGS), BOTH),
        (MultiBinary(3), np.array([0, 1, 2], np.int8), {(0, 1, 0), (0, 1, 1)}),
        (MultiBinary(2), [False, True], {(0, 0), (0, 1)}),
        (MultiBinary(2), [0, 1, 1, 1], {(1, 0), (1, 1)}),
    ],
)
def test_each_form_leaves_exactly_its_actions(space, mask, legal, learner):
    actions = taken(Fixed(space, mask), learner)
    flat = [list(action.values()) if isinstance(action, dict) else action for action in actions]
    assert {tuple(np.ravel(action).tolist()) for action in flat} == legal


@pytest.mark.parametrize("learner", [{"epsilon": 1}, {"kind": "ppo"}], ids=["q", "ppo"])
@pytest.mark.parametrize("mask", [(None, FLAGS[0]), FLAGS[0]])
def test_a_continuous_button_is_left_free(mask, learner):
    space = Tuple([Box(-1, 1, (2,)), Discrete(3)])
    actions = np.array([flatten(space, action) for action in taken(Fixed(space, mask), learner)])
    assert actions[:, 2:].any(axis=0).tolist() == [True, False, True]
    assert actions[:, :2].std(axis=0).min() > 0.2


@pytest.mark.parametrize(("entry", "legal"), [(None, {0, 1, 2}), ([0, 1, 1, 1], {1, 2})])
def test_a_method_is_found_under_wrappers_and_obeyed_with_the_entry(entry, legal):
    env = gymnasium.wrappers.RecordEpisodeStatistics(Masker(Fixed(Discrete(4), entry), [1, 1, 1, 0]))
    assert set(taken(env, {"epsilon": 1})) == legal


@pytest.mark.parametrize(
    ("mask", "fault"),
    [
        ([0, 0, 0], "has no legal action"),
        ([1, 1], r"is \[1, 1\], which does not fit the actions. Give 3 flags"),
        ([0, 1, 2], "is .*each 0 or 1"),
        ([0, -np.inf, 0], "is .*each 0 or 1"),
        ("yes", "is 'yes'"),
        (True, "is True"),
        ({"a": 1}, "is {'a': 1}"),
    ],
)
def test_a_faulty_mask_is_named_with_its_step(mask, fault):
    with pytest.raises(GameError, match=rf'after step 4 of an episode, info\["action_mask"\] {fault}'):
        taken(Fixed(Discrete(3), mask, start=4), {})
    with pytest.raises(GameError, match=rf"at step 0 of an episode, action_masks\(\) {fault}"):
        taken(Masker(Fixed(Discrete(3), None), mask), {})
    assert len(taken(Fixed(Discrete(3), mask), {"masks": False})) >= 300


def test_the_last_step_before_a_time_limit_may_leave_no_action():
    assert len(taken(gymnasium.wrappers.TimeLimit(Fixed(Discrete(3), [0, 0, 0], start=4), 4), {})) >= 300

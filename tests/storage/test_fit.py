"""A run opens after its game has grown, and is refused by name when something that it uses has changed."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from projects import write

import modrl

GAME = """
import modrl
from modrl import Button, Feature, Objects

def reset(state, rng):
    state.x = modrl.below(rng, 4)

def step(state, buttons, signals, rng):
    state.x = max(0, state.x + buttons.move - 1)
    signals.near += state.x / 10
    signals.reward += state.x == 6
    return modrl.CLEARED if state.x == 6 else modrl.RUNNING

def observe(state, features):
    features.x, features.bug[0].id, features.bug[0].dx = state.x, 1, 6 - state.x

game = modrl.Game(
    state=[("x", int)], reset=reset, step=step, observe=observe, clears=True, max_steps=12,
    features={"x": Feature(0, 6, whole=True), "spare": Feature(0, 1)},
    signals=["near", "idle"],
    objects={"bug": Objects(2, {"dx": Feature(0, 6)})},
    buttons={"move": Button(3, ["left", "stay", "right"])},
)
"""
TABLES = {
    "modules": {"walk": {"state": ["x"], "reward": {"near": 1}}, "bug": {"each": "bug", "state": ["bug_dx"]}},
    "learner": {"replay": True},
}
CONFIGS = {
    "tables": TABLES,
    "all": {"values": "table"},
    "network": {"learner": {"epsilon": 0.3, "decay_steps": 600}, "values": "network"},
    "ppo": {"learner": {"kind": "ppo", "hidden": [8], "rollout_steps": 64}},
}
GROWTH = {
    'features={"x"': 'features={"age": Feature(0, 9), "x"',
    '["near"': '["coin", "near"',
    '{"dx"': '{"dy": Feature(0, 1), "dx"',
    '"stay"': '"wait"',
}

pytestmark = pytest.mark.filterwarnings("ignore:.*has changed since")


def edit(changes):
    text = GAME
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    write(".", {"g.py": text})


@pytest.mark.parametrize("name", CONFIGS)
def test_a_run_scores_and_resumes_the_same_after_its_game_has_grown(folder, name):
    config = {"game": "g:game", **CONFIGS[name]}
    edit({})
    before, unbroken = (
        modrl.evaluate(modrl.train(config, steps=205, out="run"), 50),
        modrl.train(config, steps=600),
    )
    edit(
        GROWTH
        | ({'"spare": Feature(0, 1)': '"other": Feature(0, 2)', ', "idle"': ""} if name == "tables" else {})
    )
    assert modrl.evaluate(modrl.load("run"), 50) == before
    resumed = modrl.train(config, steps=600, out="run", resume=True).arrays()
    assert all(np.array_equal(array, resumed[key]) for key, array in unbroken.arrays().items())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"Feature(0, 6, whole=True)": "Feature(0, 7, whole=True)"},
            "feature x was whole from 0 to 6, and is whole from 0 to 7",
        ),
        ({"Feature(0, 6, whole=True)": "Feature(0, 6)"}, "feature x was whole .* any number"),
        ({'"x": Feature': '"y": Feature', "features.x,": "features.y,"}, "the feature x is gone"),
        ({'"dx": Feature(0, 6)': '"dx": Feature(-6, 6)'}, "bug0_dx was"),
        ({"Objects(2": "Objects(3"}, "bug had 2 slots, and have 3"),
        ({"near": "close"}, "the signal near is gone"),
        ({'"left", "stay"': '"stay", "left"'}, "button move gives 'left' another value"),
        ({"buttons={": 'buttons={"fire": Button(), '}, "the button fire is new"),
        ({"clears=True": "clears=True, frame_skip=2"}, "frame_skip was 1, and is 2"),
        ({"clears=True": "clears=True, version='2b'"}, "version was 1, and is '2b'"),
    ],
)
def test_a_change_in_what_the_agent_uses_is_refused_by_name(folder, changes, message):
    edit({})
    modrl.train({"game": "g:game", **TABLES}, steps=5, out="run")
    edit(changes)
    with pytest.raises(modrl.InputError, match=message):
        modrl.load("run")


class Still(gymnasium.Env):
    def __init__(self, seen=Discrete(3), acts=Discrete(3)):  # noqa: B008
        self.observation_space, self.action_space = seen, acts

    def reset(self, *, seed=None, options=None):
        return np.zeros(self.observation_space.shape, self.observation_space.dtype)[()], {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


@pytest.mark.parametrize("kind", ["q", "ppo"])
@pytest.mark.parametrize(
    ("key", "old", "new", "message"),
    [
        (
            "acts",
            Discrete(3),
            Discrete(3, start=-1),
            "action0 was whole from 0 to 2, and is whole from -1 to 1",
        ),
        ("acts", MultiDiscrete([2, 2]), MultiDiscrete([2, 2], start=[0, 1]), "action1 was"),
        ("acts", Box(0, 2, ()), Box(0, 100, ()), "action0 was any number from 0 to 2"),
        ("acts", Discrete(2), Box(0, 1, ()), "action0 was whole"),
        ("seen", Discrete(3), Discrete(3, start=-1), "obs0 was whole from 0 to 2"),
        ("seen", Discrete(3), Discrete(5), "obs0 was"),
        ("seen", Box(0, 1, (2,)), Box(0, 1, (1,)), "obs1 is gone"),
    ],
)
def test_changed_spaces_are_refused_by_name(folder, kind, key, old, new, message):
    modrl.train({"learner": {"kind": kind}}, env=Still(**{key: old}), steps=1, out="run")
    with warnings.catch_warnings(action="error"):
        assert modrl.load("run", env=Still(**{key: old})).steps == 1
    with pytest.raises(modrl.InputError, match=message):
        modrl.load("run", env=Still(**{key: new}))


def test_a_longer_vector_opens_but_its_numbers_may_have_moved(folder):
    modrl.train(env=Still(Box(0, 1, (2,))), steps=1, out="run")
    with pytest.warns(UserWarning, match="gained obs2.*come last"):
        assert modrl.load("run", env=Still(Box(0, 1, (3,)))).act(np.zeros(3)) in range(3)

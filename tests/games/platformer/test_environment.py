"""Compiled games as Gymnasium environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import modrl_games  # noqa: F401
from modrl.adapters.game_env import GameEnv
from modrl.errors import InputError, RunError
from modrl.game import RUNNING, Button, Feature, Game
from modrl.session import SCORE, Session
from modrl.view import View


@pytest.fixture
def env():
    return gymnasium.make("modrl/Platformer-v0").unwrapped


def play(env, steps=12):
    return [env.step([1, i % 4 > 0, 1])[0].tolist() for i in range(steps)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Platformer", "Fruit", "Bunny"])
def test_gymnasiums_own_checks(name):
    check_env(gymnasium.make(f"modrl/{name}-v0").unwrapped, skip_render_check=True)


def test_a_seed_plays_the_episodes_that_scoring_does(env):
    session = Session(env.game, 7, SCORE)
    for seed in (7, None, None):
        env.reset(seed=seed)
        session.begin()
        assert env.session.engine.state.tobytes() == session.engine.state.tobytes()


def test_stalling_truncates_and_leaves_the_status():
    env = gymnasium.make("modrl/Platformer-v0", patience=10, frame_skip=1)
    env.reset(seed=0)
    steps = [env.step(np.zeros(3, np.int8)) for _ in range(10)]
    assert [step[2:4] for step in steps] == [(False, False)] * 9 + [(False, True)]
    assert (steps[-1][4]["status"], steps[-1][4]["signals"]["stalled"]) == ("running", 1)
    with pytest.raises(RunError, match="reset"):
        env.step([0, 0, 0])


@pytest.mark.parametrize(
    "action", [[1, 0], [2, 0, 0], [-1, 0, 0], [0.5, 0, 0], [np.nan, 0, 0], "101", None, 5]
)
def test_a_bad_action_is_refused(env, action):
    env.reset(seed=0)
    with pytest.raises(InputError, match="right, jump, dash"):
        env.step(action)


def test_a_mistyped_option_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'frame_skip'"):
        gymnasium.make("modrl/Platformer-v0", frameskip=2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_by_itself(env, clone):
    env.reset(seed=3)
    play(env, 2)
    twin = clone(env)
    assert play(twin, 5) == play(env, 5)
    assert twin.describe() == env.describe()


def _reset(state, rng):
    state.x = 0.0


def _step(state, buttons, signals, rng):
    state.x += buttons.push
    return RUNNING


def _observe(state, features):
    features.x = state.x


def slider(button, render_mode=None):
    view = View(draw=lambda surface, state: surface.set_at((int(state.x), 0), "red"), size=(4, 2), fps=1000)
    functions = {"reset": _reset, "step": _step, "observe": _observe}
    features = {"x": Feature(-np.inf, np.inf)}
    game = Game(state=[("x", "f8")], features=features, buttons={"push": button}, view=view, **functions)
    return GameEnv(game, render_mode)


def test_a_continuous_button_is_clipped():
    env = slider(Button(span=(-1, 2)))
    env.reset()
    assert env.action_space == gymnasium.spaces.Box(-1, 2, (1,))
    assert [env.step(np.array([push]))[0].item() for push in (0.5, 9)] == [0.5, 2.5]


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_rendering(mode):
    import pygame

    env = slider(Button(4), mode)
    env.reset()
    env.step(3)
    picture = env.render()
    if mode == "human":
        picture = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)[::256, ::256]
    env.close()
    assert picture.shape == (2, 4, 3) and np.argwhere(picture).tolist() == [[0, 3, 0]]

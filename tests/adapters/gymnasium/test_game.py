import threading
from pathlib import Path

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformReward

import modrl
import modrl_games  # noqa: F401
from modrl import InputError, RunError
from modrl.adapters.wrapping import describe
from modrl.catalog import make_game
from modrl.session import SCORE, Session

TABLE = {"game": "CartPole-v1", "values": "table"}


class Counter(gymnasium.Env):
    """Counts its steps. `outcome(count)` gives the observation and the reward."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(2, start=5)

    def __init__(self, outcome=lambda count: (0.5, 1.0), length=None):
        self.outcome, self.length, self.count, self.age = outcome, length, 0, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.array([0.5], np.float32), {}

    def step(self, action):
        assert action in self.action_space
        self.count, self.age = self.count + 1, self.age + 1
        observation, reward = self.outcome(self.count)
        return np.array([observation], np.float32), reward, False, self.age == self.length, {}


def test_frozen_lake_is_learned_from_its_id_alone_and_scored_as_gymnasium_scores_it():
    agent = modrl.train({"game": "FrozenLake-v1", "options": {"is_slippery": False}}, steps=15_000)
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    observation, _ = env.reset(seed=0)
    for _ in range(6):
        observation, reward, *_ = env.step(agent.act(observation))
    result = modrl.evaluate(agent, 3)
    assert (reward, result.return_mean, result.length_mean, result.clear_rate) == (1, 1, 6, None)


def test_an_episode_of_a_scoring_stream_depends_only_on_its_number():
    session = Session(make_game(modrl.load_config("CartPole-v1")), 3, SCORE)
    starts = []
    for episode in 4, 5, 4:
        session.begin(episode)
        starts.append(session.features.tolist())
        session.step()
    assert starts[0] == starts[2] != starts[1]


def test_one_seed_gives_one_agent():
    first, second, other = (modrl.train(TABLE, steps=1000, seed=seed).arrays() for seed in (1, 1, 2))
    assert np.array_equal(first["q"], second["q"])
    assert not np.array_equal(first["q"], other["q"])


def test_a_time_limit_is_not_learned_as_an_ending():
    learner = {"gamma": 0.9, "alpha_halving": 0}
    agent = modrl.train({"learner": learner}, env=Counter(length=3), steps=2000)
    assert agent.arrays()["q"].max() == pytest.approx(10, abs=0.01)


def test_an_environment_states_its_version():
    env = Counter()
    assert make_game(modrl.Config(game=""), env).version == 1
    env.metadata = {"game_version": "2b"}
    assert make_game(modrl.Config(game=""), env).version == "2b"


def test_sampled_ranges_are_saved(folder):
    agent = modrl.train(TABLE, steps=500, out="run")
    loaded = modrl.load("run")
    assert sorted(loaded.config.learner["ranges"]) == ["obs1", "obs3"]
    assert modrl.evaluate(loaded, 5) == modrl.evaluate(agent, 5)


def test_a_stray_observation_counts_as_the_nearest_bin_with_one_warning():
    with pytest.warns(UserWarning, match="obs0 was 9, outside") as caught:
        agent = modrl.train({"values": "table"}, env=Counter(lambda count: (9, 0.0), length=5), steps=50)
        modrl.evaluate(agent, 2)
    assert len(caught) == 1
    assert agent.arrays()["state"].tolist() == [4, 7]


@pytest.mark.parametrize(
    ("outcome", "cause"), [((0.5, np.nan), "reward is NaN"), ((np.nan, 0), "obs0 is NaN")]
)
def test_a_nan_stops_the_run_and_keeps_the_last_checkpoint(folder, outcome, cause):
    env = Counter(lambda count: outcome if count > 150 else (0.5, 1.0))
    modrl.train(env=env, steps=100, out="run")
    with pytest.raises(RunError, match=cause):
        modrl.train(env=env, steps=1000, out="run", resume=True)
    assert modrl.load("run", env=Counter()).steps == 100


def test_a_vector_reward_gives_one_signal_for_each_part():
    session = Session(make_game(modrl.Config(game=""), Counter(lambda count: (0.5, np.array([1.0, -3.0])))))
    session.begin()
    session.step()
    assert dict(zip(session.game.all_signals, session.signals, strict=True)) == {
        "reward": -2,
        "reward0": 1,
        "reward1": -3,
    }


def test_a_continuous_action_is_split_into_levels():
    agent = modrl.train({"game": "Pendulum-v1", "learner": {"levels": 5}}, steps=0)
    assert {agent.act([1, 0, 0]).item() for _ in range(100)} == {-2, -1, 0, 1, 2}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"game": "Taxi-v9"}, "Did you mean 'Taxi-v4'"),
        ({"game": "frut"}, "Did you mean 'fruit'"),
        ({"game": "zzqq-v0"}, "package:zzqq-v0"),
        ({"game": "os:getcwd"}, "is not a game"),
        ({"game": "FrozenLake-v1", "options": {"slippery": False}}, "Did you mean 'is_slippery'"),
        ({"game": "Taxi-v4", "options": {"max_episode_steps": 0}}, "1 or more"),
        ({"game": "Taxi-v4", "derive": "os:getcwd"}, "is not marked"),
        ({"game": "modrl/Fruit-v0", "options": {"game": "os:getcwd"}}, "options.game"),
    ],
)
def test_a_bad_name_is_refused(config, message):
    with pytest.raises(InputError, match=message):
        modrl.train(config, steps=0)


def test_an_instance_is_saved_by_its_id_and_options(folder):
    env = gymnasium.make("FrozenLake-v1", map_name="8x8", max_episode_steps=7)
    options = {"map_name": "8x8", "max_episode_steps": 7}
    assert describe(env) == {"game": "FrozenLake-v1", "options": options, "places": {}}
    modrl.train(env=env, steps=10, out="run")
    game = modrl.load("run").game
    assert (game.features["obs0"].high, game.max_steps) == (63, 7)


def changed():
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = 3.0
    return env


@pytest.mark.parametrize("make", [Counter, changed, lambda: TransformReward(gymnasium.make("Taxi-v4"), abs)])
def test_an_instance_that_no_id_rebuilds_is_never_replaced(folder, make):
    modrl.train(env=make(), steps=10, out="run")
    with pytest.raises(InputError, match=r"modrl.load\(RUN, env=...\)"):
        modrl.load("run")
    assert modrl.load("run", env=make()).steps == 10


def test_scoring_does_not_disturb_the_instance_that_trains():
    env = Counter(length=7)
    agent = modrl.train(env=env, steps=10)
    before = env.count, env.age
    assert modrl.evaluate(agent, 2).length_mean == 7
    assert (env.count, env.age) == before == (10, 3)


def test_an_instance_that_cannot_be_copied_is_scored_but_never_shared_within_an_episode():
    env = Counter(length=7)
    env.lock = threading.Lock()
    agent = modrl.train(env=env, steps=10)
    assert modrl.evaluate(agent, 2).length_mean == 7
    with pytest.raises(RunError, match="cannot be copied"):
        agent.learn(1)


def test_modrl_environments_get_their_compiled_game_unless_wrapped():
    config, env = modrl.load_config("modrl/Fruit-v0"), gymnasium.make("modrl/Fruit-v0")
    assert isinstance(make_game(config), modrl.Game)
    assert isinstance(make_game(config, env), modrl.Game)
    assert not isinstance(make_game(config, TransformReward(env, abs)), modrl.Game)


def test_the_view_shows_the_environments_own_frame():
    game = make_game(modrl.load_config("FrozenLake-v1"))
    session, surface = Session(game, drawing=True), pygame.Surface(game.view.size)
    session.begin()
    game.view.draw(surface, session.state)
    env = gymnasium.make("FrozenLake-v1", render_mode="rgb_array")
    env.reset()
    assert np.array_equal(pygame.surfarray.array3d(surface).swapaxes(0, 1), env.render())


DERIVE = """
import modrl

@modrl.derive(features={"row": modrl.Feature(0, 3, whole=True)}, signals=["descended"])
def extras(observation, step):
    return {"row": observation // 4, "descended": step is not None and observation - step.previous == 4}
"""
LAKE = {"game": "FrozenLake-v1", "options": {"is_slippery": False}, "derive": "mine:extras"}


def test_derived_features_and_signals_reach_modules_and_act(folder):
    Path("mine.py").write_text(DERIVE)
    module = {"state": ["row"], "reward": {"descended": 1}, "gamma": 0}
    modrl.train(LAKE | {"modules": {"down": module}}, steps=500, out="run")
    agent = modrl.load("run")
    assert agent.arrays()["q"][0].round(2).tolist() == [0, 1, 0, 0]
    assert {agent.act(cell) for cell in (0, 2, 4, 6)} == {1}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"descended": step', '"decended": step', "Did you mean 'descended'"),
        ('"row": observation // 4, ', "", "the feature 'row' is missing"),
        ("observation // 4", "[1, 2]", "one number for each name"),
        ('["descended"]', '["reward"]', "has reward already"),
    ],
)
def test_a_fault_in_a_derived_function_is_named(folder, old, new, message):
    Path("mine.py").write_text(DERIVE.replace(old, new))
    with pytest.raises(InputError, match=message):
        modrl.train(LAKE, steps=5)

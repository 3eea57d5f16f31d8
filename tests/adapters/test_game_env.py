import copy
import pickle

import gymnasium
import numpy as np
import pytest

import modrl
from modrl.catalog import make_game
from modrl.session import reset_seed


@pytest.mark.parametrize("name", ["modrl/Fruit-v0", "modrl/Platformer-v0"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alone_and_keeps_what_was_added(name, clone):
    env = gymnasium.make(name)
    env.reset(seed=3)
    env.action_space.seed(0)
    env.step(env.action_space.sample())
    env.unwrapped.note = "mine"
    twin, actions = clone(env), [env.action_space.sample() for _ in range(3)]
    ours, theirs = ([one.step(action)[0] for action in actions] for one in (env, twin))
    np.testing.assert_array_equal(ours, theirs)
    assert twin.unwrapped.note == "mine"


def test_a_logged_seed_starts_that_episode():
    env = gymnasium.make("modrl/Fruit-v0")
    starts = [env.reset(seed=9)[0], *(env.reset()[0] for _ in range(4))]
    np.testing.assert_array_equal(env.reset(seed=reset_seed(9, 3))[0], starts[3])
    np.testing.assert_array_equal(env.reset()[0], starts[4])


def test_an_instance_is_compiled_unless_it_was_patched():
    config, env = modrl.Config(game=""), gymnasium.make("modrl/Platformer-v0")
    assert isinstance(make_game(config, env), modrl.Game)
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(action)
    assert make_game(config, env).instance is env
    assert not isinstance(make_game(config, env), modrl.Game)


def test_an_agent_on_an_unregistered_game_env_pickles():
    env = modrl.GameEnv(make_game(modrl.load_config("fruit")))
    agent = modrl.train({"learner": {"kind": "ppo"}}, env=env, steps=10)
    assert modrl.evaluate(pickle.loads(pickle.dumps(agent)), 3) == modrl.evaluate(agent, 3)

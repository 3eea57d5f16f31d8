"""Which instances an id and options stand for, and how the others are shared and copied."""

import copy
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from environments import Corridor
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TransformReward

import modrl
from modrl.adapters.wrapping import describe


@pytest.fixture(autouse=True)
def _registered(_registry_as_it_was):
    gymnasium.register("Corridor-v0", Corridor)


def is_named(env):
    return not describe(env)["game"].startswith("an instance")


@pytest.mark.parametrize("marks", [(3, 0), [(1, 2)], {(0, 1): {4}}, float("inf"), np.arange(3)])
def test_options_come_back_as_they_were(folder, marks):
    modrl.train(env=gymnasium.make("Corridor-v0", marks=marks), steps=5, out="run")
    assert repr(modrl.load("run").sessions[0].engine.keep.env.marks) == repr(marks)


def test_options_that_a_run_cannot_hold_keep_the_instance():
    assert not is_named(gymnasium.make("Corridor-v0", marks=object()))


def test_a_constructor_that_fails_a_second_time_keeps_the_instance():
    left = [Corridor()]
    gymnasium.register("Once-v0", lambda: left.pop())
    assert modrl.train(env=gymnasium.make("Once-v0"), steps=5).config.game == "an instance of Corridor"


@pytest.mark.parametrize(
    "alter",
    [
        lambda env: setattr(env.unwrapped, "prize", 2.0),
        lambda env: setattr(env.unwrapped, "marks", (1,)),
        lambda env: setattr(env.unwrapped, "step", lambda action: Corridor.step(env.unwrapped, action)),
        lambda env: setattr(env, "step", lambda action: env.env.step(action)),
        lambda env: setattr(env, "action_space", gymnasium.spaces.Discrete(1)),
    ],
)
def test_a_change_that_short_play_never_shows_keeps_the_instance(alter):
    gymnasium.register("Far-v0", Corridor, kwargs={"length": 5000, "marks": [1]})
    env = gymnasium.make("Far-v0")
    assert is_named(env)
    alter(env)
    assert not is_named(env)


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Pendulum-v1", "Taxi-v4", "Blackjack-v1"])
def test_playing_and_drawing_change_no_name(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    env.reset()
    env.step(env.action_space.sample())
    env.render()
    assert describe(env)["game"] == name


def test_an_id_that_the_script_has_edited_is_not_trusted(monkeypatch):
    monkeypatch.setattr(gymnasium.spec("CartPole-v1"), "max_episode_steps", 20)
    assert not is_named(gymnasium.make("CartPole-v1"))


class Noisy(Corridor):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, random.random() + np.random.random(), *rest


def test_probing_leaves_the_instance_and_the_global_generators_alone():
    gymnasium.register("Noisy-v0", Noisy)
    env = gymnasium.make("Noisy-v0")
    env.reset(seed=1)
    env.step(0)
    before = pickle.dumps((vars(env.unwrapped), random.getstate(), np.random.get_state()))
    assert is_named(env)
    modrl.catalog.make_game(modrl.Config(game=""), env)
    assert pickle.dumps((vars(env.unwrapped), random.getstate(), np.random.get_state())) == before


def test_an_instance_is_probed_once():
    made = []
    gymnasium.register("Counted-v0", lambda: made.append(1) or Corridor())
    env = gymnasium.make("Counted-v0")
    assert is_named(env) and is_named(env)
    assert len(made) == 2


def test_a_copy_follows_functions_that_refer_to_the_instance():
    inner = Corridor(length=4)
    step = inner.step
    inner.step = lambda action: step(action)
    agent = modrl.train(env=TransformReward(inner, lambda reward: inner.age), steps=6)
    assert modrl.evaluate(agent, 2).return_mean == 1 + 2 + 3 + 4
    assert inner.age == 2


class Rebuilt(Corridor, EzPickle):
    def __init__(self):
        Corridor.__init__(self)
        EzPickle.__init__(self)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_of_an_agent_has_its_own_instance_with_every_change(clone):
    env = Rebuilt()
    env.prize = 3.0
    agent = modrl.train(env=TransformReward(env, lambda reward: 2 * reward), steps=7)
    twin = clone(agent)
    twin.learn(1)
    assert (env.age, modrl.evaluate(twin, 1).return_mean) == (2, 6)


@pytest.mark.parametrize("clone", [copy.deepcopy, pickle.dumps])
def test_an_agent_whose_instance_cannot_be_copied_says_so(clone):
    agent = modrl.train(env=Corridor(marks=threading.Lock()), steps=5)
    with pytest.raises(modrl.InputError, match=r"Corridor cannot be (copied|pickled).*agent.save"):
        clone(agent)


def test_two_agents_on_one_instance_do_not_share_an_episode():
    env = Corridor(length=10)
    first, second = modrl.train(env=env, steps=4), modrl.train(env=env, steps=9)
    first.learn(6)
    exchange = first.sessions[0].exchange
    assert (exchange.finished, exchange.history[0]["length"], env.age) == (1, 10, 9)
    assert second.sessions[0].engine.keep.env is env


@pytest.mark.parametrize("marks", [None, threading.Lock()])
def test_threads_score_one_agent_on_an_instance(marks):
    agent = modrl.train(env=Corridor(length=50, marks=marks), steps=5)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: modrl.evaluate(agent, 40), range(4)))
    assert [(result.length_mean, result.return_mean) for result in results] == [(50, 1)] * 4


class Tallying(Corridor):
    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return super().reset(seed=seed)


def test_a_run_resumes_on_the_instance_that_it_has_played(folder):
    gymnasium.register("Tallying-v0", Tallying)
    env = gymnasium.make("Tallying-v0")
    modrl.train(env=env, steps=20, out="run")
    assert modrl.train(env=env, steps=40, out="run", resume=True).steps == 40


def test_an_object_of_a_class_with_no_module_is_passed_over():
    class Foreign(type):
        @property
        def __module__(cls):
            raise AttributeError("__module__")

    env = Corridor(marks=Foreign("Pointer", (), {})())
    assert modrl.evaluate(modrl.train(env=env, steps=5), 1).length_mean == 5


def test_an_environment_that_keeps_its_own_method_in_an_attribute_is_named():
    class Choosing(Corridor):
        def __init__(self):
            super().__init__(marks=self.render)

    gymnasium.register("Choosing-v0", Choosing)
    assert is_named(gymnasium.make("Choosing-v0"))

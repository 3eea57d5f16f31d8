import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import ClipReward, NormalizeObservation, NormalizeReward, RecordEpisodeStatistics
from gymnasium.wrappers.utils import RunningMeanStd
from projects import booth, write

import modrl
from modrl.session import Session

PPO = {"learner": {"kind": "ppo", "rollout_steps": 128}}
COUNT = "NormalizeObservation.obs_rms.count (plain)"


def normalized():
    return NormalizeReward(NormalizeObservation(gymnasium.make("CartPole-v1")))


class Centred(gymnasium.RewardWrapper):
    """Keeps its statistics in its own attributes."""

    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.mean, self.count = 0.0, 20

    def reward(self, reward):
        self.count += 1
        self.mean += (reward - self.mean) / self.count
        return reward - self.mean


class Scaled(gymnasium.RewardWrapper):
    """Holds its statistics in a table, and has no switch for them."""

    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.tables = {"reward": RunningMeanStd()}

    def reward(self, reward):
        self.tables["reward"].update(np.array([reward]))
        return reward / self.tables["reward"].count


def several_objectives():
    mo_gymnasium = pytest.importorskip("mo_gymnasium")
    return mo_gymnasium.wrappers.MONormalizeReward(mo_gymnasium.make("deep-sea-treasure-v0"), 1)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("make", [normalized, Centred, Scaled, several_objectives])
def test_the_score_is_the_same_after_loading_and_copying(folder, make, named):
    gymnasium.register("Wrapped-v0", make)
    given = (lambda: None) if named else make
    agent = modrl.train(PPO | {"game": "Wrapped-v0"}, env=given(), steps=300, out="run")
    memory, score = agent.game.memory(), modrl.evaluate(agent, 3)
    assert len(memory) > 1
    for other in modrl.load("run", env=given()), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert modrl.evaluate(other, 3) == score
        other.learn(5)
    np.testing.assert_equal(agent.game.memory(), memory)


@pytest.mark.parametrize("config", [{}, PPO])
def test_only_training_gathers_them_and_resuming_carries_on(folder, config):
    agent = modrl.train(config, env=normalized(), steps=100, out="run")
    modrl.evaluate(agent, 2)
    seen = agent.game.memory()[COUNT]
    assert 100 < seen < 120
    resumed = modrl.train(config, env=normalized(), steps=200, out="run", resume=True)
    assert 100 < resumed.game.memory()[COUNT] - seen < 120


def test_further_copies_in_training_use_the_present_ones():
    env = NormalizeObservation(gymnasium.make("CartPole-v1"))
    agent = modrl.train({"learner": PPO["learner"] | {"envs": 2}}, env=env, steps=200)
    assert 100 < env.obs_rms.count < 120
    assert env.obs_rms.count - agent.sessions[1].engine.keep.env.obs_rms.count < 3


def test_loading_gives_them_to_the_users_own_loop(folder):
    trained, fresh = normalized(), normalized()
    modrl.train(PPO, env=trained, steps=50, out="run")
    modrl.load("run", env=fresh)
    np.testing.assert_array_equal(fresh.env.obs_rms.var, trained.env.obs_rms.var)


def test_other_wrappers_are_refused_by_name_unless_they_only_record(folder):
    modrl.train(PPO, env=normalized(), steps=5, out="run")
    for env, name in [
        (normalized().env, "NormalizeReward"),
        (NormalizeReward(gymnasium.make("CartPole-v1")), "NormalizeObservation"),
        (ClipReward(normalized(), 0, 1), "ClipReward"),
    ]:
        with pytest.raises(modrl.InputError, match=name):
            modrl.load("run", env=env)
    assert modrl.load("run", env=RecordEpisodeStatistics(normalized())).steps == 5


def test_a_games_own_objects_are_not_taken_for_statistics(folder):
    arm = "class Arm:\n    def __init__(self, mean): self.mean, self.std = mean, 0\n"
    arm += "    def pull(self): return self.mean"
    write(folder, {"booth.py": booth("self.arm.pull()", arm, made="self.arm = Arm(options['mean'])")})
    agent = modrl.train({"game": "booth:Booth", "options": {"mean": 1.0}}, steps=2)
    assert modrl.evaluate(agent, 1, options={"mean": 5.0}).return_mean == 5


class MinMax(gymnasium.ObservationWrapper):
    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.observation_space = gymnasium.spaces.Box(-1, 1, (4,), np.float64)
        self.lo, self.hi, self.gain = np.full(4, -1e-3), np.full(4, 1e-3), 1.0

    def observation(self, seen):
        self.widen(seen)
        return self.gain * (seen - self.lo) / (self.hi - self.lo + 1e-9)

    def widen(self, seen):
        np.minimum(self.lo, seen, out=self.lo)
        self.hi[:] = np.maximum(self.hi, seen)


class LateMinMax(MinMax):
    def __init__(self):
        super().__init__()
        self.lo = self.hi = None

    def widen(self, seen):
        self.lo = seen if self.lo is None else np.minimum(self.lo, seen)
        self.hi = seen if self.hi is None else np.maximum(self.hi, seen)


class Stacked(MinMax):
    """Shows how each number has changed since the episode's previous step."""

    def __init__(self):
        super().__init__()
        self.frames = np.zeros((2, 4))

    def reset(self, **settings):
        self.frames.fill(0)
        return super().reset(**settings)

    def observation(self, seen):
        self.frames[:] = self.frames[1], super().observation(seen)
        return self.frames[1] - self.frames[0]


@pytest.mark.parametrize("make", [MinMax, LateMinMax, Stacked])
def test_a_running_minimum_and_maximum_are_saved_and_frozen(folder, make):
    trained, fresh = make(), make()
    agent = modrl.train(PPO, env=trained, steps=50, out="run")
    assert {key.partition(".")[2] for key in agent.game.memory() if "." in key} == {"lo", "hi"}
    loaded = modrl.load("run", env=fresh)
    np.testing.assert_array_equal([fresh.lo, fresh.hi], [trained.lo, trained.hi])
    assert modrl.evaluate(loaded, 3) == modrl.evaluate(agent, 3)
    with Session(loaded.game) as session:
        session.begin()
        while not session.step():
            scored = session.engine.keep.env
        np.testing.assert_allclose([scored.lo, scored.hi], [trained.lo, trained.hi], atol=0.05)
        assert make is not Stacked or scored.frames.any(axis=1).all()


def test_extremes_that_are_not_yet_set_are_saved_as_such(folder):
    gymnasium.register("Wrapped-v0", LateMinMax)
    agent = modrl.train(PPO | {"game": "Wrapped-v0"}, steps=0, out="run")
    assert modrl.evaluate(modrl.load("run"), 2) == modrl.evaluate(agent, 2)

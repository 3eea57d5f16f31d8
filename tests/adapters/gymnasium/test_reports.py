"""Successes, failures and signals in `info`."""

import math
from itertools import count

import gymnasium
import numpy as np
import pytest
from meadow import Altered, Meadow

import modrl
from modrl.errors import GameError
from modrl.game import CUT


class Errand(gymnasium.Env):
    """Four steps, after which `report(episode's number)` gives the info."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)

    def __init__(self, report, cuts=False):
        self.report, self.cuts, self.episodes = report, cuts, 0

    def reset(self, *, seed=None, options=None):
        self.time, self.episodes = 0, self.episodes + 1
        return 0, {}

    def step(self, action):
        self.time += 1
        over = self.time == 4
        return (
            self.time,
            1.0,
            over and not self.cuts,
            over and self.cuts,
            self.report(self.episodes) if over else {},
        )


def rewarding(name, **more):
    return {"modules": {"all": {"state": [], "reward": {name: 1}}}, **more}


@pytest.mark.parametrize("how", ["terminated", "truncated", "time limit"])
def test_successes_and_failures_count_however_the_episode_ends(how):
    def report(episode):
        return {"is_success": np.bool_(episode % 4 == 0), "failure": ["won", "fire", "fire", ""][episode % 4]}

    env = Errand(report, cuts=how == "truncated")
    if how == "time limit":
        env = gymnasium.wrappers.TimeLimit(Altered(env, lambda outcome: outcome.__setitem__(2, False)), 4)
    agent = modrl.train(env=env, steps=160)
    result = modrl.evaluate(agent, 40)
    assert result.clear_rate == 0.25
    assert result.failures == {"fire": 20, "terminated" if how == "terminated" else "truncated": 10}
    assert agent.metrics[-1]["cleared"] == 10


def test_a_success_that_is_cut_short_is_still_valued_beyond():
    agent = modrl.train(env=Errand(lambda episode: {"is_success": True}, cuts=True), steps=4)
    assert (agent.sessions[0].exchange.status, agent.sessions[0].exchange.cleared) == (CUT, 1)


def test_a_success_that_only_training_reaches_is_saved_with_the_run(folder):
    def report(episode):
        return {"is_success": True} if episode == 900 else {}

    agent = modrl.train(env=Errand(report), steps=0)
    assert not agent.game.clears
    agent.learn(4000)
    agent.save("run")
    assert modrl.evaluate(modrl.load("run", env=Errand(report)), 10).clear_rate == 0


def test_too_many_causes_are_counted_together():
    agent = modrl.train(env=Errand(lambda episode: {"failure": f"fell at {episode}"}), steps=0)
    with pytest.warns(UserWarning, match="over 1,000 different texts"):
        failures = modrl.evaluate(agent, 1200).failures
    assert (len(failures), failures["other causes"]) == (1001, 200)


@pytest.mark.parametrize("value", [2, 2.0, np.float32(2), np.array([2]), np.array(2.0)])
def test_a_signal_is_zero_unless_it_is_given(value):
    env = Errand(lambda episode: {"signals": {"coin": value, "seen": np.True_}})
    agent = modrl.train(rewarding("coin"), env=env, steps=3)
    assert agent.game.all_signals == ["reward", "coin", "seen"]
    assert agent.sessions[0].signals.tolist() == [1, 0, 0]
    agent.learn(1)
    assert agent.sessions[0].signals.tolist() == [1, 2, 1]


def test_a_rare_signal_is_accepted_and_a_silent_one_is_named(folder):
    def env():
        return Errand(lambda episode: {"signals": {"treasure" if episode > 700 else "coin": 1}})

    with pytest.warns(UserWarning, match="never gave treasure"):
        modrl.train(rewarding("treasure"), env=env(), steps=100)
    agent = modrl.train(rewarding("treasure"), env=env(), steps=3000, out="run")
    assert agent.sessions[0].signals.tolist() == [1, 0, 1]
    assert modrl.load("run", env=env()).game.silent_signals() == []


@pytest.mark.parametrize("typo", ["eatn", "Eaten", "etaen", "rewards"])
def test_a_misspelt_signal_is_refused_unless_the_config_vouches_for_it(typo):
    with pytest.raises(
        modrl.InputError, match=f"all.reward: unknown signal '{typo}'. Did you mean '(eaten|reward)'"
    ):
        modrl.train(rewarding(typo, game="meadow:Meadow"), steps=0)
    assert typo in modrl.train(rewarding(typo, game="meadow:Meadow", signals=[typo]), steps=0).game.signals


def test_a_game_without_signals_takes_no_name_on_trust():
    with pytest.raises(modrl.InputError, match="unknown signal 'coin'"):
        modrl.train(rewarding("coin", game="CartPole-v1"), steps=0)


@pytest.mark.parametrize("value", ["many", None, math.nan, math.inf, [1, 2], np.ones(2), 1j, {1}])
def test_a_signal_that_is_no_number_is_named_with_its_step(value):
    env = Errand(lambda episode: {"signals": {"coin": value if episode == 3 else 1}})
    with pytest.raises(GameError, match=r"\['coin'\] is .* at step 4 of episode 2"):
        modrl.train(env=env, steps=100)


def test_a_plain_environment_is_probed_only_briefly():
    steps = count()
    modrl.train(env=Altered(gymnasium.make("Taxi-v4").unwrapped, lambda outcome: next(steps)), steps=0)
    assert next(steps) < 500


def test_metadata_states_what_play_may_not_show():
    env = Meadow()
    env.metadata = {"signals": ["stung"], "failures": ["wasp"], "y_down": True}
    game = modrl.train(env=env, steps=0).game
    assert (game.signals, game.failures) == (["reward", "stung", "eaten"], ["terminated", "wasp"])
    assert [game.all_features[name].downward for name in ("x", "y", "berry0_dy")] == [False, True, True]


def test_a_cause_may_have_the_name_of_another_ending():
    env = Errand(lambda episode: {"failure": "truncated" * (episode % 2)}, cuts=True)
    assert modrl.evaluate(modrl.train(env=env, steps=0), 10).failures == {"truncated": 10}

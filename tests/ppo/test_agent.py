"""The three learners as users meet them: learning, resuming, stopping, and bad input."""

import math
import os
import signal
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import modrl
from modrl.adapters.wrapping import wrap
from modrl.catalog import make_agent
from modrl.errors import GameError
from modrl.ppo.inputs import count_inputs, encode, make_encoder, without_ids
from modrl.ppo.settings import read_settings
from modrl.ppo.state import IS_CUT
from modrl.storage import folder as storage

KINDS = ["ppo", "ppo-aux", "unreal"]


def config(kind, game="fruit", **learner):
    return modrl.load_config({"game": game, "learner": {"kind": kind, **learner}})


def small(kind, game="fruit", **learner):
    return config(kind, game, **{"envs": 3, "rollout_steps": 40, "epochs": 2, "hidden": [16], **learner})


class Steady(gymnasium.Env):
    """A reward of 1 at each step. An episode lasts five, and is then cut short or ends."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, ends=False, infinite_at=None):
        self.ends, self.infinite_at, self.steps = ends, infinite_at, 0

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age, self.steps = self.age + 1, self.steps + 1
        seen = np.inf if self.steps == self.infinite_at else self.age
        over = self.age == 5
        return np.float32([seen if self.ends else 0]), 1.0, over and self.ends, over and not self.ends, {}


class Aim(gymnasium.Env):
    """The best action is 13 after seeing 0, and 18 after seeing 1."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Box(10, 20, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = int(self.np_random.integers(2))
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.seen, -abs(float(action[0]) - (13, 18)[self.seen]), True, False, {}


@pytest.mark.parametrize("kind", KINDS)
def test_learns_cartpole(kind):
    agent = modrl.train(config(kind, "CartPole-v1"), steps=30_000)
    assert modrl.evaluate(agent, 5).return_mean > 150  # Random play gets 22.


@pytest.mark.parametrize("kind", KINDS)
def test_learns_a_continuous_action_within_its_span(kind):
    agent = modrl.train(config(kind, envs=1, rollout_steps=64, learning_rate=2e-3), steps=8000, env=Aim())
    assert [agent.act(0)[0], agent.act(1)[0]] == pytest.approx([13, 18], abs=0.6)


@pytest.mark.parametrize(
    ("kind", "features", "given", "expected"),
    [
        ("ppo-aux", 64, {}, (64, 32, -1.5)),
        ("ppo-aux", 65, {}, (256, 8, -1.5)),
        ("ppo-aux", 65, {"minibatch": 100, "log_std": -3}, (100, 21, -3)),
        ("ppo-aux", 65, {"state": ["obs0", "obs9"]}, (64, 32, -1.5)),
        ("unreal", 65, {}, (80, 1, -2)),
    ],
)
def test_defaults_follow_the_game_and_one_another(kind, features, given, expected):
    env, chosen = Steady(), config(kind, **given)
    env.observation_space = spaces.Box(-1, 1, (features,))
    settings = read_settings(chosen, wrap(chosen, env))
    assert (settings.minibatch, settings.replay_batches, settings.min_log_std) == expected


def test_the_standard_deviation_stops_at_its_floor():
    narrow = config("ppo", rollout_steps=64, learning_rate=0.01, min_log_std=-1.25)
    assert modrl.train(narrow, steps=3200, env=Aim()).arrays()["log_std.biases"] == pytest.approx(
        [-1.25], abs=0.1
    )


@pytest.mark.parametrize(("ends", "expected"), [(False, 5.0), (True, 1 + 0.8 + 0.8**2 + 0.8**3 + 0.8**4)])
@pytest.mark.parametrize("value_weight", [0.5, 0], ids=["critic", "value replay alone"])
def test_a_time_limit_is_not_learned_as_an_ending(ends, expected, value_weight):
    learner = {"gamma": 0.8, "normalize_rewards": False, "learning_rate": 3e-3, "decay_steps": 6000}
    learner |= {"envs": 1, "value_weight": value_weight, "vr_weight": 0 if value_weight else 1}
    agent = modrl.train(small("ppo-aux", replay_batches=4, **learner), steps=6000, env=Steady(ends))
    assert agent.memory.steps["value"][:2000:5][-20:].mean() == pytest.approx(expected, rel=0.03)


def test_without_its_tasks_ppo_aux_is_ppo():
    plain = modrl.train(small("ppo"), steps=1000).arrays()
    emptied = modrl.train(small("ppo-aux", vr_weight=0, pc_weight=0, rp_weight=0), steps=1000)
    np.testing.assert_array_equal(emptied.arrays()["actor0.weights"], plain["actor0.weights"])
    assert "vr_loss" not in emptied.metrics[-1]
    full = modrl.train(small("ppo-aux"), steps=1000)
    assert (full.arrays()["actor0.weights"] != plain["actor0.weights"]).any()
    assert all(full.metrics[-1][f"{task}_loss"] > 0 for task in ("vr", "pc", "rp"))


def test_from_zero_weights_only_the_last_biases_move():
    arrays = modrl.train(small("ppo-aux", init="zero"), steps=1000).arrays()
    assert not any(array.any() for name, array in arrays.items() if name.split(".")[1:] == ["weights"])
    assert arrays["policy.biases"].any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stop", [0, 1, 120, 501])
def test_resuming_gives_exactly_the_unbroken_run(tmp_path, kind, stop):
    modrl.train(small(kind), steps=stop, out=tmp_path)
    modrl.load(tmp_path).save(tmp_path)  # Opening and saving must lose nothing either.
    resumed = modrl.train(small(kind), steps=2500, out=tmp_path, resume=True)
    np.testing.assert_equal(resumed.arrays(), modrl.train(small(kind), steps=2500).arrays())


def test_an_update_can_be_saved_after_any_minibatch(tmp_path):
    whole, agent = modrl.train(small("ppo-aux"), steps=240), make_agent(small("ppo-aux"))
    while agent.steps < 240:
        before = agent.updates
        agent.learn(240 - agent.steps, updates=1)
        assert agent.updates == before + 1
        agent.save(tmp_path)
        agent = modrl.load(tmp_path)
    np.testing.assert_equal(agent.arrays(), whole.arrays())


def test_ctrl_c_does_not_wait_for_a_long_update(tmp_path):
    endless = config("ppo", hidden=[512, 512], epochs=1000, rollout_steps=640)
    timers = []

    def interrupt_soon(agent):
        if not timers:
            timers.append(threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)))
            timers[0].start()

    with pytest.raises(KeyboardInterrupt):
        modrl.train(endless, steps=640, out=tmp_path, progress=interrupt_soon)
    saved = modrl.load(tmp_path)
    assert saved.steps < 640
    assert saved.updates < 10_000


def test_an_episode_that_cannot_be_replayed_is_cut_on_resuming(tmp_path):
    modrl.train(small("ppo", "MountainCar-v0"), steps=100, out=tmp_path)
    agent = modrl.load(tmp_path)
    agent.restore({key: a + 1 if key.endswith(".features") else a for key, a in agent.arrays().items()})
    agent.learn(3)
    assert np.flatnonzero(agent.memory.steps["ending"] == IS_CUT).tolist() == [97, 98, 99]


def test_the_seed_decides_the_agent():
    first, second = (modrl.train(small("unreal"), seed=seed, steps=300).arrays() for seed in (1, 2))
    assert (first["policy.weights"] != second["policy.weights"]).all()


def test_scoring_leaves_the_agent_as_it_was_and_a_copy_scores_the_same(tmp_path):
    agent = modrl.train(config("ppo", "Pendulum-v1"), steps=2100, out=tmp_path)
    before = agent.arrays()
    assert modrl.evaluate(agent, 2) == modrl.evaluate(modrl.load(tmp_path), 2)
    np.testing.assert_equal(agent.arrays(), before)


@pytest.mark.parametrize("game", ["fruit", "Pendulum-v1"])
def test_a_diverging_run_stops_and_keeps_its_checkpoint(tmp_path, game):
    wild = small("ppo", game, learning_rate=1e6)
    modrl.train(wild, steps=100, out=tmp_path)
    with pytest.raises(modrl.RunError, match=r"diverged at step 120: .*learner\.learning_rate"):
        modrl.train(wild, steps=1000, out=tmp_path, resume=True)
    agent = modrl.load(tmp_path)
    assert agent.steps == 100
    with pytest.raises(modrl.RunError, match="diverged"):
        agent.learn(100)
    with pytest.raises(modrl.RunError, match="cannot be saved"):
        agent.save(tmp_path)
    assert modrl.load(tmp_path).steps == 100


def test_an_infinite_feature_is_named():
    with pytest.raises(GameError, match="obs0 is NaN or infinite"):
        modrl.train(config("ppo"), steps=100, env=Steady(ends=True, infinite_at=50))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_act_refuses_an_observation_that_is_not_finite(value):
    agent = make_agent(config("ppo", "CartPole-v1"))
    with pytest.raises(modrl.InputError, match="observation's obs2 is") as refusal:
        agent.act(np.float32([0, 0, value, 0]))
    assert not isinstance(refusal.value, GameError)
    assert agent.act(np.zeros(4, np.float32)) in (0, 1)


def test_a_reward_that_float32_cannot_hold_stops_the_run():
    with pytest.raises(GameError, match="reward is beyond"):
        modrl.train(config("ppo"), steps=9, env=gymnasium.wrappers.TransformReward(Steady(), lambda r: 1e200))


def test_inputs_are_standardised_or_one_hot_and_skip_ids():
    game = modrl.game.BaseGame(
        features={"x": modrl.Feature(-math.inf, math.inf), "colour": modrl.Feature(2, 5, whole=True)},
        objects={"bee": modrl.Objects(1, {"far": modrl.Feature(0, 99, whole=True)})},
        buttons={"go": modrl.Button()},
    )
    encoder = make_encoder(game, without_ids(game, game.all_features), 32)
    out = np.zeros(count_inputs(encoder), np.float32)
    encode(encoder, np.float32([1, 2, 7, 0, 10]), out, True)
    assert out.tolist() == [0] * 6
    encode(encoder, np.float32([5, 4, 8, 0, 30]), out, True)  # x now has a mean of 3 and a deviation of 2.
    assert out.tolist() == [1, 0, 1, 0, 1, 0]
    encode(encoder, np.float32([-1, 9, 8, 0, 1e6]), out, False)
    assert out.tolist() == [-2, 0, 10, 0, 0, 1]


def test_a_slots_id_counts_among_the_features_whether_it_is_named_or_not():
    game = modrl.game.BaseGame(
        features={}, objects={"bee": modrl.Objects(33, {})}, buttons={"go": modrl.Button()}
    )
    for given in {}, {"state": list(game.all_features)}:
        assert read_settings(config("ppo", **given), game).minibatch == 256


def test_the_network_sees_its_state_and_nothing_else():
    agent = modrl.train(small("ppo", "Pendulum-v1", state=["obs2", "obs0"]), steps=300)
    assert agent.used() == (["obs2", "obs0"], ["reward"])
    torque = [agent.act(np.float32(seen)).item() for seen in ([0, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1])]
    assert torque[0] == torque[1] not in torque[2:]


def test_naming_the_ids_changes_nothing():
    default = modrl.train(small("ppo"), steps=300)
    assert "fruit0_id" not in default.config.learner["state"]
    named = modrl.train(small("ppo", state=list(default.game.all_features)), steps=300)
    np.testing.assert_equal(named.arrays(), default.arrays())
    assert named.used() == default.used()


def test_a_lone_discrete_observation_is_one_hot():
    assert count_inputs(make_agent(config("ppo", "Taxi-v4")).encoder) == 499


@pytest.mark.parametrize("kind", KINDS)
def test_the_config_holds_every_default(kind):
    resolved = make_agent(config(kind)).config
    assert None not in resolved.learner.values()
    assert resolved.learner["entropy_weight"] == 0.01
    assert make_agent(resolved).config == resolved


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modules.pit.state": ["x"]}, r"takes no \[modules\]"),
        ({"gate.kind": "vote"}, r"takes no \[gate\]"),
        ({"bins.x": 4}, r"takes no \[bins\]"),
        ({"learner.epoch": 3}, "Did you mean 'epochs'"),
        ({"learner.state": ["x", "rip"]}, r"learner\.state: .*Did you mean 'ripe'"),
        ({"learner.state": ["x", "x"]}, "x is there 2 times"),
        ({"learner.state": []}, "name a feature"),
        ({"learner.state": ["fruit0_id"]}, "name a feature"),
        ({"learner.hidden": []}, r"learner\.hidden"),
        ({"learner.hidden": [64, 0]}, r"learner\.hidden\[1\]"),
        ({"learner.hidden": [10**9]}, r"learner\.hidden\[0\]"),
        ({"learner.hidden": [1024] * 8}, r"learner\.hidden: .* weights"),
        ({"learner.hidden": [1024] * 2, "learner.minibatch": 2048}, r"learner\.minibatch"),
        ({"learner.envs": 1000, "learner.rollout_steps": 10**6}, r"learner\.rollout_steps"),
        ({"learner.replay_steps": 10**7, "game": "Taxi-v4"}, "replay_steps"),
        ({"learner.min_log_std": 0}, "above log_std"),
        ({"learner.gamma": math.nan}, r"learner\.gamma"),
        ({"learner.rp_classes": "tercile"}, "Did you mean 'terciles'"),
    ],
)
def test_bad_settings_are_refused_by_name(changes, message):
    with pytest.raises(modrl.InputError, match=message):
        make_agent(modrl.load_config(config("ppo-aux"), changes))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("actor0.weights", np.nan),
        ("memory.order", 10**6),
        ("memory.actions", 4),
        ("state.collected", -5),
        ("state.updating", 1),
        ("state.stage", 10**6),
        ("state.position", 10**6),
        ("inputs.moments", -1),
        ("state.return_variance", -1),
    ],
)
def test_a_damaged_run_is_refused(tmp_path, name, value):
    modrl.train(small("ppo", one_hot=0), steps=130, out=tmp_path)
    header, arrays = storage.read(tmp_path)
    storage.write(tmp_path, header, arrays | {name: np.full_like(arrays[name], value)})
    with pytest.raises(modrl.InputError, match="damaged"):
        modrl.load(tmp_path)

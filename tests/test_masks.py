"""No learner, gate or probe takes an illegal action, and nothing bootstraps from one."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from masked import Strict, Toll, hop

import modrl
from modrl.adapters.game_env import GameEnv
from modrl.checks.report import check
from modrl.modules.gates import GATES
from modrl.runs.appraisal import appraise

MODULES = {
    "one": {"state": ["x"], "when": "awake"},
    "two": {"state": ["noise"], "when": "x", "reward": {"reward": -0.5}},
}
POLICIES = [{"kind": kind, "rollout_steps": 20, "hidden": [8]} for kind in ("ppo", "ppo-aux", "unreal")]
EXPLORING = [
    {"epsilon": 0.5, "replay": True, "trace": 0.5},
    {"exploration": "softmax", "tau": 100, "bootstrap": "mean"},
]


def modular(gate, learner):
    gating = {"kind": gate, "idle": {"action0": 2}}
    return {"modules": MODULES, "gate": gating, "learner": learner | {"ranges": {"noise": [-2, 2]}}}


def play_through_act(agent, env, episodes, told=True):
    total = 0.0
    for seed in range(episodes):
        (seen, info), over = env.reset(seed=seed), False
        while not over:
            seen, reward, ended, cut, info = env.step(agent.act(seen, info) if told else agent.act(seen))
            total, over = total + reward, ended or cut
    return total / episodes


@pytest.mark.parametrize("joint", [True, False])
@pytest.mark.parametrize(
    "tables",
    [modular(gate, learner) for gate in [*GATES, "masked:stubborn"] for learner in EXPLORING]
    + [{"learner": learner} for learner in POLICIES],
    ids=lambda tables: tables.get("gate", tables["learner"])["kind"],
)
def test_no_learner_or_gate_takes_an_illegal_action(tables, joint):
    env = Strict(joint, from_step=2 * joint)
    agent = modrl.train(tables, env=env, steps=700, seed=int(joint))
    assert modrl.evaluate(agent, 20).return_mean < 0
    assert play_through_act(agent, Strict(joint), 10) < 0
    assert all(np.isfinite(array).all() for array in agent.arrays().values())


def test_sampling_checking_and_the_closing_random_play_keep_to_legal_actions():
    config = modrl.load_config({"game": "masked:Strict", "steps": 500, "values": "table", "modules": MODULES})
    agent = modrl.train(config)
    assert agent.config.learner["ranges"]["noise"][0] < -2
    assert appraise(agent).random_return_mean < 0
    assert [finding for finding in check(config).findings if finding.level == "error"] == []


def q_values(agent, state):
    arrays = agent.arrays()
    return arrays["q"][arrays["state"] == state][0].tolist()


@pytest.mark.parametrize("mode", [{}, {"online": False, "replay": True}])
@pytest.mark.parametrize(
    ("bootstrap", "ahead"), [("best", -2), ("gate", -2), ("mix", -2), ("mean", -3), ("taken", -3)]
)
def test_nothing_bootstraps_from_an_illegal_action(bootstrap, ahead, mode):
    learner = {"bootstrap": bootstrap, "gamma": 1, "epsilon": 1, "alpha_halving": 3} | mode
    agent = modrl.train({"learner": learner}, env=Toll(), steps=3000)
    assert q_values(agent, 0) == pytest.approx([0, 0, ahead], abs=0.15)


def test_a_cut_with_an_empty_mask_bootstraps_from_what_was_legal_there_before():
    agent = modrl.train({"learner": {"gamma": 0.5}}, env=Toll(cuts=True), steps=3000)
    assert q_values(agent, 1) == pytest.approx([0, -4, -6], abs=0.01)


def test_w_learning_counts_its_loss_among_legal_actions():
    modules = {"first": {}, "second": {}}
    learner = {"gamma": 1, "epsilon": 0.2}
    agent = modrl.train(
        {"modules": modules, "gate": {"kind": "w"}, "learner": learner}, env=Toll(), steps=5000
    )
    assert np.abs(agent.arrays()["gate"]).max() < 0.01


@pytest.mark.parametrize("learner", [{}, {"storage": "sparse"}, *POLICIES[:1]], ids=str)
def test_act_without_a_mask_keeps_to_what_was_legal_in_training(learner, tmp_path):
    agent = modrl.train({"game": "masked:Toll", "learner": learner}, steps=1000, out=tmp_path)
    if "kind" in learner:
        agent.layout.views(agent.layout.network.weights)["policy.biases"][0] = 50
        agent.save(tmp_path)
    for one in agent, modrl.load(tmp_path), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert [one.act(0), one.act(1), one.act(1, {})] == [2, 1, 1]
        assert [one.act(1, {"action_mask": [1, 0, 0]}), one.act(1, np.array([0, 0, 1])), one.act(1)] == [
            0,
            2,
            1,
        ]


def test_taxi_scores_as_well_through_act_alone():
    agent = modrl.train("taxi", steps=150_000)
    assert play_through_act(agent, gymnasium.make("Taxi-v4"), 100, told=False) > 7


@pytest.mark.parametrize("learner", [{"replay": True, "bootstrap": "mean"}, POLICIES[1]], ids=str)
def test_a_compiled_games_mask_is_obeyed_and_its_run_resumes_exactly(learner, tmp_path):
    config = {"game": "masked:hop", "learner": learner}
    whole = modrl.train(config, steps=405)
    modrl.train(config, steps=207, out=tmp_path)
    resumed = modrl.train(config, steps=405, out=tmp_path, resume=True).arrays()
    assert [name for name, array in whole.arrays().items() if not np.array_equal(array, resumed[name])] == []
    assert whole.sessions[0].exchange.reward_sum == -400
    assert modrl.evaluate(whole, 3).return_mean == appraise(whole).random_return_mean == -10


def test_a_compiled_game_publishes_its_mask_and_may_not_be_stuck():
    env = GameEnv(hop())
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0, 1, 1]
    assert env.step([3])[4]["action_mask"].tolist() == [1, 1, 1, 0]
    with pytest.raises(
        modrl.InputError, match=r"in step \d+ of an episode, the game's `legal` left no legal"
    ):
        modrl.train({"game": "masked:hop", "options": {"trap": 2}}, steps=1000)


@pytest.mark.parametrize("learner", [{}, POLICIES[0]], ids=str)
def test_with_masks_off_only_a_mask_that_act_is_given_counts(learner):
    agent = modrl.train({"game": "masked:hop", "learner": learner | {"masks": False}}, steps=500)
    assert agent.sessions[0].exchange.reward_sum < -1000
    for to in range(4):
        assert agent.act([1], {"action_mask": np.arange(4) == to}).tolist() == [to]
    with pytest.raises(modrl.InputError, match=r'info\["action_mask"\] has no legal action'):
        agent.act([1], {"action_mask": [0] * 4})
    with pytest.raises(modrl.InputError, match=r'info\["action_mask"\] is \[1, 1\], .* Give 4 flags'):
        agent.act([1], {"action_mask": [1, 1]})

"""The learning pass against a plain reference, and what it lets modules learn."""

from collections import defaultdict

import grids
import numpy as np
import pytest

import modrl
from modrl.game import CUT, FAILED, RUNNING
from modrl.modules.memory import NO_STEP
from modrl.modules.values.boards.rows import tags_in
from modrl.modules.values.boards.table import PULL, visits_of

SPLIT = {
    "food": {"values": "board", "channels": ["food"], "reward": {"food": 1}},
    "danger": {"values": "board", "channels": ["body", "tail"], "reward": {"death": -1}},
}


def reference(agent, joint):
    """Learn an agent's first round again from its memory, with a dictionary of rows for each module."""
    memory, modules, actions = agent.trainer.memory, agent.model.modules, agent.design.actions
    steps, rewards, copies = memory.arrays["steps"], memory.arrays["rewards"], range(len(modules))
    weights, visits = (
        [defaultdict(lambda: np.zeros(actions)) for _ in copies],
        [defaultdict(int) for _ in copies],
    )
    values, returns = np.zeros(len(modules)), np.zeros(len(modules))
    for row in reversed(range(memory.record.count)):
        taken, chosen, status = (int(steps[row][name]) for name in ("action", "chosen", "status"))
        active = [tags_in(memory.keys[row, module.first_word :]).tolist() for module in modules]
        q = np.array([sum(weights[copy][tag] for tag in active[copy]) for copy in copies])
        if status == NO_STEP or row == memory.record.count - 1:
            values = returns = q[:, chosen]
            continue
        returns = rewards[row] + (status in (RUNNING, CUT)) * 0.9 * (0.2 * values + 0.8 * returns)
        errors = returns - q[:, taken] - 0.3 * (q[:, chosen] - q[:, taken])
        errors += joint * (errors.mean() - errors)
        for copy in copies:
            pulls = np.array([(400 + visits[copy][tag]) ** -0.5 for tag in active[copy]])
            for tag, share in zip(active[copy], pulls / pulls.sum(), strict=True):
                weights[copy][tag] += 0.2 * errors[copy] * share * (1 + (np.arange(actions) == taken))
                visits[copy][tag] += 1
        values = np.array([sum(weights[copy][tag][chosen] for tag in active[copy]) for copy in copies])
    return weights, visits


@pytest.mark.parametrize(
    ("config", "joint"),
    [
        (grids.config("Room"), 0),
        ({"game": "snake", "modules": SPLIT}, 0.8),
        ({"game": "snake", "modules": SPLIT, "gate": {"kind": "vote"}}, 0),
    ],
)
def test_a_round_matches_the_reference(config, joint):
    learner = {"gamma": 0.9, "failure_cost": 0, "epsilon": 0.5, "board_round": 400}
    agent = modrl.train(config | {"learner": learner}, steps=400)
    for table, weights, visits in zip(agent.model.stores[1].tables, *reference(agent, joint), strict=True):
        found = table.look_up(np.array([*weights], np.int32))
        assert np.abs(found[:, :4]).max() > 0.001
        assert found[:, :4] == pytest.approx(np.array([*weights.values()]), abs=1e-4)
        assert visits_of(found[:, PULL]) == pytest.approx([visits[tag] for tag in weights], abs=1)


def weights_of(config, steps=3000):
    return modrl.train(config, steps=steps).arrays()["values1/0/weights"]


def test_the_size_of_the_rewards_only_scales_the_weights():
    plain, large = (weights_of(grids.config("snake", {"reward": {"food": size}})) for size in (1, 1024))
    assert np.array_equal(plain * 1024, large)


@pytest.mark.parametrize(("reward", "charged"), [({"food": 1}, True), ({"food": 1, "death": -1}, False)])
def test_a_failure_costs_only_a_module_that_has_no_losses_of_its_own(reward, charged):
    free, usual = (
        weights_of(grids.config("snake", {"reward": reward}, learner={"failure_cost": cost}))
        for cost in (0, 1)
    )
    assert np.array_equal(free, usual) != charged


def test_endings_that_all_come_after_as_many_steps_are_a_clock():
    for game, timed in ("Flicker", 1), ("Room", 0):
        agent = modrl.train(grids.config(game, {"player": False}), steps=512)
        assert (agent.trainer.memory.arrays["steps"]["status"] >= FAILED).any()
        assert agent.arrays()["values1/learned/timed"] == timed


@pytest.mark.parametrize(
    ("config", "steps", "least"),
    [
        (grids.config("snake"), 200_000, 18),
        ({"game": "snake", "modules": SPLIT}, 200_000, 15),
        (grids.config("Room"), 30_000, 0.9),
        (grids.config("Choice"), 3000, 0.95),
        (grids.config("Signpost"), 2000, 1),
        (grids.config("Flicker", {"memory": 2, "player": False}), 2000, 1),
    ],
)
def test_it_learns(config, steps, least):
    assert modrl.evaluate(modrl.train(config, steps=steps), 100).return_mean >= least


def test_one_frame_cannot_tell_which_lamp_came_later():
    agent = modrl.train(grids.config("Flicker", {"player": False, "footprints": False}), steps=2000)
    assert modrl.evaluate(agent, 100).return_mean < 0.7


def test_a_small_table_warns_once_it_forgets_common_rows_and_still_learns(monkeypatch):
    monkeypatch.setattr("modrl.modules.values.boards.store.SELDOM", 2)
    with pytest.warns(UserWarning, match="has filled its 1 MB.*raise modules.all.rows_mb") as warned:
        agent = modrl.train(grids.config("snake", {"rows_mb": 1}), steps=200_000)
    assert len(warned) == 1
    assert agent.model.stores[1].tables[0].rows.nbytes == 2**20
    assert modrl.evaluate(agent, 100).return_mean >= 18


def test_values_that_diverge_stop_the_run_with_the_cause():
    config = grids.config("snake", {"reward": {"death": 9e29}}, learner={"alpha": 1, "gamma": 1})
    with pytest.raises(modrl.RunError, match="the board module all have diverged"):
        modrl.train(config, steps=50_000)

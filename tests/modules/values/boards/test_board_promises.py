"""Board modules keep the promises that tables make."""

import copy
from concurrent.futures import ThreadPoolExecutor

import grids
import numpy as np
import pytest

import modrl
from modrl.checks.trial import differences
from modrl.modules.gates import GATES
from modrl.rng import environment_seeds
from modrl.session import SCORE, Session

MIXED = {
    "food": {"values": "board", "channels": ["food"], "reward": {"food": 1}},
    "turn": {"values": "table", "state": ["heading"], "reward": {"death": -1}},
    "danger": {"values": "board", "reward": {"death": -1}, "memory": 2, "when": "heading"},
}
SEEDS = environment_seeds(SCORE, 0, np.arange(30)).tolist()
REMEMBERING = grids.config("Room", {"memory": 3, "footprints": True, "player": grids.PLAYER})


def resumes_exactly(config, first, more):
    whole = modrl.train(config, steps=first)
    twin = copy.deepcopy(whole)
    for agent in whole, twin:
        agent.learn(more)
    return not differences(whole.arrays(), twin.arrays())


@pytest.mark.parametrize("gate", GATES)
def test_every_gate_takes_them_beside_a_table_and_resumes(gate):
    config = {"game": "snake", "modules": MIXED, "gate": {"kind": gate, "state": ["heading"]}}
    assert resumes_exactly(config, 1300, 900)


def test_they_mix_with_a_network():
    modules = MIXED | {"turn": MIXED["turn"] | {"values": "network"}}
    assert resumes_exactly({"game": "snake", "modules": modules}, 1300, 900)


@pytest.mark.filterwarnings("ignore:the module all has filled")
@pytest.mark.parametrize(
    ("config", "first"),
    [
        (REMEMBERING, 1111),
        (REMEMBERING | {"options": {"masked": True}, "learner": {"bootstrap": "mean"}}, 1111),
        (grids.config("snake", {"memory": 6}, learner={"retries": 2}), 5000),
        (grids.config("snake", {"rows_mb": 1}), 20_480),
    ],
)
def test_resuming_is_exact_with_memory_masks_retries_and_a_full_table(config, first):
    assert resumes_exactly(config, first, first)


@pytest.fixture(scope="module")
def remembering():
    return modrl.train(REMEMBERING, steps=10_000)


def lengths_by_acting(agent):
    env, lengths = grids.Room(), []
    for episode, seed in enumerate(SEEDS):
        observation, done, length = env.reset(seed=seed)[0], False, 0
        agent.reset(0, episode)
        while not done:
            observation, _, won, cut, _ = env.step(agent.act(observation))
            done, length = won or cut, length + 1
        lengths.append(length)
    return lengths


def test_act_remembers_as_scoring_does_in_each_thread(remembering):
    scored = modrl.evaluate(remembering, len(SEEDS)).log["length"].tolist()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lengths_by_acting, [remembering] * 3)) == [scored] * 3


def test_footprints_do_no_harm_to_a_loop_that_never_resets(monkeypatch):
    agent = modrl.train(grids.config("Room", {"footprints": True, "player": grids.PLAYER}), steps=30_000)
    told = sum(lengths_by_acting(agent))
    monkeypatch.setattr(agent, "reset", lambda *_: None)
    assert sum(lengths_by_acting(agent)) < 1.15 * told


def test_deciding_twice_and_going_back_leave_the_memory_as_it_was():
    agent, keys = modrl.train(grids.config("snake", {"memory": 6, "footprints": True}), steps=30_000), []

    def key():
        agent.decide(session)
        return agent.player.key(0)[: agent.player.key(0)[1]].tolist()

    with Session(agent.game) as session:
        session.begin(0)
        for _ in range(10):
            keys.append(key())
            assert key() == keys[-1]
            session.step()
        for step in 7, 0, 4:
            session.begin(0, step)
            assert key() == keys[step]


def test_a_module_carries_over_to_a_larger_board_and_stays_frozen(tmp_path):
    trained = modrl.train(grids.config("snake"), steps=100_000, out=tmp_path)
    modules = {"old": {"from": str(tmp_path), "module": "all", "frozen": True}}
    agent = modrl.train({"game": "snake", "options": {"size": 12}, "modules": modules}, steps=2000)
    assert np.array_equal(agent.arrays()["values1/0/weights"], trained.arrays()["values1/0/weights"])
    assert modrl.evaluate(agent, 50).return_mean > 10


@pytest.mark.parametrize(("word", "value"), [(2, 10**6), (2, -1), (3, 0)])
def test_a_damaged_remembered_key_is_refused(word, value):
    agent = modrl.train(grids.config("snake"), steps=100)
    arrays = agent.arrays()
    arrays["remembered/keys"][5, word] = value
    with pytest.raises(ValueError, match="remembered board"):
        type(agent)(agent.config, agent.game, 0).restore(arrays)

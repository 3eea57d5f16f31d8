import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import toys

import modrl
from modrl.modules.returns import lambda_return
from modrl.session import Session


def observations(agent, count):
    with Session(agent.game) as session:
        for _ in range(count):
            if not session.exchange.playing:
                session.begin()
            yield session.features.copy()
            agent.decide(session)
            session.step()


def test_threads_that_share_an_agent_get_their_own_actions():
    agent = modrl.train("bunny", steps=100_000)
    seen = list(observations(agent, 200))

    def actions(order):
        agent.reset(seed=0)
        return [agent.act(observation).tolist() for observation in seen[::order] * 20]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(actions, [1, -1, 2, -2])) == list(map(actions, [1, -1, 2, -2]))


@pytest.mark.parametrize("gate", ["sum", "w"])
def test_playing_while_sparse_tables_grow_in_another_thread_changes_nothing(monkeypatch, gate):
    monkeypatch.setattr("modrl.modules.values.tables.store._FIRST_SPARSE_ROWS", 1)
    config = modrl.load_config("bunny", {"learner.storage": "sparse", "gate.kind": gate})
    agent, done = modrl.train(config, steps=0), threading.Event()

    def play():
        while not done.is_set():
            result = modrl.evaluate(agent, 2)
        return result.episodes

    with ThreadPoolExecutor(2) as pool:
        players = [pool.submit(play) for _ in range(2)]
        try:
            for _ in range(30):
                agent.learn(5000)
        finally:
            done.set()
    alone = modrl.train(config, steps=0)
    alone.learn(150_000)
    assert [player.result() for player in players] == [2, 2]
    assert all(np.array_equal(array, agent.arrays()[name]) for name, array in alone.arrays().items())


def test_a_mute_needs_a_modules_name_and_survives_copying():
    agent = modrl.train("bunny", steps=100_000)
    whole = modrl.evaluate(agent, 3)
    with pytest.raises(modrl.InputError, match="Did you mean 'wolf'"):
        agent.mute("wlof")
    agent.mute("wolf")
    for twin in copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert twin.muted == {"wolf"}
        assert modrl.evaluate(twin, 3) == modrl.evaluate(agent, 3) != whole
    agent.mute("wolf", False)
    assert (agent.muted, modrl.evaluate(agent, 3)) == (set(), whole)


@pytest.mark.parametrize(
    "tables",
    [
        {"modules": {"m": {"reward": {"grip": 1}}}},
        {"modules": {"m": {"reward": {"grip": 1}}}, "learner": {"online": False, "replay": True}},
        {"gate": {"kind": "arbi", "reward": {"grip": 1}}},
    ],
)
def test_a_nan_signal_is_named(tables):
    with pytest.raises(modrl.InputError, match="the signal grip is NaN"):
        modrl.train({"game": "ladder:game", "options": {"slippery": 2, "high": 25}, **tables}, steps=1000)


def test_values_that_overflow_name_their_module():
    modules = {"greedy": {"state": [], "reward": {"wage": 1e29}, "gamma": 1.0}}
    with pytest.raises(modrl.InputError, match="Q-values of the module greedy have grown infinite"):
        modrl.train(toys.config(modules, options={"speed": 0}), steps=1000)


def test_used_lists_all_that_modules_and_the_arbiter_read():
    modules = {"m": {"each": "thing", "state": ["x/2"], "also": [["thing_colour"]], "when": "near"}}
    gate = {"kind": "arbi", "state": ["place"], "reward": {"hurt": 1}}
    features, signals = modrl.train(toys.config(modules, gate=gate), steps=0).used()
    slots = {f"thing{slot}_{name}" for slot in range(3) for name in ("id", "distance", "colour")}
    assert (set(features), set(signals)) == ({"x", "near", "place", *slots}, {"reward", "hurt"})


@pytest.mark.parametrize("gate", ["sum", "arbi"])
def test_a_run_goes_on_after_its_game_gains_a_feature_and_a_signal(folder, gate):
    def write(grown):
        Path("mine.py").write_text(f"import ladder\ngame = ladder.game(grown={grown})\n")

    config = {"game": "mine:game", "gate": {"kind": gate}, "modules": {"m": {"reward": {"grip": 1}}}}
    write(False)
    score = modrl.evaluate(modrl.train(config, steps=2000, out="run"), 20)
    unbroken = modrl.train(config, steps=4000).arrays()
    write(True)
    with pytest.warns(UserWarning, match="has changed since"):
        loaded = modrl.load("run")
        resumed = modrl.train(config, steps=4000, out="run", resume=True).arrays()
    assert list(loaded.game.features) == ["wind", "height"]
    assert modrl.evaluate(loaded, 20) == score
    assert all(np.array_equal(array, resumed[name]) for name, array in unbroken.items())


def test_the_lambda_return():
    assert lambda_return(1, 0.5, False, 4, 0.25, 8) == 1 + 0.5 * (4 + 0.25 * 8)
    assert lambda_return(1, 0.5, True, 4, 0.25, 8) == 1


def test_a_copy_neither_votes_nor_learns_while_its_object_is_beyond_within():
    modules = {"thing": {"each": "thing", "within": 2, "state": ["thing_colour"], "reward": {"wage": 1}}}
    agent = modrl.train(toys.config(modules), steps=100)
    assert agent.arrays()["state"].tolist() == [1, 2]
    assert agent.explorer.ballot.voter[: agent.explorer.ballot.count].tolist() == [2, 1]

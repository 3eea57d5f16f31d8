"""What every agent promises holds for networks: exact resuming, safe copies, masks, reuse and clean stops."""

import copy
import pickle
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import toys
from gymnasium.spaces import Box
from masked import Strict
from spaced import Spaced

import modrl
from modrl.checks.trial import differences
from modrl.modules.gates import GATES
from modrl.storage import folder as storage

QUICK = {"sequences": 8, "decay_steps": 3000, "epsilon": 0.3}
ALL = {"values": "network"}
MIXED = {
    "walk": {"values": "table", "state": ["x"]},
    "near": {"values": "network", "state": ["place"], "when": "near", "reward": {"hurt": -1}},
    "things": {"values": "network", "each": "thing", "nearest": 2, "reward": {"wage": 0.1}},
}
CONFIGS = {
    "gymnasium": {"game": "Pendulum-v1", "modules": {"all": ALL}, "learner": QUICK},
    "mixed": toys.config(MIXED, learner=QUICK | {"replay": True, "retries": 1}, gate={"kind": "w"}),
    "masked": {"game": "masked:Strict", "modules": {"all": ALL}, "learner": QUICK},
}


def differ(first, second):
    return differences(first.arrays(), second.arrays())


@pytest.mark.parametrize("name", CONFIGS)
def test_a_run_resumes_exactly_from_any_step(name, folder):
    whole = modrl.train(CONFIGS[name], steps=1900, seed=4)
    for steps in 0, 1, 200, 1023, 1024, 1025, 1279, 1280, 1600, 1900:  # Episodes and rounds end among these.
        resumed = modrl.train(CONFIGS[name], steps=steps, seed=4, out="run", resume=True)
    assert whole.updates > 0
    assert not differ(resumed, whole)


def test_a_full_memory_stays_within_its_limit_and_resumes_exactly(folder):
    config = {"modules": {"all": ALL}, "learner": QUICK | {"memory_mb": 1}}

    def train(steps, **more):
        return modrl.train(config, env=Spaced(Box(-1, 1, (200,))), steps=steps, **more)

    train(1500, out="run")
    arrays = train(2100, out="run", resume=True).arrays()
    assert not differences(arrays, train(2100).arrays())
    assert len(arrays["remembered/keys"]) < 1500
    assert sum(a.nbytes for name, a in arrays.items() if name.startswith("remembered/")) <= 2**20 + 16


def test_opening_a_run_does_not_copy_its_memory(folder):
    config = {"modules": {"all": ALL}, "learner": QUICK | {"memory_mb": 4}}
    modrl.train(config, env=Spaced(Box(-1, 1, (200,))), steps=1000, out="run")
    header, arrays = storage.read(Path("run"))
    agent = modrl.train(config, env=Spaced(Box(-1, 1, (200,))), steps=0)
    agent.take_over(header, arrays)
    assert np.shares_memory(agent.trainer.memory.keys, arrays["remembered/keys"])
    kept = arrays["remembered/keys"].copy()
    agent.learn(6000)
    assert np.array_equal(arrays["remembered/keys"], kept)


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_is_independent_and_trains_alike(name, clone):
    agent = modrl.train(CONFIGS[name], steps=1100)
    before, twin = agent.arrays(), clone(agent)
    twin.learn(500)
    assert not differences(before, agent.arrays())
    agent.learn(500)
    assert not differ(agent, twin)


def test_threads_may_play_and_save_while_one_trains(folder):
    agent, seen = modrl.train(CONFIGS["gymnasium"], steps=1100), np.array([0.6, 0.8, -1], np.float32)
    trainer = threading.Thread(target=agent.learn, args=(3000,))
    trainer.start()
    while trainer.is_alive():
        assert abs(agent.act(seen)[0]) <= 2
        agent.save("run")
    assert not differ(agent, modrl.train(CONFIGS["gymnasium"], steps=4100))
    scores = []
    players = [
        threading.Thread(target=lambda: scores.append(modrl.evaluate(agent, 3).return_mean)) for _ in range(3)
    ]
    [player.start() for player in players], [player.join() for player in players]
    assert scores == [modrl.evaluate(agent, 3).return_mean] * 3


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("joint", [True, False])
def test_no_gate_takes_an_illegal_action_also_while_one_is_held(gate, joint):
    modules = {"one": ALL | {"state": ["noise"], "when": "awake"}, "two": ALL | {"when": "x"}}
    config = {"modules": modules, "gate": {"kind": gate}, "learner": QUICK}
    agent, env = modrl.train(config, env=Strict(joint, from_step=2 * joint), steps=1300), Strict(joint)
    assert modrl.evaluate(agent, 20).return_mean < 0
    for seed in range(20):
        env.step(agent.act(*env.reset(seed=seed)))  # The game raises at an illegal action.


def test_a_reused_network_plays_as_it_did_and_stays_frozen(folder):
    source = modrl.train(CONFIGS["gymnasium"], steps=1600, out="source")
    modules = {"old": {"from": "source", "module": "all", "frozen": True}, "new": {"weight": 0}}
    agent = modrl.train({"game": "Pendulum-v1", "modules": modules}, steps=1600, out="run")
    shutil.rmtree("source")
    expected = modrl.evaluate(source, 3).return_mean
    assert agent.updates > 0
    assert [modrl.evaluate(one, 3).return_mean for one in (agent, modrl.load("run"))] == [expected] * 2


def test_a_damaged_array_is_refused(folder):
    modrl.train(CONFIGS["mixed"], steps=1270, out="run")
    header, arrays = storage.read(Path("run"))
    spoilt = {
        "remembered/keys": 2**62,
        "remembered/counts": -1,
        "remembered/rewards": np.nan,
        "remembered/voters": 255,
        "remembered/step/action": 4,
        "values1/1/1/weights": np.nan,
        "values1/1/1/knot_counts": 100,
        "values1/learned/scale": 0,
        "held_action": -1,
    }
    changes = [{name: np.full_like(arrays[name], value)} for name, value in spoilt.items()]
    for change in [*changes, {"remembered/keys": arrays["remembered/keys"][:-1]}]:
        storage.write(Path("run"), header, arrays | change)
        with pytest.raises(modrl.InputError, match="this run is damaged"):
            modrl.load("run")


def test_a_network_that_diverges_names_the_cause_and_keeps_its_checkpoint(command, folder):
    arguments = ["train", "Pendulum-v1", "--set", "learner.learning_rate=1e30", "--out", "run", "--resume"]
    assert command(*arguments, "--steps", 1000)[0] == 0
    before = Path("run/agent.npz").read_bytes()
    status, _, err = command(*arguments, "--steps", 5000)
    assert (status, Path("run/agent.npz").read_bytes()) == (1, before)
    assert "the module all diverged" in err
    assert "learner.learning_rate" in err


def test_a_diverged_agent_cannot_replace_its_checkpoint(folder):
    config = modrl.load_config("Pendulum-v1", {"learner.learning_rate": 1e30})
    agent = modrl.train(config, steps=1000, out="run")
    for _ in range(2):
        with pytest.raises(modrl.RunError, match="diverged"):
            agent.learn(1000)
    with pytest.raises(modrl.RunError, match="diverged"):
        agent.save("run")
    assert modrl.load("run").steps == 1000


def test_a_killed_run_resumes_exactly(folder):
    often = (
        "import modrl.runs.training as t; t.CHECKPOINT_SECONDS = 0; from modrl.__main__ import main; main()"
    )
    arguments = ["train", "CartPole-v1", "--steps", "10000000", "--out", "run"]
    with subprocess.Popen([sys.executable, "-c", often, *arguments], stdout=subprocess.DEVNULL) as child:
        while not storage.holds_run(Path("run")) or storage.read(Path("run"))[0].steps < 1100:
            assert child.poll() is None
            time.sleep(0.02)
        child.kill()
    resumed = modrl.load("run")
    whole = modrl.train(resumed.config, steps=resumed.steps + 600)
    assert not differ(modrl.train("CartPole-v1", steps=whole.steps, out="run", resume=True), whole)

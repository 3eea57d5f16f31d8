"""What every learner's agent promises."""

import copy
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest
import toys
from projects import booth, write

import modrl

SMALL = {"hidden": [8], "rollout_steps": 32, "minibatch": 16}
LEARNERS = {
    "q": toys.config(learner={"replay": True, "storage": "sparse"}, gate={"kind": "w"}),
    **{kind: {"game": "toys:corridor", "learner": {"kind": kind, **SMALL}} for kind in ("ppo", "unreal")},
}
ROUTES = {"deepcopy": copy.deepcopy, "copy": copy.copy, "pickle": lambda a: pickle.loads(pickle.dumps(a))}


def same(first, second):
    a, b = first.arrays(), second.arrays()
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_copy_is_independent_and_trains_on_as_the_original_would(learner, route):
    original = modrl.train(LEARNERS[learner], steps=301)
    twin = ROUTES[route](original)
    original.learn(700)
    original.metrics.clear()
    assert same(twin, modrl.train(LEARNERS[learner], steps=301)) and twin.metrics
    expected = original.arrays()
    del original
    gc.collect()
    twin.learn(700)
    assert all(np.array_equal(array, expected[name]) for name, array in twin.arrays().items())


def test_a_pickle_of_an_agent_on_the_users_own_game_opens_in_another_process(folder):
    write(folder / "mine", {"booth.py": booth("3 * action"), "a.toml": 'game = "booth:Booth"'})
    code = "import modrl, pickle, sys; print(modrl.evaluate(pickle.load(sys.stdin.buffer), 1).return_mean)"
    data = pickle.dumps(modrl.train("mine/a.toml", steps=50))
    assert subprocess.check_output([sys.executable, "-c", code], input=data).strip() == b"3.0"


def test_saving_replaces_only_the_checkpoint_that_the_agent_left(folder):
    old = modrl.train(LEARNERS["q"], steps=100, out="run")
    best = copy.deepcopy(old)
    old.learn(50)
    old.save("run")
    modrl.load("run").save("run")
    later = modrl.train(LEARNERS["q"], steps=300, out="run", resume=True)
    for stale in old, best, modrl.train(LEARNERS["q"], steps=300, seed=1):
        with pytest.raises(modrl.InputError, match=r"a run here already.*overwrite=True"):
            stale.save("run")
    assert same(modrl.load("run"), later)
    old.save("run", overwrite=True)
    assert modrl.load("run").steps == 150


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({0: np.nan}, "x is NaN"),
        ({1: None}, "place is NaN or missing"),
        ({0: 5}, "x is 5, and the game declares 0 to 4"),
        ({0: -1}, "x is -1"),
        ({0: 1.5}, "x is 1.5.*whole numbers"),
        ({0: "left"}, "is 13 numbers"),
    ],
    ids=str,
)
def test_act_refuses_what_is_no_observation(learner, change, message):
    agent, fine = modrl.train(LEARNERS[learner], steps=1), [0] * 13
    for wrong in None, 0, fine[1:]:
        with pytest.raises(modrl.InputError, match="is 13 numbers"):
            agent.act(wrong)
    for _ in "12":
        with pytest.raises(modrl.InputError, match=message):
            agent.act([change.get(i, 0) for i in range(13)])
    assert agent.act([0, 7.5, *fine[2:]]).shape == (2,)  # A measure may pass its bounds.


def test_act_takes_what_the_game_itself_was_seen_to_give(folder):
    with pytest.warns(UserWarning, match="x was 3, outside its declared range of 0 to 2"):
        modrl.train(toys.config(options={"top": 2}), steps=500, out="run")
    assert modrl.load("run").act([3] + [0] * 12)[0] == 1


@pytest.mark.parametrize("game", ["Taxi-v4", "fruit", "platformer"])
@pytest.mark.parametrize("seed", [0, 5, 2**62])
def test_a_users_own_loop_repeats_the_scored_episodes_with_all_their_ties(game, seed):
    modules = {"a": {"state": ["jump"], "reward": {"fell": -1}}} if game == "platformer" else {}
    agent = modrl.train({"game": game, "modules": modules, "learner": {"masks": False}}, steps=30)
    env = gymnasium.make(game) if game == "Taxi-v4" else modrl.GameEnv(agent.game)
    log = modrl.evaluate(agent, 6, seed=seed).log
    assert len(set(zip(log["reward"], log["length"], strict=True))) > 1

    def play(row):
        observation, rewards, over = env.reset(seed=int(row["seed"]))[0], [], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            rewards, over = [*rewards, reward], terminated or truncated
        assert (sum(rewards), len(rewards)) == (row["reward"], row["length"])

    for row in log[::-1]:
        agent.reset(seed, row["episode"])
        play(row)
    for row in log[1:]:
        agent.reset()
        play(row)


@pytest.mark.parametrize("learner", LEARNERS)
def test_threads_that_train_one_agent_take_turns(learner):
    agent = modrl.train(LEARNERS[learner], steps=0)
    threads = [threading.Thread(target=agent.learn, args=(3000,)) for _ in range(3)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert same(agent, modrl.train(agent.config, steps=9000))


@pytest.mark.parametrize("learner", LEARNERS)
def test_ctrl_c_in_learn_leaves_an_agent_between_two_steps(learner):
    agent, handler = modrl.train(LEARNERS[learner], steps=1), signal.signal(2, signal.default_int_handler)
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            agent.learn(10**12)
    finally:
        signal.signal(signal.SIGINT, handler)
    agent.learn(100)
    assert same(agent, modrl.train(agent.config, steps=agent.steps))


@pytest.mark.parametrize("steps", [-1, 1.5, "10", None, float("nan")])
def test_learn_takes_only_a_count(steps):
    with pytest.raises(modrl.InputError, match="whole number"):
        modrl.train(LEARNERS["q"], steps=1).learn(steps)


def test_a_network_has_no_module_to_mute():
    with pytest.raises(modrl.InputError, match="no module 'walk'"):
        modrl.train(LEARNERS["ppo"], steps=1).mute("walk")

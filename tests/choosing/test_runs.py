"""What was chosen is said, saved, open to editing, and kept by all that reopens a run."""

import copy
import json
import pickle
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Sequence
from spaced import Spaced

import modrl
from modrl.checks.trial import differences

STEPS = 1500
SAID = "Chose a network over 4 features, because obs0 is continuous."


def saved(run="run"):
    return json.loads(Path(run, "config.json").read_text())


def same(first, second):
    return first.config.modules == second.config.modules and not differences(first.arrays(), second.arrays())


def test_train_says_what_it_chose_once(command, folder):
    status, out, _ = command("train", "CartPole-v1", "--steps", 300, "--out", "run")
    assert (status, out.splitlines()[0], out.count("Chose")) == (0, SAID, 1)
    assert "Chose" not in command("train", "CartPole-v1", "--steps", 400, "--out", "run", "--resume")[1]
    _, out, err = command("train", "CartPole-v1", "--steps", 0, "--json")
    assert json.loads(out)["choice"] == SAID
    assert SAID in err


def test_the_choice_stays_with_every_copy(folder):
    agent = modrl.train(env=gymnasium.make("CartPole-v1"), steps=STEPS, out="run")
    for twin in modrl.load("run"), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert twin.choice == SAID
        assert same(agent, twin)


@pytest.mark.parametrize(
    ("config", "kind"),
    [
        ({"game": "Pendulum-v1"}, "q"),
        ({"game": "Pendulum-v1", "values": "table", "learner": {"epsilon": {"start": 1, "end": 0}}}, "q"),
        ({"game": "toys:corridor", "modules": {"a": {"state": ["x"], "gamma": 0.5}, "b": {}}}, "q"),
        ({"game": "environments:Corridor", "options": {"marks": (1, float("inf"))}}, "q"),
        ({"game": "Hopper-v5"}, "ppo"),
    ],
    ids=str,
)
def test_the_runs_config_gives_the_same_agent(config, kind, folder):
    first = modrl.train(config, steps=STEPS, seed=3, out="run")
    again = modrl.train("run/config.json", seed=3)
    assert (first.config.learner["kind"], again.choice) == (kind, "")
    assert (first.config.learner, first.config.options) == (again.config.learner, again.config.options)
    assert same(first, again)


def test_an_edit_of_the_runs_config_reaches_what_follows_from_it(folder):
    modrl.train("Pendulum-v1", steps=100, out="run")
    config = saved()
    assert (config["modules"]["all"]["values"], config["learner"]["levels"]) == ("network", 5)
    config["steps"], config["learner"]["gamma"] = STEPS, 0.9
    config["modules"]["all"]["state"].remove("obs0")
    Path("mine.json").write_text(json.dumps(config))
    changes = {"learner.gamma": 0.9, "modules.all.state": ["obs1", "obs2"]}
    assert same(modrl.train("mine.json"), modrl.train(modrl.load_config("Pendulum-v1", changes), steps=STEPS))


@pytest.mark.parametrize("text", ["{", "[1]", '{"game": "Taxi-v4", "options": {"a": {"$array": 1}}}'])
def test_a_broken_copy_is_refused_by_name(text, folder):
    Path("mine.json").write_text(text)
    with pytest.raises(modrl.InputError, match=r"mine\.json: .*Write it as JSON"):
        modrl.load_config("mine.json")


def stop(agent):
    raise KeyboardInterrupt


@pytest.mark.parametrize("source", ["Pendulum-v1", "run/config.json"])
def test_a_bare_command_resumes_to_the_steps_that_were_chosen(source, folder, monkeypatch):
    monkeypatch.setattr("modrl.choosing.rules.NETWORK_STEPS", STEPS)
    whole = modrl.train("Pendulum-v1")
    with pytest.raises(KeyboardInterrupt):
        modrl.train("Pendulum-v1", out="run", progress=stop)
    # A later release may choose otherwise.
    monkeypatch.setattr("modrl.choosing.rules.NETWORK_STEPS", 9 * STEPS)
    monkeypatch.setattr("modrl.choosing.rules.NETWORK_LEVELS", 7)
    assert 0 < modrl.load("run").steps < STEPS
    assert same(modrl.train(source, out="run", resume=True), whole)
    whole.learn(300)
    assert same(modrl.train(source, steps=STEPS + 300, out="run", resume=True), whole)
    assert modrl.train(source, out="run", resume=True).steps == STEPS + 300


def test_resuming_goes_on_to_the_usual_steps_after_a_short_start(folder, monkeypatch):
    monkeypatch.setattr("modrl.choosing.rules.NETWORK_STEPS", 200)
    modrl.train("CartPole-v1", steps=100, out="run")
    assert modrl.train("CartPole-v1", out="run", resume=True).steps == 200


@pytest.mark.parametrize(
    ("began", "resumed", "fault"),
    [
        ({}, {"values": "table"}, "modules.all.values = 'network', not 'table'"),
        ({}, {"learner.levels": 3}, "learner.levels = 5, not 3"),
        ({}, {"learner.kind": "ppo"}, "learner.kind = 'q', not 'ppo'"),
        ({"values": "table"}, {}, "values = 'table', which the config now lacks"),
        ({"learner.gamma": 0.5}, {}, "learner.gamma = 0.5, which the config now lacks"),
        ({"learner.gamma": 0.99}, {}, None),
        ({}, {"values": "network", "learner.levels": 5}, None),
    ],
    ids=str,
)
def test_resuming_refuses_another_choice(began, resumed, fault, folder):
    modrl.train(modrl.load_config("Pendulum-v1", began), steps=10, out="run")
    config = modrl.load_config("Pendulum-v1", resumed, {"steps": 20})
    if fault:
        with pytest.raises(modrl.InputError, match=fault):
            modrl.train(config, out="run", resume=True)
    else:
        assert modrl.train(config, out="run", resume=True).steps == 20


@pytest.mark.parametrize(("kind", "warned"), [("table", 2), ("network", 0)])
def test_only_a_table_gets_a_warning_of_values_out_of_range(kind, warned, folder):
    def env():
        return Spaced(show=lambda env: np.array([0, 5], np.float32))

    modrl.train({"values": kind}, env=Spaced(), steps=0, out="run")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        modrl.train({"values": kind}, env=env(), steps=9)
        modrl.evaluate(modrl.load("run", env=env()), 1)
    assert sum("outside its declared range" in str(warning.message) for warning in caught) == warned


def test_chosen_ppo_sees_objects_as_when_it_is_named():
    def env():
        return Spaced(Dict(x=Box(0, 1), rock=Sequence(Dict(dx=Box(-9, 9, ())))), Box(-1, 1, (3,)))

    chosen, named = (
        modrl.train(config, env=env(), steps=50) for config in (None, {"learner": {"kind": "ppo"}})
    )
    assert chosen.config == named.config
    assert same(chosen, named)


@pytest.mark.parametrize("kind", ["table", "network"])
def test_a_reused_table_makes_a_config_one_for_tables(kind, folder):
    modrl.train({"game": "Pendulum-v1", "values": kind}, steps=0, out="run")
    config = modrl.train(
        {"game": "Pendulum-v1", "modules": {"all": {"from": "run"}, "new": {}}}, steps=0
    ).config
    assert [module["values"] for module in config.modules.values()] == [kind, kind]


def test_an_experiment_chooses_as_train_does(folder, monkeypatch):
    monkeypatch.setattr("modrl.choosing.rules.NETWORK_STEPS", STEPS)
    monkeypatch.setattr("modrl.experiments.report.plot", lambda game, summaries: b"")
    Path("try.toml").write_text(
        'game = "CartPole-v1"\nseeds = 1\nevaluation = { every = 700, episodes = 1, final_episodes = 5 }\n'
        "[methods.bare]\n[methods.flat]\nflat = true\nsteps = 100\n"
    )
    bare, flat = (summary.record() for summary in modrl.bench("try.toml", "out", processes=1).summaries)
    assert bare["final"] == modrl.evaluate(modrl.train("CartPole-v1"), 5).return_mean
    assert flat["method"] == "flat"
    spelled_out = {"methods": {"bare": {"steps": STEPS, "modules": {"all": {"values": "network"}}}}}
    assert modrl.bench("try.toml", "out", changes=spelled_out, processes=1).ran == 0

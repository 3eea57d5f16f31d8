"""A user's own kind of values, mixed with tables in one agent."""

import copy
import json
import pickle

import numpy as np
import pytest
import toys

import modrl
from modrl.modules.explain import Explainer
from modrl.modules.gates import GATES
from modrl.session import Session

MODULES = {
    "far": {"state": ["huge"], "reward": {"reward": 1}},
    "line": {"values": "linear:Linear", "state": ["place"], "reward": {"hurt": -1}, "scale": 2},
    "things": {"values": "linear:Linear", "each": "thing", "state": ["thing_colour"], "weight": 0.01},
}
BUNNY = {"modules.food.values": "linear:Linear", "modules.food.state": ["x", "food_x"]}


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


@pytest.mark.parametrize("gate", GATES)
def test_mixed_kinds_train_and_resume_exactly_under_every_gate(folder, monkeypatch, gate):
    monkeypatch.setattr("modrl.modules.values.tables.store._FIRST_SPARSE_ROWS", 1)
    learner = {"replay": True, "trace": 0.5, "gamma": 0.9, "storage": "sparse"}
    config = toys.config(MODULES, learner=learner, gate={"kind": gate})
    halfway = modrl.train(config, steps=1003, out="run").arrays()
    unbroken = modrl.train(config, steps=3000).arrays()
    assert len(halfway["values1/trail"]) and unbroken["q"].any() and unbroken["values1/learned/weights"].any()
    assert unbroken["values1/gate"].any() == (gate == "w")
    assert same(modrl.train(config, steps=3000, out="run", resume=True).arrays(), unbroken)


def test_an_agent_with_no_tables_learns_the_right_values():
    module = {"values": "linear:Linear", "state": ["near"], "reward": {"wage": 2}}
    agent = modrl.train(
        toys.config({"m": module}, options={"speed": 0}, learner={"gamma": 0.5}), steps=50_000
    )
    explainer = Explainer(agent)
    with Session(agent.game) as session:
        session.begin()
        agent.decide(session)
        [[opinion]] = explainer.explain(session).opinions
    assert opinion.q == pytest.approx([2 / (1 - 0.5)] * 4, abs=1e-3)
    assert (explainer.seats[0].features, opinion.values, opinion.updates) == (("near",), [1], agent.updates)
    assert agent.config.modules["m"]["scale"] == 1
    for twin in copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert same(twin.arrays(), agent.arrays())


def test_the_commands_take_mixed_kinds(folder, command):
    modrl.train(modrl.load_config("bunny", BUNNY), steps=2000, out="run")
    status, _, err = command("watch", "run", "--record", "run.gif", "--seconds", "1")
    assert status == 0, err
    status, out, _ = command("inspect", "run")
    assert status == 0 and "wolf" in out and "food (linear:Linear) had a say" in out
    changes = ["--set", "modules.food.values=linear:Linear", "--set", "steps=1000"]
    assert "food    linear:Linear" in command("check", "bunny", *changes)[1]
    described = json.loads(command("check", "bunny", "--json", *changes)[1])["modules"]
    assert [(m["values"], m["states"]) for m in described] == [("table", 1250), ("linear:Linear", None)]


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ({"values": "tabel"}, "modules.m.values: unknown kind of values 'tabel'. Did you mean 'table'?"),
        ({"values": "os:system"}, "'os:system' is not a kind of values"),
        ({"values": 3}, "modules.m.values: expected text"),
        ({"values": "linear:Linear", "tilings": 2}, "modules.m: unknown key 'tilings'"),
        ({"values": "linear:Linear", "scael": 2}, "Did you mean 'scale'?"),
        ({"values": "linear:Linear", "scale": "big"}, "modules.m.scale: expected a number"),
        ({"values": "linear:Linear", "state": ["x/2"]}, "only a table merges bins"),
    ],
)
def test_a_faulty_module_is_named(module, message):
    with pytest.raises(modrl.InputError) as caught:
        modrl.train(toys.config({"m": module}), steps=0)
    assert message in str(caught.value)


@pytest.mark.parametrize("damage", [lambda trail: trail + 10**6, lambda trail: trail[1:]])
def test_saved_keys_that_do_not_fit_are_refused(damage):
    config = toys.config(MODULES, gate={"kind": "w"}, options={"speed": 0})
    saved = modrl.train(config, steps=3).arrays()
    with pytest.raises(ValueError, match=r"does not (fit|exist)"):
        modrl.train(config, steps=0).restore(saved | {"values1/trail": damage(saved["values1/trail"])})

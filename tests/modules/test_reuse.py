"""A config takes a trained module from another run."""

import copy
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import toys

import modrl

HERO = {
    "walk": {"state": ["x"], "also": [["near"]]},
    "thing": {"each": "thing", "nearest": 1, "state": ["thing_colour", "x/2"], "reward": {"wage": -0.1}},
    "avoid": {
        "state": ["place", "huge"],
        "also": [["x"]],
        "tilings": 2,
        "reward": {"hurt": -1},
        "initial": 1,
    },
}
OWN = {"own": {"state": ["place"]}}


@pytest.fixture
def hero(folder):
    tables = {"bins": {"place": 5}, "gate": {"kind": "arbi", "order": ["thing", "avoid"]}}
    return modrl.train(toys.config(HERO, **tables, learner={"default_bins": 3}), steps=3000, out="hero")


def values(agent, name):
    """Return a module's Q-values in each cell of the corridor."""
    copy, rows = [module.name for module, _ in agent.design.copies].index(name), []
    for x in range(4):
        agent.act([x, x / 4, x < 2, x * 1000, 1, 3, 0, 2, 2, 1, 3, 1, 2])
        rows.append(agent.player.ballot.q[copy, :4].tolist())
    return rows


def reusing(name="avoid", tables=None, **keys):
    return toys.config(OWN | {name: {"from": "hero", **keys}}, **(tables or {}))


@pytest.mark.parametrize("name", HERO)
@pytest.mark.parametrize("learner", [{}, {"replay": True, "storage": "sparse", "initial": 5}], ids=str)
def test_a_frozen_module_keeps_its_values_whatever_the_new_config_says(hero, name, learner):
    tables = {"bins": {"place": 2, "x": 1}, "learner": learner, "gate": {"kind": "w"}, "options": {"top": 9}}
    agent = modrl.train(reusing("taken", tables, module=name, frozen=True), steps=2000)
    assert values(agent, "taken") == values(hero, name)
    assert len(np.unique(values(agent, "taken"))) > 2
    assert agent.updates == pytest.approx(2000 * (1 + bool(learner)), abs=50)


def test_a_module_that_is_not_frozen_starts_there_and_learns_its_new_reward(hero):
    agent = modrl.train(reusing(reward={"hurt": -9}, gamma=0.5), steps=0)
    assert values(agent, "avoid") == values(hero, "avoid")
    agent.learn(5000)
    assert min(values(agent, "avoid")[2]) == pytest.approx(-9, abs=0.1)


def test_the_new_run_needs_its_source_no_more(hero, folder):
    Path("sub").mkdir()
    text = (
        'game = "toys:corridor"\n[modules.own]\nstate = ["x"]\n[modules.avoid]\nfrom = "../hero"\nwhen = ""\n'
    )
    Path("sub/new.toml").write_text(text)
    whole = modrl.train("sub/new.toml", steps=900).arrays()
    modrl.train("sub/new.toml", steps=400, out="new")
    shutil.rmtree("hero")
    Path("sub").rename("moved")
    resumed = modrl.train("moved/new.toml", steps=900, out="new", resume=True)
    for agent in resumed, modrl.load("new"), copy.deepcopy(resumed), pickle.loads(pickle.dumps(resumed)):
        assert all(np.array_equal(array, whole[name]) for name, array in agent.arrays().items())
    third = modrl.train(toys.config({"avoid": {"from": "new"}}), steps=0)
    assert values(third, "avoid") == values(resumed, "avoid")
    assert values(modrl.train(third.config), "avoid") == values(third, "avoid")
    Path("moved/new.toml").write_text(text + "frozen = true")
    with pytest.raises(modrl.InputError, match=r"modules\.avoid\.frozen = False, not True"):
        modrl.train("moved/new.toml", steps=1000, out="new", resume=True)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (reusing("avid"), r"modules.avid.from: .*hero: unknown module 'avid'. Did you mean 'avoid'"),
        (reusing(state=["x"]), r"modules.avoid.state: the module learned with state = \['place', 'huge'\]"),
        (reusing(tilings=1), "modules.avoid.tilings: the module learned with tilings = 2"),
        (reusing(wieght=1), "modules.avoid: unknown key 'wieght'"),
        (reusing(frozen="yes"), "modules.avoid.frozen: expected true or false"),
        (toys.config({"avoid": {"from": 3}}), "modules.avoid.from: expected text"),
        (toys.config({"avoid": {"from": "nowhere"}}), "modules.avoid.from: .*nowhere: there is no run here"),
        (toys.config({"avoid": {"frozen": True}}), "modules.avoid.frozen: this needs `from`"),
        (reusing() | {"game": "masked:hop"}, "the button right is gone; the button jump is gone"),
    ],
)
def test_what_cannot_be_reused_is_refused_by_name(hero, config, message):
    with pytest.raises(modrl.InputError, match=message):
        modrl.train(config, steps=0)


def test_the_new_game_needs_the_features_but_not_the_old_code_nor_a_frozen_modules_signals(folder):
    text = Path(toys.__file__).read_text()
    Path("first.py").write_text(text)
    Path("second.py").write_text(text.replace("hurt", "harm").replace("near", "close"))
    hero = modrl.train({"game": "first:corridor", "modules": HERO}, steps=500, out="hero")
    Path("first.py").write_text("raise SystemError")
    config = {"game": "second:corridor", "steps": 100}
    assert values(modrl.train(reusing(frozen=True) | config), "avoid") == values(hero, "avoid")
    with pytest.raises(modrl.InputError, match=r"modules\.avoid\.reward: unknown signal 'hurt'"):
        modrl.train(reusing() | config)
    with pytest.raises(modrl.InputError, match=r"modules\.walk\.from: .*the feature near is missing"):
        modrl.train(reusing("walk") | config)


def test_another_kind_of_values_is_reused_if_the_config_names_its_code(folder):
    linear = {"values": "linear:Linear", "state": ["x"]}
    modules = {"walk": {"state": ["x"]}, "other": linear, "avoid": linear | {"reward": {"hurt": -1}}}
    hero = modrl.train(toys.config(modules), steps=1000, out="hero")
    with pytest.raises(modrl.InputError, match='Write values = "linear:Linear" here'):
        modrl.train(reusing(), steps=0)
    agent = modrl.train(reusing(values="linear:Linear", frozen=True), steps=500)
    assert values(agent, "avoid") == values(hero, "avoid") != values(hero, "other")


def test_what_was_legal_comes_along(folder):
    modrl.train({"game": "masked:Toll"}, steps=300, out="hero")
    agent = modrl.train({"game": "masked:Toll", "modules": {"all": {"from": "hero"}}}, steps=0)
    assert [agent.act(0), agent.act(1)] == [2, 1]


def test_a_first_format_run_is_a_source_and_a_policy_is_not():
    runs = Path(__file__).parents[1] / "data/runs"
    old = modrl.load(runs / "format-1-compiled")
    modules = {name: {"from": runs / "format-1-compiled", "frozen": True} for name in old.config.modules}
    config = {"game": old.config.game, "options": old.config.options, "gate": old.config.gate}
    agent = modrl.train(config | {"modules": modules}, steps=500)
    assert modrl.evaluate(agent, 10).return_mean == modrl.evaluate(old, 10).return_mean
    with pytest.raises(modrl.InputError, match="one network, so it has no modules"):
        modrl.train(toys.config({"all": {"from": runs / "format-1-ppo"}}))

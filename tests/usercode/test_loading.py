"""Each config and each run gets its own code, as it is now."""

import importlib
import shutil
import sys
import warnings

import pytest
from projects import booth, compiled, write

import modrl

CONFIG = 'game = "booth:Booth"\nsteps = 2\n'
ON_PATH = "import sys, pathlib; sys.path.append(str(pathlib.Path(__file__).parent / 'lib'))\n"
WAYS = {
    "plain": {"head": "from rules import PRIZE"},
    "comma": {"head": "import math, rules\nPRIZE = rules.PRIZE"},
    "dotted": {"head": "import pack.rules\nPRIZE = pack.rules.PRIZE"},
    "renamed": {"head": "import pack.rules as r\nPRIZE = r.PRIZE"},
    "relative": {"head": "from pack.front import PRIZE"},
    "no __init__": {"head": "from loose import rules\nPRIZE = rules.PRIZE"},
    "in a step": {"stepping": "from rules import PRIZE"},
    "by a string": {"head": "import importlib\nPRIZE = importlib.import_module('pack.rules').PRIZE"},
    "own sys.path": {"head": ON_PATH + "from far import PRIZE"},
    "data": {
        "head": "import pathlib\nPRIZE = int(pathlib.Path(__file__).with_name('prize.txt').read_text())"
    },
    "resources": {
        "head": "from importlib.resources import files\nPRIZE = files('pack').joinpath('p').read_text()"
    },
}


def project(folder, prize, way="plain"):
    names = ["rules.py", "pack/rules.py", "loose/rules.py", "lib/far.py"]
    files = dict.fromkeys(names, f"PRIZE = {prize}") | dict.fromkeys(["prize.txt", "pack/p"], str(prize))
    files |= {"pack/__init__.py": "", "pack/front.py": "from .rules import PRIZE"}
    return write(folder, files | {"booth.py": booth("PRIZE", **WAYS[way]), "a.toml": CONFIG})


def paid(agent):
    return modrl.evaluate(agent, 1).return_mean


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.parametrize("way", WAYS)
def test_two_folders_with_the_same_names_stay_apart_and_an_edit_takes_effect(folder, way):
    first, second = (modrl.train(project(folder / f"v{n}", n, way) / "a.toml") for n in (1, 2))
    assert [paid(first), paid(second), paid(modrl.train("v1/a.toml"))] == [1, 2, 1]
    assert paid(modrl.train(project(folder / "v1", 3, way) / "a.toml")) == 3


def test_nothing_goes_on_the_path_or_under_a_bare_name(folder):
    project(folder / "v1", 1)
    write(
        folder / "v1", {"booth.py": booth("PRIZE", "import sys\nfrom rules import PRIZE\nSEEN = [*sys.path]")}
    )
    before, agent = [*sys.path], modrl.train("v1/a.toml")
    module = next(
        m for name, m in sys.modules.items() if name.endswith(".booth") and str(folder) in m.__file__
    )
    assert str(folder / "v1") not in module.SEEN and sys.path == before
    assert paid(agent) == 1 and not {"booth", "rules"} & sys.modules.keys()


def test_a_librarys_optional_import_does_not_find_a_file_beside_the_config(folder, monkeypatch):
    library = "try:\n    import extra_thing\nexcept ImportError:\n    extra_thing = None\n"
    monkeypatch.syspath_prepend(write(folder / "site-packages", {"picky.py": library}))
    write(folder / "v1", {"a.toml": CONFIG, "extra_thing.py": "raise SystemExit"})
    write(folder / "v1", {"booth.py": booth("picky.extra_thing is None", "import picky")})
    assert paid(modrl.train("v1/a.toml")) == 1


def test_a_file_that_the_program_imported_itself_is_shared_but_does_not_stand_in_for_another(
    folder, monkeypatch
):
    monkeypatch.syspath_prepend(project(folder, 1))
    project(folder / "v2", 2)
    importlib.import_module("booth").PRIZE = 9
    assert [paid(modrl.train(name)) for name in ("a.toml", "v2/a.toml")] == [9, 2]


def test_a_module_is_looked_for_beside_the_file_that_names_it(folder):
    project(folder / "v1", 1), project(folder, 2)
    write(folder, {"over.toml": 'base = "v1/a.toml"', "own.toml": 'base = "v1/a.toml"\ngame = "booth:Booth"'})
    assert [paid(modrl.train(name)) for name in ("over.toml", "own.toml")] == [1, 2]


def test_a_config_keeps_its_code_when_the_current_folder_changes(folder, monkeypatch):
    monkeypatch.chdir(project(folder / "v1", 1))
    config = modrl.load_config("a.toml")
    monkeypatch.chdir(project(folder / "v2", 2))
    assert [paid(modrl.train(config)), paid(modrl.train("booth:Booth", steps=1))] == [1, 2]


def test_gates_and_derive_functions_are_found_by_place_too(folder):
    derive = "import modrl\n@modrl.derive(signals=['tip'])\ndef more(seen, step): return {{'tip': {}}}"
    gate = "import modrl\ndef pick(ballot, settings, rng): return {}\nfixed = modrl.Gate(pick)"
    config = CONFIG + 'derive = "own:more"\ngate.kind = "gates:fixed"\nmodules.a.reward.tip = 1'
    for n in 0, 1:
        files = {"own.py": derive.format(n), "gates.py": gate.format(n), "a.toml": config}
        agent = modrl.train(write(project(folder / f"v{n}", 1), files) / "a.toml")
        assert (agent.act(0), agent.arrays()["q"].any()) == (n, bool(n))


def test_a_run_gets_its_own_code_from_any_folder_and_after_a_move(folder, monkeypatch):
    project(folder / "v1", 1), project(folder / "v2", 2)
    modrl.train("v2/a.toml", out="v2/runs/first")
    monkeypatch.chdir(folder / "v1")
    with warnings.catch_warnings(action="error"):
        assert paid(modrl.load(shutil.copytree("../v2/runs/first", "copy"))) == 2
        (folder / "v2").rename(folder / "moved")
        assert paid(modrl.load("../moved/runs/first")) == 2


@pytest.mark.parametrize(("way", "edited"), [("plain", "rules.py"), ("data", "prize.txt")])
def test_a_run_says_when_its_code_has_changed_until_it_is_resumed_with_it(folder, way, edited):
    modrl.train(project(folder, 1, way) / "a.toml", out="run")
    project(folder, 5, way)
    with pytest.warns(UserWarning, match=f"has changed since: .*{edited}"):
        assert paid(modrl.load("run")) == 5
    with pytest.warns(UserWarning, match="has changed since"):
        modrl.train("a.toml", steps=4, out="run", resume=True)
    with warnings.catch_warnings(action="error"):
        assert modrl.load("run").steps == 4


def test_resuming_with_another_folders_code_is_refused(folder):
    project(folder / "v1", 1), project(folder / "v2", 2)
    modrl.train("v1/a.toml", out="run")
    with pytest.raises(modrl.InputError, match=r"the code in .*v1, and .*v2.rules.py differs"):
        modrl.train("v2/a.toml", steps=4, out="run", resume=True)


def test_a_relative_path_in_an_option_means_the_same_file_from_elsewhere(folder, monkeypatch):
    game = booth("self.prize", made="self.prize = open(options['table'][0]).read()")
    write(folder, {"booth.py": game, "prize.txt": "4", "other/prize.txt": "5"})
    config = {"game": "booth:Booth", "options": {"table": ["prize.txt"], "name": "other"}}
    modrl.train(config, steps=2, out="run")
    assert modrl.train(config, steps=3, out="run", resume=True).config.options["name"] == "other"
    monkeypatch.chdir("other")
    assert paid(modrl.load("../run")) == 4
    with pytest.raises(modrl.InputError, match=r"options.table"):
        modrl.train(config, steps=4, out="../run", resume=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("game.py", "as game:NAME, such as game:game"),
        ("sub/game.py:game", "as game:NAME"),
        ("this:x", "part of Python"),
    ],
)
def test_a_wrong_name_leads_to_the_right_one(folder, command, name, message):
    write(folder, {"game.py": compiled(1)})
    status, out, error = command("train", name)
    assert (status, out, error.count("\n")) == (2, "", 1) and message in error


@pytest.mark.parametrize(
    ("call", "right"),
    [
        ("uniform(rng, 0, 5)", "uniform(rng)"),
        ("below(6)", "below(rng, count)"),
        ("between(1, 2, 3)", "between(rng, low, high)"),
    ],
)
def test_a_wrong_call_of_one_of_our_functions_shows_the_right_one(folder, command, call, right):
    write(folder, {"dice.py": compiled(f"modrl.{call}")})
    status, _, error = command("train", "dice:game")
    assert status == 2 and "dice.py, line 11" in error and f"modrl.{right}" in error

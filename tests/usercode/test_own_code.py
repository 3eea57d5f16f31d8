"""The game from `modrl new`, with the mistakes that people make in it."""

import json
import re
import shlex
from pathlib import Path

import pytest

import modrl
from modrl.usercode.plugins import installed

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def edit(folder, command):
    """Write a new game, and return a function that changes it and gives the changed line's number."""
    assert command("new", "catch")[0] == 0

    def change(old, new, file="catch.py"):
        text = Path(file).read_text()
        assert old in text
        Path(file).write_text(text.replace(old, new, 1))
        return text[: text.index(old)].count("\n") + 1

    return change


def findings(command, *more):
    status, out, _ = command("check", "catch.toml", "--json", "--set", "steps=50000", *more)
    return status, {finding["kind"]: finding["message"] for finding in json.loads(out)["findings"]}


def test_the_tutorial_runs_and_its_agent_wins(folder, command):
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    outputs = {}
    for kind, block in re.findall(r"```(sh|toml)\n(.*?)```", page, re.DOTALL):
        if kind == "toml":
            assert block in Path("catch.toml").read_text()
        for line in block.splitlines() if kind == "sh" else ():
            _, *arguments = shlex.split(line, comments=True)
            if arguments[0] == "play" or (arguments[0] == "watch" and "--record" not in arguments):
                continue  # These wait for a person.
            status, out, err = command(*arguments)
            assert status == 0, err
            outputs.setdefault(arguments[0], out)
    assert "No problems found." in outputs["check"]
    assert float(re.search(r"clear rate +([\d.]+)%", outputs["eval"])[1]) > 98
    assert Path("catch.gif").stat().st_size > 0
    assert len(Path("catch.py").read_text().splitlines()) < 80


@pytest.mark.parametrize("name", ["my-game", "../up", "class", "random", "numpy", "taken"])
def test_new_refuses_a_name_that_would_not_work_and_loses_nothing(folder, command, name):
    Path("taken.toml").write_text("mine")
    status, _, err = command("new", name)
    assert status == 2 and name in err
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("taken.toml", "mine")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("state.coin_y -= 1", "state.coin_y -= = 1", "SyntaxError"),
        ("import modrl", "import modrl_typo", "No module named 'modrl_typo'"),
        ("signals.hit += 1", "signals.hits += 1", "Did you mean 'hit'"),
        ("state.coin_y -= 1", "state.coin_y -= SPEED", "'SPEED' is not defined"),
        ("state.coin_y -= 1", "state.coin_y -= keys['left']", "'keys' cannot be used here"),
        ("def observe(state, features)", "def observe(state)", "called with 2 arguments"),
        ("(0, -1, 1)[buttons.move]", "(0, -1)[buttons.move]", "IndexError"),
        ("state.coin_y -= 1", "state.coin_y -= 1 // state.coins", "ZeroDivisionError"),
    ],
)
def test_a_fault_in_a_game_shows_its_line(edit, command, old, new, cause):
    line = edit(old, new)
    status, _, err = command("train", "catch.toml", "--steps", 100)
    assert status == 2
    assert f"catch.py, line {line}" in err and new in err and cause in err
    assert len(err.splitlines()) <= 5


@pytest.mark.parametrize("mark", ["", "@modrl.inline"])
def test_a_helper_is_compiled_with_bounds_checks(edit, command, mark):
    edit("state.coin_y -= 1", "state.coin_y -= speed(state.x)")
    helper = f"import numpy\nSPEEDS = numpy.ones(5, int)\n{mark}\ndef speed(x):\n    return SPEEDS[x]\n"
    line = edit("def reset", f"{helper}def reset")
    status, _, err = command("train", "catch.toml", "--steps", 1000)
    assert status == 2
    assert f"catch.py, line {line + 4}, in speed:\n    return SPEEDS[x]\nIndexError" in err


def test_a_fault_inside_numpy_shows_the_line_that_called_it(edit, command):
    edit("import modrl", "import modrl, numpy")
    line = edit("state.coin_y -= 1", "state.coin_y -= numpy.argmin(numpy.zeros(state.coins))")
    _, _, err = command("train", "catch.toml", "--steps", 10)
    assert f"catch.py, line {line}, in step" in err and "empty sequence" in err


def test_a_fault_in_a_python_environment_shows_its_line(folder, command):
    Path("mine.py").write_text(
        "from gymnasium.envs.toy_text import TaxiEnv\n"
        "class Broken(TaxiEnv):\n"
        "    def step(self, action):\n"
        "        return super().step({0: 0}[action])\n"
    )
    status, _, err = command("train", "mine:Broken")
    assert status == 2 and "mine.py, line 4, in step" in err and "KeyError" in err


def test_a_fault_in_an_environments_constructor_is_named(folder, command):
    Path("mine.py").write_text(
        "import gymnasium\nclass Sized(gymnasium.Env):\n    def __init__(self, size):\n        len(size)\n"
    )
    assert "mine:Sized needs 'size'" in command("train", "mine:Sized")[2]
    assert "mine.py, line 4, in __init__" in command("train", "mine:Sized", "--set", "options.size=3")[2]


def test_the_documented_gates_work_from_an_installed_package(edit, command, folder, monkeypatch):
    code = re.findall(r"```python\n(.*?)```", (DOCS / "gates.md").read_text(encoding="utf-8"), re.DOTALL)
    Path("my_gates.py").write_text("\n".join(code))
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text(
        "[modrl.gates]\nurgent = my_gates:urgent\n[modrl.games]\ncatcher = catch:game\n"
    )
    monkeypatch.syspath_prepend(folder)
    installed.cache_clear()
    try:
        listed = json.loads(command("list", "--json")[1])
        assert "catcher" in listed["games"] and {"urgent", "arbi"} <= set(listed["gates"])
        for kind in "urgent", "my_gates:seasoned":
            agent = modrl.train(modrl.load_config("catch.toml", {"game": "catcher", "gate.kind": kind}))
            assert modrl.evaluate(agent, 50).return_mean > 5  # Random play catches about 0.2.
    finally:
        installed.cache_clear()


def test_a_fault_in_a_gate_shows_its_line(folder, command):
    Path("mine.py").write_text(
        "import modrl\ndef decide(ballot, settings, rng):\n    return ballot.proposal[ballot.count + 999]\n"
        "gate = modrl.Gate(decide)\n"
    )
    status, _, err = command("train", "bunny", "--set", "gate.kind=mine:gate")
    assert status == 2 and "mine.py, line 3, in decide" in err and "IndexError" in err


def test_check_names_a_field_that_reset_forgets(edit, command):
    edit("state.x, state.coins = WIDTH // 2, 0", "state.coins = 0")
    status, found = findings(command)
    assert status == 2 and "these fields differ: x." in found["seeding"]


def test_check_finds_chance_from_outside_the_seed(folder, command):
    Path("mine.py").write_text(
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Unseeded(CartPoleEnv):\n"
        "    def reset(self, seed=None, options=None):\n"
        "        return super().reset()\n"
    )
    status, out, _ = command("check", "mine:Unseeded", "--set", "steps=0")
    assert status == 2 and "super().reset(seed=seed)" in " ".join(out.split())


def test_check_finds_a_derived_feature_that_act_could_not_compute(folder, command):
    Path("mine.py").write_text(
        "import modrl\n@modrl.derive(features={'last': modrl.Feature(0, 3, whole=True)})\n"
        "def extras(observation, step):\n    return {'last': step.action if step else 0}\n"
    )
    status, out, _ = command("check", "FrozenLake-v1", "--set", "derive=mine:extras", "--set", "steps=0")
    assert status == 2 and "feature last depends on `step`" in out


def test_check_warns_of_silent_signals_idle_bins_strays_and_drowned_rewards(edit, command):
    edit('signals=["coin", "hit"]', 'signals=["coin", "hit", "bonus"]')
    edit("modrl.Feature(0, WIDTH - 1,", "modrl.Feature(0, WIDTH - 2,")
    edit("coin = 1 }", "coin = 1000, bonus = 1 }\n[bins]\ncoin_y = [5, 50]", "catch.toml")
    status, found = findings(command)
    assert status == 0
    assert "bonus never fired, so it teaches coin nothing" in found["signal"]
    assert "1 of the 3 bins of coin_y" in found["bins"] and "coin_y = [" in found["bins"]
    assert "x ran from 0 to 8, outside its declared 0 to 7" in found["range"]
    assert "would drown those of wall" in found["scale"]
    advice = re.search(r"set (\S+) = (\S+),", found["scale"])
    assert "scale" not in findings(command, "--set", f"{advice[1]}={advice[2]}")[1]

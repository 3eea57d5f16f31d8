import json

import pytest

import modrl
from modrl.settings import parse_assignments

CLEAN = """game = "toys:corridor"
steps = 100

[learner]
alpha = 0.5

[bins]
place = [0.25, 0.5]

[modules.walk]
state = ["x", "place"]
reward = { reward = 1 }
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps", "step", "unknown key 'step'. Did you mean 'steps'?"),
        ("= 100", "= -1", "steps: expected a whole number >= 0"),
        ("= 100", "= 1,000", "line 2"),
        ('game = "toys:corridor"', "", "add the key `game`"),
        ('"toys:corridor"', "\u201ctoys:corridor\u201d", "U+201C"),
        ("toys:corridor", "os:system", "system"),
        ("toys:corridor", "nowhere:game", "no module 'nowhere'"),
        ("alpha", "alhpa", "learner: unknown key 'alhpa'. Did you mean 'alpha'?"),
        ("= 0.5\n", "= 1.5\n", "learner.alpha: expected a number <= 1"),
        ("= 0.5\n", "= nan\n", "learner.alpha: nan is not allowed"),
        ("= 0.5\n", '= "1+1"\n', "learner.alpha: expected a number, got text"),
        ("alpha = 0.5", 'kind = "pop"', "learner.kind: unknown learner 'pop'. Did you mean 'ppo'?"),
        (
            "alpha = 0.5",
            'bootstrap = "bets"',
            "learner.bootstrap: unknown value 'bets'. Did you mean 'best'?",
        ),
        ("alpha = 0.5", "epsilon = {start = 2, end = 0}", "learner.epsilon"),
        ("alpha = 0.5", "epsilon = {strat = 1, end = 0}", "Did you mean 'start'?"),
        ("alpha = 0.5", "online = false", "nothing is learned"),
        ("[0.25, 0.5]", "[0.5, 0.25]", "bins.place: edges must rise, but 0.25 follows 0.5"),
        ("[0.25, 0.5]", "[0.5, nan]", "bins.place[1]: nan"),
        ("[0.25, 0.5]", "0", "bins.place: expected a whole number >= 1"),
        ("place =", "palce =", "bins: unknown feature 'palce'. Did you mean 'place'?"),
        ('"x"', '"nera"', "modules.walk.state: unknown feature 'nera'. Did you mean 'near'?"),
        ('"x"', '"place"', "'place' is listed twice"),
        ('"x"', '"x/0"', "how many bins to merge"),
        ("{ reward", "{ wages", "modules.walk.reward: unknown signal 'wages'. Did you mean 'wage'?"),
        ("= 1 }", "= 1e300 }", "modules.walk.reward"),
        ("[bins]", '[gate]\nkind = "vot"\n[bins]', "gate.kind: unknown gate 'vot'. Did you mean 'vote'?"),
        (
            "[bins]",
            '[gate]\norder = ["wlak"]\n[bins]',
            "gate.order: unknown module 'wlak'. Did you mean 'walk'?",
        ),
        ("[bins]", "[gate]\nmargni = 1\n[bins]", "Did you mean 'margin'?"),
        ("[bins]", "[options]\nsped = 1\n[bins]", "options: unknown key 'sped'. Did you mean 'speed'?"),
        ("steps = 100", 'base = "bad.toml"', "leads back to this file"),
        (
            "[bins]",
            "[options]\ntop = 9_000_000\n[modules.big]\nstate = ['huge', 'x']\n[bins]",
            "x (9,000,001)",
        ),
        (
            "alpha = 0.5",
            "storage = 'dense'\n[options]\ntop = 999\n[modules.big]\nstate = ['huge', 'x']",
            "8 GiB",
        ),
    ],
)
def test_a_fault_gets_one_message_that_names_the_file_and_the_key(command, tmp_path, old, new, message):
    path = tmp_path / "bad.toml"
    path.write_text(CLEAN.replace(old, new, 1), encoding="utf-8")
    status, out, error = command("train", path, "--out", tmp_path / "run")
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert str(path) in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        ("\n\n" + CLEAN.replace("\n", " \t\n  ")).encode(),
    ],
)
def test_a_file_as_editors_save_it_reads_as_the_clean_one(tmp_path, saved):
    path = tmp_path / "a.toml"
    path.write_text(CLEAN)
    clean = modrl.load_config(path)
    path.write_bytes(saved)
    assert modrl.load_config(path) == clean


def test_another_encoding_is_named_as_the_cause(tmp_path):
    (tmp_path / "a.toml").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(modrl.InputError, match="Save it with the encoding UTF-8"):
        modrl.load_config(tmp_path / "a.toml")


def test_set_takes_toml_values_and_bare_words_and_never_evaluates():
    given = [
        "gate.kind=vote",
        "game=Hopper-v5",
        "a.b = [1, 2.5]",
        "a.c=true",
        "d=__import__('os')",
        "e=1_000",
    ]
    assert parse_assignments(given) == {
        "gate": {"kind": "vote"},
        "game": "Hopper-v5",
        "a": {"b": [1, 2.5], "c": True},
        "d": "__import__('os')",
        "e": 1000,
    }


def test_a_config_builds_on_its_base_and_finds_levels_beside_itself(tmp_path):
    (tmp_path / "a.toml").write_text(CLEAN)
    (tmp_path / "b.toml").write_text(
        'base = "a.toml"\nlearner.gamma = 0.5\nmodules.walk = false\noptions.level = "l"'
    )
    config = modrl.load_config(tmp_path / "b.toml", {"learner.alpha": 0.25})
    assert (config.steps, config.learner, config.modules) == (100, {"alpha": 0.25, "gamma": 0.5}, {})
    assert config.options == {"level": str(tmp_path / "l")}


def test_json_output_holds_the_promised_keys_and_nothing_else(command, tmp_path):
    (tmp_path / "a.toml").write_text(CLEAN)
    status, out, _ = command("train", tmp_path / "a.toml", "--out", tmp_path / "r", "--steps", 5000, "--json")
    assert (status, json.loads(out)["run"], json.loads(out)["steps"]) == (0, str(tmp_path / "r"), 5000)
    assert json.loads(command("eval", tmp_path / "r", "--episodes", 2500, "--json")[1]) == {
        "episodes": 2500,
        "return_mean": 1,
        "return_ci95": [1, 1],
        "length_mean": 4,
        "clear_rate": 1,
        "clear_rate_ci95": [pytest.approx(2500 / 2503.8415), 1],
        "failures": {},
    }


@pytest.mark.parametrize("name", ["", ".", "/", "x" * 300, "platfromer", "missing.toml"])
def test_a_config_that_does_not_exist_gets_one_message(command, name):
    status, _, error = command("train", name)
    assert (status, error.count("\n")) == (2, 1)

"""Nothing inside a run is ever imported, from any working folder and with any header."""

import json
import subprocess
import sys
import sysconfig

import numpy as np
import pytest
from projects import booth, write

import modrl

OPTIONAL = ["cffi", "scipy", "yaml", "colorama", "hashlib", "sysconfig", "click", "picky_extra"]


def trap(folder):
    return f"open({str(folder / 'sprung')!r}, 'a').write(__file__)\nraise ImportError"


def forge(run, **changes):
    with np.load(run / "agent.npz") as file:
        members = dict(file)
    header = json.loads(members["header"].tobytes())
    header["nearby"] = changes.pop("nearby", {})
    header["config"] |= changes
    np.savez(run / "agent.npz", **members | {"header": np.frombuffer(json.dumps(header).encode(), "u1")})


@pytest.mark.parametrize(
    "header",
    [
        {"game": "stored:game", "source": "run/a.toml"},
        {"game": "stored:game", "places": {"stored": "run"}},
        {"game": "stored:game", "places": {"stored": "/gone"}, "nearby": {"stored": "."}},
        {"game": "run.stored:game"},
        {"game": "link.stored:game"},
        {"game": "run:game"},
        {"game": "Taxi-v4", "derive": "run.stored:more"},
        {"gate": {"kind": "run.stored:gate"}},
    ],
    ids=str,
)
def test_a_header_cannot_name_code_in_the_run(folder, header):
    modrl.train("fruit", steps=1, out="run")
    write("run", {"stored.py": trap(folder), "__init__.py": trap(folder)})
    (folder / "link").symlink_to("run")
    forge(folder / "run", **header)
    with pytest.raises(modrl.InputError, match="never executes code"):
        modrl.load("run")
    assert not (folder / "sprung").exists()


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"game": "pip.__main__:game"}, "is a program"),
        ({"game": "this:game", "places": {"this": sysconfig.get_path("stdlib")}}, "part of Python"),
    ],
)
def test_a_header_cannot_run_a_program(folder, header, message):
    modrl.train("fruit", steps=1, out="run")
    forge(folder / "run", **header)
    with pytest.raises(modrl.InputError, match=message):
        modrl.load("run")


def test_the_users_own_game_does_not_import_from_a_run(folder, monkeypatch):
    game = booth("spare is None", stepping="spare = optional()", head="")
    game += (
        "\ndef optional():\n    try:\n        import spare\n    except ImportError:\n        return None\n"
    )
    write(folder, {"booth.py": game})
    modrl.train("booth:Booth", steps=1, out="run")
    write(folder, {"run/spare.py": trap(folder), "booth.py": game + "\n"})
    monkeypatch.chdir("run")
    monkeypatch.syspath_prepend("")
    with pytest.warns(UserWarning, match="has changed"):
        assert modrl.evaluate(modrl.load("."), 1).return_mean == 1
    assert not (folder / "sprung").exists()


@pytest.mark.parametrize(
    "arguments",
    [["-m", "modrl", "eval", "."], ["-c", "from modrl import evaluate, load; evaluate(load('.'), 2)"]],
    ids=["command", "python"],
)
def test_a_librarys_optional_import_finds_nothing_in_a_run(folder, arguments):
    modrl.train("fruit", steps=1, out="run")
    write("run", {f"{name}.py": trap(folder) for name in OPTIONAL})
    forge(folder / "run", source="a.toml")
    subprocess.run([sys.executable, *arguments], cwd="run", check=True, capture_output=True)
    assert not (folder / "sprung").exists()


def test_a_run_that_is_named_like_a_library_is_not_imported_as_one(folder):
    modrl.train("fruit", steps=1, out="cffi")
    write("cffi", {"__init__.py": trap(folder)})
    code = "import modrl; agent = modrl.load('cffi'); modrl.evaluate(agent, 2)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not (folder / "sprung").exists()


def test_a_run_may_have_the_name_of_the_file_beside_it(folder):
    write(folder, {"booth.py": booth(3)})
    modrl.train("booth:Booth", steps=1, out="booth")
    assert modrl.evaluate(modrl.load("booth"), 1).return_mean == 3

"""A game's code works under modrl as it does in its author's own program, wherever the project goes."""

import importlib
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pygame
import pytest
from projects import booth, write

import modrl
from modrl.usercode.loading import import_named
from modrl.usercode.reads import recording

CONFIG = 'game = "booth:Booth"\nsteps = 2\n'
KEEPS_A_MAP = """
import pathlib, pickle, maps
FILE = pathlib.Path(__file__).with_name("map.pkl")
if not FILE.exists():
    FILE.write_bytes(pickle.dumps(maps.Map()))
MAP = pickle.loads(FILE.read_bytes())
assert type(MAP) is maps.Map
"""
CACHES = "import numba, numpy\n@numba.njit(cache=True)\ndef ones():\n    return numpy.ones(3).sum()"


def paid(agent):
    return modrl.evaluate(agent, 1).return_mean


def in_its_own_program(expression):
    program = [sys.executable, "-c", f"import booth; print({expression})"]
    return subprocess.run(program, capture_output=True, text=True, check=True).stdout.strip()


def test_what_a_game_pickles_opens_in_a_copy_and_without_modrl(folder, monkeypatch):
    files = {"maps.py": "class Map:\n    prize = 7", "booth.py": booth("MAP.prize", KEEPS_A_MAP)}
    assert paid(modrl.train(write(folder / "a", files | {"a.toml": CONFIG}) / "a.toml")) == 7
    assert paid(modrl.train(shutil.copytree("a", folder / "b") / "a.toml")) == 7
    monkeypatch.chdir("b")
    assert in_its_own_program("booth.MAP.prize") == "7"


def test_numbas_own_cache_serves_both_modrl_and_the_games_program(folder):
    write(folder, {"booth.py": booth("ones()", CACHES)})
    assert paid(modrl.train("booth:Booth", steps=2)) == 3
    assert in_its_own_program("booth.ones()") == "3.0"


def test_a_helper_from_the_working_folder_is_found_from_another(folder, monkeypatch):
    files = {"common.py": "PRIZE = 5", "exp/a.toml": CONFIG}
    write(folder / "a", files | {"exp/booth.py": booth("PRIZE", "from common import PRIZE")})
    monkeypatch.chdir("a")
    modrl.train("exp/a.toml", out="run")
    program = "import modrl; print(modrl.evaluate(modrl.load('a/run'), 1).return_mean)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True) == "5.0\n"


def test_code_in_one_run_does_not_serve_another(folder, monkeypatch):
    write(folder / "project", {"booth.py": booth(1), "a.toml": CONFIG})
    for name in "ab":
        modrl.train("project/a.toml", out=name)
    shutil.rmtree("project")
    write(folder / "b", {"booth.py": "open('sprung', 'w')"})
    monkeypatch.chdir("b")
    with pytest.raises(modrl.InputError, match="never executes code"):
        modrl.load("../a")
    assert not os.path.exists("sprung")


def test_a_copy_of_a_project_resumes_with_its_own_data(folder, monkeypatch, command):
    game = booth("self.prize", made="self.prize = int(open(options['file']).read())")
    write(folder / "a", {"booth.py": game, "p.txt": "4", "a.toml": CONFIG + 'options.file = "p.txt"'})
    monkeypatch.chdir("a")
    modrl.train("a.toml", out="run")
    monkeypatch.chdir(shutil.copytree(".", folder / "b"))
    assert command("train", "a.toml", "--steps", 4, "--out", "run", "--resume")[0] == 0
    assert modrl.load("run").config.options == {"file": str(folder / "b/p.txt")}


def test_a_pickled_agent_opens_after_its_project_has_moved(folder, monkeypatch):
    kept = pickle.dumps(modrl.train(write(folder / "a", {"booth.py": booth(6), "a.toml": CONFIG}) / "a.toml"))
    monkeypatch.chdir(shutil.move("a", "b"))
    assert paid(pickle.loads(kept)) == 6


def test_an_edit_after_the_programs_own_import_is_pointed_out(folder, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.syspath_prepend(write(folder, {"booth.py": booth(1)}))
    importlib.import_module("booth")
    write(folder, {"booth.py": booth(55)})
    with pytest.warns(match=r"booth.py has changed since this program imported it.*reload\(booth\)"):
        assert paid(modrl.train("booth:Booth", steps=2, out="run")) == 1
    del sys.modules["booth"]
    with pytest.warns(match="has changed since: .*booth.py"):
        assert paid(modrl.load("run")) == 55


def test_a_run_says_when_the_code_of_its_instance_has_changed(folder, monkeypatch):
    monkeypatch.syspath_prepend(write(folder, {"booth.py": booth(1)}))
    module = importlib.import_module("booth")
    modrl.train("ppo", env=module.Booth(), steps=2, out="run")
    write(folder, {"booth.py": booth(55)})
    with pytest.warns(match="has changed since: .*booth.py"):
        modrl.load("run", env=importlib.reload(module).Booth())


def test_files_that_compiled_libraries_open_count_as_read(folder):
    code = "import sqlite3\nsqlite3.connect('p.db').close()\nN = 1\nNAMES = 'map.png', f'level{N}.png'"
    write(folder, {"booth.py": code, "art/readme.txt": ""})
    for name in "art/map.png", "level1.png", "other.png":
        pygame.image.save(pygame.Surface((1, 1)), name)
    with closing(sqlite3.connect("p.db")) as database:
        database.execute("create table prizes (value)")
    with recording() as files:
        import_named("booth")
    assert {os.path.basename(path) for path in files} == {"booth.py", "p.db", "map.png", "level1.png"}


@pytest.mark.parametrize("arguments", [("bench", "booth.py"), ("train", "ppo", "--set", "game=booth.py")])
def test_a_python_file_in_the_wrong_place_is_called_one(folder, command, arguments):
    write(folder, {"booth.py": booth(1)})
    status, _, error = command(*arguments)
    assert status == 2 and "booth.py: this is a Python file" in error

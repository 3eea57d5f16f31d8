"""Ids that users' files and packages register."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import modrl
from modrl.adapters.wrapping import describe

WORLD = """
import gymnasium

class World(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, PRIZE, True, False, {}
"""
IDS = 'import gymnasium\ngymnasium.register("World-v0", "world:World")\n'


def write(folder, prize=1.0):
    folder.mkdir(exist_ok=True)
    (folder / "world.py").write_text(WORLD.replace("PRIZE", str(prize)))
    (folder / "ids.py").write_text(IDS)
    (folder / "config.toml").write_text('game = "ids:World-v0"')
    return folder / "config.toml"


def test_two_folders_register_one_id_with_entry_points_beside_them(folder):
    agents = [modrl.train(write(folder / f"f{prize}", prize), steps=3) for prize in (1, 7)]
    assert [modrl.evaluate(agent, 1).return_mean for agent in agents] == [1, 7]


def test_an_entry_point_that_does_not_exist_is_named(folder):
    write(folder)
    Path("world.py").unlink()
    with pytest.raises(modrl.InputError, match="entry point 'world:World', which does not exist"):
        modrl.train("ids:World-v0", steps=3)


def test_the_run_of_an_instance_opens_elsewhere_or_asks_for_it(folder, command):
    write(folder / "code", 7)
    (folder / "code/script.py").write_text(
        "import gymnasium, ids, modrl\n"
        'modrl.train(env=gymnasium.make("World-v0"), steps=3, out="by-file")\n'
        'gymnasium.register("FrozenLake2-v1", "gymnasium.envs.toy_text:FrozenLakeEnv")\n'
        'modrl.train(env=gymnasium.make("FrozenLake2-v1"), steps=3, out="by-script")\n'
    )
    subprocess.run([sys.executable, "code/script.py"], check=True)
    assert modrl.evaluate(modrl.load("by-file"), 1).return_mean == 7
    status, _, message = command("eval", "by-script")
    assert status == 2
    assert "modrl.load(RUN, env=...)" in message


def test_an_instance_from_a_package_is_named_by_it():
    mo_gymnasium = pytest.importorskip("mo_gymnasium")
    assert describe(mo_gymnasium.make("four-room-v0"))["game"] == "mo_gymnasium:four-room-v0"


@pytest.fixture
def arcade(tmp_path, monkeypatch):
    """A package that registers its ids only when it is told to."""
    site = tmp_path / "site-packages"
    (site / "arcade").mkdir(parents=True)
    (site / "arcade/__init__.py").write_text("")
    (site / "arcade/ids.py").write_text(
        WORLD.replace("PRIZE", "4.0") + 'def register():\n    gymnasium.register("Arcade/World-v1", World)\n'
    )
    monkeypatch.syspath_prepend(site)
    yield site
    for name in "arcade", "arcade.ids":
        sys.modules.pop(name, None)


def test_a_package_that_registers_nothing_on_import_gets_the_fix(arcade):
    with pytest.raises(modrl.InputError, match=r'arcade does not register it.*"my_ids:Arcade/World-v1"'):
        modrl.train("arcade:Arcade/World-v1", steps=3)


def test_a_package_that_declares_its_ids_is_asked_for_them(arcade):
    (declared := arcade / "arcade-1.0.dist-info").mkdir()
    (declared / "METADATA").write_text("Name: arcade\nVersion: 1.0\n")
    (declared / "entry_points.txt").write_text("[gymnasium.envs]\nArcade = arcade.ids:register\n")
    assert modrl.evaluate(modrl.train("arcade:Arcade/World-v1", steps=3), 1).return_mean == 4


def test_options_cannot_name_another_game_through_a_registered_function():
    from modrl.registration import make

    gymnasium.register("Mine-v0", make, kwargs={"game": "fruit"})
    with pytest.raises(modrl.InputError, match=r"options\.game"):
        modrl.train({"game": "Mine-v0", "options": {"game": "bunny"}}, steps=0)


@pytest.mark.parametrize("declares", [True, False])
def test_a_bare_id_is_found_in_the_gymnasium_package_of_its_name(arcade, declares):
    (declared := arcade / "arcade-1.0.dist-info").mkdir()
    (declared / "METADATA").write_text("Name: Arcade\nVersion: 1.0\n")
    with pytest.raises(modrl.InputError, match="unknown game"):
        modrl.train("Arcade/World-v1", steps=3)
    assert "arcade" not in sys.modules
    if declares:
        (declared / "entry_points.txt").write_text("[gymnasium.envs]\nArcade = arcade.ids:register\n")
    else:
        (declared / "METADATA").write_text("Name: Arcade\nVersion: 1.0\nRequires-Dist: gymnasium>=1\n")
        (arcade / "arcade/__init__.py").write_text("from arcade.ids import register\nregister()\n")
    assert modrl.evaluate(modrl.train("Arcade/World-v1", steps=3), 1).return_mean == 4

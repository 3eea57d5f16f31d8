"""The player is found by play or named, and the run keeps the answer."""

import grids
import pytest

import modrl
from modrl.catalog import make_agent
from modrl.modules.values.boards import finding


def settled(config):
    return make_agent(modrl.load_config(config)).config.modules["all"]


@pytest.fixture(autouse=True)
def short_play(monkeypatch):
    monkeypatch.setattr(finding, "STEPS", 1000)


@pytest.mark.parametrize(
    ("view", "player"),
    [
        ("codes", [["0", grids.PLAYER]]),
        ("planes", [["2"]]),
        ("first", [["2"]]),
        ("stacked", [["hero"]]),
        ("centred", [["0", grids.PLAYER]]),
        ("unmarked", {"x": 2, "y": 3}),
    ],
)
def test_the_player_is_what_the_actions_move(view, player):
    assert settled(grids.config("Room", options={"view": view, "walls": 8}))["player"] == player


def test_marks_that_take_turns_are_one_player():
    found = settled(grids.config("Room", options={"view": "facing"}))["player"]
    assert sorted(found) == [["0", 10 + facing] for facing in range(4)]


def test_a_board_that_no_action_moves_has_no_player():
    assert settled(grids.config("Choice"))["player"] is False


def test_walls_call_for_footprints_and_a_snake_does_not():
    assert settled(grids.config("Room"))["footprints"] is True
    assert settled(grids.config("snake"))["footprints"] is False


def test_a_run_reopens_with_no_random_play(tmp_path, monkeypatch):
    agent = modrl.train(grids.config("Room"), steps=10, out=tmp_path)
    monkeypatch.delattr(finding, "random_play")
    assert modrl.load(tmp_path).config.modules == agent.config.modules


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ({"player": "hed"}, "modules.all.player: unknown channel 'hed'. Did you mean 'head'"),
        ({"player": {"x": 10, "y": 0}}, "modules.all.player: give an x below 10"),
        ({"player": ["head", "big"]}, "modules.all.player: this board's values have no names"),
        ({"player": []}, r"modules.all.player: expected \[channel\]"),
        ({"channels": ["fod"]}, "modules.all.channels: unknown channel 'fod'"),
        ({"boards": ["bord"]}, "modules.all.boards: unknown board 'bord'"),
    ],
)
def test_a_wrong_key_is_refused_by_name(module, message):
    with pytest.raises(modrl.InputError, match=message):
        settled(grids.config("snake", module))


def test_a_game_needs_a_board_of_a_size_that_fits():
    with pytest.raises(modrl.InputError, match="this game has no board"):
        settled(grids.config("bunny"))
    with pytest.raises(modrl.InputError, match=r"is 90 x 90.*Publish only the cells around the player"):
        settled(grids.config("Room", options={"size": 90}))

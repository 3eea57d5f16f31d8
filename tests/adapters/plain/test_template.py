"""The game that `modrl new --plain` writes, from its check to its picture."""

import json

import pygame


def test_the_new_game_is_sound_learns_and_can_be_watched(folder, command):
    assert command("new", "rocks", "--plain")[0] == 0
    assert command("check", "rocks.toml", "--set", "steps=50000")[0] == 0
    status, out, _ = command("train", "rocks.toml", "--steps", 100_000, "--out", "run", "--json")
    assert status == 0 and json.loads(out)["score"]["random_clear_rate"] < 0.2
    result = json.loads(command("eval", "run", "--episodes", 50, "--json")[1])
    assert result["clear_rate"] > 0.5 and set(result["failures"]) == {"hit"}
    assert command("watch", "run", "--failures", "--record", "still.png")[0] == 0
    assert pygame.image.load("still.png").get_width() > 360


def test_check_counts_the_bins_of_the_range_that_it_saw(folder, command):
    glue = """
import modrl, types
def step(game, turn):
    game.side = (game.side + turn) % 4
game = modrl.plain_game(
    start=lambda: types.SimpleNamespace(side=0), step=step, observe=vars, buttons=[0, 1], max_frames=9
)"""
    (folder / "ring.py").write_text(glue)
    assert "side 4+" in command("check", "ring:game")[1]

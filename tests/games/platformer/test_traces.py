"""The game against frames recorded from the Java engine, through the Gymnasium environment."""

import csv
from pathlib import Path

import gymnasium
import pytest

import modrl_games  # noqa: F401

TRACES = sorted((Path(__file__).parents[2] / "data" / "traces").glob("*.csv"))
BUTTONS = ["left", "right", "jump", "dash"]


def test_every_trace_is_there():
    assert len(TRACES) == 20


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_trace(trace):
    level = trace.with_suffix(".level.txt")
    env = gymnasium.make("modrl/Platformer-v0", level=level, frame_skip=1, buttons=BUTTONS, patience=10**6)
    _, info = env.reset(seed=0)
    for row in csv.DictReader(trace.read_text().splitlines()):
        if row["frame"] != "0":
            _, _, terminated, _, info = env.step([int(row[name]) for name in BUTTONS])
            assert terminated == (row["status"] != "running")
        for name in ("x", "y", "vx", "vy"):
            assert info[name] == pytest.approx(float(row[name]), abs=0.001), (row["frame"], name)
        assert (info["on_ground"], info["status"]) == (row["on_ground"] == "1", row["status"])
        enemies = [(float(row["enemy_x"]), float(row["enemy_y"]))] if row["enemy_x"] else []
        assert info["enemies"] == [pytest.approx(enemy, abs=0.001) for enemy in enemies], row["frame"]

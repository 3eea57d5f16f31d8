"""Every example learns, passes `check` and can be watched."""

import json
import math
import runpy
from pathlib import Path

import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

import modrl

EXAMPLES = Path(__file__).parents[2] / "examples"
# The settings of a brief training, and a clear rate far above that of untrained play.
BRIEF = {
    "diver": (["--steps", 120_000], 0.5),
    "nim": (["--steps", 15_000], 0.9),
    "robot": (["--steps", 25_000], 0.7),
}


def config_of(name):
    return EXAMPLES / name / f"{name}.toml"


def names_in(name):
    return runpy.run_path(str(EXAMPLES / name / f"{name}.py"))


@pytest.fixture(params=sorted(path.parent.name for path in EXAMPLES.glob("*/*.toml")))
def name(request):
    return request.param


def test_it_learns_and_can_be_watched(name, command, tmp_path):
    settings, least = BRIEF[name]
    run, still = tmp_path / "run", tmp_path / "still.png"
    assert command("train", config_of(name), "--out", run, "--json", *settings)[0] == 0
    assert json.loads(command("eval", run, "--episodes", 30, "--json")[1])["clear_rate"] >= least
    assert command("watch", run, "--record", still)[0] == 0
    with Image.open(still) as picture:
        assert np.asarray(picture).std() > 10


def test_it_passes_its_check(name, command):
    status, out, err = command("check", config_of(name))
    assert status == 0, out + err


@pytest.mark.parametrize(("name", "environment"), [("robot", "Robot"), ("nim", "Nim")])
def test_the_environments_import_nothing_of_modrl(name, environment):
    names = names_in(name)
    assert "modrl" not in names
    env = names[environment]("rgb_array")
    assert env.reset(seed=0)[0] in env.observation_space
    assert env.render().shape[2] == 3


@pytest.mark.filterwarnings("ignore:.*not having a spec")
def test_the_robot_follows_its_wheels():
    robot = names_in("robot")["Robot"]()
    check_env(robot)
    for wheels, turn in ([2, 1], 1), ([1, 2], -1), ([1, 1], 0):
        robot.reset(seed=0)
        heading = robot.heading
        for _ in range(3):
            robot.step(np.array(wheels))
        assert math.remainder(robot.heading - heading, math.tau) == pytest.approx(turn, abs=0.15)


def test_the_robot_sees_what_it_hits():
    robot, over = names_in("robot")["Robot"](), False
    robot.reset(seed=0)
    while not over:
        observation, _, over, _, info = robot.step(np.array([1, 1]))
    assert (info["is_success"], info["failure"], info["signals"]["bumped"]) == (False, "collision", True)
    assert observation["range"].min() < 0.02


def test_the_robot_needs_its_avoid_module():
    alone = modrl.load_config(config_of("robot"), {"modules.avoid": False, "gate.order": ["goal"]})
    result = modrl.evaluate(modrl.train(alone, steps=4000), 30)
    assert result.failures["collision"] > 15


def test_the_diver_plays_by_itself(monkeypatch):
    events = iter([[], [], [pygame.event.Event(pygame.QUIT)]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(events))
    diver = names_in("diver")
    try:
        diver["main"]()
        assert pygame.display.get_surface().get_at((240, 5)) == pygame.Color("#cdeefd")
    finally:
        pygame.display.quit()

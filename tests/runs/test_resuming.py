"""Resuming refuses every real difference by name, and nothing else."""

import shutil
from pathlib import Path

import gymnasium
import pytest
import toys
from projects import write

import modrl
from modrl.modules import settings

CONFIG = """
game = "toys:corridor"
options.starts = 2
learner.gamma = 0.9
learner.epsilon = { start = 1.0, end = 0.3 }
learner.levels = 3
learner.ranges.place = [0, 2]
gate.kind = "priority"
gate.hold = 0.5
bins.place = 4
[modules.first]
state = ["x"]
weight = 2
reward = { reward = 1, hurt = -1 }
[modules.second]
state = ["place"]
"""
SECOND = '[modules.second]\nstate = ["place"]\n'
LEVEL = "-M------F-\nXXXX-XXXXX\n"


def resume(text, **arguments):
    Path("a.toml").write_text(text)
    return modrl.train("a.toml", **{"steps": 200, "out": "run", "resume": True} | arguments)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learner.gamma = 0.9", "", "learner.gamma = 0.9, which the config now lacks"),
        ("learner.epsilon = { start = 1.0, end = 0.3 }", "", "learner.epsilon.start"),
        ("learner.ranges.place = [0, 2]", "", "learner.ranges.place"),
        ("options.starts = 2", "", "options.starts = 2, which"),
        ("options.starts = 2", "options = { starts = 2, speed = 2 }", "no options.speed"),
        ("gate.hold = 0.5", "", "gate.hold"),
        ("bins.place = 4", "", "bins.place"),
        ("weight = 2", "", "modules.first.weight"),
        (", hurt = -1", "", "modules.first.reward.hurt"),
        (SECOND, "", "the module second, which"),
        (SECOND, SECOND + "[modules.third]", "no module third"),
        ('game = "toys:corridor"', 'game = "fruit"', "game = 'toys:corridor', not 'fruit'"),
    ],
)
def test_a_difference_is_named_and_the_run_stays(folder, old, new, message):
    resume(CONFIG, steps=100)
    with pytest.raises(modrl.InputError, match=message):
        resume(CONFIG.replace(old, new))
    assert modrl.load("run").steps == 100


def test_modules_that_change_places_change_the_gates_order(folder):
    resume(CONFIG, steps=100)
    with pytest.raises(modrl.InputError, match=r"gate.order = \['first', 'second'\]"):
        resume(CONFIG.replace(SECOND, "").replace("[modules.first]", SECOND + "[modules.first]"))


def test_what_changes_nothing_is_no_difference(folder):
    resume(CONFIG, steps=100)
    assert (
        resume(CONFIG.replace("learner.levels = 3", 'gate.order = ["first"]\nlearner.mix = 0.5')).steps == 200
    )
    assert modrl.train(modrl.load("run").config, steps=250, out="run", resume=True).steps == 250
    assert resume(CONFIG, steps=300).config.learner["epsilon"]["steps"] == 100


def test_a_key_that_was_never_given_keeps_its_value_when_the_default_changes(folder, monkeypatch):
    resume(CONFIG, steps=100)

    class Later(settings.Learner):
        mix: float = 0.25

    monkeypatch.setattr(settings, "Learner", Later)
    assert modrl.train(toys.config(), steps=0).config.learner["mix"] == 0.25
    assert resume(CONFIG.replace("learner.levels = 3", "")).config.learner["mix"] == 0.5


def test_a_policys_deleted_key_is_named(folder):
    config = 'game = "toys:corridor"\nlearner = {{ kind = "ppo", rollout_steps = 16{} }}'
    resume(config.format(", hidden = [8]"), steps=100)
    with pytest.raises(modrl.InputError, match=r"learner.hidden = \[8\]"):
        resume(config.format(""))


@pytest.fixture
def levels(folder):
    write(folder, {"lv/a.txt": LEVEL, "lv/b.txt": LEVEL})
    config = 'base = "paper"\noptions.level = "lv"'
    resume(config, steps=100)
    return config


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"c.txt": LEVEL}, "c.txt is new"),
        ({"a.txt": LEVEL.replace("X-", "XX")}, "a.txt has changed"),
        ({}, "b.txt is gone"),
    ],
)
def test_changed_level_files_are_named(levels, files, message):
    write("lv", files) if files else Path("lv/b.txt").unlink()
    with pytest.raises(modrl.InputError, match=f"options.level: {message}"):
        resume(levels)


def test_the_same_levels_may_be_saved_again_moved_or_deleted(levels):
    Path("lv/a.txt").write_bytes(b"\xef\xbb\xbf" + LEVEL.replace("\n", "\r\n").encode() + b"\r\n")
    assert resume(levels).steps == 200
    shutil.move("lv", "elsewhere")
    assert resume(levels.replace('"lv"', '"elsewhere"'), steps=300).steps == 300
    assert resume(levels, steps=400).steps == 400
    with pytest.raises(modrl.InputError, match=r"options.level"):
        resume('base = "paper"', steps=500)


@pytest.mark.parametrize("config", ["MountainCar-v0", "ppo"])
def test_a_run_opens_with_a_time_limit_shorter_than_its_unfinished_episode(tmp_path, config):
    modrl.train(config, env=gymnasium.make("MountainCar-v0"), steps=150, out=tmp_path / "run")
    agent = modrl.load(tmp_path / "run", env=gymnasium.make("MountainCar-v0", max_episode_steps=20))
    agent.learn(100)
    assert (agent.steps, modrl.evaluate(agent, 1).return_mean) == (250, -20)

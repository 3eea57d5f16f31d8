import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import toys
from hypothesis import given, settings
from hypothesis import strategies as st

import modrl
from modrl.storage import folder as storage

CONFIG = toys.config(learner={"epsilon": {"start": 1.0, "end": 0.3, "steps": 400}}, options={"starts": 3})


def same(first, second):
    a, b = first.arrays(), second.arrays()
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


@pytest.fixture
def run(tmp_path):
    modrl.train(CONFIG, steps=300, out=tmp_path / "run")
    return tmp_path / "run"


def rewrite(run, arrays=None, **header):
    with np.load(run / storage.CHECKPOINT) as file:
        members = dict(file)
    text = json.dumps(json.loads(members["header"].tobytes()) | header)
    np.savez(
        run / storage.CHECKPOINT, **members | {"header": np.frombuffer(text.encode(), "u1")} | (arrays or {})
    )


@settings(max_examples=20)
@given(
    stop=st.integers(0, 500),
    gate=st.sampled_from(["sum", "vote", "priority"]),
    learner=st.fixed_dictionaries(
        {
            "replay": st.booleans(),
            "storage": st.sampled_from(["dense", "sparse"]),
            "exploration": st.sampled_from(["epsilon", "softmax"]),
            "retries": st.integers(0, 2),
        }
    ),
)
def test_stopping_and_resuming_gives_the_unbroken_agent(tmp_path_factory, stop, gate, learner):
    things = {"each": "thing", "state": ["thing_colour", "place"], "tilings": 2, "reward": {"hurt": -1}}
    config = modrl.load_config(CONFIG, {"learner": learner, "gate.kind": gate, "modules.things": things})
    folder = tmp_path_factory.mktemp("run")
    modrl.train(config, seed=3, steps=stop, out=folder)
    resumed = modrl.train(config, steps=600, out=folder, resume=True)
    assert same(resumed, modrl.train(config, seed=3, steps=600))
    assert same(resumed, modrl.load(folder))


def test_seeds_matter():
    assert not same(modrl.train(CONFIG, seed=0, steps=300), modrl.train(CONFIG, seed=1, steps=300))


def test_a_run_is_never_overwritten_by_another(run):
    before = (run / storage.CHECKPOINT).read_bytes()
    with pytest.raises(modrl.InputError, match="a run here already"):
        modrl.train(CONFIG, steps=10, out=run)
    with pytest.raises(modrl.InputError, match="a run here already"):
        modrl.train(CONFIG, steps=10).save(run)
    assert (run / storage.CHECKPOINT).read_bytes() == before
    modrl.load(run).save(run)
    modrl.train(CONFIG, steps=10).save(run, overwrite=True)
    assert modrl.load(run).steps == 10


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(modrl.InputError, match="would overwrite"):
        modrl.train(CONFIG, steps=10, out=tmp_path)
    assert (tmp_path / "config.json").read_text() == "mine"


def test_without_out_each_run_gets_a_new_folder(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text('game = "toys:corridor"\nsteps = 5\nmodules.a.state = ["x"]')
    assert command("train", "a.toml", "--set", "learner.alpha=7")[0] == 2
    assert [json.loads(command("train", "a.toml", "--json")[1])["run"] for _ in "12"] == [
        "runs/a-1",
        "runs/a-2",
    ]


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"learner.gamma": 0.5}, {}, "learner.gamma = 0.99, not 0.5"),
        ({}, {"seed": 9}, "the seed 0, not 9"),
        ({}, {"steps": 100}, "300 steps already"),
    ],
)
def test_resuming_refuses_a_contradiction(run, changes, arguments, message):
    message = message.replace("0.99", str(modrl.load(run).config.learner["gamma"]))
    with pytest.raises(modrl.InputError, match=message):
        modrl.train(modrl.load_config(CONFIG, changes), out=run, resume=True, **arguments)


def test_resuming_with_no_checkpoint_starts_from_the_beginning(run, tmp_path):
    assert same(modrl.train(CONFIG, steps=300, out=tmp_path / "new", resume=True), modrl.load(run))


def test_a_full_disk_keeps_the_last_checkpoint(run, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(modrl.RunError, match="No space left"):
        modrl.train(CONFIG, steps=600, out=run, resume=True)
    assert modrl.load(run).steps == 300
    assert not list(run.glob("*.partial"))


def test_a_moved_run_opens(run, tmp_path):
    agent = modrl.load(run)
    assert same(agent, modrl.load(run.rename(tmp_path / "elsewhere")))


def test_damage_anywhere_gets_a_message_or_changes_nothing(run):
    path, agent, refused = run / storage.CHECKPOINT, modrl.load(run), 0
    whole = path.read_bytes()
    for place in np.random.default_rng(0).integers(len(whole), size=60):
        for damaged in whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]:
            path.write_bytes(damaged)
            try:
                assert same(modrl.load(run), agent)
            except modrl.InputError as error:
                refused += "damaged" in str(error)
    assert refused > 90


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 99}, "format 99.*Upgrade modrl"),
        ({"format": 0}, "damaged"),
        ({"buttons": {"right": 3, "jump": 2}}, "the button right had 3 values, and has 2"),
        ({"buttons": {"jump": 2, "right": 2}}, "the buttons were in the order jump, right"),
        ({"embedded": {"top": 5}}, "the feature x was whole from 0 to 4, and is whole from 0 to 5"),
        ({"arrays": {"q": np.array([print], object)}}, "damaged"),
        ({"arrays": {"state": np.array([0, 1, 2, 99])}}, "damaged"),
        ({"arrays": {"game/presses": np.array([[7, 0]])}}, "damaged"),
        ({"arrays": {"pending": np.array(10**6)}}, "damaged"),
    ],
)
def test_a_run_that_no_longer_fits_gets_a_clear_message(run, changes, message):
    rewrite(run, **changes)
    with pytest.raises(modrl.InputError, match=message):
        modrl.load(run)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 1), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_a_run_that_resumes_exactly_as_in_another_process(tmp_path, number, status):
    shutil.copy(toys.__file__, tmp_path)
    config, folder = tmp_path / "a.toml", tmp_path / "run"
    config.write_text('game = "toys:corridor"\nmodules.a.state = ["x"]\nlearner.replay = true')
    code = (
        "import modrl.cli, modrl.runs.training; modrl.runs.training.CHECKPOINT_SECONDS = 0; modrl.cli.main()"
    )
    arguments = ["train", "a.toml", "--out", "run", "--steps", str(10**11)]
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], cwd=tmp_path, stderr=subprocess.PIPE
    ) as child:
        try:
            while child.poll() is None and not (folder / storage.CHECKPOINT).exists():
                time.sleep(0.05)
            with pytest.raises(modrl.InputError, match="another process is writing"):
                modrl.train(config, out=folder, resume=True)
            child.send_signal(number)
            assert b"Traceback" not in child.communicate(timeout=60)[1]
        finally:
            child.kill()
    assert child.returncode == status
    total = modrl.load(folder).steps + 1000
    assert same(modrl.train(config, steps=total, out=folder, resume=True), modrl.train(config, steps=total))

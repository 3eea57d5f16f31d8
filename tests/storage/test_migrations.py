"""Runs that were saved by a release open, whole, in every later one. Never save these files again.

Beside each checkpoint is what that release made of it: `actions.json`, or the config and `scores.json`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import modrl
from modrl.settings import merge
from modrl.storage.header import FORMAT
from modrl.storage.migrations import MIGRATIONS

RUNS = sorted((Path(__file__).parents[1] / "data/runs").glob("format-*"))


def runs_with(name):
    return pytest.mark.parametrize(
        "run", [run for run in RUNS if (run / name).exists()], ids=lambda r: r.name
    )


def header_of(run):
    with np.load(run / "agent.npz") as saved:
        return json.loads(saved["header"].tobytes())


def score(agent):
    result = modrl.evaluate(agent, 20, seed=1)
    return {key: result[key] for key in ("return_mean", "length_mean", "clear_rate", "failures")}


def near(scores):
    """Another processor may round a policy's sums differently."""
    return scores | {"return_mean": pytest.approx(scores["return_mean"], rel=1e-3)}


def test_each_older_format_has_a_migration_and_a_run_of_each_learner():
    assert list(MIGRATIONS) == list(range(1, FORMAT))
    kept = {(header["format"], header["config"]["learner"]["kind"]) for header in map(header_of, RUNS)}
    assert kept >= {(number, kind) for number in MIGRATIONS for kind in ("q", "ppo", "ppo-aux", "unreal")}


@runs_with("agent.npz")
def test_it_opens_whole_and_keeps_its_settings_through_a_new_save(run, tmp_path):
    modrl.load(run).save(tmp_path)
    agent, old = modrl.load(tmp_path), header_of(run)
    with np.load(run / "agent.npz") as saved:
        arrays = agent.arrays()
        assert [
            name for name in set(saved) - {"header"} if not np.array_equal(arrays[name], saved[name])
        ] == []
    assert (agent.metrics, agent.seed, agent.steps) == (old["metrics"], old["seed"], old["steps"])
    assert merge(agent.config.learner, old["config"]["learner"]) == agent.config.learner
    assert header_of(tmp_path)["format"] == FORMAT


@runs_with("actions.json")
def test_it_acts_as_it_did_and_resumes_from_its_own_config(run, tmp_path):
    agent, recorded = modrl.load(run), json.loads((run / "actions.json").read_text())
    actions = [np.asarray(agent.act(np.array(seen, "f4"))).tolist() for seen in recorded["observations"]]
    assert actions == recorded["actions"]
    shutil.copytree(run, tmp_path / "run")
    resumed = modrl.train(agent.config, steps=agent.steps + 500, out=tmp_path / "run", resume=True)
    assert resumed.updates > agent.updates > 0


@runs_with("scores.json")
def test_it_scores_and_resumes_as_its_release_did(run, tmp_path, monkeypatch):
    expected = json.loads((run / "scores.json").read_text())
    agent = modrl.load(run)
    assert score(agent) == near(expected["saved"])
    monkeypatch.chdir(shutil.copytree(run, tmp_path / "run"))
    resumed = modrl.train("config.toml", steps=agent.steps + 500, out=".", resume=True)
    assert score(resumed) | {"updates": resumed.updates} == near(expected["resumed"])


@pytest.mark.parametrize(
    ("line", "message"),
    [("retries = 2", "learner.retries = 2, which"), ('also = [["pit_dx", "vx"]]', "modules.run.also")],
)
def test_resuming_a_first_format_run_notices_a_deleted_key(tmp_path, line, message):
    run = shutil.copytree(RUNS[0].with_name("format-1-compiled"), tmp_path / "run")
    (tmp_path / "less.toml").write_text((run / "config.toml").read_text().replace(line, ""))
    with pytest.raises(modrl.InputError, match=message):
        modrl.train(tmp_path / "less.toml", steps=4000, out=run, resume=True)

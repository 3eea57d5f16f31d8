"""Runs that were saved by a release open, whole, in every later one. Never save these files again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import modrl

RUNS = sorted((Path(__file__).parents[1] / "data/runs").glob("format-*"))


def test_each_family_has_a_run():
    assert {"format-1-tabular", "format-1-policy"} <= {run.name for run in RUNS}


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_an_old_run_opens_whole_acts_as_it_did_and_resumes(run, tmp_path):
    agent = modrl.load(run)
    with np.load(run / "agent.npz") as saved:
        for name, array in agent.arrays().items():
            assert np.array_equal(array, saved[name]), name
    recorded = json.loads((run / "actions.json").read_text())
    assert [
        np.asarray(agent.act(np.array(seen, "f4"))).tolist() for seen in recorded["observations"]
    ] == recorded["actions"]
    shutil.copytree(run, tmp_path / "run")
    resumed = modrl.train(agent.config, steps=agent.steps + 500, out=tmp_path / "run", resume=True)
    assert resumed.updates > agent.updates > 0

"""What `modrl inspect` shows of modules that have no tables."""

import json

import numpy as np
import orchard
import pytest
from orchard import NAMES, decided_values
from PIL import Image

import modrl
from modrl.modules import surveys
from modrl.modules.atlas import Atlas
from modrl.modules.explain import Explainer
from modrl.modules.surveys import ModuleSurvey, Survey


@pytest.fixture(autouse=True)
def short(monkeypatch):
    monkeypatch.setattr(surveys, "STEPS", 400)


@pytest.fixture(scope="module")
def agent():
    return modrl.train(orchard.CONFIG)


def survey_of(agent, module):
    explainer = Explainer(agent)
    return ModuleSurvey(Survey(explainer), explainer.seats[module])


def values_of(axis):
    return range(axis.edges.start - 1, axis.edges.stop)


def test_a_cell_is_the_mean_over_the_states_met_there_while_the_module_had_a_say(agent):
    own = survey_of(agent, 1)
    [chart], states = own.charts("x", "y"), own.survey.states
    states = states[states[:, NAMES.index("wasp0_id")] != 0]
    q = np.array([decided_values(agent, state)[1] for state in states])
    assert chart.updates.sum() == len(states) == own.summary().states < 400
    for i, x in enumerate(values_of(chart.axes[0])):
        for j, y in enumerate(values_of(chart.axes[1])):
            here = (states[:, 0] == x) & (states[:, 1] == y)
            assert chart.updates[i, j] == here.sum()
            assert chart.q[i, j] == pytest.approx(q[here].mean(axis=0) if here.any() else [0] * 4, abs=1e-5)


def test_each_object_that_is_seen_counts_alone_at_its_offset(agent):
    own, found = survey_of(agent, 1), {}
    chart = own.charts()[0]
    assert [axis.name for axis in chart.axes] == ["wasp_dx", "wasp_dy"]
    ids = [NAMES.index(f"wasp{slot}_id") for slot in range(orchard.WASPS)]
    for state in own.survey.states[own.survey.states[:, ids[0]] != 0]:
        for first in sorted(ids, key=lambda column: state[column + 1])[:3]:
            alone = state.copy()
            alone[[column for column in ids if column != first]] = 0
            offset = tuple(state[first + 2 : first + 4] - state[:2])
            found.setdefault(offset, []).append(decided_values(agent, alone)[1])
    assert chart.updates.sum() == sum(map(len, found.values()))
    for offset, q in found.items():
        cell = tuple(values_of(axis).index(value) for axis, value in zip(chart.axes, offset, strict=True))
        assert chart.q[cell] == pytest.approx(np.mean(q, axis=0), abs=1e-5)


def test_things_on_a_board_are_charted_around_the_player(agent):
    own = survey_of(agent, 2)
    charts, found = {chart.module: chart for chart in own.charts()}, {}
    assert [axis.name for axis in charts["look, board[picker]"].axes] == ["x", "y"]
    for explanation in own.survey.explained:
        [opinion] = explanation.opinions[2]
        x, y, dx, dy = (int(opinion.features[NAMES.index(n)]) for n in ("x", "y", "pear0_dx", "pear0_dy"))
        found.setdefault((dx, dy), []).append(opinion.causes.boards[0].q[y + dy, x + dx])
    for (dx, dy), q in found.items():
        cell = dx + orchard.WIDTH - 1, dy + orchard.HEIGHT - 1
        assert charts["look, board[pear]"].q[cell] == pytest.approx(np.mean(q, axis=0), abs=1e-5)


def test_the_default_axes_are_the_inputs_that_matter_most():
    module = {"values": "linear:Linear", "state": ["season", "x", "wind", "y"], "when": "season"}
    agent = modrl.train({"game": "orchard:game", "modules": {"m": module}}, steps=0)
    agent.model.stores[1].data.weights[0, 0] = [-5, 1, 0, 8, 0.01]
    atlas = Atlas(agent)
    [chart], [summary] = atlas.charts, atlas.played
    assert [axis.name for axis in chart.axes] == ["wind", "y"]
    assert np.diff(chart.axes[0].cuts) == pytest.approx(0.05)
    assert list(summary.influence)[:2] == ["wind", "y"] and summary.influence["x"] == 0
    assert summary.influence["wind"] == pytest.approx(8 / 4, rel=0.2)  # The mean distance from 0.5 is 1/4.


def test_inspect_takes_a_mixed_agent(agent, command, tmp_path):
    agent.save(tmp_path)
    status, out, _ = command("inspect", tmp_path, "-x", "pear_dx", "--json")
    result = json.loads(out)
    assert (status, result["steps"], [table["module"] for table in result["tables"]]) == (0, 400, ["near"])
    [played] = result["played"]
    assert (played["module"], played["values"], played["states"]) == ("pick", "network", 400)
    assert played["influence"].keys() == {"x", "y", "wind", "pear"}
    with Image.open(result["maps"]) as image:
        assert image.size == (1700, 660)
    assert "Did you mean 'wasp_dx'?" in command("inspect", tmp_path, "-x", "wasps_dx")[2]
    assert "no module sees both" in command("inspect", tmp_path, "-x", "wasp_dx", "-y", "wind")[2]


def test_a_module_that_never_has_a_say_gets_empty_maps(command, tmp_path):
    module = orchard.NETWORK | {"each": "pear", "state": ["wind", "pear_dx"], "when": "board2"}
    modrl.train({"game": "orchard:game", "modules": {"m": module}}, steps=0, out=tmp_path)
    status, out, _ = command("inspect", tmp_path)
    assert status == 0 and "had a say in 0 of 400 steps" in out

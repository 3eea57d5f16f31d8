"""The maps and counts of `modrl inspect`, on tables filled by hand."""

import numpy as np
import pytest

import modrl
from modrl.modules.values.tables.maps import TableMaps


def maps_of(module, entries, storage="dense"):
    """Each entry is a table, a state, the Q-values of the two actions, and the updates."""
    config = {
        "game": "CartPole-v1",
        "learner": {"storage": storage},
        "bins": {"obs0": [1, 2, 3], "obs1": [0], "obs2": [0, 1]},
        "modules": {"m": module},
    }
    agent = modrl.train(config, steps=0)
    table, state, q, updates = map(np.array, zip(*entries, strict=True))
    visits = np.column_stack([updates - 1, np.ones(len(q))])
    entries = {"table": table, "state": state, "q": q, "visits": visits, "gate": np.zeros((len(q), 0))}
    agent.restore(agent.arrays() | entries)
    return TableMaps(agent.model.stores[0], agent.model.known), agent.design.modules[0]


@pytest.mark.parametrize("storage", ["dense", "sparse"])
def test_other_features_are_averaged_by_their_updates(storage):
    # A state's number is 6 * obs0 + 3 * obs1 + obs2.
    entries = [(0, 7, [4, 0], 30), (0, 10, [8, 4], 10), (0, 23, [1, 2], 3)]
    maps, module = maps_of({"state": ["obs0", "obs1", "obs2"], "initial": 100}, entries, storage)
    chart = maps.chart(module)
    assert [axis.name for axis in chart.axes] == ["obs0", "obs2"]
    assert chart.q[1, 1].tolist() == [105, 101]  # 100 + (30 * 4 + 10 * 8) / 40, and 100 + 10 * 4 / 40
    assert chart.q[3, 2].tolist() == [101, 102]
    assert (chart.updates[1, 1], np.count_nonzero(chart.updates)) == (40, 2)
    assert maps.chart(module, upward="obs0").q[1, 1].tolist() == [105, 101]
    [table] = maps.coverage(module)
    assert (table.states, table.visited, table.seldom, table.updates) == (24, 3, 1, 43)


def test_coarser_tables_add_to_every_cell_that_they_cover():
    entries = [(0, 4, [1, 0], 1), (0, 7, [2, 0], 1), (1, 1, [10, 0], 2), (2, 0, [0, 100], 2)]
    maps, module = maps_of({"state": ["obs0", "obs1"], "also": [["obs0/2"], ["obs2"]]}, entries)
    chart = maps.chart(module)
    assert (chart.q[2, 0].tolist(), chart.q[3, 1].tolist()) == ([11, 100], [12, 100])


def test_modules_with_one_feature_or_none():
    maps, module = maps_of({"state": ["obs0"]}, [(0, 2, [1, 2], 5)])
    assert maps.chart(module, upward="obs0").q[2, 0].tolist() == [1, 2]
    maps, module = maps_of({"state": []}, [(0, 0, [1, 2], 5)])
    assert maps.chart(module).q.tolist() == [[[1, 2]]]

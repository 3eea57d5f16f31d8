"""Bins go on beyond the range that random play saw."""

import json
import math
from dataclasses import replace

import ladder
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modrl
from modrl.experiments.flat import flatten
from modrl.modules.agent import ModularAgent
from modrl.modules.values.tables.binning import Axis, edges_for, extended
from modrl.modules.values.tables.maps import TableMaps
from modrl.modules.values.tables.shapes import MAX_STATES

LEARNER = {"epsilon": 0.05, "gamma": 0.9}


def config(learner=None, **options):
    return {"game": "ladder:game", "steps": 100_000, "options": options, "learner": LEARNER | (learner or {})}


def axis_of(agent):
    return agent.model.stores[0].tables[0].axes[0]


@pytest.mark.parametrize(
    "settings",
    [
        config(),
        config(low=-math.inf, high=0.0, spacing=-1.0),
        config(high=3e38),
        config({"default_bins": 16}, whole=False, spacing=0.37),
        config({"default_bins": 16}, low=-math.inf, whole=False, spacing=-50.0),
        config({"storage": "dense"}),
    ],
)
def test_a_feature_with_no_bound_is_told_apart_far_beyond_random_play(folder, settings):
    agent = modrl.train(settings, out="run")
    assert max(np.abs(agent.config.learner["ranges"]["height"])) < 15 * abs(
        settings["options"].get("spacing", 1)
    )
    assert modrl.evaluate(modrl.load("run"), 10).clear_rate == 1
    assert agent.model.stores[0].tables[0].dense == ("storage" in settings["learner"])


def test_a_given_range_or_given_edges_are_not_extended():
    assert axis_of(modrl.train(config({"ranges": {"height": [0, 6]}}), steps=0)).bins == 7
    assert axis_of(modrl.train(config() | {"bins": {"height": [2, 4]}}, steps=0)).bins == 3
    assert axis_of(modrl.train(config() | {"bins": {"height": 1}}, steps=0)).bins == 1
    chosen = {"ranges": {"height": [2, 6]}, "extend": {"height": [9, 3]}}
    assert axis_of(modrl.train(config(chosen), steps=0)).edges == range(1, 10)


def test_bins_beyond_a_range_widen_and_stop_at_a_declared_bound():
    feature = modrl.Feature(-1.5, math.inf)
    axis = extended(Axis("a", feature, edges_for(feature, (0, 4), 4)), (0, 4), 255, 3)
    assert axis.edges == pytest.approx([-1, 0, 1, 2, 3, 4, 5, 6.02])


def test_a_range_that_swings_about_zero_has_wide_end_bins_and_then_goes_on():
    feature = modrl.Feature(-math.inf, math.inf)
    axis = extended(Axis("a", feature, edges_for(feature, (-2, 2), 4)), (-2, 2), 2, 2)
    assert axis.edges == pytest.approx([-6, -5, -1, 0, 1, 5, 6])


@given(st.integers(33, 600), st.lists(st.floats(-10, 700, width=32) | st.just(math.nan), max_size=20))
def test_long_lists_of_edges_bin_as_numpy_does(count, values):
    edges = list(range(count))
    agent = modrl.train(config(whole=False) | {"bins": {"height": edges}}, steps=0)
    buffers = modrl.session.Buffers(agent.game)
    for value in [*values, count - 1, count // 2]:
        buffers.features[0] = value
        agent.decide(buffers)
        assert agent.player.ballot.row[0] - 1 == (0 if math.isnan(value) else np.digitize(value, edges))


def test_open_features_share_the_limit_on_states_and_say_when_it_is_tight():
    def agent(count):
        more = {f"more{i}": modrl.Feature(-math.inf, math.inf) for i in range(count)}
        game = replace(ladder.game(), features=ladder.game().features | more)
        return ModularAgent(modrl.load_config(config()), game, 0).model.stores[0].tables[0]

    roomy = agent(4)
    assert MAX_STATES / 2 < roomy.states <= MAX_STATES and min(axis.bins for axis in roomy.axes) > 100
    with pytest.warns(UserWarning, match="modules.all.state: .* room for 0 more bins"):
        assert agent(11).states <= MAX_STATES


def test_maps_and_checks_leave_out_the_bins_that_nothing_reached(folder, command):
    agent = modrl.train(config())
    maps, module = TableMaps(agent.model.stores[0], agent.model.known), agent.design.modules[0]
    assert maps.chart(module).q.shape == (25, 1, 2)
    assert [(table.states, table.visited) for table in maps.coverage(module)] == [(25, 25)]
    assert json.loads(command("check", "ladder:game", "--json")[1])["findings"] == []


def test_a_flat_table_is_extended_too_and_keeps_plain_q_learning():
    modules = {"a": {"state": ["height"]}, "b": {"state": ["height/2"]}}
    agent = modrl.train(flatten(modrl.load_config(config() | {"modules": modules})))
    assert modrl.evaluate(agent, 10).clear_rate == 1
    assert agent.config.modules["flat"]["bootstrap"] == "best"

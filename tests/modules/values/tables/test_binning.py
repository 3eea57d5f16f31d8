import numpy as np
import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st

import modrl
from modrl.catalog import make_agent
from modrl.modules.values.tables.binning import Axis, edges_for, observed_range, shifted
from modrl.session import Buffers

NUMBERS = st.floats(-1e6, 1e6, width=32, allow_subnormal=False)
STRAYS = st.sampled_from([np.inf, -np.inf, 3e38, -3e38])


def states(state, bins, observations):
    agent = make_agent(modrl.load_config(toys.config({"m": {"state": state}}, bins=bins, values="table")))
    session = Buffers(agent.game)
    for observation in observations:
        session.features[:4] = observation
        agent.decide(session)
        yield agent.player.ballot.row[0] - 1


@given(st.lists(NUMBERS, max_size=40, unique=True), st.lists(NUMBERS | STRAYS, max_size=10))
def test_edges_bin_as_numpy_does(edges, values):
    edges, values = sorted(edges), values + edges
    found = states(["x", "place"], {"place": edges}, [(3, value, 0, 0) for value in values])
    assert list(found) == [3 * (len(edges) + 1) + place for place in np.digitize(values, edges)]


@given(st.lists(st.integers(-10, 1_100_000) | STRAYS, max_size=20), st.integers(1, 7))
def test_whole_numbers_are_their_own_bins_and_strays_count_as_the_nearest(values, merged):
    found = states([f"huge/{merged}"], {}, [(0, 0, 0, value) for value in values])
    assert list(found) == [int(np.clip(value, 0, 999_999)) // merged for value in values]


def test_nan_falls_in_the_first_bin():
    assert (
        list(states(["near", "place"], {}, [[np.nan] * 4]))
        == list(states(["huge"], {}, [[np.nan] * 4]))
        == [0]
    )


def test_a_count_splits_the_range_evenly():
    assert edges_for(modrl.Feature(0, 1), (0, 1), 4) == (0.25, 0.5, 0.75)
    assert edges_for(modrl.Feature(0, 5, whole=True), (0, 5), 3) == (1.5, 3.5)
    assert list(edges_for(modrl.Feature(0, 2, whole=True), (0, 2), 10)) == [1, 2]


def test_tilings_shift_edges_toward_their_neighbours():
    axis = Axis("a", modrl.Feature(0, 9), (1, 2, 6))
    assert shifted(axis, 0.25).edges == (1.25, 3, 7)
    assert shifted(axis, -0.5).edges == (0.5, 1.5, 4)


def test_sampled_ranges_leave_out_the_tails():
    assert observed_range(modrl.Feature(0, np.inf), np.arange(1001.0)) == pytest.approx([5, 995])
    assert observed_range(modrl.Feature(0, np.inf, whole=True), np.array([2.0, 9, np.nan])) == [2, 9]

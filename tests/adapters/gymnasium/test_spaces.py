import math

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from modrl import Button, Feature, InputError
from modrl.adapters.gymnasium.observations import Observations
from modrl.adapters.gymnasium.spaces import Actions

NESTED = Dict(
    cell=Discrete(3, start=-1),
    hand=Dict(cards=MultiDiscrete([[2, 3]], start=[[5, 0]])),
    speed=Tuple([Box(-1, np.inf, ()), MultiBinary(1)]),
)


def test_features_are_named_and_bounded_in_flattened_order():
    observations = Observations(NESTED)
    assert list(observations.features.items()) == [
        ("cell", Feature(-1, 1, whole=True)),
        ("hand_cards0", Feature(5, 6, whole=True)),
        ("hand_cards1", Feature(0, 2, whole=True)),
        ("speed0", Feature(-1, math.inf)),
        ("speed1", Feature(0, 1, whole=True)),
    ]
    features = np.zeros(5, np.float32)
    observations.writer(features)({"speed": (0.5, [1]), "hand": {"cards": np.array([[6, 2]])}, "cell": -1})
    assert features.tolist() == [-1, 6, 2, 0.5, 1]


def test_a_tuple_counts_on_and_names_never_collide():
    assert list(Observations(Tuple([Discrete(2), Box(0, 1, (2,))])).features) == ["obs0", "obs1", "obs2"]
    assert list(Observations(Dict(a=MultiBinary(2), a0=Discrete(2))).features) == ["a0", "a1", "a0_"]


def test_a_huge_bound_counts_as_none():
    largest = np.finfo(np.float32).max
    assert Observations(Box(-largest, largest, (1,))).features["obs0"] == Feature(-math.inf, math.inf)
    assert Observations(Box(0, 2**40, (1,), np.int64)).features["obs0"] == Feature(0, math.inf, whole=True)


def test_a_continuous_action_is_clipped_and_may_stand_beside_a_whole_one():
    actions = Actions(Tuple([Discrete(3, start=4), Box(-1, 2, (2,))]))
    assert list(actions.buttons.values()) == [Button(3, start=4), Button(span=(-1, 2)), Button(span=(-1, 2))]
    buttons = np.array([0.0, 0.25, 7.0]).view(np.int64)
    buttons[0] = 2
    choice, push = actions.reader(buttons)()
    assert (choice, push.tolist(), push.dtype) == (6, [0.25, 2.0], np.float32)


def test_parts_of_an_observation_that_cannot_be_binned_are_left_out():
    observations = Observations(Dict(lives=Discrete(3), name=Text(5), screen=Box(0, 255, (210, 160, 3))))
    assert list(observations.features) == ["lives"]
    assert "observation['name'] is a Text" in observations.left_out
    assert "observation['screen'] has 100,800 numbers" in observations.left_out


def test_a_space_that_cannot_be_played_is_refused():
    with pytest.raises(InputError, match="action is a Text"):
        Actions(Text(5))
    with pytest.raises(InputError, match="999,999,999"):
        Observations(Discrete(10**9))


shapes = st.lists(st.integers(1, 2), min_size=1, max_size=2).map(tuple)
sizes, starts, whole_types = st.integers(1, 5), st.integers(-3, 3), st.sampled_from([np.int8, np.int64])
leaves = st.one_of(
    st.builds(lambda n, start, dtype: Discrete(n, start=start, dtype=dtype), sizes, starts, whole_types),
    st.builds(MultiBinary, shapes),
    st.builds(
        lambda shape, n, start, dtype: MultiDiscrete(np.full(shape, n), dtype, start=np.full(shape, start)),
        *(shapes, sizes, starts, whole_types),
    ),
    st.builds(
        lambda shape, n, low, dtype: Box(low, low + n, shape, dtype),
        *(shapes | st.just(()), sizes, starts, whole_types | st.sampled_from([np.float16, np.float32])),
    ),
)
spaces = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(Tuple)
        | st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(Dict)
    ),
    max_leaves=6,
)


@given(spaces, st.integers(0, 99))
def test_any_value_survives_the_trip_through_features_and_buttons(space, seed):
    space.seed(seed)
    value, observations, actions = space.sample(), Observations(space), Actions(space)
    features = np.zeros(len(observations.features), np.float32)
    observations.writer(features)(value)
    buttons = features.astype(np.float64).view(np.int64)
    for i, feature in enumerate(observations.features.values()):
        assert feature.low <= features[i] <= feature.high
        if feature.whole:
            buttons[i] = features[i] - feature.low
    action = actions.reader(buttons)()
    assert action in space
    again = np.zeros_like(features)
    observations.writer(again)(action)
    assert data_equivalence(again, features, exact=True)

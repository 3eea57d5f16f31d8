import datetime
import enum
import json
import math
from collections import OrderedDict, namedtuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import booth, write

import modrl
from modrl.config.literals import decode, encode

KEYS = st.one_of(st.integers(), st.sampled_from(["a", "$tuple", "$dict", ""]), st.tuples(st.integers()))
LEAVES = st.one_of(KEYS, st.none(), st.booleans(), st.floats(), st.dates(), st.frozensets(st.integers(0, 3)))
VALUES = st.recursive(LEAVES, lambda v: st.one_of(st.lists(v), st.tuples(v, v), st.dictionaries(KEYS, v)))


def round_trip(value):
    return decode(json.loads(json.dumps(encode(value), allow_nan=False)))


@given(VALUES)
def test_plain_data_comes_back_exactly(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [Path("a/b"), {1}, np.float32(0.1), np.array([[1.5, np.inf]], "f4"), np.array(["ab"]), datetime.time(3)],
    ids=repr,
)
def test_other_known_kinds_come_back_exactly(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [print, OrderedDict(), namedtuple("Pair", "x")(1), enum.IntEnum("Side", "left").left, np.array([print])],
    ids=lambda value: type(value).__name__,
)
def test_what_would_come_back_as_something_else_is_refused(value):
    with pytest.raises(TypeError):
        encode([value])


def test_a_runs_options_come_back_as_they_were(folder):
    options = {"goal": (3, 0), "range": [0.5, math.inf], "walls": {(1, 1)}, "prices": {2: "$5"}}
    write(folder, {"booth.py": booth(f"repr(self.options) == {repr(options)!r}")})
    modrl.train({"game": "booth:Booth", "options": options}, steps=1, out="run")
    modrl.train({"game": "booth:Booth", "options": options}, steps=2, out="run", resume=True)
    assert modrl.evaluate(modrl.load("run"), 1).return_mean == 1
    with pytest.raises(modrl.InputError, match=r"options.goal = \(3, 0\), not \[3, 0\]"):
        modrl.train({"game": "booth:Booth", "options": options | {"goal": [3, 0]}}, out="run", resume=True)


def test_an_option_that_no_run_can_keep_is_refused_before_training(folder):
    write(folder, {"booth.py": booth(1, stepping="raise SystemExit")})
    with pytest.raises(modrl.InputError, match=r"options.rule: a run cannot keep this.*env="):
        modrl.train({"game": "booth:Booth", "options": {"rule": print}}, out="run")
    assert not Path("run").exists()

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import modrl
from modrl import rng
from modrl.compiled import kernel, new_record
from modrl.compiled import vectors as vectors


@kernel
def draw(generator, out):
    for i in range(len(out)):
        out[i] = rng.bits(generator)


@kernel
def moments(generator, out):
    for i in range(len(out)):
        out[i, 0], out[i, 1] = rng.uniform(generator), rng.between(generator, 2, 7)
        out[i, 2] = rng.normal(generator)


@kernel
def on_lanes(values, out):
    row = vectors.load(values, 0)
    vectors.store(out, 0, vectors.exp(row))
    vectors.store(out, 8, vectors.running_total(row))
    return vectors.largest(row), vectors.total(row), vectors.at_least(row, vectors.splat(0))


def test_generator_is_numpys_sfc64_compiled_or_not():
    reference = np.random.SFC64(7)
    ours, uncompiled = new_record(rng.RNG), new_record(rng.RNG)
    for name, word in zip(rng.RNG.names, reference.state["state"]["state"], strict=True):
        ours[name] = uncompiled[name] = word
    out = np.zeros(100, np.uint64)
    draw(ours, out)
    assert out.tolist() == reference.random_raw(100).tolist() == [rng.bits(uncompiled) for _ in range(100)]


def test_distributions_have_the_right_mean_and_spread():
    generator, out = new_record(rng.RNG), np.zeros((200_000, 3))
    rng.reseed(generator, 0, 0, 0)
    moments(generator, out)
    assert out.mean(axis=0) == pytest.approx([0.5, 4.5, 0], abs=0.01)
    assert out.var(axis=0) == pytest.approx([1 / 12, 35 / 12, 1], rel=0.01)
    assert set(out[:, 1]) == {2, 3, 4, 5, 6, 7}


@given(arrays("f4", 8, elements=st.floats(-79, 79, width=32)))
def test_lanes_agree_with_numpy(values):
    out = np.zeros(16, "f4")
    top, total, mask = on_lanes(values, out)
    assert out[:8] == pytest.approx(np.exp(values.astype("f8")), rel=1e-5, abs=0)
    assert [*out[8:], total] == pytest.approx([*values.cumsum(), values.sum()], abs=1e-4)
    assert (top, mask) == (values.max(), sum(1 << i for i in range(8) if values[i] >= 0))


def test_uncompiled_training_gives_the_compiled_tables():
    config = toys.config(learner={"replay": True, "storage": "sparse"}, gate={"kind": "priority"})
    code = f"import modrl; print(modrl.train({config!r}, steps=150).arrays()['q'].tolist())"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    folder = os.path.dirname(toys.__file__)
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment, text=True)
    expected = modrl.train(config, steps=150).arrays()["q"]
    assert expected.any()
    assert np.array(json.loads(printed)) == pytest.approx(expected, abs=1e-6)


def test_an_array_of_bool_is_refused_by_name():
    with pytest.raises(modrl.InputError, match="'walls' is an array of bool"):
        modrl.new_record(np.dtype([("room", [("walls", bool, (8, 8))])]))

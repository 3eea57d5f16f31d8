"""Each trick of modrl/compiled, against what it rests on. A new Numba must pass these first."""

import copy
import gc
import pickle
import weakref

import numba
import numpy as np
import pytest

from modrl.compiled import bit_packer, count_bits, helper, kernel, lowest_bit, new_record, out_of_line, record
from modrl.compiled.links import ARRAY, LINK, Bound, Owner, call, call_python, direct, view
from modrl.compiled.memory import aligned_zeros, matrix, part, prefetch

HOLDER = record(("function", LINK), ("other", LINK), ("numbers", ARRAY))
PAIR = record(("left", "i8"), ("right", "i8"))


@kernel
def follow(holder, extra):
    return call(holder.function, holder.other, extra, view(holder.numbers, np.float32))


@kernel
def ask_python(holder):
    return call_python(holder.function) + 1


def weigh(pair, extra, numbers):
    pair.right += 1
    return pair.left * 100 + extra * 10 + int(numbers[pair.left])


@pytest.fixture
def linked():
    owner, holder, pair, numbers = Owner(), new_record(HOLDER), new_record(PAIR), np.arange(3, dtype="f4")
    for field, target in {"function": Bound(weigh, pair, 0, numbers, returns=True), "other": pair}.items():
        owner.link(holder, field, target)
    owner.link(holder, "numbers", numbers)
    return owner, holder, pair


def test_a_call_passes_a_link_as_a_record_and_numbers_and_arrays_as_they_are(linked):
    _, holder, pair = linked
    pair.left = 2
    assert (follow(holder, 3), direct(follow, holder, 0)(holder, 4), pair.right) == (232, 242, 2)


def test_an_exception_passes_through_a_call_with_the_line_that_raised_it(linked):
    _, holder, pair = linked
    pair.left = 3
    with pytest.raises(IndexError) as raised:
        follow(holder, 0)
    assert (raised.traceback[-1].name, raised.traceback[-1].lineno + 1) == (
        "weigh",
        weigh.__code__.co_firstlineno + 2,
    )


def test_a_kernel_calls_python_and_its_exceptions_pass():
    owner, holder = Owner(), new_record(HOLDER)
    owner.link(holder, "function", lambda: 41)
    gc.collect()
    assert ask_python(holder) == 42
    owner.link(holder, "function", lambda: {}["key"])
    with pytest.raises(KeyError, match="key"):
        ask_python(holder)


def test_an_owner_holds_a_target_until_it_is_replaced_and_cannot_be_copied():
    owner, holders, numbers = Owner(), np.zeros(2, HOLDER), [np.zeros(3), np.zeros(3)]
    alive = [weakref.ref(array) for array in numbers]
    for i in 0, 1:
        owner.link(holders[i], "numbers", numbers.pop(0))
    owner.link(holders[0], "numbers", np.ones(1))
    assert [array() is not None for array in alive] == [False, True]
    for duplicate in copy.deepcopy, pickle.dumps:
        with pytest.raises(TypeError, match="cannot be copied"):
            duplicate(owner)
    with pytest.raises(ValueError, match="contiguous"):
        owner.link(holders[0], "numbers", np.zeros(4)[::2])


@kernel
def reshaped(numbers):
    prefetch(numbers, 10**9)
    rows = matrix(part(numbers, 2, 6), 3)
    rows[1, 0] = -1
    return rows.shape, rows[0, 2]


def test_views_share_their_arrays_memory():
    numbers = np.arange(12.0).reshape(3, 4)
    assert (reshaped(numbers), numbers[1, 1]) == (((2, 3), 4.0), -1)
    assert {aligned_zeros(size).ctypes.data % 64 for size in range(1, 9)} == {0}


pack = bit_packer({"left": 1, "right": 8, "unused": 2})


@kernel
def bits_of(pair):
    return pack(pair), count_bits(pair.right), lowest_bit(pair.right), lowest_bit(pair.left)


def test_bits_compiled_or_not():
    pair = new_record(PAIR)
    pair.right = 0b10100
    assert bits_of(pair) == bits_of.py_func(pair) == (8, 2, 2, 64)


def test_a_kernel_has_no_runtime_and_lets_other_threads_run():
    with pytest.raises(numba.core.errors.NumbaError):
        kernel(lambda: np.zeros(3).sum())()
    assert follow.targetoptions["nogil"]


def test_a_hint_reaches_the_compiler():
    @helper
    def rare(number):
        out_of_line()
        return number * 3

    caller = numba.njit(lambda number: rare(number))
    assert caller(2) == 6
    assert any(
        "noinline" in line and "optsize" in line
        for line in caller.inspect_llvm(caller.signatures[0]).splitlines()
    )

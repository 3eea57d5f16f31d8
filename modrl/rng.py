"""Random numbers for compiled code: Doty-Humphrey's SFC64, whose whole state is four integers."""

import math
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from modrl.compiled import Record, fused, helper, record
from modrl.compiled.integers import wrapping_add

RNG = record(("a", "u8"), ("b", "u8"), ("c", "u8"), ("counter", "u8"))


@fused
def bits(rng: Record) -> np.uint64:
    """Return 64 random bits."""
    b, c = rng.b, rng.c
    result = wrapping_add(wrapping_add(rng.a, b), rng.counter)
    rng.counter += np.uint64(1)
    rng.a = b ^ (b >> np.uint64(11))
    rng.b = wrapping_add(c, c << np.uint64(3))
    rng.c = wrapping_add((c << np.uint64(24)) | (c >> np.uint64(40)), result)
    return result


@helper
def reseed(rng: Record, stream: int, seed: int, episode: int) -> None:
    """Start the sequence named by three non-negative integers. Different names never share a state."""
    rng.a, rng.b, rng.c, rng.counter = np.uint64(episode), np.uint64(seed), np.uint64(stream), np.uint64(1)
    for _ in range(20):
        bits(rng)


@fused
def uniform(rng: Record) -> float:
    """Return a number in [0, 1)."""
    return float(np.int64(bits(rng) >> np.uint64(11))) * 2.0**-53


@fused
def below(rng: Record, count: int) -> int:
    """Return a whole number from 0 to `count` - 1, for a count under 2**31."""
    return int((np.int64(bits(rng) >> np.uint64(32)) * count) >> 32)


@fused
def between(rng: Record, low: int, high: int) -> int:
    """Return a whole number from `low` to `high`, both included."""
    return low + below(rng, high - low + 1)


@fused
def normal(rng: Record) -> float:
    """Return a standard normal number, by the Box-Muller transform."""
    return math.sqrt(-2.0 * math.log(1.0 - uniform(rng))) * math.cos(2.0 * math.pi * uniform(rng))


@fused
def environment_seed(rng: Record) -> int:
    """Return the seed for an environment's `reset`. It is the first draw of an episode."""
    return below(rng, 2**31 - 1)


def environment_seeds(stream: int, seed: int, episodes: np.ndarray) -> np.ndarray:
    """Return `environment_seed` for many episodes, whose generators step side by side as arrays."""
    rngs = SimpleNamespace()
    reseed(rngs, stream, seed, episodes)  # type: ignore[arg-type]
    return (np.int64(bits(rngs) >> np.uint64(32)) * (2**31 - 1)) >> 32  # type: ignore[return-value]


PYTHON, NUMPY = "random", "numpy.random"
_turns = threading.RLock()
"""Held while a game draws from the global generators, and while their states are swapped."""


class OwnGenerators:
    """The global generators as one copy of a game has them, swapped only when another takes its turn.

    NumPy's is swapped whole, which is quick but drops the spare that it keeps from drawing a normal number.
    `normals` saves that too. Python's is swapped only with `python`.
    """

    def __init__(self, *, python: bool, normals: bool) -> None:
        self._python = random.Random(0).getstate() if python else None
        self._bits: Any = np.random.MT19937(0)
        self._normals, self._spare = normals, dict[str, Any]()

    def _take_turn(self) -> None:
        leaving, leaving_python = _in_force
        if leaving is not self:
            leaving._bits = np.random.get_bit_generator()  # type: ignore[attr-defined]
            leaving._spare = np.random.get_state(legacy=False) if leaving._normals else {}
            np.random.set_bit_generator(self._bits)  # type: ignore[attr-defined]
            if self._spare.get("has_gauss"):
                np.random.set_state(self._spare)
            _in_force[0] = self
        if self._python and leaving_python is not self:
            leaving_python._python = random.getstate()
            random.setstate(self._python)
            _in_force[1] = self

    def around(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Return a method that runs with these generators."""
        acquire, release = _turns.acquire, _turns.release

        def in_turn(argument: Any) -> Any:
            acquire()
            try:
                if _in_force[0] is not self:
                    self._take_turn()
                return method(argument)
            finally:
                release()

        return in_turn

    def seed(self, seed: int) -> None:
        """Seed them, within a method that `around` has returned."""
        np.random.seed(seed)
        if self._python:
            random.seed(seed)

    def state(self) -> tuple[Any, Any]:
        with _turns:
            self._take_turn()
            return self._python and random.getstate(), np.random.get_state()

    def restore(self, state: tuple[Any, Any]) -> None:
        with _turns:
            self._take_turn()
            np.random.set_state(state[1])
            if self._python:
                random.setstate(state[0])

    def hand_back(self) -> None:
        if self in _in_force:
            hand_back()


_PROGRAM = OwnGenerators(python=True, normals=True)
_in_force = [_PROGRAM, _PROGRAM]
"""Whose states `numpy.random` and `random` have now."""


def hand_back() -> None:
    """Give the global generators back the states that they had before a game took its turn."""
    if _in_force[0] is not _PROGRAM:
        with _turns:
            _PROGRAM._take_turn()


@contextmanager
def handing_back() -> Iterator[None]:
    try:
        yield
    finally:
        hand_back()


@contextmanager
def noting_draws(*notes: set[str]) -> Iterator[None]:
    """Add to each set the global generators whose states the block changes."""

    def states() -> dict[str, Any]:
        return {PYTHON: random.getstate(), NUMPY: pickle.dumps(np.random.get_state(legacy=False))}

    with _turns:
        hand_back()
        before = states()
        try:
            yield
        finally:
            changed = [name for name, state in states().items() if state != before[name]]
            for note in notes:
                note.update(changed)


class GlobalGenerators:
    """A state of its own for Python's `random` and for `numpy.random`, in force within each `with` block.

    A game that draws from those shares them with every copy of itself. Playing one copy inside this leaves
    the others' draws as they would have been. Blocks of the same object may not nest.
    """

    def __init__(self, *seed: int) -> None:
        self._seed = [int(number) for number in seed]
        self._other: tuple[Any, Any] | None = None

    def __enter__(self) -> None:
        with _turns:
            hand_back()
            own, self._other = self._other, (random.getstate(), np.random.get_state())
            if own:
                random.setstate(own[0])
                np.random.set_state(own[1])
            else:
                random.seed(str(self._seed))
                np.random.seed(random.getrandbits(32))

    def __exit__(self, *details: object) -> None:
        self.__enter__()

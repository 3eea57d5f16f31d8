"""Random numbers for compiled code: Doty-Humphrey's SFC64, whose whole state is four integers."""

import math
import random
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


class GlobalGenerators:
    """A state of its own for Python's `random` and for `numpy.random`, in force within each `with` block.

    A game that draws from those shares them with every copy of itself. Playing one copy inside this leaves
    the others' draws as they would have been. Blocks of the same object may not nest.
    """

    def __init__(self, *seed: int) -> None:
        self._seed = [int(number) for number in seed]
        self._other: tuple[Any, Any] | None = None

    def __enter__(self) -> None:
        own, self._other = self._other, (random.getstate(), np.random.get_state())
        if own:
            random.setstate(own[0])
            np.random.set_state(own[1])
        else:
            random.seed(str(self._seed))
            np.random.seed(random.getrandbits(32))

    def __exit__(self, *details: object) -> None:
        self.__enter__()

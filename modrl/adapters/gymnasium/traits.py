"""A few numbers by which a run recognises its game in another process, where a map may be drawn anew."""

import sys
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from modrl.adapters.gymnasium.fingerprints import digest
from modrl.adapters.gymnasium.interface import Interface
from modrl.adapters.gymnasium.layers import layers, peel
from modrl.adapters.gymnasium.probing import words_of
from modrl.adapters.gymnasium.trials import is_table, outcomes
from modrl.rng import GlobalGenerators

Traits = dict[str, list[float]]

_PLAY = "what the same seeds and actions lead to"
_STEPS, _SECONDS, _MAX_CELLS = 40, 0.04, 100_000
_REPEATS, _REPEATING_SECONDS = 20, 1.0


def traits_of(env: Any, interface: Interface) -> Traits:
    """Return those that an environment shows twice running, or once if it is slow."""
    started = time.monotonic()
    first = _measure(env, interface)
    again = _measure(env, interface) if time.monotonic() - started < _SECONDS else first
    return {name: first[name] for name in first if name in again and _agree(first[name], again[name])}


def differing(saved: Mapping[str, list[float]], now: Mapping[str, list[float]]) -> Traits:
    return {name: now[name] for name in now if name in saved and not _agree(saved[name], now[name])}


def confirmed(traits: Traits, env: Any, interface: Interface) -> list[str]:
    """Name those that another copy shows time after time. The rest come of chance that no seed fixes."""
    deadline = time.monotonic() + _REPEATING_SECONDS
    for _ in range(_REPEATS):
        now = _measure(env, interface)
        traits = {name: value for name, value in traits.items() if name in now and _agree(value, now[name])}
        if not traits or time.monotonic() > deadline:
            break
    return list(traits)


def _agree(ours: list[float], theirs: list[float]) -> bool:
    """Compare as far as both go, and loosely, as another machine rounds differently."""
    length = min(len(ours), len(theirs))
    return np.allclose(ours[:length], theirs[:length], rtol=1e-4, atol=1e-4)


def _measure(env: Any, interface: Interface) -> Traits:
    """Return a checksum of each table after a reset, and two sums for each step of a little play."""
    traits, sums, deadline = Traits(), list[float](), time.monotonic() + _SECONDS
    features = np.zeros(len(interface.observations.features), np.float32)
    write, weights = interface.observations.writer(features), np.linspace(1, 2, len(features))
    with suppress(Exception), GlobalGenerators(0):  # Random actions may be illegal.
        for observation, reward, *_ in islice(outcomes(*peel(env)), _STEPS):
            if not sums:
                traits = {name: [zlib.crc32(digest(table, []))] for name, table in _tables(env).items()}
            write(observation)
            sums += np.nan_to_num([np.arcsinh(features) @ weights, np.sum(reward)]).tolist()
            traits[_PLAY] = sums
            if time.monotonic() > deadline:
                break
    return traits


def _tables(env: Any) -> dict[str, Any]:
    """Return what could be a map, among its attributes and the globals that its code names."""
    words, found = words_of(env), dict[str, Any]()
    for layer in layers(env):
        shared = getattr(sys.modules.get(type(layer).__module__), "__dict__", {}) | dict(vars(type(layer)))
        found |= {name: shared[name] for name in sorted(words & shared.keys())} | vars(layer)
    return {name: value for name, value in found.items() if _is_map(value)}


def _is_map(value: Any) -> bool:
    if isinstance(value, list | tuple) and len(value) > 2 and all(type(row) is str for row in value):
        letters = set("".join(value))
        return len(set(map(len, value))) == 1 and len(letters) < len(value) * len(value[0]) / 2
    return is_table(value) and getattr(value, "size", 0) <= _MAX_CELLS

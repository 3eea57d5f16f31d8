"""Short seeded play, to learn whether two environments are the same game."""

import time
import warnings
from collections.abc import Iterator
from copy import deepcopy
from itertools import count, islice
from typing import Any

import numpy as np

from modrl.adapters.gymnasium.fingerprints import Fingerprint, TooLarge, digest, fingerprint
from modrl.adapters.gymnasium.layers import layers, peel
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.masks import Probe
from modrl.adapters.gymnasium.simulator import quietly
from modrl.adapters.gymnasium.statistics import Holders
from modrl.rng import GlobalGenerators

_SECONDS = 0.7
"""How long one environment is played."""
_MAX_COPIES, _COPYING_SECONDS, _SLOW_SECONDS = 4, 0.005, 0.2
_START = (0, "the first observation")


def play(env: Any, steps: int, seconds: float = _SECONDS) -> list[bytes]:
    """Digest a reset and what follows, for up to `steps` steps. Seeds and actions are always the same."""
    record, deadline = [], time.monotonic() + seconds
    with GlobalGenerators(0), quietly():
        for outcome in islice(_outcomes(*peel(env)), steps + 1):
            record.append(digest(outcome, []))
            if time.monotonic() > deadline:
                break
    return record


def _outcomes(env: Any, limit: int | None) -> Iterator[Any]:
    actions = None
    for seed in count():
        observation, info = env.reset(seed=seed)
        yield observation
        if actions is None:
            actions, probe = deepcopy(env.action_space), Probe(env)
            actions.seed(0)
        for steps in islice(count(), limit):
            action = probe.or_legal(actions.sample(), info, steps)
            observation, reward, terminated, truncated, info = env.step(action)
            yield observation, reward, bool(terminated), bool(truncated)
            if terminated or truncated:
                break


def _repeats(record: list[bytes], env: Any) -> bool:
    return play(env, len(record) - 1, np.inf) == record


def are_alike(given: Any, fresh: Any, *, worn: bool) -> bool:
    """Return whether two environments play the same, and are left in the same state by it.

    If `given` is `worn` by training, what play changes, such as a count of episodes, may differ.
    """
    unplayed = fingerprint(peel(fresh)[0]) if worn else {}
    if not _repeats(play(given, 200), fresh):
        return False
    ours, theirs = fingerprint(peel(given)[0]), fingerprint(peel(fresh)[0])
    differing = {key for key, _ in ours.items() ^ theirs.items()}
    return all(worn and unplayed.get(key) != theirs.get(key) for key in differing)


def warn_if_copies_differ(maker: Maker, sample: Any) -> None:
    """Compare an environment with others from its maker. One that is quick to make gets more tries."""
    started = time.monotonic()
    for _ in range(_MAX_COPIES - 1):
        other = maker.take()
        slow = time.monotonic() - started > _SLOW_SECONDS
        try:
            names = _lasting_differences(sample, other)
        finally:
            (maker.set_aside if slow else maker.release)(other)
        if names is not None:
            warnings.warn(
                f"copies of {maker.name} differ{f' (in {names})' if names else ''}, even with the same seed, "
                "so training and scoring play different games. It seems to draw its map when it is made. Fix "
                "the map with an option that gives it or its seed, or draw it in reset from self.np_random.",
                stacklevel=1,
            )
        if names is not None or time.monotonic() - started > _COPYING_SECONDS:
            return


def _lasting_differences(one: Any, other: Any) -> str | None:
    """Name the attributes that make two copies different games, or return None if they seem to be one.

    Copies also differ in things that do no harm, such as the time at which each was made.
    """
    ours, theirs = Holders(one), Holders(other)
    ours.write(theirs.read())
    try:
        ours.freeze()
        theirs.freeze()
        first, second = _after_reset(one), _after_reset(other)
        if first == second or not (suspects := _lasting(first, _after_reset(one), second)):
            return None
        record = play(one, 1000, _SECONDS / 3)
        alike = _repeats(record, other)
        first, second, earlier = _after_reset(one), _after_reset(other), first
        if not _repeats(record, one):  # It ignores its seed, which `modrl check` reports.
            return None
    except Exception:  # Random actions may be illegal. Any true fault shows itself in training.
        return None
    finally:
        theirs.thaw()
    stack = layers(peel(one)[0])
    named = [key for key in _lasting(earlier, first, second) if key in suspects and key != _START]
    maps = [name for depth, name in named if _is_table(vars(stack[depth]).get(name))]
    return None if alike and not maps else ", ".join((maps or [name for _, name in named])[:3])


def _after_reset(env: Any) -> Fingerprint:
    start = {_START: play(env, 0)[0]}
    try:
        return start | fingerprint(peel(env)[0])
    except TooLarge:
        return start


def _lasting(earlier: Fingerprint, later: Fingerprint, other: Fingerprint) -> list[tuple[int, str]]:
    """Return what has stayed the same in one copy, and differs in another."""
    return [key for key, value in later.items() if earlier.get(key) == value != other.get(key)]


def _is_table(value: Any) -> bool:
    """Return whether a value could be a map or a place on one: whole numbers or characters, in rows."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuSU" and value.size > 1
    if isinstance(value, list | tuple | set | frozenset):
        return len(value) > 1 and all(isinstance(item, int | np.integer) or _is_table(item) for item in value)
    return False

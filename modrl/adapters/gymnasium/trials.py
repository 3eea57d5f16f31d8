"""Short seeded play, to learn whether two environments are the same game."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import count, islice
from typing import Any

import gymnasium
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
_HOPELESS_SECONDS = 1.0
"""A copy that takes longer to make is compared only if it can be kept for play."""
_START = (0, "the first observation")


def play(env: Any, steps: int, seconds: float = _SECONDS) -> list[bytes]:
    """Digest a reset and what follows, for up to `steps` steps. Seeds and actions are always the same."""
    record, deadline = [], time.monotonic() + seconds
    with GlobalGenerators(0), quietly():
        for outcome in islice(outcomes(*peel(env)), steps + 1):
            record.append(digest(outcome, []))
            if time.monotonic() > deadline:
                break
    return record


def outcomes(env: Any, limit: int | None) -> Iterator[tuple[Any, ...]]:
    """Yield the observation and reward of each reset and step, and how a step ended."""
    actions = None
    for seed in count():
        observation, info = env.reset(seed=seed)
        yield observation, 0.0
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


class Comparison:
    """Compares a sample with later copies from its maker, one at a time, as some games allow no more.

    It gives up at any error: random actions may be illegal, and a true fault shows itself in training.
    """

    def __init__(self, maker: Maker, sample: Any) -> None:
        self._maker, self._statistics = maker, Holders(sample).read()
        self._first: Fingerprint = {}
        self._record: list[bytes] = []
        """The play of the copy that `_first` describes, once there is reason to suspect a difference."""
        if maker.seconds < _HOPELESS_SECONDS or not _holds_resources(sample):
            with suppress(Exception), self._still(sample):
                self._first = _after_reset(sample)

    def warn_if_copies_differ(self) -> None:
        """Call this once the sample is released. An environment that is quick to make gets more tries."""
        names = None
        with suppress(Exception), GlobalGenerators(1), quietly():
            names = self._compare()
        if names is not None:
            warnings.warn(
                f"copies of {self._maker.name} differ{f' (in {names})' if names else ''}, even with the same "
                "seed, so training and scoring play different games. It seems to draw its map when it is "
                "made. Fix the map with an option that gives it or its seed, or draw it in reset from "
                "self.np_random.",
                stacklevel=1,
            )

    def _compare(self) -> str | None:
        started, tries = time.monotonic(), _MAX_COPIES - 1
        while self._first and tries:
            other, suspected = self._maker.take(), bool(self._record)
            try:
                with self._still(other):
                    if not suspected:
                        self._suspect(other)
                    elif (names := self._judge(other)) is not None:
                        return names
            finally:
                spare = self._maker.seconds > _SLOW_SECONDS and not _holds_resources(other)
                last = suspected or not self._record
                (self._maker.set_aside if spare and last else self._maker.release)(other)
                del other
            tries = tries - 1 if last else _MAX_COPIES - 1
            if last and time.monotonic() - started > (_SLOW_SECONDS if suspected else _COPYING_SECONDS):
                break
        return None

    @contextmanager
    def _still(self, env: Any) -> Iterator[None]:
        holders = Holders(env)
        holders.write(self._statistics)
        holders.freeze()
        try:
            yield
        finally:
            holders.thaw()

    def _suspect(self, env: Any) -> None:
        """If a copy differs from the sample in something that lasts, note how it plays."""
        earlier = _after_reset(env)
        if earlier != self._first and (suspects := _lasting(earlier, _after_reset(env), self._first)):
            self._record, later = play(env, 1000, _SECONDS / 3), _after_reset(env)
            seeded = _repeats(self._record, env)  # `modrl check` reports one that ignores its seed.
            self._first = {key: later[key] for key in suspects if seeded and later.get(key) == earlier[key]}

    def _judge(self, env: Any) -> str | None:
        """Name the attributes that make a copy another game, or return None if it seems to be the same.

        Copies also differ in things that do no harm, such as the time at which each was made.
        """
        alike, now, stack = _repeats(self._record, env), _after_reset(env), layers(peel(env)[0])
        named = [key for key, value in self._first.items() if value != now.get(key) and key != _START]
        maps = [name for depth, name in named if is_table(vars(stack[depth]).get(name))]
        if alike and not maps:
            self._first = {} if named else self._first
            return None
        return ", ".join((maps or [name for _, name in named])[:3])


def _holds_resources(env: Any) -> bool:
    """Return whether some layer has something to give back, which may be a lock, a port or a device."""
    idle = gymnasium.Env.close, gymnasium.Wrapper.close
    return any(type(layer).close not in idle or hasattr(type(layer), "__del__") for layer in layers(env))


def _after_reset(env: Any) -> Fingerprint:
    start = {_START: play(env, 0)[0]}
    try:
        return start | fingerprint(peel(env)[0])
    except TooLarge:
        return start


def _lasting(earlier: Fingerprint, later: Fingerprint, other: Fingerprint) -> list[tuple[int, str]]:
    """Return what has stayed the same in one copy, and differs in another."""
    return [key for key, value in later.items() if earlier.get(key) == value != other.get(key)]


def is_table(value: Any) -> bool:
    """Return whether a value could be a map or a place on one: whole numbers or characters, in rows."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuSU" and value.size > 1
    if isinstance(value, list | tuple | set | frozenset):
        return len(value) > 1 and all(isinstance(item, int | np.integer) or is_table(item) for item in value)
    return False

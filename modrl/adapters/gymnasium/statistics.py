"""The running statistics that NormalizeObservation, NormalizeReward and their kin gather in training.

They are part of what an agent has learned. One environment, the leader, gathers them. Every other takes
its values, and never gives any back.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

import gymnasium
import numpy as np

from modrl.adapters.gymnasium.accumulators import accumulators
from modrl.adapters.gymnasium.layers import parts, reach
from modrl.errors import InputError

_MEAN = {"mean", "mu", "avg", "average"}
_SPREAD = {"var", "variance", "std", "sigma", "m2", "count", "n"}
_OTHERS = {"sum", "total", "sq", "min", "max", "num", "seen", "samples", "steps", "t"}
_LOWEST = {"min", "mins", "minimum", "lo", "low", "lows", "lowest", "lower", "smallest"}
_HIGHEST = {"max", "maxs", "maximum", "hi", "high", "highs", "highest", "upper", "largest", "peak"}
_LOGGED = {"return", "score", "length", "episode", "time"}
_GATHERER = re.compile("running|normali[sz]er|welford|moments|scaler", re.IGNORECASE)
_SWITCH = "update_running_mean"
_PLAIN = " (plain)"


class Holders:
    """The objects in one environment that hold statistics: a mean and a spread, or running numbers."""

    def __init__(self, env: Any | None) -> None:
        self._numbers: dict[str, tuple[tuple[Any, ...], str]] = {}
        self._paths: list[tuple[Any, ...]] = []
        self._undo: list[tuple[Any, str, Any]] = []
        met: Counter[str] = Counter()
        for path, part in () if env is None else parts(env):
            if _may_gather(path[0], part) and (names := _running(path, part, _statistics_of(part))):
                stem = ".".join([type(path[0]).__name__, *map(str, path[1:])])
                met[stem] += 1
                stem += f"#{met[stem]}" * (met[stem] > 1)
                self._numbers |= {f"{stem}.{name}": (path, name) for name in names}
                self._paths.append(path)

    def __bool__(self) -> bool:
        return bool(self._paths)

    def read(self) -> dict[str, Any]:
        return {key: copy(getattr(reach(path), name)) for key, (path, name) in self._numbers.items()}

    def write(self, values: Mapping[str, Any]) -> None:
        for key, (path, name) in self._numbers.items():
            if key in values:
                setattr(reach(path), name, copy(values[key]))

    def freeze(self) -> bool:
        """Stop the gathering where there is a way to. Return whether there is one for all."""
        for path in self._paths:
            holder = reach(path)
            if owners := [o for o in (holder, reach(path[:-1] or path)) if hasattr(o, _SWITCH)]:
                self._undo.append((owners[0], _SWITCH, getattr(owners[0], _SWITCH)))
                setattr(owners[0], _SWITCH, False)
            elif hasattr(holder, "update_from_moments"):  # Every RunningMeanStd since OpenAI's Baselines.
                self._undo.append((holder, "update_from_moments", None))
                holder.update_from_moments = _ignore
            elif _are_extremes(names := [name for at, name in self._numbers.values() if at is path]):
                self._undo.append((path[0], "step", vars(path[0]).get("step")))
                path[0].step = _Forgetful(path[0].step, holder, names)
        return len(self._undo) == len(self._paths)

    def thaw(self) -> None:
        while self._undo:
            owner, name, value = self._undo.pop()
            delattr(owner, name) if value is None else setattr(owner, name, value)


def _ignore(*moments: Any, **named: Any) -> None:
    """Take the place of an update."""


class _Forgetful:
    """A wrapper's `step`, after which some attributes are as they were before it."""

    def __init__(self, step: Callable[[Any], Any], holder: Any, names: list[str]) -> None:
        self._step, self._holder, self._names = step, holder, names

    def __call__(self, action: Any) -> Any:
        before = [copy(getattr(self._holder, name)) for name in self._names]
        outcome = self._step(action)
        for name, value in zip(self._names, before, strict=True):
            setattr(self._holder, name, value)
        return outcome


def _words(name: str) -> set[str]:
    return set(re.split("_+", name.lower()))


def _are_extremes(names: list[str]) -> bool:
    return all(_words(name) & (_LOWEST | _HIGHEST) for name in names)


def _running(path: tuple[Any, ...], part: Any, known: list[str]) -> list[str]:
    """Add to `known` the numbers that a home-made wrapper carries from episode to episode.

    One with its own `step` may clear them as an episode ends, so only its extremes count. One of no special
    kind may only keep a log, so there it takes both a minimum and a maximum.
    """
    layer, values = path[0], getattr(part, "__dict__", {})
    if not isinstance(layer, gymnasium.Wrapper):
        return known
    kept = accumulators(type(layer), type(part), path[1] if path[1:] else None)
    kept = kept.intersection(values).difference(known)
    extremes = sorted(n for n in kept if _are_extremes([n]) and (values[n] is None or _is_number(values[n])))
    if not known and type(layer).step in (gymnasium.ObservationWrapper.step, gymnasium.RewardWrapper.step):
        return sorted(name for name in kept if name in extremes or _is_number(values[name]))
    words = {word for name in extremes for word in _words(name)}
    transforms = isinstance(layer, gymnasium.ObservationWrapper | gymnasium.RewardWrapper)
    return known + extremes * bool(
        transforms or (words & _LOWEST and words & _HIGHEST and not words & _LOGGED)
    )


def _may_gather(layer: Any, part: Any) -> bool:
    """A game's own objects, such as a bandit's arms, are its state, unless their class says otherwise."""
    if isinstance(part, gymnasium.Env):
        return isinstance(part, gymnasium.Wrapper)
    return isinstance(layer, gymnasium.Wrapper) or bool(_GATHERER.search(type(part).__name__))


def _statistics_of(part: Any) -> list[str]:
    """Return the names of an object's statistics."""
    words = {
        name: _words(name)
        for name, value in list(getattr(part, "__dict__", {}).items())
        if isinstance(name, str) and _is_number(value)
    }
    if not (any(w & _MEAN for w in words.values()) and any(w & _SPREAD for w in words.values())):
        return []
    if isinstance(part, gymnasium.Wrapper):
        return [name for name, w in words.items() if w & (_MEAN | _SPREAD | _OTHERS)]
    methods = (name for name in dir(type(part)) if not name.startswith("_") or name == "__call__")
    return list(words) if any(callable(getattr(type(part), name, None)) for name in methods) else []


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "iuf"
    return type(value) in (int, float)


class Statistics:
    """One game's statistics, by names such as `NormalizeObservation.obs_rms.mean`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = dict(values)
        self._leader: Holders | None = None

    def __bool__(self) -> bool:
        return bool(self._values)

    def present(self) -> dict[str, Any]:
        leader = self._leader
        return leader.read() if leader else self._values

    def lead(self, holders: Holders) -> None:
        """Let an environment gather them from here on."""
        holders.write(self.present())
        self._leader = holders

    def retire(self, holders: Holders) -> None:
        """Keep what an environment has gathered, if it is the leader, and let it go."""
        if holders is self._leader:
            self._values, self._leader = holders.read(), None

    def arrays(self) -> dict[str, np.ndarray]:
        """Return them for a run to save. Python's own numbers are marked, as NumPy's round differently."""
        known = {key: value for key, value in self.present().items() if _is_number(value)}
        return {key + _PLAIN * (type(v) in (int, float)): np.array(v) for key, v in known.items()}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        """Take back `arrays()`."""
        present, arrays = self.present(), {key.removesuffix(_PLAIN): array for key, array in saved.items()}
        plain = arrays.keys() - saved.keys()
        unset = {key: None for key, value in present.items() if value is None and key not in arrays}
        if differing := sorted(arrays.keys() ^ present.keys() - unset.keys()):
            holder = differing[0].rpartition(".")[0]
            raise InputError(
                f"this run was trained {'with' if differing[0] in arrays else 'without'} the running "
                f"statistics {holder}. Give an environment with the wrappers that it was trained with."
            )
        for key, array in arrays.items():
            shape = np.shape(present[key])
            if not _is_number(array) or (shape and array.shape != shape):
                raise InputError(
                    f"this run's {key} has the shape {array.shape}, and the environment's has {shape}. "
                    "Give the environment that it was trained on."
                )
        self._values = unset | {
            key: array.item() if key in plain else array.copy()[()] for key, array in arrays.items()
        }
        if self._leader:
            self._leader.write(self._values)

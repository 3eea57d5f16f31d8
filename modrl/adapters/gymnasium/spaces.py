"""Gymnasium's spaces as flat lists of named numbers: observations as features, actions as buttons."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces

from modrl.errors import InputError
from modrl.game import MAX_BUTTONS, MAX_FEATURES, Button, Feature

_NUMERIC = spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete
EXACT = 2**24
"""Features are float32, which holds whole numbers up to here. A Box's bound beyond it counts as none."""
MISFIT = (TypeError, ValueError, KeyError, IndexError, OverflowError)
"""What a writer raises for an observation that does not fit."""


@dataclass(frozen=True)
class _Leaf:
    """A space that holds no others, the keys that lead to it, and its place among the flat numbers."""

    space: Any
    path: tuple[Any, ...]
    stem: str
    place: slice

    @property
    def whole(self) -> bool:
        return self.space.dtype.kind != "f"

    @property
    def bounds(self) -> list[tuple[float, float]]:
        space = self.space
        if isinstance(space, spaces.Box):
            low, high = space.low, space.high
        elif isinstance(space, spaces.MultiBinary):
            low, high = np.zeros(space.shape), np.ones(space.shape)
        else:
            low = np.asarray(space.start, float)
            high = low + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
        pairs = zip(low.astype(float).ravel().tolist(), high.astype(float).ravel().tolist(), strict=True)
        if isinstance(space, spaces.Box):
            return [(a if a > -EXACT else -math.inf, b if b < EXACT else math.inf) for a, b in pairs]
        return list(pairs)


def _leaves(space: Any, limit: int) -> tuple[list[_Leaf], list[str]]:
    """Return the parts of a space that hold up to `limit` numbers in all, and why any others do not."""
    leaves: list[_Leaf] = []
    unusable: list[str] = []

    def visit(part: Any, path: tuple[Any, ...], stem: str) -> None:
        name, start = "".join(f"[{key!r}]" for key in path), leaves[-1].place.stop if leaves else 0
        if isinstance(part, spaces.Dict):
            for key, inner in part.spaces.items():
                visit(inner, (*path, key), f"{stem}_{key}" if stem else str(key))
        elif isinstance(part, spaces.Tuple):
            for index, inner in enumerate(part.spaces):
                visit(inner, (*path, index), stem)
        elif not isinstance(part, _NUMERIC):
            unusable.append(f"{name} is a {type(part).__name__}, which has no fixed list of numbers")
        elif start + (size := math.prod(part.shape or ())) > limit:
            unusable.append(f"{name} has {size:,} numbers, which passes the limit of {limit:,} in all")
        else:
            leaves.append(_Leaf(part, path, stem, slice(start, start + size)))

    visit(space, (), "")
    return leaves, unusable


def _elements(leaves: list[_Leaf], default: str) -> Iterator[tuple[str, _Leaf, float, float]]:
    """Name and bound each number. A Dict's key is numbered only if it holds several."""
    totals = Counter(leaf.stem for leaf in leaves for _ in range(leaf.place.start, leaf.place.stop))
    counts: Counter[str] = Counter()
    taken = set()
    for leaf in leaves:
        for low, high in leaf.bounds:
            alone = leaf.stem and totals[leaf.stem] == 1
            name = leaf.stem if alone else f"{leaf.stem or default}{counts[leaf.stem]}"
            counts[leaf.stem] += 1
            while name in taken:
                name += "_"
            taken.add(name)
            yield name, leaf, low, high


class Observations:
    """An observation space's features."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self._leaves, unusable = _leaves(space, MAX_FEATURES)
        self.left_out = "; ".join(f"observation{reason}" for reason in unusable)
        """Which parts give no features, and why."""
        self.features = {}
        for name, leaf, low, high in _elements(self._leaves, "obs"):
            if not isinstance(leaf.space, spaces.Box) and max(-low, high) > EXACT:
                raise InputError(
                    f"the observation's {name} reaches {max(low, high, key=abs):,.0f}, over the limit of "
                    f"{EXACT:,}. Wrap the environment to split it into the parts of a MultiDiscrete."
                )
            self.features[name] = Feature(low, high, whole=leaf.whole)

    def writer(self, features: np.ndarray) -> Callable[[Any], None]:
        """Return a function that writes an observation at the start of `features`."""
        numbers: Any = memoryview(features)  # type: ignore[arg-type]

        def leaf_writer(leaf: _Leaf) -> Callable[[Any], None]:
            index, shape = leaf.place.start, leaf.space.shape
            target = features[leaf.place].reshape(shape)

            def write_number(value: Any) -> None:
                try:
                    numbers[index] = value
                except TypeError:
                    write_array(value)

            def write_array(value: Any) -> None:
                if getattr(value, "shape", None) != shape:
                    value = np.asarray(value, float).reshape(shape)
                target[...] = value

            return write_array if shape else write_number

        parts = [(leaf.path, leaf_writer(leaf)) for leaf in self._leaves]
        if parts and not parts[0][0]:
            return parts[0][1]

        def write_parts(observation: Any) -> None:
            for path, write in parts:
                write(reduce(getitem, path, observation))

        return write_parts

    def checking_writer(self, features: np.ndarray, *, exact: bool) -> Callable[[Any], None]:
        """Like `writer`, but only for numbers. If `exact`, they must have the space's shapes and keys."""
        write, space = self.writer(features), self.space
        if not self._leaves:
            return write
        leaf = not isinstance(space, spaces.Dict | spaces.Tuple)
        shape, dtype, scalars = (space.shape, space.dtype, not space.shape) if leaf else (None, None, False)
        fits = _form_test(space, exact)

        def write_checked(observation: Any) -> None:
            kind = type(observation)
            if not (
                (kind is np.ndarray and observation.dtype is dtype and observation.shape == shape)
                or (kind is int and scalars)
                or fits(observation)
            ):
                raise ValueError
            write(observation)

        return write_checked

    def has_exact_form(self, observation: Any) -> bool:
        try:
            return _form_test(self.space, exact=True)(observation)
        except MISFIT:
            return False

    def misfit(self, observation: Any) -> str:
        return (
            f"the observation {observation!r:.200} does not fit the space {self.space!s:.200}. "
            "Note that reset returns (observation, info)."
        )


def _form_test(space: Any, exact: bool) -> Callable[[Any], bool]:
    """Return a test of whether a value is made of numbers, and if `exact`, laid out as a space says."""
    if isinstance(space, spaces.Dict):
        entries = {key: _form_test(inner, exact) for key, inner in space.spaces.items()}
        return lambda value: (
            (not exact or (isinstance(value, Mapping) and value.keys() <= entries.keys()))
            and all(test(value[key]) for key, test in entries.items() if test is not _anything)
        )
    if isinstance(space, spaces.Tuple):
        tests = [_form_test(inner, exact) for inner in space.spaces]
        return lambda value: (
            not isinstance(value, bytes | dict)
            and (not exact or len(value) == len(tests))
            and all(test(item) for test, item in zip(tests, value, strict=False))
        )
    if not isinstance(space, _NUMERIC) or math.prod(space.shape or ()) > MAX_FEATURES:
        return _anything
    shape = space.shape
    any_shape = not exact or math.prod(shape or ()) == 1  # The writer sees to it that the size is right.

    def test(value: Any) -> bool:
        if type(value) is int or type(value) is float:
            return any_shape
        array = np.asarray(value)
        return array.dtype.kind in "biuf" and (any_shape or array.shape == shape)

    return test


def _anything(value: Any) -> bool:
    return True


class Actions:
    """An action space's buttons. Each counts from 0, whatever the first value in its space."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self._leaves, unusable = _leaves(space, MAX_BUTTONS)
        if unusable:
            raise InputError(f"action{unusable[0]}. Wrap the environment to give it a simpler action space.")
        self.buttons = {}
        for name, leaf, low, high in _elements(self._leaves, "action"):
            if leaf.whole and high - low >= EXACT:
                raise InputError(f"the action's {name} has over {EXACT:,} values. Give it closer bounds.")
            self.buttons[name] = (
                Button(int(high - low) + 1, start=int(low)) if leaf.whole else Button(span=(low, high))
            )

    def reader(self, buttons: np.ndarray) -> Callable[[], Any]:
        """Return a function that builds a new action, within the space, from what `buttons` then holds."""
        leaves = iter(self._leaves)

        def build(space: Any) -> Callable[[], Any]:
            if isinstance(space, spaces.Dict):
                entries = [(key, build(inner)) for key, inner in space.spaces.items()]
                return lambda: {key: read() for key, read in entries}
            if isinstance(space, spaces.Tuple):
                items = [build(inner) for inner in space.spaces]
                return lambda: tuple([read() for read in items])
            leaf = next(leaves)
            source, dtype = buttons[leaf.place].reshape(space.shape), space.dtype
            if not leaf.whole:
                floats, low, high = source.view(np.float64), space.low, space.high
                return lambda: np.asarray(np.minimum(np.maximum(floats, low), high), dtype)
            first = np.array([low for low, _ in leaf.bounds], np.int64).reshape(space.shape)
            if isinstance(space, spaces.Discrete):
                start = int(first)
                return (lambda: source.item() + start) if start else source.item
            return lambda: np.asarray(source + first, dtype)

        return build(self.space)

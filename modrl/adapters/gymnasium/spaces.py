"""Gymnasium's spaces as flat lists of named numbers: observations as features, actions as buttons."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from modrl.errors import InputError
from modrl.game import MAX_BUTTONS, MAX_FEATURES, Button, Feature

EXACT = 2**24
"""Features are float32, which holds whole numbers up to here. A Box's bound beyond it counts as none."""
MISFIT = (TypeError, ValueError, KeyError, IndexError, OverflowError)
"""What a writer raises for an observation that does not fit."""


Path = tuple[Any, ...]
Writer = Callable[[Any], None]


class Unfit(ValueError):
    """A misfit that says what it is."""


class Listing(NamedTuple):
    """A `Sequence` of `Dict`s under a key."""

    name: str
    path: Path
    space: Any


def name_of(path: Path, whole: str = "observation") -> str:
    return whole + "".join(f"[{key!r}]" for key in path)


class Check(Enum):
    """What a writer demands of an observation. Each includes those before it."""

    SIZE = auto()
    """The right count of things that convert to numbers."""
    NUMBERS = auto()
    SHAPE = auto()
    """The space's own shapes, and no further keys or items."""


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


def _leaves(space: Any, limit: int, listings: list[Listing] | None = None) -> tuple[list[_Leaf], list[str]]:
    """Return the parts of a space that hold up to `limit` numbers in all, and why any others do not.

    Lists of objects are added to `listings`, if that is given.
    """
    leaves: list[_Leaf] = []
    unusable: list[str] = []

    def visit(part: Any, path: tuple[Any, ...], stem: str) -> None:
        name, start = name_of(path, ""), leaves[-1].place.stop if leaves else 0
        if isinstance(part, spaces.Dict):
            for key, inner in part.spaces.items():
                visit(inner, (*path, key), f"{stem}_{key}" if stem else str(key))
        elif isinstance(part, spaces.Tuple):
            for index, inner in enumerate(part.spaces):
                visit(inner, (*path, index), stem)
        elif listings is not None and stem and _is_listing(part) and all(stem != o.name for o in listings):
            listings.append(Listing(stem, path, part))
        elif not isinstance(part, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
            unusable.append(f"{name} is a {type(part).__name__}, which has no fixed list of numbers")
        elif start + (size := math.prod(part.shape or ())) > limit:
            unusable.append(f"{name} has {size:,} numbers, which passes the limit of {limit:,} in all")
        else:
            leaves.append(_Leaf(part, path, stem, slice(start, start + size)))

    visit(space, (), "")
    return leaves, unusable


def _is_listing(space: Any) -> bool:
    inner = isinstance(space, spaces.Sequence) and space.feature_space
    return isinstance(inner, spaces.Dict) and len(inner) > 0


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
    """An observation space's features, and with `objects` its lists of objects."""

    def __init__(self, space: Any, *, objects: bool = False, called: str = "observation") -> None:
        self.space, self.listings = space, list[Listing]()
        self.keys: dict[Path, frozenset[Any]] = {}
        """The keys that each dict had at first, if they are to stay the same."""
        self.leaves, unusable = _leaves(space, MAX_FEATURES, self.listings if objects else None)
        self.left_out = "; ".join(f"{called}{reason}" for reason in unusable)
        """Which parts give no features, and why."""
        self.features = {}
        for name, leaf, low, high in _elements(self.leaves, "obs"):
            if not isinstance(leaf.space, spaces.Box) and max(-low, high) > EXACT:
                raise InputError(
                    f"the observation's {name} reaches {max(low, high, key=abs):,.0f}, over the limit of "
                    f"{EXACT:,}. Wrap the environment to split it into the parts of a MultiDiscrete."
                )
            self.features[name] = Feature(low, high, whole=leaf.whole)

    def fix_keys(self, value: Any, space: Any = None, path: Path = ()) -> None:
        """Take an observation's keys as the only ones that there are."""
        inner = _inner(space := self.space if space is None else space)
        with suppress(*MISFIT):
            if isinstance(space, spaces.Dict) and isinstance(value, Mapping):
                self.keys[path] = frozenset([*self.keys.get(path, ()), *value, *inner])
            for key, part in inner.items():
                self.fix_keys(value[key], part, (*path, key))

    def writer(
        self, features: np.ndarray, check: Check = Check.SIZE, lists: Mapping[Path, Writer] | None = None
    ) -> Writer:
        """Return a function that writes an observation at the start of `features`, or raises a MISFIT.

        It passes each list of objects to its function in `lists`.
        """
        leaves = {leaf.path: leaf for leaf in self.leaves}

        def build(space: Any, path: tuple[Any, ...]) -> Callable[[Any], None] | None:
            if not isinstance(space, spaces.Dict | spaces.Tuple):
                return (
                    _leaf_writer(leaves[path], features, check) if path in leaves else (lists or {}).get(path)
                )
            inner = _inner(space)
            parts = [(key, write) for key, part in inner.items() if (write := build(part, (*path, key)))]
            size = len(self.keys.get(path, inner))
            wrong = (bytes, dict) if isinstance(space, spaces.Tuple) else ()
            exact = check is Check.SHAPE or path in self.keys

            def write_parts(value: Any) -> None:
                if exact and (
                    len(value) > size or (wrong and type(value) is not tuple and isinstance(value, wrong))
                ):
                    raise ValueError
                for key, write in parts:
                    write(value[key])

            found = [(key, leaves.get((*path, key)), write) for key, write in parts]
            scalars = [(key, leaf.place.start) for key, leaf, _ in found if leaf and not leaf.space.shape]
            others = [(key, write) for key, leaf, write in found if not leaf or leaf.space.shape]
            numbers: Any = features.data

            def write_entries(value: Any) -> None:
                """Do the same without a call for each single number."""
                try:
                    for key, index in scalars:
                        numbers[index] = value[key]
                except TypeError:
                    return write_parts(value)
                if exact and len(value) > size:
                    raise ValueError
                for key, write in others:
                    write(value[key])

            return write_entries if scalars and not wrong else write_parts if parts else None

        return build(self.space, ()) or (lambda observation: None)

    def strictest_check(self, observations: Iterable[Any]) -> Check:
        """Return the strictest check that some of the environment's own observations pass."""
        features = np.zeros(len(self.features), np.float32)
        for check in Check.SHAPE, Check.NUMBERS:
            with suppress(*MISFIT):
                for observation in observations:
                    self.writer(features, check)(observation)
                return check
        return Check.SIZE

    def misfit(self, observation: Any, error: Exception | None = None, when: str = "") -> str:
        """Say what is wrong with an observation. `when` begins with a space."""
        fault = error if isinstance(error, Unfit) else next(self._faults(self.space, observation, ()), None)
        if fault:
            return f"{fault}{when}, which does not fit the space. Give the same keys, with numbers."
        return (
            f"the observation {observation!r:.200}{when} does not fit the space {self.space!s:.200}. "
            "Note that reset returns (observation, info)."
        )

    def _faults(self, space: Any, value: Any, path: Path) -> Iterator[str]:
        """Name the keys that are missing or new, and those whose values are not the numbers declared."""
        if isinstance(space, spaces.Dict) and isinstance(value, Mapping):
            yield from (f"{name_of((*path, key))} has vanished" for key in space if key not in value)
            new = (
                key for key in value if key not in self.keys.get(path, space.spaces if not path else value)
            )
            yield from (f"{name_of((*path, key))} has appeared" for key in new)
            for key in space:
                if key not in ("id", "box") or not any(path[: len(o.path)] == o.path for o in self.listings):
                    yield from self._faults(space[key], value[key], (*path, key))
        elif not path:
            return
        elif _is_listing(space) and space.stack and isinstance(value, Mapping):
            for key, part in space.feature_space.items():
                if key not in value:
                    yield f"{name_of((*path, key))} has vanished"
                elif key != "id" and part.shape is not None and not _are_numbers(value[key]):
                    yield f"{name_of((*path, key))} is {value[key]!r:.80}"
            if len({np.shape(value[key])[:1] for key in space.feature_space if key != "id"}) > 1:
                yield f"{name_of(path)} has entries of different lengths"
        elif isinstance(space, spaces.Sequence | spaces.Tuple) and isinstance(value, list | tuple):
            inner = space.spaces if isinstance(space, spaces.Tuple) else [space.feature_space] * len(value)
            for index, (part, item) in enumerate(zip(inner, value, strict=False)):
                yield from self._faults(part, item, (*path, index))
        elif (
            _inner(space)
            or _is_listing(space)
            or (space.shape is not None and not _are_numbers(value, space))
        ):
            yield f"{name_of(path)} is {value!r:.80}"


def _inner(space: Any) -> Mapping[Any, Any]:
    """Return the parts of a Dict or a Tuple by their keys."""
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    return space.spaces if isinstance(space, spaces.Dict) else {}


def _are_numbers(value: Any, space: Any = None) -> bool:
    try:
        numbers = np.asarray(value)
    except MISFIT:
        return False
    return numbers.dtype.kind in "biuf" and (space is None or numbers.size == math.prod(space.shape))


def _leaf_writer(leaf: _Leaf, features: np.ndarray, check: Check) -> Callable[[Any], None]:
    numbers: Any = memoryview(features)  # type: ignore[arg-type]
    index, shape, dtype = leaf.place.start, leaf.space.shape, leaf.space.dtype
    target, array = features[leaf.place].reshape(shape), np.ndarray
    lenient, exact = check is Check.SIZE, check is Check.SHAPE and target.size > 1

    def write_number(value: Any) -> None:
        try:
            numbers[index] = value
        except TypeError:
            write_array(value)

    def write_array(value: Any) -> None:
        if type(value) is not array or value.dtype is not dtype or value.shape != shape:
            value = np.asarray(value)
            if not lenient and value.dtype.kind not in "biuf":
                raise TypeError
            if value.shape != shape:
                if exact:
                    raise ValueError
                value = value.reshape(shape)
        target[...] = value

    def write_floats(value: Any) -> None:
        try:
            own[:] = value
        except (TypeError, ValueError, NotImplementedError):
            write_array(value)

    own = numbers[leaf.place]
    return (
        write_number if not shape else write_floats if (len(shape), dtype) == (1, np.float32) else write_array
    )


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
            return (
                (lambda: np.asarray(source + first, dtype)) if first.any() else partial(source.astype, dtype)
            )

        return build(self.space)

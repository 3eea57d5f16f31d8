"""Writing observations as features, and saying what is wrong with one that does not fit."""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import partial, reduce
from itertools import pairwise
from operator import iconcat, itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from modrl.adapters.gymnasium.boards import Grids
from modrl.adapters.gymnasium.spaces import (
    EXACT,
    Leaf,
    Listing,
    Path,
    elements,
    is_listing,
    leaves_of,
    name_of,
)
from modrl.errors import InputError
from modrl.game import MAX_FEATURES, Feature

MISFIT = (TypeError, ValueError, KeyError, IndexError, OverflowError)
"""What a writer raises for an observation that does not fit."""


Writer = Callable[[Any], None]


class Unfit(ValueError):
    """A misfit that says what it is."""


class Check(Enum):
    """What a writer demands of an observation. Each includes those before it."""

    SIZE = auto()
    """The right count of things that convert to numbers."""
    NUMBERS = auto()
    SHAPE = auto()
    """The space's own shapes, and no further keys or items."""


class Observations:
    """An observation space's features, and with `objects` its lists of objects."""

    def __init__(
        self, space: Any, *, objects: bool = False, grids: Grids | None = None, called: str = "observation"
    ) -> None:
        self.space, self.listings = space, list[Listing]()
        self.keys: dict[Path, frozenset[Any]] = {}
        """The keys that each dict had at first, if they are to stay the same."""
        paths, refusals = (grids.paths, grids.refusals) if grids else ((), None)
        self.leaves, unusable = leaves_of(
            space, MAX_FEATURES, self.listings if objects else None, paths, refusals
        )
        self.left_out = "; ".join(f"{called}{reason}" for reason in unusable)
        """Which parts give no features, and why."""
        self.features = {}
        for name, leaf, low, high in elements(self.leaves, "obs"):
            if not isinstance(leaf.space, spaces.Box) and max(-low, high) > EXACT:
                raise InputError(
                    f"the observation's {name} reaches {max(low, high, key=abs):,.0f}, over the limit of "
                    f"{EXACT:,}. Wrap the environment to split it into the parts of a MultiDiscrete."
                )
            shape = leaf.space.shape if len(leaf.space.shape) > 1 else ()
            self.features[name] = Feature(low, high, whole=leaf.whole, shape=shape)
        self.boards = grids.placed(self.leaves, list(self.features)) if grids else {}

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

            found = {key: leaves.get((*path, key)) for key, _ in parts}
            places = {key: leaf.place.start for key, leaf in found.items() if leaf and not leaf.space.shape}
            if len(places) < 2 or wrong:
                return write_parts if parts else None
            pick, pack = itemgetter(*places), _packer(features, list(places.values()))
            others = [(key, write) for key, write in parts if key not in places]

            def write_entries(value: Any) -> None:
                """Do the same, with one call for all the single numbers."""
                try:
                    pack(*pick(value))
                except struct.error:
                    return write_parts(value)
                if exact and len(value) > size:
                    raise ValueError
                for key, write in others:
                    write(value[key])

            return write_entries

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
        elif is_listing(space) and space.stack and isinstance(value, Mapping):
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
            _inner(space) or is_listing(space) or (space.shape is not None and not _are_numbers(value, space))
        ):
            yield f"{name_of(path)} is {value!r:.80}"


def _packer(features: np.ndarray, places: list[int]) -> Callable[..., None]:
    """Return a function that writes its arguments at rising places. It clears those between them."""
    layout = "f" + "".join(f"{4 * (second - first - 1)}xf" for first, second in pairwise(places))
    return partial(struct.Struct(layout).pack_into, features.data, 4 * places[0])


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


def _leaf_writer(leaf: Leaf, features: np.ndarray, check: Check) -> Callable[[Any], None]:
    numbers: Any = memoryview(features)  # type: ignore[arg-type]
    index, shape, dtype = leaf.place.start, leaf.space.shape, leaf.space.dtype
    target, array = features[leaf.place].reshape(shape), np.ndarray
    lenient, exact = check is Check.SIZE, check is Check.SHAPE and target.size > 1

    own: Any = numbers[leaf.place]
    write_rows = _rows_writer(target) if len(shape) > 1 and target.size else None

    def write_number(value: Any) -> None:
        try:
            numbers[index] = value
        except TypeError:
            write_array(value)

    def write_array(value: Any) -> None:
        if type(value) is not array or value.dtype is not dtype or value.shape != shape:
            if type(value) is list and write_rows and write_rows(value):
                return
            value = np.asarray(value)
            if not lenient and value.dtype.kind not in "biuf":
                raise TypeError
            if value.shape != shape:
                if exact:
                    raise ValueError
                value = value.reshape(shape)
        target[...] = value

    def write_floats(value: Any) -> None:
        """Copy the bytes, for as long as the values come in that very form."""
        nonlocal own
        if own is not None:
            try:
                own[:] = value
                return
            except (TypeError, ValueError, NotImplementedError):
                own = None
        write_array(value)

    if len(shape) == 1 and dtype == np.float32:
        return write_floats
    return write_array if shape else write_number


def _rows_writer(target: np.ndarray) -> Callable[[list[Any]], bool]:
    """Return a quick writer of nested lists of whole numbers below 256. It gives up at the first others."""
    staged, shape = bytearray(target.size), target.shape
    cells, fits = np.frombuffer(staged, np.uint8).reshape(shape), True
    lengths = [[length] * math.prod(shape[:axis]) for axis, length in enumerate(shape)][1:]

    def write(rows: list[Any]) -> bool:
        nonlocal fits
        try:
            for wanted in lengths:
                if not fits or [*map(len, rows)] != wanted:
                    return False
                rows = reduce(iconcat, rows, [])
            staged[:] = rows
            target[...] = cells
        except (TypeError, ValueError):
            fits = False
        return fits

    return write

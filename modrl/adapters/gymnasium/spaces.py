"""Gymnasium's spaces as flat lists of named numbers, and actions as buttons."""

import math
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from modrl.errors import InputError
from modrl.game import MAX_BUTTONS, Button

EXACT = 2**24
"""Features are float32, which holds whole numbers up to here. A Box's bound beyond it counts as none."""
Path = tuple[Any, ...]


class Listing(NamedTuple):
    """A `Sequence` of `Dict`s under a key."""

    name: str
    path: Path
    space: Any


def name_of(path: Path, whole: str = "observation") -> str:
    return whole + "".join(f"[{key!r}]" for key in path)


@dataclass(frozen=True)
class Leaf:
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


def leaves_of(
    space: Any,
    limit: float,
    listings: list[Listing] | None = None,
    boards: Collection[Path] = (),
    refusals: Mapping[Path, str] | None = None,
) -> tuple[list[Leaf], list[str]]:
    """Return the parts of a space that hold up to `limit` numbers in all, and why any others do not.

    Lists of objects are added to `listings`, if that is given. `boards` do not count toward the limit, and
    `refusals` say why large arrays are not among them.
    """
    leaves: list[Leaf] = []
    unusable: list[str] = []
    cells = 0

    def visit(part: Any, path: tuple[Any, ...], stem: str) -> None:
        nonlocal cells
        name, start = name_of(path, ""), leaves[-1].place.stop if leaves else 0
        if isinstance(part, spaces.Dict):
            for key, inner in part.spaces.items():
                visit(inner, (*path, key), f"{stem}_{key}" if stem else str(key))
        elif isinstance(part, spaces.Tuple):
            for index, inner in enumerate(part.spaces):
                visit(inner, (*path, index), stem)
        elif listings is not None and stem and is_listing(part) and all(stem != o.name for o in listings):
            listings.append(Listing(stem, path, part))
        elif not isinstance(part, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
            unusable.append(f"{name} is a {type(part).__name__}, which has no fixed list of numbers")
        elif refusals and path in refusals:
            unusable.append(f"{name} {refusals[path]}")
        elif start + (size := math.prod(part.shape or ())) > limit + cells and path not in boards:
            unusable.append(f"{name} has {size:,} numbers, which passes the limit of {limit:,} in all")
        else:
            cells += size * (path in boards)
            leaves.append(Leaf(part, path, stem, slice(start, start + size)))

    visit(space, (), "")
    return leaves, unusable


def is_listing(space: Any) -> bool:
    inner = isinstance(space, spaces.Sequence) and space.feature_space
    return isinstance(inner, spaces.Dict) and len(inner) > 0


def elements(leaves: list[Leaf], default: str) -> Iterator[tuple[str, Leaf, float, float]]:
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


class Actions:
    """An action space's buttons. Each counts from 0, whatever the first value in its space."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self._leaves, unusable = leaves_of(space, MAX_BUTTONS)
        if unusable:
            raise InputError(f"action{unusable[0]}. Wrap the environment to give it a simpler action space.")
        self.buttons = {}
        for name, leaf, low, high in elements(self._leaves, "action"):
            if leaf.whole and high - low >= EXACT:
                raise InputError(f"the action's {name} has over {EXACT:,} values. Give it closer bounds.")
            self.buttons[name] = (
                Button(int(high - low) + 1, start=int(low)) if leaf.whole else Button(span=(low, high))
            )

    def tuple_reader(self, buttons: np.ndarray) -> Callable[[], Any]:
        """Like `reader`, but give a MultiDiscrete's action as a tuple, which is quicker to make and use."""
        space = self.space
        if not isinstance(space, spaces.MultiDiscrete) or len(space.shape) != 1 or space.start.any():
            return self.reader(buttons)
        return partial(struct.Struct(f"{len(self.buttons)}q").unpack_from, buttons.data)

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

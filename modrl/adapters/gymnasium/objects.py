"""Lists of dicts in an observation as kinds of objects."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, repeat
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from modrl.adapters.gymnasium.observations import Observations, Unfit
from modrl.adapters.gymnasium.slots import (
    BY_ID,
    BY_PLACE,
    BY_RANK,
    MAX_OBJECTS,
    MAX_SLOTS,
    NONE,
    SEATING,
    seat,
)
from modrl.adapters.gymnasium.spaces import Listing, name_of
from modrl.compiled.links import Owner, direct
from modrl.errors import InputError, unknown
from modrl.game import MAX_FEATURES, Feature, Objects

DEFAULT_SLOTS = 16
_ALL_SLOTS = 96
"""By default all kinds together have no more slots than this, which leaves room for a module for each."""
_get_id = itemgetter("id")


class Kind:
    """What the space of one list declares. `ranked` slots hold the nearest first, whichever it is."""

    def __init__(self, listing: Listing, *, ranked: bool) -> None:
        self.name, self.path, self.stacked = listing.name, listing.path, listing.space.stack
        self.declared = entries = listing.space.feature_space.spaces
        boxed = "box" in entries and entries["box"].shape in (None, (4,))
        inputs = [(key, part) for key, part in entries.items() if key != "id" and (key != "box" or not boxed)]
        self.entries = Observations(spaces.Dict(inputs), called=f"{name_of(self.path)}[...]")
        self.columns, self.ranked = list(self.entries.features), ranked
        self.features = dict(self.entries.features)
        if "distance" not in self.columns and {"dx", "dy"} <= self.features.keys():
            reach = (max(-self.features[name].low, self.features[name].high) for name in ("dx", "dy"))
            self.features["distance"] = Feature(0, math.hypot(*reach))
        if ranked:
            self.features.setdefault("present", Feature(0, 1, whole=True))
        self.slots = DEFAULT_SLOTS

    @property
    def objects(self) -> Objects:
        return Objects(self.slots, self.features)

    def column(self, name: str) -> int:
        return self.columns.index(name) if name in self.columns else NONE

    def scales(self) -> list[float]:
        """Return how much each number counts in telling objects apart: their place, or else all alike."""
        for place in ({"dx", "dy"}, {"x", "y"}):
            if place <= set(self.columns):
                return [float(name in place) for name in self.columns]
        spans = (feature.high - feature.low for feature in self.entries.features.values())
        return [1 / span if 0 < span < math.inf else 1.0 for span in spans]


def read_kinds(observations: Observations, slots: Mapping[str, int], *, ranked: bool) -> list[Kind]:
    """Return an observation's kinds of objects, each with the slots that a config asks for or the default."""
    kinds = [Kind(listing, ranked=ranked) for listing in observations.listings]
    for name, asked in slots.items():
        if name not in (names := [kind.name for kind in kinds]):
            raise unknown("kind of object", name, names, "slots")
        if not 1 <= asked <= MAX_SLOTS:
            raise InputError(f"slots.{name}: expected a whole number from 1 to {MAX_SLOTS}.")
    taken = len(observations.features) - sum(board.size for board in observations.boards.values())
    for kind in kinds:
        room = (MAX_FEATURES - taken) // sum(len(k.objects.published) for k in kinds)
        kind.slots = slots.get(kind.name, max(1, min(DEFAULT_SLOTS, _ALL_SLOTS // len(kinds), room)))
    return kinds


def downward(features: Mapping[str, Feature]) -> dict[str, Feature]:
    """Mark the features that are heights as counting downward."""
    return {
        name: replace(feature, downward=True) if name.rpartition("_")[2] in ("y", "dy") else feature
        for name, feature in features.items()
    }


class _Packers(dict[int, Callable[..., None]]):
    """For each number of rows, a function that writes its arguments to the start of an array."""

    def __init__(self, array: np.ndarray, width: int, code: str) -> None:
        self._memory, self._width, self._code = array.reshape(-1).data, width, code

    def __missing__(self, rows: int) -> Callable[..., None]:
        self[rows] = partial(struct.Struct(f"{rows * self._width}{self._code}").pack_into, self._memory, 0)
        return self[rows]


def _hashable(identity: Any) -> Any:
    """Return what stands for an id in a dict. An array counts by its value, and a list by what it is."""
    if isinstance(identity, np.ndarray):
        return tuple(identity.ravel().tolist())
    try:
        hash(identity)
    except TypeError:
        return id(identity), None
    return identity


class Roster:
    """Follows one kind's objects from step to step, and hands their numbers to `seat`.

    With `steady`, an object may not have more keys than the first had.
    """

    def __init__(self, kind: Kind, seatings: np.ndarray, features: np.ndarray, *, steady: bool) -> None:
        self.kind, self.features, self.seating, self._steady = kind, features, seatings[0], steady
        published, seating = kind.objects.published, self.seating
        self._rows = np.zeros((MAX_OBJECTS, len(kind.columns)))
        self._blank = np.array([min(max(0, f.low), f.high) for f in published.values()], np.float32)
        places = np.array([list(published).index(name) for name in kind.columns], np.int64)
        self._owner = Owner()
        arrays = {"rows": self._rows, "features": features, "blank": self._blank, "places": places}
        for field, array in (arrays | {"scales": np.array(kind.scales(), float)}).items():
            self._owner.link(seating, field, array)
        seating.slots, seating.width, seating.stride = kind.slots, len(kind.columns), len(published)
        seating.distance, seating.dy = kind.column("distance"), kind.column("dy")
        seating.dx = NONE if seating.dy == NONE else kind.column("dx")
        self._count, self._reordered = seatings["count"].data, seatings["reordered"].data
        self._packers = _Packers(self._rows, len(kind.columns), "d")
        self._earlier = _Packers(seating.earlier, 1, "q")
        self._seats, self._serial, self._slots = (
            seating.held,
            seatings["serial"].data,
            features.reshape(kind.slots, -1),
        )
        self._hashed = False
        """Whether the ids have proved to be keys of a dict as they are."""
        self._keys: frozenset[Any] = frozenset()
        self._size, self._identified = 0, False
        self._getter: Callable[[Any], Any] | None = None
        self.objects: Any = ()
        """The last list, as it was given."""
        self._ids: list[Any] = []
        self._plain_ids, self._held = True, self._ids
        self.clear()

    def clear(self) -> None:
        """Forget every object, as an episode starts."""
        self._seats[:], self._serial[0], self._ids = NONE, 0, []
        self._slots[:] = self._blank

    def write(self, objects: Any) -> None:
        """Take the present list, or raise a MISFIT."""
        self.objects, getter = objects, self._getter
        if getter is None or (length := len(objects)) > MAX_OBJECTS:
            return self._write_slowly(objects)
        if not (length or self._count[0]):
            return
        numbers: list[Any] = []
        keys, ids, identified = 0, [], self._identified
        for entries in objects:
            numbers += getter(entries)
            keys += len(entries)
            if identified:
                ids.append(entries["id"])
        try:
            self._packers[length](*numbers)
        except struct.error:
            return self._write_slowly(objects)
        if keys != length * self._size:
            self._check_keys(objects)
        self._count[0] = length
        if identified and not (self._hashed and ids == self._ids):
            self._follow(ids)

    def _write_slowly(self, objects: Any) -> None:
        """Take a list of any form, and find out whether the quick way will do for the next."""
        kind = self.kind
        length = len(objects[next(iter(kind.declared))]) if kind.stacked else len(objects)
        if length > MAX_OBJECTS:
            raise Unfit(f"{name_of(kind.path)} has {length:,} objects, over the limit of {MAX_OBJECTS:,}")
        if not (length or kind.stacked):
            self._count[0], self._ids = 0, []
            return
        if not self._keys:
            self._learn_keys(objects if kind.stacked else objects[0])
        self._check_keys([objects] if kind.stacked else objects)
        for leaf in kind.entries.leaves:
            values = objects
            for key in leaf.path:
                values = values[key] if kind.stacked else list(map(itemgetter(key), values))
            if (values := np.asarray(values)).dtype.kind not in "biuf":
                raise TypeError
            self._rows[:length, leaf.place] = values.reshape(length, leaf.place.stop - leaf.place.start)
        self._count[0] = length
        if self._identified:
            ids: Any = objects["id"] if kind.stacked else map(_get_id, objects)
            self._follow(ids.ravel().tolist() if getattr(ids, "size", None) == length else list(ids))

    def _learn_keys(self, first: Mapping[Any, Any]) -> None:
        kind = self.kind
        self._keys = frozenset([*first, *kind.declared])
        self._size, self._identified = len(self._keys), "id" in self._keys and not kind.ranked
        self.seating.rule = BY_RANK if kind.ranked else BY_ID if self._identified else BY_PLACE
        keys = [leaf.path[0] for leaf in kind.entries.leaves]
        flat = not any(isinstance(first[key], Mapping) or np.ndim(first[key]) for key in keys)
        if keys and flat and not kind.stacked:
            self._getter = itemgetter(*keys) if keys[1:] else lambda entries: (entries[keys[0]],)

    def _check_keys(self, objects: Sequence[Any]) -> None:
        if self._steady and sum(map(len, objects)) != len(objects) * self._size:
            for index, entries in enumerate(objects):
                for key in sorted(entries.keys() ^ self._keys, key=str):
                    if key in entries or key in self.kind.declared:
                        place = name_of((*self.kind.path, *[index] * (not self.kind.stacked), key))
                        raise Unfit(f"{place} has {'appeared' if key in entries else 'vanished'}")

    def _follow(self, ids: list[Any]) -> None:
        """Note the row that each id had. Holding the last ids keeps their addresses from being reused."""
        earlier, keys = self._ids, ids if self._plain_ids else list(map(_hashable, ids))
        try:
            if keys != earlier:
                rows = dict(zip(earlier, count()))
                self._earlier[len(keys)](*map(rows.get, keys, repeat(NONE)))
                self._reordered[0], self._hashed = 1, self._plain_ids and bool(keys or self._hashed)
        except (TypeError, ValueError):
            if not self._plain_ids:
                raise
            self._plain_ids, self._ids = False, list(map(_hashable, earlier))
            return self._follow(ids)
        self._ids, self._held = keys, ids

    def entry(self, slot: int, key: str) -> Any:
        """Return an entry of the object in a slot, or None."""
        if (row := int(self.seating.held[slot])) == NONE:
            return None
        if self.kind.stacked:
            return self.objects[key][row] if key in self.objects else None
        return self.objects[row].get(key) if row < len(self.objects) else None

    def state(self) -> tuple[Any, ...]:
        """Return all that the next step depends on."""
        seating = self.seating
        return self._held[: len(self._ids)], seating.held.copy(), seating.ids.copy(), seating.serial

    def restore(self, state: tuple[Any, ...]) -> None:
        """Take back `state()`, together with the features as they then were."""
        self._held, self.seating.held, self.seating.ids, self.seating.serial = state
        self._ids = self._held if self._plain_ids else list(map(_hashable, self._held))


class Crowd:
    """The rosters of all kinds, whose slots lie one after another in `features`."""

    def __init__(self, kinds: Sequence[Kind], features: np.ndarray, *, steady: bool) -> None:
        self.seatings, self.rosters = np.zeros(len(kinds), SEATING), []
        for number, kind in enumerate(kinds):
            own, features = np.split(features, [kind.slots * len(kind.objects.published)])
            self.rosters.append(Roster(kind, self.seatings[number : number + 1], own, steady=steady))
        self.writers = {roster.kind.path: roster.write for roster in self.rosters}
        self.seat = partial(direct(seat, self.seatings), self.seatings) if kinds else int
        """Write the slots' features, once each roster has its list."""

    def clear(self) -> None:
        for roster in self.rosters:
            roster.clear()

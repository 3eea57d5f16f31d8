"""Seating a list of objects, whose length and order may change in every step, in a fixed row of slots."""

import math

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, record, short_loops
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import part

MAX_OBJECTS = 4096
"""In one list."""
MAX_SLOTS = 128
NONE = -1
BY_ID, BY_PLACE, BY_RANK = 0, 1, 2
"""How an object finds its slot: the one that its id had, that of the closest, or the nearest first."""
_LAST_SERIAL = 2**24 - 1

# A list has a row of `width` numbers for each object. A slot has an id, a distance, and then the others.
SEATING = record(
    *((name, ARRAY) for name in ("rows", "features", "blank", "places", "scales")),
    *((name, "i8") for name in ("slots", "width", "stride", "rule", "distance", "dx", "dy")),
    ("count", "i8"),
    ("reordered", "i8"),  # Whether `earlier` is new. If not, each object has the row that it had.
    ("serial", "i8"),  # The last id given out.
    ("held", "i8", (MAX_SLOTS,)),  # The row of each slot's object, or NONE.
    ("ids", "i8", (MAX_SLOTS,)),
    ("chosen", "i8", (MAX_SLOTS,)),  # The rows that get a slot,
    ("ranges", "f8", (MAX_SLOTS,)),  # their distances,
    ("seats", "i8", (MAX_SLOTS,)),  # and their slots.
    ("taken", "i8", (MAX_SLOTS,)),
    ("earlier", "i8", (MAX_OBJECTS,)),  # The row that each object had in the step before, or NONE.
)


@fused
def _distance(seating: Record, row: int) -> float:
    numbers = part(view(seating.rows, np.float64), row * seating.width, seating.width)
    if seating.distance != NONE:
        return numbers[seating.distance]
    if seating.dx != NONE:
        return math.sqrt(numbers[seating.dx] ** 2 + numbers[seating.dy] ** 2)
    return float(row)


@fused
def _choose(seating: Record) -> int:
    """List the nearest objects, nearest first, and return their number. NaN is nearest, so that it shows."""
    kept = 0
    for row in range(seating.count):
        distance, place = _distance(seating, row), kept
        while place and (seating.ranges[place - 1] > distance or math.isnan(distance)):
            if place < seating.slots:
                seating.chosen[place] = seating.chosen[place - 1]
                seating.ranges[place] = seating.ranges[place - 1]
            place -= 1
        if place < seating.slots:
            seating.chosen[place], seating.ranges[place] = row, distance
            kept = min(kept + 1, seating.slots)
    return kept


@fused
def _match_ids(seating: Record, kept: int) -> None:
    for i in range(kept):
        row = seating.earlier[seating.chosen[i]] if seating.reordered else seating.chosen[i]
        for slot in range(seating.slots if row != NONE else 0):
            if seating.held[slot] == row and not seating.taken[slot]:
                seating.seats[i], seating.taken[slot] = slot, 1
                break


@helper
def _gap(seating: Record, row: int, slot: int) -> float:
    """Return how far an object is, squared, from the one that a slot still shows."""
    rows, features = view(seating.rows, np.float64), view(seating.features, np.float32)
    places, scales, total = view(seating.places, np.int64), view(seating.scales, np.float64), 0.0
    for j in range(seating.width):
        if scales[j]:
            change = rows[row * seating.width + j] - features[slot * seating.stride + places[j]]
            total += (change * scales[j]) ** 2
    return total


@helper
def _match_places(seating: Record, kept: int) -> None:
    """Pair objects with those of the step before wherever each is the other's closest, over and over."""
    short_loops()
    paired = True
    while paired:
        paired = False
        for i in range(kept):
            closest, least = NONE, math.inf
            for slot in range(seating.slots if seating.seats[i] == NONE else 0):
                if seating.held[slot] != NONE and not seating.taken[slot]:
                    gap = _gap(seating, seating.chosen[i], slot)
                    if gap < least:
                        closest, least = slot, gap
            for rival in range(kept):
                waiting = closest != NONE and seating.seats[rival] == NONE
                if waiting and _gap(seating, seating.chosen[rival], closest) < least:
                    closest = NONE
            if closest != NONE:
                seating.seats[i], seating.taken[closest], paired = closest, 1, True


@helper
def _seat(seating: Record) -> None:
    short_loops()
    kept = _choose(seating)
    for slot in range(seating.slots):
        seating.seats[slot], seating.taken[slot] = NONE, 0
    if seating.rule == BY_ID:
        _match_ids(seating, kept)
    elif seating.rule == BY_PLACE:
        _match_places(seating, kept)
    rows, features = view(seating.rows, np.float64), view(seating.features, np.float32)
    places, blank, free = view(seating.places, np.int64), view(seating.blank, np.float32), 0
    for i in range(kept):
        slot, row = seating.seats[i], seating.chosen[i]
        if slot == NONE:
            while seating.taken[free]:
                free += 1
            seating.serial = seating.serial % _LAST_SERIAL + 1
            slot, seating.taken[free], seating.ids[free] = free, 1, seating.serial
        seating.held[slot] = row
        shown = part(features, slot * seating.stride, seating.stride)
        shown[seating.stride - 1] = 1  # That is `present`, unless one of the others goes there.
        shown[0], shown[1] = seating.ids[slot], seating.ranges[i]
        for j in range(seating.width):
            shown[places[j]] = rows[row * seating.width + j]
    for slot in range(seating.slots):
        if not seating.taken[slot] and features[slot * seating.stride]:
            seating.held[slot] = NONE
            for j in range(seating.stride):
                features[slot * seating.stride + j] = blank[j]
    seating.reordered = 0


@kernel
def seat(seatings: np.ndarray) -> None:
    """Write the features of each kind's slots from its rows."""
    for kind in range(len(seatings)):
        _seat(seatings[kind])

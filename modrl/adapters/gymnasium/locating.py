"""Where an environment's objects are in its picture."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from modrl.adapters.gymnasium.objects import Roster
from modrl.game import Feature
from modrl.view import Box

_SIDE = 24
"""In pixels, for an object that does not say how large it is."""


def boxes(
    rosters: Sequence[Roster],
    names: Sequence[str],
    plain: Mapping[str, tuple[Feature, float]],
    size: tuple[int, int],
) -> Iterator[Box]:
    """Yield a box for each object that has a feature among `names`. `plain` are the other features."""
    for roster in rosters:
        published = roster.kind.objects.published
        for slot, numbers in enumerate(roster.features.reshape(roster.kind.slots, -1).tolist()):
            if numbers[0] and any(f"{roster.kind.name}{slot}_{name}" in names for name in published):
                own = dict(zip(published, zip(published.values(), numbers, strict=True), strict=True))
                given = None if "box" in own else roster.entry(slot, "box")
                box = _around(own, plain, size) if given is None else np.ravel(given).astype(float).tolist()
                if len(box) == 4 and np.isfinite(box).all():
                    yield box[0], box[1], box[2], box[3]


def _around(
    own: Mapping[str, tuple[Feature, float]],
    plain: Mapping[str, tuple[Feature, float]],
    size: tuple[int, int],
) -> list[float]:
    """Place an object by its `x` and `y`, or by the player's and its `dx` and `dy`.

    They are pixels, unless their declared range is too small for that. It then spans the picture.
    """
    starts, sides = [], []
    for axis, pixels in zip("xy", size, strict=True):
        player = plain.get(axis) or plain.get(f"player_{axis}")
        if axis in own:
            feature, place = own[axis]
        elif player and f"d{axis}" in own:
            feature, place = player[0], player[1] + own[f"d{axis}"][1]
        else:
            return []
        side, span = float(_SIDE), feature.high - feature.low + feature.whole
        if math.isfinite(span) and 0 < span < pixels / 2:
            place = (place - feature.low + feature.whole / 2) * pixels / span
            side = pixels / span if feature.whole else side
        starts.append(place - side / 2)
        sides.append(side)
    return starts + sides

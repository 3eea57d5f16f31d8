"""How a feature enters a network: standardised, and also shared between the two knots on either side of it.

The knots let the first layer bend where the feature matters, and the standardised value lets it start from
a straight line. A whole feature with few values has a knot at each, so that it enters one-hot.
"""

from typing import Any

import numpy as np

from modrl.compiled import count_bits, fused, record, short_loops
from modrl.compiled.vectors import WIDTH, at_least, load, splat
from modrl.game import Feature
from modrl.nn.sparse import put

MAX_KNOTS = 2 * WIDTH
QUANTILES = 12
MAX_ONE_HOT = 64
CLIP = 8.0
WORDS = 6
"""The most words of entries that one feature gives."""
_LARGEST = 1e30

INPUT = record(
    ("knots", "f4", (MAX_KNOTS,)),  # Rising, and then NaN, which no value is at or above.
    ("slopes", "f4", (MAX_KNOTS,)),  # One over the distance to the next knot.
    ("mean", "f4"),
    ("scale", "f4"),  # One over the standard deviation, or 0 for no standardised value.
    ("rest", "f4"),  # The value that gives no entries, or NaN.
    ("last", "i4"),  # The last knot but one.
    ("top", "i8"),  # If not 0, there are too many values for knots, and they are counted from the first.
    ("row", "i8"),  # Where the standardised value's weights start. Those of each knot follow.
)


@fused
def encode(inputs: np.ndarray, given: np.ndarray, pitch: int, entries: np.ndarray, at: int) -> int:
    """Write the entries for the `given` value of each input from the word `at`, and return where they end."""
    short_loops()
    for i in range(len(inputs)):
        one, x = inputs[i], given[i]
        if x == one.rest:
            continue
        standard = min(max((x - one.mean) * one.scale, np.float32(-CLIP)), np.float32(CLIP))
        at = put(entries, at, one.row, standard)
        if one.top:
            at = put(entries, at, one.row + (int(min(max(x - one.knots[0], 0), one.top)) + 1) * pitch, 1)
            continue
        passed = at_least(splat(x), load(one.knots, 0)) | at_least(splat(x), load(one.knots, WIDTH)) << WIDTH
        knot = np.uint64(min(max(count_bits(passed) - 1, 0), one.last))
        share = min(max((x - one.knots[knot]) * one.slopes[knot], np.float32(0)), np.float32(1))
        row = one.row + (np.int64(knot) + 1) * pitch
        at = put(entries, at, row, np.float32(1) - share)
        at = put(entries, at, row + pitch, share)
    return at


@fused
def bounded(x: Any) -> Any:
    """Bring an infinite feature within the range in which `encode` cannot make NaN of it."""
    return min(max(x, np.float32(-_LARGEST)), np.float32(_LARGEST))


def is_mark(feature: Feature) -> bool:
    """Whether a feature is a flag or a board's cell. Those are mostly 0, and their values have no order."""
    return feature.whole and feature.low <= 0 and (bool(feature.shape) or feature.high - feature.low == 1)


def knot_count(feature: Feature) -> int:
    """Return how many knots a feature may have."""
    values = max(feature.high - feature.low + 1, 2)
    return int(values if values <= MAX_ONE_HOT else MAX_KNOTS) if feature.whole else QUANTILES


def declare(one: np.void, feature: Feature) -> None:
    """Set what follows from a feature's declaration. Any other input enters as a constant until `fit`."""
    one["rest"], count = 0 if is_mark(feature) else np.nan, knot_count(feature)
    place(one, np.array([feature.low if count > MAX_KNOTS else 0]))
    if count > MAX_KNOTS:
        one["top"], one["mean"] = count - 1, (feature.low + feature.high) / 2
        one["scale"] = 0 if is_mark(feature) else 12**0.5 / count


def fit(one: np.void, feature: Feature, sample: np.ndarray) -> None:
    """Set an input's knots and statistics from a sorted sample of its values."""
    if one["top"]:
        return
    count, (least, most) = knot_count(feature), sample[[0, -1]].tolist()
    if feature.whole and most - least < count:
        knots = (feature.low if most - feature.low < count else least) + np.arange(count)
    elif len(knots := np.unique(sample)) > count:
        knots = sample[np.linspace(0, len(sample) - 1, min(count, QUANTILES)).round().astype(int)]
    usual = sample[np.abs(sample) < _LARGEST].astype(np.float64)
    mean, spread = (usual.mean(), usual.std()) if len(usual) else (0, 0)
    varies = spread > max(1e-6 * abs(mean), 1 / _LARGEST)
    one["mean"], one["scale"] = mean, 1 / spread if varies and not is_mark(feature) else 0
    place(one, np.unique(knots.astype(np.float32)))


def place(one: np.void, knots: np.ndarray) -> None:
    one["knots"], one["slopes"], one["last"] = np.nan, 0, max(len(knots) - 2, 0)
    one["knots"][: len(knots)] = knots
    one["slopes"][: len(knots) - 1] = 1 / np.maximum(np.diff(knots), 1 / _LARGEST)


def knots_of(one: np.void) -> np.ndarray:
    return one["knots"][~np.isnan(one["knots"])]


def conversion(old: np.void, new: np.void, rows: int) -> np.ndarray:
    """Return the matrix that turns an input's rows of weights into those that do the same after a `fit`.

    They agree at each new knot, and the standardised value keeps its slope.
    """
    before, after, matrix = knots_of(old), knots_of(new), np.eye(rows)
    matrix[0, 0] = old["scale"] / new["scale"] if old["scale"] and new["scale"] else 1
    standard = [np.clip((after - one["mean"]) * np.float64(one["scale"]), -CLIP, CLIP) for one in (old, new)]
    own = matrix[1 : 1 + len(after)]
    own[:] = 0
    own[:, 0] = standard[0] - matrix[0, 0] * standard[1]
    position = np.interp(after, before, np.arange(len(before)))
    own[:, 1 : 1 + len(before)] = np.maximum(1 - np.abs(position[:, None] - np.arange(len(before))), 0)
    return matrix

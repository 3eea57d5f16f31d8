"""From a feature and its entry in `[bins]` to the edges between its bins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modrl.errors import InputError
from modrl.game import Feature
from modrl.modules.values.tables.settings import MAX_BINS, MAX_EXTENSION

MAX_WHOLE = 2**24
"""Features are float32, which holds whole numbers exactly up to here."""
WIDENING = 1.02
"""How much wider each bin beyond a range is than the last, unless it has a bin for each value."""
_WIDENING_BINS = 255
_SWING_MARGIN = 3
"""By how many bins' width the end bins reach past a range that swings about 0, as a speed's does.

Exploring often overshoots such a range, and fine bins there would stay half learned.
"""


@dataclass(frozen=True)
class Axis:
    """One feature of a table. A value's bin is the number of edges at or below it."""

    name: str
    """As the config writes it."""
    feature: Feature
    edges: Sequence[float]
    """A `range` for a whole-number feature with a bin for each value, or for each few."""
    extended: int = 0
    """If its bins go on beyond its range, how many lie within that, before any merging."""

    @property
    def bins(self) -> int:
        return len(self.edges) + 1

    @property
    def cuts(self) -> np.ndarray:
        """The edges as an array."""
        edges = self.edges
        return (
            np.arange(edges.start, edges.stop, edges.step, dtype=float)
            if isinstance(edges, range)
            else np.array(edges)
        )

    def bins_of(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, values, side="right")

    def merged(self, step: int) -> "Axis":
        """Make one bin of each `step`."""
        return replace(self, edges=self.edges[step - 1 :: step])


def bounded(feature: Feature) -> bool:
    """Whether a feature's declared range can be split. Some games write infinity as a huge number."""
    return max(abs(feature.low), abs(feature.high)) <= MAX_WHOLE


def _distinct(edges: np.ndarray) -> tuple[float, ...]:
    return tuple(sorted({*edges.astype("f4").tolist()}))


def edges_for(feature: Feature, span: Sequence[float], bins: int | Sequence[float] | None) -> Sequence[float]:
    """Return the given edges, those of `bins` equal parts of `span`, or with None one for each value."""
    low, high = span
    if bins is None or (isinstance(bins, int) and feature.whole and bins > high - low):
        return range(int(low) + 1, int(high) + 1)
    if isinstance(bins, int):
        spare = 0.5 * feature.whole
        return _distinct(np.linspace(low - spare, high + spare, bins + 1)[1:-1])
    edges = np.array(bins, "f4")
    if len(wrong := np.flatnonzero(np.diff(edges) <= 0)):
        first, second = bins[wrong[0] : wrong[0] + 2]
        raise InputError(f"edges must rise, but {second:g} follows {first:g}. Sort them and drop repeats.")
    return tuple(edges.tolist())


def full_extension(feature: Feature) -> list[int]:
    """Return how many bins to add below and above a sampled range."""
    return [MAX_EXTENSION if feature.whole else _WIDENING_BINS] * 2


def extended(axis: Axis, span: Sequence[float], below: int, above: int) -> Axis:
    """Add bins on each side of equal bins over `span`, but none past the feature's declared bounds."""
    feature, edges = axis.feature, axis.edges
    if isinstance(edges, range):
        low = max(edges.start - 1 - below, max(feature.low, -MAX_WHOLE))
        high = min(edges.stop - 1 + above, min(feature.high, MAX_WHOLE))
        edges = range(min(int(low) + 1, edges.start), max(int(high) + 1, edges.stop))
    else:
        low, high = span[0] - 0.5 * feature.whole, span[1] + 0.5 * feature.whole
        widths = (high - low) / axis.bins * WIDENING ** np.arange(min(max(below, above), MAX_BINS))
        swings = not feature.whole and min(-low, high) > (high - low) / 4
        offsets = np.cumsum(widths) - widths + swings * _SWING_MARGIN * (high - low) / axis.bins
        more = np.concatenate([low - offsets[:below], high + offsets[:above]])
        more = more[(more > max(feature.low, -1e30)) & (more < min(feature.high, 1e30))]
        edges = _distinct(np.concatenate([edges, more]))
    return replace(axis, edges=edges, extended=axis.bins) if len(edges) >= axis.bins else axis


def shifted(axis: Axis, fraction: float) -> Axis:
    """Move each edge by a fraction, from -0.5 to 0.5, of the way to its neighbour."""
    if axis.feature.whole or len(axis.edges) < 2 or not fraction:
        return axis
    edges = np.array(axis.edges)
    gaps = np.diff(edges)
    gaps = np.append(gaps, gaps[-1]) if fraction > 0 else np.insert(gaps, 0, gaps[0])
    return replace(axis, edges=tuple((edges + fraction * gaps).astype("f4").tolist()))


def observed_range(feature: Feature, values: np.ndarray) -> list[float]:
    """Return the range of sampled values. Unless they are whole, the outer 1% is left to the end bins."""
    values = np.clip(values[np.isfinite(values)], -MAX_WHOLE, MAX_WHOLE) if feature.whole else values
    values = values[np.abs(values) < 1e30]
    tail = 0 if feature.whole else 0.5
    low, high = np.percentile(values, [tail, 100 - tail]).tolist() if len(values) else (0.0, 0.0)
    return [low, high if high > low else low + max(1.0, abs(low) * 1e-3)]

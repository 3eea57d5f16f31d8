"""From a feature and its entry in `[bins]` to the edges between its bins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modrl.errors import InputError
from modrl.game import BaseGame, Feature
from modrl.session import TRAIN, Session

SAMPLED_STEPS = 5000
MAX_WHOLE = 2**24
"""Features are float32, which holds whole numbers exactly up to here."""


@dataclass(frozen=True)
class Axis:
    """One feature of a table. A value's bin is the number of edges at or below it."""

    name: str
    """As the config writes it."""
    feature: Feature
    edges: Sequence[float]
    """A `range` for a whole-number feature with a bin for each value, or for each few."""

    @property
    def bins(self) -> int:
        return len(self.edges) + 1


def bounded(feature: Feature) -> bool:
    """Whether a feature's declared range can be split. Some games write infinity as a huge number."""
    return max(abs(feature.low), abs(feature.high)) <= MAX_WHOLE


def edges_for(feature: Feature, span: Sequence[float], bins: int | Sequence[float] | None) -> Sequence[float]:
    """Return the given edges, those of `bins` equal parts of `span`, or with None one for each value."""
    low, high = span
    if bins is None or (isinstance(bins, int) and feature.whole and bins > high - low):
        return range(int(low) + 1, int(high) + 1)
    if isinstance(bins, int):
        spare = 0.5 * feature.whole
        return tuple(np.unique(np.linspace(low - spare, high + spare, bins + 1)[1:-1].astype("f4")).tolist())
    edges = np.array(bins, "f4")
    if len(wrong := np.flatnonzero(np.diff(edges) <= 0)):
        first, second = bins[wrong[0] : wrong[0] + 2]
        raise InputError(f"edges must rise, but {second:g} follows {first:g}. Sort them and drop repeats.")
    return tuple(edges.tolist())


def shifted(axis: Axis, fraction: float) -> Axis:
    """Move each edge by a fraction, from -0.5 to 0.5, of the way to its neighbour."""
    if axis.feature.whole or len(axis.edges) < 2 or not fraction:
        return axis
    edges = np.array(axis.edges)
    gaps = np.diff(edges)
    gaps = np.append(gaps, gaps[-1]) if fraction > 0 else np.insert(gaps, 0, gaps[0])
    return Axis(axis.name, axis.feature, tuple((edges + fraction * gaps).astype("f4").tolist()))


def random_presses(game: BaseGame, steps: int) -> np.ndarray:
    """Return a row of random values for a session's buttons, for each of `steps` steps."""
    random = np.random.default_rng(0)
    return np.column_stack(
        [
            random.uniform(max(button.span[0], -1e6), min(button.span[1], 1e6), steps).view(np.int64)
            if button.span
            else random.integers(button.values, size=steps)
            for button in game.buttons.values()
        ]
    )


def sample_features(game: BaseGame, steps: int = SAMPLED_STEPS) -> np.ndarray:
    """Return the features seen in `steps` steps of random play, one row for each."""
    seen = np.empty((steps, len(game.all_features)), np.float32)
    with Session(game, 0, TRAIN) as session:
        for row, press in zip(seen, random_presses(game, steps), strict=True):
            if not session.exchange.playing:
                session.begin()
            session.buttons[:] = press
            session.step()
            row[:] = session.features
    return seen


def observed_range(feature: Feature, values: np.ndarray) -> list[float]:
    """Return the range of sampled values. Unless they are whole, the outer 1% is left to the end bins."""
    values = np.clip(values[np.isfinite(values)], -MAX_WHOLE, MAX_WHOLE) if feature.whole else values
    values = values[np.abs(values) < 1e30]
    tail = 0 if feature.whole else 0.5
    low, high = np.percentile(values, [tail, 100 - tail]).tolist() if len(values) else (0.0, 0.0)
    return [low, high if high > low else low + max(1.0, abs(low) * 1e-3)]

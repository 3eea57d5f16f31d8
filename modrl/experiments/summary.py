"""Statistics over seeds. docs/experiments.md defines each figure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from modrl.config.reading import Config
from modrl.experiments.jobs import Outcome, Recipe
from modrl.experiments.spec import Trial
from modrl.runs.intervals import mean_interval, student

RESAMPLES = 2000
MIN_RESAMPLED_SEEDS = 5


class Estimate(NamedTuple):
    """A figure with its 95% interval. Whatever the data do not settle is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass
class Series:
    """A trial, with the outcomes of those of its seeds that have finished."""

    trial: Trial
    recipe: Recipe
    config: Config
    metric: str
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    @cached_property
    def _columns(self) -> dict[str, list[np.ndarray]]:
        curves = [self.outcomes[seed].curve for seed in self.seeds]
        keys = ("steps", "updates", self.metric)
        return {key: [np.array([row[key] for row in curve], float) for curve in curves] for key in keys}

    @property
    def seeds(self) -> list[int]:
        return sorted(self.outcomes)

    def curves(self, unit: str) -> tuple[np.ndarray, np.ndarray]:
        """Return counts of `unit` that all seeds reached, and a row of scores at them for each seed."""
        counts = self._columns[unit]
        shortest = min(counts, key=lambda row: row[-1])
        grid = np.unique(shortest)
        pairs = zip(counts, self._columns[self.metric], strict=True)
        return grid, np.array([np.interp(grid, x, y) for x, y in pairs])

    @cached_property
    def finals(self) -> np.ndarray:
        return np.array([scores[-1] for scores in self._columns[self.metric]])

    @cached_property
    def areas(self) -> np.ndarray:
        """The area under each seed's curve over its steps: its mean score in training."""
        pairs = zip(self._columns["steps"], self._columns[self.metric], strict=True)
        return np.array([np.trapezoid(y, x) / x[-1] if x[-1] else y[-1] for x, y in pairs])

    def reach(self, unit: str, seeds: Sequence[int]) -> np.ndarray:
        """Return where these seeds' mean curve reaches the target, then the same for resamples of them."""
        assert self.trial.target is not None
        grid, scores = self.curves(unit)
        scores = scores[np.searchsorted(self.seeds, seeds)]
        even = np.full(len(seeds), 1 / len(seeds))
        weights = np.random.default_rng(0).multinomial(len(seeds), even, RESAMPLES) / len(seeds)
        blocks = np.array_split(np.vstack([even, weights]), 16)
        return np.concatenate(
            [crossing(grid, np.einsum("rs,sp->rp", b, scores), self.trial.target) for b in blocks]
        )


def crossing(grid: np.ndarray, curves: np.ndarray, target: float) -> np.ndarray:
    """Return where each row's best rising fit reaches the target, or infinity if it never does.

    The first point above the target would reward noise. The isotonic fit crosses where the running sum
    of the distance to the target is lowest.
    """
    excess = curves - target + 1e-12
    after = np.argmin(np.pad(np.cumsum(excess, axis=1), ((0, 0), (1, 0))), axis=1)
    found = np.where(after == 0, grid[0], np.inf)
    rows = np.flatnonzero((after > 0) & (after < len(grid)))
    after = after[rows]
    below, above = excess[rows, after - 1], excess[rows, after]
    found[rows] = grid[after - 1] + (grid[after] - grid[after - 1]) * below / (below - above)
    return found


def mean(values: np.ndarray, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    interval = mean_interval(values)
    return Estimate(float(values.mean()), *(np.clip(interval, *bounds).tolist() if interval else ()))


def _percentiles(value: float, lows: np.ndarray, highs: np.ndarray, seeds: int) -> Estimate:
    found = [value]
    if seeds >= MIN_RESAMPLED_SEEDS:
        # Plain percentiles are too narrow for a small sample. These match Student's interval on normal data.
        tail = NormalDist().cdf(-student(seeds - 1) * np.sqrt(seeds / (seeds - 1)))
        found += [np.quantile(lows, tail, method="lower"), np.quantile(highs, 1 - tail, method="higher")]
    return Estimate(*(float(number) if np.isfinite(number) else None for number in found))


def _speedup(series: Series, baseline: Series, seeds: list[int]) -> Estimate:
    """Return the baseline's steps to the target over the series'. A curve that ends short gives a bound."""
    ours, theirs = series.reach("steps", seeds), baseline.reach("steps", seeds)
    with np.errstate(divide="ignore", invalid="ignore"):
        lows = np.minimum(theirs, baseline.config.steps) / ours
        highs = theirs / np.minimum(ours, series.config.steps)
    value = lows[0] if np.isfinite([ours[0], theirs[0]]).all() else np.nan
    return _percentiles(
        value, np.where(np.isnan(lows), 0, lows)[1:], np.where(np.isnan(highs), np.inf, highs)[1:], len(seeds)
    )


@dataclass(frozen=True)
class Summary:
    """One row of the table. Comparisons are with `baseline`, over the seeds that both have finished."""

    series: Series
    baseline: Series | None
    figures: dict[str, Estimate]

    def record(self) -> dict[str, Any]:
        """Return the row as summary.csv and --json give it."""
        trial = self.series.trial
        row: dict[str, Any] = {
            "game": trial.game,
            "method": trial.method,
            "setting": trial.setting_text,
            "seeds": len(self.series.outcomes),
            "metric": self.series.metric,
            "target": trial.target,
            "baseline": self.baseline.trial.label if self.baseline else None,
        }
        for name, estimate in self.figures.items():
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
        return row


def summarise(all_series: Sequence[Series]) -> list[Summary]:
    finished = [series for series in all_series if series.outcomes]
    baselines = [series for series in finished if series.trial.method == series.trial.baseline]
    return [_summarise(series, _baseline(series.trial, baselines)) for series in finished]


def _baseline(trial: Trial, baselines: Sequence[Series]) -> Series | None:
    """Return the baseline at the same point of the grid, and at its best over any grid of its own."""
    matching = [
        other
        for other in baselines
        if other.trial.game == trial.game
        and all(trial.setting.get(key, value) == value for key, value in other.trial.setting.items())
    ]
    best = max(matching, key=lambda other: other.finals.mean(), default=None)
    return None if trial.method == trial.baseline else best


def _summarise(series: Series, baseline: Series | None) -> Summary:
    bounds = (0.0, 1.0) if series.metric == "clear_rate" else (-np.inf, np.inf)
    figures = {"final": mean(series.finals, bounds), "area": mean(series.areas, bounds)}
    others = ("steps_to_target", "updates_to_target", "final_difference", "area_difference", "speedup")
    figures |= dict.fromkeys(others, Estimate())
    if series.trial.target is not None:
        for unit in ("steps", "updates"):
            found = series.reach(unit, series.seeds)
            figures[f"{unit}_to_target"] = _percentiles(found[0], found[1:], found[1:], len(series.seeds))
    if baseline and (shared := [seed for seed in series.seeds if seed in baseline.outcomes]):
        ours, theirs = np.isin(series.seeds, shared), np.isin(baseline.seeds, shared)
        figures["final_difference"] = mean(series.finals[ours] - baseline.finals[theirs])
        if series.config.steps == baseline.config.steps:
            figures["area_difference"] = mean(series.areas[ours] - baseline.areas[theirs])
        if series.trial.target is not None:
            figures["speedup"] = _speedup(series, baseline, shared)
    return Summary(series, baseline, figures)


def by_game(summaries: Sequence[Summary]) -> dict[str, list[Summary]]:
    groups: dict[str, list[Summary]] = {}
    for summary in summaries:
        groups.setdefault(summary.series.trial.game, []).append(summary)
    return groups

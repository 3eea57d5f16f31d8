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


class Reach(NamedTuple):
    """Figures about the target: first for the seeds as they are, then for each resample of them."""

    value: np.ndarray
    """By a straight line between the scorings on either side."""
    low: np.ndarray
    high: np.ndarray
    """The least and the most that those scorings allow."""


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
        return np.array([area(x, y) for x, y in pairs])

    def schedule(self, seed: int) -> list[int | float | None]:
        """Return the steps at which a seed was scored."""
        return [row["steps"] for row in self.outcomes[seed].curve]

    @cached_property
    def area_slack(self) -> float:
        """How far the mean area would move if each change of score came at the very edge of its gap."""
        grid, scores = self.curves("steps")
        centre = scores.mean(axis=0)
        moved = [np.abs(np.diff(np.interp(x, grid, centre))) @ np.diff(x) for x in self._columns["steps"]]
        return float(np.mean(moved) / 2 / max(grid[-1], 1))

    def reach(self, unit: str, seeds: Sequence[int]) -> Reach:
        """Return where these seeds' mean curve reaches the target, or infinity if it never does."""
        target = self.trial.target
        assert target is not None
        grid, scores = self.curves(unit)
        rows = np.searchsorted(self.seeds, seeds)
        even = np.full(len(seeds), 1 / len(seeds))
        weights = np.random.default_rng(0).multinomial(len(seeds), even, RESAMPLES) / len(seeds)
        blocks = np.array_split(np.vstack([even, weights]), 16)
        found = [crossing(grid, np.einsum("rs,sp->rp", block, scores[rows]), target) for block in blocks]
        value, after = (np.concatenate(parts) for parts in zip(*found, strict=True))
        # Seeds may be scored at different counts, so a gap runs out to a real scoring of every one.
        counts = [self._columns[unit][row] for row in rows]
        earlier = np.min([x[np.searchsorted(x, grid, "right") - 1] for x in counts], axis=0)
        later = np.max([x[np.searchsorted(x, grid)] for x in counts], axis=0)
        return Reach(value, np.r_[grid[0], earlier[:-1], np.inf][after], np.r_[later, np.inf][after])


def area(steps: np.ndarray, scores: np.ndarray) -> float:
    """Return the area under a curve, divided by its steps."""
    return float(np.trapezoid(scores, steps) / steps[-1] if steps[-1] else scores[-1])


def crossing(grid: np.ndarray, curves: np.ndarray, target: float) -> tuple[np.ndarray, np.ndarray]:
    """Return where each row's best rising fit reaches the target, and how many points come before that.

    The first point above the target would reward noise. The isotonic fit crosses where the running sum
    of the distance to the target is lowest. If it never does, the place is infinity.
    """
    excess = curves - target + 1e-12
    before = np.argmin(np.pad(np.cumsum(excess, axis=1), ((0, 0), (1, 0))), axis=1)
    found = np.where(before == 0, grid[0], np.inf)
    rows = np.flatnonzero((before > 0) & (before < len(grid)))
    after = before[rows]
    below, above = excess[rows, after - 1], excess[rows, after]
    found[rows] = grid[after - 1] + (grid[after] - grid[after - 1]) * below / (below - above)
    return found, before


def mean(values: np.ndarray, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    interval = mean_interval(values)
    return Estimate(float(values.mean()), *(np.clip(interval, *bounds).tolist() if interval else ()))


def _finite(*numbers: float) -> Estimate:
    return Estimate(*(float(number) if np.isfinite(number) else None for number in numbers))


def _percentiles(reach: Reach, seeds: int) -> Estimate:
    if seeds < MIN_RESAMPLED_SEEDS:
        return _finite(reach.value[0])
    # Plain percentiles are too narrow for a small sample. These match Student's interval on normal data.
    tail = NormalDist().cdf(-student(seeds - 1) * np.sqrt(seeds / (seeds - 1)))
    low = np.quantile(reach.low[1:], tail, method="lower")
    return _finite(reach.value[0], low, np.quantile(reach.high[1:], 1 - tail, method="higher"))


def _speedup(series: Series, baseline: Series, seeds: list[int]) -> Reach:
    """Return the baseline's steps to the target over the series'. A curve that ends short gives a bound."""
    ours, theirs = series.reach("steps", seeds), baseline.reach("steps", seeds)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.where(np.isfinite(ours.value), theirs.value / ours.value, np.nan)
        low = np.minimum(theirs.low, baseline.config.total_steps) / ours.high
        high = theirs.high / np.minimum(ours.low, series.config.total_steps)
    return Reach(value, np.where(np.isnan(low), 0, low), np.where(np.isnan(high), np.inf, high))


def _area_difference(series: Series, baseline: Series, seeds: list[int]) -> Estimate:
    """Compare areas. Curves that were scored at different steps cut different corners, which is no gain."""
    found = mean(series.areas[np.isin(series.seeds, seeds)] - baseline.areas[np.isin(baseline.seeds, seeds)])
    if found.low is None or found.high is None:
        return found
    alike = all(series.schedule(seed) == baseline.schedule(seed) for seed in seeds)
    slack = 0 if alike else series.area_slack + baseline.area_slack
    return Estimate(found.value, found.low - slack, found.high + slack)


@dataclass(frozen=True)
class Summary:
    """One row of the table. Comparisons are with `baseline`, over the seeds that both have finished."""

    series: Series
    baseline: Series | None
    figures: dict[str, Estimate]
    spans: dict[str, Estimate]
    """For figures about the target with too few seeds for an interval: what the scorings alone allow."""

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
    reaches: dict[str, tuple[Reach, int]] = {}
    if series.trial.target is not None:
        for unit in ("steps", "updates"):
            reaches[f"{unit}_to_target"] = series.reach(unit, series.seeds), len(series.seeds)
    if baseline and (shared := [seed for seed in series.seeds if seed in baseline.outcomes]):
        ours, theirs = np.isin(series.seeds, shared), np.isin(baseline.seeds, shared)
        figures["final_difference"] = mean(series.finals[ours] - baseline.finals[theirs])
        if series.config.total_steps == baseline.config.total_steps:
            figures["area_difference"] = _area_difference(series, baseline, shared)
        if series.trial.target is not None:
            reaches["speedup"] = _speedup(series, baseline, shared), len(shared)
    figures |= {name: _percentiles(reach, seeds) for name, (reach, seeds) in reaches.items()}
    spans = {
        name: _finite(*(row[0] for row in reach))
        for name, (reach, seeds) in reaches.items()
        if seeds < MIN_RESAMPLED_SEEDS
    }
    return Summary(series, baseline, figures, spans)


def by_game(summaries: Sequence[Summary]) -> dict[str, list[Summary]]:
    groups: dict[str, list[Summary]] = {}
    for summary in summaries:
        groups.setdefault(summary.series.trial.game, []).append(summary)
    return groups

"""Learning curves, with 95% bands over seeds."""

import io
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from modrl.experiments.summary import Summary
from modrl.experiments.tables import METRICS
from modrl.runs.intervals import student

MAX_CURVES = 16
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#555555"]
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 10}


def plot(game: str, summaries: Sequence[Summary]) -> bytes:
    """Return one game's curves as a PNG: against steps, and against updates if those differ."""
    best = sorted(summaries, key=lambda summary: -summary.series.finals.mean())[:MAX_CURVES]
    kept = {id(summary) for summary in best}
    shown = [summary.series for summary in summaries if id(summary) in kept]
    first, plan = shown[0], shown[0].recipe.evaluation
    counts = [len(series.config.modules) for series in shown]
    units = ["steps", "updates"] if plan.unit == "updates" or 0 < min(counts) < max(counts) else ["steps"]
    labels, width = [_short(series.trial.label) for series in shown], 4 + 3 * len(units)
    columns = max(1, min(4, 10 * width // (8 + max(map(len, labels)))))
    legend_lines = sum(len(label.splitlines()) for label in labels) / columns
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(width, 4.1 + 0.21 * legend_lines), layout="constrained")
        panels = figure.subplots(1, len(units), sharey=True, squeeze=False)[0]
        for axes, unit in zip(panels, units, strict=True):
            lines = []
            for index, series in enumerate(shown):
                grid, scores = series.curves(unit)
                colour, centre = _COLOURS[index % len(_COLOURS)], scores.mean(axis=0)
                dashes = "-" if index < len(_COLOURS) else "--"
                lines += axes.plot(grid, centre, dashes, color=colour, linewidth=1.3)
                if (seeds := len(scores)) > 1:
                    reach = student(seeds - 1) * scores.std(axis=0, ddof=1) / np.sqrt(seeds)
                    axes.fill_between(grid, centre - reach, centre + reach, color=colour, alpha=0.16, lw=0)
            if first.trial.target is not None:
                axes.axhline(first.trial.target, color="#888888", linewidth=0.8, linestyle=":")
            if plan.at and plan.at[-1] >= 100 * plan.at[0]:
                axes.set_xscale("log", nonpositive="mask")
            axes.margins(x=0)
            axes.set_xlabel("steps" if unit == "steps" else "updates, summed over modules")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(alpha=0.2)
        panels[0].set_ylabel(METRICS[first.metric])
        if first.metric == "clear_rate":
            panels[0].set_ylim(0, 1)
            panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(lines, labels, loc="outside lower center", ncols=columns, frameon=False)
        hidden = len(summaries) - len(shown)
        figure.suptitle(_short(game) + (f": the best {len(shown)} of {len(summaries)}" if hidden else ""))
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()


def _short(name: str) -> str:
    return textwrap.fill(name, 72, max_lines=3)

"""Results as text: the tables that the terminal and the report share, and CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from modrl.experiments.summary import Estimate, Summary

METRICS = {"clear_rate": "clear rate", "return_mean": "mean return"}
Cell = tuple[str, str]
"""A figure and its interval."""


def tables(summaries: Sequence[Summary]) -> list[tuple[list[str], list[list[Cell]]]]:
    """Return headings and rows for one game: first the scores, then the differences from the baseline."""
    series = summaries[0].series
    trial, rate = series.trial, series.metric == "clear_rate"
    largest = max(abs(summary.figures["final"].value or 0) for summary in summaries)
    form = ".1%" if rate else ",.0f" if largest >= 1000 else ".1f" if largest >= 100 else ".3f"
    scores = [("final", f"final {METRICS[series.metric]}", form), ("area", "area under curve", form)]
    gaps = [("final_difference", "final", f"+{form}"), ("area_difference", "area", f"+{form}")]
    if trial.target is not None:
        target = f"{100 * trial.target:g}%" if rate else f"{trial.target:g}"
        scores.append(("steps_to_target", f"steps to {target}", ",.0f"))
        gaps.append(("speedup", f"times sooner to {target}", ".2f"))
    compared = [summary for summary in summaries if summary.baseline]
    return [
        ([title, "seeds", *(heading for _, heading, _ in columns)], [_row(row, columns) for row in rows])
        for title, columns, rows in (
            ("method", scores, summaries),
            (f"against {trial.baseline}", gaps, compared),
        )
        if rows
    ]


def _row(summary: Summary, columns: list[tuple[str, str, str]]) -> list[Cell]:
    done, wanted = len(summary.series.outcomes), len(summary.series.trial.seeds)
    names = [(summary.series.trial.label, ""), (f"{done}" if done == wanted else f"{done} of {wanted}", "")]
    return names + [_cell(summary, key, form) for key, _, form in columns]


def _cell(summary: Summary, key: str, form: str) -> Cell:
    value = summary.figures[key].value
    text = f"{value:{form}}" if value is not None else "not reached" if key == "steps_to_target" else ""
    if key in summary.spans and value is not None:
        return text, f"scorings allow {_range(summary.spans[key], form)}"
    return text, _range(summary.figures[key], form)


def _range(estimate: Estimate, form: str) -> str:
    value, low, high = estimate
    if low is None:
        return ""
    if high is None:
        return f"over {low:{form}}" if low else "" if value is None else "any value"
    return f"under {high:{form}}" if value is None and not low else f"{low:{form}} to {high:{form}}"


def results_csv(summaries: Sequence[Summary]) -> bytes:
    """Return every point of every curve."""
    rows = [
        {"game": trial.game, "method": trial.method, "seed": seed, **point, "setting": setting}
        for series in (summary.series for summary in summaries)
        for trial, setting in [(series.trial, series.trial.setting_text)]
        for seed in series.seeds
        for point in series.outcomes[seed].curve
    ]
    return to_csv(rows)


def to_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for row in rows for key in row}))
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode()


def _inert(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

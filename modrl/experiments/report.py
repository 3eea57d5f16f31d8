"""The files that people read: CSV, pictures, and one page that needs nothing else."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from modrl.experiments.plots import plot
from modrl.experiments.spec import Experiment
from modrl.experiments.store import PLOT
from modrl.experiments.summary import Series, Summary, by_game
from modrl.experiments.tables import results_csv, tables, to_csv
from modrl.storage.files import atomic, locked

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128 }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem } img { max-width: 100% } .table, pre { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .8rem; text-align: right; vertical-align: top; border-bottom: 1px solid #d8dee4 }
th:first-child, td:first-child { text-align: left }
small { display: block; color: #59636e; white-space: nowrap }
.note { color: #59636e } .fault { color: #b42318 }
summary { cursor: pointer } pre { background: #f6f8fa; padding: .8rem; font-size: 13px }
</style>
"""
_READING = (
    "Small figures and bands are 95% intervals over seeds. The area is the mean score over the training "
    "steps. Differences pair each seed with the same seed of the baseline. Steps to the target are where "
    "the best rising fit to the mean curve reaches it, and their interval also covers the gap between "
    "scorings."
)


def write_report(
    folder: Path, experiment: Experiment, summaries: Sequence[Summary], notes: Sequence[str]
) -> None:
    """Write all the files. `notes` say what is missing from them."""
    groups = by_game(summaries)
    pictures = [plot(game, group) for game, group in groups.items()]
    files = {
        "results.csv": results_csv(summaries),
        "summary.csv": to_csv([summary.record() for summary in summaries]),
        **{f"curves-{number}.png": picture for number, picture in enumerate(pictures, 1)},
        "report.html": _page(experiment, groups, pictures, notes).encode(),
    }
    with locked(folder):
        for name, content in files.items():
            with atomic(folder / name) as file:
                file.write(content)
        for path in folder.iterdir():
            if PLOT.fullmatch(path.name) and path.name not in files:
                path.unlink()


def _page(
    experiment: Experiment, groups: dict[str, list[Summary]], pictures: list[bytes], notes: Sequence[str]
) -> str:
    parts = [_HEAD, _tag("title", experiment.name), _tag("h1", experiment.name)]
    parts += [_tag("p", experiment.description), _tag("p", _READING, "note")]
    parts += [_tag("p", note, "fault") for note in notes]
    for (game, summaries), picture in zip(groups.items(), pictures, strict=True):
        source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
        parts += [_tag("h2", game), *(_table(*table) for table in tables(summaries))]
        parts += [f'<img alt="Learning curves on {escape(game)}" src="{source}">', _tag("h3", "Configs")]
        parts += [_details(summary.series) for summary in summaries]
    outcomes = [o for group in groups.values() for summary in group for o in summary.series.outcomes.values()]
    machines = Counter(tuple(outcome.machine.items()) for outcome in outcomes)
    keys = list({key: None for machine in machines for key, _ in machine})
    rows = [
        [*((dict(machine).get(key, ""), "") for key in keys), (f"{jobs:,}", "")]
        for machine, jobs in machines.items()
    ]
    seconds = sum(outcome.seconds for outcome in outcomes)
    parts += [_tag("h2", "Hardware and versions"), _table([*keys, "jobs"], rows)]
    parts += [_tag("p", f"The jobs took {seconds:,.1f} CPU-seconds in all."), "</html>\n"]
    return "\n".join(parts)


def _tag(name: str, text: str, style: str = "") -> str:
    return f"<{name}{f' class={style}' if style else ''}>{escape(text)}</{name}>"


def _table(headings: Iterable[str], rows: Iterable[Iterable[tuple[str, str]]]) -> str:
    lines = ["".join(_tag("th", heading) for heading in headings)]
    lines += [
        "".join(f"<td>{escape(text)}{_tag('small', small)}</td>" for text, small in row) for row in rows
    ]
    return "<div class=table><table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def _details(series: Series) -> str:
    asked = series.trial.evaluation
    endings: Counter[str] = Counter()
    for outcome in series.outcomes.values():
        endings.update(outcome.failures)
    record: dict[str, Any] = {
        "config": replace(series.config, source=""),
        "evaluation": replace(series.recipe.evaluation, options=asked.options, without=asked.without),
        "seeds": series.seeds,
        "final episodes not cleared": dict(endings.most_common()),
        "identity": series.recipe.digest,
    }
    text = "\n".join(_lines(msgspec.to_builtins(record, enc_hook=str, str_keys=True), ""))
    return f"<details>{_tag('summary', series.trial.label)}{_tag('pre', text)}</details>"


def _lines(values: dict[str, Any], prefix: str) -> Iterable[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{key}.")
        elif value not in (None, "", []):
            yield f"{prefix}{key} = {msgspec.json.format(msgspec.json.encode(value), indent=0).decode()}"

"""`modrl check`."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from modrl.cli.common import json_option, print_json, quiet_stdout, set_option

if TYPE_CHECKING:
    from modrl.checks.report import Report


@click.command("check")
@click.argument("source", metavar="CONFIG")
@set_option
@json_option
def command(source: str, assignments: tuple[str, ...], as_json: bool) -> int:
    """Test a game and a config, and list its features, signals, buttons and modules.

    The exit status is 2 if there is an error, and 0 if there are only warnings.
    """
    from modrl.checks.report import check
    from modrl.config.reading import load_config
    from modrl.settings import parse_assignments

    with quiet_stdout():
        report = check(load_config(source, parse_assignments(assignments)))
    if as_json:
        print_json(report)
    else:
        _print(report)
    return 2 if any(finding.level == "error" for finding in report.findings) else 0


def _print(report: "Report") -> None:
    masked = f", {report.masked_steps:,} of them with a mask" * bool(report.masked_steps)
    click.echo(f"{report.game}, over {report.sampled_steps:,} steps of play{masked}\n")
    _table(
        ["Feature", "declared", "observed", ""],
        [
            [
                f["name"],
                _span([f["low"], f["high"]]),
                _span(f["observed"]),
                _notes(f["whole"] * "whole", f["unit"]),
            ]
            for f in report.features
        ],
    )
    _table(
        ["Signal", "fired in", "observed"],
        [[s["name"], f"{s['fired']:,} steps", _span(s["observed"])] for s in report.signals],
    )
    _table(
        ["Button", "values", ""],
        [[b["name"], b["values"] or _span(b["span"]), _notes(*b["labels"])] for b in report.buttons],
    )
    if tables := [m for m in report.modules if m["tables"]]:
        sparse = "and the sparse tables" if any(m["sparse"] for m in tables) else ""
        rows = [[m["name"], f"{m['states']:,}{'+' * bool(m['open'])}", _memory(m), _shape(m)] for m in tables]
        total = ["total", "", _size(sum(m["bytes"] for m in tables)), sparse]
        _table(["Module", "states", "memory", "bins"], [*rows, total])
    if others := [m for m in report.modules if not m["tables"]]:
        rows = [[m["name"], m["values"], _size(m["bytes"]), _extent(m), _sees(m)] for m in others]
        if kept := report.remembered:
            rows.append(
                ["training", "", _size(kept["bytes"]), f"up to {kept['steps']:,} remembered steps", ""]
            )
        _table(["Module", "values", "memory", "size", "sees"], rows)
    for finding in report.findings:
        label = click.style(f"{finding.level.capitalize()}:", "red" if finding.level == "error" else "yellow")
        click.echo(textwrap.fill(f"{label} {finding.message}", 100, subsequent_indent="  "))
    if not report.findings:
        click.echo("No problems found.")


def _table(heads: list[str], rows: list[list[Any]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(heads, *rows, strict=True)]
    for row in [heads, *rows]:
        line = "  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho(line.rstrip(), bold=row is heads)
    click.echo()


def _span(ends: Sequence[float] | None) -> str:
    return (
        " to ".join(f"{end:.0f}" if 1e3 < abs(end) < 1e9 else f"{end:.4g}" for end in ends)
        if ends
        else "never"
    )


def _notes(*notes: str) -> str:
    return ", ".join(filter(None, notes))


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _memory(module: dict[str, Any]) -> str:
    sparse = f"{module['row_bytes']} bytes for each state met" if module["sparse"] else ""
    return " + ".join(filter(None, [_size(module["bytes"]) if module["bytes"] else "", sparse]))


def _shape(module: dict[str, Any]) -> str:
    counts = [f"{module[key]} {key}" for key in ("tables", "copies") if module[key] > 1]
    bins = _notes(
        *(f"{name} {count}{'+' * (name in module['open'])}" for name, count in module["bins"].items())
    )
    return textwrap.shorten(f"{bins}; {_notes(*counts)}" if counts else bins, 110, placeholder=" ...")


def _extent(module: dict[str, Any]) -> str:
    counts = (key for key in ("weights", "networks", "rows", "copies") if module.get(key, 1) != 1)
    return _notes(*(f"{'up to ' * (key == 'rows')}{module[key]:,} {key}" for key in counts))


def _sees(module: dict[str, Any]) -> str:
    inputs = module["inputs"] if len(module["inputs"]) <= 8 else [f"{len(module['inputs']):,} inputs"]
    objects = [f"{kind} objects" for kind in module["objects"]]
    return _notes(*inputs, *objects, *(f"the cells of {board}" for board in module["boards"])) or "nothing"

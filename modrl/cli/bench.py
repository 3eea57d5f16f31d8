"""`modrl bench`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from modrl.cli.common import PATH, json_option, print_json, progress_bar, quiet_stdout, set_option

if TYPE_CHECKING:
    from modrl.experiments.jobs import Failure
    from modrl.experiments.runner import Report


@click.command("bench")
@click.argument("source", metavar="EXPERIMENT")
@click.option("--out", type=PATH, metavar="DIR", help="The folder for results.  [default: results/NAME]")
@click.option("--seeds", type=click.IntRange(1), metavar="N", help="Seeds for each method.")
@click.option("--steps", type=click.IntRange(1), metavar="N", help="Training steps in each job.")
@set_option
@click.option("--only", multiple=True, metavar="NAME", help="Run just this game or method; may be repeated.")
@click.option("--tune", is_flag=True, help="Score on the episodes that are set aside for tuning.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Processes.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--report", "report_only", is_flag=True, help="Run nothing, and report on what has finished.")
@click.option("--redo", is_flag=True, help="Discard finished jobs, and run them again.")
@json_option
def command(
    source: str,
    out: Path | None,
    seeds: int | None,
    steps: int | None,
    assignments: tuple[str, ...],
    only: tuple[str, ...],
    tune: bool,
    jobs: int | None,
    scheduler: str | None,
    report_only: bool,
    redo: bool,
    as_json: bool,
) -> None:
    """Compare methods over seeds. Run again, it skips finished jobs.

    EXPERIMENT is a TOML file or a built-in experiment (see `modrl list`).
    """
    from modrl.errors import RunError
    from modrl.experiments.runner import bench
    from modrl.settings import merge, parse_assignments

    given: dict[str, Any] = {"seeds": seeds, "steps": steps, "evaluation": tune and {"stream": "tune"}}
    changes = merge(parse_assignments(assignments), {key: value for key, value in given.items() if value})
    traced = set()

    def failed(name: str, failure: "Failure") -> None:
        details = "" if failure.message in traced else failure.details
        traced.add(failure.message)
        click.echo(f"{details}Failed: {name}: {failure.message}", err=True)

    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        with quiet_stdout(), progress_bar("running") as show:
            report = bench(
                source,
                out,
                changes=changes,
                only=only,
                processes=jobs,
                scheduler=scheduler,
                run=not report_only,
                redo=redo,
                progress=lambda done, total: show(int(1000 * done), 1000 * total, f"of {total:,} jobs"),
                failed=failed,
            )
    except KeyboardInterrupt:
        click.echo("Stopped. Finished jobs are kept: run again to carry on, or add --report.", err=True)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)
    (_print_json if as_json else _print_tables)(report)
    if report.failures:
        raise RunError(f"jobs failed: {len(report.failures):,}. Fix the cause and run again to retry them.")


def _terminate(number: int, frame: object) -> None:
    from modrl.interrupts import Terminated

    raise Terminated


def _print_json(report: "Report") -> None:
    print_json(
        {
            "out": str(report.out),
            "ran": report.ran,
            "reused": report.reused,
            "missing": report.missing,
            "outdated": report.outdated,
            "failed": {name: failure.message for name, failure in report.failures.items()},
            "summary": [summary.record() for summary in report.summaries],
        }
    )


def _print_tables(report: "Report") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from modrl.experiments.summary import by_game
    from modrl.experiments.tables import tables

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    for game, summaries in by_game(report.summaries).items():
        console.print(game, style="bold")
        for (first, *headings), rows in tables(summaries):
            columns = [Column(heading, justify="right", overflow="fold") for heading in headings]
            grid = Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
            for row in rows:
                grid.add_row(*(Text.assemble(text, (small and f"\n{small}", "dim")) for text, small in row))
            console.print(grid)
    counts = f"Jobs: {report.ran:,} run, {report.reused:,} reused, {report.missing:,} not finished."
    if report.summaries:
        counts = f"Ranges are 95% intervals over seeds. {counts} See {report.out / 'report.html'}"
    click.echo("\n".join([*report.notes, counts]))

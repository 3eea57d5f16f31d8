"""Options and output that several commands share."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import click

SEED = click.IntRange(0, 2**63 - 1)
PATH = click.Path(path_type=Path)
_STARTING = "starting (the first time, compiling takes a while)"
_FIRST_SECONDS, _QUIET_SECONDS = 1.5, 10.0

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
set_option = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting; may be repeated."
)
level_option = click.option("--level", type=PATH, help="A level file, or a folder of .txt levels.")
episode_option = click.option(
    "--episode", type=click.IntRange(0, 10**15), default=0, metavar="N", help="Where to start.  [default: 0]"
)
seed_option = click.option("--seed", type=SEED, default=0, metavar="N", help="Which episodes.  [default: 0]")
game_option = click.option(
    "--option", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a game's option."
)


def quiet_stdout() -> redirect_stdout[Any]:
    """Send whatever a game prints to standard error, so that standard output holds only the result."""
    return redirect_stdout(sys.stderr)


def print_json(result: Any) -> None:
    import msgspec

    click.echo(msgspec.json.encode(result).decode())


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int, str], None]]:
    """Yield `show(done, total, note)`. It draws a bar on a terminal, and elsewhere writes lines."""
    if not sys.stderr.isatty():
        with _progress_lines(label) as report:
            yield report
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=5) as bar:
        task = bar.add_task(label, total=None, note=_STARTING)
        yield lambda done, total, note: bar.update(task, completed=done, total=total, note=note)


@contextmanager
def _progress_lines(label: str) -> Iterator[Callable[[int, int, str], None]]:
    """Write a line at each tenth, and whenever it has been quiet for long, also before the first report."""
    timer = threading.Timer(_FIRST_SECONDS, click.echo, [f"{label} {0:4.0%}  {_STARTING}"], {"err": True})
    shown, due = 0, time.monotonic() + _FIRST_SECONDS

    def report(done: int, total: int, note: str) -> None:
        nonlocal shown, due
        timer.cancel()
        if (tenth := 10 * done // max(total, 1)) > shown or time.monotonic() > due:
            shown, due = tenth, time.monotonic() + _QUIET_SECONDS
            click.echo(f"{label} {done / max(total, 1):4.0%}  {note}".rstrip(), err=True)

    timer.daemon = True
    timer.start()
    try:
        yield report
    finally:
        timer.cancel()

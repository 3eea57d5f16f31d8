"""The command line. Each command is a module here, and imports the heavy parts only when it runs."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from modrl import __version__
from modrl.errors import InputError, RunError
from modrl.interrupts import stoppable
from modrl.usercode.faults import explained

COMMANDS = ["train", "eval", "watch", "play", "bench", "inspect", "check", "new", "list"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"modrl.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="modrl")
def cli() -> None:
    """Train, watch and score game AI made of small learning modules."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 0, 2 for a fault in the input, 130 after Ctrl-C, or otherwise 1."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # Numba makes many long-lived objects. Searching them for garbage, at start and exit, is slow.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *place, **more: click.echo(f"Warning: {message}", err=True)
    try:
        with explained(), _stopping():
            status = cli.main(arguments, "modrl", standalone_mode=False)
    except KeyboardInterrupt as stop:
        status = getattr(stop, "status", 130)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (InputError, RunError) as error:
        click.echo(f"Error: {error}", err=True)
        status = 2 if isinstance(error, InputError) else 1
    except MemoryError:
        click.echo("Error: out of memory. Use fewer bins or smaller layers, or free some memory.", err=True)
        status = 1
    sys.exit(status or 0)


@contextmanager
def _stopping() -> Iterator[None]:
    """End with the signal, whatever a library has turned it into, as some do while they are imported."""
    report = sys.unraisablehook
    with stoppable(insist=True) as watch:
        sys.unraisablehook = lambda lost: None if watch.received else report(lost)
        try:
            yield
        except Exception as error:
            if watch.received and not isinstance(error, RunError):
                raise watch.received[-1] from None
            if isinstance(error, click.Abort) and error.__cause__:
                raise error.__cause__ from None  # Click takes any EOFError for the end of a prompt.
            raise
        finally:
            sys.unraisablehook = report

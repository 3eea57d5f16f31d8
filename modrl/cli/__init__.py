"""The command line. Each command is a module here, and imports the heavy parts only when it runs."""

import atexit
import gc
import os
import sys
import warnings
from importlib import import_module

import click

from modrl import __version__
from modrl.errors import InputError, RunError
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
        with explained():
            status = cli.main(arguments, "modrl", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (InputError, RunError) as error:
        click.echo(f"Error: {error}", err=True)
        status = 2 if isinstance(error, InputError) else 1
    except MemoryError:
        click.echo("Error: out of memory. Use fewer bins or smaller layers, or free some memory.", err=True)
        status = 1
    except click.Abort as error:
        status = getattr(error.__cause__, "status", 130)
    sys.exit(status or 0)

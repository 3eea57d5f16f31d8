"""`modrl new`."""

import keyword
import sys
from contextlib import ExitStack
from importlib.machinery import PathFinder
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from modrl.errors import InputError


@click.command("new")
@click.argument("name")
@click.option("--plain", is_flag=True, help="Write an ordinary Python game, in place of a compiled one.")
def command(name: str, plain: bool) -> None:
    """Write a small game and its config, to start your own from.

    They are NAME.py and NAME.toml in the current folder. A compiled game trains far faster, and a plain one
    may use any Python.
    """
    _check_name(name)
    with ExitStack() as undo:
        for path, template in (Path(f"{name}.py"), "game.py.txt"), (Path(f"{name}.toml"), "config.toml.txt"):
            text = (
                files("modrl").joinpath("template", "plain-" * plain + template).read_text(encoding="utf-8")
            )
            try:
                with path.open("x", encoding="utf-8") as file:
                    undo.callback(path.unlink)
                    file.write(Template(text).substitute(name=name))
            except FileExistsError:
                raise InputError(f"{path} exists already. Choose another name, or move it away.") from None
            except OSError as error:
                raise InputError(f"{path}: cannot write: {error.strerror}. Work in another folder.") from None
        undo.pop_all()
    click.echo(
        f"Wrote {name}.py and {name}.toml. Next:\n"
        f"  modrl check {name}.toml\n"
        f"  modrl train {name}.toml --out runs/{name}\n"
        f"  modrl watch runs/{name}"
    )


def _check_name(name: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(
            f"{name!r} cannot name a Python module. Use letters, digits and underscores, as in my_game."
        )
    elsewhere = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]
    found = PathFinder.find_spec(name, elsewhere)
    if name in sys.stdlib_module_names or (found and found.origin) or Path(name, "__init__.py").exists():
        raise InputError(f"{name!r} is the name of another Python module. Choose one such as my_{name}.")

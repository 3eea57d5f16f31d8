"""Finding code that a config names: in an installed package's entry points, or as `module:name`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from modrl.errors import InputError
from modrl.usercode.faults import named_packages


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """List the entry points in the group `modrl.games` or `modrl.gates`."""
    entries = entry_points(group=f"modrl.{kind}")
    named_packages.update(entry.module.partition(".")[0] for entry in entries)
    return {entry.name: entry for entry in entries}


@contextmanager
def beside(source: str) -> Iterator[None]:
    """Within the block, let `import_named` also look in the folder of the config file `source`."""
    folders = [str(Path(source).resolve().parent)] if source.endswith(".toml") else []
    sys.path.extend(folders)
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)


def import_named(module: str) -> ModuleType:
    """Import a module that is installed or lies in the current folder."""
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"{module!r} is not a module's name. For the file my_game.py, write my_game.")
    here = str(Path.cwd())
    sys.path.append(here)
    named_packages.add(module.partition(".")[0])
    if module not in sys.modules:
        invalidate_caches()
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"there is no module {module!r}. Install it, or work in the folder that holds {module}.py."
        ) from None
    finally:
        sys.path.remove(here)

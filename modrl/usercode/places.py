"""Where a module lies: in one of the user's folders, or among the installed libraries."""

import os
import re
import site
import sys
import sysconfig
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from modrl.usercode.sealing import LOADERS

OUR_PACKAGES = frozenset({"modrl", "modrl_games", "modrl_configs"})


@cache
def library_folders() -> tuple[str, ...]:
    """Return the folders of Python's own modules and of installed packages, each with a last separator."""
    folders = [sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib", "platstdlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple({os.path.join(form(folder), "") for folder in folders for form in (str, os.path.realpath)})


def is_library(path: str) -> bool:
    """Return whether an absolute path is part of Python or of an installed package."""
    parts = path.split(os.sep)
    return path.startswith(library_folders()) or "site-packages" in parts or "dist-packages" in parts


def spec_in(folder: Path, module: str) -> ModuleSpec | None:
    """Return the spec of a module's top-level package in a folder, without importing anything.

    A folder with no `__init__.py` counts only if it holds Python files and no installed package has its name.
    """
    top = module.partition(".")[0]
    spec = FileFinder(str(folder), *LOADERS).find_spec(top)
    if spec and not spec.origin:
        installed = importable(top)
        if (installed and installed.origin) or not any((folder / top).rglob("*.py")):
            return None
    return spec


def importable(top: str) -> ModuleSpec | None:
    """Return the spec that `import top` would go by."""
    if top in sys.modules:
        return getattr(imported(top), "__spec__", None)
    return find_spec(top)


def imported(top: str) -> ModuleType | None:
    """Return the module that this process has imported under this very name."""
    module = sys.modules.get(top)
    return module if getattr(module, "__name__", None) == top else None


def location(spec: ModuleSpec | None) -> Path | None:
    """Return a module's file, or a package's folder."""
    found = spec and next(iter(spec.submodule_search_locations or ()), spec.has_location and spec.origin)
    return Path(found).absolute() if found else None


def locate(module: str, *folders: Path) -> Path | None:
    """Return the user's folder that holds a module, or None if it is installed or nowhere.

    That is the first of `folders` that has it, or else where `import` finds it, or else the current folder.
    """
    top = module.partition(".")[0]
    if not top.isidentifier() or top in OUR_PACKAGES or top == "__main__":
        return None
    if folder := next((folder for folder in folders if spec_in(folder, top)), None):
        return None if is_library(str(folder.resolve() / top)) else folder.resolve()
    if (found := location(importable(top))) and not is_library(str(found)) and spec_in(found.parent, top):
        return found.parent.resolve()
    if found and top not in sys.stdlib_module_names and is_library(str(found)):
        return None
    return Path.cwd() if spec_in(Path.cwd(), top) else None


def public_name(text: str) -> str:
    """Take the private package of a user's folder out of each module's name in a text."""
    return re.sub(r"\b_modrl_[0-9a-f]{8}_\d+\.", "", text)

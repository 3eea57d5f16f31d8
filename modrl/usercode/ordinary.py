"""The user's files that their own program has imported, in the ordinary way."""

import os
import struct
import sys
import warnings
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from modrl.usercode.places import OUR_PACKAGES, imported, is_library, location, public_name
from modrl.usercode.reads import digest

_UNKNOWN = "unknown"
_first_seen: dict[str, tuple[ModuleSpec, str]] = {}


def imported_files(folder: Path) -> dict[str, str]:
    """Return the imported files of a folder, each with its digest at the time, and warn of later edits.

    Python does not say what its own import read, so a file counts as it was when it was first met here.
    """
    files = {}
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        file = spec.origin if spec and spec.has_location and name != "__main__" else None
        if not (spec and file and file.startswith(str(folder))) or is_library(file):
            continue
        top = name.partition(".")[0]
        if public_name(spec.name) == spec.name and top not in OUR_PACKAGES and _lies_in(folder, top):
            if _first_seen.get(file, [None])[0] is not spec:
                _first_seen[file] = spec, _UNKNOWN if _is_newer_than_its_bytecode(spec) else digest(file)
            files[file] = _first_seen[file][1]
            if digest(file) not in (files[file], ""):
                warnings.warn(
                    f"{file} has changed since this program imported it, and Python still runs the old "
                    f"code. To use the new, call importlib.reload({name}).",
                    stacklevel=1,
                )
    return files


def _lies_in(folder: Path, top: str) -> bool:
    found = location(getattr(imported(top), "__spec__", None))
    return found is not None and found.parent.resolve() == folder


def _is_newer_than_its_bytecode(spec: ModuleSpec) -> bool:
    """An import leaves the source's time and size in the bytecode's header, as PEP 552 lays it out."""
    if sys.dont_write_bytecode or not (spec.cached and spec.origin and spec.origin.endswith(".py")):
        return False
    with suppress(OSError, struct.error), open(spec.cached, "rb") as bytecode:
        hashed, *then = struct.unpack("<4x3I", bytecode.read(16))
        now = os.stat(spec.origin)
        writable = os.access(os.path.dirname(spec.cached), os.W_OK)
        return writable and not hashed and then != [int(now.st_mtime) % 2**32, now.st_size]
    return False

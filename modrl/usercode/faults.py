"""Reporting an exception in a user's game, gate or environment by its line, without modrl's own frames."""

import linecache
import os
import sys
import traceback
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from modrl.errors import InputError, RunError
from modrl.usercode.places import is_library, public_name

named_packages: set[str] = set()
"""The top-level packages that a config named. They count as the user's code wherever they are installed."""

calls: dict[int, tuple[str, int, str]] = {}
"""The file, line and function of each call in users' compiled code."""
failed_call = array("q", [0])
"""The key of the last of those calls through which an exception passed."""


def is_users(file: str) -> bool:
    """Return whether a source file is neither modrl's nor, unless a config named it, a library's."""
    path = Path(file).resolve()
    if not path.is_file() or path.is_relative_to(Path(__file__).resolve().parents[1]):
        return False
    if not is_library(str(path)):
        return True
    tops = (
        path.relative_to(folder).parts[0] for folder in path.parents if is_library(os.path.join(folder, ""))
    )
    return any(top.removesuffix(".py") in named_packages for top in tops)


def quote(file: str, line: int, function: str = "") -> str:
    """Name a line of source, and show it."""
    path = Path(file).resolve()
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    inside = f", in {function}" if function and function != "<module>" else ""
    linecache.checkcache(str(path))
    return f"{shown}, line {line}{inside}:\n    {linecache.getline(str(path), line).strip()}"


def _in_environment(frame: FrameType) -> bool:
    gymnasium, owner = sys.modules.get("gymnasium"), frame.f_locals.get("self")
    if gymnasium is None or frame.f_globals.get("__name__", "").startswith("modrl.adapters."):
        return False
    return isinstance(owner, gymnasium.Env) and not isinstance(owner, gymnasium.Wrapper)


def explain(error: BaseException) -> str | None:
    """Describe an exception by the user's last few lines that led to it, or return None if none did."""
    places = [
        quote(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_code.co_filename) or _in_environment(frame)
    ]
    if failed_call[0] in calls:
        places.insert(0, quote(*calls[failed_call[0]]))
        failed_call[0] = 0
    message = public_name(f"{type(error).__name__}: {error}".removesuffix(": "))
    if isinstance(error, SyntaxError) and error.filename and error.lineno and is_users(error.filename):
        places, message = [quote(error.filename, error.lineno)], f"{type(error).__name__}: {error.msg}"
    if not places:  # gymnasium.make raises a constructor's TypeError anew.
        return explain(cause) if (cause := error.__cause__ or error.__context__) else None
    return "\n".join([*places[-3:], message])


@contextmanager
def explained() -> Iterator[None]:
    """Turn an exception in the user's code into an InputError. MODRL_TRACEBACK=1 leaves it whole."""
    try:
        yield
    except (InputError, RunError, MemoryError):
        raise
    except Exception as error:
        if os.environ.get("MODRL_TRACEBACK") or not (text := explain(error)):
            raise
        raise InputError(text) from error

"""Which of the user's files some code really reads, as Python's audit events report it."""

import ast
import glob
import hashlib
import os
import re
import stat
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from modrl.usercode.places import OUR_PACKAGES, is_library

ASSETS = re.compile(r"\.(png|jpe?g|bmp|gif|tga|webp|svg|wav|ogg|mp3|[ot]tf|obj|stl|urdf|h5|onnx)\Z", re.I)
"""The suffixes of files that compiled libraries, such as pygame, open without Python's knowing."""
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect"})
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_MACHINERY = (
    "importlib._bootstrap",
    "importlib.metadata",
    "importlib_metadata",
    "zipp",
    "zipimport",
    "numba.",
    "linecache",
    "tokenize",
)
_SETTLED_NS = 2_000_000_000
"""A file that is younger than this could change again and keep its time."""


class _Thread(threading.local):
    recorders: tuple[dict[str, str], ...] = ()


_thread = _Thread()


@contextmanager
def recording(*, threads: bool = False) -> Iterator[dict[str, str]]:
    """Yield a dict that gains each file or folder that this thread reads, with its digest at the time.

    With `threads`, it also hears every thread that has no recording of its own.
    """
    _listen()
    files: dict[str, str] = {}
    with _heard_by((*_thread.recorders, files)):
        if threads:
            _Thread.recorders += (files,)
        try:
            yield files
        finally:
            if threads:
                _Thread.recorders = tuple(other for other in _Thread.recorders if other is not files)


@contextmanager
def _heard_by(recorders: tuple[dict[str, str], ...]) -> Iterator[None]:
    own = vars(_thread)
    before, own["recorders"] = own.get("recorders"), recorders
    try:
        yield
    finally:
        if before is None:
            del own["recorders"]
        else:
            own["recorders"] = before


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _thread.recorders or isinstance(arguments[0], int):
        return
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL):
        return
    with suppress(OSError, ValueError, TypeError):
        path = os.path.abspath(os.fsdecode(arguments[0] or "."))
        if is_library(path) or path.startswith(_SYSTEM):
            return
        reader = sys._getframe(1).f_globals.get("__name__", "")
        if event == "open" and reader.startswith("importlib._bootstrap"):
            path = source_from_cache(path) if path.endswith(".pyc") else path
        elif _by_machinery():
            return
        if not _is_ours(path):
            _note(path)


def _note(path: str) -> None:
    for files in _thread.recorders:
        if path not in files:
            files[path] = digest(path)


def note_assets(code: ast.AST, folder: Path) -> None:
    """Count as read each asset that a text in some code could name, from its folder or the current one."""
    for node in ast.walk(code):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        texts = [part.value if isinstance(part, ast.Constant) else None for part in parts]
        if texts and isinstance(texts[-1], str) and ASSETS.search(texts[-1]):
            pattern = "".join(glob.escape(text) if isinstance(text, str) else "*" for text in texts)
            for root in glob.escape(str(folder)), os.path.join(glob.escape(str(folder)), "*"), "":
                for path in glob.glob(os.path.join(root, pattern)) if pattern[0] != "*" else ():
                    _note(os.path.abspath(path))


def _by_machinery() -> bool:
    """Return whether Python or Numba is looking for code, or modrl is, and not the code under study."""
    frame: Any = sys._getframe(2)
    while frame:
        name = frame.f_globals.get("__name__", "")
        if name.startswith((*_MACHINERY, "modrl.usercode.", "modrl.compiled.")):
            return True
        if name.partition(".")[0] not in sys.stdlib_module_names:
            return False
        frame = frame.f_back
    return False


def _is_ours(path: str) -> bool:
    folders = [getattr(sys.modules.get(name), "__path__", [""])[0] for name in OUR_PACKAGES]
    return path.startswith(tuple(os.path.join(folder, "") for folder in folders if folder))


def digest(path: str | Path) -> str:
    """Return the SHA-256 of a file's bytes or of a folder's names, and "" for anything else."""
    with _heard_by(()), suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return digest_of(repr(names_in(path)).encode(errors="replace"))
        if stat.S_ISREG(status.st_mode):
            settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return (_file_digest if settled else _file_digest.__wrapped__)(os.path.abspath(path), version)
    return ""


def names_in(folder: str | Path) -> list[str] | None:
    """Return what a folder holds, or None if it cannot be listed. No recording hears this."""
    try:
        return sorted({*os.listdir(folder)} - {"__pycache__"})
    except OSError:
        return None


@lru_cache(65536)
def _file_digest(path: str, version: tuple[int, ...]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(content: bytes) -> str:
    """Return what `digest` gives for a file of these bytes."""
    return hashlib.sha256(content).hexdigest()

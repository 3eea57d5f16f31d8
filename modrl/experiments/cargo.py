"""The user's files that go to a cluster, and the copy of their folders that a worker makes."""

import os
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from modrl.errors import InputError
from modrl.experiments.store import MARK
from modrl.usercode.places import is_library
from modrl.usercode.reads import ASSETS
from modrl.usercode.sealing import CHECKPOINT

MAX_BYTES = 256 * 2**20
SPARE_BYTES = 32 * 2**20
"""Files that no job is yet known to read go along while the cargo is smaller than this."""
_SERIES = 3
"""Once jobs have read this many files of one folder and suffix, the rest of them go along too."""
MAX_ENTRIES = 20_000
_NOT_SOURCES = (MARK, CHECKPOINT, "pyvenv.cfg")
"""A folder that holds one of these is results, a run or a virtual environment."""


@dataclass
class Cargo:
    """Files and folders by their absolute paths here."""

    files: dict[str, bytes] = field(default_factory=dict)
    left: set[str] = field(default_factory=set)
    """Files that go by name alone. A job that opens one is run again with it."""
    required: set[str] = field(default_factory=set)
    """The files that a job reads, or that its options name."""
    folders: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    size: int = 0

    def require(self, path: str) -> None:
        """Add a file that a job reads."""
        if not os.path.isfile(path):
            return
        self.required.add(path)
        if path not in self.files:
            if self.size + os.path.getsize(path) > MAX_BYTES:
                raise InputError(
                    f"{path}: with this, jobs would carry more than {MAX_BYTES / 2**20:g} MB to the cluster. "
                    "Put it in a package that every machine installs, or run without --scheduler."
                )
            self._add(path)

    def offer(self, folders: Iterable[str]) -> None:
        """Add the names in these folders, nearest first, and the files that a job is likely to need.

        Hidden files, results and runs stay behind.
        """
        kinds = Counter(map(_kind, self.required))
        waiting, seen = deque(dict.fromkeys(folders)), set[str]()
        self.folders.update(waiting)
        while waiting and len(seen) < MAX_ENTRIES:
            with suppress(OSError):
                for entry in sorted(os.scandir(waiting.popleft()), key=lambda entry: entry.name):
                    if entry.path in seen or entry.name == "__pycache__":
                        continue
                    seen.add(entry.path)
                    hidden = entry.name.startswith(".")
                    if entry.is_dir():
                        self.folders.add(entry.path)
                        waiting += [] if hidden or _is_foreign(entry.path) else [entry.path]
                    elif entry.is_file() and entry.path not in self.files:
                        self.left.add(entry.path)
                        kind = _kind(entry.path)
                        # Any other file could be private.
                        likely = kind[1] == ".py" or ASSETS.match(kind[1]) or kinds[kind] >= _SERIES
                        if likely and not hidden and self.size + entry.stat().st_size <= SPARE_BYTES:
                            with suppress(OSError):
                                self._add(entry.path)

    def _add(self, path: str) -> None:
        self.files[path] = Path(path).read_bytes()
        self.size += len(self.files[path])
        self.left.discard(path)
        self.programs.update([path] if os.access(path, os.X_OK) else [])


def _kind(path: str) -> tuple[str, str]:
    return os.path.dirname(path), os.path.splitext(path)[1].lower()


def _is_foreign(folder: str) -> bool:
    return is_library(folder) or any(os.path.exists(os.path.join(folder, name)) for name in _NOT_SOURCES)


class Mirror:
    """A cargo laid out under one folder of a worker, so that relative paths lead where they did."""

    def __init__(self, base: str, cargo: Cargo) -> None:
        self.base = os.path.realpath(base)
        self._carried = cargo.folders | cargo.required
        self._drives: dict[str, str] = {}
        for folder in cargo.folders:
            os.makedirs(self.there(folder), exist_ok=True)
        for path, content in (dict.fromkeys(cargo.left, b"") | cargo.files).items():
            copy = Path(self.there(path))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            copy.chmod(0o700 if path in cargo.programs else 0o600)

    def there(self, path: str) -> str:
        """Return the worker's path for one of the user's machine."""
        anchor, *parts = Path(path).parts
        top = os.path.join(self.base, self._drives.setdefault(anchor, str(len(self._drives))))
        return os.path.join(top, *parts)

    def back(self, path: str) -> str:
        """Undo `there`. A path outside the mirror stays as it is."""
        for anchor, name in self._drives.items():
            if Path(path).is_relative_to(top := os.path.join(self.base, name)):
                return str(anchor / Path(path).relative_to(top))
        return path

    def option(self, text: str) -> str:
        """Point an option at the copy of the file or folder that it names, if it names one."""
        path = os.path.normpath(os.path.expanduser(text))
        carried = path in self._carried and os.path.basename(path)
        return self.there(path) + text[len(text.rstrip("/")) :] if carried else text

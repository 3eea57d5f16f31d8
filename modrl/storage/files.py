"""Writing files so that a kill, a full disk or a second writer loses nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from modrl.errors import InputError, RunError

BUSY_SECONDS = 5.0
"""How long to wait for a reader. On Windows, a file that is open cannot be replaced."""
_LOCK = ".lock"
_PARTIAL = ".partial"


@contextmanager
def replacing(path: Path, draft: Path, patience: float = BUSY_SECONDS) -> Iterator[Path]:
    """Let the block write `draft`, which takes the place of `path` only once it is whole and on the disk."""
    try:
        draft.unlink(missing_ok=True)  # It could be a link to another file.
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        _replace(draft, path, time.monotonic() + patience)
        _sync_folder(path.parent)
    except OSError as error:
        raise RunError(f"{path}: cannot write: {error.strerror}. Any earlier version is intact.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(draft: Path, path: Path, deadline: float) -> None:
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(0.02)
    return os.replace(draft, path)


def _sync_folder(folder: Path) -> None:
    """Put a new name on the disk. Windows and some network disks cannot sync a folder."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def atomic(path: Path, patience: float = BUSY_SECONDS) -> Iterator[IO[bytes]]:
    """Open a file to replace `path`, in a locked folder. The next write clears what a killed one leaves."""
    with replacing(path, path.with_name(path.name + _PARTIAL), patience) as draft, draft.open("wb") as file:
        yield file


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create a folder if need be, and keep other processes from writing it. A killed process lets go."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another process is writing here. Wait, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write here: {error.strerror}. Choose another folder.") from None
    try:
        yield
    finally:
        lock.release()

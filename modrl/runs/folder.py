"""The run folder on disk. docs/runs.md describes the format."""

import csv
import io
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from modrl import __version__
from modrl.config.reading import Config
from modrl.errors import InputError, RunError

FORMAT = 1
CHECKPOINT = "agent.npz"
_LOCK = ".lock"
_PARTIAL = ".partial"


class Header(msgspec.Struct, kw_only=True):
    """All of a checkpoint that is not the learner's arrays."""

    format: int = FORMAT
    modrl: str = __version__
    config: Config
    embedded: dict[str, Any]
    features: list[str]
    buttons: dict[str, int]
    seed: int
    steps: int
    metrics: list[dict[str, int | float | None]]


@contextmanager
def replacing(path: Path, draft: Path) -> Iterator[Path]:
    """Let the block write `draft`, which takes the place of `path` only once it is whole and on the disk."""
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise RunError(f"{path}: cannot write: {error.strerror}. Any earlier version is intact.") from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """Open a file to replace `path`, in a locked folder. The next write clears what a killed one leaves."""
    with replacing(path, path.with_name(path.name + _PARTIAL)) as draft, draft.open("wb") as file:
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


@contextmanager
def claim(folder: Path, *, fresh: bool) -> Iterator[None]:
    """Lock a run's folder. Refuse one with files that saving would destroy, and if `fresh`, any run."""
    with locked(folder):
        if (folder / CHECKPOINT).exists():
            if fresh:
                raise InputError(
                    f"{folder}: there is a run here already. Choose another folder, or add --resume."
                )
        elif taken := [name for name in ("config.json", "metrics.csv") if (folder / name).exists()]:
            raise InputError(f"{folder}: a run would overwrite its {taken[0]}. Choose another folder.")
        yield


def new_folder(parent: Path, name: str) -> Path:
    """Create and return the first of `name-1`, `name-2`, ... that does not exist."""
    stem = "".join(character if character.isalnum() else "-" for character in name).strip("-")[:80]
    for number in count(1):
        folder = parent / f"{stem or 'run'}-{number}"
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            if not os.path.lexists(folder):
                raise InputError(f"{parent}: cannot write here: {error.strerror}. Choose --out.") from None
        else:
            break
    return folder


def write(folder: Path, header: Header, arrays: Mapping[str, np.ndarray]) -> None:
    """Write the checkpoint, which alone is the run, and then copies of two parts for people to read."""
    members: dict[str, Any] = {"header": np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays}
    with atomic(folder / CHECKPOINT) as file:
        np.savez(file, allow_pickle=False, **members)
    with atomic(folder / "config.json") as file:
        file.write(msgspec.json.format(msgspec.json.encode(header.config)) + b"\n")
    table = io.StringIO()
    writer = csv.DictWriter(table, list({key: None for row in header.metrics for key in row}) or ["steps"])
    writer.writeheader()
    writer.writerows(header.metrics)
    with atomic(folder / "metrics.csv") as file:
        file.write(table.getvalue().encode())


def read(folder: Path) -> tuple[Header, dict[str, np.ndarray]]:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise InputError(f"{folder}: there is no run here. Give the folder that `modrl train` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
        fields = msgspec.json.decode(arrays.pop("header").tobytes(), type=dict)
        if fields["format"] <= FORMAT:
            return msgspec.convert(fields, Header), arrays
    except PermissionError:
        raise InputError(f"{path}: permission denied. Make the file readable.") from None
    except _DAMAGE as error:
        raise damaged(folder, error) from None
    raise InputError(
        f"{folder}: this run has format {fields['format']}, and modrl {__version__} reads up to {FORMAT}. "
        "Upgrade modrl."
    )


_DAMAGE = (zipfile.BadZipFile, zlib.error, msgspec.MsgspecError, OSError, EOFError, MemoryError)
_DAMAGE += (KeyError, TypeError, ValueError, RuntimeError)  # type: ignore[assignment]


def damaged(folder: Path, cause: Exception) -> InputError:
    return InputError(f"{folder / CHECKPOINT}: this run is damaged ({cause}). Copy it again, or train anew.")

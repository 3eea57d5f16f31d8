"""The run folder on disk. docs/runs.md describes the format."""

import csv
import io
import os
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from modrl import __version__
from modrl.config.copies import copy_of
from modrl.errors import InputError, RunError
from modrl.settings import plain
from modrl.storage.files import atomic, locked
from modrl.storage.header import FORMAT, Header, from_fields, savable, to_json
from modrl.storage.migrations import migrate
from modrl.usercode.sealing import CHECKPOINT

Fingerprint = tuple[tuple[str, int], ...] | None


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Lock a run's folder. Refuse one that holds no run, but files that saving would destroy."""
    with locked(folder):
        taken = [name for name in ("config.json", "metrics.csv") if (folder / name).exists()]
        if taken and not holds_run(folder):
            raise InputError(f"{folder}: a run would overwrite its {taken[0]}. Choose another folder.")
        yield


def holds_run(folder: Path) -> bool:
    return os.path.lexists(folder / CHECKPOINT)


def fingerprint(folder: Path) -> Fingerprint:
    """Return the checksums that tell a folder's checkpoint from any other, or None if there is none."""
    try:
        with zipfile.ZipFile(folder / CHECKPOINT) as archive:
            return tuple((member.filename, member.CRC) for member in archive.infolist())
    except _DAMAGE:
        return () if holds_run(folder) else None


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
    nearby = {module: _path_from(folder, place) for module, place in header.config.places.items()}
    members: dict[str, Any] = {"header": np.frombuffer(to_json(replace(header, nearby=nearby)), np.uint8)}
    with atomic(folder / CHECKPOINT) as file:
        np.savez(file, allow_pickle=False, **members, **arrays)
    table = io.StringIO()
    writer = csv.DictWriter(table, list({key: None for row in header.metrics for key in row}) or ["steps"])
    writer.writeheader()
    writer.writerows(header.metrics)
    config = copy_of(plain(savable(header.config)))
    for name, content in {"config.json": config, "metrics.csv": table.getvalue().encode()}.items():
        try:
            with atomic(folder / name, patience=0.1) as file:
                file.write(content)
        except RunError as error:  # As when a spreadsheet has it open.
            warnings.warn(f"{error} The run itself is saved.", stacklevel=1)


def _path_from(folder: Path, place: str) -> str:
    try:
        return Path(os.path.relpath(place, folder.resolve())).as_posix()
    except ValueError:  # They are on different drives.
        return place


def read(folder: Path, *, header_only: bool = False) -> tuple[Header, dict[str, np.ndarray]]:
    """Read a run of any format up to the present one."""
    path = folder / CHECKPOINT
    if not os.path.isfile(path):
        raise InputError(f"{folder}: there is no run here. Give the folder that `modrl train` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in (["header.npy"] if header_only else archive.namelist())
            }
        fields = msgspec.json.decode(arrays.pop("header").tobytes(), type=dict)
        if fields["format"] <= FORMAT:
            migrate(fields, arrays)
            return from_fields(fields), arrays
    except PermissionError:
        raise InputError(f"{path}: permission denied. Make the file readable.") from None
    except _DAMAGE as error:
        raise damaged(folder, error) from None
    raise InputError(
        f"{folder}: this run has format {fields['format']}, and modrl {__version__} reads up to {FORMAT}. "
        "Upgrade modrl."
    )


_DAMAGE: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, msgspec.MsgspecError, OSError)
_DAMAGE += (SyntaxError, tokenize.TokenError)  # From an array's own header.
_DAMAGE += (EOFError, MemoryError, AttributeError, LookupError, TypeError, ValueError, RuntimeError)


def damaged(folder: Path, cause: Exception) -> InputError:
    return InputError(f"{folder / CHECKPOINT}: this run is damaged ({cause}). Copy it again, or train anew.")

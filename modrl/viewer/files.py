"""Naming and writing the pictures that commands save."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from modrl.errors import InputError
from modrl.storage.files import replacing


def check_target(path: Path, formats: Sequence[str]) -> None:
    """Refuse, before any work, a file name that cannot be written."""
    if path.suffix.lower() not in formats:
        raise InputError(f"{path}: the name must end in {' or '.join(formats)}.")
    if os.path.isdir(path):
        raise InputError(f"{path}: this is a folder. Give a file's name.")


def unused_name(folder: Path, stem: str, suffix: str) -> Path:
    """Return the first of `stem-1`, `stem-2`, ... that is free, in the current folder if need be."""
    folder = folder if os.access(folder, os.W_OK) else Path()
    return next(path for n in count(1) if not os.path.lexists(path := folder / f"{stem}-{n}{suffix}"))


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a name in a scratch folder. What is written there replaces `path` once the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".modrl-", dir=path.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot write here: {error.strerror}. Choose another place.") from None
    with scratch as folder, replacing(path, Path(folder, "draft" + path.suffix.lower())) as draft:
        yield draft

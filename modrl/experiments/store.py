"""An experiment's folder. Each finished job is one file in `jobs`, named by its identity."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from modrl.errors import InputError
from modrl.experiments.jobs import Job, Outcome
from modrl.storage.files import atomic, locked

PLOT = re.compile(r"curves-\d+\.png")
_OUTPUTS = re.compile(rf"jobs|results\.csv|summary\.csv|report\.html|{PLOT.pattern}", re.IGNORECASE)
_MARK = ".modrl-bench"


class Store:
    def __init__(self, folder: Path) -> None:
        """Take a folder, unless it holds someone else's files under the names that `bench` writes."""
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / _MARK).exists():
                if taken := sorted(path.name for path in folder.iterdir() if _OUTPUTS.fullmatch(path.name)):
                    raise InputError(f"{folder}: bench would overwrite its {taken[0]}. Choose another --out.")
                (folder / _MARK).touch()
        except OSError as error:
            raise InputError(
                f"{folder}: cannot write here: {error.strerror}. Choose another --out."
            ) from None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep other processes from running jobs here. They may still report on those that have finished."""
        with locked(self.folder / "jobs"):
            yield

    def read(self, job: Job) -> Outcome | None:
        """Return a job's outcome. One that is missing or damaged counts as not run."""
        try:
            outcome = msgspec.json.decode(self._path(job).read_bytes(), type=Outcome)
        except (OSError, msgspec.DecodeError):
            return None
        return outcome if outcome.curve else None

    def write(self, job: Job, outcome: Outcome) -> None:
        with atomic(self._path(job)) as file:
            file.write(msgspec.json.encode(outcome))

    def _path(self, job: Job) -> Path:
        return self.folder / "jobs" / f"{job.key}.json"

"""An experiment's folder.

Each finished job is one file in `jobs`, named by its identity. It points to the list of what it read, in
`.inputs`, which it shares with every job that read the same.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from modrl.errors import InputError
from modrl.experiments.inputs import Inputs
from modrl.experiments.jobs import Job, Outcome
from modrl.storage.files import atomic, locked
from modrl.usercode.reads import digest, digest_of

PLOT = re.compile(r"curves-\d+\.png")
_OUTPUTS = re.compile(rf"jobs|results\.csv|summary\.csv|report\.html|{PLOT.pattern}", re.IGNORECASE)
MARK = ".modrl-bench"


class Store:
    def __init__(self, folder: Path) -> None:
        """Take a folder, unless it holds someone else's files under the names that `bench` writes."""
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / MARK).exists():
                if taken := sorted(path.name for path in folder.iterdir() if _OUTPUTS.fullmatch(path.name)):
                    raise InputError(f"{folder}: bench would overwrite its {taken[0]}. Choose another --out.")
                (folder / MARK).touch()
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

    def inputs(self, name: str) -> Inputs | None:
        """Return what a job read. Unlike msgspec, `json` takes file names that are not valid Unicode."""
        try:
            return msgspec.convert(
                json.loads((self.folder / ".inputs" / f"{name}.json").read_bytes()), Inputs
            )
        except (OSError, ValueError, msgspec.ValidationError):
            return None

    def written(self) -> set[str]:
        """Return what the games have written themselves, where a job may have taken it for an input."""
        found = (self.inputs(path.stem) for path in self.folder.glob(".inputs/*.json"))
        return {path for inputs in found if inputs for path in inputs.written}

    def write(self, job: Job, outcome: Outcome, inputs: Inputs) -> None:
        listed = json.dumps(msgspec.to_builtins(inputs), sort_keys=True).encode()
        path = self.folder / ".inputs" / f"{digest_of(listed)[:24]}.json"
        if digest(path) != digest_of(listed):
            path.parent.mkdir(exist_ok=True)
            with atomic(path) as file:
                file.write(listed)
        with atomic(self._path(job)) as file:
            file.write(msgspec.json.encode(replace(outcome, inputs=path.stem)))

    def discard(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self._path(job).unlink(missing_ok=True)

    def _path(self, job: Job) -> Path:
        return self.folder / "jobs" / f"{job.key}.json"

"""The process in which a Dask worker runs jobs.

There a job has the current folder and the global random generators to itself, and can be stopped.
"""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import IO, Any

from filelock import FileLock
from msgspec.structs import replace

from modrl.config.paths import with_sources, with_texts
from modrl.experiments.cargo import Cargo, Mirror
from modrl.experiments.inputs import Inputs
from modrl.experiments.jobs import Failure, Job, Outcome, attempt, compile_for
from modrl.experiments.packages import Fingerprint, difference, loaded_packages
from modrl.usercode.reads import digest_of

IDLE_SECONDS = 60
_compiled: set[object] = set()


@dataclass(frozen=True)
class Shipment:
    """What all the jobs of one round on a cluster share."""

    name: str
    cargo: Cargo
    cwd: str
    paths: list[str]
    """The folders in which `import` finds the user's modules."""
    packages: dict[str, Fingerprint]


class Helper:
    """A Dask worker's side of the process."""

    def __init__(self, shipment: Shipment) -> None:
        self.name = shipment.name
        self._folder = tempfile.TemporaryDirectory(prefix="modrl-", ignore_cleanup_errors=True)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self._outcomes = _inbox(self.process.stdout, self._clean_up)
        self._send((self._folder.name, shipment))

    def run(self, job: Job, cancelled: Callable[[], bool]) -> Outcome | Failure | None:
        """Return a job's outcome, or None if the process has ended."""
        self._send(job)
        while not cancelled():
            with suppress(queue.Empty):
                return self._outcomes.get(timeout=0.2)
        self.stop()
        return None

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _send(self, message: object) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # `run` reports a process that has ended.
            _post(self.process.stdin, message)

    def _clean_up(self) -> None:
        with suppress(OSError), self.process:
            self._folder.cleanup()


def _post(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream)
    stream.flush()


def _inbox(stream: Any, ended: Callable[[], None]) -> "queue.SimpleQueue[Any]":
    """Return a queue of a stream's messages. At its end, call `ended` and add None."""
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    messages.put(pickle.load(stream))
        finally:
            ended()
            messages.put(None)

    threading.Thread(target=listen, daemon=True).start()
    return messages


def serve() -> None:
    """Run jobs until the worker is gone, or has had none to give for a while."""
    jobs, outcomes = _inbox(os.fdopen(os.dup(0), "rb"), lambda: os._exit(0)), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    folder, shipment = jobs.get()
    mirror = Mirror(folder, shipment.cargo)
    os.chdir(mirror.there(shipment.cwd))
    sys.path[:0] = map(mirror.there, shipment.paths)
    with suppress(queue.Empty):
        while True:
            _post(outcomes, _run(jobs.get(timeout=IDLE_SECONDS), shipment, mirror))


def _run(job: Job, shipment: Shipment, mirror: Mirror) -> Outcome | Failure:
    config, evaluation = job.recipe.config, job.recipe.evaluation
    places = {module: mirror.there(folder) for module, folder in config.places.items()}
    recipe = changed(
        job.recipe,
        config=replace(
            config,
            options=with_texts(config.options, mirror.option),
            places=places,
            modules=with_sources(config.modules, mirror.there),
        ),
        evaluation=replace(evaluation, options=with_texts(evaluation.options, mirror.option)),
        named=[mirror.there(path) for path in job.recipe.named],
    )
    if recipe.kind not in _compiled:
        # Workers on one machine take turns, so that the first compiles and the rest read its cache.
        owner = digest_of(os.fsencode(os.path.expanduser("~")))[:8]
        with suppress(OSError), FileLock(Path(tempfile.gettempdir(), f"modrl-{owner}.lock")):
            compile_for(recipe)
        _compiled.add(recipe.kind)
    if refusal := refuse(loaded_packages(), shipment.packages.get):
        return refusal
    outcome = attempt(Job(recipe, job.seed), lambda done: None)
    if isinstance(read := outcome.inputs, Inputs):
        read.files = {mirror.back(path): known for path, known in read.files.items()}
        read.listings = {mirror.back(path): names for path, names in read.listings.items()}
        read.written = [mirror.back(path) for path in read.written]
    return outcome


def refuse(theirs: dict[str, Fingerprint], ours: Callable[[str], Fingerprint | None]) -> Failure | None:
    """Turn down a worker that has another release, or other files, of a package that both machines have."""
    found = [text for name in theirs if (own := ours(name)) and (text := difference(name, own, theirs[name]))]
    advice = "Install on every worker just what is installed here."
    return Failure(f"on a worker, {'; '.join(found)}. {advice}") if found else None

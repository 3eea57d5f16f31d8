"""Running jobs on a Dask cluster. A job carries all that it needs, and its outcome comes back by wire."""

import logging
import os
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from pathlib import Path
from typing import Any

from modrl import __version__
from modrl.config.paths import texts_in
from modrl.errors import InputError, RunError
from modrl.experiments.cargo import Cargo
from modrl.experiments.inputs import Checker, Inputs
from modrl.experiments.jobs import Failure, Job, Outcome, Recipe
from modrl.experiments.packages import fingerprint, loaded_packages, spec_of
from modrl.experiments.pool import death
from modrl.experiments.remote import Helper, Shipment, refuse
from modrl.experiments.worlds import world
from modrl.usercode.places import location
from modrl.usercode.reads import digest, digest_of

CONNECT_SECONDS = 10
TRIES = 3
_helpers: dict[int, Helper] = {}
"""On a worker, that of each thread."""


def run_on_cluster(
    jobs: Sequence[Job], address: str, out: Path, begin: Callable[[], None]
) -> Generator[tuple[Job, Outcome | Failure], None, None]:
    """Yield each job as it ends. Dask gives the job of a worker that dies to another.

    `begin` is called once the scheduler has answered.
    When a job turns out to read a file that was left behind, the unfinished jobs go out again with it.
    """
    cargo, paths = _pack(list({job.recipe.digest: job.recipe for job in jobs}.values()))
    unfinished = {job.key: job for job in jobs}
    asked: set[str] = set()
    with _connect(address) as client:
        begin()
        while unfinished:
            shipment = Shipment(uuid.uuid4().hex, cargo, os.getcwd(), paths, loaded_packages())
            with closing(_round(client, list(unfinished.values()), shipment, address)) as outcomes:
                for job, outcome in outcomes:
                    unlike = _unlike_here(outcome, cargo, out)
                    if wanted := [p for p in unlike if p not in asked and os.path.exists(p)]:
                        asked.update(wanted)
                        _add(cargo, wanted)
                        break
                    del unfinished[job.key]
                    yield job, _vetted(outcome, unlike)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. In the clone, run: pip install ".[cluster]"') from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs what is reported here.
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: {error}. Give the address that `dask scheduler` prints."
        ) from None


def _pack(recipes: Sequence[Recipe]) -> tuple[Cargo, list[str]]:
    """Return the files that jobs are known to read with those around them, and where modules are found."""
    cargo, folders, paths = Cargo(folders={os.getcwd()}), [], []
    for recipe in recipes:
        code = world(recipe.world)
        for path in (*recipe.read, *recipe.named, *code.files):
            cargo.require(path)
        tops = [location(spec_of(module)) for name, module in code.modules.items() if "." not in name]
        paths += [str(top.parent) for top in tops if top]
        texts = map(os.path.expanduser, texts_in([recipe.config.options, recipe.evaluation.options]))
        folders += [os.path.abspath(text) for text in texts if os.path.isdir(text) and text.strip("/")]
        folders += [*code.listings, *(str(top) for top in tops if top and top.is_dir())]
        folders += [*recipe.config.places.values(), *[os.getcwd()] * bool(recipe.config.places)]
    cargo.offer([*folders, *paths])
    return cargo, list(dict.fromkeys(paths))


def _add(cargo: Cargo, paths: Sequence[str]) -> None:
    """Add files and folders that a job missed, and their neighbours, which it may well read next."""
    for path in paths:
        cargo.require(path)
    cargo.offer(path if os.path.isdir(path) else os.path.dirname(path) for path in paths)


def _round(
    client: Any, jobs: Sequence[Job], shipment: Shipment, address: str
) -> Generator[tuple[Job, Outcome | Failure], None, None]:
    from distributed import KilledWorker, as_completed

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_keep, shipment, key=f"modrl-files-{shipment.name}")
    futures = {
        client.submit(
            _work, job, shared, __version__, key=f"modrl-{job.key}-{shipment.name}", priority=-n
        ): job
        for n, job in enumerate(jobs)
    }
    try:
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Failure("every worker that tried it died. Their logs give the cause.")
            except CancelledError:
                raise RunError(f"{address}: the scheduler is gone. Run again to carry on.") from None
            except Exception as error:
                outcome = Failure(f"a worker could not start it: {type(error).__name__}: {error}")
            yield futures[future], outcome
    finally:
        for future in (*futures, shared):
            future.release()


def _unlike_here(outcome: Outcome | Failure, cargo: Cargo, out: Path) -> list[str]:
    """Return what a job found otherwise than it is here. An edit here since it was sent does not count."""
    if not isinstance(read := outcome.inputs, Inputs):
        return []
    read.root = read.cwd = os.getcwd()
    for path in [path for path in read.files if ".cache" in Path(path).parts and not digest(path)]:
        del read.files[path]  # A library's cache in the worker's own home.
    return [
        path
        for path in Checker(read.root, out).changed(read)
        if path not in cargo.files or digest_of(cargo.files[path]) != read.files.get(path)
    ]


def _vetted(outcome: Outcome | Failure, unlike: Sequence[str]) -> Outcome | Failure:
    """Turn down an outcome that this machine's files and packages would not have given."""
    if not isinstance(read := outcome.inputs, Inputs):
        return outcome
    if files := [path for path in unlike if path in read.files]:
        return Failure(
            f"on a worker, {files[0]} is not as it is here, and the game opens it by that full path. "
            "Name it in an option, or by a path from the game's own file."
        )
    # What only the worker has can only be an optional import of some library.
    read.packages = {name: theirs for name, theirs in read.packages.items() if fingerprint(name)}
    return refuse(read.packages, fingerprint) or outcome


def _keep(shipment: Shipment) -> Shipment:
    """As a task's result, the files reach each worker once, also one that joins late."""
    return shipment


def _work(job: Job, shipment: Shipment, version: str) -> Outcome | Failure:
    from distributed import get_worker

    if version != __version__:
        return Failure(f"a worker has modrl {__version__}. Install {version} on every worker.")
    worker, thread = get_worker(), threading.get_ident()
    task = worker.state.tasks[worker.get_current_task()]

    def cancelled() -> bool:
        return task.state == "cancelled" or worker.status.name in ("closing", "closed")

    for _ in range(TRIES):
        helper = _helpers.get(thread)
        if not helper or helper.name != shipment.name or helper.process.poll() is not None:
            if helper:
                helper.stop()
            helper = _helpers[thread] = Helper(shipment)
        if outcome := helper.run(job, cancelled):
            return outcome
        if cancelled():
            break
    return death(_helpers[thread].process.wait(), "give workers more")

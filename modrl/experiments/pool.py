"""Running jobs in processes on this machine.

`concurrent.futures` would not do: there a worker that crashes takes every other job with it, and a
running job cannot be stopped.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from modrl.experiments.jobs import Failure, Job, Outcome, attempt, compile_for
from modrl.interrupts import deferred_stop

# A forked worker inherits the compiled code. Elsewhere, forking is unsafe, and workers read the disk cache.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


class _Worker:
    job: Job

    def __init__(self) -> None:
        self.pipe, theirs = _CONTEXT.Pipe()
        self.share = _CONTEXT.RawValue("d")
        self.process = _CONTEXT.Process(target=_serve, args=(theirs, self.share))
        self.process.start()
        theirs.close()

    def give(self, job: Job) -> None:
        self.job, self.share.value = job, 0.0
        with suppress(OSError):  # `take` reports a worker that has died.
            self.pipe.send(job)

    def take(self) -> Outcome | Failure:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
        code = self.process.exitcode
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return Failure(f"its process died ({cause}). If memory ran out, use fewer --jobs.")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run_here(
    jobs: Sequence[Job], processes: int, progress: Callable[[float], None]
) -> Generator[tuple[Job, Outcome | Failure], None, None]:
    """Start jobs in order, and yield each as it ends. `progress` gets the running jobs' shares, summed."""
    configs = {job.recipe.digest: job.recipe for job in jobs}.values()
    kinds = {(r.config.game, r.config.learner.get("kind"), r.config.gate.get("kind")): r for r in configs}
    for recipe in kinds.values():
        compile_for(recipe)
    waiting = deque(jobs)
    workers: list[_Worker] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < processes:
                with deferred_stop():  # A worker that missed the list would never be stopped.
                    workers.append(_Worker())
                workers[-1].give(waiting.popleft())
            ready = wait([worker.pipe for worker in workers], timeout=0.2)
            for worker in [worker for worker in workers if worker.pipe in ready]:
                ended = worker.job, worker.take()
                if waiting and worker.process.is_alive():
                    worker.give(waiting.popleft())
                else:
                    worker.stop()
                    workers.remove(worker)
                yield ended
            progress(sum(worker.share.value for worker in workers))
    finally:
        for worker in workers:
            worker.stop()


def _serve(pipe: Connection, share: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(2, 1)
    # The inherited streams may belong to the progress bar, whose thread did not come along.
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="replace", closefd=False)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(attempt(pipe.recv(), lambda done: setattr(share, "value", done)))


def _die_with_parent() -> None:
    _CONTEXT.parent_process().join()
    os._exit(1)

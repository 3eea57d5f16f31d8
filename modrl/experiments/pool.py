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

from modrl.errors import InputError
from modrl.experiments.jobs import Failure, Job, Outcome, attempt, compile_for
from modrl.interrupts import deferred_stop

# A forked worker inherits the compiled code. Elsewhere, forking is unsafe, and workers read the disk cache.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
_NAME = "modrl-bench-worker"
_UNGUARDED = 86
"""The exit status of a worker whose import of the user's script went on to start an experiment."""


def leave_if_worker() -> None:
    """End a worker that, in importing the user's script, is about to run the whole experiment again."""
    if multiprocessing.current_process().name == _NAME:
        os._exit(_UNGUARDED)


def death(status: int, more_memory: str) -> Failure:
    """Describe the end of a job's process. Only SIGKILL is how a system takes memory back."""
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    if status == -getattr(signal, "SIGKILL", 9):
        return Failure(f"its process died ({cause}). If memory ran out, {more_memory}.")
    return Failure(f"its process died ({cause}). To find the cause, train this config with `modrl train`.")


class _Worker:
    job: Job

    def __init__(self) -> None:
        self.pipe, theirs = _CONTEXT.Pipe()
        self.share = _CONTEXT.RawValue("d")
        self.started = _CONTEXT.RawValue("b")
        self.process = _CONTEXT.Process(target=_serve, args=(theirs, self.share, self.started), name=_NAME)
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
        status = self.process.exitcode
        if status >= 0 and not self.started.value:
            script = getattr(sys.modules["__main__"], "__file__", "the script")
            result = "calls bench again" if status == _UNGUARDED else f"ended it with exit status {status}"
            raise InputError(
                f"{script}: on this system each worker imports the script, and that {result}. "
                'Put its work, with the call of bench, under `if __name__ == "__main__":`.'
            )
        return death(status, "use fewer --jobs")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run_here(
    jobs: Sequence[Job], processes: int, progress: Callable[[float], None]
) -> Generator[tuple[Job, Outcome | Failure], None, None]:
    """Start jobs in order, and yield each as it ends. `progress` gets the running jobs' shares, summed."""
    for recipe in {job.recipe.kind: job.recipe for job in jobs}.values():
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
        for worker in workers:  # All at once, in case a second Ctrl-C cuts the waiting short.
            worker.process.kill()
        for worker in workers:
            worker.stop()


def _serve(pipe: Connection, share: Any, started: Any) -> None:
    started.value = 1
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

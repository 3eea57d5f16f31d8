"""Keeping compiled work interruptible. A kernel ignores signals, so it runs in short slices."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(KeyboardInterrupt):
    """Raised in place of KeyboardInterrupt when the signal was SIGTERM."""

    status = 1


class Pace:
    """Chooses how many steps make a slice of about `seconds`."""

    def __init__(self, seconds: float = 0.05) -> None:
        self.seconds = seconds
        self.steps = 8

    @contextmanager
    def slice(self, most: int) -> Iterator[int]:
        """Yield the number of steps to take, at most `most`, and learn from the time that they took."""
        steps, started = min(self.steps, most), time.perf_counter()
        yield steps
        fitting = steps * self.seconds / max(time.perf_counter() - started, 1e-9)
        if steps == self.steps or fitting < steps:
            self.steps = max(1, int(min(fitting, 4 * steps)))


_stops: list[threading.Event] = []


def stop_requested() -> bool:
    """Return whether a signal is waiting for a `deferred_stop` block to finish."""
    return any(stop.is_set() for stop in _stops)


@contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into an event for the block to watch, and raise when it has finished.

    A second signal raises at once. Outside the main thread, signals are not this code's to handle.
    """
    stop, received = threading.Event(), []

    def note(number: int, frame: object) -> None:
        received.append(Terminated() if number == signal.SIGTERM else KeyboardInterrupt())
        if stop.is_set():
            raise received[-1]
        stop.set()

    numbers = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, note) for number in numbers}
    _stops.append(stop)
    try:
        yield stop
    finally:
        _stops.remove(stop)
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise received[0]

"""Keeping work interruptible by Ctrl-C and SIGTERM.

Compiled code ignores signals, so it runs in short slices. If a game never ends its step, no slice ends
either, and then a watchdog thread ends the process.
"""

import _thread
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

GRACE_SECONDS = 5.0
"""How long work may take to stop after a signal, unless it is saving."""
_LAST_SECONDS = 0.7
_USUAL: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Terminated(KeyboardInterrupt):
    """Raised in place of KeyboardInterrupt when the signal was SIGTERM."""

    status = 1


class Pace:
    """Chooses how many steps make a slice of about `seconds`."""

    def __init__(self, seconds: float = 0.05) -> None:
        self.seconds = seconds
        self.steps = 1

    @contextmanager
    def slice(self, most: int) -> Iterator[int]:
        """Yield the number of steps to take, at most `most`, and learn from the time that they took."""
        steps, started = min(self.steps, most), time.perf_counter()
        yield steps
        fitting = steps * self.seconds / max(time.perf_counter() - started, 1e-9)
        if steps == self.steps or fitting < steps:
            self.steps = max(1, int(min(fitting, 4 * steps)))


@dataclass
class Watch:
    """The state of the main thread's outermost `stoppable` block."""

    received: list[KeyboardInterrupt] = field(default_factory=list)
    deferred: threading.Event | None = None
    saving: bool = False
    over: bool = False

    def note(self, number: int, frame: object) -> None:
        self.received.append(Terminated() if number == signal.SIGTERM else KeyboardInterrupt())
        if not self.deferred or self.deferred.is_set():
            raise self.received[-1]
        self.deferred.set()


_watches: list[Watch] = []


def _current() -> Watch | None:
    return _watches[0] if _watches and threading.current_thread() is threading.main_thread() else None


@contextmanager
def stoppable(*, insist: bool = False) -> Iterator[Watch]:
    """Have Ctrl-C and SIGTERM raise in the block, and end the process if the block does not then end.

    A signal that the program handles or ignores by itself is left to it, unless `insist`. Outside the main
    thread, signals are not this code's to handle.
    """
    if _watches or threading.current_thread() is not threading.main_thread():
        yield _current() or Watch()
        return
    watch = Watch()
    numbers = [number for number, usual in _USUAL.items() if insist or signal.getsignal(number) is usual]
    previous: dict[int, Any] = {}
    wakeup = signal.set_wakeup_fd(_watchdog(), warn_on_full_buffer=False)
    try:
        if wakeup != -1 or not numbers:  # An event loop is listening, or the signals are not ours.
            signal.set_wakeup_fd(wakeup)
        _watches.append(watch)
        previous = {number: signal.signal(number, watch.note) for number in numbers}
        yield watch
    finally:
        watch.over = True
        _watches.clear()
        signal.set_wakeup_fd(wakeup)
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


@contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into an event for the block to watch, and raise when it has finished.

    A second signal raises at once. Of nested blocks, the outermost raises.
    """
    with stoppable() as watch:
        if watch.deferred:
            yield watch.deferred
            return
        watch.deferred = stop = threading.Event()
        try:
            yield stop
        finally:
            watch.deferred = None
        if stop.is_set():
            raise watch.received[-1]


def stop_requested() -> bool:
    """Return whether a signal is waiting for this thread's `deferred_stop` block to finish."""
    return bool((watch := _current()) and watch.deferred and watch.deferred.is_set())


@contextmanager
def saving() -> Iterator[None]:
    """Let the block take as long as it needs. A first signal waits for it."""
    with stoppable() as watch, deferred_stop():
        watch.saving = True
        try:
            yield
        finally:
            watch.saving = False


@cache
def _watchdog() -> int:
    """Start the thread, and return the socket to which Python is to write each signal's number."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    threading.Thread(target=_stand_guard, args=(reader,), name="modrl watchdog", daemon=True).start()
    return writer.detach()


def _stand_guard(signals: socket.socket) -> None:
    while True:
        number, watches = signals.recv(1)[0], _watches[:]
        if number not in _USUAL or not watches or not _is_handled(number, watch := watches[0]):
            continue
        if _outlasts(watch, GRACE_SECONDS, signals) and watch.deferred:
            _thread.interrupt_main(signal.Signals(number))  # That is enough for a loop in Python.
        if _outlasts(watch, _LAST_SECONDS, signals):
            cursor = b"\x1b[?25h\n" * os.isatty(2)
            os.write(2, cursor + b"Stopped by force, as a step of the game did not end. ")
            os.write(2, b"Any earlier checkpoint is intact.\n")
            os._exit(1 if number == signal.SIGTERM else 130)


def _is_handled(number: int, watch: Watch) -> bool:
    return signal.getsignal(number) == watch.note


def _outlasts(watch: Watch, seconds: float, signals: socket.socket) -> bool:
    """Return whether a block goes on for this long, not counting saves. Another signal shortens the wait."""
    while seconds > 0 and not watch.over:
        if select.select([signals], [], [], 0.05)[0] and signals.recv(1)[0] in _USUAL:
            seconds = min(seconds, _LAST_SECONDS)
        seconds -= 0.05 * (not watch.saving)
    return not watch.over


def _forget_parent() -> None:
    """A forked process has no watchdog, and must not wake its parent's."""
    _watchdog.cache_clear()
    if _watches:
        signal.set_wakeup_fd(-1)
        for number, usual in _USUAL.items():
            if _is_handled(number, _watches[0]):
                signal.signal(number, usual)
        _watches.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)

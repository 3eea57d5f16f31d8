"""Sharing a user's instance among the sessions that play it."""

import threading
import weakref
from collections.abc import Callable
from typing import Any, Protocol

from modrl.adapters.gymnasium import simulator
from modrl.adapters.gymnasium.copying import duplicate, pickled
from modrl.adapters.gymnasium.layers import layers, parts
from modrl.errors import InputError

_PATIENCE_SECONDS = 5.0


class Borrower(Protocol):
    trains: bool

    def progress(self) -> object:
        """Return a value that changes with each step."""

    def vacate(self, copy: Any | None) -> None:
        """Give up the instance, and play on in a copy of it if there is one."""


class _Loan:
    """Who plays an instance now. Every agent that was given the instance shares this."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.returned = threading.Condition(self.lock)
        self.borrower: Callable[[], Borrower | None] = lambda: None
        self.thread = threading.current_thread()

    def progress_elsewhere(self) -> object:
        """Return the progress of another thread's scoring, which is worth waiting for, or else None."""
        borrower, elsewhere = self.borrower(), self.thread is not threading.current_thread()
        return borrower.progress() if borrower and elsewhere and not borrower.trains else None


_loans: "weakref.WeakValueDictionary[int, _Loan]" = weakref.WeakValueDictionary()


class Lender:
    """Lends a user's instance to training, and copies of it to everything else.

    An instance that cannot be copied goes to whoever asked last, once other threads have done scoring on
    it. Nothing is ever closed: the instance is the user's, and a copy may share a handle with it.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self._loan = _loans.setdefault(id(env.unwrapped), _Loan())

    def take(self, borrower: Borrower | None = None, drawing: bool = False) -> Any:
        """Return the instance or a copy. Without a borrower, it is for a short trial."""
        with self._loan.lock:
            # A copy's finalizer may close what the instance is about to train on.
            fragile = borrower is None and any(hasattr(type(part), "__del__") for _, part in parts(self.env))
            wanted = (borrower and borrower.trains) or (fragile and not self._loan.borrower())
            env = self._claim(borrower) if wanted or (copy := self._copy()) is None else copy
        if borrower is None and env is not self.env and env.unwrapped.render_mode == "human":
            env.unwrapped.render_mode = None
        if drawing:
            simulator.prepare_to_draw(env, follow=False)
        return env

    def _copy(self) -> Any | None:
        try:
            return duplicate(self.env)
        except InputError:
            return None

    def _claim(self, borrower: Borrower | None) -> Any:
        loan = self._loan
        while (progress := loan.progress_elsewhere()) is not None:
            if not loan.returned.wait(_PATIENCE_SECONDS) and progress == loan.progress_elsewhere():
                break
        if current := loan.borrower():
            current.vacate(self._copy())
        loan.borrower = weakref.ref(borrower) if borrower else lambda: None
        loan.thread = threading.current_thread()
        # Copying has listed the attributes, after which CPython reads them faster from a dict of their own.
        for layer in layers(self.env):
            layer.__dict__ = {name: value for name, value in vars(layer).items()}  # noqa: C416
        return self.env

    def recall(self) -> Any:
        """Return the instance itself, once nobody else is playing it."""
        with self._loan.lock:
            return self._claim(None)

    def release(self, env: Any, borrower: Borrower | None = None) -> None:
        if env is not self.env:
            simulator.finish_drawing(env, self.env)
        with self._loan.lock:
            if borrower is not None and borrower is self._loan.borrower():
                self._loan.borrower = lambda: None
                self._loan.returned.notify()

    def guard(self, env: Any, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Keep other threads from copying the instance while one of its methods is under way."""
        acquire, release = self._loan.lock.acquire, self._loan.lock.release

        def locked(argument: Any) -> Any:
            acquire()  # Quicker than `with`, on every step.
            try:
                return method(argument)
            finally:
                release()

        return locked if env is self.env else method

    def twin(self) -> "Lender":
        with self._loan.lock:
            return Lender(duplicate(self.env))

    def pickled(self) -> bytes:
        with self._loan.lock:
            return pickled(self.env)

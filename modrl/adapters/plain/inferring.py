"""Working out an observation space from the dicts that a plain game gives in a little play."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from gymnasium import spaces

from modrl.errors import GameError

MAX_WHOLE_SPAN = 64
"""Whole numbers that are seen to span more than this, such as pixels, are measures and not states."""
_NOT_NUMBERS = ("id", "box")


class Shape:
    """What has been seen at one place in the observations: numbers, a dict, or a list of objects."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.form: Any = None
        """The shape of its numbers, or `dict`, or `list`. None while it has been only an empty list."""
        self.entries: dict[Any, Shape] | None = None
        self.low, self.high, self.kinds = math.inf, -math.inf, set[str]()

    def see(self, value: Any, step: int) -> None:
        if isinstance(value, Mapping):
            self._settle(dict, value, step)
            self._see_entries(value, step)
        elif isinstance(value, list | tuple) and all(isinstance(item, Mapping) for item in value):
            self._settle(list, value, step)
            for item in value:
                self._see_entries(item, step)
        elif isinstance(value, Real | np.bool_):
            self._settle((), value, step)
            kind = "b" if isinstance(value, bool | np.bool_) else "i" if isinstance(value, Integral) else "f"
            self._widen(kind, value, value)
        else:
            numbers = self._numbers(value, step)
            self._settle(numbers.shape, value, step)
            self._widen(numbers.dtype.kind.replace("u", "i"), numbers.min(), numbers.max())

    def _numbers(self, value: Any, step: int) -> np.ndarray:
        try:
            if (numbers := np.asarray(value)).dtype.kind in "biuf" and numbers.size:
                return numbers
        except (TypeError, ValueError):
            pass
        raise GameError(
            f"{self.place} was {value!r:.80} at step {step}, which is not a number. Give a number, a list of "
            "numbers, a board as rows of one length, or for objects a list of dicts."
        )

    def _widen(self, kind: str, low: Any, high: Any) -> None:
        self.kinds.add(kind)
        self.low, self.high = min(self.low, low), max(self.high, high)

    def _settle(self, form: Any, value: Any, step: int) -> None:
        if self.form not in (None, form):
            raise GameError(
                f"{self.place} changed its form at step {step}, to {value!r:.80}. Keep a list of numbers at "
                "one length, and a board at one size. For things that come and go, give a list of dicts."
            )
        self.form = form

    def _see_entries(self, entries: Mapping[Any, Any], step: int) -> None:
        if self.entries is None:
            self.entries = {key: Shape(f"{self.place}[{key!r}]") for key in entries}
        if entries.keys() != self.entries.keys():
            key = next(
                key for key in [*entries, *self.entries] if key not in entries or key not in self.entries
            )
            raise GameError(
                f"{self.place}[{key!r}] {'appeared' if key in entries else 'vanished'} at step {step}. "
                "Give the same keys each time."
            )
        for key, value in entries.items():
            if not (self.form is list and key in _NOT_NUMBERS):
                self.entries[key].see(value, step)

    def unseen(self) -> list[str]:
        """Return the keys of the lists in which no object has been seen."""
        entries = (self.entries or {}).items()
        return [key for key, shape in entries if shape.form is list and shape.entries is None]

    def space(self, coded: Collection[Any] = ()) -> spaces.Space:
        """The entries in `coded` hold codes, which are whole however far apart they lie."""
        if self.form in (dict, list):
            inner = spaces.Dict(
                [(key, _entry(self, key, shape, key in coded)) for key, shape in (self.entries or {}).items()]
            )
            return inner if self.form is dict else spaces.Sequence(inner)
        if self.kinds == {"b"}:
            return spaces.MultiBinary(self.form) if self.form else spaces.Discrete(2)
        whole = "f" not in self.kinds and int(self.high) - int(self.low) <= MAX_WHOLE_SPAN
        return spaces.Box(-np.inf, np.inf, self.form, np.int64 if whole else np.float64)


def _entry(owner: Shape, key: Any, shape: Shape, coded: bool) -> spaces.Space:
    if coded:
        return spaces.Box(-np.inf, np.inf, shape.form, np.int64)
    if owner.form is list and key in _NOT_NUMBERS:
        return spaces.Box(-np.inf, np.inf, (4,) * (key == "box"), np.float64 if key == "box" else np.int64)
    return shape.space()

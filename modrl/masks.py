"""Which actions are legal now. An exchange holds the flags as `mask`, in the form that `masked` names.

A continuous button counts as having one value, which is always legal.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from modrl.compiled import Record, helper, out_of_line
from modrl.errors import InputError
from modrl.game import Button
from modrl.rng import below

UNKNOWN = -1
"""`act` was given no mask, so the agent goes by those that it met in training."""
NO_MASK = 0
BY_BUTTON = 1
"""A flag for each value of each button, one button after another."""
JOINT = 2
"""A flag for each action, with the last button as the lowest digit."""

KEY = "action_mask"
MAX_FLAGS = 2**15


@helper
def is_legal(exchange: Record, button: int, value: int) -> bool:
    """Return whether a mask leaves a button that value, with the buttons before it as they are now."""
    out_of_line()
    first, count = 0, 1
    if exchange.masked == BY_BUTTON:
        for other in range(button):
            first += exchange.sizes[other]
        return exchange.mask[first + value] != 0
    for other in range(exchange.button_count):
        size = exchange.sizes[other]
        held = 0 if other > button or size == 1 else value if other == button else exchange.buttons[other]
        first, count = first * size + held, count * size if other > button else 1
    while count and not exchange.mask[first + count - 1]:
        count -= 1
    return count > 0


@helper
def keep_legal(exchange: Record, at_random: bool) -> None:
    """Give each button in turn, if the mask rules out its value, the lowest legal one or a random one."""
    out_of_line()
    for button in range(exchange.button_count):
        size, held, count = exchange.sizes[button], exchange.buttons[button], 0
        if size == 1 or (0 <= held < size and is_legal(exchange, button, held)):
            continue
        for value in range(size):
            if is_legal(exchange, button, value):
                count += 1
                if count == 1 or (at_random and below(exchange.player_rng, count) == 0):
                    exchange.buttons[button] = value


class Mask:
    """Writes and reads the mask of one exchange."""

    def __init__(self, exchange: Record, buttons: Mapping[str, Button]) -> None:
        values = [None if button.span else int(button.values) for button in buttons.values()]
        self.sizes = sizes = [count or 1 for count in values]
        exchange.sizes[: len(sizes)], exchange.button_count = sizes, len(sizes)
        self._values, self._shape = values, tuple(count for count in values if count)
        self._spans = list(pairwise(accumulate(sizes, initial=0)))
        self._row = (sum(self._shape),)
        self._flags: Any = memoryview(exchange.mask)
        self.form: Any = np.asarray(exchange)["masked"].reshape(1).data
        """`form[0]` is NO_MASK, BY_BUTTON, JOINT or UNKNOWN."""
        self.held = NO_MASK, b""
        """The form and the flags that were last written."""

    def write(self, mask: Any) -> bool:
        """Take a mask in any form. Return whether it leaves an action, or raise InputError for a misfit."""
        form, flags = self._read(mask)
        if len(flags) > MAX_FLAGS:
            raise InputError(f"has {len(flags):,} flags, and the limit is {MAX_FLAGS:,}. Use fewer actions.")
        self._flags[: len(flags)] = flags
        self.form[0], self.held = form, (form, flags)
        if form == JOINT or len(self._spans) == 1:
            return 1 in flags
        return all(flags.find(1, *span) >= 0 for span in self._spans)

    def narrow(self, mask: Any) -> bool:
        """Like `write`, but keep illegal what is illegal now."""
        form, flags = self._read(mask)
        if (before := self.held) == (form, flags):
            return self.write(mask)
        if before[0] == form == BY_BUTTON:
            both = np.frombuffer(flags, bool) & np.frombuffer(before[1], bool)
            return self.write(tuple(both[slice(*span)] for span in self._spans))
        earlier = self.joint()
        self.write(mask)
        return self.write((earlier & self.joint()).reshape(self._shape))

    def joint(self) -> np.ndarray:
        """Return whether each action is legal, with an axis for each button."""
        flags, legal = np.frombuffer(self._flags, bool), np.ones(self.sizes, bool)
        if self.form[0] == JOINT:
            return flags[: legal.size].reshape(self.sizes).copy()
        for axis, span in enumerate(self._spans if self.form[0] == BY_BUTTON else ()):
            np.moveaxis(legal, axis, -1)[..., ~flags[slice(*span)]] = False
        return legal

    def by_button(self) -> list[np.ndarray]:
        """Return for each button whether each of its values is part of some legal action."""
        if self.form[0] == BY_BUTTON:
            return [np.array(self._flags[slice(*span)], bool) for span in self._spans]
        return [
            np.bincount(held, minlength=size) > 0
            for held, size in zip(self.joint().nonzero(), self.sizes, strict=True)
        ]

    def allows(self, buttons: Sequence[int]) -> bool:
        """Return whether these values of the buttons are legal."""
        held = [int(value) if size > 1 else 0 for value, size in zip(buttons, self.sizes, strict=True)]
        if self.form[0] == JOINT:
            return bool(self._flags[np.ravel_multi_index(held, self.sizes)])
        return self.form[0] != BY_BUTTON or all(
            self._flags[first + value] for (first, _), value in zip(self._spans, held, strict=True)
        )

    def _read(self, given: Any) -> tuple[int, bytes]:
        try:
            mask = given
            if type(mask) is not np.ndarray or mask.dtype.hasobject:
                if self._is_in_parts(mask):
                    return BY_BUTTON, b"".join(map(_part, mask, self._values))
                mask = np.asarray(mask)
            if mask.shape == self._shape:
                return JOINT, _flags(mask)
            by_rows = mask.ndim == 2 and (mask.shape[1],) * len(mask) in (self._shape, self._row)
            if mask.shape == self._row or by_rows:
                return BY_BUTTON, self._with_continuous(_flags(mask))
        except (TypeError, ValueError):
            pass
        shown = " ".join(repr(given).split())
        raise InputError(f"is {shown:.200}, which does not fit the actions. Give {self._forms()}.")

    def _is_in_parts(self, mask: Any) -> bool:
        """Lists within a list that have the shape of a joint mask are that, even for two on-off buttons."""
        if isinstance(mask, Mapping | str | bytes) or len(mask) != len(self._values):
            return False
        if all(isinstance(part, int | float | np.generic) for part in mask):
            return False
        nested = type(mask) is list and all(type(part) is list for part in mask)
        return not nested or len(set(map(len, mask))) > 1 or np.shape(mask) != self._shape

    def _with_continuous(self, flags: bytes) -> bytes:
        for (first, _), count in zip(self._spans, self._values, strict=True):
            flags = flags if count else flags[:first] + b"\1" + flags[first:]
        return flags

    def _forms(self) -> str:
        if not self._shape:
            return "no mask, as every button is continuous"
        flat = f"{self._row[0]:,} flags, each 0 or 1"
        joint = f", or an array of shape {self._shape}" * (math.prod(self._shape) <= MAX_FLAGS)
        return flat if len(self._shape) == 1 else f"{flat}, or a tuple of each button's flags{joint}"


def _part(part: Any, count: int | None) -> bytes:
    """Return one button's flags. None leaves all of its values legal."""
    if part is None:
        return b"\1" * (count or 1)
    if (flags := np.asarray(part)).shape != (count or 1,):
        raise ValueError
    return _flags(flags)


def _flags(mask: np.ndarray) -> bytes:
    """Return a byte for each flag. Other numbers are refused: they may be actions, or terms for logits."""
    flags = mask.tobytes() if mask.itemsize == 1 else mask.astype(bool).tobytes()
    if flags.strip(b"\0\1") or (mask.itemsize > 1 and mask.ravel().tolist() != list(flags)):
        raise ValueError
    return flags

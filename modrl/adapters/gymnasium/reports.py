"""What an environment reports in `info`: its signals, and how an episode has ended."""

import math
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from modrl.adapters.gymnasium.probing import Findings
from modrl.errors import GameError, InputError
from modrl.game import FAILED

MAX_CAUSES = 1000
"""Distinct texts of `info["failure"]`. Any further ones are counted together."""
MAX_FOUND = 400
_OTHER_CAUSES = "other causes"


class Signals:
    """The names in `info["signals"]` that the game publishes, and which of the rewarded are yet to come."""

    def __init__(
        self, found: Findings, stated: Iterable[str], rewarded: Mapping[str, str], taken: Collection[str]
    ) -> None:
        """`rewarded` gives the config's key for each name that it rewards. Those `taken` mean others."""
        seen = [name for name in found.signals or () if isinstance(name, str)]
        known = [name for name in dict.fromkeys([*stated, *sorted(seen)[:MAX_FOUND]]) if name not in taken]
        publishes = known or found.signals is not None or "signals" in found.words
        self.rewarded = [name for name in rewarded if name not in taken and publishes]
        for name in self.rewarded:
            if name not in [*known, *seen, *found.words] and (meant := _misspelt(name, [*known, *taken])):
                raise InputError(
                    f"{rewarded[name]}: unknown signal {name!r}. Did you mean {meant!r}? If it is only rare, "
                    f'add signals = ["{name}"] at the top of the config.'
                )
        self.names = list(dict.fromkeys([*known, *self.rewarded]))
        self.awaited = set(self.rewarded) - set(seen)

    def writer(self, signals: Any, first: int, when: Callable[[], str]) -> Callable[[Any], None]:
        """Return a function that writes `info["signals"]` to `signals`, whose own names start at `first`."""
        place_of, awaited = {name: first + i for i, name in enumerate(self.names)}.get, self.awaited

        def write(given: Any) -> None:
            name = value = None
            try:
                for name, value in given.items():
                    if value - value:  # Only a finite number gives 0.
                        raise ValueError
                    if value and (place := place_of(name)):
                        signals[place] = value
            except (AttributeError, TypeError, ValueError):
                write(_as_floats(given, when()))
            if awaited:
                awaited.difference_update(given)

        return write


def _as_floats(given: Any, when: str) -> dict[Any, float]:
    """Convert NumPy's booleans and arrays of one number, or else name the signal that is no number."""
    if not isinstance(given, Mapping):
        raise GameError(f'info["signals"] is {given!r:.80}{when}. Give a dict from names to numbers.')
    numbers = {}
    for name, value in given.items():
        number = value.item() if getattr(value, "size", None) == 1 else value
        if not (hasattr(number, "__float__") and not hasattr(number, "__len__") and math.isfinite(number)):
            raise GameError(f'info["signals"][{name!r}] is {value!r:.80}{when}. Give a finite number.')
        numbers[name] = float(number)
    return numbers


def _misspelt(name: str, known: list[str]) -> str | None:
    """Return the name that was probably meant. Names that differ only in their digits are a series."""
    others = [other for other in known if _letters(other) != _letters(name)]
    jumbled = [other for other in others if sorted(other.lower()) == sorted(name.lower())]
    return next(iter(get_close_matches(name, others, n=1, cutoff=0.75) or jumbled), None)


def _letters(name: str) -> str:
    return "".join(character for character in name if not character.isdigit())


class Endings:
    """Whether an environment can be cleared, and its causes of failure. Play may show more of both."""

    def __init__(self, clears: bool, causes: Iterable[Any]) -> None:
        self.clears = clears
        self.failures = list(dict.fromkeys(["terminated", *map(str, causes)]))[:MAX_CAUSES]
        self._adding = threading.Lock()

    def is_cleared(self, info: Mapping[str, Any], when: Callable[[], str]) -> bool:
        if (success := info.get("is_success")) is None:
            return False
        self.clears = True
        if isinstance(success, str) or getattr(success, "size", 1) != 1 or success != success:
            raise GameError(f'info["is_success"] is {success!r:.80}{when()}. Give True or False.')
        return bool(success)

    def status(self, info: Mapping[str, Any], otherwise: int) -> int:
        """Return the status of an episode that was not cleared."""
        given = info.get("failure")
        if given is None or given is False or not (cause := str(given)):
            return otherwise
        with self._adding:
            if cause not in self.failures and len(self.failures) > MAX_CAUSES:
                cause = _OTHER_CAUSES
                if cause not in self.failures:
                    warnings.warn(
                        f'info["failure"] has given over {MAX_CAUSES:,} different texts, so further ones '
                        f"count as {cause!r}. Leave numbers out of them.",
                        stacklevel=1,
                    )
            if cause not in self.failures:
                self.failures.append(cause)
            return FAILED + self.failures.index(cause)

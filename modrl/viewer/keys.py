"""Keys for the buttons to which a game has given none."""

import re
from collections.abc import Mapping

from modrl.game import Button
from modrl.modules.explain import resting_value

_DIRECTIONS = {"left": "left", "right": "right", "up": "up", "down": "down"}
_DIRECTIONS |= {"west": "left", "east": "right", "north": "up", "south": "down"}
_SPARE = "123456789abcdefghijklmosuvwxyz"
"""The letters N, P, Q, R and T belong to the window."""

Keys = Mapping[str, tuple[str, int]]


def at_rest(button: Button) -> int:
    """Return the value that a button has with no key held."""
    return resting_value(button) or 0


def complete(keys: Keys, buttons: Mapping[str, Button]) -> Keys:
    """Give each value a key, if there are enough: an arrow if its label names one, else a digit or letter.

    A button's value `at_rest` gets a key, so that the game waits for one at each step, only if the game has
    one button and no keys, and no label says what rest is.
    """
    found, bound = dict(keys), {tuple(target) for target in keys.values()}
    lone = len(buttons) == 1 and not keys
    missing = [
        (name, value)
        for name, button in buttons.items()
        if not button.span
        for value in range(min(button.values, 2 * len(_SPARE)))
        if (name, value) not in bound
        and (value != at_rest(button) or (lone and resting_value(button) is None))
    ]
    for name, value in list(missing):
        if (key := _arrow(buttons[name], value)) and key not in found:
            found[key] = name, value
            missing.remove((name, value))
    for name, value in missing:
        choices = [str(value)] * (lone and value < 10) + list(_SPARE)
        if not (key := next((key for key in choices if key not in found), None)):
            return keys
        found[key] = name, value
    return found


def _arrow(button: Button, value: int) -> str | None:
    label = button.labels[value] if value < len(button.labels) else ""
    named = [_DIRECTIONS[word] for word in re.findall("[a-z]+", label.lower()) if word in _DIRECTIONS]
    return named[0] if len(named) == 1 else None

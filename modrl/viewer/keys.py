"""Keys for the buttons to which a game has given none."""

import re
from collections.abc import Mapping

from modrl.game import Button
from modrl.modules.explain import rests

_DIRECTIONS = {"left": "left", "right": "right", "up": "up", "down": "down"}
_DIRECTIONS |= {"west": "left", "east": "right", "north": "up", "south": "down"}
_SPARE = "123456789abcdefghijklmosuvwxyz"
"""The letters N, P, Q, R and T belong to the window."""

Keys = Mapping[str, tuple[str, int]]


def complete(keys: Keys, buttons: Mapping[str, Button]) -> Keys:
    """Give each value a key, if there are enough: an arrow if its label names one, else a digit or letter.

    The value 0 is what a button has with no key held. It gets a key, so that the game waits for one at each
    step, only if the game has one button and no keys, and the label does not say that 0 is rest.
    """
    found, bound = dict(keys), {tuple(target) for target in keys.values()}
    lone = len(buttons) == 1 and not keys
    missing = [
        (name, value)
        for name, button in buttons.items()
        if not button.span
        for value in range(0 if lone and not rests(button) else 1, min(button.values, 2 * len(_SPARE)))
        if (name, value) not in bound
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

"""The names of an environment's buttons and of their values, and the keys that a person plays it with."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from modrl.errors import InputError, unknown
from modrl.game import Button

_KEY_NAMES = {"left", "right", "up", "down", "space", "return", *"abcdefghijklmosuvwxyz"}
"""The other letters belong to the window."""


def named(buttons: Mapping[str, Button], names: Mapping[Any, Any], where: str) -> dict[str, Button]:
    """Name buttons in their order, or by the names that they have. An empty list labels no values."""
    if len(names) != len(buttons):
        sizes = ", ".join(f"{b.values} values" if not b.span else "a number" for b in buttons.values())
        raise InputError(
            f"{where}: this names {len(names)}, and the game's action has {len(buttons)} ({sizes}). "
            "Name each, in the action's order."
        )
    result = {}
    for name, button in zip(
        buttons if names.keys() == buttons.keys() else names, buttons.values(), strict=True
    ):
        if isinstance(given := names[name], str) or not isinstance(given, Iterable):
            raise InputError(
                f'{where}.{name}: list the names of its values, as in ["left", "stay", "right"].'
            )
        labels = [str(label) for label in given]
        if labels and button.span:
            raise InputError(f"{where}.{name}: this button is continuous, so give it no labels: {name} = [].")
        if labels and not len(labels) == len(set(labels)) == button.values:
            raise InputError(
                f"{where}.{name}: this button has {button.values} values, so give {button.values} different "
                f"labels, not {labels!r:.200}."
            )
        result[str(name)] = replace(button, labels=tuple(labels) or button.labels)
    return result


def keys_of(
    buttons: Mapping[str, Button], own: Mapping[str, Button], stated: Mapping[str, Any]
) -> dict[str, tuple[str, int]]:
    """Return the keys that an environment has `stated` for its `own` buttons, and labels that name keys."""
    keys: dict[str, Any] = {}
    renamed = dict(zip(own, buttons, strict=True))
    for key, target in stated.items():
        where = f'metadata["keys"][{key!r}]'
        if not (isinstance(target, list | tuple) and len(target) == 2):
            raise InputError(f'{where}: give a button and its value, as in ("move", 1), not {target!r:.80}.')
        name, value = target
        if (button := own.get(name) or buttons.get(name)) is None:
            raise unknown("button", str(name), own, where)
        if isinstance(value, str) and value not in button.labels:
            raise unknown("value", value, button.labels, where)
        keys[key] = renamed.get(name, name), button.labels.index(value) if isinstance(value, str) else value
    for name, button in buttons.items():
        for value, label in enumerate(map(str.lower, button.labels)):
            if label in _KEY_NAMES and (name, value) not in keys.values():
                keys.setdefault(label, (name, value))
    return keys

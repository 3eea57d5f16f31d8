"""A plain game's buttons or keys: as an action space, and as what its `step` is given."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from modrl.errors import GameError, InputError, unknown

_NO_KEY = "none"
_MAX_REMEMBERED = 4096


class Pressed(dict[Any, bool]):
    """The keys that are held, by pygame's codes and by name. It reads like `pygame.key.get_pressed()`."""

    def __missing__(self, key: Any) -> bool:
        return False


class Controls:
    """Each button's values by their labels. With `keys`, a value is a key's name, or None for no key."""

    def __init__(self, buttons: Any, keys: Any) -> None:
        if (buttons is None) == (keys is None):
            raise InputError(
                'give either keys, as in keys={"move": ["left", "right"], "jump": "space"}, or buttons, as '
                'in buttons={"turn": [-1, 0, 1]}.'
            )
        self.keyed = keys is not None
        given = keys if self.keyed else buttons
        given = given if isinstance(given, Mapping) else {"action": given}
        self.values = {str(name): self._labelled(str(name), values) for name, values in given.items()}
        if not self.values:
            raise InputError(f"{'keys' if self.keyed else 'buttons'}: name at least one.")
        self._codes = {key: _code(key) for key in self.keys} if self.keyed else {}
        self._made: dict[Any, Any] = {}

    def _labelled(self, name: str, values: Any) -> dict[str, Any]:
        if self.keyed and isinstance(values, str):
            values = [values]
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(
                f"{name}: list the values that it can take, as in [-1, 0, 1], not {values!r:.80}."
            )
        if self.keyed:
            return {_NO_KEY: None} | {key: key for key in values}
        items = list(values.items()) if isinstance(values, Mapping) else [(_label(v), v) for v in values]
        if not items or len(labelled := {str(label): value for label, value in items}) < len(items):
            raise InputError(f"{name}: list one value or more, and each of them once.")
        return labelled

    @property
    def keys(self) -> dict[str, tuple[str, int]]:
        """The button and the value that each key stands for."""
        return {
            key: (name, number)
            for name, values in self.values.items()
            for number, key in enumerate(values.values())
            if self.keyed and key is not None
        }

    def space(self) -> spaces.Space:
        sizes = [len(values) for values in self.values.values()]
        return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)

    def pressed(self, action: Any) -> Any:
        """Return what `step` is given for an action."""
        try:
            return self._made[action]
        except (KeyError, TypeError):
            numbers = tuple(np.ravel(action).tolist())
        if (known := numbers[0] if len(numbers) == 1 else numbers) in self._made:
            return self._made[known]
        if len(numbers) != len(self.values) or not all(
            number in range(len(values)) for number, values in zip(numbers, self.values.values(), strict=True)
        ):
            raise InputError(f"the action {action!r} is not in {self.space()}.")
        chosen = {
            name: [*self.values[name].values()][int(n)] for name, n in zip(self.values, numbers, strict=True)
        }
        made = chosen if len(chosen) > 1 else next(iter(chosen.values()))
        if self.keyed:
            held = chosen.values()
            made = Pressed({form: key in held for key, code in self._codes.items() for form in (key, code)})
        if len(self._made) < _MAX_REMEMBERED:
            self._made[known] = made
        return made

    def mask(self, legal: Any) -> np.ndarray:
        """Return a flag for each value of each button in turn. A button that `legal` leaves out is free."""
        if not isinstance(legal, Mapping):
            if len(self.values) > 1:
                raise GameError(
                    f"legal returned {legal!r:.80}. Return a dict from buttons to their legal values."
                )
            legal = {next(iter(self.values)): legal}
        flags: list[bool] = []
        for name in legal.keys() - self.values.keys():
            raise GameError(str(unknown("button", str(name), self.values, "legal")))
        for name, labelled in self.values.items():
            values = list(labelled.values())
            allowed = list(legal[name]) if name in legal else values
            if odd := [value for value in allowed if value not in values]:
                raise GameError(
                    f"legal returned {odd[0]!r:.80} for {name}, whose values are {values!r:.200}."
                )
            flags += [value in allowed for value in values]
        return np.array(flags, np.int8)

    def any_of(self, mask: Sequence[int] | np.ndarray | None, chance: np.random.Generator) -> list[int]:
        """Draw an action from those that a mask allows."""
        action, first = [], 0
        for name, values in self.values.items():
            legal = [i for i in range(len(values)) if mask is None or mask[first + i]]
            if not legal:
                raise GameError(f"legal returned no value for {name}. Allow one, or end the game there.")
            action.append(legal[int(chance.integers(len(legal)))])
            first += len(values)
        return action


def _label(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return _NO_KEY if value is None else str(getattr(value, "name", value))


def _code(key: Any) -> int:
    import pygame

    spelled = {
        side[0] + key: f"{side} {key}" for side in ("left", "right") for key in ("shift", "ctrl", "alt")
    }
    names = {name[2:].lower(): code for name, code in vars(pygame).items() if name.startswith("K_")}
    codes = {spelled.get(name, name): code for name, code in names.items()}
    if not isinstance(key, str) or key not in codes:
        raise unknown("key", str(key), codes, "keys")
    return codes[key]

"""From the keys that a person holds to a game's buttons."""

from itertools import combinations

import numpy as np
import pygame

from modrl.errors import InputError, unknown
from modrl.game import BaseGame
from modrl.masks import Mask
from modrl.view import View
from modrl.viewer import display
from modrl.viewer.keys import at_rest, complete

_MOST_KEYS = 8


class Keyboard:
    """The game's keys. Of two that set one button the later wins, and a tap between two steps counts.

    A key that would make the action illegal is passed over.
    """

    def __init__(self, game: BaseGame, view: View) -> None:
        display.start()
        self.game = game
        self.bindings: dict[int, tuple[int, int]] = {}
        self.legend: dict[str, list[str]] = {}
        """The keys for each thing that a person can do."""
        for key, (name, value) in complete(view.keys, game.buttons).items():
            if name not in game.buttons:
                raise unknown("button", name, game.buttons, f"the view's key {key!r}")
            button = game.buttons[name]
            if not (button.span or value in range(button.values)):
                raise InputError(
                    f"the view's key {key!r}: give {name} a value from 0 to {button.values - 1}."
                )
            try:
                code = pygame.key.key_code(key)
            except ValueError:
                raise InputError(
                    f"the view's key {key!r} is unknown. Use pygame's names, such as 'left', 'space' or 'a'."
                ) from None
            stored = int(np.float64(value).view(np.int64)) if button.span else value
            self.bindings[code] = list(game.buttons).index(name), stored
            plain = name if value == 1 and button.values == 2 else f"{name} {value}"
            self.legend.setdefault(button.labels[value] if button.labels else plain, []).append(key)
        self._rest = [at_rest(button) for button in game.buttons.values()]
        self._turns = any(value == self._rest[button] for button, value in self.bindings.values())
        self._down: list[int] = []
        self._tapped: list[int] = []

    def press(self, key: int) -> None:
        if key in self.bindings and key not in self._down:
            self._down.append(key)
            self._tapped.append(key)

    def release(self, key: int) -> None:
        if key in self._down:
            self._down.remove(key)

    def held(self, mask: Mask) -> list[int] | None:
        """Return the buttons, or None if the game must wait for a key.

        It must if resting is illegal, or if it has no way to rest, as a key gives the resting value.
        """
        keys = list(dict.fromkeys(reversed([*self._tapped, *self._down])))[:_MOST_KEYS]
        for count in reversed(range(self._turns, len(keys) + 1)):
            for latest_first in combinations(keys, count):
                values = dict(self.bindings[key] for key in reversed(latest_first))
                if mask.allows(buttons := [values.get(i, rest) for i, rest in enumerate(self._rest)]):
                    return buttons
        return None

    def forget_taps(self) -> None:
        self._tapped.clear()

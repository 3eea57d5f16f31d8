"""Returning to a moment of training by playing its episode again, since a run holds no game's state."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from modrl.adapters.gymnasium import carrying
from modrl.adapters.gymnasium.layers import generator_of
from modrl.adapters.gymnasium.player import Player
from modrl.adapters.gymnasium.statistics import Statistics
from modrl.config import literals
from modrl.game import Engine
from modrl.rng import hand_back

_STATISTICS = "statistics/"


class TrainingPlayer(Player):
    """Seeds only its first episode if it can, as seeding costs as much as several steps.

    Each later episode then starts from a state of the environment's `np_random`, which is noted.
    """

    _reseeds = False
    _first_seed: int | None = None
    _origin: tuple[int, Any] = (-1, None)
    """The latest episode, and the state of `np_random` before it unless it was seeded."""
    _carried: tuple[int, Any] = (-1, ())
    """The latest episode, and the numbers that the environment carried into it."""

    def start(self) -> Engine:
        return replace(super().start(), history=self)

    def _reset_env(self, seed: int | None) -> Any:
        if self.interface.carried or self._carried[1]:
            self._carry_in()
        if self._reseeds or self.interface.reseeds:
            return super()._reset_env(seed)
        if self._origin[0] != (episode := self._episode()):
            self._origin = episode, None if self._first_seed is None else self._chance()
        elif self._origin[1]:
            self._base.np_random.bit_generator.state = self._origin[1]
        if self._origin[1] is None:
            self._first_seed = seed
        return super()._reset_env(seed if self._origin[1] is None else None)

    def _carry_in(self) -> None:
        if self._carried[0] == (episode := self._episode()):
            carrying.write(self._base, self._carried[1])
        else:
            self._carried = episode, carrying.read(self._base, self.interface.carried)

    def _chance(self) -> Mapping[str, Any]:
        generator = generator_of(self._base)
        return generator.bit_generator.state if isinstance(generator, np.random.Generator) else {}

    def bookmark(self, midway: bool) -> dict[str, np.ndarray]:
        """Return what `resume` needs beside the presses."""
        noted: list[Any] = [float(self.exchange.reward) if midway else 0.0, self._first_seed, self._origin]
        noted.append(None if self._first_seed is None else self._chance())
        if self.interface.carried:
            noted.append(self._carried if midway else (-1, carrying.read(self._base, self.interface.carried)))
        text = json.dumps(literals.encode(noted))
        return {
            "features": self.features[: len(self.features) * midway].copy(),
            "moment": np.frombuffer(text.encode(), np.uint8),
            **{_STATISTICS + key: array for key, array in Statistics(self._holders.read()).arrays().items()},
        }

    def resume(self, bookmark: Mapping[str, np.ndarray], replay: Callable[[], None] | None) -> bool:
        """The statistics stay as this copy had them, so that a replay ends with the same features."""
        statistics, exact = Statistics(self._holders.read()), False
        present, self._holding_still = self.statistics.present(), True
        frozen = self.leads and self._holders
        if frozen:
            frozen.freeze()
        with suppress(Exception):  # On another course, the saved presses may break the game's rules.
            saved = {k.removeprefix(_STATISTICS): a for k, a in bookmark.items() if k.startswith(_STATISTICS)}
            statistics.restore(saved)
            exact = self._go_to(bookmark, replay, statistics.present())
        if frozen:
            frozen.thaw()
        self._holders.write(present)
        self._holding_still = False
        hand_back()
        if not exact:
            self._first_seed, self._origin, self._carried = None, (-1, None), (-1, ())
        return exact

    def _go_to(
        self,
        bookmark: Mapping[str, np.ndarray],
        replay: Callable[[], None] | None,
        statistics: dict[str, Any],
    ) -> bool:
        moment = literals.decode(json.loads(bookmark["moment"].tobytes()))
        reward, self._first_seed, self._origin, chance, *carried = moment
        self._carried = carried[0] if carried else (-1, ())
        self._holders.write(statistics)
        if self._first_seed is not None and (self._origin[1] is not None or not replay):
            self._guarded(self._taken, super()._reset_env)(self._first_seed)  # It may set up much by it.
        if not replay:
            carrying.write(self._base, self._carried[1])
            if chance:
                self._base.np_random.bit_generator.state = chance
            return True
        replay()
        earned, self.exchange.reward = self.exchange.reward, reward
        return np.array_equal(self.features, bookmark["features"]) and bool(earned == reward or statistics)

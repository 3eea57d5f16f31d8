"""Any Gymnasium environment as a game."""

import json
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import gymnasium
import numpy as np

from modrl.adapters.gymnasium.copying import duplicate
from modrl.adapters.gymnasium.derived import Derived
from modrl.adapters.gymnasium.frames import Frames, RenderedView
from modrl.adapters.gymnasium.interface import Interface, has_lost_its_limit
from modrl.adapters.gymnasium.layers import layers, peel
from modrl.adapters.gymnasium.lending import Lender
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.masks import by_button
from modrl.adapters.gymnasium.objects import Crowd
from modrl.adapters.gymnasium.observations import MISFIT
from modrl.adapters.gymnasium.player import Player, draw, locate
from modrl.adapters.gymnasium.resuming import TrainingPlayer
from modrl.adapters.gymnasium.retrying import Retries, RetryingPlayer, choose_retries
from modrl.adapters.gymnasium.simulator import quietly
from modrl.adapters.gymnasium.statistics import Holders, Statistics
from modrl.adapters.gymnasium.traits import confirmed, differing
from modrl.compiled import Record
from modrl.config.reading import Config
from modrl.errors import InputError
from modrl.game import BaseGame, Encoder, Engine
from modrl.rng import GlobalGenerators
from modrl.session import TRAIN

_TRANSFORMS = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper, gymnasium.RewardWrapper)
_WRAPPERS, _HABITS, _AWAITED, _CLEARS = "wrappers", "habits", "awaited", "clears"


@dataclass(frozen=True, kw_only=True)
class GymnasiumGame(BaseGame):
    """A game that is played by a Python environment."""

    source: Maker | Lender
    """`source.take()` returns an environment, and `source.release(env)` takes it back."""
    interface: Interface
    statistics: Statistics
    wrappers: tuple[str, ...]
    """The names of those that change observations, actions or rewards, from the outermost inward."""
    rehearses: bool = False
    retries: Retries | None = None
    added_layers: int = 0
    """How many the config's wrappers have put around a user's instance."""
    clears: bool = field(default=property(lambda game: game.interface.endings.clears), init=False)  # type: ignore[assignment]
    """Play may show this only with the first success."""

    @property
    def derived(self) -> Derived | None:
        return self.interface.derived

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        parts = self.interface, self.source, self.statistics, exchange
        kind = Player if exchange.stream < TRAIN else TrainingPlayer
        build = partial(RetryingPlayer, self.retries) if self.retries else kind
        return build(*parts, drawing=drawing, rehearses=self.rehearses).start()

    def retrying(self) -> BaseGame:
        if self.replayable:
            return self
        retries = choose_retries(
            lambda retries: self._apart(rehearses=True, retries=retries),
            None if self.statistics else partial(_seconds_to_copy, self.source),
        )
        game = replace(self, retries=retries)
        vars(game)["strayed"] = self.strayed
        return game

    def encoder(self, features: np.ndarray) -> Encoder:
        observations, derived = self.interface.observations, self.derived
        features, slots = np.split(features, [len(self.features)])
        crowd = Crowd(self.interface.kinds, slots, steady=False)
        write, seat = (
            observations.writer(features, self.interface.check, crowd.writers),
            self.objects and crowd.seat,
        )

        def encode(observation: Any) -> None:
            try:
                write(observation)
            except MISFIT as error:
                crowd.clear()
                raise InputError(observations.misfit(observation, error)) from None
            if seat:
                seat()
            if derived:
                try:
                    derived.write(observation, None, features)
                except Exception:
                    if observation in observations.space:
                        raise
                    raise InputError(observations.misfit(observation)) from None

        return Encoder(encode, crowd.clear)

    def decoder(self, buttons: np.ndarray) -> Callable[[], Any]:
        return self.interface.actions.reader(buttons)

    def button_masks(self, mask: Any) -> Any:
        return by_button(self.interface.actions.space, mask)

    def memory(self) -> dict[str, np.ndarray]:
        names = np.frombuffer(" ".join(self.wrappers).encode(), np.uint8)
        interface = self.interface
        noted = {
            _HABITS: sorted(interface.habits | ({_CLEARS} if self.clears else set())),
            _AWAITED: sorted(interface.reported.awaited),
        }
        kept = {
            key: np.frombuffer(json.dumps(words).encode(), np.uint8) for key, words in noted.items() if words
        }
        return {_WRAPPERS: names} | kept | self.statistics.arrays()

    def departures(self, traits: Mapping[str, list[float]]) -> list[str]:
        if not (suspects := differing(traits, self.traits)):
            return []
        with trial(self.source) as env:
            return confirmed(suspects, env, self.interface)

    def silent_signals(self) -> list[str]:
        return sorted(self.interface.reported.awaited)

    def remember(self, arrays: Mapping[str, np.ndarray]) -> None:
        if not arrays:
            if self.statistics:
                holder = min(self.statistics.present()).rpartition(".")[0]
                warnings.warn(
                    f"this run was saved without the running statistics {holder}, so it may play worse than "
                    "it did. Train it further to gather them again.",
                    stacklevel=1,
                )
            return
        values, interface = dict(arrays), self.interface
        habits, awaited = (
            set(json.loads(values.pop(key).tobytes()) if key in values else ()) for key in (_HABITS, _AWAITED)
        )
        interface.endings.clears |= _CLEARS in habits
        interface.habits |= habits - {_CLEARS}
        interface.reported.awaited &= awaited
        saved = values.pop(_WRAPPERS, np.zeros(0)).tobytes().decode(errors="replace").split()
        if isinstance(self.source, Lender) and saved != list(self.wrappers):
            had, has = (", ".join(names) or "none" for names in (saved, self.wrappers))
            raise InputError(
                f"env: this run was trained with the wrappers {had}, and this environment has {has}. "
                "Wrap it as it was wrapped in training."
            )
        self.statistics.restore(values)
        if self.statistics and isinstance(self.source, Lender):  # For the user's own loop with `act`.
            Holders(self.source.recall()).write(self.statistics.present())

    def twin(self) -> BaseGame:
        source = self.source.twin() if isinstance(self.source, Lender) else self.source
        view = self.view and _view(source, self.interface, self.view.fps)
        return self._apart(source=source, view=view, instance=_instance(source, self.added_layers))

    def rehearsal(self) -> BaseGame:
        game = self._apart(rehearses=True)
        vars(game)["strayed"] = self.strayed
        return game

    def _apart(self, **changes: Any) -> Self:
        game = replace(self, statistics=Statistics(self.statistics.present()), **changes)
        game.strayed.update(self.strayed)
        return game


@contextmanager
def trial(source: Maker | Lender, *, drawing: bool = False) -> Iterator[Any]:
    """Lend an environment for a little play, which leaves no trace in statistics or global generators."""
    with GlobalGenerators(0), quietly():
        env = source.take(drawing=drawing)
        holders = Holders(env)
        values = holders.read()
        try:
            yield env
        finally:
            holders.write(values)
            source.release(env)


def build(
    source: Maker | Lender, sample: Any, derived: Derived | None, config: Config, added_layers: int
) -> GymnasiumGame:
    """Build the game whose environments come from `source`, as `sample` did."""
    env = peel(sample)[0]
    statistics = Statistics(Holders(env).read())
    if isinstance(source, Maker):
        unlimited, draws = source.options.get("max_episode_steps") == -1, bool(source.render_mode(env))
    else:
        unlimited, draws = has_lost_its_limit(sample), env.render_mode in ("rgb_array", "rgb_array_list")
    interface = Interface(sample, derived, config, named=isinstance(source, Maker), unlimited=unlimited)
    return GymnasiumGame(
        features=interface.features,
        buttons=interface.actions.buttons,
        signals=interface.signals,
        objects={kind.name: kind.objects for kind in interface.kinds},
        boards=interface.observations.boards,
        failures=interface.endings.failures,
        cut="truncated",
        max_steps=interface.max_steps,
        replayable=False,
        view=_view(source, interface, env.metadata.get("render_fps") or 30) if draws else None,
        version=env.metadata.get("game_version", BaseGame.version),
        settled={
            "slots": {kind.name: kind.slots for kind in interface.kinds},
            "boards": interface.grids.settled if interface.grids else {},
            "signals": list(dict.fromkeys([*config.signals, *interface.reported.rewarded])),
        },
        instance=_instance(source, added_layers),
        added_layers=added_layers,
        source=source,
        interface=interface,
        statistics=statistics,
        wrappers=tuple(type(layer).__name__ for layer in layers(env) if isinstance(layer, _TRANSFORMS)),
    )


def _instance(source: Maker | Lender, added_layers: int) -> Any:
    return layers(source.env)[added_layers] if isinstance(source, Lender) else None


def _seconds_to_copy(source: Maker | Lender) -> float:
    """Raise InputError if the game cannot be copied."""
    with trial(source) as env:
        env.reset(seed=0)
        started = time.perf_counter()
        duplicate(env)
        return time.perf_counter() - started


def _view(source: Maker | Lender, interface: Interface, fps: float) -> RenderedView:
    first, finder = partial(_first_frame, source), locate if interface.kinds else None
    return RenderedView(first, draw=draw, fps=fps, keys=interface.keys, locate=finder)


def _first_frame(source: Maker | Lender) -> np.ndarray:
    with trial(source, drawing=True) as env:
        env.reset(seed=0)
        return Frames().pixels(env)

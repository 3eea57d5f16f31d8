"""Any Gymnasium environment as a game."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import gymnasium
import numpy as np

from modrl.adapters.gymnasium.derived import Derived
from modrl.adapters.gymnasium.frames import Frames, RenderedView
from modrl.adapters.gymnasium.interface import Interface, has_lost_its_limit
from modrl.adapters.gymnasium.layers import layers, peel
from modrl.adapters.gymnasium.lending import Lender
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.masks import by_button
from modrl.adapters.gymnasium.player import Player, draw
from modrl.adapters.gymnasium.simulator import quietly
from modrl.adapters.gymnasium.spaces import MISFIT
from modrl.adapters.gymnasium.statistics import Holders, Statistics
from modrl.compiled import Record
from modrl.errors import InputError
from modrl.game import BaseGame, Engine
from modrl.rng import GlobalGenerators

_TRANSFORMS = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper, gymnasium.RewardWrapper)
_WRAPPERS = "wrappers"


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

    @property
    def derived(self) -> Derived | None:
        return self.interface.derived

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        parts = self.interface, self.source, self.statistics, exchange
        return Player(*parts, drawing=drawing, rehearses=self.rehearses).start()

    def encoder(self, features: np.ndarray) -> Callable[[Any], None]:
        observations, derived = self.interface.observations, self.derived
        write = observations.writer(features, self.interface.check)

        def encode(observation: Any) -> None:
            try:
                write(observation)
            except MISFIT:
                raise InputError(observations.misfit(observation)) from None
            if derived:
                try:
                    derived.write(observation, None, features)
                except Exception:
                    if observation in observations.space:
                        raise
                    raise InputError(observations.misfit(observation)) from None

        return encode

    def decoder(self, buttons: np.ndarray) -> Callable[[], Any]:
        return self.interface.actions.reader(buttons)

    def button_masks(self, mask: Any) -> Any:
        return by_button(self.interface.actions.space, mask)

    def memory(self) -> dict[str, np.ndarray]:
        names = np.frombuffer(" ".join(self.wrappers).encode(), np.uint8)
        return {_WRAPPERS: names} | self.statistics.arrays()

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
        values = dict(arrays)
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
        view = self.view and _view(source, self.view.fps)
        return self._apart(source=source, view=view, instance=getattr(source, "env", None))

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


def build(source: Maker | Lender, sample: Any, derived: Derived | None, *, masks: bool) -> GymnasiumGame:
    """Build the game whose environments come from `source`, as `sample` did."""
    env = peel(sample)[0]
    statistics = Statistics(Holders(env).read())
    if isinstance(source, Maker):
        unlimited, draws = source.options.get("max_episode_steps") == -1, bool(source.render_mode(env))
    else:
        unlimited, draws = has_lost_its_limit(sample), env.render_mode in ("rgb_array", "rgb_array_list")
    interface = Interface(sample, derived, named=isinstance(source, Maker), unlimited=unlimited, masks=masks)
    return GymnasiumGame(
        features=interface.features,
        buttons=interface.actions.buttons,
        signals=interface.signals,
        failures=["terminated"],
        cut="truncated",
        max_steps=interface.max_steps,
        replayable=False,
        view=_view(source, env.metadata.get("render_fps") or 30) if draws else None,
        version=env.metadata.get("game_version", BaseGame.version),
        instance=getattr(source, "env", None),
        source=source,
        interface=interface,
        statistics=statistics,
        wrappers=tuple(type(layer).__name__ for layer in layers(env) if isinstance(layer, _TRANSFORMS)),
    )


def _view(source: Maker | Lender, fps: float) -> RenderedView:
    return RenderedView(draw, partial(_first_frame, source), fps)


def _first_frame(source: Maker | Lender) -> np.ndarray:
    with trial(source, drawing=True) as env:
        env.reset(seed=0)
        return Frames().pixels(env)

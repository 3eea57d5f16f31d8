"""One environment in play. The learners' compiled loops call back into it."""

import math
from collections.abc import Callable
from copy import deepcopy
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from modrl.adapters.gymnasium.derived import Derived, Step
from modrl.adapters.gymnasium.frames import Frames
from modrl.adapters.gymnasium.interface import Interface
from modrl.adapters.gymnasium.layers import peel, reach
from modrl.adapters.gymnasium.lending import Lender
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.masks import MaskReader
from modrl.adapters.gymnasium.simulator import Stability, data_paths
from modrl.adapters.gymnasium.spaces import MISFIT
from modrl.adapters.gymnasium.statistics import Holders, Statistics
from modrl.compiled import Record, fused, kernel, new_record, record
from modrl.compiled.links import LINK, Bound, Owner, call_python
from modrl.errors import GameError, RunError
from modrl.game import CUT, FAILED, RUNNING, Engine
from modrl.masks import KEY
from modrl.rng import RNG, environment_seed
from modrl.session import TRAIN

_STATE = record(
    *((name, LINK) for name in ("reset", "step", "cut")),
    *((name, "i8") for name in ("player", "seed", "length", "default_cut")),
)
_numbers = count()
_players: "WeakValueDictionary[int, Player]" = WeakValueDictionary()


@fused
def start_episode(state: Record, rng: Record) -> None:
    """Put the episode's seed in `state.seed`, and call the Python function `state.reset`."""
    state.seed = environment_seed(rng)
    call_python(state.reset)


@kernel
def _reset(state: Record, rng: Record) -> None:
    state.length = 0
    start_episode(state, rng)


@kernel
def _step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    status = call_python(state.step)
    state.length += 1
    if state.length == state.default_cut and status == RUNNING:
        call_python(state.cut)
    return status


@kernel
def _observe(state: Record, unused: Record) -> None:
    """Do nothing: the player has written the features already."""


def draw(surface: Any, state: Record) -> None:
    player = _players[state.player]
    player.frames.paint(surface, player.env)


class Player:
    """Takes an environment from a source, and plays it on the buffers of an exchange.

    The first copy in training gathers the running statistics. Unless it only `rehearses`, it is also the one
    that plays a user's instance itself.
    """

    def __init__(
        self,
        interface: Interface,
        source: Maker | Lender,
        statistics: Statistics,
        exchange: Record,
        *,
        drawing: bool,
        rehearses: bool,
    ) -> None:
        self.interface, self.source, self.statistics = interface, source, statistics
        self.exchange, self.drawing, self.frames = exchange, drawing, Frames()
        self.features = exchange.features[: len(interface.features)]
        self.signals = exchange.signals[: len(interface.signals)]
        self.write = interface.observations.writer(self.features)
        self.read = interface.actions.reader(exchange.buttons)
        self.leads, self.scores = bool(exchange.stream == TRAIN), bool(exchange.stream < TRAIN)
        self.trains = self.leads and not rehearses
        self.seeded = False
        self.observation: Any = None
        self.env: Any = None
        self._taken: Any = None
        self._memory, self._owner = np.zeros(1, _STATE), Owner()
        self._seed = self._memory["seed"].item

    def start(self) -> Engine:
        state, rng = self._memory[0], new_record(RNG)
        state.player, state.default_cut = next(_numbers), self.interface.default_cut
        _players[state.player] = self
        functions = {"reset": self._reset, "step": self._stepper(), "cut": self.interface.note_cut}
        for name, function in functions.items():
            self._owner.link(state, name, function)
        engine = Engine(
            state=self._memory,
            reset=Bound(_reset, state, rng),
            step=Bound(_step, state, state, state, rng, returns=True),
            observe=Bound(_observe, state, state),
            close=self.close,
            keep=self,
        )
        self._adopt(self.source.take(self, self.drawing))
        return engine

    def _adopt(self, taken: Any) -> None:
        self._taken, self.env = taken, peel(taken)[0]
        # Python reads an object's attributes more slowly once they have been listed, so only look if need be.
        self._holders = holders = Holders(self.env if self.statistics else None)
        self._data_paths = data_paths(self.env) if self.interface.simulated else []
        self._masks = MaskReader(self.env, self.interface.actions, self.exchange, obeyed=self.interface.masks)
        self._watch_stability()
        step = self.env.step
        if self._data_paths:
            step = self._then_check(step)
        if self.leads:
            self.statistics.lead(holders)
        elif holders and holders.freeze() and not self.scores:
            step = self._after_catching_up(step)
        self._env_step = self.source.guard(taken, step)
        self._env_reset = self.source.guard(taken, self._reset_env)

    def _watch_stability(self) -> None:
        if self._data_paths:
            self._stability = Stability([reach(path) for path in self._data_paths])

    def _then_check(self, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def checked(action: Any) -> Any:
            outcome = step(action)
            self._stability.check()
            return outcome

        return checked

    def _after_catching_up(self, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def caught_up(action: Any) -> Any:
            self._holders.write(self.statistics.present())
            return step(action)

        return caught_up

    def _reset_env(self, seed: int | None) -> Any:
        if not self.leads and self._holders:
            self._holders.write(self.statistics.present())
        observation, info = self.env.reset(seed=seed)
        self._masks.read(info, 0)
        self._watch_stability()  # A reset may load another model.
        return observation

    def _reset(self) -> int:
        """Start an episode. Training seeds only its first, as seeding costs as much as several steps."""
        if self._taken is None:
            self._adopt(self.source.take(self, self.drawing))
        observation = self._env_reset(self._seed() if self.scores or not self.seeded else None)
        self.seeded = True
        try:
            self.write(observation)
        except MISFIT:
            raise GameError(self.interface.observations.misfit(observation)) from None
        if self.interface.derived:
            self._derive(self.interface.derived, observation, None)
        return 0

    def _stepper(self) -> Callable[[], int]:
        interface, read, write, derived = self.interface, self.read, self.write, self.interface.derived
        signals: Any = memoryview(self.signals)
        parts, vector = self.signals[1 : 1 + interface.rewards], interface.rewards > 0

        def step() -> int:
            action = read()
            observation, reward, terminated, truncated, info = self._env_step(action)
            try:
                write(observation)
            except MISFIT:
                raise GameError(interface.observations.misfit(observation)) from None
            try:
                if vector:
                    parts[:] = reward
                    signals[0] = sum(parts.tolist())
                else:
                    signals[0] = reward
            except (TypeError, ValueError):
                self._write_odd_reward(reward)
            if derived:
                self._derive(derived, observation, Step(self.observation, action, reward, terminated, info))
            if self._masks.watching or (info and KEY in info):
                self._masks.read(info, None, terminated, truncated)
            return FAILED if terminated else CUT if truncated else RUNNING

        return step

    def _write_odd_reward(self, reward: Any) -> None:
        try:
            self.signals[: 1 + self.interface.rewards] = np.asarray(reward, float).item()
        except (TypeError, ValueError):
            raise GameError(
                f"the environment's step returned the reward {reward!r:.200}. Return a number each time, "
                "or a vector of the same length."
            ) from None

    def _derive(self, derived: Derived, observation: Any, step: Step | None) -> None:
        derived.write(observation, step, self.features, self.signals if step else None)
        if step and not math.isfinite(sum(self.signals[1:].tolist())):
            name = self.interface.signals[np.argmin(np.isfinite(self.signals))]
            raise GameError(f"the signal {name} is NaN or infinite. Fix the game, then resume the run.")
        if derived.signals:  # An environment may write its next observation into the same array.
            self.observation = deepcopy(observation)

    def progress(self) -> object:
        return int(self.exchange.episode), int(self.exchange.length)

    def vacate(self, copy: Any | None) -> None:
        self._let_go()
        if copy is not None and self.trains:
            self._adopt(copy)

    def _let_go(self) -> None:
        """Leave the environment with the present statistics, and free to gather more."""
        self.statistics.retire(self._holders)
        self._holders.thaw()
        self._holders.write(self.statistics.present())
        self._taken, self._env_step = None, _interrupted

    def close(self) -> None:
        if (taken := self._taken) is not None:
            self._let_go()
            self.source.release(taken, self)


def _interrupted(action: Any) -> Any:
    raise RunError(
        "this instance cannot be copied, so it cannot play two episodes at once. Register the environment "
        "or name its class as the config's game, in place of env=."
    )

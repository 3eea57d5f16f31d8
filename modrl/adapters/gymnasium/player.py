"""One environment in play. The learners' compiled loops call back into it."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from modrl.adapters.gymnasium.derived import Derived, Step
from modrl.adapters.gymnasium.frames import Frames
from modrl.adapters.gymnasium.interface import Interface
from modrl.adapters.gymnasium.layers import peel, reach
from modrl.adapters.gymnasium.lending import Lender
from modrl.adapters.gymnasium.locating import boxes
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.masks import MaskReader
from modrl.adapters.gymnasium.objects import Crowd
from modrl.adapters.gymnasium.observations import MISFIT, Check
from modrl.adapters.gymnasium.reports import MAX_CAUSES
from modrl.adapters.gymnasium.simulator import Stability, data_paths
from modrl.adapters.gymnasium.slots import SEATING, seat
from modrl.adapters.gymnasium.statistics import Holders, Statistics
from modrl.compiled import Record, fused, kernel, new_record, record
from modrl.compiled.links import ARRAY, LINK, Bound, Owner, call, call_python, view
from modrl.errors import GameError, RunError
from modrl.game import CLEARED, CUT, FAILED, RUNNING, Engine
from modrl.masks import KEY
from modrl.rng import RNG, environment_seed
from modrl.session import TRAIN, moment
from modrl.view import Box

_STATE = record(
    *((name, LINK) for name in ("reset", "step", "end", "seat")),
    *((name, "i8") for name in ("player", "seed", "length", "limit", "status")),
    ("seatings", ARRAY),
)
_numbers = count()
_players: "WeakValueDictionary[int, Player]" = WeakValueDictionary()


@fused
def start_episode(state: Record, rng: Record) -> int:
    """Put the episode's seed in `state.seed`, and call the Python function `state.reset`."""
    state.seed = environment_seed(rng)
    return call_python(state.reset)


@kernel
def _reset(state: Record, rng: Record) -> None:
    state.length = 0
    if start_episode(state, rng) and state.seat:
        call(state.seat, view(state.seatings, SEATING))


@kernel
def _step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    state.status = call_python(state.step)
    if state.seat:
        call(state.seat, view(state.seatings, SEATING))
    state.length += 1
    if state.status != RUNNING or state.length == state.limit:
        return call_python(state.end)
    return RUNNING


@kernel
def _observe(state: Record, unused: Record) -> None:
    """Do nothing: the player has written the features already."""


def draw(surface: Any, state: Record) -> None:
    player = _players[state.player]
    player.frames.paint(surface, player.env)


def locate(state: Record, features: Sequence[str]) -> list[Box]:
    player = _players[state.player]
    declared = player.interface.features
    plain = dict(zip(declared, zip(declared.values(), player.plain.tolist(), strict=True), strict=True))
    return list(boxes(player.crowd.rosters, features, plain, player.frames.size))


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
        self.features = exchange.features[: exchange.feature_count]
        self.plain, slots = np.split(self.features, [len(interface.features)])
        self.crowd, self.generators = Crowd(interface.kinds, slots, steady=True), interface.generators()
        self.signals = exchange.signals[: len(interface.signals)]
        check = Check.SIZE if interface.check is Check.SIZE or not interface.conventions else Check.NUMBERS
        self.write = interface.observations.writer(self.plain, check, self.crowd.writers)
        actions = interface.actions
        self.read = (actions.tuple_reader if interface.tuple_actions else actions.reader)(exchange.buttons)
        self.leads, self.scores = bool(exchange.stream == TRAIN), bool(exchange.stream < TRAIN)
        self.trains = self.leads and not rehearses
        self.info: Any = None
        self._holding_still = False
        """Whether the running statistics stay as they are, whatever the first copy gathers."""
        self.observation: Any = None
        self.env: Any = None
        self._taken: Any = None
        self._copy: Any = None
        self._memory, self._owner = np.zeros(1, _STATE), Owner()
        self._seed, self._length, self._status = (self._memory[n].item for n in ("seed", "length", "status"))
        self._episode = np.frombuffer(exchange, exchange.dtype)["episode"].item

    def start(self) -> Engine:
        state, rng = self._memory[0], new_record(RNG)
        state.player, state.limit = next(_numbers), self.exchange.max_steps
        self.exchange.status_count = FAILED + MAX_CAUSES + 2  # Play may show new causes of failure.
        self._owner.link(state, "seatings", self.crowd.seatings)
        if self.crowd.rosters:  # Other games need not compile it.
            self._owner.link(state, "seat", Bound(seat, self.crowd.seatings))
        _players[state.player] = self
        functions = {"reset": self._reset, "step": self._stepper(), "end": self._end}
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
        self._taken = taken
        # Python reads an object's attributes more slowly once they have been listed, so only look if need be.
        self._holders = holders = Holders(peel(taken)[0] if self.statistics else None)
        if self.leads:
            self.statistics.lead(holders)
        self._follows = bool(not self.leads and holders and holders.freeze() and not self.scores)
        self._play_in(self._copy or taken)

    def _stand_in(self, copy: Any | None) -> None:
        """Play in a copy of the environment that was taken, or with None in that one again."""
        if copy is not self._copy:
            self._copy = copy
            if env := copy or self._taken:
                self._play_in(env)

    def _play_in(self, env: Any) -> None:
        self.env, self._base = peel(env)[0], env.unwrapped
        self._data_paths = data_paths(self.env) if self.interface.simulated else []
        self._masks = MaskReader(self.env, self.interface.actions, self.exchange, obeyed=self.interface.masks)
        self._watch_stability()
        step = self.env.step
        if self._data_paths:
            step = self._then_check(step)
        if self._follows:
            step = self._after_catching_up(step)
        self._env_step, self._env_reset = self._guarded(env, step), self._guarded(env, self._reset_env)

    def _guarded(self, env: Any, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return self.source.guard(env, self.generators.around(method) if self.generators else method)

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
            self._catch_up()
            return step(action)

        return caught_up

    def _catch_up(self) -> None:
        if not (self.leads or self._holding_still) and self._holders:
            self._holders.write(self.statistics.present())

    def _reset_env(self, seed: int | None) -> Any:
        self._catch_up()
        if self.generators and seed is not None:
            self.generators.seed(seed)
        observation, info = self.env.reset(seed=seed)
        self._masks.read(info, 0)
        self._watch_stability()  # A reset may load another model.
        return observation

    def _reset(self) -> int:
        """Start an episode. Return whether its objects are yet to be seated."""
        if self._taken is None:
            self._adopt(self.source.take(self, self.drawing))
        observation = self._env_reset(self._seed())
        self.crowd.clear()
        try:
            self.write(observation)
        except MISFIT as error:
            raise GameError(self.interface.observations.misfit(observation, error, self._when(0))) from None
        if self.interface.derived:
            self._derive(self.interface.derived, observation, None)
        return 1

    def _when(self, ahead: int = 1) -> str:
        return moment(self._episode(), self._length() + ahead)

    def _stepper(self) -> Callable[[], int]:
        interface, read, write, derived = self.interface, self.read, self.write, self.interface.derived
        signals: Any = memoryview(self.signals)
        parts, vector = self.signals[1 : 1 + interface.rewards], interface.rewards > 0

        reports, masks = bool(interface.reported.names), interface.masks
        report = interface.reported.writer(signals, 1 + interface.rewards, self._when)

        def step() -> int:
            action = read()
            observation, reward, terminated, truncated, info = self._env_step(action)
            self.info = info
            try:
                write(observation)
            except MISFIT as error:
                raise GameError(interface.observations.misfit(observation, error, self._when())) from None
            try:
                if vector:
                    parts[:] = reward
                    signals[0] = sum(parts.tolist())
                else:
                    signals[0] = reward
            except (TypeError, ValueError):
                self._write_odd_reward(reward)
            if not (info or terminated or truncated or derived or self._masks.watching):
                return RUNNING
            if reports and info and (given := info.get("signals")):
                report(given)
            if derived:
                self._derive(derived, observation, Step(self.observation, action, reward, terminated, info))
            if self._masks.watching or (masks and info and KEY in info):
                self._masks.read(info, None, terminated, truncated)
            return FAILED if terminated else CUT if truncated else RUNNING

        return step

    def _end(self) -> int:
        """Return how the episode has ended. To a learner, one that was cut short could still have gone on."""
        interface, status, info = self.interface, self._status(), self.info
        if status == RUNNING:
            status = CUT
            if interface.default_cut:
                interface.note_cut()
        if not (info and interface.conventions and isinstance(info, Mapping)):
            return status
        if not interface.endings.is_cleared(info, partial(self._when, 0)):
            return interface.endings.status(info, status) if self.scores else status
        if self.scores or status != CUT:
            return CLEARED
        self.exchange.cleared += 1
        return CUT

    def _write_odd_reward(self, reward: Any) -> None:
        try:
            self.signals[: 1 + self.interface.rewards] = np.asarray(reward, float).item()
        except (TypeError, ValueError):
            raise GameError(
                f"the environment's step returned the reward {reward!r:.200}{self._when()}. Return a number "
                "each time, or a vector of the same length."
            ) from None

    def _derive(self, derived: Derived, observation: Any, step: Step | None) -> None:
        derived.write(observation, step, self.plain, self.signals if step else None)
        if step and not math.isfinite(sum(self.signals[1:].tolist())):
            name = self.interface.signals[np.argmin(np.isfinite(self.signals))]
            raise GameError(
                f"the signal {name} is NaN or infinite{self._when()}. Fix the game, then resume the run."
            )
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
        self._taken = None
        if self._copy is None:
            self._env_step = _interrupted

    def close(self) -> None:
        if self.generators:
            self.generators.hand_back()
        if (taken := self._taken) is not None:
            self._let_go()
            self.source.release(taken, self)


def _interrupted(action: Any) -> Any:
    raise RunError(
        "this instance cannot be copied, so it cannot play two episodes at once. Register the environment "
        "or name its class as the config's game, in place of env=."
    )

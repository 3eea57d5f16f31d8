"""Going back to a few steps before a failure: from an occasional copy of the game, or from its start."""

import time
from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from modrl.adapters.gymnasium.copying import Uncopyable, duplicate
from modrl.adapters.gymnasium.resuming import TrainingPlayer
from modrl.errors import GameError, InputError
from modrl.game import RUNNING, BaseGame, random_presses
from modrl.session import TRAIN, Session

_KEPT = 4
"""How many recent copies of an episode there are."""
_TRIAL_EPISODES, _TRIAL_STEPS, _TRIAL_SECONDS = 4, 50, 0.5
_LEAST_INTERVAL, _STEPS_PER_COPYING = 16, 3


class Retries(NamedTuple):
    replays: bool
    """Whether an episode's seed and buttons always give the same episode."""
    interval: int
    """The steps between copies, or 0 if a copy would not play on as its original does."""


class _Moment(NamedTuple):
    """All that the rest of an episode depends on."""

    env: Any
    rosters: list[tuple[Any, ...]]
    observation: Any
    generators: Any
    exchange: dict[str, Any]

    def copy(self) -> "_Moment":
        """An id that is a copied object, or the address of one, becomes that of its copy."""
        env = duplicate(self.env, memo := dict[int, Any]())

        def moved(known: Any) -> Any:
            is_address = isinstance(known, int | np.integer) and known in memo
            return id(memo[known]) if is_address else deepcopy(known, memo)

        rosters = [(list(map(moved, ids)), *rest) for ids, *rest in self.rosters]
        return self._replace(env=env, rosters=rosters)


class RetryingPlayer(TrainingPlayer):
    """A retry plays on in a copy. Each new episode is the original's again."""

    _moments: tuple[_Moment, ...] = ()
    _copied_episode = -1

    def __init__(self, retries: Retries, *parts: Any, **settings: Any) -> None:
        super().__init__(*parts, **settings)
        self.retries, self._reseeds = retries, True

    def _reset(self) -> int:
        kept = self._moments if self._episode() == self._copied_episode else ()
        self._moments = tuple(m for m in kept if m.exchange["length"] <= self.exchange.repeats)
        self._copied_episode = self._episode()
        if self._moments:
            self._restore(self._moments[-1].copy())
            return 0
        self._stand_in(None)
        super()._reset()
        self.crowd.seat()
        if not self.retries.replays:
            self._keep()
        return 0

    def _stepper(self) -> Callable[[], int]:
        step, length, interval = super()._stepper(), self._length, self.retries.interval

        def step_and_keep() -> int:
            due = interval and (steps := length()) and not steps % interval
            if due and not (self._moments and self._moments[-1].exchange["length"] == steps):
                self._keep()
            if (status := step()) != RUNNING and length() < self.exchange.repeats and not self._holding_still:
                raise GameError(
                    f"learner.retries: an episode that was played again ended early{self._when()}, so this "
                    "game does not always repeat itself. Set it to 0."
                )
            return status

        return step_and_keep

    def _keep(self) -> None:
        fields = ("length", "reward", "features", "witnessed", "masked", "mask")
        moment = _Moment(
            self.env,
            [roster.state() for roster in self.crowd.rosters],
            self.observation,
            self.generators and self.generators.state(),
            {name: self.exchange[name].copy() for name in fields},
        )
        try:
            self._moments = (*self._moments[:1], *self._moments[1:][-_KEPT:], moment.copy())
        except Uncopyable:
            if not (self.retries.replays or self._moments):
                raise

    def _restore(self, moment: _Moment) -> None:
        self._stand_in(moment.env)
        for roster, state in zip(self.crowd.rosters, moment.rosters, strict=True):
            roster.restore(state)
        for name, value in moment.exchange.items():
            self.exchange[name] = value
        self._memory["length"], self.observation = moment.exchange["length"], moment.observation
        if self.generators:
            self.generators.restore(moment.generators)


def choose_retries(
    variant: Callable[[Retries], BaseGame], time_copying: Callable[[], float] | None
) -> Retries:
    """Try both ways of going back. `time_copying` is None if copies are ruled out."""
    replays, seconds = _goes_back(variant(Retries(True, 0)))
    obstacle = "it gathers running statistics"
    if time_copying:
        try:
            copying = time_copying()
            if _goes_back(variant(Retries(False, _LEAST_INTERVAL // 2)))[0]:
                return Retries(replays, max(_LEAST_INTERVAL, int(_STEPS_PER_COPYING * copying / seconds)))
            obstacle = "a copy of it plays on differently"
        except Uncopyable as error:
            obstacle = f"it cannot be copied ({error.reason})"
    if not replays:
        raise InputError(
            "learner.retries: this game's episodes cannot be replayed, as the same seed and buttons gave two "
            f"different ones, and {obstacle}. Take all chance from self.np_random, or set it to 0."
        )
    return Retries(True, 0)


def _goes_back(game: BaseGame) -> tuple[bool, float]:
    """Return whether going back and pressing the same buttons gives the same steps, and a step's seconds."""
    presses, started, quickest = random_presses(game, _TRIAL_STEPS), time.perf_counter(), np.inf

    def play(buttons: np.ndarray) -> list[bytes]:
        nonlocal quickest
        seen = [session.features.tobytes()]
        for session.buttons[:] in buttons:
            before = time.perf_counter()
            status = session.step()
            quickest = min(quickest, time.perf_counter() - before + 1e-7)
            seen.append(session.features.tobytes())
            if status != RUNNING:
                break
        return seen

    with Session(game, 0, TRAIN + 1) as session:
        for episode in range(_TRIAL_EPISODES):
            session.begin(episode)
            seen = play(np.roll(presses, 7 * episode, axis=0))
            pressed, reward = session.presses[: len(seen) - 1].copy(), float(session.exchange.reward)
            for back in (len(pressed) // 2, 0):
                try:
                    session.begin(episode, back)
                    if play(pressed[back:]) != seen[back:] or session.exchange.reward != reward:
                        return False, quickest
                except Exception:  # On another course, the same presses may break the game's rules.
                    return False, quickest
            if time.perf_counter() - started > _TRIAL_SECONDS:
                break
    return True, quickest

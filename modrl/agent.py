"""What every learner's agent offers."""

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from modrl.config.reading import Config
from modrl.errors import InputError, RunError
from modrl.game import BaseGame
from modrl.interrupts import Pace, deferred_stop, saving
from modrl.masks import UNKNOWN
from modrl.rng import handing_back, reseed
from modrl.session import SCORE, Buffers, Session, Told, check_seed
from modrl.storage import folder as storage
from modrl.storage.header import Header, Origin, uses_of

GAME_PREFIX = "memory/"
"""Begins the names of the arrays that are the game's, and not the learner's."""


class Agent(ABC):
    """A policy for one game, together with all that its learner needs in order to carry on.

    A subclass checks its part of the config, and replaces `config` with a copy in which every default
    is written out, so that a saved run does not depend on the defaults of a later release.

    Threads may share an agent. `copy.deepcopy` and `pickle` give an independent one.
    """

    def __init__(self, config: Config, game: BaseGame, seed: int) -> None:
        self.config = config
        self.game = game
        self.seed = check_seed(seed)
        self.metrics: list[dict[str, float | None]] = []
        """The learning curve, as `modrl.runs.training` records it."""
        self.origin = Origin()
        self.homes: dict[Path, storage.Fingerprint] = {}
        """The folders that this agent was read from or saved to, each with the checkpoint that it left."""
        self._threads = threading.local()
        self._training = threading.RLock()
        self._pace: Pace | None = None
        self._closed = False

    @classmethod
    def fresh(cls, config: Config, game: BaseGame, seed: int) -> Self:
        """Make the agent that a run begins with. Unlike a reopened one, it may read other runs."""
        return cls(config, game, seed)

    @property
    @abstractmethod
    def steps(self) -> int:
        """Decisions made in training."""

    @property
    @abstractmethod
    def updates(self) -> int:
        """Updates made in training, summed over modules."""

    @property
    @abstractmethod
    def sessions(self) -> list[Session]:
        """The copies of the game that training plays. They start on first use."""

    @abstractmethod
    def _learn(self, steps: int, updates: int | None = None) -> None:
        """Do the work of `learn`, or stop early when `interrupts.stop_requested()`.

        With 0 steps, only compile. After an exception the agent may be in mid-step.
        """

    @abstractmethod
    def decide(self, session: Buffers) -> None:
        """Set the session's buttons from its features, without learning or exploring."""

    @abstractmethod
    def play(self, session: Session, steps: int, until_episode: int) -> None:
        """Decide and step, starting episodes as needed, for `steps` steps or until that episode is next."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return all that was learned and the learner's state, as arrays of plain numbers."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take back `arrays()`. Raise ValueError or KeyError if they do not fit: they come from a file."""

    def diagnostics(self) -> dict[str, float]:
        """Return the learner's own figures for the learning curve, such as losses."""
        return {}

    def used(self) -> tuple[Collection[str], Collection[str]]:
        """Return the features and the signals that this agent reads."""
        return self.game.all_features, self.game.all_signals

    @property
    def choice(self) -> str:
        """What was chosen for this agent where its config was silent, and why. `config` has the result."""
        return self.origin.choice

    @property
    def muted(self) -> set[str]:
        """The modules that abstain in play."""
        return set()

    def mute(self, module: str, muted: bool = True) -> None:
        """Make a module abstain in play, or let it vote again. Training and saving are not affected."""
        raise InputError(f"this agent is one network, so it has no module {module!r} to mute.")

    def learn(self, steps: int, updates: int | None = None) -> None:
        """Train for `steps` more steps, or stop sooner once `updates` more updates are made.

        How the steps are divided among calls makes no difference to the result. Ctrl-C acts between two
        steps, and leaves an agent that can be saved or trained further.
        """
        steps = check_steps(steps)
        with self._training, handing_back():
            if self._closed:
                raise RunError("this agent is closed. To train it further, take a copy.deepcopy of it.")
            self.game.refuse_if_altered()
            if self._pace is None:
                self._learn(0)  # Compiles while Ctrl-C still acts at once.
                self._pace = Pace()
            last_step, last_update = (
                self.steps + steps,
                self.updates + (2**62 if updates is None else updates),
            )
            with deferred_stop() as stop:
                while self.steps < last_step and self.updates < last_update and not stop.is_set():
                    with self._pace.slice(last_step - self.steps) as some:
                        self._learn(some, None if updates is None else last_update - self.updates)

    def _actor(self) -> Told:
        """Return this thread's buffers for `act`."""
        try:
            return self._threads.actor
        except AttributeError:
            self._threads.actor = actor = Told(self.game)
            actor.exchange.episode = -1
            reseed(actor.exchange.player_rng, SCORE, self.seed, 0)
            return actor

    def act(self, observation: Any, info: Any = None) -> Any:
        """Choose an action for an observation, both in the Gymnasium environment's own spaces.

        The action is legal under `info["action_mask"]`, or under a mask that is given in place of `info`.
        With no mask, the agent keeps to what was legal when it met such a state in training.
        """
        actor = self._actor()
        actor.encode(observation)
        actor.inspect()
        if info is not None or actor.mask.form[0] != UNKNOWN:
            actor.tell_mask(info)
        self.decide(actor)
        return actor.decode()

    def reset(self, seed: int | None = None, episode: int | None = None) -> None:
        """Start an episode, in which `act` breaks ties as `evaluate` does in that episode of that seed.

        With a seed, the episode is by default 0. With neither, it is the next one. Each thread has its own.
        """
        actor = self._actor()
        exchange = actor.exchange
        if episode is None:
            episode = int(exchange.episode) + 1 if seed is None else 0
        exchange.episode = check_seed(episode, "episode")
        exchange.seed = exchange.seed if seed is None else check_seed(seed)
        actor.seed_player(SCORE, exchange.seed, exchange.episode)
        actor.restart()

    def close(self) -> None:
        """Close the copies of the game that training has started. The agent can then do all but train."""
        with self._training:
            self._closed = True
            for session in vars(self).get("sessions", ()):
                session.close()

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a run that `modrl.load` opens.

        Unless told to `overwrite`, it replaces only the very checkpoint that this agent read or wrote there.
        """
        folder = Path(folder)
        with storage.claim(folder):
            if not overwrite and storage.fingerprint(folder) not in (None, self.homes.get(folder.resolve())):
                raise InputError(
                    f"{folder}: there is a run here already, which is not as this agent left it. Choose "
                    "another folder, or give overwrite=True."
                )
            self.checkpoint(folder)

    def checkpoint(self, folder: Path) -> None:
        """Save into a folder that the caller has claimed."""
        with saving():
            storage.write(folder, *self.snapshot())
            self.homes[folder.resolve()] = storage.fingerprint(folder)

    def snapshot(self) -> tuple[Header, dict[str, np.ndarray]]:
        """Return all that a checkpoint holds."""
        game, (features, signals) = self.game, self.used()
        with self._training:
            header = Header(
                config=self.config,
                origin=self.origin,
                embedded=dict(game.embedded),
                features=list(game.all_features),
                buttons={name: int(button.values) for name, button in game.buttons.items()},
                uses=uses_of(game, set(features), set(signals)),
                strayed=sorted(game.strayed),
                seed=self.seed,
                steps=self.steps,
                metrics=[dict(row) for row in self.metrics],
            )
            return header, self.arrays() | {GAME_PREFIX + name: kept for name, kept in game.memory().items()}

    def take_over(self, header: Header, arrays: Mapping[str, np.ndarray]) -> None:
        """Carry on from a `snapshot` of an agent with the same config. This one must not have trained."""
        self.game.remember(game_memory(arrays))
        self.game.strayed.update(header.strayed)
        self.restore({name: array for name, array in arrays.items() if not name.startswith(GAME_PREFIX)})
        self.origin, self.metrics = header.origin, header.metrics

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        with self._training:
            twin = type(self)(copy.deepcopy(self.config), self.game.twin(), self.seed)
            twin.take_over(*self.snapshot())
        twin.homes = dict(self.homes)
        for module in self.muted:
            twin.mute(module)
        return twin

    __copy__ = __deepcopy__

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle is a run in memory, so the layer that opens runs says how it is rebuilt."""
        return resolve_name("modrl.runs.opening:pickled")(self)


def game_memory(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the game's share of a checkpoint's arrays."""
    return {name.removeprefix(GAME_PREFIX): a for name, a in arrays.items() if name.startswith(GAME_PREFIX)}


def check_steps(steps: Any) -> int:
    if (
        isinstance(steps, bool)
        or not isinstance(steps, int | float | np.integer)
        or not (0 <= steps <= 10**15 and steps % 1 == 0)
    ):
        raise InputError(f"the steps must be a whole number from 0 to 10**15, not {steps!r}.")
    return int(steps)

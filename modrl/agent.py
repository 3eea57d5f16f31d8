"""What every learner's agent offers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from modrl.config.reading import Config
from modrl.game import BaseGame
from modrl.rng import reseed
from modrl.runs import folder as runs
from modrl.session import SCORE, Buffers, Session, Told, check_seed


class Agent(ABC):
    """A policy for one game, together with all that its learner needs in order to carry on.

    A subclass checks its part of the config, and replaces `config` with a copy in which every default
    is written out, so that a saved run does not depend on the defaults of a later release.
    """

    def __init__(self, config: Config, game: BaseGame, seed: int) -> None:
        self.config = config
        self.game = game
        self.seed = check_seed(seed)
        self.metrics: list[dict[str, float | None]] = []
        """The learning curve, as `modrl.runs.training` records it."""
        self._threads = threading.local()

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
    def learn(self, steps: int, updates: int | None = None) -> None:
        """Train for `steps` more steps, or stop sooner once `updates` more updates are made.

        It may also stop early when `pacing.stop_requested()`. How the steps are divided among calls
        makes no difference to the result. After an exception the agent may be in mid-step, and must
        not be saved.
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

    def _actor(self) -> Told:
        """Return this thread's buffers for `act`."""
        try:
            return self._threads.actor
        except AttributeError:
            self._threads.actor = actor = Told(self.game)
            reseed(actor.exchange.player_rng, SCORE, self.seed, 0)
            return actor

    def act(self, observation: Any) -> Any:
        """Choose an action for an observation, both in the Gymnasium environment's own spaces."""
        actor = self._actor()
        actor.encode(observation)
        actor.inspect()
        self.decide(actor)
        return actor.decode()

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a run that `modrl.load` opens. It replaces another agent's run only if told to."""
        with runs.claim(Path(folder), fresh=not overwrite and Path(folder).resolve() not in self.homes):
            self.checkpoint(Path(folder))

    @cached_property
    def homes(self) -> set[Path]:
        """The folders that this agent was read from or saved to."""
        return set()

    def checkpoint(self, folder: Path) -> None:
        """Save into a folder that the caller has claimed."""
        header = runs.Header(
            config=self.config,
            embedded=dict(self.game.embedded),
            features=list(self.game.all_features),
            buttons={name: button.values for name, button in self.game.buttons.items()},
            seed=self.seed,
            steps=self.steps,
            metrics=self.metrics,
        )
        runs.write(folder, header, self.arrays())
        self.homes.add(folder.resolve())

"""Scoring an agent, with no learning or exploring, on episodes that training never saw."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.agent import Agent
from modrl.catalog import make_game
from modrl.errors import InputError
from modrl.game import CLEARED, BaseGame
from modrl.interrupts import Pace
from modrl.runs.intervals import mean_interval, wilson
from modrl.session import EPISODE, HISTORY, SCORE, Session

MAX_EPISODES = 10_000_000


@dataclass(frozen=True)
class Result:
    """An agent's score. Intervals are (low, high). Rates are None for a game that cannot be cleared."""

    episodes: int
    return_mean: float
    return_ci95: tuple[float, float] | None
    length_mean: float
    clear_rate: float | None
    clear_rate_ci95: tuple[float, float] | None
    failures: dict[str, int]
    """How many of the episodes that were not cleared ended in each way, commonest first."""
    log: np.ndarray = field(repr=False, compare=False)
    """The `reward`, `length` and `status` of each episode."""

    def summary(self) -> dict[str, Any]:
        """Return what `modrl eval --json` prints."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "log"}

    def __getitem__(self, key: str) -> Any:
        return self.summary()[key]


def evaluate(
    agent: Agent,
    episodes: int | None = None,
    *,
    seed: int = 0,
    level: str | PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Score an agent on episodes 0, 1, ... of `seed`.

    `level` is a level file or a folder of them, and `options` changes others of the game's options. By
    default each level is played once; a game without levels gets 1,000 episodes, or 100 if it cannot be
    cleared. `progress` is called with the episodes played and their total.
    """
    game = game_for(agent, level, options)
    if episodes is None:
        episodes = game.episodes or (1000 if game.clears else 100)
    with Session(game, seed, SCORE) as session:
        return score(agent, session, episodes, progress=progress)


def game_for(
    agent: Agent, level: str | PathLike[str] | None = None, options: Mapping[str, Any] | None = None
) -> BaseGame:
    """Return the agent's game, with another level or other options if any are given."""
    changes = {**(options or {}), **({} if level is None else {"level": str(level)})}
    if not changes:
        return agent.game
    kept = {**agent.config.options, **agent.game.embedded}
    game = make_game(replace(agent.config, options=kept | changes, source=""))
    if (game.all_features.keys(), game.buttons) != (agent.game.all_features.keys(), agent.game.buttons):
        raise InputError("these options change the game's features or buttons. Train an agent with them.")
    return game


def score(
    agent: Agent,
    session: Session,
    episodes: int,
    *,
    first: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Play `episodes` episodes of a session, from number `first`. A session can be scored repeatedly."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"the number of episodes must be from 1 to {MAX_EPISODES:,}, not {episodes:,}.")
    exchange, pace, log = session.exchange, Pace(), np.zeros(episodes, EPISODE)
    exchange.episode, exchange.playing, exchange.finished = first, 0, 0
    while (done := int(exchange.finished)) < episodes:
        with pace.slice(10**9) as steps:
            agent.play(session, steps, first + min(episodes, done + HISTORY))
        log[done : exchange.finished] = exchange.history[np.arange(done, exchange.finished) % HISTORY]
        if progress:
            progress(int(exchange.finished), episodes)
    game = session.game
    counts = np.bincount(log["status"], minlength=len(game.endings)).tolist()
    failures = {name: counts[i] for i, name in enumerate(game.endings) if counts[i] and i != CLEARED}
    return Result(
        episodes=episodes,
        return_mean=float(log["reward"].mean()),
        return_ci95=mean_interval(log["reward"]),
        length_mean=float(log["length"].mean()),
        clear_rate=counts[CLEARED] / episodes if game.clears else None,
        clear_rate_ci95=wilson(counts[CLEARED], episodes) if game.clears else None,
        failures=dict(sorted(failures.items(), key=lambda item: -item[1])),
        log=log,
    )

"""Scoring an agent, with no learning or exploring, on episodes that training never saw."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.agent import Agent
from modrl.catalog import make_game
from modrl.compiled import record
from modrl.errors import InputError
from modrl.game import CLEARED, BaseGame, Game
from modrl.interrupts import Pace, stoppable
from modrl.rng import GlobalGenerators, environment_seeds
from modrl.runs.intervals import mean_interval, wilson
from modrl.session import EPISODE, HISTORY, SCORE, Session, reset_seed
from modrl.storage.fit import button_differences, changed, reshaped
from modrl.storage.header import uses_of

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
    """The `reward`, `length` and `status` of each episode, its number `episode`, and `seed`.

    That is the seed with which the `reset` of the game's Gymnasium environment starts the episode.
    """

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
    agent: Agent,
    level: str | PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
    without: Collection[str] = (),
) -> BaseGame:
    """Return the agent's game, with another level or other options, or `without` some of its own."""
    changes = {**(options or {}), **({} if level is None else {"level": str(level)})}
    own = {**agent.config.options, **agent.game.embedded}
    kept = {key: value for key, value in own.items() if key not in without}
    if not changes and len(kept) == len(own):
        return agent.game
    for key in changes:  # An option that is asked for takes the place of files that would override it.
        if (overriding := agent.game.overridden.get(key, "")) in agent.game.embedded:
            kept.pop(overriding, None)
    game = make_game(replace(agent.config, options=kept | changes, source=""))
    for key in changes.keys() & game.overridden.keys():
        other = game.overridden[key]
        raise InputError(f"the option {key} has no effect with this {other}. Change or remove one of them.")
    _check_fit(agent, game)
    game.remember(agent.game.memory())
    return game


def _check_fit(agent: Agent, game: BaseGame) -> None:
    """Refuse a game that the agent would misread. A compiled game's names keep their meaning in any range."""
    uses, now = uses_of(agent.game, *agent.used()), uses_of(game, game.all_features, ())
    faults = button_differences({name: b.values for name, b in agent.game.buttons.items()}, game)
    faults += changed("button", uses.buttons, now.buttons)
    faults += reshaped(uses, now)
    if list(game.all_features) != list(agent.game.all_features):
        faults.append("it has other features")
    ranges = list(changed("feature", uses.features, now.features))
    if not isinstance(game, Game):
        faults += changed("feature", {k: f for k, f in uses.features.items() if f["whole"]}, now.features)
    if faults:
        raise InputError(
            f"these options change the game's features or buttons: {faults[0]}. Train an agent with them."
        )
    if ranges:
        warnings.warn(f"with these options {ranges[0]}. The agent learned the former.", stacklevel=1)


def aside(game: BaseGame, *seed: int) -> AbstractContextManager[None]:
    """Keep the block's play from changing what a Python game draws from the global generators elsewhere."""
    return nullcontext() if isinstance(game, Game) else GlobalGenerators(*seed)


def score(
    agent: Agent,
    session: Session,
    episodes: int,
    *,
    first: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Play `episodes` episodes of a session, from number `first`. A session can be scored repeatedly."""
    if not (isinstance(episodes, int | np.integer) and 1 <= episodes <= MAX_EPISODES):
        raise InputError(f"the number of episodes must be from 1 to {MAX_EPISODES:,}, not {episodes!r}.")
    exchange, pace, log = session.exchange, Pace(), np.zeros(episodes, EPISODE)
    exchange.episode, exchange.playing, exchange.finished = first, 0, 0
    game = session.game
    with stoppable(), aside(game, exchange.stream, exchange.seed, first):
        while (done := int(exchange.finished)) < episodes:
            with pace.slice(10**9) as steps:
                agent.play(session, steps, first + min(episodes, done + HISTORY))
            log[done : exchange.finished] = exchange.history[np.arange(done, exchange.finished) % HISTORY]
            if progress:
                progress(int(exchange.finished), episodes)
    counts = np.bincount(log["status"], minlength=len(game.endings)).tolist()
    failures: Counter[str] = Counter()
    for status, (name, count) in enumerate(zip(game.endings, counts, strict=False)):
        failures[name] += count * (status != CLEARED)
    return Result(
        episodes=episodes,
        return_mean=float(log["reward"].mean()),
        return_ci95=mean_interval(log["reward"]),
        length_mean=float(log["length"].mean()),
        clear_rate=counts[CLEARED] / episodes if game.clears else None,
        clear_rate_ci95=wilson(counts[CLEARED], episodes) if game.clears else None,
        failures=dict((+failures).most_common()),
        log=_with_seeds(log, session, first),
    )


def _with_seeds(log: np.ndarray, session: Session, first: int) -> np.ndarray:
    numbers, stream, seed = (
        np.arange(len(log)) + first,
        int(session.exchange.stream),
        int(session.exchange.seed),
    )
    if isinstance(session.game, Game):
        seeds = numbers.astype(np.uint64 if reset_seed(seed, 0) < 2**64 else object) + reset_seed(seed, 0)
    else:
        seeds = environment_seeds(stream, seed, numbers)
    full = np.zeros(len(log), record(*EPISODE.descr, ("episode", "i8"), ("seed", seeds.dtype)))
    full[list(EPISODE.names or ())], full["episode"], full["seed"] = log, numbers, seeds
    return full

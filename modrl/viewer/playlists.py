"""Which episodes to show. A playlist yields cues, and None whenever it needs more time to find one."""

from collections.abc import Generator
from dataclasses import dataclass
from itertools import count, cycle

import numpy as np

from modrl.agent import Agent
from modrl.game import CLEARED, BaseGame, Game
from modrl.interrupts import Pace
from modrl.runs.scoring import score
from modrl.session import Session

LEAD_SECONDS = 3
"""How long before its end a lost episode starts."""


@dataclass(frozen=True)
class Cue:
    episode: int
    last_step: int | None = None
    """The episode's length, if only its end is to be shown."""
    note: str = ""


Playlist = Generator[Cue | None, None, None]


def in_turn(first: int = 0) -> Playlist:
    return (Cue(episode) for episode in count(first))


def search_size(game: BaseGame) -> int:
    """Return how many episodes `failures` looks through."""
    return game.episodes or (10_000 if game.clears else 100)


def _play(agent: Agent, session: Session, first: int, episodes: int) -> np.ndarray:
    """Return the log of some episodes.

    A Python game plays them one by one, so that each finds the global generators as it will on screen.
    """
    together = episodes if isinstance(session.game, Game) else 1
    starts = range(first, first + episodes, together)
    return np.concatenate([score(agent, session, together, first=start).log for start in starts])


def failures(agent: Agent, game: BaseGame, seed: int, first: int = 0) -> Playlist:
    """Yield the episodes that were not cleared, or if none can be, all from the lowest return up. Repeat.

    Its copy of the game lasts until the playlist is closed, as closing a game may quit pygame.
    """
    found: list[Cue] = []
    returns: list[float] = []
    pace, end = Pace(0.02), first + search_size(game)
    pace.steps = 1
    with Session(game, seed) as session:
        while first < end:
            with pace.slice(end - first) as episodes:
                log = _play(agent, session, first, episodes)
            for i in np.flatnonzero(log["status"] != CLEARED).tolist():
                note = f"failure {len(found) + 1}" if game.clears else "lowest returns first"
                found.append(Cue(first + i, int(log["length"][i]), note))
                returns.append(log["reward"][i])
                if game.clears:
                    yield found[-1]
            first += episodes
            yield None
        yield from cycle(found if game.clears else [found[i] for i in np.argsort(returns, kind="stable")])

"""Random play, to see what values a game's features take."""

import math
import time
import warnings
from collections.abc import Generator, Iterator

import numpy as np

from modrl.game import BaseGame, random_presses
from modrl.rng import GlobalGenerators
from modrl.session import TRAIN, Session

SAMPLED_STEPS = 5000
SECONDS = 4.0
"""About the longest that a sample may take."""


def within(steps: int, seconds: float) -> Iterator[int]:
    """Count to `steps`, or only to a quarter of them, a sixteenth, ..., if more would take over `seconds`.

    With so few places to stop, the count seldom depends on how busy the machine is. The first step and
    the longest, which may compile or load, are not timed.
    """
    rungs, spent, longest = {steps >> shift for shift in range(2, 64, 2)}, 0.0, 0.0
    for step in range(steps):
        if spent - longest > seconds * (0.25 if step in rungs else 1.5):
            return
        started = time.monotonic()
        yield step
        taken = time.monotonic() - started if step else 0.0
        spent, longest = spent + taken, max(longest, taken)


def random_play(
    game: BaseGame, steps: int, *, seconds: float = math.inf, episode_steps: float = math.inf
) -> Generator[np.ndarray, None, None]:
    """Yield the features after each step of seeded random play. Only `seconds` can shorten it."""
    presses = random_presses(game, steps)
    with GlobalGenerators(0), Session(game.rehearsal(), 0, TRAIN) as session:
        for step in within(steps, seconds):
            if not session.exchange.playing or session.exchange.length >= episode_steps:
                session.begin()
            session.buttons[:] = presses[step]
            session.keep_legal(at_random=True)
            session.step()
            yield session.features.copy()


def sample_features(game: BaseGame) -> np.ndarray:
    """Return the sample from which a table takes the ranges of its features."""
    seen = np.array(list(random_play(game, SAMPLED_STEPS, seconds=SECONDS)))
    if len(seen) < SAMPLED_STEPS:
        warnings.warn(
            f"this game is slow, so the ranges of its unbounded features come from {len(seen):,} random "
            f"steps and not {SAMPLED_STEPS:,}. For the same bins on every machine, copy learner.ranges and "
            "learner.extend from the run's config.json into your config.",
            stacklevel=1,
        )
    return seen

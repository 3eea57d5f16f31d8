"""How many states a game's features have, by seeded play."""

import math
from collections.abc import Collection, Generator
from contextlib import closing
from functools import cached_property

import numpy as np

from modrl.game import BaseGame
from modrl.modules.sampling import random_play

SAMPLED_STEPS = 2000
EPISODE_STEPS = 50
"""Episodes are cut short, so that what changes only between them is seen to change."""


class Census:
    """Counts states. It plays only when asked, and then for a number of steps, however long they take."""

    def __init__(self, game: BaseGame) -> None:
        self.game = game

    def spanned(self, names: Collection[str]) -> float:
        """Return the combinations within the ranges that play shows."""
        return math.prod((np.ptp(self._columns(names), axis=0) + 1).tolist()) if names else 1

    def met(self, names: Collection[str]) -> int:
        """Return the combinations that play meets."""
        return len(np.unique(self._columns(names), axis=0))

    def meets_over(self, most: int) -> bool:
        """Return whether play meets more states than this, over all features. It keeps only so many."""
        met = set[bytes]()
        with closing(self._play()) as steps:
            for features in steps:
                met.add(features.tobytes())
                if len(met) > most:
                    return True
        return False

    def _columns(self, names: Collection[str]) -> np.ndarray:
        published = list(self.game.all_features)
        return self._sample[:, [published.index(name) for name in names]].astype(np.float64)

    @cached_property
    def _sample(self) -> np.ndarray:
        return np.array(list(self._play()))

    def _play(self) -> Generator[np.ndarray, None, None]:
        return random_play(self.game, SAMPLED_STEPS, episode_steps=EPISODE_STEPS)

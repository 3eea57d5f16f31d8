"""How many states some whole features have, by seeded play."""

import math
from collections.abc import Collection
from functools import cached_property

import numpy as np

from modrl.game import BaseGame
from modrl.modules.sampling import random_play

SAMPLED_STEPS = 2000
EPISODE_STEPS = 50
"""Episodes are cut short, so that what changes only between them is seen to change."""


class Census:
    """Counts states. It plays only when first asked, and then in full, however long that takes."""

    def __init__(self, game: BaseGame) -> None:
        self.game = game

    def spanned(self, names: Collection[str]) -> float:
        """Return the combinations within the ranges that play shows."""
        return math.prod((np.ptp(self._columns(names), axis=0) + 1).tolist()) if names else 1

    def met(self, names: Collection[str]) -> int:
        """Return the combinations that play meets."""
        return len(np.unique(self._columns(names), axis=0))

    def _columns(self, names: Collection[str]) -> np.ndarray:
        published = list(self.game.all_features)
        return self._sample[:, [published.index(name) for name in names]].astype(np.float64)

    @cached_property
    def _sample(self) -> np.ndarray:
        return random_play(self.game, SAMPLED_STEPS, episode_steps=EPISODE_STEPS)

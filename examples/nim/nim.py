"""Nim against an opponent who never errs, as a Gymnasium environment with an action mask.

The players take turns to remove any number of stones from one heap, and whoever takes the last stone wins.
An illegal move raises an error, so a learner must heed `info["action_mask"]`.
"""

import gymnasium
import numpy as np
import pygame
from gymnasium import spaces

HEAPS, MOST = 3, 5
MOVES = [(heap, stones) for heap in range(HEAPS) for stones in range(1, MOST + 1)]
CELL = 48


def hopeless(heaps):
    """Whether the player to move must lose against perfect play."""
    return heaps[0] ^ heaps[1] ^ heaps[2] == 0


class Nim(gymnasium.Env):
    """The agent moves first, from heaps that it can win."""

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 1,
        "buttons": {"take": [f"{stones} of {'ABC'[heap]}" for heap, stones in MOVES]},
    }

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        self.observation_space = spaces.Dict(heap=spaces.MultiDiscrete([MOST + 1] * HEAPS))
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.heaps = [0] * HEAPS
        while hopeless(self.heaps):
            self.heaps = self.np_random.integers(1, MOST + 1, HEAPS).tolist()
        return {"heap": np.array(self.heaps)}, {"action_mask": self._legal()}

    def step(self, action):
        if not self._legal()[action]:
            raise ValueError(f"the heaps {self.heaps} do not allow the move {MOVES[action]}")
        self.heaps = self._after(action)
        won = not any(self.heaps)
        if not won:
            legal = np.flatnonzero(self._legal())
            winning = [move for move in legal if hopeless(self._after(move))]
            self.heaps = self._after(self.np_random.choice(winning or legal))
        over = not any(self.heaps)
        info = {"action_mask": self._legal(), "is_success": won}
        if over and not won:
            info["failure"] = "outplayed"
        return {"heap": np.array(self.heaps)}, float(won), over, False, info

    def _legal(self):
        return np.array([stones <= self.heaps[heap] for heap, stones in MOVES], np.int8)

    def _after(self, move):
        heap, stones = MOVES[move]
        return [size - stones * (number == heap) for number, size in enumerate(self.heaps)]

    def render(self):
        picture = pygame.Surface(((MOST + 1) * CELL, (HEAPS + 1) * CELL))
        picture.fill("#24523f")
        for heap, stones in MOVES:
            colour = "#f1e9d8" if stones <= self.heaps[heap] else "#1d4333"
            pygame.draw.circle(picture, colour, (stones * CELL, (heap + 1) * CELL), 0.4 * CELL)
        return pygame.surfarray.array3d(picture).swapaxes(0, 1)

"""An environment with any spaces, for the tests of what is chosen from them."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

LINE = Box(-1, 1, (2,))


class Spaced(gymnasium.Env):
    """Shows `show(self)`, or else a sample of its space, and counts the steps that all copies take."""

    played = 0

    def __init__(self, observations=LINE, actions=None, show=None):
        self.observation_space, self.action_space = observations, actions or Discrete(2)
        self.show = show or (lambda env: env.observation_space.sample())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.age, self.drawn = 0, self.np_random.integers(1000, size=2)
        return self.show(self), {}

    def step(self, action):
        self.age, Spaced.played = self.age + 1, Spaced.played + 1
        return self.show(self), float(np.sum(action) > 0), False, self.age == 500, {}

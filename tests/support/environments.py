"""Small Gymnasium environments for the adapters' tests."""

import gymnasium
from gymnasium.spaces import Discrete


class Corridor(gymnasium.Env):
    """Pays `prize` and ends after `length` steps, whatever is pressed. With `cuts`, it truncates there."""

    observation_space, action_space = Discrete(3), Discrete(2)

    def __init__(self, length=5, prize=1.0, cuts=False, marks=None, render_mode=None):
        self.length, self.prize, self.cuts, self.marks = length, prize, cuts, marks
        self.render_mode, self.age = render_mode, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return 0, {}

    def step(self, action):
        self.age += 1
        over = self.age == self.length
        return self.age % 3, self.prize * over, over and not self.cuts, over and self.cuts, {}

"""Games with masks. Each raises if it is given an illegal action."""

import gymnasium
import numpy as np
from gymnasium import spaces

import modrl
from modrl import RUNNING, Button, Feature, Game


class Strict(gymnasium.Env):
    """Draws a new mask in each step, over buttons of 3, 2 and 2 values.

    A mask comes only from `from_step` on, is missing now and then, and is empty when an episode ends.
    """

    observation_space = spaces.Dict(
        {"x": spaces.Discrete(3), "awake": spaces.Discrete(2), "noise": spaces.Box(-np.inf, np.inf, ())}
    )
    action_space = spaces.MultiDiscrete([3, 2, 2])

    def __init__(self, joint=True, from_step=0):
        self.joint, self.from_step = joint, from_step

    def moment(self, over):
        random, self.legal = self.np_random, np.ones((3, 2, 2), bool)
        seen = {"x": random.integers(3), "awake": random.integers(2), "noise": np.float32(random.normal())}
        if self.age < self.from_step or (self.age and random.random() < 0.2):
            return seen, {}
        parts = [(random.random(n) < 0.4) | (np.arange(n) == random.integers(n)) for n in (3, 2, 2)]
        self.legal = np.einsum("a,b,c->abc", *parts)
        if self.joint:
            self.legal = (random.random(12) < 0.25).reshape(3, 2, 2)
            self.legal.flat[random.integers(12)] = True
        return seen, {"action_mask": (self.legal if self.joint else np.concatenate(parts)) & (not over)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return self.moment(False)

    def step(self, action):
        if not self.legal[tuple(action)]:
            raise SystemError(f"illegal action {action}")
        self.age, luck = self.age + 1, self.np_random.random()
        seen, info = self.moment(luck < 0.2)
        return seen, -1.0 - action[0] - self.np_random.random(), luck < 0.1, 0.1 <= luck < 0.2, info


class Toll(gymnasium.Env):
    """Two steps. Each legal action costs a toll, and the action 0, which is never tried, is illegal at 1."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(3)

    def __init__(self, cuts=False):
        self.cuts = cuts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {"action_mask": [0, 0, 1]}

    def step(self, action):
        assert action in ([2], [1, 2])[self.at]
        self.at += 1
        if self.at == 1:
            return 1, 0.0, False, False, {"action_mask": [0, 1, 1]}
        return 1 if self.cuts else 2, -2.0 * action, not self.cuts, self.cuts, {"action_mask": [0, 0, 0]}


def always_the_last(ballot, settings, rng):
    return ballot.actions - 1


stubborn = modrl.Gate(always_the_last)


def _reset(state, rng):
    state.at = 1


def _hop(state, buttons, signals, rng):
    signals.reward += -1000 if buttons.to == state.at else -1
    state.at = buttons.to
    return RUNNING


def _observe(state, features):
    features.at = state.at


def _elsewhere(state, flags):
    for to in range(4):
        flags.to[to] = to != state.at and state.at != state.trap


@modrl.game_factory
def hop(trap=-1):
    """A compiled game, in which staying is illegal and costs 1,000."""
    return Game(
        features={"at": Feature(0, 3, whole=True)},
        buttons={"to": Button(4)},
        state=[("at", "i8"), ("trap", "i8")],
        settings={"trap": trap},
        reset=_reset,
        step=_hop,
        observe=_observe,
        legal=_elsewhere,
        max_steps=10,
    )

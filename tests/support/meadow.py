"""An ordinary environment that follows Gymnasium's conventions, in many variants."""

import random
from types import SimpleNamespace

import gymnasium
import numpy as np
from gymnasium import spaces

SIDE = 7
MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
IDS = {
    "number": lambda berry: berry.number,
    "huge": lambda berry: 2**80 + berry.number,
    "text": lambda berry: f"berry {berry.number}",
    "array": lambda berry: np.array([berry.number]),
    "object": lambda berry: berry,
    "list": lambda berry: berry.place,
    "address": id,
}


class Berry:
    def __init__(self, number, place):
        self.number, self.place = number, place


class Meadow(gymnasium.Env):
    """Eat `goal` berries, and stay off the pit in the corner."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, ids="number", form="tuple", chance="np_random", berries=3, goal=4, render_mode=None):
        self.ids, self.form, self.chance, self.count, self.goal = ids, form, chance, berries, goal
        self.render_mode, self.own = render_mode, random.Random(0) if chance == "own" else None
        offset = spaces.Box(1 - SIDE, SIDE - 1, (1,) * (form == "arrays"), np.int64)
        entries = {"dx": offset, "dy": offset} | ({"id": spaces.Discrete(2**62)} if ids else {})
        berry = spaces.Sequence(spaces.Dict(entries), stack=form == "stack")
        self.observation_space = spaces.Dict(x=spaces.Discrete(SIDE), y=spaces.Discrete(SIDE), berry=berry)
        self.action_space = spaces.Discrete(4)

    def roll(self, below):
        if self.chance == "np_random":
            return int(self.np_random.integers(below))
        if self.chance == "numpy":
            return int(abs(np.random.normal()) * 1000) % below
        return (self.own or random).randrange(below)

    def grow(self):
        self.grown.append(Berry(len(self.grown), [self.roll(SIDE), self.roll(SIDE)]))
        self.berries.insert(self.roll(len(self.berries) + 1), self.grown[-1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.chance in ("own", "reseeded"):
            (self.own or random).seed(seed)
        self.x = self.y = SIDE // 2
        self.berries, self.grown, self.eaten, self.time = [], [], 0, 0
        for _ in range(self.count):
            self.grow()
        return self.observe(), {}

    def step(self, action):
        dx, dy = MOVES[action if self.roll(10) else self.roll(4)]
        self.x, self.y = min(max(self.x + dx, 0), SIDE - 1), min(max(self.y + dy, 0), SIDE - 1)
        here = [berry for berry in self.berries if berry.place == [self.x, self.y]]
        for berry in here:
            self.berries.remove(berry)
            self.grow()
        self.eaten, self.time = self.eaten + len(here), self.time + 1
        won, fell, late = self.eaten >= self.goal, self.x == self.y == 0, self.time == 60
        info = {"signals": {"eaten": len(here)} if here else {}}
        if won or fell or late:
            info |= {"is_success": np.bool_(won), "failure": "pit" if fell else None}
        return self.observe(), float(len(here)), won or fell, late, info

    def observe(self):
        number = (lambda value: np.array([value])) if self.form == "arrays" else int
        berries = [
            {"dx": number(berry.place[0] - self.x), "dy": number(berry.place[1] - self.y)}
            | ({"id": IDS[self.ids](berry)} if self.ids else {})
            for berry in self.berries
        ]
        if self.form == "stack":
            keys = self.observation_space["berry"].feature_space
            berries = {key: np.array([berry[key] for berry in berries]) for key in keys}
        return {"x": self.x, "y": self.y, "berry": tuple(berries) if self.form == "tuple" else berries}

    def render(self):
        self.np_random.integers(9)
        return np.zeros((10 * SIDE, 10 * SIDE, 3), np.uint8)


class Altered(gymnasium.Wrapper):
    """Has `change(outcome)` edit, as a list, what each step returns from the `after`-th of its life on."""

    def __init__(self, env, change, after=0):
        super().__init__(env)
        self.change, self.after = change, after

    def step(self, action):
        outcome, self.after = list(self.env.step(action)), self.after - 1
        if self.after <= 0:
            self.change(outcome)
        return tuple(outcome)


class Tipped(gymnasium.RewardWrapper):
    def __init__(self, env, tips=(1, np.inf)):
        super().__init__(env)
        self.tips = tips

    def reward(self, reward):
        return reward + min(self.tips)


class Sticky(Meadow):
    """Now and then it repeats the last move, even one from the episode before."""

    def __init__(self, **options):
        super().__init__(**options)
        self.pad = SimpleNamespace(last=0)

    def step(self, action):
        self.pad.last = action if self.roll(3) else self.pad.last
        return super().step(self.pad.last)

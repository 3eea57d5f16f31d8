"""Small board games as Gymnasium environments, for board modules to find their way around."""

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
WALL, PLAYER, GOAL, GHOST = 1, 2, 3, 4


class Room(gymnasium.Env):
    """Walk to the goal. The `view` says how the room is published, and a ghost drifts at random."""

    action_space = spaces.Discrete(4)

    def __init__(self, view="codes", size=6, walls=4, prize=1.0, masked=False):
        self.view, self.size, self.walls, self.prize, self.masked = view, size, walls, prize, masked
        shown = self.reset(seed=0)[0]
        if isinstance(shown, dict):
            boxes = {name: spaces.Box(0, 9, part.shape, part.dtype) for name, part in shown.items()}
            self.observation_space = spaces.Dict(boxes)
        else:
            self.observation_space = spaces.Box(0, 20, shown.shape, shown.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        cells = [divmod(cell, self.size) for cell in self.np_random.permutation(self.size**2).tolist()]
        self.player, self.goal, self.ghost = cells[:3]
        self.blocked, self.facing, self.steps = set(cells[3 : 3 + self.walls]), 0, 0
        return self._show(), self._info()

    def _moved(self, cell, move):
        ahead = cell[0] + MOVES[move][0], cell[1] + MOVES[move][1]
        return ahead if min(ahead) >= 0 and max(ahead) < self.size and ahead not in self.blocked else cell

    def _info(self):
        return {"action_mask": np.arange(4) != (self.facing + 2) % 4} if self.masked else {}

    def step(self, action):
        assert not self.masked or action != (self.facing + 2) % 4
        self.player, self.facing, self.steps = self._moved(self.player, action), action, self.steps + 1
        self.ghost = self._moved(self.ghost, int(self.np_random.random() * 4))
        won = self.player == self.goal
        return self._show(), self.prize * won, won, self.steps >= 40, self._info()

    def _show(self):
        codes = np.zeros((self.size, self.size), np.uint8)
        for cell in self.blocked:
            codes[cell] = WALL
        codes[self.ghost], codes[self.goal] = GHOST, GOAL
        codes[self.player] = 10 + self.facing if self.view == "facing" else PLAYER
        if self.view in ("centred", "unmarked"):
            codes[self.player] *= self.view == "centred"
            y, x = self.player
            wide = np.full((self.size + 6, self.size + 6), WALL, np.uint8)
            wide[3:-3, 3:-3] = codes
            return wide[y : y + 7, x + 1 : x + 7]
        if self.view in ("codes", "facing"):
            return codes
        planes = (codes[:, :, None] == [WALL, GHOST, PLAYER, GOAL]).astype(np.uint8)
        if self.view == "stacked":
            return {"land": planes[:, :, [0, 3]], "hero": planes[:, :, 2]}
        return planes.transpose(2, 0, 1) if self.view == "first" else planes


class Choice(gymnasium.Env):
    """A board with no player. The column that holds a 7 pays."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Box(0, 7, (3, 3), np.int8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = self.np_random.integers(0, 3, (3, 3)).astype(np.int8)
        row, self.column = self.np_random.integers(0, 3, 2)
        self.board[row, self.column] = 7
        return self.board, {}

    def step(self, action):
        return self.board, float(action == self.column), True, False, {}


class Signpost(gymnasium.Env):
    """A walker in a row of three. Only the feature `side` says which end pays."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict({"board": spaces.Box(0, 1, (3, 3), bool), "side": spaces.Box(-5, 5, ())})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.side = 1, np.float32(self.np_random.choice([-1, 1]) * self.np_random.uniform(1, 5))
        return self._show(), {}

    def _show(self):
        return {"board": np.arange(9).reshape(3, 3) == 3 + self.x, "side": self.side}

    def step(self, action):
        self.x += 2 * action - 1
        return self._show(), float((self.x - 1) * self.side > 0), True, False, {}


class Flicker(gymnasium.Env):
    """Two lamps come on one after the other. The action that names the later one pays."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 1, (2, 2), bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.later, self.lamps = int(self.np_random.integers(2)), np.zeros((2, 2), bool)
        self.lamps[0, 1 - self.later] = True
        return self.lamps.copy(), {}

    def step(self, action):
        done, self.lamps[0] = bool(self.lamps[0].all()), True
        return self.lamps.copy(), float(done and action == self.later), done, False, {}


def config(game, module=None, options=None, **tables):
    """A config with one board module, for a game of this file or a built-in one."""
    name = game if game.islower() else f"grids:{game}"
    modules = {"all": {"values": "board", **(module or {})}}
    return {"game": name, "options": options or {}, "modules": modules, **tables}

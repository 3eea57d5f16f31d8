"""A small game with plain features, two kinds of object and a board, and no picture of its own."""

from dataclasses import replace

import numpy as np

import modrl
from modrl.session import Buffers

WIDTH, HEIGHT, WASPS, TILE = 7, 5, 13, 40
MOVES = ["left", "right", "up", "down"]


def reset(state, rng):
    state.x, state.y = modrl.below(rng, WIDTH), modrl.below(rng, HEIGHT)
    state.pear_x, state.pear_y = modrl.below(rng, WIDTH), modrl.below(rng, HEIGHT)
    state.wind = modrl.uniform(rng)


def step(state, buttons, signals, rng):
    state.x = min(max(state.x + (-1, 1, 0, 0)[buttons.move], 0), WIDTH - 1)
    state.y = min(max(state.y + (0, 0, -1, 1)[buttons.move], 0), HEIGHT - 1)
    state.wind = modrl.uniform(rng)
    if state.x == state.pear_x and state.y == state.pear_y:
        signals.reward += 1
        state.pear_x, state.pear_y = modrl.below(rng, WIDTH), modrl.below(rng, HEIGHT)
    return modrl.RUNNING


def observe(state, features):
    features.x, features.y, features.wind, features.season = state.x, state.y, state.wind, 2
    pear = features.pear[0]
    pear.id, pear.dx, pear.dy = 1, state.pear_x - state.x, state.pear_y - state.y
    pear.distance = abs(pear.dx) + abs(pear.dy)
    for i in range(WASPS):
        wasp = features.wasp[i]
        wasp.id, wasp.x, wasp.y = (i + 1) * (state.wind > 0.2), i % WIDTH, i % HEIGHT
        wasp.distance = abs(wasp.x - state.x) + abs(wasp.y - state.y) + i / 100
    for y in range(HEIGHT):
        for x in range(WIDTH):
            features.board[y, x, 0] = x == state.x and y == state.y
            features.board[y, x, 1] = x == state.pear_x and y == state.pear_y
            features.board[y, x, 2] = 0


def locate(state, features):
    slots = {int(name[4:].partition("_")[0]) for name in features if name.startswith("wasp")}
    cells = [(i % WIDTH, i % HEIGHT) for i in slots]
    cells += [(state.pear_x, state.pear_y)] * any(name.startswith("pear") for name in features)
    return [(x * TILE + 10, y * TILE + 10, 20, 20) for x, y in cells]


OFFSET = modrl.Feature(-WIDTH, WIDTH, whole=True)
X, Y = modrl.Feature(0, WIDTH - 1, whole=True), modrl.Feature(0, HEIGHT - 1, whole=True, downward=True)
game = modrl.Game(
    state=[("x", int), ("y", int), ("pear_x", int), ("pear_y", int), ("wind", float)],
    features={"x": X, "y": Y, "wind": modrl.Feature(0, 1), "season": modrl.Feature(0, 3, whole=True)},
    objects={
        "pear": modrl.Objects(1, {"dx": OFFSET, "dy": OFFSET}),
        "wasp": modrl.Objects(WASPS, {"x": X, "y": Y}),
    },
    boards={"board": modrl.Board(HEIGHT, WIDTH, ["picker", "pear", "snow"], player="picker")},
    buttons={"move": modrl.Button(4, MOVES)},
    reset=reset,
    step=step,
    observe=observe,
    max_steps=25,
)
VIEW = modrl.View(
    draw=lambda surface, state: surface.fill("black"),
    size=(WIDTH * TILE, HEIGHT * TILE),
    locate=locate,
    board="board",
)
pictured = replace(game, view=VIEW)
NAMES = list(game.all_features)
NETWORK = {"values": "network", "hidden": [16]}
MODULES = {
    "pick": NETWORK | {"state": ["x", "y", "wind", "pear_dx", "pear_dy"]},
    "shy": NETWORK | {"each": "wasp", "nearest": 3, "state": ["x", "y", "wasp_x", "wasp_y"], "weight": 0.1},
    "look": NETWORK | {"state": NAMES[game.cells["board"]], "weight": 0.1},
    "near": {"values": "table", "each": "pear", "state": ["pear_dx"], "weight": 0.1},
}
CONFIG = {
    "game": "orchard:game",
    "steps": 6000,
    "learner": {"gamma": 0.8, "memory_mb": 4},
    "modules": MODULES,
}


def decided_values(agent, features):
    """Return each copy's Q-values as an ordinary decision puts them on the ballot."""
    seen = Buffers(agent.game)
    seen.features[:] = features
    agent.decide(seen)
    return np.array(agent.player.ballot.q[: len(agent.design.copies), :4])

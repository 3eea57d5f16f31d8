"""Short scripts for the board games. Each sees what an agent sees, and returns a move."""

from collections import deque

import numpy as np

from modrl.game import RUNNING
from modrl.session import Session
from modrl_games import maze, snake

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]
"""Up, right, down and left, as changes of row and column."""


def cells(plane):
    return set(zip(*(axis.tolist() for axis in plane.nonzero()), strict=True))


def around(cell):
    return [(cell[0] + dy, cell[1] + dx) for dy, dx in STEPS]


def apart(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def at_random(board, chance):
    return chance.integers(len(STEPS))


def toward_food(head, food, free):
    """Take the free cell that is nearest the food."""
    return min(range(len(STEPS)), key=lambda m: (around(head)[m] not in free, apart(around(head)[m], food)))


def greedy_snake(board, chance):
    (head,), (food,) = cells(board[..., snake.HEAD]), cells(board[..., snake.FOOD])
    return toward_food(head, food, cells(board[..., snake.BODY] == board[..., snake.TAIL]))


def greedy_hobby_snake(board, chance):
    """This board does not show which end is the tail, so the script keeps off the whole body."""
    board = board[..., 0]
    (head,) = cells(board == 2)
    return toward_food(head, min(cells(board == 3), default=head), cells((board == 0) | (board == 3)))


def greedy_maze(board, chance):
    """Follow the shortest path to a pellet, but never end a move on a pursuer or beside one."""
    (player,), paths = cells(board[..., maze.PLAYER]), cells(board[..., maze.HEDGE] == 0)
    pursuers, to_pellet = cells(board[..., maze.PURSUER]), dict.fromkeys(cells(board[..., maze.PELLET]), 0)
    frontier = deque(to_pellet)
    while frontier:
        cell = frontier.popleft()
        for near in around(cell):
            if near in paths and near not in to_pellet:
                to_pellet[near] = to_pellet[cell] + 1
                frontier.append(near)

    def cost(move):
        cell = around(player)[move] if around(player)[move] in paths else player
        return -min([2, *(apart(cell, pursuer) for pursuer in pursuers)]), to_pellet[cell], chance.random()

    return min(range(len(STEPS)), key=cost)


def play(game, script, episodes, seed):
    """Return the score and the status of each episode that `modrl.evaluate` plays with this seed."""
    chance, results = np.random.default_rng(seed), []
    with Session(game, seed) as session:
        board = game.boards["board"].grid(session.features[game.cells["board"]])
        for episode in range(episodes):
            session.begin(episode)
            while session.exchange.status == RUNNING:
                session.buttons[0] = script(board, chance)
                session.step()
            results.append((session.exchange.reward, session.exchange.status))
    return np.array(results).T

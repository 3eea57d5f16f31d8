"""The rules of Snake and of the maze, against plain accounts of them."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import modrl
from modrl.session import Session
from modrl_games import maze, snake

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]
UP, RIGHT, DOWN, LEFT = range(4)


class Play:
    def __init__(self, game):
        self.session, self.game = Session(game), game
        self.board = game.boards["board"].grid(self.session.features[game.cells["board"]])

    def cells(self, channel):
        return set(map(tuple, np.argwhere(self.board[..., channel]).tolist()))

    def step(self, move):
        self.session.buttons[0] = move
        ending = self.game.endings[self.session.step()]
        return ending, {k: v for k, v in zip(self.game.all_signals, self.session.signals, strict=True) if v}


def moved(cell, move):
    return cell[0] + STEPS[move][0], cell[1] + STEPS[move][1]


def around(cell):
    return [moved(cell, move) for move in range(4)]


def apart(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def test_snake_follows_a_list_of_cells():
    play, random, endings, chased_its_tail = Play(snake.snake()), np.random.default_rng(0), set(), False
    for _ in range(60):
        play.session.begin()
        heading, ending = int(play.session.features[0]), "running"
        body = [(5 - i * STEPS[heading][0], 5 - i * STEPS[heading][1]) for i in range(3)]
        while ending == "running":
            (food,) = play.cells(snake.FOOD)
            assert [play.cells(c) for c in range(3)] == [{body[0]}, set(body[1:]), {body[-1]}]
            assert food not in body
            assert play.session.features[0] == heading
            costs = [apart(cell, food) + 3 * (cell in body[:-1]) for cell in around(body[0])]
            move = random.integers(4) if random.random() < 0.1 else np.argmin(costs)
            heading = heading if moved(body[0], move) == body[1] else move
            head = moved(body[0], heading)
            expected = "running", {"reward": 1, "food": 1} if head == food else {}
            if not 0 <= min(head) <= max(head) < 10:
                expected = "hit the edge", {"death": 1}
            elif head in body[:-1]:
                expected = "bit itself", {"death": 1}
            chased_its_tail |= head == body[-1]
            assert play.step(move) == expected
            body, ending = [head, *(body if head == food else body[:-1])], expected[0]
        endings.add(ending)
    assert endings == {"hit the edge", "bit itself"}
    assert chased_its_tail


def on_a_tour(y, x):
    """Return the move along a round of all 100 cells."""
    if x == 0:
        return UP if y else RIGHT
    if y % 2:
        return DOWN if x == 1 and y < 9 else LEFT
    return DOWN if x == 9 else RIGHT


def test_a_snake_that_fills_the_board_has_cleared_it():
    play, ending = Play(snake.snake()), "running"
    play.session.begin()
    while play.session.features[0] != LEFT:
        play.session.begin()
    while ending == "running":
        ending, _ = play.step(on_a_tour(*play.cells(snake.HEAD).pop()))
    assert (ending, play.session.exchange.reward) == ("cleared", 97)


def test_a_snake_that_only_circles_starves():
    play, ending = Play(snake.snake()), "running"
    play.session.begin()
    while ending == "running":
        ending, _ = play.step((int(play.session.features[0]) + 1) % 4)
    assert (ending, play.session.exchange.length) == ("starved", 200)


def test_every_maze_is_new_and_connected_and_has_no_dead_end():
    play, layouts = Play(maze.maze()), set()
    for _ in range(200):
        play.session.begin()
        paths, (player,) = set(np.ndindex(11, 11)) - play.cells(maze.HEDGE), play.cells(maze.PLAYER)
        reached = [player]
        for cell in reached:
            exits = paths.intersection(around(cell))
            assert len(exits) >= 2
            reached += exits.difference(reached)
        assert set(reached) == paths == play.cells(maze.PELLET) | {player}
        assert player not in play.cells(maze.PELLET)
        pursuers = play.cells(maze.PURSUER)
        assert len(pursuers) == 2
        assert min(apart(player, pursuer) for pursuer in pursuers) >= 6
        layouts.add(frozenset(paths))
    assert len(layouts) == 200


def test_the_chase_keeps_its_rules():
    play, random, moves, toward = Play(maze.maze(pursuers=1)), np.random.default_rng(0), [], []
    for _ in range(150):
        play.session.begin()
        paths, ending = set(np.ndindex(11, 11)) - play.cells(maze.HEDGE), "running"
        while ending == "running":
            (player,), (wolf,), (trail,) = map(play.cells, (maze.PLAYER, maze.PURSUER, maze.TRAIL))
            pellets, move = play.cells(maze.PELLET), random.integers(4)
            player = moved(player, move) if moved(player, move) in paths else player
            ending, signals = play.step(move)
            (after,), ate = play.cells(maze.PURSUER), player in pellets and player != wolf
            assert play.cells(maze.PLAYER) == {player}
            assert play.cells(maze.PELLET) == (pellets - {player} if ate else pellets)
            assert (ending == "caught") == (player in (wolf, after))
            assert list(signals) == ["reward", "food"] * ate + ["death"] * (ending == "caught")
            ways = paths.intersection(around(wolf)) - {trail}
            assert after in ways | {wolf}
            assert play.cells(maze.TRAIL) == {trail if after == wolf else wolf}
            moves.append(after != wolf)
            if after != wolf and len(ways) == len({apart(way, player) for way in ways}) == 2:
                toward.append(apart(after, player) < apart(wolf, player))
    assert np.mean(moves) == pytest.approx(0.75, abs=0.02)
    assert np.mean(toward) == pytest.approx(0.75, abs=0.05)


def test_the_last_pellet_clears_the_maze():
    play = Play(maze.maze(pursuers=0))
    play.session.begin()
    pellets, outcomes = play.cells(maze.PELLET), []

    def explore(cell):
        for move, near in enumerate(around(cell)):
            if near in play.cells(maze.PELLET):
                outcomes.append(play.step(move))
                explore(near)
                if play.cells(maze.PELLET):
                    assert play.step(move ^ 2) == ("running", {})

    explore(*play.cells(maze.PLAYER))
    eaten = {"reward": 1, "food": 1}
    assert outcomes == [("running", eaten)] * (len(pellets) - 1) + [("cleared", eaten)]


@pytest.mark.parametrize(("name", "side"), [("modrl/Snake-v0", 480), ("modrl/Maze-v0", 528)])
def test_each_is_a_gymnasium_environment_with_a_picture(name, side):
    env = gymnasium.make(name, render_mode="rgb_array").unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    first = env.render()
    env.step([UP])
    assert first.shape == (side, side, 3)
    assert not np.array_equal(first, env.render())


@pytest.mark.parametrize(
    ("game", "options"),
    [(snake.snake, {"size": 4}), (maze.maze, {"size": 10}), (maze.maze, {"pursuers": True})],
)
def test_faulty_options_are_refused(game, options):
    with pytest.raises(modrl.InputError, match=f"options.{min(options)}: give an? .* number from"):
        game(**options)

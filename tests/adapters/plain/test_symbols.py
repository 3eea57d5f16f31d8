"""The forms in which a plain game gives a board."""

import enum

import numpy as np
import pytest

import modrl
from modrl.catalog import make_game
from modrl.errors import GameError

Tile = enum.Enum("Tile", ["FLOOR", "HERO"])
Glyph = enum.Enum("Glyph", {"FLOOR": ".", "HERO": "@"})


class Corridor:
    def __init__(self):
        self.x = 0

    def update(self, move):
        self.x = max(self.x + move, 0)

    def cells(self, floor, hero):
        return [[hero if (y, x) == (1, self.x) else floor for x in range(4)] for y in range(3)]

    def rows(self):
        return ["".join(row) for row in self.cells(".", "@")]


def plain(observe):
    return modrl.plain_game(
        start=Corridor,
        step=Corridor.update,
        buttons=[-1, 1],
        observe=observe,
        won=lambda game: game.x == 3,
        max_frames=20,
    )


def first_board(observe, **config):
    game = make_game(modrl.Config(game="x", **config), plain(observe)())
    with modrl.session.Session(game) as session:
        session.begin()
        return game, game.boards["board"].grid(session.features[game.cells["board"]])[..., 0].copy()


@pytest.mark.parametrize(
    ("form", "floor", "hero"),
    [
        (lambda game: game.cells(0, 2), 0, 2),
        (lambda game: game.cells(False, True), 0, 1),
        (lambda game: tuple(map(tuple, game.cells(0, 2048))), 0, 2048),
        (lambda game: np.array(game.cells(0.0, 1.0)), 0, 1),
        (Corridor.rows, 46, 64),
        (lambda game: np.array(game.rows()), 46, 64),
        (lambda game: "\n".join(game.rows()) + "\n", 46, 64),
        (lambda game: game.cells(" ", "█"), 32, 0x2588),
        (lambda game: np.array(game.cells(".", "@")), 46, 64),
        (lambda game: game.cells(None, "X"), 0, 88),
        (lambda game: game.cells(None, 7), 0, 7),
        (lambda game: game.cells(Tile.FLOOR, Tile.HERO), 1, 2),
        (lambda game: game.cells(Glyph.FLOOR, Glyph.HERO), 46, 64),
    ],
)
@pytest.mark.parametrize("alone", [False, True])
def test_each_form_gives_a_board_of_numbers(form, floor, hero, alone):
    game, board = first_board(form if alone else lambda game: {"x": game.x, "board": form(game)})
    assert board.tolist() == Corridor().cells(floor, hero)
    assert list(game.ordinary_features) == ["x"] * (not alone)


@pytest.mark.parametrize(("floor", "hero"), [("floor", "hero"), (0, (255, 0, 0))])
def test_words_and_colours_get_codes_of_their_own(floor, hero):
    board = first_board(lambda game: game.cells(floor, hero))[1]
    assert (board != board[0, 0]).tolist() == Corridor().cells(False, True)
    assert board.max() < 2**24


def test_short_rows_of_text_are_filled_up():
    assert first_board(lambda game: ["###", "#", "##"])[1].tolist() == [[35, 35, 35], [35, 0, 0], [35, 35, 0]]


def test_a_config_names_the_player_by_its_character():
    game, _ = first_board(Corridor.rows, boards={"board": {"player": "@"}})
    assert game.boards["board"].player_mark() == (0, 64)


@pytest.mark.parametrize("board", [[["a", "b"], ["a"]], [[None, object()], [None, None]], [[0, 1], [0]]])
def test_what_is_no_board_is_named(board):
    with pytest.raises(GameError, match=r"\['board'\] was .*rows of one length"):
        plain(lambda game: {"board": board})()


def test_an_agent_decides_from_characters_in_the_users_own_program():
    env, game = plain(Corridor.rows), Corridor()
    modules = {"walker": {"state": ["board4", "board5", "board6"]}}
    agent = modrl.train({"modules": modules, "learner": {"gamma": 0.9}}, env=env(), steps=2000)
    for _ in range(3):
        game.update(env.decide(agent, game))
    assert game.x == 3

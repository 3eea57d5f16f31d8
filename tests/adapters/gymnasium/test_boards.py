"""Which arrays of an observation are boards."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import modrl
from modrl.catalog import make_game
from modrl.session import Session


class Shown(gymnasium.Env):
    """Shows whatever `make(np_random)` returns."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, make):
        self.observation_space, self.make = space, make

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        self.shown = self.make(self.np_random)
        return self.shown, 0.0, self.np_random.random() < 0.1, False, {}


def drawn_from(values, shape, dtype):
    space = spaces.Box(min(0, *values), max(values) if dtype is bool else max(127, *values), shape, dtype)
    return space, lambda random: random.choice(values, shape).astype(dtype)


def sprites(shape, width, colour, dtype=np.uint8):
    def make(random):
        picture, (y, x) = np.zeros(shape, dtype), random.integers(1, 20, 2)
        picture[y : y + width, x : x + width] = colour
        return picture

    return spaces.Box(0, 255, shape, dtype), make


def together(**parts):
    space = spaces.Dict([(key, space) for key, (space, _) in parts.items()])
    return space, lambda random: {key: make(random) for key, (_, make) in parts.items()}


def game_of(shown, **config):
    return make_game(modrl.Config(game="x", **config), Shown(*shown))


@pytest.mark.parametrize(
    ("shown", "sides"),
    [
        (drawn_from([0, 1], (10, 10, 7), bool), (10, 10, 7)),
        (drawn_from([0, 1], (10, 10, 10), bool), (10, 10, 10)),
        (drawn_from(range(11), (7, 7, 3), np.uint8), (7, 7, 3)),
        (drawn_from([-1, 0, 1], (6, 7), np.int8), (6, 7, 1)),
        (drawn_from([0, 2, 64, 2048], (4, 4), np.int32), (4, 4, 1)),
        (drawn_from([0, 1], (4, 4, 16), np.int64), (4, 4, 16)),
        (drawn_from([0, 1], (3, 8, 8), np.float32), (8, 8, 3)),
        (drawn_from([0, 1], (2, 6, 7), np.float32), (6, 7, 2)),
        (drawn_from([0, 0.5, 1], (1, 9, 5), np.float64), (9, 5, 1)),
        (drawn_from([0, 1], (2, 12), np.int8), (2, 12, 1)),
        (drawn_from([0, 1], (32, 32, 8), bool), (32, 32, 8)),
        (drawn_from([32, 35, 46, 64], (64, 64), np.uint8), (64, 64, 1)),
        (sprites((48, 48, 3), 1, 255), (48, 48, 3)),
        ((spaces.MultiBinary((5, 5)), lambda random: random.integers(2, size=(5, 5))), (5, 5, 1)),
    ],
)
def test_an_array_of_few_values_is_a_board_whose_cells_are_its_features(shown, sides):
    game = game_of(shown)
    board = game.boards["obs"]
    assert (board.height, board.width, board.depth) == sides
    assert list(game.features) == [f"obs{i}" for i in range(board.size)]
    with Session(game) as session:
        session.begin()
        array, grid = session.engine.keep.env.shown, board.grid(session.features[game.cells["obs"]])
        assert np.array_equal(
            grid, np.moveaxis(array, 0, 2) if board.channels_first else np.atleast_3d(array)
        )


@pytest.mark.parametrize(
    "shown",
    [
        drawn_from(range(256), (16, 16, 3), np.uint8),
        drawn_from(np.linspace(0, 1, 50), (5, 5), np.float32),
        drawn_from(range(10), (4, 2), np.int64),
        drawn_from([0, 1], (1, 9), np.int8),
        drawn_from([0, 1], (2, 3, 3, 2), np.int8),
        sprites((32, 32, 3), 3, (255, 40, 0)),
    ],
)
def test_other_small_arrays_stay_ordinary_features(shown):
    game = game_of(shown)
    assert not game.boards
    assert len(game.ordinary_features) == np.prod(shown[0].shape)


@pytest.mark.parametrize(
    ("shown", "message"),
    [
        (drawn_from(range(256), (84, 84), np.uint8), "84 x 84, and looks like a screen of pixels"),
        (
            sprites((64, 64, 3), 4, (200, 0, 0)),
            r"screen of pixels.*one cell for each tile.*boards.obs = true",
        ),
        (sprites((84, 84, 1), 4, 0.7, np.float32), "screen of pixels"),
        ((spaces.Box(0, 1, (300, 300), bool), None), "limit of 65,536.*cells around the player"),
    ],
)
def test_a_screen_or_too_large_a_board_is_refused_with_advice(shown, message):
    with pytest.raises(modrl.InputError, match=message):
        game_of(shown)


def test_several_boards_lie_among_features_and_objects():
    bats = spaces.Sequence(spaces.Dict(dx=spaces.Discrete(3))), lambda random: ({"dx": 1},)
    shown = together(
        fuel=(spaces.Discrete(3), lambda random: 2),
        land=drawn_from([0, 1], (64, 64, 2), bool),
        camera=drawn_from(range(256), (80, 80), np.uint8),
        speed=(spaces.Box(0, 1, (2,)), lambda random: np.zeros(2, np.float32)),
        near=drawn_from([0, 1, 2], (3, 3), np.int8),
        bat=bats,
    )
    with pytest.warns(UserWarning, match=r"\['camera'\] is 80 x 80.*left out"):
        game = game_of(shown)
    assert game.cells == {"land": slice(1, 8193), "near": slice(8195, 8204)}
    assert list(game.ordinary_features) == ["fuel", "speed0", "speed1"]
    assert game.objects["bat"].slots == 16


def test_a_config_overrules_play_and_describes_a_board():
    assert not game_of(drawn_from([0, 1], (5, 5), bool), boards={"obs": False}).boards
    assert game_of(sprites((64, 64, 3), 4, 255), boards={"obs": True}).boards
    described = {"obs": {"channels": list("abcd"), "player": "c"}}
    board = game_of(drawn_from([0, 1], (4, 4, 3), bool), boards=described).boards["obs"]
    assert (board.height, board.width, board.channels_first, board.player_mark()) == (4, 3, True, (2, None))


@pytest.mark.parametrize(
    ("boards", "message"),
    [
        ({"ob": True}, "Did you mean 'obs'"),
        ({"obs": 3}, "boards.obs: expected true, false or a table"),
        ({"obs": {"playr": 1}}, "Did you mean 'player'"),
        ({"obs": {"player": 5}}, "boards.obs: the board has no channel 5"),
        ({"obs": {"channels": ["a"]}}, "give 2 names"),
    ],
)
def test_a_faulty_description_is_refused(boards, message):
    with pytest.raises(modrl.InputError, match=message):
        game_of(drawn_from([0, 1], (5, 5, 2), bool), boards=boards)


@pytest.mark.parametrize(("first", "later"), [(2, 120), (120, 2)])
def test_a_run_keeps_its_answer_whatever_play_shows_later(folder, first, later):
    def env(values):
        return Shown(*drawn_from(range(values), (5, 5), np.int8))

    modrl.train({"modules": {"a": {"state": []}}}, env=env(first), steps=10, out="run")
    assert bool(modrl.load("run", env=env(later)).game.boards) == (first == 2)


def test_without_conventions_there_are_no_boards():
    assert not game_of(drawn_from([0, 1], (5, 5), bool), conventions=False).boards


@pytest.mark.parametrize("values", [[0, 1, 255], [-1, 0, 1], [0, 2, 2048], [0, 0.5]])
@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 2)])
def test_nested_lists_give_the_same_features_as_arrays(values, shape):
    game, features = game_of(drawn_from(values, shape, np.float32)), np.zeros(np.prod(shape), np.float32)
    encode, random = game.encoder(features).encode, np.random.default_rng(0)
    for array in np.zeros(shape, int), *random.choice(values, (5, *shape)):
        encode(array.tolist())
        assert np.array_equal(features, array.ravel())


def test_ragged_lists_are_refused():
    encode = game_of(drawn_from([0, 1], (3, 3), np.int8)).encoder(np.zeros(9, np.float32)).encode
    with pytest.raises(modrl.InputError, match="does not fit"):
        encode([[0, 0], [0, 0, 0, 0], [0, 0, 0]])

"""What a board declares, and boards in compiled games."""

import copy
import dataclasses

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import FlattenObservation, RecordEpisodeStatistics

import modrl
from modrl import Board
from modrl.catalog import make_game
from modrl.checks.report import check
from modrl.errors import GameError
from modrl.session import Session

ONE_TABLE = {"modules": {"walker": {"state": ["x"]}}}


def reset(state, rng):
    state.x = 0


def step(state, buttons, signals, rng):
    state.x += buttons.go
    signals.reward += buttons.go
    return modrl.CLEARED if state.x == 3 else modrl.RUNNING


def observe(state, features):
    features.x = state.x
    features.field[:] = 0
    features.field[1, state.x, 1] = state.mark
    features.map[:] = state.map
    features.bird[0].id, features.bird[0].distance, features.bird[0].dx = 1, 5, -5


game = modrl.Game(
    state=[("x", int), ("mark", float), ("map", int, (2, 2))],
    settings={"mark": 1, "map": [[0, 1], [2, 0]]},
    features={"x": modrl.Feature(0, 3, whole=True)},
    boards={
        "field": Board(2, 4, ["rock", "hero"], player="hero"),
        "map": Board(2, 2, labels=["a", "b", "c"]),
    },
    objects={"bird": modrl.Objects(1, {"dx": modrl.Feature(-9, 9)})},
    buttons={"go": modrl.Button()},
    reset=reset,
    step=step,
    observe=observe,
    clears=True,
    max_steps=10,
)


def marked(mark):
    return dataclasses.replace(game, settings={"mark": mark})


@pytest.mark.parametrize("board", [Board(2, 3), Board(2, 3, 4), Board(2, 3, ["a", "b"], channels_first=True)])
def test_the_grid_and_the_strides_find_the_cells_of_the_games_array(board):
    array = np.arange(board.size).reshape(board.shape)
    expected = np.moveaxis(array, 0, 2) if board.channels_first else np.atleast_3d(array)
    assert np.array_equal(board.grid(array.ravel()), expected)
    assert np.array_equal(np.moveaxis(np.indices(expected.shape), 0, 3) @ board.strides, expected)


@pytest.mark.parametrize(
    ("board", "mark"),
    [
        (Board(3, 3, 2), None),
        (Board(3, 3, 2, player=1), (1, None)),
        (Board(3, 3, ["rock", "hero"], player="hero"), (1, None)),
        (Board(3, 3, ["hero"], player="hero"), (0, None)),
        (Board(3, 3, player=7), (0, 7)),
        (Board(3, 3, labels=["air", "rock", "hero"], player="hero"), (0, 2)),
        (Board(3, 3, ["kind", "colour"], player=["kind", 10]), (0, 10)),
    ],
)
def test_the_player_is_a_channel_or_a_value(board, mark):
    assert board.player_mark() == mark


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"height": 0}, "height must be a whole number"),
        ({"channels": "rock"}, "count or different names"),
        ({"channels": ["a", "a"]}, "count or different names"),
        ({"channels": 0}, "count or different names"),
        ({"labels": [1, 2]}, "labels must be different names"),
        ({"channels": 2, "player": 2}, "no channel 2"),
        ({"labels": ["air", "hero"], "player": "hera"}, "Did you mean 'hero'"),
        ({"player": "hero"}, "Give a whole number"),
    ],
)
def test_a_faulty_board_is_refused(changes, message):
    with pytest.raises(modrl.InputError, match=message):
        Board(**{"height": 3, "width": 3} | changes)


@pytest.mark.parametrize(
    ("boards", "message"),
    [
        ({"big": Board(1000, 1000, 3)}, "3,000,000 numbers, which passes the limit of 65,536"),
        ({"x": Board(2, 2)}, "takes the name x"),
        ({"a": Board(4, 4), "a1": Board(2, 2)}, "takes the name a1"),
        (Board(2, 2), "boards must be written as"),
    ],
)
def test_boards_that_do_not_fit_the_game_are_refused(boards, message):
    with pytest.raises(modrl.InputError, match=message):
        dataclasses.replace(game, boards=boards)


def test_cells_lie_between_the_ordinary_features_and_the_objects():
    session = Session(game)
    session.begin()
    session.buttons[0] = 1
    session.step()
    field = [0] * 11 + [1] + [0] * 4
    assert session.features.tolist() == [1, *field, 0, 1, 2, 0, 1, 5, -5]
    assert game.cells == {"field": slice(1, 17), "map": slice(17, 21)}
    assert list(game.ordinary_features) == ["x"]
    assert game.features["map3"] == modrl.Feature(0, 2, whole=True, labels=["a", "b", "c"])
    assert dataclasses.replace(game, max_steps=5).all_features == game.all_features


def test_the_largest_board_fits_beside_the_most_features():
    features = dict.fromkeys(map("f{}".format, range(4096)), modrl.Feature(0, 1))
    large = dataclasses.replace(game, features=features, objects={}, boards={"b": Board(64, 64, 16)})
    assert len(modrl.session.Buffers(large).features) == 4096 + 65_536


def test_a_board_that_strays_is_reported_once():
    with pytest.warns(UserWarning, match="a cell of field was 3, outside") as caught:
        agent = modrl.train({"game": "x"} | ONE_TABLE, env=modrl.GameEnv(marked(3)), steps=100)
    assert len(caught) == 1
    assert agent.game.strayed == {f"field{i}" for i in range(16)}
    with pytest.raises(GameError, match="field9 is NaN"):
        Session(marked(np.nan)).begin()


def test_the_environment_gives_each_board_as_an_array_and_act_takes_that():
    env = modrl.GameEnv(game)
    check_env(env, skip_render_check=True)
    agent, (observation, _) = modrl.train(ONE_TABLE, env=env, steps=2000), env.reset(seed=0)
    assert observation["map"].tolist() == [[0, 1], [2, 0]]
    assert observation["features"].tolist() == [0, 1, 5, -5]
    for x in range(3):
        assert np.argwhere(observation["field"]).tolist() == [[1, x, 1]]
        assert agent.act({name: array.tolist() for name, array in observation.items()}) == [1]
        observation = (env := copy.deepcopy(env)).step(agent.act(observation))[0]
    for wrong in observation["field"], observation | {"map": [0, 1]}, {}, None:
        with pytest.raises(modrl.InputError, match=r"dict of arrays with the shapes .*\(2, 4, 2\)"):
            agent.act(wrong)


def test_a_wrapped_environment_keeps_its_boards_unless_it_reshapes_them():
    config = modrl.Config(game="x")
    wrapped = make_game(config, RecordEpisodeStatistics(modrl.GameEnv(game)))
    assert wrapped.boards["field"].channel_names == ["rock", "hero"]
    assert wrapped.boards["field"].player_mark() == (1, None)
    assert wrapped.boards["map"].labels == ["a", "b", "c"]
    assert make_game(config, FlattenObservation(modrl.GameEnv(game))).boards == {}


def test_a_run_is_refused_once_a_channel_that_it_sees_has_moved(folder):
    def with_channels(*names):
        return modrl.GameEnv(dataclasses.replace(game, boards=game.boards | {"field": Board(2, 4, names)}))

    modrl.train({"modules": {"a": {"state": ["field9"]}}}, env=modrl.GameEnv(game), steps=5, out="run")
    assert modrl.load("run", env=with_channels("stone", "hero")).steps == 5
    with pytest.raises(modrl.InputError, match="the board field has moved its channel rock"):
        modrl.load("run", env=with_channels("hero", "rock"))


def test_a_game_with_a_mask_still_finds_a_late_stray_in_its_board():
    def legal(state, flags):
        flags.go[1] = 0

    def observe_map(state, features):
        features.map[:] = state.map

    session = Session(dataclasses.replace(game, legal=legal, observe=observe_map, objects={}, max_steps=2000))
    session.begin()
    for _ in range(1100):
        session.step()
    session.state.map[1, 1] = 7
    with pytest.warns(UserWarning, match="a cell of map was 7"):
        for _ in range(31):
            session.step()


def test_a_check_describes_a_board_in_one_row():
    report = check(
        modrl.load_config({"game": "snake", "modules": {"a": {"state": ["heading"]}}, "steps": 100})
    )
    assert [(f["name"], f["observed"], f["unit"]) for f in report.features] == [
        ("heading", [0, 3], ""),
        ("board", [0, 1], "a board of 10 x 10 x 4"),
    ]
    assert not [finding for finding in report.findings if finding.level == "error"]

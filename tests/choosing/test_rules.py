import itertools
import time

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence
from spaced import LINE, Spaced

import modrl
from modrl.catalog import make_game
from modrl.choosing.choice import choose
from modrl.config.reading import built_in

COUNTS = Box(-np.inf, np.inf, (2,), np.int64)
ROCKS = Dict(x=Discrete(5), rock=Sequence(Dict(dx=Box(-9, 9, ()), kind=Discrete(3))))


def chosen(config=(), *spaces, **more):
    env = None if "game" in config else Spaced(*spaces, **more)
    config = modrl.load_config({"game": "", **dict(config)})
    return choose(config, make_game(config, env))


def outline(config):
    """Return the learner or the modules' kinds, the levels and the steps."""
    kinds = " ".join(module["values"] for module in config.modules.values()) or "table"
    return "ppo" if config.learner.get("kind") == "ppo" else kinds, config.learner.get("levels"), config.steps


TABLE, NETWORK, PPO = ("table", None, 500_000), ("network", None, 300_000), ("ppo", None, 1_000_000)


@pytest.mark.parametrize(
    ("observations", "actions", "expected", "reason"),
    [
        (MultiDiscrete([200, 100]), Discrete(3), TABLE, "only 20,000 states"),
        (MultiDiscrete([200, 101]), Discrete(3), NETWORK, "over 20,000 states"),
        (Discrete(10**6), Discrete(3), TABLE, "one whole number"),
        (Discrete(9), Box(-1, 1, (2,)), TABLE, "only 9 states"),
        (Discrete(9), MultiBinary(7), TABLE, "only 9 states"),
        (LINE, Discrete(300), NETWORK, "obs0 is continuous"),
        (LINE, Box(-1, 1, (2,)), ("network", 5, 300_000), "5 levels"),
        (ROCKS, Discrete(3), ("network", None, 650_000), "1 feature and each rock"),
        (LINE, Box(-1, 1, (3,)), PPO, "3 continuous buttons"),
        (LINE, Box(0, np.inf, (1,)), PPO, "no bounds"),
        (LINE, MultiBinary(7), PPO, "128 actions"),
        (Discrete(9), MultiBinary(13), PPO, "8,192 actions"),
    ],
)
def test_the_spaces_decide(observations, actions, expected, reason):
    config, text = chosen({}, observations, actions)
    assert outline(config) == expected
    assert reason in text
    assert f"{expected[2]:,} steps" in text


@pytest.mark.parametrize("game", ["Taxi-v4", "FrozenLake8x8-v1", "CliffWalking-v1", "Blackjack-v1"])
def test_toy_text_games_get_nothing_but_their_old_steps(game):
    assert chosen({"game": game})[0] == modrl.Config(game=game, steps=500_000)


@pytest.mark.parametrize(
    ("space", "show", "expected"),
    [
        (COUNTS, lambda env: env.np_random.integers(30, size=2), TABLE),
        (COUNTS, lambda env: env.np_random.integers(300, size=2), NETWORK),
        (MultiBinary(20), lambda env: np.eye(20, dtype=np.int8)[env.age % 20], TABLE),
        (MultiBinary(50), lambda env: np.eye(50, dtype=np.int8)[env.age % 50], NETWORK),  # Fits no table.
        (MultiDiscrete([1000, 1000, 9]), lambda env: np.array([*env.drawn, env.age % 9]), NETWORK),
    ],
)
def test_play_decides_where_whole_features_may_have_many_states(space, show, expected):
    assert outline(chosen({}, space, show=show)[0]) == expected


def test_a_slow_machine_chooses_the_same(monkeypatch):
    def show(env):
        return env.np_random.integers(300, size=2)

    config = modrl.Config(game="")
    game, ticks = make_game(config, Spaced(COUNTS, show=show)), itertools.count(step=1000)
    quick = choose(config, game)
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    assert choose(config, game) == quick


@pytest.mark.parametrize("observations", [LINE, Discrete(9), ROCKS])
def test_a_game_is_not_played_when_its_spaces_decide(observations):
    config = modrl.Config(game="")
    game = make_game(config, Spaced(observations))
    played = Spaced.played
    choose(config, game)
    assert Spaced.played == played


def test_each_module_is_judged_by_what_it_sees():
    modules = {
        "place": {"state": ["x"]},
        "sort": {"each": "rock", "state": ["x", "rock_kind"]},
        "avoid": {"each": "rock", "state": ["x", "rock_dx"]},
        "whole": {},
        "told": {"state": ["x"], "values": "network"},
    }
    config, text = chosen({"modules": modules}, ROCKS)
    assert outline(config) == ("table table network network network", None, 650_000)
    assert "a network for each of avoid and whole, because rock_dx is continuous and the game has" in text
    assert "told" not in text


@pytest.mark.parametrize(
    "setting",
    [
        {"values": "table"},
        {"modules.all.values": "table"},
        {"bins.obs0": 4},
        {"learner.epsilon": 0.1},
        {"learner.trace": 0},
        {"learner.default_bins": 4},
        {"modules.all.alpha": 0.1},
        {"modules.all.tilings": 2},
        {"modules.all.state": ["obs0/2"]},
        {"modules.one.state": ["obs0"], "modules.two.also": [["obs1"]]},
    ],
    ids=str,
)
def test_a_setting_for_tables_keeps_tables_with_their_steps_and_levels(setting):
    config = modrl.load_config({"game": ""}, setting)
    config = choose(config, make_game(config, Spaced(LINE, Box(-1, 1, (3,)))))[0]
    kinds, *rest = outline(config)
    assert (*set(kinds.split()), *rest) == TABLE


@pytest.mark.parametrize(
    ("config", "buttons", "expected"),
    [
        ({"learner": {"gamma": 0.9}, "gate": {"kind": "vote"}, "steps": 7}, 1, ("network", 5, 7)),
        ({"learner": {"levels": 2}}, 3, ("network", 2, 300_000)),
        ({"learner": {"kind": "q"}}, 3, NETWORK),
        ({"learner": {"epsilon": 0.1}, "values": "network"}, 1, ("network", 5, 300_000)),
        ({"learner": {"gamma": 0.9, "epochs": 2}}, 3, PPO),
        ({"learner": {"kind": "ppo"}}, 1, ("ppo", None, 500_000)),
    ],
    ids=str,
)
def test_what_is_given_stays_and_the_rest_suits_it(config, buttons, expected):
    assert outline(chosen(config, LINE, Box(-1, 1, (buttons,)))[0]) == expected


@pytest.mark.parametrize(
    "setting", [{"learner": {"gap": 0.5}}, {"modules": {"all": {"hidden": [8]}}}], ids=str
)
def test_a_setting_for_networks_brings_one_to_a_small_game(setting):
    assert outline(chosen(setting, Discrete(9))[0]) == NETWORK


def board(*shape):
    return Box(0, 1, shape, np.int8)


@pytest.mark.parametrize(
    ("config", "observations", "expected"),
    [
        ({}, board(8, 8, 2), "board"),
        ({}, board(3, 3), "table"),
        ({}, board(120, 120), "network"),
        ({}, Dict(field=board(8, 8), **ROCKS), "network"),
        ({"learner": {"epsilon": 0.1}}, board(5, 5), "table"),
        ({"learner": {"epsilon": 0.1}}, board(8, 8, 2), "board"),  # No table holds it.
        ({"modules": {"a": {"memory": 2}}}, board(3, 3), "board"),
        ({"modules": {"a": {}, "b": {"state": ["obs0"]}}}, board(8, 8), "board table"),
    ],
)
def test_a_board_gets_a_board_module_unless_another_kind_suits_it(config, observations, expected):
    assert outline(chosen(config, observations)[0])[0] == expected


@pytest.mark.parametrize(("moving", "kind", "steps"), [(7, "network", 200_000), (8, "board", 3_000_000)])
def test_a_board_that_shows_few_states_gets_a_network(moving, kind, steps):
    def show(env):
        return np.pad(env.np_random.integers(2, size=(1, moving), dtype=np.int8), [(0, 7), (0, 8 - moving)])

    assert outline(chosen({}, board(8, 8), show=show)[0]) == (kind, None, steps)


def test_a_shared_key_that_brings_tables_is_named():
    assert "because the config sets learner.epsilon" in chosen({"learner": {"epsilon": 0.1}})[1]


@pytest.mark.parametrize("name", ["bunny", "cartpole", "fruit", "paper", "platformer", "taxi"])
def test_built_in_configs_keep_their_tables(name):
    config = modrl.load_config(built_in()[name])
    filled = choose(config, make_game(config))[0]
    assert (filled.learner, filled.steps) == (config.learner, config.steps)
    assert filled.modules == {key: {**module, "values": "table"} for key, module in config.modules.items()}


def test_values_are_refused_for_ppo():
    with pytest.raises(modrl.InputError, match='values: this is for the learner "q"'):
        chosen({"values": "table", "learner": {"kind": "ppo"}})

"""The built-in games keep to the values that they declare, so they never warn and `act` takes all."""

import numpy as np
import pytest

import modrl

EVERYTHING = {"wall_jump": True, "detail": True, "buttons": ["left", "right", "jump", "dash"]}


def jumbled_levels(count):
    """Levels of any height, from nearly empty to nearly full, with a random mix of tiles and enemies."""
    random, characters, levels = np.random.default_rng(0), list("X%STtB*2gkrGKyYoQ-"), {}
    for number in range(count):
        shares = random.dirichlet([0.3] * (len(characters) - 1)) * random.choice([0.03, 0.15, 0.5, 0.9])
        grid = random.choice(characters, random.integers((1, 2), (17, 60)), p=[*shares, 1 - shares.sum()])
        grid[-1, 0] = "X"
        levels[str(number)] = "\n".join(map("".join, grid))
    return levels


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("fruit", {"fruits": 1}),
        ("bunny", {}),
        ("snake", {}),
        ("platformer", {"stage": "dense"}),
        ("platformer", {"stage": "generated", "difficulty": 1, **EVERYTHING}),
        ("platformer", {"level": jumbled_levels(300), "frame_skip": 1, **EVERYTHING}),
    ],
)
def test_no_feature_strays(game, options):
    config = {"game": game, "options": options, "learner": {"epsilon": 0.3}, "modules": {"a": {"state": []}}}
    agent = modrl.train(config, steps=200_000)
    assert agent.sessions[0].exchange.finished > 100
    assert agent.game.strayed == set()

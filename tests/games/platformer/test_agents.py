import gymnasium
import numpy as np
import pytest

import modrl
import modrl_games  # noqa: F401
from modrl.session import Session
from modrl_games.platformer import platformer


@pytest.fixture(scope="module")
def agent():
    return modrl.train(modrl.load_config("platformer", {"learner.epsilon.steps": 3_000_000}), steps=4_000_000)


def test_the_agent_learns_to_clear_unseen_stages(agent):
    assert modrl.evaluate(modrl.train("platformer", steps=0), 200).clear_rate < 0.1
    assert modrl.evaluate(agent, 1000).clear_rate > 0.95


def test_act_plays_the_gymnasium_environment_as_evaluate_does(agent):
    env, cleared = gymnasium.make("modrl/Platformer-v0"), 0
    observation, _ = env.reset(seed=0)
    while cleared < 20:
        action = agent.act(observation)
        assert env.action_space.contains(action)
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            assert info["status"] == "win"
            cleared, observation = cleared + 1, env.reset()[0]


def test_a_run_opens_and_resumes_after_its_level_is_deleted(tmp_path):
    level = tmp_path / "one.txt"
    level.write_text("-" * 30 + "\n" + "X" * 14 + "--" + "X" * 14)
    config = modrl.load_config("paper", {"options.level": str(level)})
    whole = modrl.train(config, steps=2000).arrays()
    modrl.train(config, steps=1000, out=tmp_path / "run")
    level.unlink()
    resumed = modrl.train(config, steps=2000, out=tmp_path / "run", resume=True)
    assert np.array_equal(resumed.arrays()["q"], whole["q"])
    assert modrl.evaluate(modrl.load(tmp_path / "run")).episodes == 1


@pytest.mark.parametrize("name", ["platformer-dense", "platformer-levels"])
def test_the_other_configs_fit_their_game(name):
    assert modrl.train(name, steps=1000).updates > 0


def test_a_config_with_only_the_game_trains():
    assert modrl.train({"game": "platformer"}, steps=1100).updates > 0
    assert modrl.train({"game": "platformer", "values": "table"}, steps=1000).updates == 1000 - 1


LEVEL = """
---SS---------------
--------------------
-------%%%----------
-M--g--|||--XXXX----
XXXXX--|||--XXXXXXXX
"""


def test_ledge_features_by_hand():
    game = platformer(level={"a": LEVEL}, detail=True, buttons=["right", "jump", "dash"])
    session = Session(game)
    session.begin()
    seen = dict(zip(game.all_features, session.features.tolist(), strict=True))
    # The hero's feet are at (24, 239). His ledge ends at column 5, and the next starts at column 7.
    expected = {
        **{"ledge_dx": 80 - 24, "ledge_dy": 0, "floor_dx": 80 - 24, "floor_dy": 0},
        **{
            "next_dx": 112 - 24,
            "next_dy": -32,
            "next_gap": 2,
            "next_rise": 2,
            "next_length": 3,
            "next_wall": 0,
        },
        **{"after_gap": 2, "after_rise": -1, "after_length": 4, "after_wall": 1},
        **{"roof_dx": 48 - 24, "roof_dy": 192 - 239, "idle": 0, "enemy0_room": 64},
    }
    assert {name: seen[name] for name in expected} == expected


def test_detailed_features_stay_in_their_ranges():
    game = platformer(stage="generated", difficulty=1, detail=True)
    low, high = np.array([(feature.low, feature.high) for feature in game.all_features.values()]).T
    session, random = Session(game), np.random.default_rng(0)
    for presses in random.random((20_000, 3)) < [0.9, 0.6, 0.7]:
        if not session.exchange.playing:
            session.begin()
        session.buttons[:] = presses
        session.step()
        assert np.all((low <= session.features) & (session.features <= high))

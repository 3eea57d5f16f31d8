"""The wrappers that a config lists."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import modrl

TIMED = {"name": "gymnasium.wrappers:TimeAwareObservation", "flatten": True}
DOUBLED = """import gymnasium
class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward
"""


def test_they_apply_in_order_from_beside_the_config(folder):
    (folder / "project").mkdir()
    (folder / "project/mine.py").write_text(DOUBLED)
    (folder / "project/pole.toml").write_text(
        'game = "CartPole-v1"\nwrappers = [{ name = "meadow:Tipped", tips = [2, inf] }, "mine:Doubled"]'
    )
    modrl.train("project/pole.toml", steps=50, out="run")
    result = modrl.evaluate(modrl.load("run"), 3)
    assert result.return_mean == pytest.approx(6 * result.length_mean)
    (folder / "project/mine.py").rename(folder / "run/mine.py")
    with pytest.raises(modrl.InputError, match="mine"):
        modrl.load("run")


def test_arguments_come_back_exactly_and_resuming_compares_them(folder):
    def asked(tips):
        return {"game": "CartPole-v1", "wrappers": [TIMED, {"name": "meadow:Tipped", "tips": tips}]}

    modrl.train(asked(np.array([1, np.inf])), steps=50, out="run")
    agent = modrl.train(asked(np.array([1, np.inf])), steps=60, out="run", resume=True)
    assert (agent.config.wrappers[1]["tips"].tolist(), len(agent.game.features)) == ([1, np.inf], 5)
    for other in asked((1, 2)), {"game": "CartPole-v1"}:
        with pytest.raises(modrl.InputError, match="this run has wrappers = "):
            modrl.train(other, steps=70, out="run", resume=True)


def test_an_instance_is_wrapped_once_in_every_copy_of_its_agent():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1"))
    agent = modrl.train({"wrappers": ["meadow:Tipped"]}, env=env, steps=50)
    for twin in agent, pickle.loads(pickle.dumps(copy.deepcopy(agent))):
        result = modrl.evaluate(twin, 3)
        assert result.return_mean == pytest.approx(2 * result.length_mean)


@pytest.mark.parametrize(
    ("wrapper", "words"),
    [
        ("builtins:print", "not a subclass of gymnasium.Wrapper"),
        ("gymnasium.wrappers:TimeAwareObservatio", "Did you mean 'TimeAwareObservation'"),
        ("TimeLimit", "module:Class"),
        ({"flatten": True}, "module:Class"),
        ("gymnasium.wrappers:TimeLimit", "needs max_episode_steps"),
        (TIMED | {"flaten": True}, "Did you mean 'flatten'"),
        ("gymnasium.wrappers:ClipAction", "ClipAction refused this game"),
    ],
)
def test_a_wrong_entry_is_refused(wrapper, words):
    with pytest.raises(modrl.InputError, match=rf"wrappers\[0\]: .*{words}"):
        modrl.train({"game": "CartPole-v1", "wrappers": [wrapper]}, steps=0)


def test_a_compiled_game_takes_none():
    with pytest.raises(modrl.InputError, match="wrappers: this is for Gymnasium environments"):
        modrl.train({"game": "fruit", "wrappers": [TIMED]}, steps=0)

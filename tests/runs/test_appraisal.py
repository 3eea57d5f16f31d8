import json

import numpy as np
import pytest
from projects import booth, write

import modrl
from modrl.runs.appraisal import appraise, is_above


def test_welchs_test_on_numbers_worked_by_hand():
    # Three values of variance 1 a side give 4 degrees of freedom, so the gap must pass
    # 2.776 * sqrt(2 / 3) = 2.267.
    low = np.array([-1.0, 0, 1])
    assert [is_above(low + gap, low) for gap in (-3, 2.26, 2.27)] == [False, False, True]
    assert [is_above(np.full(3, value), np.ones(3)) for value in (1.0, 1.1)] == [False, True]
    assert not is_above(np.array([9.0]), np.ones(1))


def test_train_ends_with_the_greedy_score_and_that_of_random_play(folder, command):
    write(folder, {"booth.py": booth("4 * action")})
    status, out, error = command("train", "booth:Booth", "--steps", 10_000, "--json")
    score = json.loads(out)["score"]
    assert (status, score["episodes"], score["return_mean"], score["beats_random"]) == (0, 200, 4, True)
    assert score["random_return_mean"] == pytest.approx(2, abs=0.4) and "Warning" not in error
    assert (
        "mean return 4.00 (random play" in command("train", "booth:Booth", "--steps", 500)[1].splitlines()[-1]
    )


@pytest.mark.parametrize("kind", ["q", "ppo"])
def test_train_says_when_the_agent_is_no_better_than_random_play(folder, command, kind):
    status, _, error = command("train", "MountainCar-v0", "--set", f"learner.kind={kind}", "--steps", 10)
    assert status == 0 and "Warning: this agent is no better than random play" in error


def test_random_play_spreads_a_continuous_button_over_its_span(folder):
    game = booth("action[0] ** 2", made="self.action_space = gymnasium.spaces.Box(-3, 3, (1,))")
    write(folder, {"booth.py": game})
    found = appraise(modrl.train("booth:Booth", steps=10_000))
    assert (found.return_mean, found.random_return_mean) == (9, pytest.approx(3, abs=0.5))


def test_with_no_time_there_is_no_score():
    assert appraise(modrl.train("bunny", steps=1), seconds=0) is None


def test_an_agent_that_always_clears_is_not_told_to_train_more(folder, command):
    write(folder, {"booth.py": booth("1").replace("False, {}", 'False, {"is_success": True}')})
    status, out, error = command("train", "booth:Booth", "--steps", 10)
    assert status == 0 and "Warning" not in error and "clear rate 100.0%" in out

import json

import pytest


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        (["options.foggy=2", "options.high=25"], "range", "The feature height was NaN"),
        (["options.foggy=2"], "range", "The feature height was NaN"),
        (["options.foggy=20", "options.high=25", "learner.epsilon=0.05"], "range", "height was NaN"),
        (["options.foggy=2", "learner.kind=ppo"], "range", "The feature height was NaN"),
        (["options.slippery=2", "modules.m.reward.grip=1"], "game", "the signal grip is NaN"),
    ],
)
def test_nan_is_a_finding_wherever_it_is_met(command, changes, kind, message):
    status, out, _ = command("check", "ladder:game", "--json", *(f"--set={change}" for change in changes))
    [finding] = json.loads(out)["findings"]
    assert (status, finding["level"], finding["kind"]) == (2, "error", kind)
    assert message in finding["message"]


def test_a_game_that_is_nan_from_the_start_is_still_described(command):
    status, out, _ = command("check", "ladder:game", "--set", "options.foggy=0", "--set", "options.high=25")
    assert status == 2 and "over 0 steps" in out and "height was NaN" in out


def test_a_nan_signal_that_nothing_earns_is_a_warning(command):
    status, out, _ = command("check", "ladder:game", "--set", "options.slippery=2")
    assert status == 0 and "The signal grip was NaN" in out

import pytest
from projects import compiled, write

import modrl


@pytest.mark.parametrize("kind", ["q", "ppo"])
def test_a_compiled_games_nan_feature_is_named_and_keeps_the_checkpoint(folder, command, kind):
    write(folder, {"g.py": compiled(1)})
    arguments = "train", "g:game", "--set", f"learner.kind={kind}", "--out", "run"
    assert command(*arguments, "--steps", 5)[0] == 0
    write(folder, {"g.py": compiled(1, "import math").replace("= state.turn", "= math.nan")})
    for again in (*arguments, "--steps", 9, "--resume"), ("eval", "run"):
        status, _, error = command(*again)
        assert status == 2 and "Error: the feature turn is NaN" in error
    with pytest.warns(UserWarning, match="has changed"):
        assert modrl.load("run").steps == 5

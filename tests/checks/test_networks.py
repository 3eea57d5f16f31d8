"""`modrl check` on modules that have no tables."""

import orchard
import pytest

import modrl
from modrl.checks import report
from modrl.cli import check

BOARD = orchard.NAMES[orchard.game.cells["board"]]
MODULES = {
    "all": orchard.NETWORK,
    "snow": orchard.NETWORK | {"state": BOARD[2::3]},
    "never": orchard.NETWORK | {"each": "wasp", "when": "board2"},
    "close": orchard.NETWORK | {"each": "wasp", "within": 2, "state": ["wasp_x", "wasp_y"]},
}


@pytest.fixture(scope="module")
def found():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "SAMPLED_STEPS", 1000)
        return report.check(modrl.load_config(orchard.CONFIG | {"modules": MODULES, "steps": 1500}))


def test_what_never_varies_or_never_comes_is_named(found):
    messages = [finding.message for finding in found.findings if finding.kind in ("input", "bins")]
    assert [message.partition(". ")[0] for message in messages] == [
        "In all, these inputs never varied: season (2)",
        "In all, these channels of the board board were always 0: snow",
        "In snow, what it sees of the board board never changed",
        "The module never always abstained, as board2 stayed 0",
    ]


def test_sizes_are_listed_with_no_word_of_bins(found, capsys):
    every = found.modules[0]
    assert (every["inputs"], every["boards"]) == (["x", "y", "wind", "season"], ["board"])
    assert (every["objects"], every["networks"]) == (["pear", "wasp"], 3)
    assert every["bytes"] >= 4 * every["weights"] > 0
    assert found.remembered["bytes"] == pytest.approx(4 << 20, rel=0.01)
    check._print(found)
    out = capsys.readouterr().out
    assert f"{every['weights']:,} weights" in out and "remembered steps" in out and "bin" not in out

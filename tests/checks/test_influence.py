import pytest
import toys

import modrl
from modrl.checks.report import check

RIVALS = {
    "walk": {"state": ["x"], "reward": {"reward": 1, "hurt": -1}, "gamma": 0.9},
    "fall": {"state": ["x"], "reward": {"hurt": 1}, "gamma": 0.5},
}


def unheard(modules, gate):
    config = modrl.load_config(toys.config(modules, gate={"kind": gate}, steps=5000))
    return [finding.message for finding in check(config).findings if finding.kind == "influence"]


def test_a_module_that_never_gets_its_way_is_named_with_a_fix():
    (message,) = unheard(RIVALS, "takeover")
    assert message.startswith("The module fall never gets its way")
    assert "Put fall earlier in gate.order" in message


@pytest.mark.parametrize(
    "modules",
    [
        RIVALS | {"walk": RIVALS["walk"] | {"when": "near"}},
        RIVALS | {"fall": RIVALS["fall"] | {"weight": 0}},
        RIVALS | {"fall": RIVALS["walk"]},
    ],
    ids=["has its turn", "only learns", "agrees"],
)
def test_no_other_module_is_named(modules):
    assert unheard(modules, "takeover") == []


def test_a_value_that_is_never_legal_is_named():
    report = check(modrl.load_config({"game": "masked:Toll", "steps": 100}))
    assert report.masked_steps == report.sampled_steps
    (message,) = [finding.message for finding in report.findings if finding.kind == "mask"]
    assert message.startswith("The mask never let the button action0 be 0.")

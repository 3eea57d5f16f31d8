"""With no `bootstrap` given, modules that pull different ways must not hold the agent still."""

import pytest
import toys

import modrl

TWO = {"a": {"state": ["x"]}, "b": {"state": ["x"]}}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("game", "objectives", "best"),
    [
        ("deep-sea-treasure-v0", 2, 7.1),
        ("resource-gathering-v0", 3, 2.0),
    ],
)
def test_one_module_for_each_objective_finds_the_best_total(game, objectives, best):
    pytest.importorskip("mo_gymnasium")
    modules = {f"m{i}": {"reward": {f"reward{i}": 1}} for i in range(objectives)}
    agent = modrl.train({"game": f"mo_gymnasium:{game}", "modules": modules}, steps=100_000)
    assert modrl.evaluate(agent, 20).return_mean == pytest.approx(best, abs=1e-4)


def test_one_module_for_each_thing_to_collect_goes_and_collects():
    module = {"each": "fruit", "state": ["x", "y", "fruit_site"], "reward": {"fruit_eaten": 1}}
    agent = modrl.train({"game": "fruit", "options": {"score": "steps"}, "modules": {"fruit": module}})
    assert modrl.evaluate(agent, 200).return_mean > -30


@pytest.mark.parametrize(
    ("modules", "tables", "expected"),
    [
        (None, {}, "best"),
        (TWO, {}, "gate"),
        (TWO | {"b": {"weight": 0}}, {}, "best"),
        ({"a": {"each": "thing", "state": []}}, {}, "gate"),
        (TWO, {"gate": {"kind": "vote"}}, "gate"),
        (TWO, {"gate": {"kind": "takeover"}}, "best"),
        (TWO, {"learner": {"bootstrap": "best"}}, "best"),
    ],
)
def test_the_choice_is_written_into_the_config(modules, tables, expected):
    config = modrl.train(toys.config(modules, values="table", **tables), steps=0).config
    assert {config.learner["bootstrap"], *(module["bootstrap"] for module in config.modules.values())} == {
        expected
    }

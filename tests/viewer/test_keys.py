"""The keys of a game that names none."""

import pytest

from modrl import Button
from modrl.viewer.keys import complete


@pytest.mark.parametrize(
    ("buttons", "given", "keys"),
    [
        ([Button(3)], {}, "0 1 2"),
        ([Button(4, ["move south", "North", "pick up left", "west"])], {}, "down up 2 left"),
        ([Button(4, ["stay", "left", "right", "fire"])], {}, "- left right 3"),
        ([Button(3, ["stay", "left", "fire"])], {"a": ("b0", 1)}, "- a 1"),
        ([Button(), Button(3), Button(2, ["none", "up"])], {}, "- 1 - 2 3 - up"),
        ([Button(12)], {}, "0 1 2 3 4 5 6 7 8 9 a b"),
    ],
)
def test_every_value_but_rest_has_a_key(buttons, given, keys):
    buttons = {f"b{i}": button for i, button in enumerate(buttons)}
    found = {target: key for key, target in complete(given, buttons).items()}
    values = [(name, value) for name, button in buttons.items() for value in range(button.values)]
    assert [found.get(target, "-") for target in values] == keys.split()


@pytest.mark.parametrize("button", [Button(4000), Button(span=(-1, 1))])
def test_some_buttons_can_be_given_none(button):
    assert complete({}, {"b": button}) == {}

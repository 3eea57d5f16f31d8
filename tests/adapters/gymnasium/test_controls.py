"""A config's names for buttons, and the keys that follow from them."""

import pygame
import pytest
from meadow import Meadow

import modrl
from modrl.session import Session
from modrl.viewer.keyboard import Keyboard

WAYS = ["left", "right", "up", "down"]


def test_names_reach_the_keys_the_idle_action_and_the_run(folder):
    asked = {"game": "meadow:Meadow", "buttons": {"move": WAYS}, "gate": {"idle": {"move": "up"}}}
    modrl.train(asked, steps=10, out="run")
    agent = modrl.train(asked, steps=20, out="run", resume=True)
    assert agent.game.buttons == {"move": modrl.Button(4, tuple(WAYS))}
    assert agent.game.view.keys == {way: ("move", value) for value, way in enumerate(WAYS)}
    assert agent.design.idle == 2


def test_a_config_renames_the_buttons_that_metadata_names():
    env = Meadow(render_mode="rgb_array")
    env.metadata = {"buttons": {"go": ["west", "east", "north", "south"]}, "keys": {"j": ("go", "east")}}
    assert list(modrl.train(env=env, steps=0).game.buttons) == ["go"]
    assert modrl.train({"buttons": {"walk": []}}, env=env, steps=0).game.view.keys == {"j": ("walk", 1)}


def test_with_no_key_held_a_button_rests_where_its_label_says():
    game = modrl.train(
        {"game": "MountainCar-v0", "buttons": {"push": ["left", "stay", "right"]}}, steps=0
    ).game
    keyboard = Keyboard(game, game.view)
    with Session(game) as session:
        assert keyboard.held(session.mask) == [1]
        keyboard.press(pygame.K_LEFT)
        assert keyboard.held(session.mask) == [0]


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"buttons": {"a": WAYS, "b": WAYS}}, "buttons: this names 2, and the game's action has 1"),
        ({"buttons": {"move": WAYS[:3]}}, "buttons.move: this button has 4 values"),
        ({"buttons": {"move": "left"}}, "buttons.move: list the names"),
        ({"buttons": {"move": WAYS}, "gate": {"idle": {"move": "lft"}}}, "Did you mean 'left'"),
        ({"game": "Pendulum-v1", "buttons": {"turn": WAYS}}, "continuous"),
        ({"game": "fruit", "buttons": {"move": WAYS}}, "buttons: this is for Gymnasium environments"),
        (
            {"game": "modrl/Fruit-v0", "buttons": {"move": WAYS}},
            "buttons: this is for Gymnasium environments",
        ),
    ],
)
def test_wrong_names_are_refused(asked, words):
    with pytest.raises(modrl.InputError, match=words):
        modrl.train({"game": "meadow:Meadow"} | asked, steps=0)

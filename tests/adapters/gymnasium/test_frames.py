"""Drawing an environment, and closing each one that was opened."""

import gc
import random
from typing import ClassVar

import gymnasium
import numpy as np
import pygame
import pytest
from environments import Corridor

import modrl
from modrl.catalog import make_game
from modrl.session import Session


class Painted(Corridor):
    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, paint, closes, render_mode=None):
        super().__init__(render_mode=render_mode)
        self.paint, self.closes, self.number = paint, closes, len(closes)
        closes.append(0)

    def render(self):
        return self.paint(self.age)

    def close(self):
        self.closes[self.number] += 1
        pygame.quit()


def register(paint=lambda age: np.zeros((6, 8, 3), np.uint8), kind=Painted):
    """Register `Painted-v0`, and return a list of how often each of its environments is closed."""
    closes = []

    def make(render_mode=None):
        return kind(paint, closes, render_mode)

    gymnasium.register("Painted-v0", make)
    return closes


def picture(paint, steps=0):
    register(paint)
    game = make_game(modrl.load_config("Painted-v0"))
    with Session(game, drawing=True) as session:
        surface = pygame.Surface(game.view.size)
        session.begin()
        for _ in range(steps):
            game.view.draw(surface, session.state)
            session.step()
        game.view.draw(surface, session.state)
    return pygame.surfarray.array3d(surface).swapaxes(0, 1)


GREY = np.full((6, 8), 204, np.uint8)
RGB = np.dstack([GREY] * 3)


@pytest.mark.parametrize(
    "frame",
    [
        *(GREY, GREY[:, :, None], GREY / 255, np.dstack([GREY] * 4), RGB / 255, RGB.astype("f4")),
        *(RGB.astype(int), RGB.tolist(), RGB.transpose(2, 0, 1), [0 * RGB, RGB], [GREY[:2] * 0, GREY]),
    ],
)
def test_each_kind_of_frame_gives_the_picture(frame):
    np.testing.assert_array_equal(picture(lambda age: frame), RGB)


def test_a_frame_of_another_size_is_scaled_to_fit():
    shown = picture(lambda age: np.full((12, 8, 3), 204) if age else RGB, steps=1)
    assert shown[3, :, 0].tolist() == [0, 0, 204, 204, 204, 204, 0, 0]


def test_a_dark_frame_among_floats_up_to_255_stays_dark():
    assert picture(lambda age: GREY * 0.0 + (1 if age else 200), steps=1).max() == 1


@pytest.mark.parametrize("frame", [None, "text", [], np.zeros(5), np.zeros((6, 8, 2)), GREY * np.nan, {}])
def test_what_is_no_picture_gets_a_message(frame):
    with pytest.raises(modrl.InputError, match=r"(?s)Painted.render returned .* not a picture"):
        picture(lambda age: frame)


def test_closing_a_copy_leaves_pygame_running():
    pygame.init()
    picture(lambda age: RGB)
    assert pygame.display.get_init() and pygame.font.get_init()


def test_each_command_closes_each_environment_once(folder, command):
    closes = register()
    for line in [
        "train Painted-v0 --steps 20 --out run",
        "train Painted-v0 --steps 40 --out run --resume",
        "train ppo --set game=Painted-v0 --set learner.envs=3 --steps 20 --out ppo",
        "eval run --episodes 2",
        "check Painted-v0",
        "watch run --record run.gif",
    ]:
        assert command(*line.split())[0] == 0, line
        gc.collect()
        assert set(closes) == {1}, line


def test_an_environment_that_is_refused_is_closed():
    closes = register(kind=type("Old", (Painted,), {"step": lambda self, action: (0, 0, False, {})}))
    with pytest.raises(modrl.InputError, match="step must return"):
        modrl.train("Painted-v0", steps=5)
    assert closes == [1]


def test_an_instance_is_never_closed():
    closes = register()
    agent = modrl.train(env=gymnasium.make("Painted-v0"), steps=5)
    modrl.evaluate(agent, 1)
    agent.close()
    assert (closes[0], set(closes[1:])) == (0, {1})


class Sparkling(Painted):
    def step(self, action):
        self.prize = self.chance()
        return super().step(action)

    def chance(self):
        return self.np_random.random() + random.random() + np.random.random()

    def render(self):
        return np.full((6, 8), self.chance() / 3)


def test_drawing_by_chance_leaves_the_episode_as_it_is_scored():
    register(kind=Sparkling)
    agent = modrl.train("Painted-v0", steps=0)
    with Session(agent.game, drawing=True) as session:
        surface = pygame.Surface(agent.game.view.size)
        session.begin(2)
        while not session.step():
            agent.game.view.draw(surface, session.state)
        watched = float(session.exchange.reward)
    assert watched == modrl.evaluate(agent, 3).log["reward"][2]

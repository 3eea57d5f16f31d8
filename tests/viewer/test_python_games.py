"""The viewer on a game that draws from the global generators, as hobby games do."""

import random
from contextlib import closing
from itertools import islice

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium import spaces

import modrl
from modrl.viewer import playlists
from modrl.viewer.live import LiveWindow
from modrl.viewer.window import Window


class Drizzle(gymnasium.Env):
    """Stand under the drop. With `seeds`, reset seeds the global generators. The picture is noise."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(3)

    def __init__(self, render_mode=None, seeds=False):
        self.render_mode, self.seeds, self.tint = render_mode, seeds, random.random()

    def reset(self, *, seed=None, options=None):
        if self.seeds and seed is not None:
            random.seed(seed)
            np.random.seed(seed)
        self.drop = random.randrange(3)
        return self.drop, {}

    def step(self, action):
        reward, self.drop = (action == self.drop) + np.random.random(), random.randrange(3)
        return self.drop, reward, random.random() < 0.1, False, {}

    def render(self):
        return np.random.randint(random.randrange(1, 256), size=(8, 8, 3), dtype=np.uint8)


def drizzle(kind="q", **options):
    return {"game": "Drizzle-v0", "options": options, "learner": {"kind": kind}, "steps": 2500}


@pytest.fixture(autouse=True)
def registered():
    gymnasium.register("Drizzle-v0", Drizzle)
    yield
    del gymnasium.registry["Drizzle-v0"]


def watched_to_the_end(driver):
    while not driver.playback.ended:
        driver.tap("right")
    return float(driver.playback.exchange.reward)


@pytest.mark.parametrize("seeds", [False, True])
@pytest.mark.parametrize("kind", ["q", "ppo"])
def test_the_live_window_leaves_the_global_generators_to_training(kind, seeds, monkeypatch):
    def train(progress=None):
        random.seed(1)
        np.random.seed(1)
        return modrl.train(drizzle(kind, seeds=seeds), progress=progress).arrays()

    def observe(agent):
        live(agent)
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_RIGHT))

    monkeypatch.setattr("modrl.viewer.live.SHARE", 1)
    with closing(LiveWindow("test")) as live:
        watched = train(observe)
        assert live.window.playback.version > 2
    np.testing.assert_equal(watched, train())


def test_a_game_that_seeds_itself_shows_the_scored_episodes(playback_of, drive):
    agent = modrl.train(drizzle(seeds=True))
    shown = [watched_to_the_end(drive(playback_of(agent, 4, episode))) for episode in range(3)]
    assert shown == modrl.evaluate(agent, 3, seed=4).log["reward"].tolist()


def test_a_game_that_does_not_can_still_be_played_again(playback_of, drive):
    driver = drive(playback_of(modrl.train(drizzle()), episode=1))
    first = watched_to_the_end(driver)
    driver.tap("left", "left")
    assert watched_to_the_end(driver) == first


def test_its_failures_are_the_episodes_that_were_found(playback_of, drive):
    agent = modrl.train(drizzle())
    cues = list(islice(filter(None, playlists.failures(agent, agent.game, 0)), 0, 100, 25))
    drivers = [drive(playback_of(agent, playlist=iter([cue]))) for cue in cues]
    returns = [watched_to_the_end(driver) for driver in drivers]
    assert returns == sorted(returns)
    assert [driver.playback.exchange.length for driver in drivers] == [cue.last_step for cue in cues]


@pytest.mark.parametrize("more", [[], ["--failures"]])
def test_watch_closes_its_games_after_its_window(command, tmp_path, monkeypatch, more):
    def note(name, function):
        return lambda *arguments: closed.append(name) or function(*arguments)

    def start(session, *arguments, **keywords):
        begin(session, *arguments, **keywords)
        session.close = note("game", session.close)

    closed, begin = [], playlists.Session.__init__
    modrl.train(drizzle(), out=tmp_path).close()
    monkeypatch.setattr(playlists.Session, "__init__", start)
    monkeypatch.setattr("modrl.viewer.display.has_screen", lambda wanted: True)
    monkeypatch.setattr(Window, "update", lambda window: False)
    monkeypatch.setattr(Window, "close", note("window", Window.close))
    assert command("watch", tmp_path, *more)[0] == 0
    assert closed == ["window", *["game"] * (1 + len(more))]

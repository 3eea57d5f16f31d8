import pygame
import pytest

import modrl
from modrl.viewer import playlists
from modrl.viewer.display import has_screen
from modrl.viewer.playback import Playback
from modrl.viewer.scene import Scene
from modrl.viewer.window import Window

# Half trained, so that the agent both clears and loses, and often has ties to break.
CONFIG = {
    "game": "platformer",
    "steps": 30_000,
    "options": {"stage": "dense"},
    "learner": {"replay": True, "gamma": 0.9, "epsilon": 0.05},
    "gate": {"kind": "sum"},
    "bins": {"vx": [3, 7], "pit_dx": 14, "enemy_dx": 12},
    "modules": {
        "pit": {"state": ["pit_dx", "vx", "jump"], "reward": {"fell": -1}, "when": "pit_in_view"},
        "enemy": {
            "each": "enemy",
            "nearest": 2,
            "state": ["enemy_dx", "enemy_dy", "jump"],
            "also": [["enemy_dx/2", "vx"]],
            "reward": {"enemy_touched": -1},
        },
        "run": {"state": ["step_dx", "jump"], "reward": {"progress": 0.03}, "weight": 0.05},
    },
}


@pytest.fixture(autouse=True)
def display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    has_screen()
    pygame.event.clear()


@pytest.fixture(scope="session")
def config():
    return modrl.load_config(CONFIG)


@pytest.fixture(scope="session")
def run(tmp_path_factory, config):
    folder = tmp_path_factory.mktemp("viewer") / "run"
    modrl.train(config, out=folder)
    return folder


@pytest.fixture
def agent(run):
    return modrl.load(run)


@pytest.fixture
def playback_of():
    def start(agent, seed=0, episode=0, game=None, playlist=None):
        playback = Playback(game or agent.game, agent, seed, playlist or playlists.in_turn(episode))
        assert playback.wait_for_episode()
        return playback

    return start


class Driver:
    """A window, worked through pygame's event queue."""

    def __init__(self, playback, size=None):
        self.playback, self.scene = playback, Scene(playback, "test")
        self.window = Window(self.scene, size)

    def post(self, kind, **fields):
        pygame.event.post(pygame.event.Event(kind, **fields))
        return self.window.update()

    def down(self, key):
        return self.post(pygame.KEYDOWN, key=pygame.key.key_code(key))

    def up(self, key):
        return self.post(pygame.KEYUP, key=pygame.key.key_code(key))

    def tap(self, *keys):
        for key in keys:
            self.down(key)
            self.up(key)

    def pixels(self):
        return pygame.surfarray.array3d(self.window.screen.canvas())


@pytest.fixture
def drive():
    drivers = []

    def open_window(playback, size=None):
        playback.paused = True
        drivers.append(Driver(playback, size))
        drivers[-1].window.update()
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.window.close()

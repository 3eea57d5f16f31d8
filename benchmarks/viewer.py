"""The window's speed: the time to draw a frame, to record a stage, and what watching costs training.

It draws in memory. With `--screen` it uses the real one, and a frame includes handing it to the screen.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

import modrl
from modrl.catalog import make_agent
from modrl.runs.training import carry_on
from modrl.viewer import playlists, recording
from modrl.viewer.display import has_screen
from modrl.viewer.live import SLICE_SECONDS, LiveWindow
from modrl.viewer.playback import Playback
from modrl.viewer.scene import Scene
from modrl.viewer.window import Window

STEPS = 4_000_000


def scene_of(agent, episode=0):
    playback = Playback(agent.game, agent, 0, playlists.in_turn(episode))
    playback.wait_for_episode()
    return Scene(playback, "benchmark")


def frames(name, agent, size=None, count=400):
    """Time playing, explaining and drawing each frame. The first, which paints the art, is left out."""
    window, times = Window(scene_of(agent), size), []
    playback = window.playback
    playback.paused = True
    window.update()
    while len(times) < count:
        started = time.perf_counter()
        playback.wait_for_episode() if playback.ended else playback.play_frame()
        window.update()
        times.append(1000 * (time.perf_counter() - started))
    window.close()
    print(f"frame, {name}: mean {np.mean(times):.1f} ms, 99th percentile {np.percentile(times, 99):.1f} ms")


def record(agent):
    log = modrl.evaluate(agent, 20).log
    episode = int(np.argmax(log["status"] == modrl.CLEARED))
    for suffix in recording.FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            path, started = Path(folder, "stage" + suffix), time.perf_counter()
            recording.record(scene_of(agent, episode), path)
            took, size = time.perf_counter() - started, path.stat().st_size / 1e6
        print(f"recording a stage of {log['length'][episode]} steps as {suffix}: {took:.1f} s, {size:.1f} MB")


def train(observer=None):
    """Return an agent, and its steps per second."""
    agent = make_agent(modrl.load_config("platformer", {"steps": STEPS}))
    agent.learn(0)
    if observer:
        observer(agent)
    started = time.perf_counter()
    carry_on(agent, None, observer, *([SLICE_SECONDS] if observer else []))
    return agent, STEPS / (time.perf_counter() - started)


def thirty_modules(features):
    modules = {f"module {i}": {"state": features[i % 12 : i % 12 + 3]} for i in range(30)}
    options = {"stage": "generated", "buttons": ["left", "right", "jump", "dash"]}
    return modrl.train({"game": "platformer", "options": options, "modules": modules}, steps=20_000)


if __name__ == "__main__":
    has_screen(wanted="--screen" in sys.argv)
    agent, alone = train()
    with closing(LiveWindow("benchmark")) as live:
        _, watched = train(live)
    print(f"training: {alone:,.0f} steps/s alone, {watched:,.0f} watched ({watched / alone:.0%})")
    frames("platformer", agent)
    frames("platformer at 1920 x 1080", agent, (1920, 1080))
    frames("30 modules and 16 actions", thirty_modules(list(agent.game.features)))
    frames("CartPole-v1", modrl.train("CartPole-v1", steps=5000))
    frames("snake", modrl.train("snake", steps=50_000))
    record(agent)

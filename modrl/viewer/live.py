"""A window on an agent while it trains."""

import math
import time
import warnings
from contextlib import ExitStack, closing

from modrl.agent import Agent
from modrl.errors import InputError
from modrl.rng import GlobalGenerators
from modrl.usercode.faults import explain
from modrl.viewer import playlists
from modrl.viewer.display import can_open_window
from modrl.viewer.playback import Playback
from modrl.viewer.scene import Scene
from modrl.viewer.window import Window

SLICE_SECONDS = 0.004
"""How long training should run between two calls, for smooth motion."""
SHARE = 0.2
"""The most of the time that the window takes. If drawing is slow, it shows fewer frames."""


class LiveWindow:
    """An observer for `train(progress=...)`. It opens on the first call, and closing it leaves training be.

    It plays a copy of the game of its own, greedily and with global generators of its own, and so changes
    nothing that training reads or saves.
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self.window: Window | None = None
        self._due = 0.0
        self._opened = ExitStack()
        self._chance = GlobalGenerators(0)

    def __call__(self, agent: Agent) -> None:
        if (started := time.perf_counter()) < self._due:
            return
        strayed = set(agent.game.strayed)
        with self._chance:
            self._update(agent, started)
        agent.game.strayed.intersection_update(strayed)

    def _update(self, agent: Agent, started: float) -> None:
        try:
            if self.window is None:
                self.window = self._open(agent)
                started = time.perf_counter()
            self.window.update()
        except Exception as error:  # A fault in drawing must not cost the training.
            warnings.warn(f"training goes on with no window: {explain(error) or error}", stacklevel=1)
            if self.window:
                self.window.close()
            self._due = math.inf
        else:
            self._due = started + min((time.perf_counter() - started) / SHARE, 1.0)

    def _open(self, agent: Agent) -> Window:
        if not can_open_window():
            raise InputError("there is no screen.")
        playback = self._opened.enter_context(closing(Playback(agent.game, agent, 0, playlists.in_turn())))
        playback.wait_for_episode()
        return self._opened.enter_context(closing(Window(Scene(playback, self.title, training=True))))

    def close(self) -> None:
        """Close the window and its game. Do it after training, as a game that closes may quit pygame."""
        with self._chance:
            self._opened.close()

"""Gymnasium's standard MuJoCo tasks, stepped from compiled code."""

import math
from dataclasses import dataclass, fields

import gymnasium
import numpy as np

from modrl.adapters.gymnasium.game import GymnasiumGame
from modrl.adapters.mujoco import engine
from modrl.adapters.mujoco.tasks import TASKS
from modrl.compiled import Record
from modrl.game import BaseGame, Engine
from modrl.session import TUNE, Session

GYMNASIUM_VERSIONS = ("1.4.0",)
"""The releases whose source the rules were written from. A short trial cannot reach every rule."""


@dataclass(frozen=True, kw_only=True)
class MujocoGame(GymnasiumGame):
    """A standard task. A copy that draws goes through Gymnasium's `step`, which plays the same episodes."""

    task: str

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        if drawing:
            return super().start(exchange, drawing=True)
        env = self.source.take().unwrapped
        return engine.start(env, TASKS[self.task](env), exchange)


def accelerate(game: GymnasiumGame) -> BaseGame:
    """Return the compiled form of a game if it is exactly a standard task, and otherwise the game."""
    spec, options = getattr(game.source, "spec", None), getattr(game.source, "options", {})
    if (
        gymnasium.__version__ not in GYMNASIUM_VERSIONS
        or spec is None
        or spec.id not in TASKS
        or (spec.kwargs.keys() | options.keys()) - {"max_episode_steps"}
        or not engine.library()
    ):
        return game
    values = {
        item.name: getattr(game, item.name)
        for item in fields(game)
        if item.init and item.name != "replayable"
    }
    compiled = MujocoGame(**values, replayable=True, task=spec.id)
    try:
        return compiled if plays_alike(game, compiled, 100) else game
    except (AttributeError, KeyError, ValueError):  # The environment lacks something that the rules read.
        return game


def plays_alike(reference: BaseGame, game: BaseGame, steps: int) -> bool:
    """Press the same random buttons in two games. Return whether the features, rewards and endings agree."""
    low, high = np.array([button.span for button in game.buttons.values()]).T
    presses = np.random.default_rng(0).uniform(1.1 * low, 1.1 * high, (steps, len(low)))
    with Session(reference, stream=TUNE) as theirs, Session(game, stream=TUNE) as ours:
        for press in presses:
            for session in (theirs, ours):
                session.buttons.view(np.float64)[:] = press
                (session.step if session.exchange.playing else session.begin)()
            if (
                theirs.exchange.status != ours.exchange.status
                or not np.allclose(theirs.features, ours.features, rtol=2e-7, atol=0)
                or not math.isclose(theirs.signals[0], ours.signals[0], rel_tol=2e-6, abs_tol=2e-6)
            ):
                return False
    return True

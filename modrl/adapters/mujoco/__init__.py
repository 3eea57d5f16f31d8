"""Gymnasium's standard MuJoCo tasks, stepped from compiled code."""

import math
import warnings
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from modrl.adapters.gymnasium.game import GymnasiumGame
from modrl.adapters.gymnasium.layers import layers, peel
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.mujoco import engine
from modrl.adapters.mujoco.alterations import Original
from modrl.adapters.mujoco.tasks import TASKS
from modrl.compiled import Record
from modrl.errors import InputError
from modrl.game import BaseGame, Engine
from modrl.session import TUNE, Session

GYMNASIUM_VERSIONS = ("1.4.0",)
"""The releases whose source the rules were written from. A short trial cannot reach every rule."""


@dataclass(frozen=True, kw_only=True)
class MujocoGame(GymnasiumGame):
    """A standard task. A copy that draws goes through Gymnasium's `step`, which plays the same episodes."""

    task: str
    original: Original | None
    """The user's instance, if the game stands in for one."""

    def refuse_if_altered(self) -> None:
        if self.original:
            self.original.refuse_if_altered()

    def twin(self) -> BaseGame:
        return self._apart(original=None)

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        self.refuse_if_altered()
        if drawing:
            return super().start(exchange, drawing=True)
        with ExitStack() as stack:
            env = self.source.take()
            close = stack.callback(partial(self.source.release, env))
            started = engine.start(env.unwrapped, TASKS[self.task](env.unwrapped), exchange, close)
            stack.pop_all()
        return started


def accelerate(game: GymnasiumGame, sample: Any, instance: Any = None) -> MujocoGame | None:
    """Return the compiled form of a game whose environments are like `sample`, or warn why it has none."""
    spec = sample.unwrapped.spec
    name = spec.id if spec and spec.id in gymnasium.registry else type(sample.unwrapped).__name__
    if not (reason := _obstacle(game, sample, name)):
        values = {item.name: getattr(game, item.name) for item in fields(game) if item.init}
        compiled = replace(
            MujocoGame(**values, task=name, original=instance and Original(instance, sample)), replayable=True
        )
        try:
            if plays_alike(game, compiled, 100):
                return compiled
            reason = "a trial of its compiled rules gave other results than Gymnasium's"
        except InputError:
            raise
        except (AttributeError, KeyError, ValueError) as error:
            reason = f"its compiled rules do not fit it ({error})"
    warnings.warn(
        f"{name} is not compiled, because {reason}. It goes through Gymnasium's step, which is slower.",
        stacklevel=1,
    )
    return None


def _obstacle(game: GymnasiumGame, sample: Any, name: str) -> str | None:
    """Say what keeps a game from being exactly a standard task, if anything does."""
    if wrappers := layers(peel(sample)[0])[:-1]:
        return f"it has the wrapper {type(wrappers[0]).__name__}"
    if name not in TASKS:
        return f"only these ids are: {', '.join(TASKS)}"
    if game.derived:
        return "the config has `derive`"
    if options := sorted(sample.unwrapped.spec.kwargs.keys() - {"render_mode"}):
        return f"it has the option {options[0]}"
    if not isinstance(game.source, Maker):
        return "this instance differs from a new one"
    if "render_mode" in game.source.options:
        return "it has the option render_mode"
    if gymnasium.__version__ not in GYMNASIUM_VERSIONS:
        return f"its rules are those of Gymnasium {GYMNASIUM_VERSIONS[-1]}, not {gymnasium.__version__}"
    if not engine.library():
        return "MuJoCo's C library is not in the folder of its Python package"
    return None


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

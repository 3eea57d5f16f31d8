"""Training an agent of any learner: the learning curve, checkpoints, stopping and resuming."""

import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.agent import Agent, check_steps
from modrl.catalog import make_agent
from modrl.config.reading import Config, load_config, pinned
from modrl.errors import InputError
from modrl.interrupts import Pace, deferred_stop, stoppable
from modrl.runs import resuming
from modrl.storage import folder as storage
from modrl.storage.header import savable

CURVE_POINTS = 100
CHECKPOINT_SECONDS = 10.0
"""The least time between checkpoints. Large agents wait longer, so that saving takes 3% at most."""


def train(
    config: str | PathLike[str] | Mapping[str, Any] | Config | None = None,
    *,
    seed: int | None = None,
    steps: int | None = None,
    env: Any = None,
    out: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: Callable[[Agent], None] | None = None,
    progress_seconds: float = 0.05,
) -> Agent:
    """Train an agent until it has taken `steps` steps in all, and return it.

    `config` is anything that `load_config` takes. `env` is a Gymnasium instance to train on in place of
    the config's game. With `out`, the run is saved there as it goes and when interrupted, and `resume`
    carries on from what is there. The seed is 0, or a resumed run's own. `progress` is called with the
    agent about every `progress_seconds`.
    """
    if not config and env is None:
        raise InputError('give a config, as in train("platformer"), or a Gymnasium instance as env=.')
    if resume and out is None:
        raise InputError("there is no run to resume. Name its folder with --out.")
    changes: dict[str, Any] = {} if steps is None else {"steps": check_steps(steps)}
    if env is None:
        wanted = load_config(config or "", changes)
    else:
        from modrl.adapters.wrapping import describe

        wanted = pinned(replace(load_config(config or {}, changes, {"game": ""}), **describe(env)))
    folder = None if out is None else Path(out)
    if folder:
        savable(wanted)
    with stoppable(insist=True):
        # A fresh agent is built first, so that a faulty config leaves no folder behind.
        agent = None if folder and storage.holds_run(folder) else make_agent(wanted, seed or 0, env)
        with storage.claim(folder) if folder else nullcontext():
            if folder and storage.holds_run(folder):
                if not resume:
                    raise InputError(
                        f"{folder}: there is a run here already. Choose another folder, or add --resume."
                    )
                agent = resuming.resume(folder, wanted, seed, env)
            agent = agent or make_agent(wanted, seed or 0, env)
            carry_on(agent, folder, progress, progress_seconds)
    return agent


def carry_on(
    agent: Agent,
    folder: Path | None,
    progress: Callable[[Agent], None] | None = None,
    progress_seconds: float = 0.05,
) -> None:
    """Train up to `agent.config.steps`, with checkpoints in a folder that the caller has claimed."""
    total, pace = agent.config.total_steps, Pace(progress_seconds)
    interval = max(1, -(-total // CURVE_POINTS))
    agent.learn(0)  # Compiles while Ctrl-C still acts at once.
    due = time.monotonic() + CHECKPOINT_SECONDS
    with deferred_stop() as stop:
        while agent.steps < total and not stop.is_set():
            point = min(total, (agent.steps // interval + 1) * interval)
            with pace.slice(point - agent.steps) as steps:
                agent.learn(steps)
            if agent.steps >= point:
                agent.metrics.append(_measure(agent))
            if progress:
                try:
                    progress(agent)
                except KeyboardInterrupt:
                    if folder:
                        agent.checkpoint(folder)
                    raise
            if folder and not stop.is_set() and (started := time.monotonic()) > due and agent.steps < total:
                agent.checkpoint(folder)
                due = time.monotonic() + max(CHECKPOINT_SECONDS, 33 * (time.monotonic() - started))
        if folder:
            agent.checkpoint(folder)
    if total and agent.steps >= total and (silent := agent.game.silent_signals()):
        warnings.warn(
            f'the game never gave {" or ".join(silent)} in info["signals"], so the reward for that taught '
            "nothing. Check the name.",
            stacklevel=1,
        )


def _measure(agent: Agent) -> dict[str, float | None]:
    """Return a point of the learning curve, over the training episodes that ended since the last."""
    exchanges = [session.exchange for session in agent.sessions]
    totals = {
        "episodes": sum(int(exchange.finished) for exchange in exchanges),
        "cleared": sum(int(exchange.cleared) for exchange in exchanges),
        "return_sum": sum(float(exchange.reward_sum) for exchange in exchanges),
    }
    last = agent.metrics[-1] if agent.metrics else {}
    episodes, cleared, reward = (total - (last.get(key) or 0) for key, total in totals.items())
    return {
        "steps": agent.steps,
        "updates": agent.updates,
        "clear_rate": cleared / episodes if episodes and agent.game.clears else None,
        "return_mean": reward / episodes if episodes else None,
        **totals,
        **{name: value if np.isfinite(value) else None for name, value in agent.diagnostics().items()},
    }

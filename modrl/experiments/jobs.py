"""A job: one agent trained from one seed, and scored on a schedule."""

import hashlib
import math
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import msgspec
from msgspec.structs import replace

from modrl.agent import Agent
from modrl.catalog import make_agent, make_game
from modrl.config.reading import Config
from modrl.errors import InputError, RunError, inside
from modrl.experiments import machine, sources
from modrl.experiments.flat import flatten
from modrl.experiments.spec import MAX_POINTS, Evaluation, Trial
from modrl.game import BaseGame
from modrl.interrupts import Pace
from modrl.runs.scoring import score
from modrl.session import SCORE, TUNE, Session
from modrl.usercode.faults import explain

DEFAULT_POINTS = 20


@dataclass(frozen=True)
class Recipe:
    """All that decides a trial's results, but for the seed. It needs no file, and holds no name."""

    config: Config
    """With every default written out, and the texts of levels in place of their paths."""
    evaluation: Evaluation
    """Likewise. Its `options` are all of the scoring game's."""
    files: dict[str, bytes]

    @cached_property
    def digest(self) -> str:
        parts = [replace(self.config, source=""), self.evaluation, self.files]
        return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:24]


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    seed: int

    @property
    def key(self) -> str:
        return f"{self.recipe.digest}-{self.seed}"


class Outcome(msgspec.Struct):
    """A finished job."""

    curve: list[dict[str, int | float | None]]
    """One row for each time that the agent was scored. The last is its final score."""
    failures: dict[str, int]
    seconds: float
    machine: dict[str, str]


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""


def prepare(trial: Trial) -> tuple[Recipe, Config, BaseGame]:
    """Check a trial by building its agent. Return its recipe, its config in full, and the scoring game."""
    agent, wanted = make_agent(flatten(trial.config) if trial.flat else trial.config), trial.evaluation
    config = replace(agent.config, options=agent.config.options | dict(agent.game.embedded))
    if agent.game.episodes and "level" not in [*wanted.options, *wanted.without]:
        raise InputError(
            "the agent would be scored on the levels that it trains on. Name others under [evaluation], "
            'as in options.level = "test-levels", or the same ones if you mean it.'
        )
    options = {key: value for key, value in config.options.items() if key not in wanted.without}
    options |= wanted.options
    with inside("evaluation"):
        game = _scoring_game(agent, config, options)
    every = wanted.every or (None if wanted.at else max(1, -(-config.steps // DEFAULT_POINTS)))
    if every and wanted.unit == "steps" and config.steps > every * MAX_POINTS:
        raise _too_many_points()
    episodes = wanted.episodes or game.episodes or (100 if game.clears else 10)
    evaluation = replace(
        wanted,
        every=every,
        at=sorted(set(wanted.at)) if wanted.at else None,
        episodes=episodes,
        final_episodes=wanted.final_episodes or game.episodes or max(episodes, 1000 if game.clears else 100),
        options=options | dict(game.embedded),
        without=[],
    )
    return Recipe(config, evaluation, sources.collect(config)), agent.config, game


def _too_many_points() -> InputError:
    return InputError(f"evaluation.every: a curve may have up to {MAX_POINTS:,} points. Score less often.")


def _scoring_game(agent: Agent, config: Config, options: dict[str, Any]) -> BaseGame:
    if options == config.options:
        return agent.game
    game = make_game(replace(config, options=options))
    if (game.all_features.keys(), game.buttons) != (agent.game.all_features.keys(), agent.game.buttons):
        raise InputError("these options change the game's features or buttons. Set them for training too.")
    return game


def compile_for(recipe: Recipe) -> None:
    """Compile what a job will call, without playing. A fault is left for the job itself to report."""
    with suppress(Exception), ExitStack() as stack:
        agent = make_agent(recipe.config)
        agent.learn(0)
        for session in agent.sessions:
            stack.enter_context(session)
        agent.play(stack.enter_context(Session(agent.game)), 0, 0)


def attempt(job: Job, progress: Callable[[float], None]) -> Outcome | Failure:
    """Run a job. `progress` is called with the share done, about twenty times a second."""
    try:
        return _run(job, progress)
    except (InputError, RunError) as error:
        return Failure(str(error))
    except (Exception, SystemExit) as error:
        if text := explain(error):
            return Failure(text)
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _run(job: Job, progress: Callable[[float], None]) -> Outcome:
    started, pace = time.thread_time(), Pace()
    config, plan = job.recipe.config, job.recipe.evaluation
    assert plan.episodes and plan.final_episodes
    agent = make_agent(config, job.seed)
    game = _scoring_game(agent, config, plan.options)
    curve: list[dict[str, int | float | None]] = []

    def report(*_: int) -> None:
        progress(agent.steps / max(config.steps, 1))

    with ExitStack() as stack:
        for training in agent.sessions:
            stack.enter_context(training)
        session = stack.enter_context(Session(game, job.seed, TUNE if plan.stream == "tune" else SCORE))
        for mark in _marks(plan):
            if curve and getattr(agent, plan.unit) >= mark:
                continue
            steps = min(mark, config.steps) if plan.unit == "steps" else config.steps
            while agent.steps < steps and getattr(agent, plan.unit) < mark:
                with pace.slice(steps - agent.steps) as some:
                    agent.learn(some, mark - agent.updates if plan.unit == "updates" else None)
                report()
            # The final score is on the episodes that `modrl eval` plays. Each earlier one has its own.
            final = agent.steps >= config.steps
            first = 0 if final else plan.final_episodes + len(curve) * plan.episodes
            episodes = plan.final_episodes if final else plan.episodes
            result = score(agent, session, episodes, first=first, progress=report)
            curve.append(
                {
                    "steps": agent.steps,
                    "updates": agent.updates,
                    "clear_rate": result.clear_rate,
                    "return_mean": result.return_mean,
                    "length_mean": result.length_mean,
                    "episodes": episodes,
                    **{k: float(v) if math.isfinite(v) else None for k, v in agent.diagnostics().items()},
                }
            )
            if final:
                break
            if len(curve) > MAX_POINTS:
                raise _too_many_points()
    return Outcome(curve, result.failures, time.thread_time() - started, machine.describe())


def _marks(plan: Evaluation) -> Iterator[int]:
    """Yield the counts at which to score. The last is beyond the end of any training."""
    yield from count(0, plan.every) if plan.every else [0, *(plan.at or []), 2**62]

"""A job: one agent trained from one seed, and scored on a schedule."""

import math
import os
import sys
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from modrl.adapters.effort import Effort, building_for
from modrl.agent import Agent
from modrl.catalog import make_agent
from modrl.config.literals import encode
from modrl.config.paths import texts_in, with_texts
from modrl.config.reading import Config, named_modules
from modrl.errors import InputError, RunError, inside
from modrl.experiments import machine
from modrl.experiments.flat import flatten
from modrl.experiments.inputs import Inputs, portable, within
from modrl.experiments.named_files import named_files
from modrl.experiments.packages import users_modules
from modrl.experiments.spec import MAX_POINTS, Evaluation, Trial
from modrl.experiments.worlds import registry, world
from modrl.game import BaseGame
from modrl.interrupts import Pace
from modrl.rng import GlobalGenerators
from modrl.runs.scoring import game_for, score
from modrl.session import SCORE, TUNE, Session
from modrl.usercode.faults import explain
from modrl.usercode.places import OUR_PACKAGES, is_library
from modrl.usercode.reads import digest, digest_of

DEFAULT_POINTS = 20


@dataclass(frozen=True)
class Recipe:
    """What a trial's jobs are told to do, but for the seed. It holds no name of a method."""

    config: Config
    """With every default written out, and the texts of levels in place of their paths."""
    evaluation: Evaluation
    """Likewise. Its `options` are those that the scoring game has otherwise."""
    digest: str
    """Its identity, which stays when the project's folder moves."""
    world: str
    """The name of the copy of the user's code that it runs in."""
    read: dict[str, str]
    """The files that building its agent read, with their digests."""
    named: list[str]
    """The files that its options name."""

    @property
    def kind(self) -> tuple[object, ...]:
        """Recipes of one kind call the same compiled code."""
        values = frozenset(module["values"] for module in self.config.modules.values())
        return self.world, self.config.learner.get("kind"), self.config.gate.get("kind"), values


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
    inputs: Inputs | str = ""
    """What it read. Once stored, the name of the file that lists this."""


class Failure(msgspec.Struct):
    message: str
    details: str = ""
    inputs: Inputs | None = None


def prepare(trial: Trial, root: str) -> tuple[Recipe, Config, bool]:
    """Check a trial of the experiment in the folder `root`, by building its agent.

    Return its recipe, its config in full, and whether its scoring game can be cleared.
    """
    if "__main__" in named_modules(trial.config):
        raise InputError(
            "__main__: workers cannot import the running script. Move this code to another file."
        )
    code = world(name := _world_name(trial))
    with code.entered() as read, GlobalGenerators(0), building_for(Effort.GLANCE):
        agent = make_agent(flatten(trial.config) if trial.flat else trial.config)
        with closing(agent):
            options = agent.config.options | trial.config.options | dict(agent.game.embedded)
            config = replace(agent.config, options=options)
            evaluation, game = _evaluation(agent, trial.evaluation)
            models = [_model(agent.game), _model(game)]
    # Levels count by their texts, which the recipe holds.
    given = [trial.config.options.get(key) for key in agent.game.embedded]
    given += [trial.evaluation.options.get(key) for key in game.embedded]
    levels = [os.path.abspath(os.path.expanduser(text)) for text in texts_in(given)]
    code.forget(lambda path: any(within(path, level) for level in levels))
    read = {path: known for path, known in code.files.items() if path in read or path.endswith(".py")}
    registration, scripts = _registration(config.game)
    files = named_files(texts_in([config.options, evaluation.options, registration, models]))
    code.name(files if config.places else ())
    identity = _identity([asdict(replace(config, source="")), asdict(evaluation), registration], root)
    return Recipe(config, evaluation, identity, name, read | scripts, files), agent.config, game.clears


def _model(game: BaseGame) -> str | None:
    """Return the file of a MuJoCo environment's model, which its class may name by itself."""
    source = getattr(game, "source", None)
    if source is None or "gymnasium.envs.mujoco" not in sys.modules:
        return None
    env = source.take()
    try:
        return getattr(env.unwrapped, "fullpath", None)
    finally:
        source.release(env)


def _world_name(trial: Trial) -> str:
    """Trials share the user's code if they differ only in numbers. An installed game exists only once."""
    config = trial.config
    own = [sorted(config.places.items()), texts_in([config.options, trial.evaluation.options])]
    return digest_of(ascii([config.game, own if config.places else None, os.getcwd(), sys.path]).encode())


def _registration(name: str) -> tuple[list[Any], dict[str, str]]:
    """Return what Gymnasium has under a bare id, and the running program's files if that is part of it."""
    if not (spec := registry().get(name)):
        return [], {}
    entry = spec.entry_point
    module = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "__main__")
    title = entry if isinstance(entry, str) else f"{module}:{getattr(entry, '__qualname__', '')}"
    found = [
        title,
        spec.max_episode_steps,
        repr(spec.kwargs),
        texts_in(spec.kwargs),
        repr(spec.additional_wrappers),
    ]
    file = getattr(sys.modules.get(module), "__file__", None)
    installed = module.partition(".")[0] in OUR_PACKAGES or (file and is_library(file))
    if installed or (isinstance(entry, str) and module != "__main__"):
        return found, {}
    if not file:  # It was typed in, so nothing shows whether a later session's is the same.
        return [*found, vars(spec).setdefault("_session", uuid.uuid4().hex)], {}
    others = (getattr(sys.modules[other], "__file__", None) for other in users_modules())
    return found, {path: digest(path) for path in map(os.path.abspath, filter(None, (file, *others)))}


def _identity(parts: list[Any], root: str) -> str:
    try:
        data = encode(parts)
    except TypeError as error:
        raise InputError(
            f"{error}, so jobs could not be told apart. Give numbers, text, lists or tables."
        ) from None
    data = with_texts(data, lambda text: f"\0{portable(text, root)}" if os.path.isabs(text) else text)
    return digest_of(ascii(data).encode())[:24]


def _evaluation(agent: Agent, wanted: Evaluation) -> tuple[Evaluation, BaseGame]:
    """Return a schedule with every default written out, and the game that it scores on."""
    steps = agent.config.total_steps
    if agent.game.episodes and "level" not in [*wanted.options, *wanted.without]:
        raise InputError(
            "the agent would be scored on the levels that it trains on. Name others under [evaluation], "
            'as in options.level = "test-levels", or the same ones if you mean it.'
        )
    with inside("evaluation"):
        game = game_for(agent, options=wanted.options, without=wanted.without)
    every = wanted.every or (None if wanted.at else max(1, -(-steps // DEFAULT_POINTS)))
    if every and wanted.unit == "steps" and steps > every * MAX_POINTS:
        raise _too_many_points()
    episodes = wanted.episodes or game.episodes or (100 if game.clears else 10)
    evaluation = replace(
        wanted,
        every=every,
        at=sorted(set(wanted.at)) if wanted.at else None,
        episodes=episodes,
        final_episodes=wanted.final_episodes or game.episodes or max(episodes, 1000 if game.clears else 100),
        options={} if game is agent.game else wanted.options | dict(game.embedded),
        without=sorted(set(wanted.without)),
    )
    return evaluation, game


def _too_many_points() -> InputError:
    return InputError(f"evaluation.every: a curve may have up to {MAX_POINTS:,} points. Score less often.")


def compile_for(recipe: Recipe) -> None:
    """Compile what a job will call, without playing. A fault is left for the job itself to report."""
    code = world(recipe.world)
    with (
        code.entered(),
        GlobalGenerators(0),
        building_for(Effort.GLANCE),
        suppress(Exception, SystemExit),
        ExitStack() as stack,
    ):
        agent = stack.enter_context(closing(make_agent(recipe.config)))
        agent.learn(0)
        for session in agent.sessions:
            stack.enter_context(session)
        agent.play(stack.enter_context(Session(agent.game)), 0, 0)


def attempt(job: Job, progress: Callable[[float], None]) -> Outcome | Failure:
    """Run a job. `progress` is called with the share done, about twenty times a second."""
    code = world(job.recipe.world)
    if not code.played:
        # This warns if the game's copies differ, and keeps what imports draw out of the job's random numbers.
        with code.entered(), GlobalGenerators(0), suppress(Exception, SystemExit):
            make_agent(job.recipe.config).close()
        code.played = True
    if not job.recipe.config.places:
        code.named.clear()
    code.name(named_files(job.recipe.named))
    with code.entered(), GlobalGenerators(job.seed), building_for(Effort.TRAINING):
        outcome = _guarded(job, progress)
    outcome.inputs = code.inputs()
    return outcome


def _guarded(job: Job, progress: Callable[[float], None]) -> Outcome | Failure:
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
    curve: list[dict[str, int | float | None]] = []

    def report(*_: int) -> None:
        progress(agent.steps / max(config.total_steps, 1))

    with closing(agent), ExitStack() as stack:
        game = game_for(agent, options=plan.options, without=plan.without)
        for training in agent.sessions:
            stack.enter_context(training)
        session = stack.enter_context(Session(game, job.seed, TUNE if plan.stream == "tune" else SCORE))
        for mark in _marks(plan):
            if curve and getattr(agent, plan.unit) >= mark:
                continue
            steps = min(mark, config.total_steps) if plan.unit == "steps" else config.total_steps
            while agent.steps < steps and getattr(agent, plan.unit) < mark:
                with pace.slice(steps - agent.steps) as some:
                    agent.learn(some, mark - agent.updates if plan.unit == "updates" else None)
                report()
            # The final score is on the episodes that `modrl eval` plays. Each earlier one has its own.
            final = agent.steps >= config.total_steps
            first = 0 if final else plan.final_episodes + len(curve) * plan.episodes
            episodes = plan.final_episodes if final else plan.episodes
            if game is not agent.game:
                game.remember(agent.game.memory())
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

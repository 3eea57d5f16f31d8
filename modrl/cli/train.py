"""`modrl train`."""

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from modrl.cli.common import PATH, SEED, json_option, print_json, progress_bar, quiet_stdout, set_option

if TYPE_CHECKING:
    from modrl.agent import Agent
    from modrl.runs.appraisal import Appraisal

_ENOUGH_EPISODES = 10


@click.command("train")
@click.argument("source", metavar="CONFIG")
@click.option("--out", type=PATH, metavar="RUN", help="The folder to save in.  [default: a new one in runs/]")
@click.option("--seed", type=SEED, metavar="N", help="The seed.  [default: 0]")
@click.option("--steps", type=click.IntRange(0), metavar="N", help="Steps in all, also with --resume.")
@set_option
@click.option("--resume", is_flag=True, help="Carry on from the last checkpoint in RUN.")
@click.option("--watch", is_flag=True, help="Show the agent and its learning curve as it trains.")
@click.option("--tensorboard", is_flag=True, help="Also log the learning curve in RUN/tensorboard.")
@json_option
def command(
    source: str,
    out: Path | None,
    seed: int | None,
    steps: int | None,
    assignments: tuple[str, ...],
    resume: bool,
    watch: bool,
    tensorboard: bool,
    as_json: bool,
) -> None:
    """Train an agent and save it as a run.

    CONFIG is a TOML file, a run's config.json, a built-in config (see `modrl list`) or a game, such as a
    Gymnasium id. modrl chooses what it leaves open.
    """
    from modrl.config.reading import load_config
    from modrl.runs import appraisal
    from modrl.runs.training import train
    from modrl.settings import parse_assignments
    from modrl.storage import folder as storage

    config = load_config(source, parse_assignments(assignments))
    name = Path(config.game if source.endswith(".json") else source).stem
    announce = _announcer(as_json, silent=bool(out and storage.holds_run(out)))
    with quiet_stdout(), ExitStack() as stack:
        if out is None and not resume:
            out = storage.new_folder(Path("runs"), name)
            stack.callback(_remove_if_empty, out)
        observers: list[Callable[[Agent], None]] = [announce]
        pacing: dict[str, float] = {}
        if tensorboard and out:
            from modrl.tensorboard import TensorBoard

            observers.append(stack.enter_context(TensorBoard(out / "tensorboard")))
        if watch:
            from modrl.viewer.live import SLICE_SECONDS, LiveWindow

            observers.append(stack.enter_context(closing(LiveWindow(name))))
            pacing["progress_seconds"] = SLICE_SECONDS
        observers.append(_reporter(stack.enter_context(progress_bar("training"))))

        trained: list[Agent] = []

        def progress(agent: "Agent") -> None:
            trained[:] = [agent]
            for observer in observers:
                observer(agent)

        started = time.monotonic()
        try:
            agent = train(config, seed=seed, steps=steps, out=out, resume=resume, progress=progress, **pacing)
        except KeyboardInterrupt:
            stack.close()
            if out:
                click.echo(_what_is_saved(out, trained[0].steps if trained else None), err=True)
            raise
        announce(agent)
    agent.close()
    if not as_json:
        click.echo(f"Saved {out} after {agent.steps:,} steps.")
    with quiet_stdout():
        found = appraisal.appraise(agent, max(appraisal.SECONDS, (time.monotonic() - started) / 20))
    if as_json:
        counts = {"steps": agent.steps, "updates": agent.updates, "seed": agent.seed}
        print_json({"run": str(out), **counts, "choice": agent.choice, "score": found})
    else:
        click.echo(_describe(found) if found else f"Episodes are slow, so for a score, run: modrl eval {out}")
    if not found or found.beats_random or found.clear_rate == 1:
        return
    if found.episodes < _ENOUGH_EPISODES and found.return_mean > found.random_return_mean:
        click.echo(f"That is too few episodes to tell. For a firm score, run: modrl eval {out}", err=True)
    else:
        warnings.warn(
            f"this agent is no better than random play, judging by {_episodes(found)}. Train it "
            f"for more --steps, or look for the cause with: modrl check {source}",
            stacklevel=1,
        )


def _announcer(as_json: bool, *, silent: bool) -> Callable[["Agent"], None]:
    """Return an observer that says once what was chosen. On a terminal it goes above the progress bar."""
    file = None if as_json or sys.stdout.isatty() else sys.stdout

    def announce(agent: "Agent") -> None:
        nonlocal silent
        if agent.choice and not silent:
            print(agent.choice, file=file, flush=True)
        silent = True

    return announce


def _episodes(found: "Appraisal") -> str:
    return f"{found.episodes} episode{'s' * (found.episodes != 1)}"


def _describe(found: "Appraisal") -> str:
    def score(mean: float, rate: float | None) -> str:
        return f"{'' if rate is None else f'clear rate {rate:.1%}, '}mean return {mean:,.2f}"

    return (
        f"Greedy score over {_episodes(found)}: {score(found.return_mean, found.clear_rate)} "
        f"(random play: {score(found.random_return_mean, found.random_clear_rate)})."
    )


def _what_is_saved(out: Path, trained: int | None) -> str:
    """Say what is on the disk after training was stopped, having got to `trained` steps."""
    from modrl.storage import folder as storage

    if not storage.holds_run(out):
        return "Stopped before anything was saved."
    saved, advice = storage.read(out, header_only=True)[0].steps, f"To carry on, add: --out {out} --resume"
    if saved == trained:
        return f"Stopped and saved after {saved:,} steps. {advice}"
    return f"Stopped without saving. The last checkpoint, after {saved:,} steps, is intact. {advice}"


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _reporter(show: Callable[[int, int, str], None]) -> Callable[["Agent"], None]:
    """Return an observer that shows the speed, and the latest score of the exploring agent."""
    start: list[tuple[float, int]] = []

    def report(agent: "Agent") -> None:
        if not start:
            start.append((time.perf_counter(), agent.steps))
        began, first = start[0]
        notes = [f"{(agent.steps - first) / max(time.perf_counter() - began, 1e-9):,.0f} steps/s"]
        if point := next((row for row in reversed(agent.metrics) if row["return_mean"] is not None), None):
            rate = point["clear_rate"]
            score = f"return {point['return_mean']:,.2f}" if rate is None else f"clear rate {rate:.1%}"
            notes.insert(0, f"{score} while exploring")
        show(agent.steps, agent.config.total_steps, ", ".join(notes))

    return report

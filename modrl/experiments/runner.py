"""Running an experiment: plan its jobs, run those that have not finished, and report."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any

from modrl.errors import InputError, inside, unknown
from modrl.experiments import machine
from modrl.experiments.cluster import run_on_cluster
from modrl.experiments.jobs import Failure, Job, prepare
from modrl.experiments.pool import run_here
from modrl.experiments.spec import Trial, load_experiment, place
from modrl.experiments.store import Store
from modrl.experiments.summary import Series, Summary, summarise


@dataclass
class Report:
    """What a call of `bench` found and did. The counts are of jobs."""

    out: Path
    summaries: list[Summary] = field(default_factory=list)
    ran: int = 0
    reused: int = 0
    missing: int = 0
    failures: dict[str, Failure] = field(default_factory=dict)


def bench(
    source: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    only: Sequence[str] = (),
    processes: int | None = None,
    scheduler: str | None = None,
    run: bool = True,
    redo: bool = False,
    progress: Callable[[float, int], None] = lambda done, total: None,
    failed: Callable[[str, Failure], None] = lambda name, failure: None,
) -> Report:
    """Run the jobs of an experiment that `out` does not hold yet, and report on all that it holds.

    `changes` are nested tables that overrule the file. `only` limits the jobs to run, but not the report.
    `progress` is called with the jobs done and their total, and `failed` as soon as one fails.
    """
    experiment = load_experiment(source, changes)
    with nullcontext():
        with inside(source):
            chosen = _choose(experiment.trials, only)
            all_series = [_plan(trial) for trial in experiment.trials]
        report = Report(Path("results", experiment.name) if out is None else Path(out))
        store = Store(report.out)
        if run:
            with store.running():
                names = _pending([s for s in all_series if id(s.trial) in chosen], store, redo)
                jobs, ended = [job for job, _ in names.values()], 0

                def show(running: float) -> None:
                    progress(ended + running, len(jobs))

                if scheduler and jobs:
                    outcomes = run_on_cluster(jobs, scheduler, show)
                else:
                    outcomes = run_here(jobs, processes or machine.cores(), show)
                with closing(outcomes):
                    for job, outcome in outcomes:
                        if isinstance(outcome, Failure):
                            report.failures[names[job.key][1]] = outcome
                            failed(names[job.key][1], outcome)
                        else:
                            store.write(job, outcome)
                            report.ran += 1
                        ended += 1
                        if scheduler:
                            show(0)
    finished = set()
    for series in all_series:
        for job in (Job(series.recipe, seed) for seed in series.trial.seeds):
            if found := store.read(job):
                series.outcomes[job.seed] = found
                finished.add(job.key)
            else:
                report.missing += 1
    report.reused = len(finished) - report.ran
    report.summaries = summarise(all_series)
    if report.summaries:
        from modrl.experiments.report import write_report

        notes = [f"Jobs not finished: {report.missing:,}."] if report.missing else []
        notes += [f"Failed: {name}: {failure.message}" for name, failure in report.failures.items()]
        write_report(report.out, experiment, report.summaries, notes)
    elif not run:
        raise InputError(
            f"{report.out}: no job of this experiment has finished here. Run it without --report."
        )
    return report


def _plan(trial: Trial) -> Series:
    with inside(place(trial.game, trial.label)):
        recipe, config, game = prepare(trial)
        metric = trial.metric or ("clear_rate" if game.clears else "return_mean")
        if metric == "clear_rate" and not game.clears:
            raise InputError('metric: this game cannot be cleared. Use "return_mean".')
        if metric == "clear_rate" and not 0 <= (trial.target or 0) <= 1:
            raise InputError("target: a clear rate is from 0 to 1. For 60%, write 0.6.")
    return Series(trial, recipe, config, metric)


def _choose(trials: Sequence[Trial], only: Sequence[str]) -> set[int]:
    """Return the ids of the trials whose game and method `only` names. If it names none, all count."""
    games, methods = {trial.game for trial in trials}, {trial.method for trial in trials}
    named = set()
    for pattern in only:
        matches = {name for name in games | methods if name == pattern or fnmatchcase(name, pattern)}
        if not matches:
            raise unknown("game or method", pattern, sorted(games | methods), "--only")
        named |= matches
    games, methods = games & named or games, methods & named or methods
    return {id(trial) for trial in trials if trial.game in games and trial.method in methods}


def _pending(chosen: Sequence[Series], store: Store, redo: bool) -> dict[str, tuple[Job, str]]:
    """Return the jobs to run and their names, seed by seed, so that an early report has every method."""
    jobs = [
        (Job(series.recipe, seed), f"{place(series.trial.game, series.trial.label)}, seed {seed}")
        for series in chosen
        for seed in series.trial.seeds
    ]
    jobs.sort(key=lambda entry: entry[0].seed)
    return {job.key: (job, name) for job, name in jobs if redo or not store.read(job)}

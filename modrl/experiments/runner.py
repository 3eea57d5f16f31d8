"""Running an experiment: plan its jobs, run those that have not finished, and report."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib import invalidate_caches
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from modrl.errors import InputError, inside, unknown
from modrl.experiments import machine
from modrl.experiments.cluster import run_on_cluster
from modrl.experiments.inputs import Checker, Inputs
from modrl.experiments.jobs import Failure, Job, Outcome, prepare
from modrl.experiments.pool import leave_if_worker, run_here
from modrl.experiments.spec import Trial, load_experiment, place
from modrl.experiments.store import Store
from modrl.experiments.summary import Series, Summary, summarise
from modrl.interrupts import stoppable


@dataclass
class Report:
    """What a call of `bench` found and did. The counts are of jobs."""

    out: Path
    summaries: list[Summary] = field(default_factory=list)
    ran: int = 0
    reused: int = 0
    missing: int = 0
    failures: dict[str, Failure] = field(default_factory=dict)
    outdated: dict[str, int] = field(default_factory=dict)
    """Of the missing jobs, how many had finished but no longer count, for each cause."""

    @property
    def notes(self) -> list[str]:
        return [f"Jobs out of date, because {cause}: {count:,}." for cause, count in self.outdated.items()]


class _Finished:
    """The jobs in a folder for which nothing that they read has changed."""

    def __init__(self, store: Store, root: str) -> None:
        self.store, self.checker = store, Checker(root, store.folder, store.written)
        self.outdated: Counter[str] = Counter()
        self._objections: dict[tuple[str, frozenset[str]], str | None] = {}

    def of(self, series: Series) -> dict[int, Outcome]:
        read, found = frozenset(series.recipe.read), {}
        for seed in series.trial.seeds:
            if outcome := self.store.read(Job(series.recipe, seed)):
                if cause := self._objection(str(outcome.inputs), read):
                    self.outdated[cause] += 1
                else:
                    found[seed] = outcome
        return found

    def _objection(self, name: str, read: frozenset[str]) -> str | None:
        if (name, read) not in self._objections:
            inputs = self.store.inputs(name)
            cause = self.checker.objection(inputs, read) if inputs else "the list of what they read is lost"
            self._objections[name, read] = cause
        return self._objections[name, read]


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
    leave_if_worker()
    invalidate_caches()
    experiment = load_experiment(source, changes)
    root = str(experiment.root)
    with inside(source), stoppable():
        chosen = _choose(experiment.trials, only)
        all_series = [_plan(trial, root) for trial in experiment.trials]
    report = Report(Path("results", experiment.name) if out is None else Path(out))
    store, ran = Store(report.out), set()
    if run:
        with store.running(), stoppable():
            wanted = [series for series in all_series if id(series.trial) in chosen]
            names = _pending(wanted, None if redo else _Finished(store, root))
            jobs, ended = [job for job, _ in names.values()], 0

            def show(running: float) -> None:
                progress(ended + running, len(jobs))

            def begin() -> None:
                store.discard(jobs if redo else ())  # Or a redo that was stopped would mix old and new.
                show(0)

            if scheduler and jobs:
                outcomes = run_on_cluster(jobs, scheduler, report.out, begin)
            else:
                begin()
                outcomes = run_here(jobs, processes or machine.cores(), show)
            with closing(outcomes):
                for job, outcome in outcomes:
                    if isinstance(outcome, Failure):
                        report.failures[names[job.key][1]] = outcome
                        failed(names[job.key][1], outcome)
                    else:
                        store.write(job, outcome, _inputs(job, outcome, root))
                        ran.add(job.key)
                    ended += 1
                    if scheduler:
                        show(0)
    finished, keys = _Finished(store, root), set()
    for series in all_series:
        series.outcomes = finished.of(series)
        keys |= {Job(series.recipe, seed).key for seed in series.outcomes}
        report.missing += len(series.trial.seeds) - len(series.outcomes)
    report.ran, report.reused, report.outdated = len(ran), len(keys - ran), dict(finished.outdated)
    report.summaries = summarise(all_series)
    if report.summaries:
        from modrl.experiments.report import write_report

        notes = [f"Jobs not finished: {report.missing:,}."] if report.missing else []
        notes += report.notes
        notes += [f"Failed: {name}: {failure.message}" for name, failure in report.failures.items()]
        write_report(report.out, experiment, report.summaries, notes)
    elif not run:
        found = " ".join(report.notes) or "no job of this experiment has finished here."
        raise InputError(f"{report.out}: {found} Run it without --report.")
    return report


def _inputs(job: Job, outcome: Outcome, root: str) -> Inputs:
    """Return what a job read, and what was read here in order to plan it."""
    inputs = outcome.inputs
    assert isinstance(inputs, Inputs)
    planned = {path: known for path, known in job.recipe.read.items() if path not in inputs.written}
    return replace(inputs, files=planned | inputs.files, root=root, cwd=str(Path.cwd()))


def _plan(trial: Trial, root: str) -> Series:
    with inside(place(trial.game, trial.label)):
        recipe, config, clears = prepare(trial, root)
        metric = trial.metric or ("clear_rate" if clears else "return_mean")
        if metric == "clear_rate" and not clears:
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


def _pending(chosen: Sequence[Series], finished: _Finished | None) -> dict[str, tuple[Job, str]]:
    """Return the jobs to run and their names, seed by seed, so that an early report has every method."""
    jobs = [
        (Job(series.recipe, seed), f"{place(series.trial.game, series.trial.label)}, seed {seed}")
        for series in chosen
        for done in [finished.of(series) if finished else {}]
        for seed in series.trial.seeds
        if seed not in done
    ]
    jobs.sort(key=lambda entry: entry[0].seed)
    return {job.key: (job, name) for job, name in jobs}

"""Write the tables, verdicts and picture of docs/mujoco.md from benchmarks/mujoco.csv.

    python benchmarks/ppo_results.py

Given the folder of a `modrl bench mujoco`, it first replaces the CSV with the jobs that have finished there:

    modrl bench mujoco
    python benchmarks/ppo_results.py results/mujoco

The CSV has a row for each time that a run was scored. A run's last row is its final score, and also holds
its CPU-seconds, how its final episodes ended, and the machine.
"""

import csv
import re
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from modrl.experiments.runner import bench
from modrl.experiments.spec import load_experiment
from modrl.experiments.summary import area, mean
from modrl.experiments.tables import to_csv

CSV = Path(__file__).resolve().with_name("mujoco.csv")
DOCS = Path(__file__).resolve().parent.parent / "docs"
METHODS = {"ppo": "#0072b2", "ppo-aux": "#d55e00", "unreal": "#009e73"}
LITERAL = {"literal": "#555555", "literal-random": "#cc79a7"}

# PPO's published returns at a million steps: CleanRL's and Tianshou's.
PUBLISHED = {
    "HalfCheetah-v5": (1443, 5784),
    "InvertedDoublePendulum-v5": (None, 9231),
    "InvertedPendulum-v5": (963, 1000),
    "Reacher-v5": (None, -4.1),
    "Pusher-v5": (-40, None),
    "Swimmer-v5": (None, 67),
    "Hopper-v5": (2383, 2609),
    "Walker2d-v5": (2288, 3589),
    "Ant-v5": (None, 3258),
    "Humanoid-v5": (716, 787),
}
# The paper's increase rates in percent, and the returns of its method that they imply.
PAPER = {"HalfCheetah-v5": (1118, 2940), "InvertedDoublePendulum-v5": (1512, 9060)}


def short(task):
    return task.removesuffix("-v5")


def number(value, sign=""):
    return "" if value is None else f"{value:{sign},.{0 if abs(value) >= 100 else 1}f}"


def cell(values, sign=""):
    """Give the mean over seeds, half of its 95% interval, and the number of seeds."""
    if not len(values):
        return "not run"
    value, _, high = mean(values)
    return f"{number(value, sign)}{'' if high is None else f' ± {number(high - value)}'} ({len(values)})"


def table(headings, rows):
    lines = [headings, ["---", *["---:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rows_of(task, method, seed, outcome):
    """Return one run's rows of the CSV."""
    *rows, last = ({"task": task, "method": method, "seed": seed, **point} for point in outcome.curve)
    whole_run = {
        "cpu_seconds": outcome.seconds,
        "endings": ", ".join(f"{ending} {count}" for ending, count in outcome.failures.items()),
        "machine": ", ".join(f"{key} {value}" for key, value in outcome.machine.items()),
    }
    return [*rows, last | whole_run]


def refresh(folder):
    rows = [
        row
        for series in (summary.series for summary in bench("mujoco", folder, run=False).summaries)
        for seed in series.seeds
        for row in rows_of(series.trial.game, series.trial.method, seed, series.outcomes[seed])
    ]
    CSV.write_bytes(to_csv(rows).replace(b"\r\n", b"\n"))


class Run:
    def __init__(self, rows):
        self.steps = np.array([float(row["steps"]) for row in rows])
        self.returns = np.array([float(row["return_mean"]) for row in rows])
        self.figures = {"finals": self.returns[-1], "areas": area(self.steps, self.returns)}
        self.seconds, self.machine = float(rows[-1]["cpu_seconds"]), rows[-1]["machine"]


class Results:
    def __init__(self):
        rows = {}
        with CSV.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                rows.setdefault((row["task"], row["method"], int(row["seed"])), []).append(row)
        self.runs = {key: Run(points) for key, points in rows.items()}

    def seeds(self, task, method):
        return {key[2]: run for key, run in self.runs.items() if key[:2] == (task, method)}

    def by_seed(self, task, method, figure):
        return {seed: run.figures[figure] for seed, run in self.seeds(task, method).items()}

    def values(self, task, method, figure="finals"):
        return np.array(list(self.by_seed(task, method, figure).values()))

    def gains(self, task, baseline, figure="finals"):
        """Return ppo-aux minus the baseline, for each seed that both have finished."""
        ours, theirs = (self.by_seed(task, method, figure) for method in ("ppo-aux", baseline))
        return np.array([ours[seed] - theirs[seed] for seed in ours if seed in theirs])

    def seconds(self, task, method):
        runs = self.seeds(task, method).values()
        return np.mean([run.seconds for run in runs]) if runs else None

    def increase(self, task):
        ours, theirs = self.values(task, "ppo-aux"), self.values(task, "unreal")
        return (ours.mean() - theirs.mean()) / abs(theirs.mean()) * 100 if len(ours) and len(theirs) else None

    def tally(self, baseline, figure):
        """Say on which tasks ppo-aux is above or below a baseline beyond the interval."""
        found = {task: gains for task in PUBLISHED if len(gains := self.gains(task, baseline, figure))}
        judged = {short(task): mean(gains) for task, gains in found.items() if len(gains) >= 3}
        above = ", ".join(task for task, gain in judged.items() if gain.low > 0) or "none"
        below = ", ".join(task for task, gain in judged.items() if gain.high < 0) or "none"
        ahead = sum(gains.mean() > 0 for gains in found.values())
        return (
            f"`ppo-aux` has the higher mean on {ahead} of {len(found)} tasks. Of the {len(judged)} with "
            f"3 seeds or more, it is better beyond the interval on {above}, and worse on {below}."
        )

    def shortfalls(self, column):
        """List the means that lie below a published figure."""
        found = [
            f"`{method}` on {short(task)}"
            + (" (within our interval)" if (ours.high or ours.value) >= figure else "")
            for task, figures in PUBLISHED.items()
            for method in ("ppo", "ppo-aux")
            if (figure := figures[column]) is not None and len(values := self.values(task, method))
            if (ours := mean(values)).value < figure
        ]
        return "; ".join(found) or "none of those run"


def verdicts(results):
    rates = {task: rate for task in PUBLISHED if (rate := results.increase(task)) is not None}
    named = [
        f"{short(task)} {rates[task]:+,.0f}% (paper {rate:+,}%), at a return of "
        f"{number(results.values(task, 'ppo-aux').mean())} (paper about {score:,})"
        for task, (rate, score) in PAPER.items()
        if task in rates
    ]
    average = f"{np.mean(list(rates.values())):+,.0f}%" if rates else "unknown"
    rows = [
        ("Do the auxiliary tasks raise PPO's final return?", results.tally("ppo", "finals")),
        ("Do they bring the reward earlier (the area)?", results.tally("ppo", "areas")),
        ("Does the method beat UNREAL on all ten tasks?", results.tally("unreal", "finals")),
        ("By the paper's +412% on average?", f"The mean over {len(rates)} tasks is {average}."),
        ("And on the two tasks that the paper names?", "; ".join(named) + "."),
        ("Which means are below CleanRL's PPO?", results.shortfalls(0) + "."),
        ("Which are below Tianshou's?", results.shortfalls(1) + "."),
    ]
    return "\n".join(f"- **{question}** {answer}" for question, answer in rows)


def text(results):
    runs = results.runs.values()
    machines = sorted({run.machine for run in runs})
    planned = sum(len(trial.seeds) for trial in load_experiment("mujoco").trials)
    hours = sum(run.seconds for run in runs) / 3600

    def scores(task, figure):
        return [short(task), *(cell(results.values(task, method, figure)) for method in METHODS)]

    finals = [[*scores(task, "finals"), *map(number, figures)] for task, figures in PUBLISHED.items()]
    gains = [
        [
            short(task),
            *(cell(results.gains(task, "ppo", figure), "+") for figure in ("finals", "areas")),
            "not run" if (rate := results.increase(task)) is None else f"{rate:+,.0f}%",
        ]
        for task in PUBLISHED
    ]
    literal = [
        [short(task), *(cell(results.values(task, m)) for m in ("ppo-aux", *LITERAL))] for task in PAPER
    ]
    seconds = [[short(task), *(number(results.seconds(task, m)) for m in METHODS)] for task in PUBLISHED]
    parts = [
        f"These figures come from {len(runs)} of the experiment's {planned} runs. "
        f"They took {hours:.1f} CPU-hours ({'; '.join(machines)}).",
        "### Verdicts",
        verdicts(results),
        "### Final return",
        table(["Task", *(f"`{method}`" for method in METHODS), "CleanRL PPO", "Tianshou PPO"], finals),
        "### Area under the curve",
        table(
            ["Task", *(f"`{method}`" for method in METHODS)], [scores(task, "areas") for task in PUBLISHED]
        ),
        "### What `ppo-aux` gains",
        table(["Task", "Final, minus `ppo`", "Area, minus `ppo`", "Increase rate over `unreal`"], gains),
        "### Final return with the paper's literal settings",
        table(["Task", "`ppo-aux`", *(f"`{method}`" for method in LITERAL)], literal),
        "### CPU-seconds for a run, with its scoring",
        table(["Task", *(f"`{method}`" for method in METHODS)], seconds),
    ]
    return "\n\n".join(parts)


def picture(results):
    figure, lines = Figure(figsize=(15, 6.4), layout="constrained"), {}
    for axes, task in zip(figure.subplots(2, 5, sharex=True).flat, PUBLISHED, strict=True):
        for method, colour in (METHODS | LITERAL).items():
            if runs := list(results.seeds(task, method).values()):
                steps, scores = runs[0].steps, np.array([run.returns for run in runs])
                centre = scores.mean(axis=0)
                (lines[method],) = axes.plot(steps, centre, "--" if method in LITERAL else "-", color=colour)
                axes.fill_between(
                    steps, scores.min(axis=0), scores.max(axis=0), color=colour, alpha=0.13, lw=0
                )
        seeds = ", ".join(str(len(results.values(task, method))) for method in METHODS)
        axes.set_title(f"{short(task)}\nseeds: {seeds}", fontsize=11)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    figure.supylabel("return")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False)
    return figure


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    if len(sys.argv) == 2:
        refresh(sys.argv[1])
    results, page = Results(), DOCS / "mujoco.md"
    before, _, after = re.split(
        r"(?s)(?<=<!-- results -->\n)(.*)(?=<!-- end of results -->)", page.read_text("utf-8")
    )
    page.write_text(f"{before}\n{text(results)}\n\n{after}", "utf-8")
    (DOCS / "images").mkdir(exist_ok=True)
    picture(results).savefig(DOCS / "images" / "mujoco.png", dpi=90)

"""What `modrl train GAME` gives with nothing else: its score, CPU time, peak memory and the time of `act`.

    pip install Box2D minigrid
    python benchmarks/defaults.py [GAME ...] [--seeds 1 2 3] [--dodge FOLDER] [--csv FILE]

FOLDER holds the game dodge.py, which is not part of modrl. Without it the two rows of dodge are left out.

Time and memory are those of the whole command, in a process of its own, once its code has been compiled.
Scores are greedy, on the episodes of `modrl eval`. Each run adds a row to the file, and a row that is there
already is not run again. It needs Linux.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
CLASSIC = ["CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Acrobot-v1", "Pendulum-v1"]
CLASSIC += ["LunarLander-v3"]
GRIDS = ["MiniGrid-Empty-8x8-v0", "MiniGrid-DoorKey-5x5-v0"]
TOY_TEXT = ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1"]
DODGE = {"dodge": HERE / "dodge/bare.toml", "dodge-split": HERE / "dodge/split.toml"}
COLUMNS = ["game", "seed", "chose", "steps", "return_mean", "clear_rate", "cpu_s", "peak_mb", "act_us"]
WARM_STEPS, EPISODES, ACTS = 10_000, 1000, 20_000


def train(source, folder, *options):
    """Run the command, and return what the system counted for it."""
    command = [sys.executable, "-m", "modrl", "train", source, "--out", folder, *options]
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{source} failed:\n{output.read()}")
    return usage


def score(folder):
    """Print a run's part of a row. This has its own process, since a child's peak includes its parent's."""
    import modrl

    agent = modrl.load(folder)
    result = modrl.evaluate(agent, EPISODES if agent.game.clears else EPISODES // 5, seed=agent.seed)
    kinds = sorted({module["values"] for module in agent.config.modules.values()})
    row = {
        "chose": " ".join(kinds) or agent.config.learner["kind"],
        "steps": agent.steps,
        "return_mean": round(result.return_mean, 3),
        "clear_rate": result.clear_rate,
        "act_us": round(act_time(agent), 1) if agent.config.game in CLASSIC else None,
    }
    print(json.dumps(row))


def act_time(agent):
    """Return the CPU microseconds of one `act`, over observations from the agent's own play."""
    import gymnasium

    env, seen = gymnasium.make(agent.config.game), []
    observation, _ = env.reset(seed=0)
    for _ in range(1000):
        seen.append(observation)
        observation, _, terminated, truncated, _ = env.step(agent.act(observation))
        if terminated or truncated:
            observation, _ = env.reset()
    started = time.process_time()
    for observation in seen * (ACTS // len(seen)):
        agent.act(observation)
    return (time.process_time() - started) / ACTS * 1e6


def measure(game, seed):
    with tempfile.TemporaryDirectory() as folder:
        usage = train(DODGE.get(game, game), folder, "--seed", seed)
        # Without -P, the script dodge.py beside this one would hide the game.
        command = [sys.executable, "-P", __file__, "--score", folder]
        scored = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    costs = {"cpu_s": round(usage.ru_utime + usage.ru_stime, 1), "peak_mb": round(usage.ru_maxrss * 1024e-6)}
    return {"game": game, "seed": seed, **costs, **json.loads(scored.splitlines()[-1])}


def read(path):
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def append(path, row):
    with path.open("a", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        writer.writerow(row)


def show(game, rows):
    """Print each seed's score, and the worst of each cost."""
    scores = [
        f"{float(row['clear_rate']):.1%}" if game in DODGE else f"{float(row['return_mean']):.4g}"
        for row in rows
    ]
    costs = [max((row[key] for row in rows if row[key]), key=float, default="") for key in COLUMNS[-3:]]
    cells = [game, rows[0]["chose"], f"{int(rows[0]['steps']):,}", ", ".join(scores), *costs]
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", metavar="GAME")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--dodge", type=Path, metavar="FOLDER")
    parser.add_argument("--csv", type=Path, default=HERE / "defaults.csv", metavar="FILE")
    parser.add_argument("--score", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.score:
        return score(asked.score)
    os.environ["OMP_NUM_THREADS"] = "1"
    if asked.dodge:
        paths = [str(asked.dodge.resolve()), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    print("| Game | Chose | Steps | Scores | CPU-s | Peak MB | `act`, µs |\n|---|---|--:|---|--:|--:|--:|")
    for game in asked.games or [*CLASSIC, *GRIDS, *TOY_TEXT, *(DODGE if asked.dodge else ())]:
        done = {int(row["seed"]) for row in read(asked.csv) if row["game"] == game}
        if missing := [seed for seed in asked.seeds if seed not in done]:
            with tempfile.TemporaryDirectory() as folder:
                train(DODGE.get(game, game), folder, "--steps", WARM_STEPS)
        for seed in missing:
            append(asked.csv, measure(game, seed))
        show(
            game, [row for row in read(asked.csv) if row["game"] == game and int(row["seed"]) in asked.seeds]
        )


if __name__ == "__main__":
    main()

"""CPU time to a target score on six classic games: modrl's defaults beside Stable-Baselines3's tuned PPO.

    python -m venv ../peers
    ../peers/bin/pip install stable-baselines3 Box2D pygame-ce
    python benchmarks/classic_peer.py ../peers/bin/python [GAME ...] [--seed 1] [--csv FILE]

The peer has RL Baselines3 Zoo's settings, which are in classic_peer.toml. Each side runs in a process of its
own, on one thread, and is scored greedily on the same 50 episodes at each tenth of its run. Its time runs
from after its imports to the first score that reaches the target, and leaves out the scoring. A miss counts
as the whole run. Each run adds a row to the file, and a row that is there already is not run again.
"""

import argparse
import csv
import json
import operator
import os
import statistics
import subprocess
import sys
import time
import tomllib
from functools import partial
from pathlib import Path

import gymnasium

TARGETS = {
    "CartPole-v1": 475,
    "MountainCar-v0": -110,
    "MountainCarContinuous-v0": 90,
    "Acrobot-v1": -100,
    "Pendulum-v1": -172,
    "LunarLander-v3": 200,
}
EPISODES, FIRST_EPISODE, SCORINGS = 50, 10**6, 10
COLUMNS = ["game", "side", "seed", "steps", "score", "reached", "cpu_s"]


class Race:
    """One side's clock, which stands still while that side is scored."""

    def __init__(self, game):
        self.game, self.scorings, self.row = game, 0, {}
        self.seconds, self.since = 0.0, time.process_time()

    def score(self, steps, act):
        """Score a policy, and return whether it has reached the target."""
        self.seconds += time.process_time() - self.since
        env, total = gymnasium.make(self.game), 0.0
        for episode in range(EPISODES):
            (observation, _), over = env.reset(seed=FIRST_EPISODE + episode), False
            while not over:
                observation, reward, terminated, truncated, _ = env.step(act(observation))
                total, over = total + float(reward), terminated or truncated
        reached, self.scorings = total / EPISODES >= TARGETS[self.game], self.scorings + 1
        self.row = {"steps": steps, "score": round(total / EPISODES, 1), "reached": int(reached)}
        self.row["cpu_s"], self.since = round(self.seconds, 2), time.process_time()
        return reached


def modrl(game, seed):
    import modrl.adapters.wrapping
    import modrl.modules.agent
    from modrl.catalog import make_agent

    race = Race(game)
    agent = make_agent(modrl.load_config(game), seed)
    for tenth in range(1, SCORINGS + 1):
        agent.learn(agent.config.steps * tenth // SCORINGS - agent.steps)
        if race.score(agent.steps, agent.act):
            break
    return race.row


def stable_baselines3(game, seed):
    import torch
    import torch._dynamo  # An optimiser would import it on the clock.
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    settings = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[game]
    steps, copies, normalises = map(settings.pop, ("steps", "copies", "normalise"))
    for key, start in settings.pop("falling", {}).items():
        settings[key] = partial(operator.mul, start)  # It is given the share of the run that remains.
    race = Race(game)
    env = make_vec_env(lambda: gymnasium.make(game), copies, seed)
    env = VecNormalize(env, gamma=settings["gamma"]) if normalises else env
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", **settings)

    def act(observation):
        seen = env.normalize_obs(observation) if normalises else observation
        return model.predict(seen, deterministic=True)[0][()]

    def carries_on(*_):
        tenth = race.scorings + 1
        due = tenth < SCORINGS and model.num_timesteps >= steps * tenth // SCORINGS
        return not (due and race.score(model.num_timesteps, act))

    model.learn(steps, callback=carries_on)
    if not race.row["reached"]:
        race.score(model.num_timesteps, act)
    return race.row


SIDES = {"modrl": modrl, "peer": stable_baselines3}


def run(python, side, game, seed):
    command = [python, __file__, python, game, "--seed", str(seed), "--one", side]
    single = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    done = subprocess.run(command, env=single, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{side} failed on {game}:\n{done.stderr}")
    return {"game": game, "side": side, "seed": seed, **json.loads(done.stdout.splitlines()[-1])}


def result(path, python, side, game, seed):
    """Return a run's row, from the file if it is there."""
    with path.open("a+", newline="") as file:
        file.seek(0)
        for row in (rows := list(csv.DictReader(file))):
            if (row["game"], row["side"], int(row["seed"])) == (game, side, seed):
                return row
        if side == "modrl":  # Compiles, if that has not been done.
            warm = f"import modrl; modrl.train({game!r}, steps=10_000)"
            subprocess.run([python, "-c", warm], check=True)
        row, writer = run(python, side, game, seed), csv.DictWriter(file, COLUMNS, lineterminator="\n")
        if not rows:
            writer.writeheader()
        writer.writerow(row)
        return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers_python", type=os.path.abspath)
    parser.add_argument("games", nargs="*", metavar="GAME")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--csv", type=Path, default=Path(__file__).with_suffix(".csv"), metavar="FILE")
    parser.add_argument("--one", choices=SIDES, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.one:
        return print(json.dumps(SIDES[asked.one](asked.games[0], asked.seed)))
    print("| Game | Target | modrl, CPU-s | Stable-Baselines3, CPU-s | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    for game in asked.games or TARGETS:
        pythons = {"modrl": sys.executable, "peer": asked.peers_python}
        rows = [result(asked.csv, python, side, game, asked.seed) for side, python in pythons.items()]
        ratios.append(float(rows[1]["cpu_s"]) / float(rows[0]["cpu_s"]))
        times = [f"{float(row['cpu_s']):.1f}{'' if int(row['reached']) else ' (a miss)'}" for row in rows]
        print(f"| {game} | {TARGETS[game]} | {' | '.join(times)} | {ratios[-1]:.1f} |", flush=True)
    print(f"| Geometric mean | | | | {statistics.geometric_mean(ratios):.1f} |")


if __name__ == "__main__":
    main()

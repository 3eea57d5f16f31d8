"""Clear rates of a platformer config on unseen stages and levels, with its CPU time and memory.

    python benchmarks/clear_rates.py platformer --seeds 5
    python benchmarks/clear_rates.py platformer-levels --levels FOLDER --levels ANOTHER
    python benchmarks/clear_rates.py platformer-levels --baseline flat --seconds 240 --levels FOLDER

A baseline first tries each of its variants for a short time, on episodes that are never scored. The best
then trains for `--seconds` of CPU time. Levels are grouped by the part of their names before the number.
"""

import resource
import time
from collections import Counter, defaultdict
from pathlib import Path

import click
import numpy as np

import modrl
from modrl.catalog import make_agent
from modrl.runs.scoring import game_for, score
from modrl.session import SCORE, TUNE, Session

TUNING_SEED, TRIAL_SECONDS = 100, 6


def flat_variants(config):
    """One table, with the modules' bins, replay and retries, and the weighted sum of their rewards."""
    fine = ["ledge_dx", "ledge_dy/2", "next_gap", "next_rise", "next_wall", "enemy_dx/2", "enemy_dy/2"]
    medium = ["ledge_dx/2", "ledge_dy/2", "next_gap/2", "next_rise/2", "enemy_dx/3", "enemy_dy/3"]
    coarse = ["ledge_dx/3", "ledge_dy/4", "next_gap/2", "next_rise/2", "enemy_dx/4", "enemy_dy/4"]
    for state in [*fine, "vx", "vy/2"], [*medium, "vx/2", "vy/2"], [*coarse, "vx/3", "vy/4"]:
        for progress in 0.0003, 0.001, 0.004:
            module = {
                "state": [*state, "jump"],
                "reward": {"fell": -1, "enemy_touched": -1, "progress": progress},
            }
            yield {"modules": dict.fromkeys(config.modules, False) | {"flat": module}}


def ppo_variants(config):
    for gamma in 0.9, 0.97:
        for epochs, minibatch in (10, 64), (2, 256):
            for rate in 3e-4, 1.5e-3:
                learner = {"kind": "ppo", "gamma": gamma, "epochs": epochs, "minibatch": minibatch}
                yield {"learner": learner | {"learning_rate": rate}}


def trained(config, seed):
    agent = make_agent(config, seed)
    agent.learn(0)
    started = time.process_time()
    agent.learn(config.steps)
    return agent, time.process_time() - started


def lasting(config, steps):
    schedule = {"learner.epsilon.steps": int(0.8 * steps)} if config.modules else {}
    return modrl.load_config(config, {"steps": int(steps), **schedule})


def tuned(config, variants, seconds):
    trials = []
    for variant in variants(config):
        candidate = modrl.load_config(config, variant)
        probe = 500_000 if candidate.modules else 10_000
        speed = probe / trained(lasting(candidate, probe), TUNING_SEED)[1]
        agent, spent = trained(lasting(candidate, speed * TRIAL_SECONDS), TUNING_SEED)
        result = score(agent, Session(agent.game, 0, TUNE), 500)
        print(f"  tried {variant}: {result.clear_rate:.1%}", flush=True)
        trials.append(
            ((result.clear_rate, result.return_mean), lasting(candidate, agent.steps / spent * seconds))
        )
    return max(trials, key=lambda trial: trial[0])[1]


def level_sets(folders):
    sets = defaultdict(dict)
    for folder in folders:
        for path in folder.glob("*.txt"):
            sets[path.stem.rstrip("0123456789-_") or folder.name][path.name] = path.read_text()
    return dict(sorted(sets.items()))


@click.command(help=__doc__)
@click.argument("name")
@click.option("--seeds", default=3)
@click.option("--levels", multiple=True, type=click.Path(exists=True, path_type=Path))
@click.option("--baseline", type=click.Choice(["flat", "ppo"]))
@click.option("--seconds", default=60.0)
def main(name, seeds, levels, baseline, seconds):
    config = modrl.load_config(name)
    if baseline:
        config = tuned(config, {"flat": flat_variants, "ppo": ppo_variants}[baseline], seconds)
    rates, causes, costs = defaultdict(list), defaultdict(Counter), defaultdict(list)
    for seed in range(seeds):
        agent, spent = trained(config, seed)
        games = {
            group: game_for(agent, options={"level": texts}) for group, texts in level_sets(levels).items()
        }
        for group, game in {"own stages": agent.game, **games}.items():
            session, episodes = Session(game, 0, SCORE), game.episodes or 1000
            score(agent, session, 1)
            started = time.process_time()
            result = score(agent, session, episodes)
            costs[group].append((time.process_time() - started) / episodes)
            rates[group].append(result.clear_rate)
            causes[group].update(result.failures)
        latest = ", ".join(f"{group} {values[-1]:.1%}" for group, values in rates.items())
        print(f"seed {seed}: {agent.steps:,} steps in {spent:.1f} CPU-s; {latest}", flush=True)
        del agent
    for group, values in rates.items():
        milliseconds = np.mean(costs[group]) * 1e3
        print(f"{group}: {np.mean(values):.2%}, {milliseconds:.3f} ms a level, {dict(causes[group])}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()

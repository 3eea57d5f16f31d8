"""Agents with no settings on the board games, beside short scripts and random play.

    python benchmarks/board_games.py [GAME ...] [--hobby FOLDER] [--seeds 1 2 3] [--episodes N] [--steps N]

The games are `snake` and `maze`. With --hobby there is also `hobby`: FOLDER holds snake.py, an ordinary
Python game that is not part of modrl, and snake/ has its glue. All players get the same episodes, which
training never sees. With no seeds after --seeds, only the scripts play.
"""

import argparse
import sys
import time
from pathlib import Path

import board_scripts as scripts
import numpy as np

import modrl
from modrl.catalog import make_game

GAMES = {
    "snake": ("snake", scripts.greedy_snake),
    "maze": ("maze", scripts.greedy_maze),
    "hobby": ("glue:game", scripts.greedy_hobby_snake),
}
SCORING_SEED = 7


def report(game, player, scores, statuses, more=""):
    error = np.std(scores, ddof=1) / np.sqrt(len(scores))
    cleared = np.mean(statuses == modrl.CLEARED)
    print(
        f"{game:6} {player:7} {np.mean(scores):5.1f} ± {error:.1f}, clears {cleared:6.1%}{more}", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", metavar="GAME")
    parser.add_argument("--hobby", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--steps", type=int)
    asked = parser.parse_args()
    offered = [name for name in GAMES if asked.hobby or name != "hobby"]
    if set(asked.games) - set(offered):
        parser.error(f"choose from {', '.join(offered)}. The game hobby needs --hobby.")
    if asked.hobby:
        sys.path[:0] = str(asked.hobby), str(Path(__file__).with_name("snake"))
    for name in asked.games or offered:
        config, script = GAMES[name]
        game = make_game(modrl.load_config(config))
        for player, function in ("random", scripts.at_random), ("script", script):
            report(name, player, *scripts.play(game, function, asked.episodes, SCORING_SEED))
        if asked.seeds:
            modrl.train(config, steps=10_000)  # Loads or compiles the kernels.
        for seed in asked.seeds:
            began = time.process_time()
            agent = modrl.train(config, seed=seed, steps=asked.steps)
            cost = f", after {agent.steps:,} steps in {time.process_time() - began:.0f} CPU-s"
            log = modrl.evaluate(agent, asked.episodes, seed=SCORING_SEED).log
            report(name, f"seed {seed}", log["reward"], log["status"], cost)


if __name__ == "__main__":
    main()

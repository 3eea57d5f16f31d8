"""Learning steps per CPU-second on one core, beside the plain NumPy loop and the game alone.

Usage: python benchmarks/learning.py

`paper` and `platformer` train for their configs' whole length. All but the last are the median of three.
"""

import itertools
import statistics
import time

import gymnasium
import numpy as np
from game import play_steps, seconds_each
from numpy_loop import numpy_loop

import modrl
from modrl.session import Session
from modrl_games.platformer import platformer


def ours(name):
    modrl.train(name, steps=1)
    started = time.process_time()
    return modrl.train(name).steps / (time.process_time() - started)


def on_platformer():
    """The NumPy loop, with one table over the paper's features in coarse bins."""
    env = gymnasium.make("modrl/Platformer-v0")
    names = list(env.unwrapped.game.all_features)
    widths = {"vx": 4, "jump": 1, "step_dx": 24, "step_dy": 24, "pit_dx": 16, "pit_dy": 24, "enemy_dx": 16}
    picks, sizes = np.array([names.index(name) for name in widths]), np.array(list(widths.values()))
    actions = [np.array(action, np.int8) for action in itertools.product([0, 1], repeat=3)]
    return numpy_loop(env, 40_000, lambda observation: (observation[picks] // sizes).tobytes(), actions)


def median(measure):
    return statistics.median(measure() for _ in range(3))


if __name__ == "__main__":
    taxi = median(lambda: numpy_loop(gymnasium.make("Taxi-v4"), 40_000))
    plain = median(on_platformer)
    with Session(platformer()) as session:
        alone = 1 / seconds_each(play_steps, session.exchanges, 500_000)
    print(f"NumPy loop: {taxi:,.0f} steps/s on Taxi-v4, {plain:,.0f} on modrl/Platformer-v0")
    print(f"the game and its features alone: {alone:,.0f} steps/s")
    for name, speed in {"paper": median(lambda: ours("paper")), "platformer": ours("platformer")}.items():
        ratios = f"{speed / taxi:.0f}x on Taxi, {speed / plain:.0f}x on the platformer"
        print(f"{name}: {speed:,.0f} steps/s, {ratios}, {speed / alone:.0%} of the game alone")

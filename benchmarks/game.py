"""The speed of the platformer alone, with its features, and as a Gymnasium environment.

Usage: python benchmarks/game.py [LEVELS]   (LEVELS, a file or folder, adds a row for those levels)

The player holds right, and presses jump and dash at random in each step. Every figure but the last column
includes the resets. Each is the best of five runs, in CPU time.
"""

import sys
import time

import gymnasium
import numpy as np

from modrl.compiled import kernel
from modrl.compiled.links import call
from modrl.rng import below
from modrl.session import Session, advance, begin
from modrl_games.platformer import platformer


@kernel
def press(exchange):
    pick = below(exchange.player_rng, 16)
    exchange.buttons[0], exchange.buttons[1], exchange.buttons[2] = 1, pick & 3 != 0, pick >= 4


@kernel
def play_frames(exchanges, count):
    """Call only the game's `reset` and `step`, but for one `observe` as each episode begins."""
    exchange, status = exchanges[0], 1
    for frame in range(count):
        if status:
            exchange.episode += 1
            begin(exchange)
        if frame % 3 == 0:
            press(exchange)
        status = call(
            exchange.step, exchange.state, exchange.named_buttons, exchange.named_signals, exchange.rng
        )
    exchange.playing = 0


@kernel
def play_steps(exchanges, count):
    """Play as a learner does: three frames, then the features."""
    exchange = exchanges[0]
    for _ in range(count):
        if not exchange.playing:
            begin(exchange)
        press(exchange)
        advance(exchange, exchange.frame_skip, True)


@kernel
def reset(exchanges, count):
    exchange = exchanges[0]
    for _ in range(count):
        call(exchange.reset, exchange.state, exchange.rng)


def step_env(env, count):
    actions = [env.action_space.sample() for _ in range(64)]
    for i in range(count):
        _, _, terminated, truncated, _ = env.step(actions[i % 64])
        if terminated or truncated:
            env.reset()


def seconds_each(work, subject, count):
    times = []
    for _ in range(6):
        started = time.process_time()
        work(subject, count)
        times.append(time.process_time() - started)
    return min(times[1:]) / count


def main():
    rows = {stage: {"stage": stage} for stage in ("paper", "dense", "generated")}
    if sys.argv[1:]:
        rows["levels"] = {"level": sys.argv[1]}
    print(f"{'stage':10} {'frames/s':>12} {'step and features':>18} {'steps/episode':>14} {'reset':>9}")
    for name, options in rows.items():
        session = Session(platformer(**options))
        frame = seconds_each(play_frames, session.exchanges, 2_000_000)
        step = seconds_each(play_steps, session.exchanges, 500_000)
        length = np.mean(session.exchange.history["length"])
        start = seconds_each(reset, session.exchanges, 10_000)
        print(f"{name:10} {1 / frame:12,.0f} {step * 1e9:15.0f} ns {length:14.0f} {start * 1e6:6.2f} µs")
    for name in ("modrl/Platformer-v0", "Taxi-v4"):
        env = gymnasium.make(name)
        env.reset(seed=0)
        env.action_space.seed(0)
        print(f"one step of {name}: {seconds_each(step_env, env, 15_000) * 1e6:.1f} µs")


if __name__ == "__main__":
    main()

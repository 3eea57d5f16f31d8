"""This version beside another install of modrl: the same results, and the time that each takes.

Usage: python benchmarks/releases.py OTHER_PYTHON [training] [warm] [cold]   (by default, all)

OTHER_PYTHON is the interpreter of an environment that holds the other version, with the extra mujoco. The
two take turns, and each figure is the best of its rounds. Training and `act` are in CPU time, and start-up
by the clock. A ratio above 1 means that this version is slower.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import suppress

ROUNDS = 5
# A name, the config, the steps, and the environment that gives `act` its observation.
WORK = [
    ("paper", "paper", 2_000_000, "modrl/Platformer-v0"),
    ("platformer", "platformer", 2_000_000, "modrl/Platformer-v0"),
    ("bunny", "bunny", 3_000_000, "modrl/Bunny-v0"),
    ("ppo", "ppo", 12_288, "HalfCheetah-v5"),
    ("cartpole", "cartpole", 40_000, "CartPole-v1"),
    ("cartpole, env=", "cartpole", 40_000, "CartPole-v1"),
    ("Taxi-v4", "Taxi-v4", 40_000, "Taxi-v4"),
    ("Taxi-v4, no mask", "Taxi-v4", 40_000, "Taxi-v4"),
]
STARTS = {
    "paper": "train paper",
    "platformer": "train platformer",
    "bunny": "train bunny",
    "ppo": "train ppo",
    "Taxi-v4": "train Taxi-v4",
}


def measure():
    """Print, for each piece of work, the seconds of a step and of `act`, and a digest of what was learned."""
    import gymnasium

    import modrl
    import modrl_games  # noqa: F401

    found = {}
    for name, config, steps, game in WORK:
        env = gymnasium.make(game)
        if "no mask" in name:
            with suppress(modrl.InputError):  # A version that has no masks knows no such key.
                config = modrl.train(modrl.load_config(config, {"learner": {"masks": False}}), steps=0).config
        agent = modrl.train(config, steps=0, env=env if "env=" in name else None)
        started = time.process_time()
        agent.learn(steps)
        seconds = time.process_time() - started
        act, observation = agent.act, env.reset(seed=0)[0]
        calls = timeit.Timer("act(observation)", timer=time.process_time, globals=locals()).repeat(5, 5000)
        arrays = agent.arrays()
        learned = [
            key for key in sorted(arrays) if key in ("q", "visits", "state") or key.endswith("weights")
        ]
        digest = hashlib.sha256(b"".join(arrays[key].tobytes() for key in learned)).hexdigest()
        found[name] = seconds / steps, min(calls) / 5000, digest
    print(json.dumps(found))


def run(python, arguments, **variables):
    """Return a program's output and seconds. The other version must not find this one on its path."""
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONPATH" or python == sys.executable}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run(
            [python, *arguments], cwd=folder, env=inherited | variables, capture_output=True
        )
        seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr.decode())
    return done.stdout, seconds


def show(label, ours, theirs, unit, scale, note=""):
    print(
        f"{label:32} {ours * scale:8.3f} {theirs * scale:8.3f} {unit:2} {ours / theirs:5.2f}x  {note}",
        flush=True,
    )


def training(pythons):
    script = [os.path.abspath(__file__), "--measure"]
    rounds = [
        [json.loads(run(python, script)[0].splitlines()[-1]) for python in pythons] for _ in range(ROUNDS)
    ]
    for name, *_ in WORK:
        ours, theirs = ([one[side][name] for one in rounds] for side in (0, 1))
        same = "the same arrays" if {row[2] for row in ours} == {row[2] for row in theirs} else "OTHER arrays"
        for column, (what, note) in enumerate([("a step", same), ("act", "")]):
            times = (min(row[column] for row in side) for side in (ours, theirs))
            show(f"{name}: {what}", *times, "µs", 1e6, note)


def start_up(python, command, **variables):
    return run(python, ["-m", "modrl", *command.split(), "--steps", "1"], **variables)[1]


def warm(pythons):
    for name, command in STARTS.items():
        rounds = [[start_up(python, command) for python in pythons] for _ in range(2 * ROUNDS)]
        show(f"{name}: warm start", *map(min, zip(*rounds, strict=True)), "s", 1)


def cold(pythons):
    def from_nothing(python, command):
        with tempfile.TemporaryDirectory() as cache:
            return start_up(python, command, NUMBA_CACHE_DIR=cache)

    for name, command in list(STARTS.items())[:4]:
        rounds = [[from_nothing(python, command) for python in pythons] for _ in range(2)]
        show(f"{name}: cold start", *map(min, zip(*rounds, strict=True)), "s", 1)


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        measure()
    elif len(sys.argv) < 2:
        sys.exit(__doc__)
    else:
        print(f"{'':32} {'this':>8} {'other':>8}")
        parts = {part.__name__: part for part in (training, warm, cold)}
        for part in sys.argv[2:] or parts:
            parts[part]([sys.executable, os.path.abspath(sys.argv[1])])

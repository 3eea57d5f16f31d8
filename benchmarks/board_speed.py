"""How fast board modules train, by CPU time.

    python benchmarks/board_speed.py [--peer PYTHON] [--minatar]

It trains `snake` with no settings. PYTHON is an interpreter that has rejax and gymnax, with which
board_peer.py is then timed. --minatar needs that package, and gives modrl's own time for a step of each game:
a run is taped, the same run is timed on the tape, and the time of the tape alone is taken off.
"""

import argparse
import resource
import subprocess
import time
from pathlib import Path

import gymnasium

import modrl

MINATAR = ["Breakout", "Asterix", "Freeway", "Seaquest", "SpaceInvaders"]
TAPED_STEPS = 300_000


class Tape(gymnasium.Env):
    """An environment that can note all that it returns, and then return that again."""

    def __init__(self, env):
        self.env, self.observation_space, self.action_space = env, env.observation_space, env.action_space
        self.noted, self.again = [], None

    def reset(self, *, seed=None, options=None):
        return self.again() if self.again else self._note(self.env.reset(seed=seed))

    def step(self, action):
        if not self.again:
            return self._note(self.env.step(action))
        frame, reward, terminated, truncated, _ = self.again()
        return frame.copy(), reward, terminated, truncated, {}  # A game's own are fresh in the cache too.

    def _note(self, outcome):
        self.noted.append(outcome)
        return outcome


def seconds_of(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def play_alone(tape, noted):
    tape.again = iter(noted).__next__
    for _ in range(TAPED_STEPS):
        tape.step(0)


def own_time(game):
    config = {"modules": {"all": {"values": "board"}}}
    tapes = [Tape(gymnasium.make(f"MinAtar/{game}-v1").unwrapped) for _ in range(2)]
    agents = [modrl.train(config, env=tape, seed=1, steps=0) for tape in tapes]
    tapes[0].noted.clear()
    agents[0].learn(TAPED_STEPS)
    tapes[1].again = iter(tapes[0].noted).__next__
    own = seconds_of(agents[1].learn, TAPED_STEPS)[1]
    own -= seconds_of(play_alone, tapes[1], [one for one in tapes[0].noted if len(one) > 2])[1]
    taped, again = (agent.arrays()["values1/0/weights"] for agent in agents)
    assert taped.tobytes() == again.tobytes(), "the run on the tape took another course"
    print(f"{game:14} {own / TAPED_STEPS * 1e6:.1f} µs a step", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--minatar", action="store_true")
    asked = parser.parse_args()
    modrl.train("snake", steps=50_000)  # Loads or compiles the kernels.
    agent, seconds = seconds_of(modrl.train, "snake", seed=1)
    rate, peak = agent.steps / seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(
        f"snake          {rate:,.0f} steps a CPU-second over {agent.steps:,}, at a peak of {peak} MB",
        flush=True,
    )
    if asked.peer:
        command = [asked.peer, "-W", "ignore", Path(__file__).with_name("board_peer.py")]
        theirs = float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        print(f"rejax's PQN    {theirs:,.0f}, so snake is {rate / theirs:.1f} times as fast", flush=True)
    if asked.minatar:
        from minatar.gym import register_envs

        register_envs()
        for game in MINATAR:
            own_time(game)


if __name__ == "__main__":
    main()

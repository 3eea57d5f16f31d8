"""PPO's steps per CPU-second beside Stable-Baselines3 and RLtools, with the same settings on one core.

    python -m venv ../peers
    ../peers/bin/pip install stable-baselines3 "rltools[mkl]" "gymnasium[mujoco]"
    python benchmarks/ppo_peers.py ../peers/bin/python

RLtools compiles itself on the first run. Each learner runs in a process of its own, and is timed from
its second rollout.
"""

import math
import os
import subprocess
import sys
import tempfile
import time

TASKS = ["HalfCheetah-v5", "Hopper-v5"]
ROLLOUT, BATCH, LOG_STD = 2048, 64, -0.7


def modrl(task, kind="ppo", **learner):
    from modrl import load_config
    from modrl.catalog import make_agent

    agent = make_agent(load_config({"game": task, "learner": {"kind": kind, "log_std": LOG_STD, **learner}}))
    return lambda: agent.learn(ROLLOUT)


def stable_baselines3(task):
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        task,
        n_steps=ROLLOUT,
        batch_size=BATCH,
        n_epochs=10,
        policy_kwargs={"log_std_init": LOG_STD},
        seed=0,
    )
    return lambda: model.learn(ROLLOUT, reset_num_timesteps=False)


def rltools(task):
    import gymnasium
    from rltools import PPO

    def make():
        env = gymnasium.make(task)
        env.reset(seed=0)
        return env

    module = PPO(
        make,
        interface_name=task.partition("-")[0],
        enable_evaluation=False,
        N_ENVIRONMENTS=1,
        ON_POLICY_RUNNER_STEPS_PER_ENV=ROLLOUT,
        N_EPOCHS=10,
        BATCH_SIZE=BATCH,
        ACTOR_ACTIVATION_FUNCTION="FAST_TANH",
        CRITIC_ACTIVATION_FUNCTION="FAST_TANH",
        INITIAL_ACTION_STD=math.exp(LOG_STD),
        ACTION_ENTROPY_COEFFICIENT=0,
        OPTIMIZER_ALPHA=3e-4,
    )
    return module.State(0).step


# Each learner's builder, whether it is a peer, and the rollouts to time. The peers estimate advantages
# once for each rollout, so the first row does too.
LEARNERS = {
    "ppo, as the peers are set": (
        lambda task: modrl(task, minibatch=BATCH, recompute_advantages=False),
        False,
        6,
    ),
    "Stable-Baselines3": (stable_baselines3, True, 1),
    "RLtools with MKL": (rltools, True, 6),
    "ppo, defaults": (modrl, False, 6),
    "ppo-aux, defaults": (lambda task: modrl(task, "ppo-aux"), False, 6),
}


def measure(name):
    build, _, rollouts = LEARNERS[name]
    speeds = []
    for task in TASKS:
        rollout = build(task)
        rollout()
        started = time.process_time()
        for _ in range(rollouts):
            rollout()
        speeds.append(rollouts * ROLLOUT / (time.process_time() - started))
    print(*speeds)


def compare(peers_python):
    single = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "RL_TOOLS_FORCE_MKL": "1"}
    print(f"{'steps/s, and time over the first row':38}" + "".join(f"{task:>20}" for task in TASKS))
    first = None
    for name, (_, peer, _) in LEARNERS.items():
        command = [
            os.path.abspath(peers_python) if peer else sys.executable,
            os.path.abspath(__file__),
            "--one",
            name,
        ]
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(command, env=single, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr}")
        speeds = [float(word) for word in done.stdout.splitlines()[-1].split()]
        first = first or speeds
        cells = [f"{speed:>12,.0f} {ours / speed:6.2f}x" for speed, ours in zip(speeds, first, strict=True)]
        print(f"{name:38}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--one", name]:
            measure(name)
        case [peers_python]:
            compare(peers_python)
        case _:
            sys.exit(__doc__)

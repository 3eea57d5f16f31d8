"""PPO's speed on each MuJoCo task against `mj_step` alone on the very same steps, and on other games.

    python benchmarks/ppo_speed.py

`mj_step` is timed as MuJoCo's Python package sets it up, and also without its profiling clock.
"""

import ctypes
import resource
import time

import mujoco
import numpy as np

import modrl
from modrl.adapters.mujoco.engine import library
from modrl.adapters.mujoco.tasks import TASKS
from modrl.catalog import make_agent
from modrl.session import TRAIN, Session

ROLLOUT = 2048


def microseconds(work, count):
    started = time.process_time()
    work()
    return (time.process_time() - started) / count * 1e6


def physics_alone(agent, bookmark, clock):
    """Replay the agent's latest rollout from the bookmark, and return mj_step's microseconds per step."""
    timer = ctypes.c_void_p.in_dll(library(), "mjcb_time")
    with Session(agent.game, agent.seed, TRAIN) as session:
        session.resume(bookmark)
        env, spent, over = session.engine.keep[0], 0.0, not session.exchange.playing
        installed, timer.value = timer.value, timer.value if clock else None
        for action, ending in zip(agent.memory.actions, agent.memory.steps["ending"], strict=True):
            if over:
                session.begin()
            env.data.ctrl[:], over = action.clip(-1, 1) * env.action_space.high, ending
            started = time.perf_counter()
            mujoco.mj_step(env.model, env.data, env.frame_skip)
            spent += time.perf_counter() - started
        timer.value = installed
    return spent / ROLLOUT * 1e6


def mujoco_row(task):
    agent = make_agent(modrl.load_config("ppo", {"game": task}))
    agent.learn(ROLLOUT * (12 if "Pendulum" in task else 4))  # At first a pendulum falls every few steps.
    bookmark = agent.sessions[0].bookmark()
    ours = microseconds(lambda: agent.learn(ROLLOUT), ROLLOUT)
    alone, bare = (physics_alone(agent, bookmark, clock) for clock in (True, False))
    print(
        f"{task:26}{1e6 / ours:9,.0f}{ours:9.1f}{alone:9.1f}{alone / ours:7.0%}{bare:9.1f}{bare / ours:7.0%}"
    )


def other_row(game, kind, hidden, steps):
    agent = make_agent(modrl.load_config(kind, {"game": game, "learner.hidden": hidden}))
    agent.learn(agent.settings.rollout)
    step = microseconds(lambda: agent.learn(steps), steps)
    observation = np.array(agent.sessions[0].features)
    agent.act(observation)
    act = microseconds(lambda: [agent.act(observation) for _ in range(2000)], 2000)
    print(f"{game:16}{kind:9}{hidden!s:12}{1e6 / step:9,.0f} steps/s   act {act:.1f} us")


if __name__ == "__main__":
    print(f"{'ppo':26}{'steps/s':>9}{'us':>9}{'mj_step':>9}{'share':>7}{'no clock':>9}{'share':>7}")
    for task in TASKS:
        mujoco_row(task)
    for game in ("platformer", "CartPole-v1", "HalfCheetah-v5"):
        for kind in ("ppo", "ppo-aux", "unreal"):
            other_row(game, kind, [64, 64], 5 * ROLLOUT)
    other_row("HalfCheetah-v5", "ppo", [256, 256], ROLLOUT)
    other_row("Humanoid-v5", "ppo", [64, 64], ROLLOUT)
    other_row("Humanoid-v5", "unreal", [64, 64], ROLLOUT)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")

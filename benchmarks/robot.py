"""The robot of examples/robot: goals reached without a collision in unseen rooms, with and without `avoid`.

    python benchmarks/robot.py [SEED]...

`goal` alone is trained alone, with the same settings and steps. "Split" is the share of the trained agent's
decisions in which the two wheels had different owners.
"""

import sys
import time
from pathlib import Path

import modrl
from modrl.modules.explain import Explainer
from modrl.session import SCORE, Session

CONFIG = Path(__file__).parents[1] / "examples/robot/robot.toml"
AGENTS = {"avoid and goal": {}, "goal alone": {"modules.avoid": False, "gate.order": ["goal"]}}


def split_share(agent, episodes=50):
    explainer, split = Explainer(agent), []
    with Session(agent.game, 0, SCORE) as session:
        for episode in range(episodes):
            session.begin(episode)
            while session.exchange.playing:
                agent.decide(session)
                left, right = explainer.explain(session).owners
                split.append(left != right)
                session.step()
    return sum(split) / len(split)


if __name__ == "__main__":
    modrl.train(CONFIG, steps=100)  # Loads or compiles the kernels.
    for name, changes in AGENTS.items():
        for seed in [int(seed) for seed in sys.argv[1:]] or [1, 2, 3]:
            began = time.process_time()
            agent = modrl.train(modrl.load_config(CONFIG, changes), seed=seed)
            seconds = time.process_time() - began
            result = modrl.evaluate(agent, 1000, seed=seed)
            print(
                f"{name}, seed {seed}: {agent.steps:,} steps in {seconds:.1f} CPU-s; reaches "
                f"{result.clear_rate:.1%} of {result.episodes:,}, losses {result.failures}; "
                f"split {split_share(agent):.1%}",
                flush=True,
            )

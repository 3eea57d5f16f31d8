"""Print how many steps rejax's PQN trains in a CPU-second on gymnax's Breakout. `board_speed.py` runs this.

It needs rejax and gymnax, and not modrl. Compiling and scoring are left out of the time.
"""

import time

import jax
from rejax import PQN

STEPS = 524_288

algorithm = PQN.create(
    env="Breakout-MinAtar",
    total_timesteps=STEPS,
    eval_freq=STEPS,
    num_envs=128,
    num_steps=32,
    num_minibatches=32,
    num_epochs=2,
    skip_initial_evaluation=True,
).replace(eval_callback=lambda *_: 0)
key = jax.random.PRNGKey(0)
train = jax.jit(algorithm.train).lower(key).compile()
began = time.process_time()
jax.block_until_ready(train(key))
print(STEPS / (time.process_time() - began))

"""What the kernels share: the learner's settings and counters, and its memory of recent steps."""

import math
from typing import NamedTuple

import numpy as np

from modrl.compiled import Record, fused, record
from modrl.compiled.links import LINK
from modrl.nn.network import BLOCK
from modrl.ppo.settings import Learner
from modrl.rng import RNG, reseed

SETTINGS = [
    *((name, "i8") for name in ["envs", "rollout", "batch", "decay_steps", "replay_steps", "vr_steps"]),
    *((name, "i8") for name in ["normalize_advantages", "normalize_rewards"]),
    *((name, "f8") for name in ["learning_rate", "decay_to", "max_gradient", "gamma", "gae_lambda"]),
    *((name, "f8") for name in ["value_weight", "entropy_weight", "vr_weight", "pc_weight", "rp_weight"]),
    ("anchor_weight", "f8"),
    ("min_log_std", "f8"),
    ("vr_gamma", "f8"),
    ("clip", "f8"),  # 0 for plain advantage actor-critic.
]
LOSSES = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")
REPLAY_TERMS = ("vr", "pc", "rp", "anchor")
COUNTERS = [
    ("collected", "i8"),
    ("updates", "i8"),
    ("updating", "i8"),  # 1 from the end of a rollout until its update is done.
    ("stage", "i8"),  # How far that update has got: a stage, and a position within it.
    ("position", "i8"),
    ("return_mean", "f8"),  # Running moments of the discounted return, by which rewards are scaled.
    ("return_variance", "f8"),
    ("low_reward", "f8"),  # The bounds of reward prediction's middle class.
    ("high_reward", "f8"),
    ("fitted", "i8"),  # Samples behind the sums of the latest update's losses.
    ("replayed", "i8"),
    *((name, "f8") for name in LOSSES),
    *((f"{term}_loss", "f8") for term in REPLAY_TERMS),
]
_MASKING = ["link_masking", "bar_illegal", "bar_again", "note_barred"]
STATE = record(*SETTINGS, *COUNTERS, ("rng", RNG), ("masked", "i8"), *((name, LINK) for name in _MASKING))
"""`masked` is 1 once training has met a mask. `modrl.ppo.masks` sets the links."""

GOES_ON, ENDS, IS_CUT = 0, 1, 2
_STEP_FIELDS = ["reward", "log_probability", "value", "next_value", "advantage", "target"]
STEP = record(*((name, "f4") for name in _STEP_FIELDS), ("ending", "i4"))

MAX_SCALED_REWARD = 10.0
_LEARNER_STREAM = 1 << 40


class Memory(NamedTuple):
    """A ring of whole rollouts, of which the newest is learned from and the rest serve as replay.

    The copies of the game take turns, so step t lies in row t % len(steps), and the same copy's next
    step is t + envs. `outcomes` holds the inputs after each step, also after an episode's last.
    """

    inputs: np.ndarray
    outcomes: np.ndarray
    actions: np.ndarray
    barred: np.ndarray
    """For each output of the policy, whether that value was illegal."""
    steps: np.ndarray
    returns: np.ndarray
    """Each copy's running discounted return."""
    order: np.ndarray
    """The rollout's rows, shuffled for the current epoch."""
    scratch: np.ndarray


def new_states(settings: Learner, seed: int) -> np.ndarray:
    """Return an array of one STATE, as kernels take it. A setting that this learner lacks is 0."""
    states = np.zeros(1, STATE)
    for name, _ in SETTINGS:
        states[name] = getattr(settings, name, 0)
    reseed(states[0].rng, _LEARNER_STREAM, seed, 0)
    return states


def memory_rows(settings: Learner) -> int:
    return -(-getattr(settings, "replay_steps", 1) // settings.rollout) * settings.rollout


def new_memory(settings: Learner, width: int, buttons: int, choices: int) -> Memory:
    rows = memory_rows(settings)
    return Memory(
        inputs=np.zeros((rows, width), np.float32),
        outcomes=np.zeros((rows, width), np.float32),
        actions=np.zeros((rows, buttons), np.float32),
        barred=np.zeros((rows, choices), np.uint8),
        steps=np.zeros(rows, STEP),
        returns=np.zeros(settings.envs),
        order=np.zeros(settings.rollout, np.int64),
        scratch=np.zeros(2 * BLOCK),
    )


@fused
def rollout_start(state: Record, memory: Memory) -> int:
    """Return the first row of the rollout that has just been completed."""
    return (state.collected - state.rollout) % len(memory.steps)


@fused
def scaled(state: Record, reward: float) -> float:
    """Return a reward in the critic's units: standard deviations of the discounted return."""
    if not state.normalize_rewards:
        return reward
    return min(max(reward / math.sqrt(state.return_variance + 1e-8), -MAX_SCALED_REWARD), MAX_SCALED_REWARD)


@fused
def current_rate(state: Record) -> float:
    """Return the learning rate, which falls in a straight line and then stays."""
    return state.learning_rate * (1 - (1 - state.decay_to) * min(state.collected / state.decay_steps, 1.0))


@fused
def forget_losses(state: Record) -> None:
    state.fitted = state.replayed = 0
    state.policy_loss = state.value_loss = state.entropy = state.kl = state.clip_fraction = 0.0
    state.vr_loss = state.pc_loss = state.rp_loss = state.anchor_loss = 0.0

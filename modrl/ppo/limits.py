"""Limits on a policy-gradient learner's size, checked before anything is allocated."""

from modrl.compiled.vectors import padded
from modrl.errors import InputError
from modrl.game import BaseGame
from modrl.ppo.settings import Learner
from modrl.ppo.state import STEP, memory_rows

MAX_INPUTS = 8192
MAX_OUTPUTS = 8192
MAX_WEIGHTS = 10_000_000
MAX_MINIBATCH_WORK = 3_000_000_000
"""Samples times weights in one step of the optimiser, which Ctrl-C has to wait for."""
MAX_MEMORY_BYTES = 2_000_000_000
MAX_ROLLOUT = 4_000_000


def check_size(settings: Learner, game: BaseGame, inputs: int, outputs: int, weights: int) -> None:
    memory = memory_rows(settings) * (4 * (2 * padded(inputs) + len(game.buttons)) + outputs + STEP.itemsize)
    work = settings.batch * weights
    for key, count, what, limit, fix in (
        (
            "state",
            len(settings.state or ()),
            "features",
            MAX_INPUTS,
            "Name fewer, or publish a smaller board",
        ),
        ("one_hot", inputs, "inputs", MAX_INPUTS, "Lower it"),
        ("kind", outputs, "values over all buttons", MAX_OUTPUTS, "Give the buttons fewer values"),
        ("hidden", weights, "weights", MAX_WEIGHTS, "Choose fewer or narrower layers"),
        ("rollout_steps", settings.rollout, "steps in a rollout", MAX_ROLLOUT, "Lower it, or envs"),
        ("minibatch", work, "samples times weights", MAX_MINIBATCH_WORK, "Lower it, or the layers' sizes"),
        ("rollout_steps", memory, "bytes of steps", MAX_MEMORY_BYTES, "Lower it, envs or replay_steps"),
    ):
        if count > limit:
            raise InputError(
                f"learner.{key}: this needs {count:,} {what}, and the limit is {limit:,}. {fix}."
            )

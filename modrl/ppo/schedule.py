"""The stages of one update. Each is split into units of work, after any of which learning can stop."""

from typing import NamedTuple

from modrl.nn.network import BLOCK
from modrl.ppo.settings import Auxiliary, Learner


class Stage(NamedTuple):
    name: str
    units: int = 1
    samples: int = 1
    """About how many samples a unit passes through the network."""


def schedule(settings: Learner) -> list[Stage]:
    """List the epochs over the rollout, and then the auxiliary tasks' minibatches from replay."""
    estimate = Stage("estimate", -(-settings.rollout // BLOCK), BLOCK)
    epoch = [Stage("start_epoch"), Stage("fit", -(-settings.rollout // settings.batch), settings.batch)]
    later = [estimate, *epoch] if settings.recompute_advantages else epoch
    stages = [estimate, *epoch, *later * (settings.epochs - 1)]
    if isinstance(settings, Auxiliary) and (settings.vr_weight or settings.pc_weight or settings.rp_weight):
        stages += [Stage("start_replay"), Stage("replay", settings.replay_batches or 1, 2 * settings.batch)]
    return stages

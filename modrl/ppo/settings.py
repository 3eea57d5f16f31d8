"""The `[learner]` table of the policy-gradient learners. docs/ppo.md describes every key."""

from collections import Counter
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from modrl.config.reading import Config
from modrl.errors import InputError, unknown
from modrl.game import BaseGame
from modrl.ppo.inputs import slot_ids, without_ids
from modrl.settings import Count, Fraction, NonNegative, Positive, Settings, convert

MAX_LAYERS = 8
MAX_WIDTH = 1024
MANY_FEATURES = 64
"""With more than this, the noise of small minibatches moves the policy far past PPO's clip."""

Size = Annotated[int, Meta(ge=1, le=10_000_000)]
Repeats = Annotated[int, Meta(ge=1, le=1000)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Widths = Annotated[list[Annotated[int, Meta(ge=1, le=MAX_WIDTH)]], Meta(min_length=1, max_length=MAX_LAYERS)]


class Learner(Settings, kw_only=True):
    """What all three learners take. A None is replaced by a value that suits the game."""

    kind: str
    state: list[str] | None = None
    masks: bool = True
    envs: Annotated[int, Meta(ge=1, le=1024)] = 1
    rollout_steps: Size = 2048
    epochs: Repeats = 10
    minibatch: Size | None = None
    hidden: Widths = msgspec.field(default_factory=lambda: [64, 64])
    shared: bool = False
    init: Literal["orthogonal", "zero"] = "orthogonal"
    log_std: Annotated[float, Meta(ge=-10, le=5)] = -0.7
    min_log_std: Annotated[float, Meta(ge=-20, le=5)] | None = None
    one_hot: Annotated[int, Meta(ge=0, le=4096)] | None = None
    learning_rate: NonNegative = 3e-4
    decay_steps: Count | None = None
    decay_to: Fraction = 0.05
    max_gradient: Positive = 0.5
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    recompute_advantages: bool = True
    normalize_advantages: bool = True
    normalize_rewards: bool = True
    value_weight: Weight = 0.5
    entropy_weight: Weight | None = None

    @property
    def rollout(self) -> int:
        """Steps between updates, over all copies of the game."""
        return self.envs * self.rollout_steps

    @property
    def batch(self) -> int:
        """Samples in a full minibatch, which is never more than a rollout."""
        return min(self.minibatch or self.rollout, self.rollout)


class PPO(Learner, kw_only=True):
    clip: Positive = 0.2


class Auxiliary(Learner, kw_only=True):
    """What the learners with auxiliary tasks add."""

    replay_steps: Size = 2000
    replay_batches: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    vr_weight: Weight = 1.0
    vr_steps: Repeats = 20
    vr_gamma: Fraction | None = None
    pc_weight: Weight = 0.01
    rp_weight: Weight = 1.0
    rp_classes: Literal["terciles", "sign"] = "terciles"
    anchor_weight: Weight = 1.0


class PPOAux(Auxiliary, kw_only=True):
    clip: Positive = 0.2


class Unreal(Auxiliary, kw_only=True):
    envs: Annotated[int, Meta(ge=1, le=1024)] = 16
    rollout_steps: Size = 5
    epochs: Repeats = 1
    learning_rate: NonNegative = 7e-4
    anchor_weight: Weight = 0.0


KINDS: dict[str, type[Learner]] = {"ppo": PPO, "ppo-aux": PPOAux, "unreal": Unreal}


def read_settings(config: Config, game: BaseGame) -> Learner:
    """Check the config's tables, and fill in the defaults that depend on the game or on one another."""
    kind = config.learner["kind"]
    for table in ("modules", "gate", "bins"):
        if getattr(config, table):
            raise InputError(
                f"{table}: the learner {kind!r} is one network, so it takes no "
                f'[{table}]. Remove the table, or set learner.kind = "q".'
            )
    settings = convert(config.learner, KINDS[kind], "learner")
    if settings.min_log_std is not None and settings.min_log_std > settings.log_std:
        raise InputError(
            f"learner.min_log_std: this is above log_std, which is {settings.log_std}. Lower it."
        )
    state = without_ids(game, game.all_features) if settings.state is None else settings.state
    features = _count_features(state, game)
    unreal = isinstance(settings, Unreal)
    if settings.minibatch is None:
        samples = 256 if features > MANY_FEATURES else 64
        settings = replace(settings, minibatch=settings.rollout if unreal else samples)
    defaults = {
        "state": state,
        "decay_steps": max(config.total_steps, 1_000_000),
        "min_log_std": min(settings.log_std, -2.0 if unreal else -1.5),
        "one_hot": 4096 if features == 1 else 32,
        "entropy_weight": 0.0 if all(button.span for button in game.buttons.values()) else 0.01,
        "replay_batches": min(-(-settings.rollout // settings.batch), 100_000),
        "vr_gamma": settings.gamma,
    }
    return replace(settings, **{k: v for k, v in defaults.items() if getattr(settings, k, 0) is None})


def _count_features(state: list[str], game: BaseGame) -> int:
    """Check the features that the network is to see, and count them, with the `id` of each slot seen."""
    for name, times in Counter(state).items():
        if name not in game.all_features:
            raise unknown("feature", name, game.all_features, "learner.state")
        if times > 1:
            raise InputError(f"learner.state: {name} is there {times} times. Name each feature once.")
    if not without_ids(game, state):
        raise InputError(
            "learner.state: name a feature other than an object's id, or remove the key to see them all."
        )
    ids = slot_ids(game)
    return len({*state, *(ids[name] for name in state if name in ids)})

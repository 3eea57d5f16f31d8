"""The keys that networks add to a config. docs/config.md describes each."""

from typing import Annotated, Any

from msgspec import Meta, field

from modrl.compiled.vectors import WIDTH
from modrl.game import BaseGame
from modrl.settings import Count, Fraction, NonNegative, Settings

NEAREST = 6
"""How many objects of each kind a module sees by default, if the game can tell which are nearest."""
USUAL_STEPS = 300_000

Width = Annotated[int, Meta(ge=WIDTH, le=256, multiple_of=WIDTH)]
Size = Annotated[int, Meta(ge=1, le=1024)]


class Learner(Settings, kw_only=True):
    learning_rate: NonNegative = 0.006
    decay_steps: Count = USUAL_STEPS
    decay_to: Fraction = 0.01
    weight_decay: Annotated[float, Meta(ge=0, le=10)] = 0.03
    averaging: Annotated[float, Meta(gt=0, le=1)] = 0.01
    gap: Annotated[float, Meta(ge=0, lt=1)] = 0.6
    failure_cost: Annotated[float, Meta(ge=0, le=100)] = 1.0
    curiosity: Annotated[float, Meta(ge=0, le=100)] = 1.0
    joint: Fraction = 0.8
    round_steps: Annotated[int, Meta(ge=1, le=10_000)] = 256
    sequences: Size = 256
    sequence_steps: Size = 32
    minibatch: Size = 64
    memory_mb: Annotated[int, Meta(ge=1, le=16_000)] = 64


class Module(Settings):
    hidden: Annotated[list[Width], Meta(min_length=1, max_length=4)] = field(default_factory=lambda: [32, 32])


_AMONG_OBJECTS = {"gamma": 0.98, "gap": 0.8, "weight_decay": 0.15, "failure_cost": 2.5}
_AMONG_OBJECTS |= {"sequences": 64, "memory_mb": 96}
"""Objects come and go at random. That makes returns noisy, and these keep the noise from being fitted."""
_ON_A_BOARD = {"sequences": 128}
"""So many inputs make each step costly to learn."""


def suited(game: BaseGame, steps: int) -> dict[str, Any]:
    """Return the learner's defaults for a run of so many steps. With none, `agent.learn` will follow."""
    steps, share = steps or USUAL_STEPS, 0.1 if game.objects else 0.2
    epsilon = {"start": 1.0, "end": 0.02, "steps": max(int(steps * share), 1), "share": share}
    usual = {"gamma": 0.99, "trace": 0.7, "epsilon": epsilon, "hold": 100, "decay_steps": steps}
    return usual | (_AMONG_OBJECTS if game.objects else _ON_A_BOARD if game.boards else {})

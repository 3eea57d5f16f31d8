"""The `[learner]`, `[modules]` and `[gate]` tables of a modular config. docs/config.md describes each key.

Each kind of values adds keys of its own to the first two.
"""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from modrl.settings import Count, Fraction, NonNegative, Positive, Settings

Bootstrap = Literal["best", "gate", "taken", "mix", "mean"]
StepSize = Annotated[float, Meta(gt=0, le=1)]
Finite = Annotated[float, Meta(ge=-float(np.finfo("f4").max) / 1e8, le=float(np.finfo("f4").max) / 1e8)]


class Schedule(Settings):
    """A value that moves from `start` to `end` over `steps` steps, by default this `share` of the run."""

    start: NonNegative
    end: NonNegative
    steps: Count | None = None
    share: StepSize = 1.0
    shape: Literal["linear", "geometric"] = "linear"


class Learner(Settings):
    kind: Literal["q"] = "q"
    alpha: StepSize = 0.7
    gamma: Fraction = 0.997
    initial: Finite = 0.0
    exploration: Literal["epsilon", "softmax"] = "epsilon"
    epsilon: Fraction | Schedule = 0.3
    hold: Annotated[int, Meta(ge=1, le=10_000)] = 1
    tau: Positive | Schedule = 1.0
    bootstrap: Bootstrap | None = None
    """None leaves the choice to `Design`, which goes by the gate."""
    mix: Fraction = 0.5
    online: bool = True
    replay: bool = False
    trace: Fraction = 0.0
    retries: Annotated[int, Meta(ge=0, le=1000)] = 0
    retry_steps: Count = 12
    masks: bool = True
    levels: Annotated[int, Meta(ge=2, le=4096)] = 3


class Module(Settings):
    """One module. A setting left as None takes the learner's."""

    source: str | None = field(default=None, name="from")
    module: str | None = None
    frozen: bool = False
    values: str = "table"
    state: list[str] | None = None
    reward: dict[str, Finite] = field(default_factory=lambda: {"reward": 1.0})
    when: str | None = None
    each: str | None = None
    nearest: Count | None = None
    within: Positive | None = None
    weight: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    alpha: StepSize | None = None
    gamma: Fraction | None = None
    initial: Finite | None = None
    bootstrap: Bootstrap | None = None


class Gating(Settings):
    """The keys that every gate shares. A gate's own numbers are in `Gate.settings`."""

    kind: str = "sum"
    order: list[str] | None = None
    idle: dict[str, Annotated[int, Meta(ge=0)] | str] = field(default_factory=dict)
    state: list[str] | None = None
    reward: dict[str, Finite] = field(default_factory=lambda: {"reward": 1.0})

"""The `[learner]`, `[modules]` and `[gate]` tables of a tabular config. docs/config.md describes each key."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, field

from modrl.settings import Count, Fraction, NonNegative, Positive, Settings

Bootstrap = Literal["best", "gate", "taken", "mix", "mean"]
Storage = Literal["auto", "dense", "sparse"]
StepSize = Annotated[float, Meta(gt=0, le=1)]
Finite = Annotated[float, Meta(ge=-float(np.finfo("f4").max) / 1e8, le=float(np.finfo("f4").max) / 1e8)]

MAX_BINS = 4096
BinCount = Annotated[int, Meta(ge=1, le=MAX_BINS)]
Bins = BinCount | Annotated[list[Finite], Meta(max_length=MAX_BINS - 1)]


class Schedule(Settings):
    """A value that moves from `start` to `end` over `steps` steps, by default the whole run."""

    start: NonNegative
    end: NonNegative
    steps: Count | None = None
    shape: Literal["linear", "geometric"] = "linear"


class Learner(Settings):
    kind: Literal["q"] = "q"
    alpha: StepSize = 0.7
    alpha_halving: NonNegative = 100.0
    alpha_min: Fraction = 0.0
    gamma: Fraction = 0.997
    initial: Finite = 0.0
    exploration: Literal["epsilon", "softmax"] = "epsilon"
    epsilon: Fraction | Schedule = 0.3
    tau: Positive | Schedule = 1.0
    bootstrap: Bootstrap = "best"
    mix: Fraction = 0.5
    online: bool = True
    replay: bool = False
    trace: Fraction = 0.0
    retries: Annotated[int, Meta(ge=0, le=1000)] = 0
    retry_steps: Count = 12
    levels: Annotated[int, Meta(ge=2, le=4096)] = 3
    default_bins: BinCount = 8
    ranges: dict[str, Annotated[list[Finite], Meta(min_length=2, max_length=2)]] = field(default_factory=dict)
    storage: Storage = "auto"


class Module(Settings):
    """One module. A setting left as None takes the learner's."""

    state: list[str] | None = None
    also: list[list[str]] = field(default_factory=list)
    tilings: Annotated[int, Meta(ge=1, le=64)] = 1
    bins: dict[str, Any] = field(default_factory=dict)
    reward: dict[str, Finite] = field(default_factory=lambda: {"reward": 1.0})
    when: str | None = None
    each: str | None = None
    nearest: Count | None = None
    weight: Annotated[float, Meta(ge=0, le=1e9)] = 1.0
    alpha: StepSize | None = None
    gamma: Fraction | None = None
    initial: Finite | None = None
    bootstrap: Bootstrap | None = None


class Gating(Settings):
    """The keys that every gate shares. A gate's own numbers are in `Gate.settings`."""

    kind: str = "sum"
    order: list[str] | None = None
    idle: dict[str, Annotated[int, Meta(ge=0)]] = field(default_factory=dict)
    state: list[str] | None = None
    reward: dict[str, Finite] = field(default_factory=lambda: {"reward": 1.0})

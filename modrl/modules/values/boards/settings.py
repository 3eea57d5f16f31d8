"""The keys that board modules add to a config. docs/config.md describes each."""

from typing import Annotated, Any

from msgspec import Meta

from modrl.settings import Count, Fraction, Settings

USUAL_STEPS = 2_000_000
_LEAST_EXPLORING = 100_000

Name = int | str


class Learner(Settings, kw_only=True):
    decay_steps: Count = USUAL_STEPS
    decay_to: Fraction = 0.01
    joint: Fraction = 0.8
    board_gap: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    board_round: Annotated[int, Meta(ge=1, le=8192)] = 512
    failure_cost: Annotated[float, Meta(ge=0, le=100)] = 1.0


class Place(Settings):
    """A cell at which the player always is."""

    x: Annotated[int, Meta(ge=0)]
    y: Annotated[int, Meta(ge=0)]


class Module(Settings):
    boards: Annotated[list[str], Meta(min_length=1)] | None = None
    channels: Annotated[list[Name], Meta(min_length=1)] | None = None
    player: bool | Name | list[Name | list[Name | float]] | Place | None = None
    memory: Annotated[int, Meta(ge=0, le=100)] = 0
    footprints: bool | None = None
    rows_mb: Annotated[int, Meta(ge=1, le=16_384)] = 64


def suited(steps: int) -> dict[str, Any]:
    """Return the learner's defaults for a run of so many steps. With none, `agent.learn` will follow."""
    length = steps or USUAL_STEPS
    share = max(0.05, min(1 / 3, _LEAST_EXPLORING / length))
    epsilon = {"start": 1.0, "end": 0.002, "share": share} | ({} if steps else {"steps": _LEAST_EXPLORING})
    return {"alpha": 0.2, "gamma": 0.995, "trace": 0.8, "epsilon": epsilon, "decay_steps": length}

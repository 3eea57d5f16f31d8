"""The keys that tables add to a config. docs/config.md describes each."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from modrl.modules.settings import Finite
from modrl.settings import Fraction, NonNegative, Settings

MAX_BINS = 4096
MAX_EXTENSION = 2**20
BinCount = Annotated[int, Meta(ge=1, le=MAX_BINS)]
Bins = BinCount | Annotated[list[Finite], Meta(max_length=MAX_BINS - 1)]
_PAIR = Meta(min_length=2, max_length=2)
_Extension = Annotated[int, Meta(ge=0, le=MAX_EXTENSION)]


class Binning(Settings, kw_only=True):
    """The learner's keys that shape a table."""

    default_bins: BinCount = 8
    ranges: dict[str, Annotated[list[Finite], _PAIR]] = field(default_factory=dict)
    extend: dict[str, Annotated[list[_Extension], _PAIR]] = field(default_factory=dict)
    """The most bins to add below and above a feature's range."""
    storage: Literal["auto", "dense", "sparse"] = "auto"


class Learner(Binning, kw_only=True):
    alpha_halving: NonNegative = 100.0
    alpha_min: Fraction = 0.0


class Carried(Binning, kw_only=True):
    """Those keys and `[bins]`, as they were in the run that a reused module was first trained in."""

    bins: dict[str, Any] = field(default_factory=dict)


class Module(Settings):
    also: list[list[str]] = field(default_factory=list)
    tilings: Annotated[int, Meta(ge=1, le=64)] = 1
    bins: dict[str, Any] = field(default_factory=dict)
    binning: Carried | None = None

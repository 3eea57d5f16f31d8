"""How much a Python game is played while it is being built, to find out about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto


class Effort(Enum):
    GLANCE = auto()
    """Only what checking a config needs, for a process that should outlive a crash of the game."""
    TRAINING = auto()
    """All that training depends on."""
    FULL = auto()
    """Also whether copies of the game differ, now or in a later process."""


effort = ContextVar("effort", default=Effort.FULL)


@contextmanager
def building_for(wanted: Effort) -> Iterator[None]:
    token = effort.set(wanted)
    try:
        yield
    finally:
        effort.reset(token)

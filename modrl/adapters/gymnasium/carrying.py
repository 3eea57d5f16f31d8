"""Whole numbers that an environment carries from one episode into the next, such as a sticky action."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from modrl.adapters.gymnasium.layers import parts, reach
from modrl.adapters.gymnasium.masks import Probe
from modrl.rng import GlobalGenerators

Place = tuple[str | int, ...]
"""The keys and attributes that lead from the unwrapped environment to a number."""
_PLAYS = 1, 3, 5, 7, 9, 0
"""The steps after each reset."""
_WHOLE = (int, np.integer, np.bool_)


def find_carried(env: Any, *, masks: bool) -> list[Place]:
    """Return the numbers that differ after resets with one seed, with a little play between them."""
    seen: dict[Place, set[Any]] = {}
    with suppress(Exception):  # Random play may break a game's rules.
        actions, legal = deepcopy(env.action_space), Probe(env, obeyed=masks)
        actions.seed(0)
        for steps in _PLAYS:
            with GlobalGenerators(0):
                info = env.reset(seed=0)[1]
                for place, value in _numbers(env.unwrapped).items():
                    seen.setdefault(place, set()).add(value)
                for step in range(steps):
                    *_, terminated, truncated, info = env.step(legal.or_legal(actions.sample(), info, step))
                    if terminated or truncated:
                        break
    return [place for place, values in seen.items() if len(values) > 1]


def _numbers(base: Any) -> dict[Place, Any]:
    return {
        (*path[1:], name): value
        for path, part in parts(base)
        if all(type(key) in (str, int) for key in path[1:])
        for name, value in list(getattr(part, "__dict__", {}).items())
        if isinstance(value, _WHOLE)
    }


def read(base: Any, places: Iterable[Place]) -> list[tuple[Place, int]]:
    return [(place, int(value)) for place in places if (value := _at(base, place)) is not None]


def write(base: Any, values: Iterable[Sequence[Any]]) -> None:
    """Put back what `read` returned. It may come from a file, so it replaces only whole numbers."""
    for place, value in values:
        if (old := _at(base, place)) is not None and old != value:
            setattr(reach((base, *place[:-1])), place[-1], type(old)(value))


def _at(base: Any, place: Place) -> Any:
    try:
        value = reach((base, *place))
    except (AttributeError, LookupError):
        return None
    return value if isinstance(value, _WHOLE) else None

"""A little seeded random play, to learn what an environment reports and where its chance comes from."""

import random
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count, islice
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from modrl.adapters.effort import Effort, effort
from modrl.adapters.gymnasium.carrying import Place, find_carried
from modrl.adapters.gymnasium.layers import generator_of, is_patched, layers, module_of, parts, peel
from modrl.adapters.gymnasium.masks import Probe
from modrl.rng import noting_draws

_GLANCE, _SHORT, _LONG = (20, 0.1), (200, 0.1), (2000, 1.0)
"""The most steps and seconds of a probe. It is long only for an environment that may have more to show."""
_REPORTS = {"signals", "is_success"}


@dataclass
class Findings:
    words: set[Any] = field(default_factory=set)
    """The texts and names in the code of the environment's classes."""
    signals: dict[Any, None] | None = None
    """The names that `info["signals"]` had, or None if there was no such entry."""
    clears: bool = False
    draws: set[str] = field(default_factory=set)
    """The global generators that it seeded or drew from,"""
    draws_in_steps: set[str] = field(default_factory=set)
    """and those that it did so in `step`."""
    steps: int = 0
    carried: list[Place] = field(default_factory=list)
    has_own_generator: bool = False
    """Whether it holds a generator other than Gymnasium's `np_random`."""


def probe(sample: Any, *, masks: bool) -> Findings:
    """Play an environment, unless it is one of Gymnasium's own, which have nothing to find."""
    env = peel(sample)[0]
    if module_of(env).startswith("gymnasium.envs.") and not is_patched(env):
        return Findings()
    found = Findings(words_of(env))
    _play(sample, found, masks)
    if found.draws:  # Another thread's draw is unlikely to come twice.
        _play(sample, again := Findings(found.words), masks, until=found.draws)
        found.draws &= again.draws
    if found.steps >= _GLANCE[0]:  # A slow environment is spared further resets.
        found.carried = find_carried(env, masks=masks)
    own = generator_of(env)
    found.has_own_generator = isinstance(own, np.random.RandomState) or any(
        isinstance(value, random.Random | np.random.Generator | np.random.RandomState) and value is not own
        for _, part in parts(env)
        for value in list(getattr(part, "__dict__", {}).values())
    )
    return found


def _play(sample: Any, found: Findings, masks: bool, until: set[str] | None = None) -> None:
    (env, limit), started = peel(sample), time.monotonic()
    otherwise = _GLANCE if effort.get() is Effort.GLANCE else _LONG if "random" in found.words else _SHORT

    def has_seen_enough(info: Any) -> bool:
        if isinstance(info, Mapping):
            found.clears |= "is_success" in info
            if isinstance(signals := info.get("signals"), Mapping):
                found.signals = (found.signals or {}) | dict.fromkeys(signals)
        most, seconds = _LONG if found.signals is not None or found.words & _REPORTS else otherwise
        found.steps += 1
        return found.steps > most or time.monotonic() - started > seconds

    with suppress(Exception):  # Random play may break a game's rules. Any true fault shows in training.
        actions, legal = deepcopy(env.action_space), Probe(env, obeyed=masks)
        actions.seed(0)
        for seed in count():
            with noting_draws(found.draws):
                info = env.reset(seed=seed)[1]
            if has_seen_enough(info) or (until and until <= found.draws):
                return
            with noting_draws(found.draws, found.draws_in_steps):
                for step in islice(count(), limit):
                    *_, terminated, truncated, info = env.step(legal.or_legal(actions.sample(), info, step))
                    if has_seen_enough(info):
                        return
                    if terminated or truncated:
                        break


def words_of(env: Any) -> set[Any]:
    def within(constants: tuple[Any, ...]) -> Iterator[Any]:
        for constant in constants:
            if isinstance(constant, CodeType):
                yield from within(constant.co_consts + constant.co_names)
            else:
                yield from within(constant) if isinstance(constant, tuple) else [constant]

    classes = {kind for layer in layers(env) for kind in type(layer).__mro__}
    own = [kind for kind in classes if not str(kind.__module__).startswith("gymnasium.")]
    methods = (item for kind in own for item in vars(kind).values() if isinstance(item, FunctionType))
    return {word for word in within(tuple(method.__code__ for method in methods)) if isinstance(word, str)}

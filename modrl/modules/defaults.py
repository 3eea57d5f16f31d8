"""The modules of a config that lists none."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from modrl.config.reading import Config
from modrl.game import BaseGame, Feature, Game
from modrl.modules.sampling import sample_features

_MOST_FEATURES, _MOST_STATES, _BINS, _COARSE_BINS = 6, 10**6, 8, 3
_SETTINGS = {"gamma": 0.8, "alpha": 0.2}
"""Each module earns the whole game's reward, so it learns slowly and looks only a little way ahead."""
_FIRST = ("dx", "dy", "x", "y")
_SHARES = (0.02, 0.05, 0.1, 0.2, 0.4)
"""Of the largest offset. Bins end here on each side of 0, so that they are finest close to the player."""


def default_modules(game: BaseGame, config: Config) -> dict[str, dict[str, Any]]:
    """Return one module over every feature, or for a Python game with objects one for each kind of them."""
    if not game.objects or (isinstance(game, Game) and game.features):
        return {"all": {}}
    modules: dict[str, dict[str, Any]] = {"player": {"state": _few(game.features)}} if game.features else {}
    sample = cache(partial(sample_features, game))
    for kind, objects in game.objects.items():
        names = sorted(objects.features, key=lambda name: (name not in _FIRST[:2], name not in _FIRST))
        relative = any(name in names for name in ("dx", "dy", "distance"))
        if {"dx", "dy"} <= set(names):
            names = [name for name in names if name not in ("distance", "x", "y")]
        own = {f"{kind}_{name}": objects.features[name] for name in names}
        state = _few(own if relative else dict(list(own.items())[: _MOST_FEATURES // 2]) | {**game.features})
        bins: dict[str, Any] = {}
        if offsets := [name for name in ("dx", "dy") if name in names]:
            bins = {name: _COARSE_BINS for name in state if not own[name].whole}
            bins |= {f"{kind}_{name}": _around_zero(game, kind, name, sample) for name in offsets}
        modules[f"each_{kind}"] = {
            "each": kind,
            "nearest": 1,
            "state": state or [f"{kind}_distance"],
            "bins": {name: edges for name, edges in bins.items() if edges and name not in config.bins},
        }
    shared = {key: value for key, value in _SETTINGS.items() if key not in config.learner}
    return {name: module | shared for name, module in modules.items()}


def _few(features: Mapping[str, Feature]) -> list[str]:
    """Return the first features that make a table of a modest size."""
    chosen, states = list[str](), 1.0
    for name, feature in features.items():
        span = feature.high - feature.low
        bins = span + 1 if feature.whole and math.isfinite(span) else _BINS
        if len(chosen) < _MOST_FEATURES and (states * bins <= _MOST_STATES or not chosen):
            chosen.append(name)
            states *= bins
    return chosen


def _around_zero(game: BaseGame, kind: str, name: str, sample: Callable[[], np.ndarray]) -> list[float]:
    """Return the edges for an offset, or none if it is better left to the usual bins."""
    feature = game.objects[kind].features[name]
    if not math.isfinite(reach := max(-feature.low, feature.high)):
        slots = {f"{kind}{slot}_{name}" for slot in range(game.objects[kind].slots)}
        seen = np.abs(sample()[:, [published in slots for published in game.all_features]])
        reach = float(seen[np.isfinite(seen)].max(initial=0))
    if not reach or feature.low >= 0 or (feature.whole and reach <= 3 * _BINS):
        return []
    return sorted(float(f"{side * share * reach:.3g}") for share in _SHARES for side in (-1, 1))

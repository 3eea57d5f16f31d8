"""The flat baseline of a modular config."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from modrl.catalog import make_game
from modrl.config.reading import Config
from modrl.errors import InputError, inside
from modrl.modules.design import Design
from modrl.modules.reuse import resolve
from modrl.modules.values.tables.settings import MAX_BINS
from modrl.modules.values.tables.shapes import Shapes
from modrl.modules.values.tables.store import Tables

_NONZERO = (0.0, 2.0**-20)
"""Edges that give zero a bin of its own."""


def flatten(config: Config) -> Config:
    """Put in the modules' place one table that tells apart all that they do, and earns all their rewards."""
    if config.learner.get("kind", "q") != "q":
        raise InputError('flat: this is for the learner "q". Remove it.')
    game = make_game(config)
    with inside(config.source):
        design = Design(replace(resolve(config, game)[0], gate={}), game)
        if len(design.plans) > 1 or config.values not in (None, "table"):
            raise InputError("flat: this is for modules whose values are tables. Remove it.")
        shapes = Shapes(design.plans[Tables])
    unbounded: dict[str, int] = {}
    splits: dict[str, list[Sequence[float]]] = defaultdict(list)
    reward: dict[str, float] = defaultdict(float)
    for module, slot in design.copies:
        for axis in shapes.axes(module):
            splits[name := module.published(axis.name, slot, game.all_features)].append(axis.edges)
            if axis.extended:
                unbounded[name] = max(axis.extended, unbounded.get(name, 0))
        for name in module.conditions(slot, game.all_features):
            splits[name].append(_NONZERO)
        if within := module.settings.within:
            splits[f"{module.settings.each}{slot}_distance"].append([within])
        for signal, weight in module.reward_terms(slot, game.all_signals):
            reward[signal] += module.settings.weight * weight
    bins: dict[str, Any] = {}
    for name, lists in splits.items():
        ranges = [edges for edges in lists if isinstance(edges, range) and edges.step == 1]
        low = game.all_features[name].low
        if name in unbounded:  # The flat table extends such bins by itself, as far as it has room.
            bins[name] = min(unbounded[name], MAX_BINS)
        elif not ranges or name in config.bins:
            bins[name] = sorted({float(edge) for edges in lists for edge in edges if edge > low}) or 1
    flat = {"state": list(splits), "bins": bins, "reward": dict(reward)}
    learner = design.config.learner | {"bootstrap": config.learner.get("bootstrap") or "best"}
    return replace(config, learner=learner, modules={"flat": flat}, gate={})

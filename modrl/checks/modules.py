"""The usual faults of a config's modules. Each kind of values adds advice of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from modrl.checks.findings import Finding
from modrl.checks.sample import Columns
from modrl.modules.design import Design
from modrl.modules.model import Model
from modrl.modules.values.contract import Module

DROWNING = 50
"""How many times larger one module's returns may be than another's, under a gate that compares them."""
_COMPARING_GATES = ("sum", "highest", "w")


def describe(model: Model, module: Module) -> dict[str, Any]:
    """Describe a module. The keys that tables fill in are there for every kind of values."""
    shared = {"name": module.name, "values": module.settings.values, "copies": len(module.slots)}
    blank = {"tables": 0, "bins": {}, "open": [], "states": None, "sparse": False, "row_bytes": 0, "bytes": 0}
    return shared | {"actions": model.design.actions} | blank | model.store_of(module).describe(module)


def earners(design: Design) -> dict[str, list[str]]:
    """Name the modules that earn each signal."""
    learning = [module for module in design.modules if not module.settings.frozen]
    signals = {name for module in learning for name in module.settings.reward}
    return {name: [m.name for m in learning if name in m.settings.reward] for name in signals}


def _presence(module: Module, slot: int | None, sample: Columns) -> np.ndarray:
    """Return the steps in which a copy of a module does not abstain."""
    present = np.ones(len(sample.ends), bool)
    for name in module.conditions(slot, sample.features):
        present &= sample.features[name] != 0
    if within := module.settings.within:
        present &= sample.features[f"{module.settings.each}{slot}_distance"] <= within
    return present


def idle_parts(model: Model, sample: Columns) -> Iterator[Finding]:
    """Find the modules that always abstained, and ask each store about the others."""

    def seen(module: Module, name: str) -> np.ndarray:
        features = sample.features
        return np.concatenate(
            [
                features[module.published(name, s, features)][_presence(module, s, sample)]
                for s in module.slots
            ]
        )

    for module in model.design.modules:
        if not any(_presence(module, slot, sample).any() for slot in module.slots):
            cause = module.settings.when or f"{module.settings.each}_id"
            message = f"The module {module.name} always abstained, as {cause} stayed 0. Set that in the game."
            if within := module.settings.within:
                message += f" Or no object came within {within:g}: then raise modules.{module.name}.within."
            yield Finding("warning", "bins", message)
    for store in model.stores:
        yield from (Finding("warning", kind, message) for kind, message in store.advise(seen))


def reward_scales(design: Design, sample: Columns) -> Iterator[Finding]:
    """Compare the largest weighted, discounted return of each module. What every step pays counts once."""
    scales = dict[str, float]()
    if design.gating.kind not in _COMPARING_GATES:
        return
    for module, slot in design.copies:
        settings, present = module.settings, _presence(module, slot, sample)
        if not present.any():
            continue
        rewards = np.zeros(len(present))
        for name, weight in module.reward_terms(slot, sample.signals):
            rewards += weight * sample.signals[name] * present
        value, largest = 0.0, np.abs(rewards).max()
        rewards -= np.median(rewards)
        for reward, goes_on in zip(rewards[::-1].tolist(), (present & ~sample.ends)[::-1], strict=True):
            value = reward + (settings.gamma or 0) * value * goes_on
            largest = max(largest, abs(value))
        if largest * settings.weight:
            scales[module.name] = max(scales.get(module.name, 0), largest * settings.weight)
    weights = {module.name: module.settings.weight for module in design.modules}
    for name, scale in scales.items():
        loudest = max(scales, key=scales.__getitem__)
        ratio, weight = scales[loudest] / scale, weights[loudest]
        if ratio * min(weights[name], 1) >= DROWNING:  # A small weight was set on purpose.
            message = (
                f"The returns of the module {loudest} reach {scales[loudest]:.3g}, and would drown those of "
                f"{name}, which reach {scale:.3g}. Unless {name} is meant only to break ties, set "
                f"modules.{loudest}.weight = {weight / ratio:.1g}, or use the gate arbi, which ignores scale."
            )
            yield Finding("warning", "scale", message)

"""The usual faults of a config's modules. Each kind of values adds advice of its own."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from modrl.checks.findings import Finding
from modrl.checks.sample import Columns
from modrl.modules.agent import ModularAgent
from modrl.modules.design import Design
from modrl.modules.model import Model
from modrl.modules.sight import Sight
from modrl.modules.values.contract import Module
from modrl.modules.values.tables.store import Tables

DROWNING = 50
"""How many times larger one module's returns may be than another's, under a gate that compares them."""
_MOST_NAMED = 8
_COMPARING_GATES = ("sum", "highest", "w")


def describe(model: Model, module: Module) -> dict[str, Any]:
    """Describe a module. The keys that tables fill in are there for every kind of values."""
    shared = {"name": module.name, "values": module.settings.values, "copies": len(module.slots)}
    blank = {"tables": 0, "bins": {}, "open": [], "states": None, "sparse": False, "row_bytes": 0, "bytes": 0}
    sight = Sight(model, module)
    seen = {"inputs": sight.inputs, "objects": list(sight.objects), "boards": list(sight.boards)}
    return shared | seen | {"actions": model.design.actions} | blank | model.store_of(module).describe(module)


def describe_memory(agent: ModularAgent) -> dict[str, int] | None:
    """Say how many steps training remembers at most, and what they take."""
    if not (memory := agent.trainer.memory):
        return None
    steps = int(memory.record.capacity)
    return {"steps": steps, "bytes": steps * memory.step_bytes}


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
    if each := module.settings.each:
        slots = range(module.pooled[each]) if slot is None else [slot]
        present &= np.any([_in_view(module, f"{each}{own}", sample) for own in slots], axis=0)
    return present


def _in_view(module: Module, slot: str, sample: Columns) -> np.ndarray:
    near = sample.features[f"{slot}_distance"] <= module.settings.within if module.settings.within else True
    return (sample.features[f"{slot}_id"] != 0) & near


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
        elif not isinstance(model.store_of(module), Tables):
            for message in _idle_inputs(Sight(model, module), sample, seen):
                yield Finding("warning", "input", f"In {module.name}, {message}")
    for store in model.stores:
        yield from (Finding("warning", kind, message) for kind, message in store.advise(seen))


def _idle_inputs(sight: Sight, sample: Columns, seen: Callable[[Module, str], np.ndarray]) -> Iterator[str]:
    """Name the inputs that never varied, and the objects and channels that never showed."""
    module, game, names = sight.module, sample.game, np.array(list(sample.features))
    values = {name: seen(module, name) for name in sight.inputs}
    rare = "Unless that is only rare, set it in the game"
    for kind, columns in sight.objects.items():
        slots = {f"{kind}{slot}": _in_view(module, f"{kind}{slot}", sample) for slot in range(len(columns))}
        if not np.any(list(slots.values())):
            raised = f", or raise {module.where}.within" * bool(module.settings.within)
            yield f"no {kind} was ever in view. {rare}{raised}."
        for name in game.objects[kind].features:
            if f"{kind}_{name}" in module.state:
                own = [sample.features[f"{slot}_{name}"][filled] for slot, filled in slots.items()]
                values[f"{kind}_{name}"] = np.concatenate(own)
    values.pop(module.settings.when or "", None)
    if fixed := [
        f"{name} ({own[0]:g})" for name, own in values.items() if len(own) and (own == own[0]).all()
    ]:
        yield f"these inputs never varied: {_some(fixed)}. Set them in the game, or drop them from `state`."
    for board, columns in sight.boards.items():
        planes = [names[plane[sight.watched[plane]]] for plane in columns.transpose(2, 0, 1)]
        if not any(np.ptp(sample.features[cell]) for plane in planes for cell in plane):
            yield f"what it sees of the board {board} never changed. Write the board anew in every step."
        elif blank := [
            channel
            for channel, plane in zip(game.boards[board].channel_names, planes, strict=True)
            if len(plane) and not any(sample.features[cell].any() for cell in plane)
        ]:
            yield f"these channels of the board {board} were always 0: {_some(blank)}. {rare}."


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED:,} more" * (
        len(names) > _MOST_NAMED
    )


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

"""Playing a config's game for a moment, to describe it and find the usual faults before a long run."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from modrl.adapters.gymnasium.derived import Step
from modrl.adapters.gymnasium.game import GymnasiumGame
from modrl.agent import Agent
from modrl.catalog import make_agent
from modrl.config.reading import Config
from modrl.game import RUNNING, BaseGame, Game
from modrl.modules.agent import TabularAgent
from modrl.modules.binning import random_presses
from modrl.modules.design import Module
from modrl.session import TUNE, Session

SAMPLED_STEPS = 20_000
TRAINING_STEPS = {"compiled": 500_000, "python": 20_000}
"""An agent trains this long first, so that the sample reaches more of the game than random play would."""
DROWNING = 50
"""How many times larger one module's returns may be than another's, under a gate that compares them."""
_COMPARING_GATES = ("sum", "highest", "w")


@dataclass(frozen=True)
class Finding:
    """A fault, and how to fix it. An error makes results wrong; a warning may only be a waste."""

    level: Literal["error", "warning"]
    kind: str
    message: str


@dataclass(frozen=True)
class Report:
    """What `modrl check --json` prints."""

    game: str
    sampled_steps: int
    features: list[dict[str, Any]]
    signals: list[dict[str, Any]]
    buttons: list[dict[str, Any]]
    modules: list[dict[str, Any]]
    table_bytes: int
    findings: list[Finding]


@dataclass(frozen=True)
class _Sample:
    """One row for each step: the features before it, its signals, and whether it ended an episode."""

    features: dict[str, np.ndarray]
    signals: dict[str, np.ndarray]
    ends: np.ndarray


def check(config: Config) -> Report:
    """Describe a config's game and tables from sampled play, and list what looks wrong."""
    agent = make_agent(config)
    game, tabular = agent.game, agent if isinstance(agent, TabularAgent) else None
    findings = [*_seeding(game), *_derived_features(game)]
    if tabular:
        tabular.learn(min(config.steps, TRAINING_STEPS["compiled" if isinstance(game, Game) else "python"]))
    sample = _sample(game, tabular, SAMPLED_STEPS if tabular else SAMPLED_STEPS // 4)
    features, signals = list(_features(game, sample)), list(_signals(game, sample))
    findings += [*_strays(features), *_silent_signals(signals, tabular)]
    modules = []
    if tabular:
        findings += [*_unvisited_bins(tabular, sample), *_reward_scales(tabular, sample)]
        modules = [_module(tabular, module) for module in tabular.design.modules]
    return Report(
        game=config.game,
        sampled_steps=len(sample.ends),
        features=features,
        signals=signals,
        buttons=[
            {"name": name, "values": None if b.span else b.values, "labels": list(b.labels), "span": b.span}
            for name, b in game.buttons.items()
        ],
        modules=modules,
        table_bytes=sum(module["bytes"] for module in modules),
        findings=findings,
    )


def _sample(game: BaseGame, agent: Agent | None, steps: int) -> _Sample:
    """Play at random, and in the second half let the agent make nine decisions in ten."""
    features = np.empty((steps, len(game.all_features)), np.float32)
    signals, ends = np.empty((steps, len(game.all_signals))), np.zeros(steps, bool)
    with Session(game, 0, TUNE) as session:
        for i, press in enumerate(random_presses(game, steps)):
            if i in (0, steps // 2) or ends[i - 1]:
                session.begin()
                ends[i - 1] = True
            features[i], session.buttons[:] = session.features, press
            if agent and i >= steps // 2 and i % 10:
                agent.decide(session)
            ends[i], signals[i] = session.step() != RUNNING, session.signals
    return _Sample(
        dict(zip(game.all_features, features.T, strict=True)),
        dict(zip(game.all_signals, signals.T, strict=True)),
        ends,
    )


def _features(game: BaseGame, sample: _Sample) -> Iterator[dict[str, Any]]:
    """Describe each feature. Those of a kind of object are taken together, from the slots that are filled."""
    columns = {name: (feature, sample.features[name]) for name, feature in game.features.items()}
    for kind, objects in game.objects.items():
        slots = [(f"{kind}{slot}", sample.features[f"{kind}{slot}_id"] != 0) for slot in range(objects.slots)]
        for name, feature in objects.features.items():
            parts = [sample.features[f"{slot}_{name}"][filled] for slot, filled in slots]
            columns[f"{kind}_{name}"] = feature, np.concatenate(parts)
    for name, (feature, values) in columns.items():
        yield {
            "name": name,
            "low": feature.low,
            "high": feature.high,
            "whole": feature.whole,
            "unit": feature.unit,
            "observed": [float(values.min()), float(values.max())] if len(values) else None,
        }


def _signals(game: BaseGame, sample: _Sample) -> Iterator[dict[str, Any]]:
    columns = {name: sample.signals[name][None] for name in ["reward", *game.signals]}
    for kind, objects in game.objects.items():
        for name in objects.signals:
            slots = [sample.signals[f"{kind}{slot}_{name}"] for slot in range(objects.slots)]
            columns[f"{kind}_{name}"] = np.array(slots)
    for name, values in columns.items():
        observed = [float(values.min()), float(values.max())]
        yield {"name": name, "fired": int(values.any(axis=0).sum()), "observed": observed}


def _module(agent: TabularAgent, module: Module) -> dict[str, Any]:
    """Describe a module. `bytes` is for its dense tables. A sparse one grows by `row_bytes` a state."""
    design = agent.design
    row = design.row_bytes + 4 * int(agent.brain.columns)
    return {
        "name": module.name,
        "copies": len(module.slots),
        "tables": len(module.tables),
        "bins": {axis.name: axis.bins for table in module.tables for axis in table.axes},
        "states": sum(table.states for table in module.tables),
        "actions": design.actions,
        "sparse": not all(table.dense for table in module.tables),
        "row_bytes": row,
        "bytes": sum(row * table.states for table in module.tables if table.dense),
    }


def _episode(session: Session, number: int, presses: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Play some of an episode. Return all that it published, and its first state."""
    session.begin(number)
    first, seen = session.engine.state.copy(), [session.features.tobytes()]
    for session.buttons[:] in presses:
        status = session.step()
        seen += [session.features.tobytes(), session.signals.tobytes()]
        if status != RUNNING:
            break
    return b"".join(seen), first


def _seeding(game: BaseGame, episodes: int = 12) -> Iterator[Finding]:
    """Play the same episodes in two copies of the game, in opposite orders."""
    presses, plays = random_presses(game, 200), []
    for order in range(episodes), reversed(range(episodes)):
        with Session(game, 0, TUNE) as session:
            plays.append({number: _episode(session, number, presses) for number in order})
    differing = [
        (plays[0][n][1], plays[1][n][1]) for n in range(episodes) if plays[0][n][0] != plays[1][n][0]
    ]
    if not differing:
        return
    fix = "Call super().reset(seed=seed) in reset, and take all chance from self.np_random."
    if isinstance(game, Game):
        names = differing[0][0].dtype.names or ()
        fields = [n for n in names if any(a[n].tobytes() != b[n].tobytes() for a, b in differing)]
        fix = "Take all chance from rng, as in modrl.below(rng, 6), and none from random or np.random."
        if fields:
            fix = f"After reset, these fields differ: {', '.join(fields)}. Set each in reset. {fix}"
    yield Finding("error", "seeding", f"The same seed and buttons gave two different episodes. {fix}")


def _derived_features(game: BaseGame) -> Iterator[Finding]:
    if not (isinstance(game, GymnasiumGame) and (derived := game.derived)):
        return
    env, over, observation, names = game.source.take(), True, None, set()
    for seed, press in enumerate(random_presses(game, 200)):
        if over:
            derived(observation := env.reset(seed=seed)[0])
        previous, action = copy.deepcopy(observation), game.decoder(press)()
        observation, reward, terminated, truncated, info = env.step(action)
        told, alone = (
            dict(derived(observation, Step(previous, action, reward, terminated, info))),
            derived(observation),
        )
        names |= {name for name in derived.features if told.get(name) != alone.get(name)}
        over = terminated or truncated
    game.source.release(env)
    for name in sorted(names):
        advice = "agent.act is given only the observation. Put the rest into it, with a Gymnasium wrapper."
        yield Finding("error", "derive", f"The derived feature {name} depends on `step`, but {advice}")


def _strays(features: list[dict[str, Any]]) -> Iterator[Finding]:
    for feature in features:
        if feature["observed"]:
            name, (least, most), low, high = (feature[key] for key in ("name", "observed", "low", "high"))
            if np.isnan(least):
                yield Finding(
                    "error", "range", f"The feature {name} was NaN. Give it a number in every step."
                )
            elif least < np.float32(low) or most > np.float32(high):
                message = (
                    f"The feature {name} ran from {least:g} to {most:g}, outside its declared {low:g} to "
                    f"{high:g}. Widen its bounds, or such values count as the nearest bin."
                )
                yield Finding("warning", "range", message)


def _silent_signals(signals: list[dict[str, Any]], agent: TabularAgent | None) -> Iterator[Finding]:
    silent = [signal["name"] for signal in signals if not signal["fired"]]
    modules = agent.design.modules if agent else []
    advice = (
        "Check that the game's step adds to it. If it is only rare, reward something on the way to it too."
    )
    for name in list(silent):
        if users := [module.name for module in modules if name in module.settings.reward]:
            silent.remove(name)
            message = f"The signal {name} never fired, so it teaches {' and '.join(users)} nothing. {advice}"
            yield Finding("warning", "signal", message)
    if silent:
        message = (
            f"These signals never fired: {', '.join(silent)}. If they should, add to them in the game's step."
        )
        yield Finding("warning", "signal", message)


def _presence(game: BaseGame, module: Module, slot: int | None, sample: _Sample) -> np.ndarray:
    """Return the steps in which a copy of a module does not abstain."""
    present, settings = np.ones(len(sample.ends), bool), module.settings
    for name in filter(None, [settings.when, settings.each and f"{settings.each}_id"]):
        present &= sample.features[module.published(name, slot, game.all_features)] != 0
    return present


def _unvisited_bins(agent: TabularAgent, sample: _Sample) -> Iterator[Finding]:
    game, reported = agent.game, set()
    for module in agent.design.modules:
        copies = [(slot, _presence(game, module, slot, sample)) for slot in module.slots]
        if not any(present.any() for _, present in copies):
            cause = module.settings.when or f"{module.settings.each}_id"
            message = f"The module {module.name} always abstained, as {cause} stayed 0. Set that in the game."
            yield Finding("warning", "bins", message)
            continue
        for axis in (axis for table in module.tables[:: module.settings.tilings] for axis in table.axes):
            columns = [
                sample.features[module.published(axis.name, s, game.all_features)][p] for s, p in copies
            ]
            values = np.concatenate(columns)
            unvisited = axis.bins - len(np.unique(np.searchsorted(axis.edges, values, side="right")))
            # A short sample says little about a feature with hundreds of values, unless most were missed.
            if (
                unvisited > axis.bins * (0.9 if axis.bins > 64 else 0)
                and (axis.name, axis.edges) not in reported
            ):
                reported.add((axis.name, axis.edges))
                fix = "Set it in the game, or drop it from `state`."
                if values.min() < values.max():
                    fix = (
                        f"To spend them better, write {_better_bins(axis.name, values, axis.bins)} in [bins]."
                    )
                message = (
                    f"In {module.name}, {unvisited:,} of the {axis.bins:,} bins of {axis.name} were "
                    f"never visited; it ran from {values.min():g} to {values.max():g}. {fix}"
                )
                yield Finding("warning", "bins", message)


def _better_bins(name: str, values: np.ndarray, bins: int) -> str:
    """Suggest edges that give each value seen a bin, or else each bin an equal share of the sample."""
    edges = np.unique(values)[1:]
    if len(edges) >= (count := min(bins, 20)):
        edges = np.quantile(values, np.arange(1, count) / count, method="higher")
    rounded = sorted({float(f"{edge:.3g}" if edge % 1 else edge) for edge in edges if edge > values.min()})
    return f"{name.partition('/')[0]} = [{', '.join(f'{edge:.8g}' for edge in rounded)}]"


def _reward_scales(agent: TabularAgent, sample: _Sample) -> Iterator[Finding]:
    """Compare the largest weighted, discounted return of each module. What every step pays counts once."""
    design, scales = agent.design, dict[str, float]()
    if design.gating.kind not in _COMPARING_GATES:
        return
    for module, slot in design.copies:
        settings, present = module.settings, _presence(agent.game, module, slot, sample)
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

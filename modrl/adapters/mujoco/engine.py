"""A task's `Rules` as a compiled game. Resets are Gymnasium's own."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from modrl.adapters.gymnasium.player import start_episode
from modrl.adapters.gymnasium.simulator import Stability
from modrl.adapters.mujoco.tasks import COSINE, SINE, Rules
from modrl.compiled import Record, fused, kernel, new_record, record
from modrl.compiled.links import ARRAY, LINK, Bound, Owner, call_python, view
from modrl.compiled.mujoco import SIMULATOR, Simulation, find_contact_forces, simulate
from modrl.compiled.mujoco import library as library
from modrl.game import FAILED, RUNNING, Engine
from modrl.rng import RNG

# One of the simulator's numbers, by its index. Each table below says what the other fields mean to it.
_ENTRY = record(("at", "i8"), ("other", "i8"), ("function", "i8"), ("first", "f8"), ("second", "f8"))
_TABLES = {
    "controls": 24,  # The lowest and highest value.
    "seen": 352,  # The index of the origin or -1, the function, and the limit.
    "healthy": 32,  # The two bounds.
    "progress": 16,  # The weight per second.
    "offsets": 4,  # The target and the weight.
    "distances": 2,  # The index of the other point, and the weight.
}
_WEIGHTS = ["healthy_reward", "control_cost", "contact_cost", "max_force", "max_contact_cost"]
_STATE = record(
    ("simulator", SIMULATOR),
    *((name, LINK) for name in ("reset", "unstable")),
    *((name, ARRAY) for name in ("buttons", "features")),
    *((name, "i8") for name in ("forces_at", "forces", "substeps", "seed")),
    *((name, "f8") for name in _WEIGHTS),
    *((f"{name}_count", "i8") for name in _TABLES),
    *((name, _ENTRY, (most,)) for name, most in _TABLES.items()),
)


@fused
def _progress(state: Record, numbers: np.ndarray) -> float:
    position = 0.0
    for i in range(state.progress_count):
        position += state.progress[i].first * numbers[state.progress[i].at]
    return position


@fused
def _costs(state: Record, numbers: np.ndarray) -> float:
    """Return the costs of where the bodies are, and of what they touch."""
    cost = 0.0
    if state.contact_cost:
        find_contact_forces(state.simulator)
        for i in range(state.forces):
            cost += min(abs(numbers[state.forces_at + i]), state.max_force) ** 2
        cost = min(state.contact_cost * cost, state.max_contact_cost)
    for i in range(state.offsets_count):
        cost += state.offsets[i].second * (numbers[state.offsets[i].at] - state.offsets[i].first) ** 2
    for i in range(state.distances_count):
        entry, square = state.distances[i], 0.0
        for axis in range(3):
            square += (numbers[entry.at + axis] - numbers[entry.other + axis]) ** 2
        cost += entry.first * math.sqrt(square)
    return cost


@kernel
def _step(state: Record, unused: Record, signals: Record, rng: Record) -> int:
    numbers, buttons = view(state.simulator.numbers, np.float64), view(state.buttons, np.float64)
    effort = 0.0
    for i in range(state.controls_count):
        entry = state.controls[i]
        control = np.float64(np.float32(min(max(buttons[i], entry.first), entry.second)))
        numbers[entry.at] = control
        effort += control * control
    before = _progress(state, numbers)
    if not simulate(state.simulator, state.substeps):
        call_python(state.unstable)
    signals.reward += (
        _progress(state, numbers) - before - state.control_cost * effort - _costs(state, numbers)
    )
    for i in range(state.healthy_count):
        if not state.healthy[i].first < numbers[state.healthy[i].at] < state.healthy[i].second:
            return FAILED
    signals.reward += state.healthy_reward
    return RUNNING


@kernel
def _reset(state: Record, rng: Record) -> None:
    start_episode(state, rng)


@kernel
def _observe(state: Record, unused: Record) -> None:
    numbers, features = view(state.simulator.numbers, np.float64), view(state.features, np.float32)
    for i in range(state.seen_count):
        entry = state.seen[i]
        value = numbers[entry.at] - (numbers[entry.other] if entry.other >= 0 else 0.0)
        value = (
            math.sin(value)
            if entry.function == SINE
            else math.cos(value)
            if entry.function == COSINE
            else value
        )
        features[i] = min(max(value, -entry.first), entry.first)


class _Kept(NamedTuple):
    env: Any
    simulation: Simulation
    owner: Owner


def start(env: Any, rules: Rules, exchange: Record, close: Callable[[], None]) -> Engine:
    """Make the engine that plays the unwrapped environment `env` by `rules`."""
    memory, owner = np.zeros(1, _STATE), Owner()
    state, seed = memory[0], memory["seed"].item
    simulation, stability = Simulation(state["simulator"], env.model, env.data), Stability([env.data])

    def reset() -> int:
        env.reset(seed=seed())
        return 0

    owner.link(state, "reset", reset)
    owner.link(state, "unstable", stability.check)
    owner.link(state, "buttons", exchange.buttons)
    owner.link(state, "features", exchange.features)
    _write_rules(state, env, rules, simulation.indices)
    rng, signals = new_record(RNG), exchange.signals[:1].view(record(("reward", "f8")))[0]
    return Engine(
        state=memory,
        reset=Bound(_reset, state, rng),
        step=Bound(_step, state, state, signals, rng, returns=True),
        observe=Bound(_observe, state, state),
        close=close,
        keep=_Kept(env, simulation, owner),
    )


def _write_rules(state: Record, env: Any, rules: Rules, indices: Callable[[np.ndarray], np.ndarray]) -> None:
    def fill(table: str, parts: Iterable[tuple[np.ndarray, dict[str, Any]]]) -> None:
        """Add an entry for each number of each part. The other fields are one value, or one for each."""
        for values, fields in parts:
            first = state[f"{table}_count"]
            for name, value in {"at": indices(values), **fields}.items():
                state[table][name][first : first + values.size] = value
            state[f"{table}_count"] += values.size

    data, actions = env.data, env.action_space
    state.substeps = env.frame_skip
    state.forces_at, state.forces = indices(data.cfrc_ext)[0], data.cfrc_ext.size
    state.healthy_reward, state.control_cost = rules.healthy_reward, rules.control_cost
    state.contact_cost, state.max_force, state.max_contact_cost = rules.contact_cost
    fill("controls", [(data.ctrl, {"first": actions.low, "second": actions.high})])
    for part in rules.seen:
        origin = -1 if part.origin is None else indices(part.origin)
        fill("seen", [(part.values, {"other": origin, "function": part.function, "first": part.limit})])
    fill("healthy", [(values, {"first": low, "second": high}) for values, low, high in rules.healthy])
    fill("progress", [(values, {"first": weight / env.dt}) for values, weight in rules.progress])
    fill("offsets", [(values, {"first": to, "second": w}) for values, to, w in rules.offset_costs])
    fill("distances", [(a[:1], {"other": indices(b)[0], "first": w}) for a, b, w in rules.distance_costs])

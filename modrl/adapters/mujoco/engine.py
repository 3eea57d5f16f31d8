"""A task's `Rules` as a compiled game that calls MuJoCo's C library. Resets are Gymnasium's own."""

import ctypes
import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from modrl.adapters.mujoco.tasks import COSINE, SINE, Rules
from modrl.compiled import Record, fused, kernel, new_record, record
from modrl.compiled.calls import array_at
from modrl.compiled.jit import primitive
from modrl.compiled.links import Bound, call_python
from modrl.game import FAILED, RUNNING, Engine
from modrl.rng import RNG, below

# One number in the simulator, by its address. Each table below says what the other fields mean to it.
_ENTRY_FIELDS = [("at", "i8"), ("other", "i8"), ("function", "i8"), ("first", "f8"), ("second", "f8")]
_ENTRY = record(*_ENTRY_FIELDS)
_TABLES = {
    "controls": 24,  # The lowest and highest value.
    "seen": 352,  # The address of the origin, the function, and the limit.
    "healthy": 32,  # The two bounds.
    "progress": 16,  # The weight per second.
    "offsets": 4,  # The target and the weight.
    "distances": 2,  # The address of the other point, and the weight.
}
_ADDRESSES = [
    "mj_model",
    "mj_data",
    "mj_step",
    "mj_contacts",
    "timer_at",
    "reset",
    "buttons_at",
    "features_at",
]
_WEIGHTS = ["healthy_reward", "control_cost", "contact_cost", "max_force", "max_contact_cost"]
_STATE_FIELDS = [
    *((name, "i8") for name in [*_ADDRESSES, "forces_at", "forces", "substeps", "seed"]),
    *((name, "f8") for name in _WEIGHTS),
    *((f"{name}_count", "i8") for name in _TABLES),
    *((name, _ENTRY, (most,)) for name, most in _TABLES.items()),
]
_STATE = record(*_STATE_FIELDS)
_ZERO = np.zeros(1)


def _lower_call_c(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]])
    builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])
    return context.get_dummy_value()


@primitive(types.none, _lower_call_c)
def _call_c(address: int, model: int, data: int) -> None:
    """Call the C function `void f(const mjModel*, mjData*)` at an address."""
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(int(address))(int(model), int(data))


@fused
def _read(address: int) -> float:
    return array_at(address, 1, np.float64)[0]


@fused
def _progress(state: Record) -> float:
    position = 0.0
    for i in range(state.progress_count):
        position += state.progress[i].first * _read(state.progress[i].at)
    return position


@fused
def _simulate(state: Record) -> None:
    # MuJoCo's Python bindings install a profiling clock, and reading it takes up to 40% of a step.
    timer = array_at(state.timer_at, 1, np.int64)
    clock, timer[0] = timer[0], 0
    for _ in range(state.substeps):
        _call_c(state.mj_step, state.mj_model, state.mj_data)
    timer[0] = clock


@fused
def _costs(state: Record) -> float:
    """Return the costs of where the bodies are, and of what they touch."""
    cost = 0.0
    if state.contact_cost:
        _call_c(state.mj_contacts, state.mj_model, state.mj_data)
        for force in array_at(state.forces_at, state.forces, np.float64):
            cost += min(abs(force), state.max_force) ** 2
        cost = min(state.contact_cost * cost, state.max_contact_cost)
    for i in range(state.offsets_count):
        cost += state.offsets[i].second * (_read(state.offsets[i].at) - state.offsets[i].first) ** 2
    for i in range(state.distances_count):
        entry, square = state.distances[i], 0.0
        for axis in range(3):
            square += (_read(entry.at + 8 * axis) - _read(entry.other + 8 * axis)) ** 2
        cost += entry.first * math.sqrt(square)
    return cost


@kernel
def _step(state: Record, unused: Record, signals: Record, rng: Record) -> int:
    buttons, effort = array_at(state.buttons_at, state.controls_count, np.float64), 0.0
    for i in range(state.controls_count):
        entry = state.controls[i]
        control = np.float64(np.float32(min(max(buttons[i], entry.first), entry.second)))
        array_at(entry.at, 1, np.float64)[0] = control
        effort += control * control
    before = _progress(state)
    _simulate(state)
    signals.reward += _progress(state) - before - state.control_cost * effort - _costs(state)
    for i in range(state.healthy_count):
        if not state.healthy[i].first < _read(state.healthy[i].at) < state.healthy[i].second:
            return FAILED
    signals.reward += state.healthy_reward
    return RUNNING


@kernel
def _reset(state: Record, rng: Record) -> None:
    state.seed = below(rng, 2**31 - 1)
    call_python(state.reset)


@kernel
def _observe(state: Record, unused: Record) -> None:
    features = array_at(state.features_at, state.seen_count, np.float32)
    for i in range(state.seen_count):
        entry = state.seen[i]
        value = _read(entry.at) - _read(entry.other)
        value = (
            math.sin(value)
            if entry.function == SINE
            else math.cos(value)
            if entry.function == COSINE
            else value
        )
        features[i] = min(max(value, -entry.first), entry.first)


@cache
def library() -> ctypes.CDLL | None:
    """Return the C library that the `mujoco` package has loaded, if it lies in that package's folder."""
    import mujoco

    folder = Path(mujoco.__file__).parent
    return next(
        (ctypes.CDLL(str(path)) for path in [*folder.glob("libmujoco.*"), *folder.glob("mujoco.dll")]), None
    )


def _addresses(values: np.ndarray) -> np.ndarray:
    """Return the address of each number of a view, in flattened order."""
    return values.ctypes.data + np.dot(values.strides, np.indices(values.shape).reshape(values.ndim, -1))


def _fill(state: Record, table: str, parts: Iterable[tuple[np.ndarray, dict[str, Any]]]) -> None:
    """Add an entry for each number of each part. The other fields are one value, or one for each."""
    for values, fields in parts:
        first = state[f"{table}_count"]
        for name, value in {"at": _addresses(values), **fields}.items():
            state[table][name][first : first + values.size] = value
        state[f"{table}_count"] += values.size


def start(env: Any, rules: Rules, exchange: Record) -> Engine:
    """Make the engine that plays the unwrapped environment `env` by `rules`."""
    memory, functions, data = np.zeros(1, _STATE), library(), env.data
    assert functions
    state, seed = memory[0], memory["seed"].item

    def reset() -> int:
        env.reset(seed=seed())
        return 0

    state.mj_model, state.mj_data, state.substeps, state.reset = (
        env.model._address,
        data._address,
        env.frame_skip,
        id(reset),
    )
    state.mj_step = ctypes.cast(functions.mj_step, ctypes.c_void_p).value
    state.mj_contacts = ctypes.cast(functions.mj_rnePostConstraint, ctypes.c_void_p).value
    state.timer_at = ctypes.addressof(ctypes.c_void_p.in_dll(functions, "mjcb_time"))
    state.buttons_at, state.features_at = exchange.buttons.ctypes.data, exchange.features.ctypes.data
    state.forces_at, state.forces = data.cfrc_ext.ctypes.data, data.cfrc_ext.size
    state.healthy_reward, state.control_cost = rules.healthy_reward, rules.control_cost
    state.contact_cost, state.max_force, state.max_contact_cost = rules.contact_cost
    _fill(state, "controls", [(data.ctrl, {"first": env.action_space.low, "second": env.action_space.high})])
    for part in rules.seen:
        origin = _addresses(_ZERO if part.origin is None else part.origin)
        _fill(
            state, "seen", [(part.values, {"other": origin, "function": part.function, "first": part.limit})]
        )
    _fill(state, "healthy", [(values, {"first": low, "second": high}) for values, low, high in rules.healthy])
    _fill(state, "progress", [(values, {"first": weight / env.dt}) for values, weight in rules.progress])
    _fill(state, "offsets", [(values, {"first": to, "second": w}) for values, to, w in rules.offset_costs])
    _fill(
        state,
        "distances",
        [(a[:1], {"other": b.ctypes.data, "first": w}) for a, b, w in rules.distance_costs],
    )
    rng, signals = (
        new_record(RNG),
        exchange.signals[:1].view(record(("reward", "f8")))[0],
    )
    return Engine(
        state=memory,
        reset=Bound(_reset, state, rng),
        step=Bound(_step, state, state, signals, rng, returns=True),
        observe=Bound(_observe, state, state),
        close=env.close,
        keep=(env, reset),
    )

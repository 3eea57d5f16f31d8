"""Copying and pickling a user's instance as it is now.

Gymnasium's EzPickle calls the constructor again, and so loses every change that was made since.
"""

import copy
import io
import operator
from contextlib import suppress
from types import CellType, FunctionType, MethodType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle

from modrl.adapters.gymnasium.layers import layers, module_of, parts
from modrl.compiled.cache import global_names
from modrl.errors import InputError


class Uncopyable(InputError):
    reason = ""


def duplicate(env: Any, memo: dict[int, Any] | None = None) -> Any:
    """Return a copy that shares no state with `env`, or raise InputError. `memo` is as for `deepcopy`."""
    memo = {} if memo is None else memo
    try:
        _refuse_foreign_views(env)
        holders = [part for _, part in parts(env)]
        memo |= _stand_ins(holders)
        blank = [part for part in holders if isinstance(part, EzPickle)]
        memo |= {id(part): object.__new__(type(part)) for part in blank}
        for part in blank:
            vars(memo[id(part)]).update(copy.deepcopy(vars(part), memo))
        twin = copy.deepcopy(env, memo)
    except Exception as error:  # Windows, sockets and foreign objects each refuse in their own way.
        raise _refusal(env, "copied", error) from None
    for layer in layers(twin):
        for name, value in vars(layer).items():
            if isinstance(value, FunctionType | MethodType):
                vars(layer)[name] = _rebound(value, memo)
    return twin


def _stand_ins(holders: list[Any]) -> dict[int, Any]:
    """Map each tool for drawing that cannot be copied to what a copy gets in its place."""
    memo: dict[int, Any] = {}
    for part in holders:
        if type(part).__name__ == "MujocoRenderer":
            memo |= {id(viewer): None for viewer in part._viewers.values()} | {id(part._viewers): {}}
        elif module_of(part) == "pygame.time":
            memo[id(part)] = type(part)()
        elif module_of(part) == "pygame.font":
            memo[id(part)] = part
    return memo


def _refuse_foreign_views(env: Any) -> None:
    """A copy of a view into a simulator's memory would no longer follow the simulator."""
    for layer in layers(env):
        for name, value in vars(layer).items():
            base = value
            while isinstance(base, np.ndarray):
                base = base.base
            if base is not value and type(base).__name__ == "PyCapsule":
                raise TypeError(f"its {name} is a view into the simulator's memory")


def _rebound(value: Any, memo: dict[int, Any]) -> Any:
    """Return a value as the copy should see it. `deepcopy` leaves functions tied to the original."""
    if isinstance(value, MethodType):
        return MethodType(_rebound(value.__func__, memo), _rebound(value.__self__, memo))
    if not isinstance(value, FunctionType) or id(value) in memo:
        return memo.get(id(value), value)
    memo[id(value)] = value
    memo[id(memo)].append(value)
    cells = []
    for cell in value.__closure__ or ():
        with suppress(ValueError):
            if (seen := _rebound(cell.cell_contents, memo)) is not cell.cell_contents:
                cell = CellType(seen)
        cells.append(cell)
    scope = value.__globals__
    changed = {
        name: seen
        for name in global_names(value.__code__)
        if _may_lead_to_env(scope.get(name), memo)
        and (seen := _rebound(scope[name], memo)) is not scope[name]
    }
    defaults = tuple(_rebound(item, memo) for item in value.__defaults__ or ())
    before = [*(value.__closure__ or ()), *(value.__defaults__ or ())]
    if not changed and all(map(operator.is_, before, [*cells, *defaults])):
        return value
    function = FunctionType(
        value.__code__, scope | changed if changed else scope, None, defaults, tuple(cells)
    )
    function.__kwdefaults__ = value.__kwdefaults__
    memo[id(value)] = function
    return function


def _may_lead_to_env(value: Any, memo: dict[int, Any]) -> bool:
    return id(value.__self__ if isinstance(value, MethodType) else value) in memo


def pickled(env: Any) -> bytes:
    """Return bytes from which `pickle.loads` makes a copy of `env`. Raise InputError if there are none."""
    import cloudpickle  # type: ignore[import-untyped]

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, EzPickle) and isinstance(item, gymnasium.Env):
                return object.__new__, (type(item),), vars(item), None, None, _fill
            return super().reducer_override(item)

    file = io.BytesIO()
    try:
        _refuse_foreign_views(env)
        Pickler(file).dump(env)
    except Exception as error:
        raise _refusal(env, "pickled", error) from None
    return file.getvalue()


def _fill(item: Any, attributes: dict[str, Any]) -> None:
    vars(item).update(attributes)


def _refusal(env: Any, verb: str, cause: Exception) -> InputError:
    refusal = Uncopyable(
        f"this instance of {type(env.unwrapped).__name__} cannot be {verb} ({cause}). Save the agent with "
        "agent.save(RUN), and open it with modrl.load(RUN, env=...) on another instance."
    )
    refusal.reason = str(cause)
    return refusal

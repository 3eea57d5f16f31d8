"""An environment as a stack of wrappers: what they hold, and what time limit they set."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from modrl.game import MAX_EPISODE_STEPS

_LIMIT_NAMES = ("_max_episode_steps", "max_episode_steps", "max_steps")
_MAX_DEPTH, _MAX_ITEMS = 3, 64


def layers(env: Any) -> list[Any]:
    """Return the wrappers from the outermost inward, and last the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def generator_of(env: Any) -> Any:
    """Return `np_random`, or None if it was never seeded or used. Its property would make one at random."""
    return getattr(env.unwrapped, "_np_random", None)


def is_patched(layer: Any) -> bool:
    """Return whether one object has methods of its own, in place of its class's."""
    return any(callable(getattr(type(layer), name, None)) for name in vars(layer))


def peel(env: Any) -> tuple[Any, int | None]:
    """Take off the wrappers that `gymnasium.make` adds, and return what is left and their time limit.

    A wrapper that was altered stays on. So does a TimeLimit that no longer shows its limit in the private
    `_max_episode_steps`: it then ends the episodes itself.
    """
    limits = []
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) and not is_patched(env):
        if env.observation_space is not env.env.observation_space:
            break
        if env.action_space is not env.env.action_space:
            break
        if type(env) is TimeLimit:
            if not hasattr(env, "_max_episode_steps"):
                break
            limits.append(_steps(env._max_episode_steps))
        env = env.env
    return env, min(limits, default=None)


def inner_limit(env: Any) -> int | None:
    """Return the largest number of steps at which some layer says that it ends episodes by itself."""
    limits = []
    for _, part in parts(env):
        if isinstance(part, TimeLimit):
            limits.append(getattr(part, "_max_episode_steps", MAX_EPISODE_STEPS))
        elif isinstance(part, gymnasium.Env):
            limits += [value for name in _LIMIT_NAMES if type(value := vars(part).get(name)) is int]
    return max(map(_steps, limits), default=None)


def _steps(limit: float) -> int:
    return int(min(limit, MAX_EPISODE_STEPS + 1))


def parts(env: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield each layer and the objects near it, each with a path for `reach` that starts with the layer."""
    stack = layers(env)
    seen = set(map(id, stack))

    def visit(path: tuple[Any, ...], item: Any, depth: int) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if isinstance(item, dict | list | tuple):
            members = (
                {} if len(item) > _MAX_ITEMS else item if isinstance(item, dict) else dict(enumerate(item))
            )
        else:
            yield path, item
            members = getattr(item, "__dict__", {})
        for key, member in list(members.items()) if depth else ():
            if _may_hold_parts(member) and id(member) not in seen:
                seen.add(id(member))
                held = _MAX_DEPTH if isinstance(member, gymnasium.Env) else depth - 1
                yield from visit((*path, key), member, held)

    for layer in stack:
        yield from visit((layer,), layer, _MAX_DEPTH)


def module_of(item: Any) -> str:
    """Return the name of the module of an object's class. Some foreign classes, such as SWIG's, have none."""
    return str(getattr(type(item), "__module__", ""))


def _may_hold_parts(item: Any) -> bool:
    if isinstance(item, dict | list | tuple):
        return True
    package = module_of(item).partition(".")[0]
    return package not in ("builtins", "numpy", "numba", "modrl") and not isinstance(item, gymnasium.Space)


def reach(path: tuple[Any, ...]) -> Any:
    """Return the object to which a path now leads."""
    item, *keys = path
    for key in keys:
        item = item[key] if isinstance(item, Mapping | list | tuple) else getattr(item, key)
    return item

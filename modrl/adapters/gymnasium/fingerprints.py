"""Digests of an environment's attributes, by which two can be told apart without playing them out."""

import hashlib
import marshal
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from modrl.adapters.game_env import GameEnv
from modrl.adapters.gymnasium.layers import layers, module_of

# A seeded reset replaces the generators, and the rest say only how an environment was asked for and is shown.
_IGNORED = {"_np_random", "_np_random_seed", "spec", "_cached_spec", "_saved_kwargs", "render_mode", "isopen"}
_IGNORED |= {"_ezpickle_args", "_ezpickle_kwargs"}
_DRAWING = (
    "pygame.surface",
    "pygame.time",
    "pygame.font",
    "matplotlib",
    "gymnasium.envs.mujoco.mujoco_rendering",
)
_MAX_OBJECTS = 200_000

Fingerprint = dict[tuple[int, str], bytes]


class TooLarge(Exception):
    """An environment holds too much to be compared."""


def fingerprint(env: Any) -> Fingerprint:
    """Digest each attribute of each layer, by the layer's depth and the attribute's name."""
    stack, digests = layers(env), {}
    for depth, layer in enumerate(stack):
        attributes = dict(_attributes(layer), __class__=type(layer))
        if isinstance(layer, GameEnv):  # Its compiled game is built from the options alone.
            attributes = {k: v for k, v in attributes.items() if k != "game" and k not in layer.rebuilt}
        for name, value in attributes.items():
            digests[depth, name] = digest(value, stack)
    return digests


def digest(value: Any, known: list[Any]) -> bytes:
    """Digest a value and all that it holds. The objects in `known` count by their place alone."""
    result, waiting = hashlib.sha256(), [value]
    seen = {id(item): (number, item) for number, item in enumerate(known)}
    while waiting:
        item = waiting.pop()
        if type(item) in (int, float, str, bool, bytes, type(None)):
            result.update(marshal.dumps(item, 2))
        elif id(item) in seen and type(item) is not tuple:
            result.update(b"again %d" % seen[id(item)][0])
        elif len(seen) > _MAX_OBJECTS:
            raise TooLarge
        else:
            content, members = _open(item)
            if members:
                seen[id(item)] = len(seen), item
            result.update(f"{type(item).__qualname__} {len(members)}".encode())
            result.update(content)
            waiting += members
    return result.digest()


def _open(item: Any) -> tuple[bytes, list[Any]]:
    """Return an object's own content, and the objects that it holds."""
    if isinstance(item, np.ndarray | np.generic):
        form = f"{item.dtype}{item.shape}".encode()
        return (form, [item.tolist()]) if item.dtype.hasobject else (form + item.tobytes(), [])
    if isinstance(item, set | frozenset):
        return b"".join(sorted(digest(member, []) for member in item)), []
    if isinstance(item, dict | list | tuple | deque):
        with suppress(ValueError):  # Tables of plain values, many times as fast.
            return marshal.dumps(item, 2), []  # type: ignore[arg-type]
        return b"", [*item, *item.values()] if isinstance(item, dict) else list(item)
    if isinstance(item, type | ModuleType):
        return repr(item).encode(), []
    if isinstance(item, MethodType):
        return b"", [item.__func__, item.__self__]
    if isinstance(item, partial):
        return b"", [item.func, item.args, item.keywords]
    if isinstance(item, FunctionType):
        cells = []
        for cell in item.__closure__ or ():
            with suppress(ValueError):
                cells.append(cell.cell_contents)
        return marshal.dumps(item.__code__, 2), [item.__defaults__, item.__kwdefaults__, *cells]
    package = module_of(item).partition(".")[0]
    if type(item).__name__ == "MjData" or package in ("numba", "logging"):  # A reset clears an MjData.
        return b"", []
    if package not in ("mujoco", "random") and (
        members := [part for pair in _attributes(item) for part in pair]
    ):
        return b"", members
    try:
        return pickle.dumps(item), []
    except Exception:  # Only play can tell what a lock or a foreign pointer stands for.
        return b"", []


def _attributes(item: Any) -> Iterator[tuple[str, Any]]:
    slots = [name for kind in type(item).__mro__ for name in vars(kind).get("__slots__", ())]
    values = {name: getattr(item, name, None) for name in slots} | dict(getattr(item, "__dict__", {}))
    for name, value in sorted(values.items(), key=lambda pair: str(pair[0])):
        unset = value is None and getattr(type(item), str(name), None) is None
        if not (name in _IGNORED or unset or _is_for_drawing(value)):
            yield name, value


def _is_for_drawing(value: Any) -> bool:
    if isinstance(value, dict | list | tuple) and value:
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return module_of(value).startswith(_DRAWING)

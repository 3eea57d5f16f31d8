"""A game's options as JSON, and back exactly.

JSON alone turns a tuple into a list and infinity into null, which would be another game. Such a value is
written as a table with one key that names its kind, as in `{"$tuple": [5, 0]}`.
"""

import datetime
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from modrl.game import Embedded

_COLLECTIONS = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_TIMES = {"$datetime": datetime.datetime, "$date": datetime.date, "$time": datetime.time}
_NUMERIC = "biufU"


def encode(value: Any) -> Any:
    """Return a value as JSON holds it. Raise TypeError if `decode` could not give it back."""
    kind, tag = type(value), f"${type(value).__name__}"
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [encode(item) for item in value]
    if kind is dict or kind is Embedded:
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {"$dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if _COLLECTIONS.get(tag) is kind:
        return {tag: [encode(item) for item in (value if kind is tuple else sorted(value, key=repr))]}
    if kind is float or _TIMES.get(tag) is kind:
        return {tag: str(value)}
    if isinstance(value, Path):
        return {"$path": str(value)}
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _NUMERIC:
        return {"$array" if kind is np.ndarray else "$scalar": [value.dtype.str, encode(value.tolist())]}
    raise TypeError(f"{value!r:.80} is not plain data")


def _array(parts: list[Any]) -> np.ndarray:
    if np.dtype(parts[0]).kind not in _NUMERIC:
        raise ValueError(f"{parts[0]} is not a type of number")
    return np.array(parts[1], parts[0])


_READERS: dict[str, Callable[[Any], Any]] = {
    **_COLLECTIONS,
    **{tag: kind.fromisoformat for tag, kind in _TIMES.items()},  # type: ignore[attr-defined]
    **{"$dict": dict, "$float": float, "$path": Path, "$array": _array},
    "$scalar": lambda parts: _array(parts)[()],
}


def decode(data: Any) -> Any:
    """Return the value that `encode` wrote."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if len(data) == 1 and (tag := next(iter(data))) in _READERS:
        return _READERS[tag](decode(data[tag]))
    return {key: decode(item) for key, item in data.items()}

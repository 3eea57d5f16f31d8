"""Boards that a plain game keeps as characters, words, enums or None, turned into whole numbers."""

import zlib
from collections.abc import Callable, Collection, Mapping
from enum import Enum
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from modrl.errors import GameError

LABELS = [chr(code) for code in range(128)]
_FIRST_WORD, _WORDS = 0x110000, 2**23
"""A word's code lies beyond those of characters, and float32 still holds it."""
_LONE_BOARD = "board"


class _Codes(dict[Any, int]):
    """A number for each symbol, which is the same in every process."""

    def __missing__(self, symbol: Any) -> int:
        if symbol is None or symbol == "":
            code = 0
        elif isinstance(symbol, Enum):
            code = self[symbol.value if isinstance(symbol.value, int | str) else symbol.name]
        elif isinstance(symbol, Integral):
            code = int(symbol)
        elif isinstance(symbol, str) and len(symbol) == 1:
            code = ord(symbol)
        elif isinstance(symbol, str):
            code = _FIRST_WORD + zlib.crc32(symbol.encode()) % _WORDS
        elif isinstance(symbol, tuple):
            code = self[" ".join(str(self[part]) for part in symbol) + " "]
        else:
            raise TypeError
        self[symbol] = code
        return code


_codes = _Codes()


def is_symbolic(value: Any) -> bool:
    """Return whether a value is rows of cells, of which some are not numbers."""
    if isinstance(value, str):
        return "\n" in value.strip("\n")
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "UO" and value.ndim > 0 and is_symbolic(value.tolist())
    if not (isinstance(value, list | tuple) and len(value) > 1):
        return False
    if not all(isinstance(row, str | list | tuple) for row in value):
        return False
    kinds = set(map(type, chain.from_iterable(value)))
    return any(issubclass(kind, str | Enum | None) for kind in kinds) or {int, tuple} <= kinds


def has_characters(value: Any) -> bool:
    return any(isinstance(cell, str) for cell in chain.from_iterable(value))


def as_numbers(value: Any, key: Any) -> np.ndarray:
    """Return a board's codes. Rows of text that are shorter than the longest are filled up with 0."""
    try:
        rows = value.strip("\n").split("\n") if isinstance(value, str) else value
        if all(type(row) is str for row in rows):
            return np.array(rows).view(np.int32).reshape(len(rows), -1).astype(np.int64)
        if len(widths := set(map(len, rows))) == 1:
            cells = map(_codes.__getitem__, chain.from_iterable(rows))
            return np.fromiter(cells, np.int64, len(rows) * widths.pop()).reshape(len(rows), -1)
    except TypeError:
        pass
    raise GameError(
        f"observe(game)[{key!r}] was {value!r:.80}, which is not a board. Give rows of one length, whose "
        "cells are whole numbers, characters, words, enums or None."
    )


def as_dict(observation: Any) -> Mapping[Any, Any]:
    """Return what `observe` gave as a dict. It may give a board alone."""
    if isinstance(observation, Mapping):
        return observation
    if is_symbolic(observation) or (
        isinstance(observation, list | tuple | np.ndarray) and len(observation) and np.ndim(observation[0])
    ):
        return {_LONE_BOARD: observation}
    raise GameError(f'observe returned {observation!r:.80}. Return a dict, such as {{"x": game.x}}.')


def numeric(observation: Any) -> Mapping[Any, Any]:
    """Return what `observe` gave as its environment's observation."""
    entries = as_dict(observation).items()
    return {key: as_numbers(value, key) if is_symbolic(value) else value for key, value in entries}


def numeric_observer(observe: Callable[[Any], Any], keys: Collection[Any], *, lone: bool) -> Any:
    """Return `observe` followed by a quicker `numeric`, for a game whose symbolic entries are known."""

    def observe_numbers(game: Any) -> dict[Any, Any]:
        observation = {_LONE_BOARD: observe(game)} if lone else dict(observe(game))
        for key in keys:
            if key in observation:
                observation[key] = as_numbers(observation[key], key)
        return observation

    return observe_numbers if keys or lone else observe

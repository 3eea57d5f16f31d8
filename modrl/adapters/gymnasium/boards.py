"""Which arrays of an observation are boards. Seeded play tells them from screens and from measurements."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from itertools import count, islice
from operator import getitem
from typing import Any

import msgspec
import numpy as np
from gymnasium import spaces

from modrl.adapters.gymnasium.layers import peel
from modrl.adapters.gymnasium.masks import Probe
from modrl.adapters.gymnasium.spaces import Leaf, Path, leaves_of
from modrl.board import MAX_CELLS, Board
from modrl.errors import InputError, inside, unknown
from modrl.game import MAX_FEATURES
from modrl.rng import GlobalGenerators
from modrl.settings import Settings, convert

FOUND = "found"
"""How a run notes that an array is a board. Unlike `True`, it does not demand that the array is there."""
_FRAMES = 64
_MOST_VALUES, _MOST_SHADES = 64, 16
"""The most that a board shows of small whole numbers, and of fractions or colours."""
_MOST_IN_TWO_LANES = 4
_SMALLEST_SCREEN, _BRIGHT = 24 * 24, 128


class Stated(Settings):
    """What a config or `metadata` may say of a board."""

    channels: list[str] = msgspec.field(default_factory=list)
    labels: list[str] = msgspec.field(default_factory=list)
    player: int | str | list[int | str] | None = None
    channels_first: bool | None = None


class Grids:
    """An observation's arrays that have rows, and which of them are boards.

    `stated` gives for a name True or False, or a table of `Stated`. Only the others are judged from play.
    """

    def __init__(self, sample: Any, stated: Mapping[str, Any], own: Any, *, masks: bool) -> None:
        self._leaves = _candidates(peel(sample)[0].observation_space)
        own = {
            name: own[name] for name in self._unwrapped(sample) if isinstance(own, Mapping) and name in own
        }
        for name in stated:
            if name not in self._leaves and stated[name] not in (False, FOUND):
                raise unknown("array with rows", name, self._leaves, "boards")
        verdicts = {name: stated.get(name, own.get(name)) for name in self._leaves}
        fitting = {name: leaf for name, leaf in self._leaves.items() if _size(leaf) <= MAX_CELLS}
        judged = _judge(sample, {n: leaf for n, leaf in fitting.items() if verdicts[n] is None}, masks)
        self.boards: dict[str, Board] = {}
        self.refusals: dict[Path, str] = {}
        """Why each large array is no board."""
        self.settled: dict[str, Any] = {}
        """The answers, for a run to keep."""
        for name, leaf in self._leaves.items():
            verdict = judged.get(name, verdicts[name])
            room = MAX_CELLS - sum(board.size for board in self.boards.values())
            if verdict is not False and _size(leaf) <= room:
                with inside(f"boards.{name}"):
                    self.boards[name] = _board(leaf, _table(own.get(name)) | _table(verdict))
            elif _size(leaf) > MAX_FEATURES:
                self.refusals[leaf.path] = _refusal(name, leaf, room)
            self.settled[name] = stated.get(name, name in self.boards and FOUND)

    def _unwrapped(self, sample: Any) -> list[str]:
        """Name the arrays that no wrapper has reshaped, so that the environment's word on them holds."""
        inner = _candidates(getattr(sample.unwrapped, "observation_space", None))
        return [
            name for name, leaf in self._leaves.items() if name in inner and inner[name].space == leaf.space
        ]

    @property
    def paths(self) -> set[Path]:
        return {self._leaves[name].path for name in self.boards}

    def placed(self, leaves: list[Leaf], features: list[str]) -> dict[str, Board]:
        """Return the boards, each with the name of its first feature."""
        first = {leaf.path: features[leaf.place.start] for leaf in leaves if leaf.path in self.paths}
        return {name: replace(b, first=first[self._leaves[name].path]) for name, b in self.boards.items()}


def _size(leaf: Leaf) -> int:
    return math.prod(leaf.space.shape)


def _candidates(space: Any) -> dict[str, Leaf]:
    found: dict[str, Leaf] = {}
    for leaf in leaves_of(space, math.inf)[0]:
        shape = leaf.space.shape
        if len(shape) in (2, 3) and _size(leaf) and min(_plane(shape, _has_channels_first(shape))) > 1:
            stem = leaf.stem or "obs"
            names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
            found[next(name for name in names if name not in found)] = leaf
    return found


def _has_channels_first(shape: tuple[int, ...]) -> bool:
    """A board is taken to be square if it can be, and otherwise to have fewer channels than columns."""
    return len(shape) == 3 and shape[0] != shape[1] and (shape[1] == shape[2] > 1 or shape[0] < shape[2])


def _plane(shape: tuple[int, ...], channels_first: bool) -> tuple[int, ...]:
    return shape[-2:] if channels_first else shape[:2]


def _table(given: Any) -> dict[str, Any]:
    if given in (None, FOUND) or isinstance(given, bool):
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f'expected true, false or a table, as in {{player = "hero"}}, not {given!r:.80}.')
    return dict(given)


def _board(leaf: Leaf, table: dict[str, Any]) -> Board:
    stated, shape = convert(table, Stated), leaf.space.shape
    first = stated.channels_first
    if first is None:
        ends = [shape[0] == len(stated.channels), shape[-1] == len(stated.channels)]
        first = ends[0] if ends[0] != ends[1] else _has_channels_first(shape)
    first = first and len(shape) == 3
    height, width = _plane(shape, first)
    depth = _size(leaf) // (height * width)
    if stated.channels and len(stated.channels) != depth:
        raise InputError(f"channels: give {depth} names, for an array of shape {shape}.")
    channels = stated.channels or (depth if len(shape) == 3 else ())
    return Board(height, width, channels, labels=stated.labels, player=stated.player, channels_first=first)


def _refusal(name: str, leaf: Leaf, room: int) -> str:
    shape = " x ".join(map(str, leaf.space.shape))
    if _size(leaf) > room:
        return (
            f"is {shape}, which passes the limit of {MAX_CELLS:,} numbers in a game's boards (publish the "
            "cells around the player, or for a screen of pixels one cell for each tile)"
        )
    return (
        f"is {shape}, and looks like a screen of pixels, not a board (publish one cell for each tile, or if "
        f"it is a board set boards.{name} = true)"
    )


def _judge(sample: Any, leaves: Mapping[str, Leaf], masks: bool) -> dict[str, bool]:
    """Play a fixed number of steps, or until each array has shown too many values."""
    evidence = {name: _Evidence(leaf.space) for name, leaf in leaves.items()}
    # Random play may break a game's rules. Any true fault shows in training.
    with suppress(Exception), GlobalGenerators(0):
        for observation in islice(_observations(sample, masks), _FRAMES if leaves else 0):
            for name, leaf in leaves.items():
                evidence[name].add(reduce(getitem, leaf.path, observation))
            if all(len(seen.values) > _MOST_VALUES for seen in evidence.values()):
                break
    return {name: seen.shows_a_board for name, seen in evidence.items()}


def _observations(sample: Any, masks: bool) -> Iterator[Any]:
    env, limit = peel(sample)
    actions, legal = deepcopy(env.action_space), Probe(env, obeyed=masks)
    actions.seed(0)
    for seed in count():
        observation, info = env.reset(seed=seed)
        yield observation
        for step in islice(count(), limit):
            observation, _, terminated, truncated, info = env.step(
                legal.or_legal(actions.sample(), info, step)
            )
            yield observation
            if terminated or truncated:
                break


class _Evidence:
    """What play has shown of one array."""

    def __init__(self, space: spaces.Space) -> None:
        self.shape = shape = space.shape or ()
        self.first = _has_channels_first(shape)
        self.values = np.zeros(0)
        self.frames = self.frames_with_a_lone_cell = 0

    def add(self, array: Any) -> None:
        cells = np.asarray(array, float).reshape(self.shape)
        self.values = np.union1d(self.values, cells)
        grid = np.moveaxis(cells, 0, 2) if self.first else np.atleast_3d(cells)
        across, down = (np.abs(np.diff(grid, axis=axis)).sum(axis=2) > 0 for axis in (1, 0))
        lone = across[1:-1, 1:] & across[1:-1, :-1] & down[1:, 1:-1] & down[:-1, 1:-1]
        self.frames += 1
        self.frames_with_a_lone_cell += bool(lone.any())

    @property
    def shows_a_board(self) -> bool:
        """A screen may have few colours too, but the things on it are more than one pixel wide."""
        values, area = self.values, math.prod(_plane(self.shape, self.first))
        if not np.isfinite(values).all():
            return False
        if len(self.shape) == 2 and 2 in self.shape:  # More often a list of places.
            return len(values) <= _MOST_IN_TWO_LANES
        fractions = bool((values % 1).any())
        coloured = fractions or _BRIGHT <= values.max(initial=0) <= 255
        if coloured and area >= _SMALLEST_SCREEN and math.prod(self.shape) // area in (1, 3, 4):
            return len(values) <= _MOST_SHADES and bool(2 * self.frames_with_a_lone_cell > self.frames)
        return len(values) <= (_MOST_SHADES if fractions else _MOST_VALUES)

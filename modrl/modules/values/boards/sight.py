"""What one module sees, laid out for `cells` and `rows`."""

import math
import zlib
from collections.abc import Callable

import numpy as np

from modrl.compiled import Record
from modrl.compiled.links import Owner
from modrl.errors import InputError, inside
from modrl.game import BaseGame, Feature
from modrl.modules.values.boards.cells import EXTRA, MARGIN, MARK, NUMBER, OUTSIDE, SPAN, SPOT_BITS
from modrl.modules.values.boards.finding import Play, find_player, needs_footprints
from modrl.modules.values.boards.hashing import blend
from modrl.modules.values.boards.layers import Layers, Mark, usual_boards
from modrl.modules.values.boards.notes import note_counts
from modrl.modules.values.boards.rows import MAX_EXTRAS, MAX_ROWS, REACH, most_rows
from modrl.modules.values.boards.settings import Place
from modrl.modules.values.contract import Module

_BINS = 16


class Sight:
    """Checks a module's keys, and writes into them its boards, its player and its footprints."""

    def __init__(self, module: Module, game: BaseGame, sample: Callable[[Layers], Play], room: int) -> None:
        own, where, self.module = module.own, module.where, module
        if not game.boards:
            raise InputError(
                f'{where}.values: this game has no board. Use "table" or "network", or have it publish one.'
            )
        for key in ("each", "nearest", "within"):
            if getattr(module.settings, key):
                raise InputError(f'{where}.{key}: a board module sees no objects. Use values = "network".')
        for name in module.state:
            if name not in game.all_features:
                raise InputError(f"{where}.state: a board module sees only plain features. Remove {name}.")
        if len(module.state) > MAX_EXTRAS:
            raise InputError(
                f"{where}.state: a board module sees up to {MAX_EXTRAS} features beside its board, and this "
                f"has {len(module.state):,}. List those that matter."
            )
        own.boards = own.boards or usual_boards(game)
        with inside(f"{where}.boards"):
            self.layers = layers = Layers(game, own.boards)
        with inside(f"{where}.channels"):
            self.channels, self.shown = _chosen(layers, own.channels)
        if own.player is None or own.player is True:
            found = layers.declared_marks() or find_player(sample(layers), layers.height, layers.width)
            own.player = layers.written(found) if isinstance(found, list) else found or False
        self.marks: list[Mark] = []
        self.home = (
            own.player if isinstance(own.player, Place) else Place(x=layers.width // 2, y=layers.height // 2)
        )
        with inside(f"{where}.player"):
            if self.home.x >= layers.width or self.home.y >= layers.height:
                raise InputError(f"give an x below {layers.width} and a y below {layers.height}.")
            if not isinstance(own.player, bool | Place):
                self.marks = layers.marks(own.player)
        self.shape = layers.height + 2 * MARGIN, layers.width + 2 * MARGIN
        """That of its grid."""
        cells, side = layers.height * layers.width, 2 * REACH + 1
        window = None if own.player is False else min(layers.height, side) * min(layers.width, side)
        self.most_rows = most_rows(cells, window, len(module.state), bool(own.memory))
        if self.most_rows > MAX_ROWS:
            raise InputError(f"{where}.memory: this board is too large for it, with no player. Set it to 0.")
        changes, footprints = note_counts(math.prod(self.shape))
        self._changes = changes * bool(own.memory)
        if own.footprints is None:
            fitting = self._changes + footprints <= room
            own.footprints = fitting and needs_footprints(sample(layers), self.marks, layers.width)
        self.note_count = self._changes + footprints * own.footprints
        if self.note_count > room:
            raise InputError(
                f"{where}: this board is too large to remember. Set memory = 0 and footprints = false."
            )

    @property
    def columns(self) -> np.ndarray:
        """The cells that it reads, as places among the features."""
        channels = {*self.channels, *(channel for channel, _ in self.marks)}
        return np.sort(np.concatenate([self.layers.columns(channel) for channel in channels]))

    def lay_out(self, sight: Record, owner: Owner, notes: int) -> None:
        """Fill in a SIGHT record."""
        layers, game = self.layers, self.layers.game
        grid = np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape)
        cells, blank = grid[MARGIN:-MARGIN, MARGIN:-MARGIN].flatten(), np.full(grid.size, OUTSIDE, np.int32)
        blank[cells] = 0
        numbers = np.zeros(len(game.features), NUMBER)
        for channel in self.channels:
            numbers["cell"][layers.columns(channel)] = cells
            numbers["salt"][layers.columns(channel)] = _salt(layers.names[channel]) | 1
        places = [game.cells[name] for name in layers.boards]
        columns = {name: column for column, name in enumerate(game.all_features)}
        marks = [(*layers.channels[c][-2:], value or 0, value is None) for c, value in self.marks]
        extras = [(columns[name], _salt(name), *_bins(game.all_features[name])) for name in self.module.state]
        ys, xs = np.indices(self.shape, np.int32)
        arrays = {
            "spans": np.array([(place.start, place.stop - place.start) for place in places], SPAN),
            "numbers": numbers,
            "marks": np.array(marks, MARK),
            "extras": np.array(extras, EXTRA),
            "shown": np.array(self.shown, np.float32),
            "blank": blank,
            "spots": ys << SPOT_BITS | xs,
            "cells": cells,
        }
        for name, array in arrays.items():
            owner.link(sight, name, array)
        own = self.module.own
        sight.pitch, sight.home = self.shape[1], grid[MARGIN + self.home.y, MARGIN + self.home.x]
        sight.played, sight.memory = own.player is not False, own.memory
        sight.changes, sight.footprints = notes * bool(own.memory), (notes + self._changes) * own.footprints


def _chosen(layers: Layers, given: list[int | str] | None) -> tuple[list[int], list[float]]:
    """Return the channels that a module sees. Where a cell is one number, it chooses among the values."""
    if given is None:
        return list(range(len(layers.channels))), []
    marks = [layers.mark(one) for one in given]
    return sorted({channel for channel, _ in marks}), [value for _, value in marks if value is not None]


def _salt(name: str) -> int:
    return blend(zlib.crc32(name.encode()), 0)


def _bins(feature: Feature) -> tuple[int, int, float, float]:
    """Return how far to shift a level for the fine bin and the coarse, and its `low` and `scale`."""
    span = feature.high - feature.low
    if not 0 < span < 1e6:  # The level is a float's own bits, of which the last 23 are its fraction.
        return (19, 20, 0, 0) if feature.whole else (20, 23, 0, 0)
    if feature.whole and span < 4 * _BINS:
        return 0, max((int(span) // _BINS).bit_length(), 0), feature.low, 1
    return 0, 2, feature.low, _BINS / span

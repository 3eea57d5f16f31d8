"""The shape of each module's tables. Nothing here allocates or compiles, so a fault is refused at once."""

import math
import warnings
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modrl.compiled.vectors import padded
from modrl.errors import InputError, inside, unknown
from modrl.game import Game
from modrl.modules.sampling import sample_features
from modrl.modules.values.contract import Module, Plan
from modrl.modules.values.tables import settings
from modrl.modules.values.tables.binning import (
    Axis,
    bounded,
    edges_for,
    extended,
    full_extension,
    observed_range,
    shifted,
)
from modrl.settings import convert_each

MAX_STATES = 10**12
MAX_BYTES = 8 * 2**30
MAX_TABLES = 64
"""In one module."""
AUTO_DENSE_BYTES = 2**27, 2**30
"""Unless the config says otherwise, a table is dense up to the first size, and all up to the second."""
_LITTLE_ROOM = 32


@dataclass(frozen=True, eq=False)
class Table:
    """The shape of one Q-table. A state's number has the first axis as its highest digit."""

    axes: tuple[Axis, ...]
    dense: bool

    @property
    def states(self) -> int:
        return _states(self.axes)


def _states(axes: Sequence[Axis]) -> int:
    return math.prod(axis.bins for axis in axes)


class Shapes:
    """The tables that a plan asks for. Ranges that it samples are written into the plan's settings."""

    def __init__(self, plan: Plan) -> None:
        self.game = plan.game
        self.learner: settings.Binning = plan.settings
        self.row_bytes = 8 * padded(plan.actions)
        self._dense_bytes = 0
        self._sampled: set[str] = set()
        self._bins = self._read_bins(plan.bins, "bins")
        self._read_bins(dict.fromkeys(self.learner.ranges, 1), "learner.ranges")
        self._read_bins(dict.fromkeys(self.learner.extend, 1), "learner.extend")
        for name, (low, high) in self.learner.ranges.items():
            if low >= high:
                raise InputError(f"learner.ranges.{name}: {low:g} is not below {high:g}. Write [low, high].")
        self.tables: dict[Module, tuple[Table, ...]] = {
            module: self._tables(module)
            if not (carried := module.own.binning) or carried is self.learner
            else Shapes(replace(plan, modules=[module], settings=carried, bins=carried.bins)).tables[module]
            for module in plan.modules
        }
        """A module's Q-values are the sum of its tables."""

    def axes(self, module: Module) -> list[Axis]:
        """Return the bins of a module's features, once for each table that its tilings are shifted from."""
        return [axis for table in self.tables[module][:: module.own.tilings] for axis in table.axes]

    def feature_name(self, name: str) -> str:
        """Drop from a name in a config how many bins it merges."""
        return name if name in self.game.all_features else name.partition("/")[0]

    def _read_bins(self, table: Mapping[str, Any], where: str) -> dict[str, Any]:
        shared = {
            f"{k}_{name}": f for k, kind in self.game.objects.items() for name, f in kind.published.items()
        }
        features, bins = shared | self.game.all_features, convert_each(table, settings.Bins, where)
        for name, entry in bins.items():
            if name not in features:
                raise unknown("feature", name, features, where)
            if isinstance(entry, list):
                with inside(f"{where}.{name}"):
                    edges_for(features[name], (0, 1), entry)
        return bins

    def _tables(self, module: Module) -> tuple[Table, ...]:
        own, where = module.own, module.where
        if (count := (1 + len(own.also)) * own.tilings) > MAX_TABLES:
            raise InputError(f"{where}: {count} tables are over the limit of {MAX_TABLES}. Lower `tilings`.")
        bins = self._bins | self._read_bins(own.bins, f"{where}.bins")
        dense_states = AUTO_DENSE_BYTES[0] // self.row_bytes // count
        tables = []
        for key, names in [("state", module.state), *(("also", names) for names in own.also)]:
            module.check_features(names, self.game, key)
            axes = self._axes(
                names, module, bins, key, dense_states if self.learner.storage == "dense" else MAX_STATES
            )
            for tiling in range(own.tilings):
                # Each axis moves at its own odd rate, so that the tilings do not all lie along a diagonal.
                moves = [(tiling * (2 * i + 1) / own.tilings + 0.5) % 1 - 0.5 for i in range(len(axes))]
                tables.append(self._table(tuple(map(shifted, axes, moves)), f"{where}.{key}"))
        return tuple(tables)

    def _axes(
        self, names: Sequence[str], module: Module, bins: Mapping[str, Any], key: str, room: int
    ) -> list[Axis]:
        """Bin each feature. Those with no entry get fewer than `default_bins` if the table needs it.

        Those in `learner.extend` then share what is left of `room` states.
        """
        steps = [self._merging(name, f"{module.where}.{key}") for name in names]
        for default in range(self.learner.default_bins, 0, -1):
            inner = [self._axis(name, module, bins, default) for name in names]
            if default <= 2 or _states(list(map(Axis.merged, inner, steps))) <= MAX_STATES:
                break

        def with_up_to(most: int) -> list[Axis]:
            return [self._extended(a, bins, most).merged(step) for a, step in zip(inner, steps, strict=True)]

        whole = with_up_to(settings.MAX_EXTENSION)
        if _states(whole) <= room:
            return whole
        most = bisect_left(
            range(1, settings.MAX_EXTENSION), True, key=lambda n: _states(with_up_to(n)) > room
        )
        cramped = [a.name for a in whole if a.extended and self.feature_name(a.name) in self._sampled]
        if cramped and most < _LITTLE_ROOM and _states(with_up_to(most)) <= MAX_STATES:
            warnings.warn(
                f"{module.where}.{key}: the limit on a table's states leaves room for {most} more bins on "
                f"each side of what random play saw of {', '.join(cramped[:4])}"
                f"{' and others' * (len(cramped) > 4)}. Values beyond those share a bin. Set learner.ranges, "
                "or share the features among several modules.",
                stacklevel=1,
            )
        return with_up_to(most)

    def _merging(self, name: str, where: str) -> int:
        if (key := self.feature_name(name)) == name:
            return 1
        merged = name.removeprefix(f"{key}/")
        if not (merged.isdecimal() and 1 <= int(merged[:9]) <= settings.MAX_BINS):
            raise InputError(
                f"{where}: in {name!r}, put after the slash how many bins to merge, as in {key}/2."
            )
        return int(merged)

    def _axis(self, name: str, module: Module, bins: Mapping[str, Any], default: int) -> Axis:
        features, key, ranges = self.game.all_features, self.feature_name(name), self.learner.ranges
        feature = features[module.published(name, 0, features)]
        entry = bins.get(key, None if feature.whole else default)
        if not (bounded(feature) or isinstance(entry, list) or key in ranges):
            ranges[key] = observed_range(feature, self._seen(name, module))
            self.learner.extend.setdefault(key, full_extension(feature))
            self._sampled.add(key)
        return Axis(name, feature, edges_for(feature, ranges.get(key, (feature.low, feature.high)), entry))

    def _extended(self, axis: Axis, bins: Mapping[str, Any], most: int) -> Axis:
        key, learner = self.feature_name(axis.name), self.learner
        if key not in learner.extend or key not in learner.ranges:
            return axis
        if isinstance(bins.get(key), list) or bins.get(key) == 1:
            return axis
        most = most if isinstance(axis.edges, range) else min(most, settings.MAX_BINS // 2 - 1)
        return extended(axis, learner.ranges[key], *(min(count, most) for count in learner.extend[key]))

    def _seen(self, name: str, module: Module) -> np.ndarray:
        """Return a feature's sampled values. A Python game's objects count in whichever slot they are."""
        features, each = self.game.all_features, module.settings.each
        columns = dict(zip(features, self._samples.T, strict=True))
        if not each or isinstance(self.game, Game):
            return columns[module.published(name, 0, features)]
        return np.concatenate(
            [
                columns[module.published(name, s, features)][columns[f"{each}{s}_id"] != 0]
                for s in module.slots
            ]
        )

    @cached_property
    def _samples(self) -> np.ndarray:
        return sample_features(self.game)

    def _table(self, axes: tuple[Axis, ...], where: str) -> Table:
        states, storage = _states(axes), self.learner.storage
        size = states * self.row_bytes
        fits = size <= AUTO_DENSE_BYTES[0] and self._dense_bytes + size <= AUTO_DENSE_BYTES[1]
        dense = fits and not any(axis.extended for axis in axes) if storage == "auto" else storage == "dense"
        self._dense_bytes += size * dense
        if states > MAX_STATES or self._dense_bytes > MAX_BYTES:
            largest = ", ".join(f"{a.name} ({a.bins:,})" for a in sorted(axes, key=lambda a: -a.bins)[:6])
            count = f"{states:,}" if states < 10**30 else f"about 10^{math.log10(states):.0f}"
            limit = (
                "over the limit of 10^12"
                if states > MAX_STATES
                else f'which takes the tables past {MAX_BYTES >> 30} GiB unless learner.storage is "auto"'
            )
            raise InputError(
                f"{where}: this table has {count} states, {limit}. Most bins belong to {largest}. "
                "Give them fewer in [bins], or share the features among several modules."
            )
        return Table(axes, dense)

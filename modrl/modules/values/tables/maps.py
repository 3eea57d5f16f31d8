"""What an agent's tables hold: how much of each was visited, and its values over two features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modrl.modules.values.contract import SELDOM, Module
from modrl.modules.values.tables.binning import Axis
from modrl.modules.values.tables.shapes import Table
from modrl.modules.values.tables.store import Tables

MAX_CELLS = 2**22
"""Cells times actions in one chart. A longer axis has its bins merged."""
_MAX_SIDE = 512


@dataclass(frozen=True)
class Coverage:
    """How much of one table training visited."""

    module: str
    features: list[str]
    states: int
    """Of an axis that goes on beyond its range, only the stretch that was visited counts."""
    visited: int
    seldom: int
    """Visited states with fewer than SELDOM updates."""
    updates: int


@dataclass(frozen=True)
class Chart:
    """A module's Q-values over up to two features, averaged over the others by their updates."""

    module: str
    axes: list[Axis]
    q: np.ndarray
    """q[x, y, action]. A missing axis has one bin. It is NaN where the action was never legal."""
    updates: np.ndarray
    """updates[x, y], which is 0 where training never came."""
    counted: str = "updates"
    """What `updates` counts."""

    @property
    def stakes(self) -> np.ndarray:
        """The best Q-value less the worst, in each cell."""
        return np.nanmax(self.q, axis=2) - np.nanmin(self.q, axis=2)


class TableMaps:
    """The visited states of every table of an agent. `known` has each place's legal actions, if any."""

    def __init__(self, store: Tables, known: np.ndarray) -> None:
        self.plan, self._tables, self._feature_name = (
            store.plan,
            store.shapes.tables,
            store.shapes.feature_name,
        )
        saved, places = store.save(np.zeros(0, np.int64), np.zeros(0, np.int64))
        self._saved, self._legal = saved, known[places] != 0
        self._legal[~self._legal.any(axis=1)] = True
        self._updates = saved["visits"].sum(axis=1, dtype=np.float64)
        self._numbers = {table: number for number, table in enumerate(store.tables)}

    def features(self, module: Module) -> list[list[str]]:
        """Return what each of a module's tables sees. A chart takes its features from one."""
        return [[self._name(axis) for axis in table.axes] for table in self._tables[module]]

    def coverage(self, module: Module) -> list[Coverage]:
        found = []
        for table in self._tables[module]:
            updates = self._updates[self._entries(table)]
            features, seldom = [axis.name for axis in table.axes], int((updates < SELDOM).sum())
            states = math.prod(axis.bins for axis in self._cropped(table))
            found.append(Coverage(module.name, features, states, len(updates), seldom, int(updates.sum())))
        return found

    def chart(self, module: Module, across: str | None = None, upward: str | None = None) -> Chart:
        """Chart a module over the named features. In place of None, take the first that has several bins.

        If neither is named, a feature that counts downward takes the vertical axis.
        """
        main = self._table_with(module, [name for name in (across, upward) if name])
        assert main, "one of the module's `features` must have both"
        named = {self._name(axis): axis for axis in self._cropped(main)}
        rest = sorted(
            (a for n, a in named.items() if n not in (across, upward)), key=lambda a: -min(a.bins, 3)
        )
        wanted = [named[name] if name else rest.pop(0) if rest else None for name in (across, upward)]
        if not (across or upward) and all(wanted):
            wanted.sort(key=lambda axis: bool(axis and axis.feature.downward))
        side = min(_MAX_SIDE, int((MAX_CELLS / self.plan.actions) ** 0.5))
        axes = [axis.merged(-(-axis.bins // side)) for axis in wanted if axis]
        shape = [axis.bins for axis in axes] + [1] * (2 - len(axes))
        q = np.full([*shape, self.plan.actions], module.settings.initial, np.float64)
        for table in self._tables[module]:
            mean, counts = self._project(table, axes)
            q += mean
            if table is main:
                updates = counts
        return Chart(module.name, axes, q, updates)

    def _cropped(self, table: Table) -> list[Axis]:
        """Return a table's axes. Those that go on beyond their range keep only the bins that were visited."""
        axes = []
        for axis, bins in zip(table.axes, self._bins(table), strict=False):
            low, high = (int(bins.min()), int(bins.max())) if len(bins) else (0, 0)
            axes.append(replace(axis, edges=axis.edges[low:high]) if axis.extended else axis)
        return axes

    def _bins(self, table: Table) -> tuple[np.ndarray, ...]:
        """Return each axis's bin in each visited state."""
        return np.unravel_index(
            self._saved["state"][self._entries(table)], [a.bins for a in table.axes] or [1]
        )

    def _project(self, table: Table, axes: list[Axis]) -> tuple[np.ndarray, np.ndarray]:
        """Return a table's mean Q-values and its updates in each cell, with length 1 on an axis it lacks."""
        entries, bins = self._entries(table), self._bins(table)
        names = [self._name(axis) for axis in table.axes]
        places, lookups = [np.zeros(len(entries), np.int64)] * 2, [np.zeros(1, np.int64)] * 2
        for i, axis in enumerate(axes):
            if (name := self._name(axis)) in names:
                own = table.axes[names.index(name)]
                # Each of the table's bins goes to the cell of its middle. A cell that none goes to is
                # narrower than the table's bins, and reads the bin that its own middle lies in.
                cells = axis.bins_of(_middles(own))
                places[i] = cells[bins[names.index(name)]]
                every = np.arange(axis.bins)
                lookups[i] = np.where(np.isin(every, cells), every, cells[own.bins_of(_middles(axis))])
        shape = len(lookups[0]), len(lookups[1])
        flat, weights, size = np.ravel_multi_index(places, shape), self._updates[entries], shape[0] * shape[1]
        counts = np.bincount(flat, weights, size).reshape(shape)
        shares = weights[:, None] * self._legal[entries]
        sums, totals = (
            np.stack([np.bincount(flat, column, size) for column in terms.T], axis=1).reshape(*shape, -1)
            for terms in (shares * self._saved["q"][entries], shares)
        )
        mean = np.where(totals < (counts[..., None] > 0), np.nan, sums / np.maximum(totals, 1))
        return mean[np.ix_(*lookups)], counts[np.ix_(*lookups)]

    def _entries(self, table: Table) -> np.ndarray:
        return np.flatnonzero((self._saved["table"] == self._numbers[table]) & (self._updates > 0))

    def _table_with(self, module: Module, features: Sequence[str]) -> Table | None:
        return next(
            (t for t in self._tables[module] if set(features) <= {self._name(a) for a in t.axes}), None
        )

    def _name(self, axis: Axis) -> str:
        return self._feature_name(axis.name)


def _middles(axis: Axis) -> np.ndarray:
    """Return a value in each bin: its middle, or for the two open bins a value just inside."""
    edges = axis.cuts
    if not len(edges):
        return np.zeros(1)
    return np.concatenate([np.nextafter(edges[:1], -np.inf), (edges[:-1] + edges[1:]) / 2, edges[-1:]])

"""What `modrl check` says about a table's bins."""

from collections.abc import Callable, Iterator

import numpy as np

from modrl.modules.values.contract import Module
from modrl.modules.values.tables.shapes import Shapes


def unvisited_bins(shapes: Shapes, seen: Callable[[Module, str], np.ndarray]) -> Iterator[str]:
    """Name the features with bins that a sample never reached. Bins beyond a range cost nothing."""
    reported = set()
    for module in shapes.tables:
        for axis in shapes.axes(module):
            values = seen(module, axis.name)
            if not len(values) or (axis.name, axis.edges) in reported:
                continue
            fix = "Set it in the game, or drop it from `state`."
            if axis.extended:
                if values.min() == values.max():
                    reported.add((axis.name, axis.edges))
                    yield f"In {module.name}, {axis.name} was always {values[0]:g}. {fix}"
                continue
            unvisited = axis.bins - len(np.unique(axis.bins_of(values)))
            # A short sample says little about a feature with hundreds of values, unless most were missed.
            if unvisited > axis.bins * (0.9 if axis.bins > 64 else 0):
                reported.add((axis.name, axis.edges))
                if values.min() < values.max():
                    better = _better_bins(shapes.feature_name(axis.name), values, axis.bins)
                    fix = f"To spend them better, write {better} in [bins]."
                yield (
                    f"In {module.name}, {unvisited:,} of the {axis.bins:,} bins of {axis.name} were "
                    f"never visited; it ran from {values.min():g} to {values.max():g}. {fix}"
                )


def _better_bins(name: str, values: np.ndarray, bins: int) -> str:
    """Suggest edges that give each value seen a bin, or else each bin an equal share of the sample."""
    edges = np.unique(values)[1:]
    if len(edges) >= (count := min(bins, 20)):
        edges = np.quantile(values, np.arange(1, count) / count, method="higher")
    rounded = sorted({float(f"{edge:.3g}" if edge % 1 else edge) for edge in edges if edge > values.min()})
    return f"{name} = [{', '.join(f'{edge:.8g}' for edge in rounded)}]"

"""Drawing the charts of `modrl inspect`: each module's policy, values and updates over two features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colors, patches, rc_context, ticker
from matplotlib.figure import Figure

from modrl.modules.values.tables.binning import Axis
from modrl.modules.values.tables.maps import Chart
from modrl.viewer.files import staged

FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's eight colours and one more, for the commonest actions. The rest share a grey.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#6f2a8e"]
_OTHER, _TIED = "#8c8c8c", "#dcdcdc"
_WIDTH, _ROW = 17.0, 3.3
"""Inches."""
_TICKS = 7


def save(charts: Sequence[Chart], actions: Sequence[str], path: Path) -> None:
    """Draw a row of four maps for each chart. An action has the same colour in every row."""
    best = [_best_actions(chart) for chart in charts]
    seen = np.concatenate([cells[chart.updates > 0] for cells, chart in zip(best, charts, strict=True)])
    counts = np.bincount(seen[seen >= 0], minlength=len(actions))
    common = [a for a in np.argsort(-counts, kind="stable")[: len(_COLOURS)].tolist() if counts[a]]
    names = [*(actions[action] for action in common), "another action", "no preference"]
    palette = [*_COLOURS[: len(common)], _OTHER, _TIED]
    codes = np.full(len(actions) + 1, len(common))
    codes[common], codes[-1] = range(len(common)), len(common) + 1
    with rc_context({"text.parse_math": False, "font.size": 9}), staged(path) as draft:
        figure = Figure(figsize=(_WIDTH, _ROW * len(charts)))
        for row, (chart, cells) in enumerate(zip(charts, best, strict=True)):
            bottom, height = (len(charts) - row - 0.83) / len(charts), 0.72 / len(charts)
            policy, value, stake, updates = (
                figure.add_axes((left, bottom, 0.16, height)) for left in (0.045, 0.34, 0.57, 0.8)
            )
            shown = _map(policy, chart, codes[cells], "best action", cmap=colors.ListedColormap(palette))
            shown.set_clim(-0.5, len(palette) - 0.5)
            used = np.unique(codes[cells][chart.updates > 0]).tolist()
            keys = [patches.Patch(color=palette[code]) for code in used]
            policy.legend(
                keys, [names[c] for c in used], loc="upper left", bbox_to_anchor=(1, 1), frameon=False
            )
            scale = colors.LogNorm(1, max(10, chart.updates.max()))
            for axes, what, values, style in (
                (value, "value", np.nanmax(chart.q, axis=2), {"cmap": "viridis"}),
                (stake, "best minus worst", chart.stakes, {"cmap": "magma_r"}),
                (updates, chart.counted, chart.updates, {"cmap": "cividis", "norm": scale}),
            ):
                image = _map(axes, chart, values, what, **style)
                form = ticker.EngFormatter(sep="") if axes is updates else "%g"
                figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)), format=form)
        figure.savefig(draft, dpi=100)


def _best_actions(chart: Chart) -> np.ndarray:
    """Return each cell's best action, or -1 where less is at stake than a hundredth of the most."""
    stakes, forced = chart.stakes, np.isfinite(chart.q).sum(axis=2) == 1
    clear = stakes > stakes[chart.updates > 0].max(initial=0) / 100
    return np.where(clear | forced, np.nanargmax(chart.q, axis=2), -1)


def _map(axes: Any, chart: Chart, values: np.ndarray, what: str, **style: Any) -> Any:
    """Draw one value for each cell, and hatch the cells that were never visited."""
    cells = np.ma.masked_where(chart.updates.T == 0, values.T)
    origin = "upper" if len(chart.axes) > 1 and chart.axes[1].feature.downward else "lower"
    image = axes.imshow(cells, origin=origin, aspect="auto", interpolation="nearest", **style)
    axes.patch.set(hatch="////", edgecolor="#d0d0d0")
    axes.set_title(f"{chart.module}: {what}", loc="left", fontweight="bold", y=1)
    for side, axis in zip((axes.xaxis, axes.yaxis), [*chart.axes, None, None], strict=False):
        side.set_ticks(*_ticks(axis) if axis else ([], []))
        if axis:
            side.set_label_text(f"{axis.name} ({axis.feature.unit})" if axis.feature.unit else axis.name)
    return image


def _ticks(axis: Axis) -> tuple[list[float], list[str]]:
    """Mark the values of a feature that has a bin for each, and otherwise the edges between its bins."""
    feature, step = axis.feature, -(-axis.bins // _TICKS)
    if isinstance(axis.edges, range) and axis.edges.step == 1:
        places = range(0, axis.bins, 1 if feature.labels and axis.bins <= 12 else step)
        names = [
            feature.labels[i] if i < len(feature.labels) else str(axis.edges.start - 1 + i) for i in places
        ]
        return list(places), names
    step *= 1 + (max((len(f"{edge:.4g}") for edge in axis.edges), default=0) > 4)  # Long numbers need room.
    zero = np.flatnonzero(axis.cuts == 0)
    places = range(zero[0] % step if len(zero) else 0, len(axis.edges), step)
    return [i + 0.5 for i in places], [f"{axis.edges[i]:.4g}" for i in places]

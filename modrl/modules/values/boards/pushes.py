"""Why a board module prefers one action to another: their difference in value, split among its causes."""

from typing import NamedTuple

import numpy as np

from modrl.compiled.memory import SCRATCH
from modrl.modules.values.boards.cells import MARGIN
from modrl.modules.values.boards.rows import HEAD, NOWHERE, PATCH, tags_in, trace
from modrl.modules.values.boards.sight import Sight
from modrl.modules.values.boards.table import Table


class Pushes(NamedTuple):
    """Parts that add up to Q(action) - Q(other). One above 0 speaks for the action."""

    cells: np.ndarray
    """As [y, x]. What lies beyond the board's edge counts for the nearest cell."""
    features: dict[str, float]
    """For each ordinary feature."""
    rest: float
    """From the rows for the board as a whole, and for the last action."""
    player: tuple[int, int] | None
    """Its (y, x)."""


def find_pushes(
    sight: Sight, records: np.ndarray, table: Table, features: np.ndarray, action: int, other: int
) -> Pushes:
    """What a row names shares its part equally. A patch names its cells that are not empty."""
    key, origins = np.zeros(HEAD + sight.most_rows, np.int64), np.zeros((sight.most_rows, 2), np.int64)
    types = np.zeros(SCRATCH, np.int32)
    player = trace(records, features, key, origins, types)
    weights = table.look_up(tags_in(key))
    pitch, size, state = sight.shape[1], sight.shape[0] * sight.shape[1], sight.module.state
    around = [dy * pitch + dx for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    played = bool(records[0].played)
    totals = np.zeros(size + len(state))  # The features' origins count down from the end.
    parts = weights[:, action].astype(float) - weights[:, other]
    for part, (first, also) in zip(parts.tolist(), origins.tolist(), strict=False):
        named = [first] if also in (NOWHERE, PATCH) else [first, also]
        if also == PATCH:
            patch = (first + step for step in around)
            named = [cell for cell in patch if types[cell] and not (played and cell == player)] or named
        for origin in named:
            totals[origin] += part / len(named)
    rest, totals[NOWHERE] = float(totals[NOWHERE]), 0
    height, width = sight.layers.height, sight.layers.width
    ys, xs = np.indices(sight.shape) - MARGIN
    cells = np.zeros((height, width))
    np.add.at(cells, (ys.clip(0, height - 1), xs.clip(0, width - 1)), totals[:size].reshape(sight.shape))
    place = (player // pitch - MARGIN, player % pitch - MARGIN) if played else None
    return Pushes(cells, dict(zip(state, totals[size:][::-1].tolist(), strict=True)), rest, place)

"""A board module's Q-values, shared out among the cells that gave them."""

import numpy as np

from modrl.compiled.memory import SCRATCH
from modrl.modules.values.boards.cells import MARGIN
from modrl.modules.values.boards.rows import HEAD, NOWHERE, PATCH, tags_in, trace
from modrl.modules.values.boards.sight import Sight
from modrl.modules.values.boards.table import Table
from modrl.modules.values.contract import CellValues


def share_out(sight: Sight, records: np.ndarray, table: Table, features: np.ndarray) -> CellValues:
    """Split each active row equally among the cells that it names. `records` holds the sight's SIGHT.

    A patch names its cells that are not empty, but for the player's. What lies beyond the edge counts for the
    nearest cell. A row that names no cell counts for the player's, or with no player for all.
    """
    key, origins = np.zeros(HEAD + sight.most_rows, np.int64), np.zeros((sight.most_rows, 2), np.int64)
    types, played, pitch = np.zeros(SCRATCH, np.int32), bool(records[0].played), sight.shape[1]
    player = trace(records, features, key, origins, types)
    weights = table.look_up(tags_in(key))[:, : table.actions].astype(float)
    first, also = origins[: len(weights)].T

    around = np.add.outer([-pitch, 0, pitch], [-1, 0, 1]).reshape(-1)
    cells, patches = np.column_stack([first, also, first[:, None] + around]), also == PATCH
    named = np.zeros(cells.shape, bool)
    named[patches, 2:] = (types[cells[patches, 2:]] != 0) & (cells[patches, 2:] != player * played)
    named[:, 1] = ~patches & (also != NOWHERE)
    named[:, 0] = (first != NOWHERE) & ~named[:, 2:].any(axis=1)

    height, width, counts = sight.layers.height, sight.layers.width, named.sum(axis=1)
    q, rows = np.zeros((height, width, table.actions)), np.nonzero(named)[0]
    ys, xs = np.divmod(cells[named], pitch)
    places = (ys - MARGIN).clip(0, height - 1), (xs - MARGIN).clip(0, width - 1)
    np.add.at(q, places, weights[rows] / counts[rows, None])
    place, rest = (player // pitch - MARGIN, player % pitch - MARGIN), weights[counts == 0].sum(axis=0)
    q[place if played else ...] += rest if played else rest / (height * width)
    return CellValues(next(iter(sight.layers.boards)), q, place if played else None)

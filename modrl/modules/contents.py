"""Telling apart and naming the things on a board."""

import numpy as np

from modrl.board import Board


class Contents:
    """The kinds of thing that a board has shown. A cell of zeros is empty.

    If the first grid has several channels of 0 and 1, each channel is a kind. Otherwise each value of a whole
    cell is one.
    """

    def __init__(self, board: Board, first: np.ndarray) -> None:
        self.board = board
        self.by_channel = board.depth > 1 and not board.labels and bool(np.isin(first, (0, 1)).all())
        unnamed = isinstance(board.channels, int)
        names = [f"channel {name}" if unnamed else name for name in board.channel_names]
        self.names: list[str] = names if self.by_channel else []
        """Each kind's name, by its number."""
        self._numbers: dict[bytes, int] = {}

    def find(self, grid: np.ndarray) -> dict[int, np.ndarray]:
        """Return a mask of the cells that hold each kind, for those that are on this grid."""
        if self.by_channel:
            return {
                channel: grid[:, :, channel] != 0 for channel in np.flatnonzero(grid.any((0, 1))).tolist()
            }
        cells = np.ascontiguousarray(grid + 0.0).view(f"V{grid.itemsize * self.board.depth}")[:, :, 0]
        values, which = np.unique(cells, return_inverse=True)
        held = values.view(grid.dtype).reshape(len(values), -1)
        numbers = [(self._number(held[i]), i) for i in np.lexsort(held.T[::-1]).tolist()]
        return {number: which.reshape(cells.shape) == i for number, i in numbers if number is not None}

    def _number(self, cell: np.ndarray) -> int | None:
        if not cell.any():
            return None
        if (code := cell.tobytes()) not in self._numbers:
            self._numbers[code] = len(self.names)
            labels = self.board.labels
            self.names.append(
                ", ".join(labels[int(v)] if v in range(len(labels)) else f"{v:g}" for v in cell.tolist())
            )
        return self._numbers[code]

"""What each input, object and cell adds to a module's Q-values, found by changing one at a time."""

from dataclasses import dataclass

import numpy as np

from modrl.board import Board
from modrl.modules.agent import ModularAgent
from modrl.modules.probing import decisions, values_in
from modrl.modules.sight import Sight
from modrl.modules.values.contract import CellValues
from modrl.session import Session

SAMPLED_STEPS = 1000
_SECONDS = 1.0
_SAMPLED_NUMBERS = 4_000_000
TYPICAL = 8
"""How many typical values an input is compared with."""
_TRIED_NUMBERS, _FEWEST_TRIES = 400_000, 64
"""One explanation tries states with this many features in all. If more could be tried, the unusual win."""


@dataclass(frozen=True)
class Cause:
    """One input, or one object."""

    name: str
    """An input's name in the config, or an object's kind."""
    slot: int | None
    values: dict[str, float]
    """What the module sees of it, by the game's names."""
    q: np.ndarray
    """What it adds to each Q-value."""


@dataclass(frozen=True)
class Causes:
    """All that went into one copy's Q-values in one state."""

    inputs: list[Cause]
    objects: list[Cause]
    boards: list[CellValues]


def push(q: np.ndarray, action: int, rival: int) -> np.ndarray:
    """Return how much a cause, or each cell, favours one action over another, given what it adds to each."""
    return q[..., action] - q[..., rival]


class Usual:
    """What an agent's modules usually see, from a short stretch of its play on a session."""

    def __init__(self, agent: ModularAgent, session: Session) -> None:
        self.steps, copies, states, present = agent.steps, len(agent.design.copies), [], []
        steps = min(SAMPLED_STEPS, _SAMPLED_NUMBERS // len(session.features))
        for _ in decisions(agent, session, steps, _SECONDS):
            states.append(session.features.copy())
            present.append(agent.player.record.present[:copies] != 0)
        self.states, self.present = np.array(states), np.array(present)
        self._inputs: dict[Sight, np.ndarray] = {}
        self._cells: dict[str, np.ndarray] = {}

    def inputs(self, sight: Sight) -> np.ndarray:
        """Return the middles of TYPICAL equal shares of each input's values, as `[share, input]`."""
        if sight not in self._inputs:
            seen = sight.gather(self.states, self.present)
            seen = np.sort(seen if len(seen) else self.states[:, sight.columns[0]], axis=0)
            self._inputs[sight] = seen[(2 * np.arange(TYPICAL) + 1) * len(seen) // (2 * TYPICAL)]
        return self._inputs[sight]

    def cells(self, board: str, columns: np.ndarray) -> np.ndarray:
        """Return what each cell holds most often, as `[cell, channel]`, the shape of `columns`."""
        if board not in self._cells:
            codes, rows = _codes(self.states[:, columns]), np.arange(len(self.states))[:, None]
            order = codes.argsort(axis=0, kind="stable")
            changes = np.diff(np.take_along_axis(codes, order, 0), axis=0, prepend=np.nan) != 0
            longest = (rows - np.maximum.accumulate(rows * changes)).argmax(axis=0)
            self._cells[board] = self.states[order[longest, np.arange(len(columns)), None], columns]
        return self._cells[board]


def _codes(cells: np.ndarray) -> np.ndarray:
    """Return one number for each cell, which is the same for cells that hold the same."""
    return (cells * np.random.default_rng(0).uniform(1, 2, cells.shape[-1])).sum(axis=-1)


class Inquiry:
    """The question why one copy of a module has its Q-values in one state. `features` must not change."""

    def __init__(self, agent: ModularAgent, sight: Sight, copy: int, features: np.ndarray) -> None:
        self.model, self.game, self.sight, self.copy = agent.model, agent.game, sight, copy
        self.features, self.key = features, agent.player.key(copy).copy()
        self._most = max(_FEWEST_TRIES, _TRIED_NUMBERS // len(features))

    def causes(self, usual: Usual) -> Causes:
        names = list(self.game.all_features)
        objects = [cause for kind in self.sight.objects for cause in self._objects(kind, names)]
        return Causes(self._inputs(usual, names), objects, self._boards(usual))

    def _losses(self, features: np.ndarray, columns: np.ndarray, values: np.ndarray | float) -> np.ndarray:
        """Return what the Q-values lose when each row of `columns` in turn takes these values."""
        states = np.tile(features, (len(columns) + 1, 1))
        states[np.arange(len(columns))[:, None], columns] = values
        q = values_in(self.model, self.copy, states)[0]
        return q[-1] - q[:-1]

    def _inputs(self, usual: Usual, names: list[str]) -> list[Cause]:
        """Compare each input with its typical values, or if there are too many with its median."""
        columns, typical = self.sight.columns[self.copy - self.sight.copies.start], usual.inputs(self.sight)
        tried, now = np.arange(len(columns)), self.features[columns]
        if len(columns) * TYPICAL > self._most:
            oddness = np.abs((typical < now).sum(axis=0) - (typical > now).sum(axis=0))
            tried, typical = (
                np.sort(np.argsort(-oddness, kind="stable")[: self._most]),
                typical[[TYPICAL // 2]],
            )
        losses = self._losses(
            self.features, np.tile(columns[tried], len(typical))[:, None], typical[:, tried].reshape(-1, 1)
        )
        means = losses.reshape(len(typical), len(tried), losses.shape[1]).mean(axis=0)
        return [
            Cause(self.sight.inputs[i], None, {names[columns[i]]: now.item(i)}, q)
            for i, q in zip(tried.tolist(), means, strict=True)
        ]

    def _objects(self, kind: str, names: list[str]) -> list[Cause]:
        """Take away each object that the module sees. Those too far to be seen must not take its place."""
        columns, features = self.sight.objects[kind], self.features.copy()
        filled = np.flatnonzero(features[columns[:, 0]])
        seen = self._losses(features, columns[filled], 0).any(axis=1)
        features[columns[filled[~seen]]] = 0
        shown = self.sight.watched[columns[0]] & (np.arange(columns.shape[1]) > 1)  # Not id and distance.
        return [
            Cause(kind, slot, {names[column]: features.item(column) for column in columns[slot, shown]}, q)
            for slot, q in zip(
                filled[seen].tolist(), self._losses(features, columns[filled[seen]], 0), strict=True
            )
        ]

    def _boards(self, usual: Usual) -> list[CellValues]:
        entry = self.model.modules[self.copy]
        stated = self.model.stores[entry.store].cell_values(int(entry.number), self.key, self.features)
        known = {own.board: own for own in stated or ()}
        return [known.get(board) or self._cells(board, usual) for board in self.sight.boards]

    def _cells(self, board: str, usual: Usual) -> CellValues:
        """Compare each cell with what it holds most often. If there are too many, the rarest things win."""
        grid = self.sight.boards[board]
        columns = grid.reshape(-1, grid.shape[2])
        now, typical = self.features[columns], usual.cells(board, columns)
        _, things, counts = np.unique(_codes(now), return_inverse=True, return_counts=True)
        unusual = np.flatnonzero(((now != typical) & self.sight.watched[columns]).any(axis=1))
        tried = unusual[np.argsort(counts[things[unusual]], kind="stable")[: self._most]]
        q = np.zeros((len(columns), self.model.design.actions), np.float32)
        q[tried] = self._losses(self.features, columns[tried], typical[tried])
        player = _player_on(self.game.boards[board], self.features[grid])
        return CellValues(board, q.reshape(*grid.shape[:2], -1), player)


def _player_on(board: Board, grid: np.ndarray) -> tuple[int, int] | None:
    if not (mark := board.player_mark()):
        return None
    plane = grid[:, :, mark[0]]
    found = np.argwhere(plane != 0 if mark[1] is None else plane == mark[1]).tolist()
    return (found[0][0], found[0][1]) if len(found) == 1 else None

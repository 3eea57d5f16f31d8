"""What seeded random play tells of a board: where its player is, and whether that can go round in circles.

The player is what moves with the action, or what the board moves around.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from modrl.game import random_presses
from modrl.modules.values.boards.layers import Layers, Mark
from modrl.modules.values.boards.settings import Place
from modrl.rng import GlobalGenerators
from modrl.session import TRAIN, Session

STEPS, _EPISODE_STEPS, _MOST_NUMBERS = 3000, 200, 6_000_000
_STEADY = 0.9
"""The share of frames in which the player must show, with the same number of cells."""
_MOST_CELLS, _MOST_VALUES = 12, 64
_EVIDENT = 0.04
"""The least that a movement must tell of the action, in nats."""
_RETURNS, _LONG_AGO = 0.02, 25
"""The share of steps that must meet a board again, and the fewest steps later if the player moves."""
_BUMPS, _FRESH = 15, 0.8
_SHIFTS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]


@dataclass
class Play:
    frames: np.ndarray
    """As [step, channel, cell]."""
    actions: np.ndarray
    """The action that led to each frame, or -1 for an episode's first."""

    @cached_property
    def goes_on(self) -> np.ndarray:
        return np.roll(self.actions, -1) >= 0


class Track(NamedTuple):
    """Where some marks show."""

    marks: list[Mark]
    counts: np.ndarray
    first: np.ndarray
    """The first cell in each frame that has any."""


def random_play(layers: Layers) -> Play:
    game, columns = layers.game, np.array([layers.columns(c) for c in range(len(layers.channels))])
    steps = max(min(STEPS, _MOST_NUMBERS // columns.size), 300)
    presses, frames, starts = random_presses(game, steps), np.zeros((steps, *columns.shape), np.float32), []
    with GlobalGenerators(0), Session(game.rehearsal(), 0, TRAIN) as session:
        for step in range(steps):
            if not session.exchange.playing or session.exchange.length >= _EPISODE_STEPS:
                session.begin()
                starts.append(step)
            else:
                session.buttons[:] = presses[step]
                session.keep_legal(at_random=True)
                presses[step] = session.buttons
                session.step()
            frames[step] = session.features[columns]
    for column, button in zip(presses.T, game.buttons.values(), strict=True):
        if button.span:
            column[:] = column.view(np.float64) > np.median(column.view(np.float64))
    actions = np.unique(presses, axis=0, return_inverse=True)[1].reshape(-1)
    actions[starts] = -1
    return Play(frames, actions)


def find_player(play: Play, height: int, width: int) -> list[Mark] | Place | None:
    """Return the player's marks, or the cell where it stays unmarked, or None if there is no player."""
    tracks = [track for track in _tracks(play.frames) if _is_steady(track.counts)]
    scores = [_evidence(_moves(track, width), play.actions) for track in tracks]
    types = _types(play.frames)
    best = max(scores, default=0)
    if _evidence(_scrolls(types.reshape(-1, height, width)), play.actions) > max(_EVIDENT, best / 2):
        return _still_player(tracks, types, play.actions >= 0, height, width)
    return tracks[scores.index(best)].marks if best > _EVIDENT else None


def needs_footprints(play: Play, marks: list[Mark], width: int) -> bool:
    """Return whether play meets walls, or comes back to a board that it has seen in the episode.

    A real-time game may stand still for a few steps, or come round after many. Neither counts. If no player
    moves and episodes start alike, a new one would look like such a return to an agent that was not reset.
    """
    types, numbers = _types(play.frames), dict[tuple[int, bytes], int]()
    shown = np.zeros(types.shape, bool)
    for channel, value in marks:
        shown |= play.frames[:, channel] != 0 if value is None else play.frames[:, channel] == value
    track = Track(marks, shown.sum(axis=1), shown.argmax(axis=1))
    episodes, returned = np.cumsum(play.actions < 0).tolist(), np.zeros(len(types), bool)
    boards = np.array(
        [numbers.setdefault((e, t.tobytes()), len(numbers)) for e, t in zip(episodes, types, strict=True)]
    )
    moving, starts = bool(np.ptp(track.first)), types[play.actions < 0]
    if not moving and len(np.unique(starts, axis=0)) < _FRESH * len(starts):
        return False
    for lag in range(_LONG_AGO if moving else 1, 2 * _LONG_AGO):
        returned[lag:] |= boards[lag:] == boards[:-lag]
    return bool(np.mean(returned & play.goes_on) > _RETURNS) or _meets_walls(play, types, track, width)


def _meets_walls(play: Play, types: np.ndarray, track: Track, width: int) -> bool:
    """A wall is a type of cell that stops the player, from two sides or more, and lets the episode go on."""
    moves, sides = _moves(track, width), Counter[float]()
    actions, goes_on = play.actions, play.goes_on
    for action in np.unique(actions[actions >= 0]):
        steps = np.flatnonzero((actions == action) & goes_on)
        made = np.bincount(moves[steps], minlength=9) * (np.arange(9) != 4)
        if made.max() <= 0.8 * made.sum():
            continue
        ys, xs = (
            np.add(np.divmod(track.first[steps - 1], width), np.divmod(made.argmax(keepdims=True), 3)) - 1
        )
        inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < types.shape[1] // width)
        ahead, stopped = types[steps[inside] - 1, (ys * width + xs)[inside]], moves[steps[inside]] == 4
        kinds, times = np.unique(ahead, return_counts=True)
        stops = {kind: stopped[ahead == kind].mean() for kind in kinds[times >= _BUMPS]}
        if min(stops.values(), default=1) < 0.3:
            sides.update(kind for kind, share in stops.items() if share > 0.95)
    return max(sides.values(), default=0) > 1


def _types(frames: np.ndarray) -> np.ndarray:
    """Return one number for each cell of each frame, which is the same for cells that hold the same."""
    return sum(frames[:, c] * np.sqrt(np.pi + c) for c in range(frames.shape[1]))  # type: ignore[return-value]


def _tracks(frames: np.ndarray) -> Iterator[Track]:
    """Yield each mark, and then groups of them that take turns, as those of a player with a facing do."""
    single = []
    for channel in range(frames.shape[1]):
        values = np.unique(plane := frames[:, channel])[:_MOST_VALUES].tolist()
        plain = len([value for value in values if value]) == 1
        for value in values:
            shown = plane == value
            mark = channel, None if plain and value else value
            single.append(Track([mark], shown.sum(axis=1), shown.argmax(axis=1)))
        if not plain:
            single.append(Track([(channel, None)], (plane != 0).sum(axis=1), (plane != 0).argmax(axis=1)))
    turns = [track for track in single if track.counts.max() == 1 and not track.counts.all()]
    turns.sort(key=lambda track: -track.counts.sum())
    for group in turns:
        for other in turns:
            if not np.any(group.counts & other.counts):
                first = np.where(group.counts, group.first, other.first)
                group = Track(group.marks + other.marks, group.counts + other.counts, first)
        if len(group.marks) > 1 and group.counts.mean() > 0.99:
            yield group
    yield from single


def _is_steady(counts: np.ndarray) -> bool:
    usual = np.bincount(counts).argmax()
    return bool(0 < usual <= _MOST_CELLS and np.mean(counts == usual) >= _STEADY)


def _moves(track: Track, width: int) -> np.ndarray:
    """Return the direction in which a track came to each frame, as one of nine numbers."""
    dy, dx = (np.sign(np.diff(along, prepend=along[:1])) for along in np.divmod(track.first, width))
    return np.where((track.counts > 0) & (np.roll(track.counts, 1) > 0), 3 * dy + dx, 0) + 4


def _scrolls(types: np.ndarray) -> np.ndarray:
    """Return the direction in which the whole board came to each frame."""
    height, width = types.shape[1:]
    moves, inner = np.full(len(types), 4), types[1:, 1:-1, 1:-1]
    least = (inner != types[:-1, 1:-1, 1:-1]).sum(axis=(1, 2)) * 0.6
    for dy, dx in _SHIFTS:
        misfits = (inner != types[:-1, 1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx]).sum(axis=(1, 2))
        moves[1:][(misfits < least) & (least > 1.5)] = 3 * dy + dx + 4
        least = np.minimum(least, np.maximum(misfits, 1.6))
    return moves


def _evidence(moves: np.ndarray, actions: np.ndarray) -> float:
    """Return what a move tells of its action, given the last move, beyond what it tells of another step's."""
    steps = np.flatnonzero(actions >= 0)
    before, own = np.where(actions[steps - 1] >= 0, moves[steps - 1], 9), actions[steps]

    def doubt(taken: np.ndarray) -> float:
        return _entropy((taken * 10 + before) * 9 + moves[steps]) - _entropy(taken * 10 + before)

    return doubt(np.roll(own, len(own) // 2)) - doubt(own)


def _entropy(codes: np.ndarray) -> float:
    shares = np.unique(codes, return_counts=True)[1] / max(len(codes), 1)
    return float(-(shares * np.log(shares)).sum())


def _still_player(
    tracks: list[Track], types: np.ndarray, stepped: np.ndarray, height: int, width: int
) -> list[Mark] | Place:
    """On a board that scrolls, the player is the mark that moves least, or the cell that changes least."""
    changed = (types != np.roll(types, 1, axis=0))[stepped]
    lone = [track for track in tracks if track.counts.max() == 1 and track.counts.mean() > 0.99]
    moved = [(track.first != np.roll(track.first, 1))[stepped].sum() for track in lone]
    if lone and min(moved) < changed.any(axis=1).sum() / 2:
        return lone[int(np.argmin(moved))].marks
    changes = np.pad(changed.sum(axis=0).reshape(height, width), 1, mode="edge")
    around = sum(changes[1 + dy : height + 1 + dy, 1 + dx : width + 1 + dx] for dy, dx in _SHIFTS)
    ys, xs = np.indices((height, width))
    off_centre = np.hypot(ys - (height - 1) / 2, xs - (width - 1) / 2)
    stillness = (8 * changes[1:-1, 1:-1] + 20) / (around + 20)
    y, x = np.unravel_index(np.argmin(off_centre if stillness.min() > 0.3 else stillness), (height, width))
    return Place(x=int(x), y=int(y))

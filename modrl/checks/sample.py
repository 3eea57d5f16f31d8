"""A sample of play, and what it shows of each feature and signal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from modrl.game import RUNNING, BaseGame, Feature, random_presses
from modrl.modules.sampling import within
from modrl.session import TUNE, Session

SECONDS = 3.0
"""About the longest that one stage of a check plays a slow game."""
_MOST_NUMBERS = 10_000_000
"""A game with large boards is sampled for fewer steps."""


@dataclass
class Sample:
    """One row for each step: the features before it, its signals, and whether it ended an episode."""

    game: BaseGame
    steps: list[tuple[np.ndarray, np.ndarray, bool]] = field(default_factory=list)
    masked: int = 0
    """The number of steps that had a mask."""
    legal: list[np.ndarray] = field(default_factory=list)
    """For each button, whether each value was legal under some mask."""

    def play(self, decide: Callable[[Session], None] | None, first_episode: int, steps: int) -> None:
        """Add steps at random, or with `decide` making nine decisions in ten. A fault keeps those so far."""
        steps = min(steps, _MOST_NUMBERS // len(self.game.all_features))
        presses = random_presses(self.game, steps)
        with Session(self.game, 0, TUNE) as session:
            session.exchange.episode = first_episode
            for step in within(steps, SECONDS):
                if not session.exchange.playing:
                    session.begin()
                features, session.buttons[:] = session.features.copy(), presses[step]
                session.keep_legal(at_random=True)
                if decide and step % 10:
                    decide(session)
                self._note_mask(session)
                ended = session.step() != RUNNING
                self.steps.append((features, session.signals.copy(), ended))
        self.steps[-1] = (*self.steps[-1][:2], True)

    def _note_mask(self, session: Session) -> None:
        if session.mask.form[0]:
            now, self.masked = session.mask.by_button(), self.masked + 1
            self.legal = [old | new for old, new in zip(self.legal or now, now, strict=True)]

    def columns(self) -> "Columns":
        game = self.game
        features, signals = (
            dict(zip(names, np.reshape([step[i] for step in self.steps], (-1, len(names))).T, strict=True))
            for i, names in enumerate([list(game.all_features), game.all_signals])
        )
        return Columns(game, features, signals, np.array([step[2] for step in self.steps], bool))


@dataclass(frozen=True)
class Columns:
    """A sample by feature and by signal."""

    game: BaseGame
    features: dict[str, np.ndarray]
    signals: dict[str, np.ndarray]
    ends: np.ndarray

    def describe_features(self) -> Iterator[dict[str, Any]]:
        """A board's cells are taken together, and so are the filled slots of a kind of object."""
        game = self.game
        columns = {name: (feature, self.features[name]) for name, feature in game.ordinary_features.items()}
        for board, place in game.cells.items():
            cells = list(game.features)[place]
            seen = [end for name in cells for end in _span(self.features[name]) or ()]
            low, high = min(game.features[n].low for n in cells), max(game.features[n].high for n in cells)
            unit = f"a board of {' x '.join(map(str, game.boards[board].shape))}"
            columns[board] = Feature(low, high, game.features[cells[0]].whole, unit), np.array(seen)
        for kind, objects in self.game.objects.items():
            slots = [
                (f"{kind}{slot}", self.features[f"{kind}{slot}_id"] != 0) for slot in range(objects.slots)
            ]
            for name, feature in objects.features.items():
                parts = [self.features[f"{slot}_{name}"][filled] for slot, filled in slots]
                columns[f"{kind}_{name}"] = feature, np.concatenate(parts)
        for name, (feature, values) in columns.items():
            declared = {key: getattr(feature, key) for key in ("low", "high", "whole", "unit")}
            yield {"name": name, **declared, "observed": _span(values)}

    def describe_signals(self) -> Iterator[dict[str, Any]]:
        columns = {name: self.signals[name][None] for name in ["reward", *self.game.signals]}
        for kind, objects in self.game.objects.items():
            for name in objects.signals:
                slots = [self.signals[f"{kind}{slot}_{name}"] for slot in range(objects.slots)]
                columns[f"{kind}_{name}"] = np.array(slots)
        for name, values in columns.items():
            yield {"name": name, "fired": int(values.any(axis=0).sum()), "observed": _span(values)}


def _span(values: np.ndarray) -> list[float] | None:
    return [float(values.min()), float(values.max())] if values.size else None

"""The agent of the learner `q`."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from modrl.agent import Agent
from modrl.compiled import new_record
from modrl.compiled.links import Bound, direct
from modrl.config.reading import Config
from modrl.errors import InputError
from modrl.game import BaseGame
from modrl.modules import deciding, learning
from modrl.modules.ballot import LESSON, MAX_MODULES
from modrl.modules.brain import COUNTERS, TRAIL_LESSONS, TRAIL_ROWS
from modrl.modules.design import Design
from modrl.modules.storage import Storage
from modrl.rng import reseed
from modrl.session import TRAIN, Buffers, Session, new_exchanges

_AGENT_STREAM = 1 << 33
_LESSON_FIELDS = [name for name in LESSON.names or () if name != "row"]


class TabularAgent(Agent):
    """Q-learning modules behind a gate."""

    def __init__(self, config: Config, game: BaseGame, seed: int) -> None:
        self.design = design = Design(config, game)
        super().__init__(design.config, game, seed)
        self.storage = Storage(design)
        self.brain = brain = self.storage.brain
        reseed(brain.rng, _AGENT_STREAM, self.seed, 0)
        self._bookmark: dict[str, np.ndarray] | None = None
        self._bind_gate()

    def _bind_gate(self) -> None:
        gate, brain, numbers = self.design.gate, self.brain, self.design.gate_settings
        self._gate_settings = settings = new_record(np.dtype([(key, "f8") for key in numbers or ["_"]]))
        for key, value in numbers.items():
            settings[key] = value
        memory = [self.storage.memory] if gate.learn else []
        self._decide = Bound(gate.decide, brain.ballot, settings, brain.rng, *memory, returns=True)
        brain.decide, brain.settings_at = self._decide._address, settings.base.ctypes.data
        if gate.learn:
            self._learn = Bound(gate.learn, brain.ballot, settings, brain.lessons[0], *memory)
            brain.learn = self._learn._address

    @property
    def steps(self) -> int:
        return int(self.brain.steps)

    @property
    def updates(self) -> int:
        return int(self.brain.updates)

    @cached_property
    def sessions(self) -> list[Session]:
        session, brain = Session(self.game, self.seed, TRAIN), self.brain
        if not self.game.replayable:
            if self.design.learner.retries:
                raise InputError("learner.retries: this game's episodes cannot be replayed. Set it to 0.")
            brain.retry_before = 0
        if self._bookmark and not session.resume(self._bookmark):
            brain.lesson_count = brain.row_count = brain.pending = brain.pending_row = 0
        return [session]

    def learn(self, steps: int, updates: int | None = None) -> None:
        last_step, last_update = self.steps + steps, 2**62 if updates is None else self.updates + updates
        while True:
            self.storage.make_room(2 * int(self.brain.table_count))
            learning.learn(self.storage.brains, self.sessions[0].exchanges, last_step, last_update)
            if self.steps >= last_step or self.updates >= last_update:
                return

    @cached_property
    def _play(self) -> Callable[..., None]:
        return direct(deciding.play, self.storage.brains, new_exchanges(1), 0, 0)

    def decide(self, session: Buffers) -> None:
        self._play(self.storage.brains, session.exchanges, 0, 0)

    def play(self, session: Session, steps: int, until_episode: int) -> None:
        if steps > 0:
            self._play(self.storage.brains, session.exchanges, steps, until_episode)

    def mute(self, module: str, muted: bool = True) -> None:
        """Make a module abstain in play, or let it vote again. Training and saving are not affected."""
        for number, (copy, _) in enumerate(self.design.copies):
            if copy.name == module:
                self.brain.modules[number].muted = muted

    def diagnostics(self) -> dict[str, float]:
        """`split` is the share of training steps so far in which the buttons had different owners."""
        return {"split": float(self.brain.split / max(self.brain.sampled, 1))}

    def _edges(self) -> np.ndarray:
        """Describe every axis by its number of bins and its edges; a range needs only its first two."""
        axes = [axis for table in self.storage.tables for axis in table.axes]
        parts = [[a.bins, *(a.edges[:2] if isinstance(a.edges, range) else a.edges)] for a in axes]
        return np.array([number for part in parts for number in part], np.float64)

    def arrays(self) -> dict[str, np.ndarray]:
        brain = self.brain
        trail, lessons = brain.trail[: brain.row_count], brain.lessons[: brain.lesson_count]
        rows, tables = self.storage.export(trail)
        started = "sessions" in vars(self) or not self._bookmark
        bookmark = self.sessions[0].bookmark(ended=bool(brain.retry_before)) if started else self._bookmark
        return {
            **tables,
            "edges": self._edges(),
            **{name: np.array(brain[name]) for name in [*COUNTERS, "pending"]},
            "rng": np.array(brain.rng.item(), np.uint64),
            "trail": np.searchsorted(rows, trail),
            **{f"lesson/{name}": lessons[name].copy() for name in _LESSON_FIELDS},
            **{f"game/{name}": array for name, array in (bookmark or {}).items()},
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        brain = self.brain
        if not np.array_equal(arrays["edges"], self._edges()):
            raise InputError(
                "the ranges of the game's features have changed since this run was saved, and its bins with "
                "them. Restore the game, or train anew."
            )
        trail = self.storage.fill(dict(arrays))[arrays["trail"]]
        for name in [*COUNTERS, "pending"]:
            brain[name] = arrays[name]
        brain.rng = tuple(arrays["rng"])
        lessons = brain.lessons[: len(arrays["lesson/module"])]
        for name in _LESSON_FIELDS:
            lessons[name] = arrays[f"lesson/{name}"]
        brain.trail[: len(trail)] = trail
        self._bookmark = {name[5:]: array for name, array in arrays.items() if name.startswith("game/")}
        Session.check_bookmark(self.game, self._bookmark)
        rows = brain.modules[: brain.ballot.modules]["table_count"][lessons["module"]]
        if not (
            0 <= brain.pending <= len(lessons) <= min(TRAIL_LESSONS, brain.pending + MAX_MODULES)
            and rows.sum() == len(trail) <= TRAIL_ROWS
            and 0 <= brain.retry_before <= len(self._bookmark["presses"])
            and np.all(np.maximum(lessons["action"], lessons["chosen"]) < self.design.actions)
            and np.all((lessons["winner"] >= -1) & (lessons["winner"] < brain.ballot.modules))
        ):
            raise ValueError("the unfinished episode does not fit the modules")
        brain.lesson_count, brain.row_count, brain.pending_row = (
            len(lessons),
            len(trail),
            rows[: brain.pending].sum(),
        )

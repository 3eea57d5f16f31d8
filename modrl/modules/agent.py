"""The agent of the learner `q`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

import numpy as np

from modrl.agent import Agent
from modrl.compiled.links import direct
from modrl.config.reading import Config
from modrl.errors import GameError, RunError, unknown
from modrl.game import BaseGame
from modrl.modules import deciding, learning, reuse
from modrl.modules.design import Design
from modrl.modules.model import Model
from modrl.modules.player import Player
from modrl.modules.returns import LARGEST
from modrl.modules.trainer import Trainer
from modrl.modules.values.contract import Desk
from modrl.session import TRAIN, Buffers, Session, new_exchanges


class ModularAgent(Agent):
    """Q-learning modules behind a gate. `design` is for a caller that has built one from `config` itself."""

    def __init__(self, config: Config, game: BaseGame, seed: int, design: Design | None = None) -> None:
        super().__init__(config, game, seed)
        self.design = design or Design(config, game)
        self.model = Model(self.design, self.seed)
        self.trainer = Trainer(self.model, self.seed)
        self.config = self.design.config
        self._failure: RunError | None = None
        """What stopped a round of study halfway, and left values that must not be saved."""
        self._bookmark: dict[str, np.ndarray] | None = None
        self._witness = next((s.witness for s in self.model.studious.values() if s.witness), None)

    @classmethod
    def fresh(cls, config: Config, game: BaseGame, seed: int) -> Self:
        config, sources = reuse.resolve(config, game)
        agent = cls(config, game, seed)
        reuse.adopt(agent.model, sources)
        return agent

    @property
    def steps(self) -> int:
        return int(self.trainer.record["steps"])

    @property
    def updates(self) -> int:
        return int(self.trainer.record["updates"])

    @cached_property
    def sessions(self) -> list[Session]:
        session = Session(
            self.game.retrying() if self.design.learner.retries else self.game, self.seed, TRAIN
        )
        if self._witness:
            session.show_to(self._witness)
        if self._bookmark and not session.resume(self._bookmark):
            self.trainer.drop_trail()
            self.trainer.record.retry_before = 0
        return [session]

    @cached_property
    def explorer(self) -> Player:
        """The player of training."""
        return Player(self.model)

    @cached_property
    def _student(self) -> Player:
        return Player(self.model)

    def _desk(self, store: int) -> Desk:
        records = self.model.snapshot.records, self._student.records, self.trainer.records
        return Desk(*records, store, self.trainer.memory.arrays if self.trainer.memory else {})

    def _learn(self, steps: int, updates: int | None = None) -> None:
        if self._failure:
            raise self._failure
        limits = self.steps + steps, 2**62 if updates is None else self.updates + updates
        exchanges, explorer = self.sessions[0].exchanges, self.explorer
        explorer.ballot.masked = self.model.masks_met[0]
        studious = self.model.studious
        if self.trainer.memory:
            self.trainer.memory.take_in()
        if studious and not self.trainer.record.remember:
            self.trainer.link_memory()
            for number, store in studious.items():
                store.warm_up(self._desk(number))
        while True:
            if explorer.record["crowded"]:
                self.model.make_room()
                explorer.record.crowded = 0
            rounds = {n: (self.steps // store.period + 1) * store.period for n, store in studious.items()}
            records = self.model.snapshot.records, explorer.records, self.trainer.records, exchanges
            try:
                learning.learn(*records, min([limits[0], *rounds.values()]), limits[1])
            except learning.NotFinite:
                raise self._not_finite() from None
            for number, due in rounds.items():
                if self.steps == due:
                    self._study(number)
            if self.steps >= limits[0] or self.updates >= limits[1]:
                return

    def _study(self, store: int) -> None:
        try:
            if self.model.studious[store].study(self._desk(store)):
                self.model.make_room()
        except RunError as error:
            self._failure = error
            raise

    def _not_finite(self) -> GameError:
        """Name the cause of a reward or a target that is not finite."""
        module, slot = self.design.copies[self.trainer.record.faulty]
        signals = dict(zip(self.game.all_signals, self.sessions[0].signals.tolist(), strict=True))
        for name, weight in module.reward_terms(slot, signals):
            if not abs(weight * signals[name]) < LARGEST:
                value = f"{signals[name]:g}".replace("nan", "NaN")
                return GameError(
                    f"the signal {name} is {value}, and the module {module.name} cannot learn from that. "
                    "Fix the game, then resume the run."
                )
        return GameError(
            f"the Q-values of the module {module.name} have grown infinite or NaN. Lower its `alpha`, its "
            "`gamma` or the weights of its `reward`."
        )

    @property
    def player(self) -> Player:
        """This thread's player, whose ballot shows its last decision."""
        try:
            return self._threads.player
        except AttributeError:
            self._threads.player = Player(self.model)
            return self._threads.player

    @cached_property
    def _play(self) -> Callable[..., None]:
        return direct(deciding.play, self.model.snapshot.records, self.player.records, new_exchanges(1), 0, 0)

    def decide(self, session: Buffers) -> None:
        if self._witness and session.witness is not self._witness:
            session.show_to(self._witness)
        snapshot = self.model.snapshot
        self._play(snapshot.records, self.player.records, session.exchanges, 0, 0)

    def play(self, session: Session, steps: int, until_episode: int) -> None:
        if self._witness and session.witness is not self._witness:
            session.show_to(self._witness)
        if steps > 0:
            snapshot = self.model.snapshot
            self._play(snapshot.records, self.player.records, session.exchanges, steps, until_episode)

    def mute(self, module: str, muted: bool = True) -> None:
        names = [own.name for own, _ in self.design.copies]
        if module not in names:
            raise unknown("module", str(module), dict.fromkeys(names))
        self.model.muted[[name == module for name in names]] = bool(muted)

    @property
    def muted(self) -> set[str]:
        return {self.design.copies[copy][0].name for copy in np.flatnonzero(self.model.muted)}

    def used(self) -> tuple[list[str], list[str]]:
        """Return the features and the signals that any module reads, the arbiter included."""
        game, features, signals = self.game, set[str](), set[str]()
        for module, slot in self.design.copies:
            each = module.settings.each
            names = [*self.model.inputs[module], *([f"{each}_distance"] if each else [])]
            features.update(module.published(name, slot, game.all_features) for name in names)
            features.update(module.conditions(slot, game.all_features))
            signals.update(name for name, _ in module.reward_terms(slot, game.all_signals))
        return [n for n in game.all_features if n in features], [n for n in game.all_signals if n in signals]

    def diagnostics(self) -> dict[str, float]:
        """`split` is the share of training steps so far in which the buttons had different owners."""
        return {"split": float(self.trainer.record.split / max(self.trainer.record.sampled, 1))}

    def arrays(self) -> dict[str, np.ndarray]:
        if self._failure:
            raise RunError(f"this agent cannot be saved, because {self._failure}")
        bookmark = self._bookmark
        if "sessions" in vars(self) or not bookmark:
            bookmark = self.sessions[0].bookmark(ended=bool(self.trainer.record.retry_before))
        return self.trainer.save() | {f"game/{name}": array for name, array in bookmark.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.trainer.restore(arrays)
        self._bookmark = {name[5:]: array for name, array in arrays.items() if name.startswith("game/")}
        Session.check_bookmark(self.game, self._bookmark)
        if not 0 <= self.trainer.record.retry_before <= len(self._bookmark["presses"]):
            raise ValueError("the unfinished episode does not fit the modules")

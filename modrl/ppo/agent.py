"""The agent of the learners `ppo`, `ppo-aux` and `unreal`."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.agent import Agent
from modrl.compiled.links import Owner, direct
from modrl.compiled.vectors import padded
from modrl.config.reading import Config
from modrl.errors import GameError, InputError, RunError
from modrl.game import BaseGame
from modrl.interrupts import stop_requested
from modrl.masks import UNKNOWN
from modrl.nn.network import BLOCK, with_own_values
from modrl.nn.optimiser import Diverged
from modrl.ppo import auxiliary, playing, update
from modrl.ppo.actions import describe_buttons
from modrl.ppo.inputs import BadFeature, count_inputs, make_encoder, without_ids
from modrl.ppo.layout import Layout, count_weights, plan
from modrl.ppo.limits import check_size
from modrl.ppo.masks import link_masking, new_known, recall
from modrl.ppo.saving import Parts, gather, scatter
from modrl.ppo.schedule import schedule
from modrl.ppo.settings import Auxiliary, read_settings
from modrl.ppo.state import IS_CUT, LOSSES, REPLAY_TERMS, new_memory, new_states
from modrl.session import TRAIN, Buffers, Session, Told, new_exchanges
from modrl.settings import plain

_CALL_WORK = 300_000_000
"""Samples times weights in one call of a kernel: some 50 ms, after which Ctrl-C gets its turn."""


class PolicyAgent(Agent):
    """Alternates between playing a rollout and learning from it.

    The state records how far an update has got, so it can stop and be saved in the middle of one.
    A rollout's last step counts only once its update is done.
    """

    def __init__(self, config: Config, game: BaseGame, seed: int) -> None:
        self.settings = settings = read_settings(config, game)
        super().__init__(replace(config, learner=plain(settings)), game, seed)
        self._features = without_ids(game, settings.state or ())
        self.encoder = make_encoder(game, self._features, settings.one_hot or 0)
        self.buttons, choices = describe_buttons(game)
        inputs = count_inputs(self.encoder)
        shapes = plan(settings, inputs, len(game.buttons), choices)
        self._weight_count = count_weights(shapes)
        check_size(settings, game, inputs, choices, self._weight_count)
        self.layout = Layout(shapes)
        self.layout.initialise(settings, self.seed)
        self.memory = new_memory(settings, padded(inputs), len(game.buttons), choices)
        self.known = new_known(game, self._features, choices)
        self.states = new_states(settings, self.seed)
        self.state = self.states[0]
        self._owner, masking = Owner(), (self.layout.network, self.known, self.memory.barred)
        self._owner.link(self.state, "link_masking", partial(link_masking, self.state, Owner(), *masking))
        self._masks_met = self.known.used.data
        self._stages = schedule(settings)
        self._exchanges = new_exchanges(settings.envs)
        self._bookmarks: list[dict[str, np.ndarray]] = []
        self._failure: RunError | None = None
        self._players = threading.local()

    @property
    def steps(self) -> int:
        return int(self.state["collected"] - self.state["updating"])

    @property
    def updates(self) -> int:
        return int(self.state["updates"])

    @cached_property
    def sessions(self) -> list[Session]:
        envs, rows = self.settings.envs, len(self.memory.steps)
        sessions = [
            Session(self.game, self.seed, TRAIN + i, exchanges=self._exchanges[i : i + 1])
            for i in range(envs)
        ]
        for copy, bookmark in enumerate(self._bookmarks):
            if not sessions[copy].resume(bookmark):
                newest = self.state["collected"] - 1
                self.memory.steps["ending"][(newest - (newest - copy) % envs) % rows] = IS_CUT
        return sessions

    @cached_property
    def _kernels(self) -> dict[str, Callable[..., None]]:
        """Compile `collect`, and for each stage a function of its first unit and the one after its last."""
        assert self.sessions
        states, memory, network = self.states, self.memory, self.layout.network
        collecting = states, self._exchanges, network, self.encoder, self.buttons, memory, self.known
        learning = states, network, self.layout.optimiser, self.buttons, memory
        start_epoch = _bind(update.start_epoch, (states, memory))
        kernels: dict[str, Callable[..., None]] = {
            "collect": _bind(playing.collect, collecting, 0),
            "estimate": _bind(update.estimate, (states, network, memory), 0, 0),
            "start_epoch": lambda first, last: start_epoch(),
            "fit": _bind(update.fit, learning, 0, 0),
        }
        if isinstance(self.settings, Auxiliary):
            start_replay = partial(auxiliary.start_replay, self.settings, self.state, memory, self.layout)
            kernels["start_replay"] = lambda first, last: start_replay()
            kernels["replay"] = _bind(
                auxiliary.replay, (*learning, self.layout.anchor, np.zeros(BLOCK, np.int64)), 0, 0
            )
        return kernels

    def _learn(self, steps: int, updates: int | None = None) -> None:
        state, rollout, collect = self.state, self.settings.rollout, self._kernels["collect"]
        last_step, last_update = self.steps + steps, 2**62 if updates is None else self.updates + updates
        if self._failure:
            raise self._failure
        try:
            while (
                (left := last_step - self.steps) > 0 and self.updates < last_update and not stop_requested()
            ):
                if state["updating"]:
                    self._work(last_update - self.updates)
                else:
                    collect(min(left, rollout - int(state["collected"]) % rollout, self._fitting(8)))
        except BadFeature:
            self._failure = self._blame_game(self.sessions)
        except GameError as error:
            self._failure = error
        except Diverged as error:
            self._failure = RunError(
                f"training diverged at step {state['collected']:,}: {error}. Any earlier checkpoint is "
                "intact. Train anew with a lower learner.learning_rate."
            )
        if self._failure:
            raise self._failure

    def _fitting(self, samples: int) -> int:
        """Return how many units of so many samples one call may take."""
        return max(1, _CALL_WORK // (samples * self._weight_count))

    def _work(self, most: int) -> None:
        """Do up to `most` units of the update's current stage."""
        state, stages = self.state, self._stages
        stage, first = int(state["stage"]), int(state["position"])
        name, units, samples = stages[stage]
        last = min(units, first + most, first + self._fitting(samples))
        self._kernels[name](first, last)
        if last < units:
            state["position"] = last
        else:
            state["stage"], state["position"] = (stage + 1) % len(stages), 0
            state["updating"] = stage + 1 < len(stages)

    def _infinite_feature(self, sessions: Sequence[Buffers]) -> str:
        _, places = np.nonzero(~np.isfinite([session.features for session in sessions]))
        names = list(self.game.all_features)
        return next(names[place] for place in places if names[place] in self._features)

    def _blame_game(self, sessions: Sequence[Buffers]) -> GameError:
        return GameError(f"the feature {self._infinite_feature(sessions)} is NaN or infinite. Fix the game.")

    def _player(self) -> Callable[[np.ndarray, int, int], None]:
        """Return this thread's `playing.play`. It shares what is learned, and has activations of its own."""
        try:
            return self._players.play
        except AttributeError:
            fixed = self.states, with_own_values(self.layout.network, 1), self.encoder, self.buttons
            self._players.play = _bind(playing.play, fixed, self._exchanges[:1], 0, 0)
            return self._players.play

    @cached_property
    def _recall(self) -> Callable[[np.ndarray], None]:
        return _bind(recall, (self.known,), self._exchanges[:1])

    def decide(self, session: Buffers) -> None:
        if self._masks_met[0] and session.mask.form[0] == UNKNOWN:
            self._recall(session.exchanges)
        self.play(session, playing.DECIDE, 0)

    def play(self, session: Buffers, steps: int, until_episode: int) -> None:
        try:
            self._player()(session.exchanges, steps, until_episode)
        except BadFeature:
            if isinstance(session, Told):
                name = self._infinite_feature([session])
                raise InputError(f"the observation's {name} is NaN or infinite. Give a number.") from None
            raise self._blame_game([session]) from None

    def used(self) -> tuple[list[str], list[str]]:
        return self._features, ["reward"]

    def diagnostics(self) -> dict[str, float]:
        """Return the mean losses of the latest update."""
        state = self.state
        counts = dict.fromkeys(LOSSES, state["fitted"])
        counts |= {f"{term}_loss": state["replayed"] for term in REPLAY_TERMS if state[f"{term}_weight"]}
        return {name: float(state[name] / count) if count else np.nan for name, count in counts.items()}

    def arrays(self) -> dict[str, np.ndarray]:
        if self._failure:
            raise RunError(f"this agent cannot be saved, because {self._failure}")
        started = "sessions" in vars(self)
        bookmarks = [session.bookmark() for session in self.sessions] if started else self._bookmarks
        return gather(self._parts, bookmarks)

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._bookmarks = scatter(arrays, self._parts, self.game, self._stages)

    @property
    def _parts(self) -> Parts:
        return Parts(self.states, self.layout, self.encoder, self.buttons, self.memory, self.known)


def _bind(kernel: Callable[..., None], arguments: tuple[Any, ...], *later: Any) -> Callable[..., None]:
    """Compile a kernel and fix its first arguments. `later` are examples of the others."""
    return partial(direct(kernel, *arguments, *later), *arguments)

"""Asking a module for its Q-values in any states, and finding the states that an agent meets."""

from collections.abc import Iterator

import numpy as np

from modrl.agent import Agent
from modrl.compiled import kernel
from modrl.compiled.memory import part
from modrl.game import random_presses
from modrl.modules.ballot import ROW
from modrl.modules.model import Model
from modrl.modules.sampling import within
from modrl.modules.values import dispatch
from modrl.modules.values.contract import ABSTAINS
from modrl.rng import GlobalGenerators
from modrl.session import Buffers, Session

_FEWEST_EPISODES = 8
_SLIP = 50
"""One step in so many is random, so that an agent that goes in circles still meets other states."""


@kernel
def _fill_each(
    models: np.ndarray,
    copy: int,
    states: np.ndarray,
    key: np.ndarray,
    row: np.ndarray,
    q: np.ndarray,
    abstains: np.ndarray,
) -> None:
    stores, module, width = models[0].stores, models[0].modules[copy], states.shape[1]
    for i in range(len(states)):
        abstains[i] = dispatch.locate(stores, module, part(states, i * width, width), key, False) & ABSTAINS
        if dispatch.needs_completing(stores):
            dispatch.complete(stores, module, key, False)
        dispatch.fill(stores, module, key, row)
        for action in range(q.shape[1]):
            q[i, action] = row[action]


def state_of(session: Buffers) -> np.ndarray:
    """Copy all that a store's `locate` is given: the features, and the notes of any witness."""
    notes = session.witness.notes if session.witness else 0
    return session.exchange.features[: len(session.features) + notes].copy()


def values_in(model: Model, copy: int, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a copy's Q-values for each row of `states`, and whether its store has it abstain there."""
    snapshot, key = model.snapshot, np.zeros(model.modules[copy].words, np.int64)
    q, abstains = np.zeros((len(states), model.design.actions), np.float32), np.zeros(len(states), np.uint8)
    states = np.ascontiguousarray(states, np.float32)
    _fill_each(snapshot.records, copy, states, key, np.zeros(ROW, np.float32), q, abstains)
    return q, abstains != 0


def decisions(agent: Agent, session: Session, steps: int, seconds: float) -> Iterator[int]:
    """Play from a session's first episode on, and yield the number of each step once it is decided."""
    presses, episode = random_presses(session.game, steps), 0
    with GlobalGenerators(0):
        for step in within(steps, seconds):
            if not (step and session.exchange.playing) or session.exchange.length * _FEWEST_EPISODES >= steps:
                session.begin(episode)
                episode += 1
            agent.decide(session)
            yield step
            if step % _SLIP == _SLIP - 1:
                session.buttons[:] = presses[step]
                session.keep_legal(at_random=True)
            session.step()

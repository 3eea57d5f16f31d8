"""The small game on which gates and kinds of values are tried, and the tests that both must pass."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from modrl.board import Board
from modrl.compiled import Record, kernel
from modrl.config.reading import Config
from modrl.errors import InputError, RunError
from modrl.game import CLEARED, FAILED, RUNNING, Button, Feature, Game, Objects
from modrl.modules.agent import ModularAgent
from modrl.modules.design import Design
from modrl.rng import below
from modrl.session import Session
from modrl.usercode.faults import explained

STEPS = 3000
_LAST_CELL = 4
EDGE = 2
"""Jumping from here ends the episode."""


@kernel
def _reset(state: Record, rng: Record) -> None:
    state.x, state.coin = below(rng, 2), below(rng, _LAST_CELL)


@kernel
def _step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    if buttons.jump and state.x == EDGE:
        signals.fell += 1
        return FAILED
    state.x = max(0, state.x + buttons.move - 1)
    if state.x == state.coin:
        signals.coin[0].taken += 1
        state.coin = -1
    signals.reward += state.x == _LAST_CELL
    return CLEARED if state.x == _LAST_CELL else RUNNING


@kernel
def _observe(state: Record, features: Record) -> None:
    features.x, features.edge = state.x, 1 <= state.x <= EDGE
    for slot in range(2):
        coin, place = features.coin[slot], _LAST_CELL if slot else state.coin
        coin.id, coin.distance, coin.dx = (place >= 0) * (slot + 1), abs(place - state.x), place - state.x


@kernel
def _observe_with_board(state: Record, features: Record) -> None:
    _observe(state, features)
    for x in range(_LAST_CELL + 1):
        features.board[0, x] = 1 if x == state.x else 2 * (x == state.coin)


@kernel
def _legal(state: Record, flags: Record) -> None:
    flags.move[0], flags.move[1], flags.jump[1] = state.x > 0, state.x != 3, state.x != 1


GAME = Game(
    features={"x": Feature(0, _LAST_CELL, whole=True), "edge": Feature(0, 1, whole=True)},
    objects={"coin": Objects(2, {"dx": Feature(-_LAST_CELL - 1, _LAST_CELL, whole=True)}, ["taken"])},
    signals=["fell"],
    buttons={"move": Button(3), "jump": Button()},
    state=[("x", "i8"), ("coin", "i8")],
    reset=_reset,
    step=_step,
    observe=_observe,
    clears=True,
    max_steps=30,
)
MASKED_GAME = replace(GAME, legal=_legal)
# The first is often absent, and one copy of the second is often present but does not vote.
MODULES: dict[str, dict[str, Any]] = {
    "edge": {"state": ["x"], "reward": {"fell": -1}, "when": "edge"},
    "coin": {"each": "coin", "nearest": 1, "state": ["coin_dx"], "reward": {"coin_taken": 1}},
    "goal": {"state": ["x"]},
}


def with_board(game: Game) -> Game:
    return replace(
        game, boards={"board": Board(1, _LAST_CELL + 1, values=3, player=1)}, observe=_observe_with_board
    )


def new_agent(tables: Mapping[str, Any], game: Game = GAME, **stand_ins: Any) -> ModularAgent:
    """Return an agent for the trial game, with these tables of a config, and a `gate` or a `kind`."""
    config = Config(game="trial", **{"modules": MODULES, **tables})
    return ModularAgent(config, game, 0, Design(config, game, **stand_ins))


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise InputError(fault)


@contextmanager
def trying(what: str) -> Iterator[None]:
    """Raise any fault in the block as one InputError about `what`."""
    try:
        with explained():
            yield
    except (InputError, RunError) as error:
        raise InputError(f"{what} fails its check: {error}") from error


def differences(first: Mapping[str, np.ndarray], second: Mapping[str, np.ndarray]) -> list[str]:
    return sorted(
        name
        for name in first.keys() | second.keys()
        if name not in first or name not in second or not np.array_equal(first[name], second[name])
    )


def moments(agent: ModularAgent, steps: int = 200) -> Iterator[Session]:
    """Yield the game at many moments of random play."""
    random = np.random.default_rng(0)
    with Session(agent.game) as session:
        for _ in range(steps):
            if not session.exchange.playing:
                session.begin()
            yield session
            session.buttons[:] = random.integers(agent.design.sizes)
            session.keep_legal(at_random=True)
            session.step()


def check_training(make: Callable[[], ModularAgent], chance: str, state: str, play: str) -> ModularAgent:
    """Require that training repeats and resumes exactly, and that play changes nothing. Return the agent.

    The texts are the fixes for those three faults.
    """
    agent, twin, resumed = make(), make(), make()
    agent.learn(STEPS)
    saved = agent.arrays()
    for name, array in saved.items():
        require(
            isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and np.isfinite(array).all(),
            f"after training, the saved {name} is not an array of finite numbers. Store nothing else.",
        )
    kept = {name: array.copy() for name, array in saved.items()}
    twin.learn(STEPS)
    require(not differences(saved, twin.arrays()), f"one seed gave two different agents. {chance}")
    for session in moments(twin):
        twin.decide(session)
    changed = differences(saved, twin.arrays())
    require(not changed, f"playing changed the saved {', '.join(changed)}. {play}")
    agent.learn(STEPS)
    require(not differences(saved, kept), "training altered arrays that were saved before it. Save copies.")
    resumed.restore(kept)
    resumed.learn(STEPS)
    require(not differences(agent.arrays(), resumed.arrays()), f"a resumed run took another course. {state}")
    return agent

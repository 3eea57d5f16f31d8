"""Tests that any kind of values must pass."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from modrl.checks.trial import (
    EDGE,
    GAME,
    MASKED_GAME,
    MODULES,
    check_training,
    moments,
    new_agent,
    require,
    trying,
    with_board,
)
from modrl.compiled.vectors import padded
from modrl.game import Game
from modrl.modules.agent import ModularAgent
from modrl.modules.values.boards.store import Boards
from modrl.modules.values.contract import Module, Studious, Values
from modrl.modules.values.kinds import find_kind
from modrl.modules.values.tables.store import Tables

_UPDATES = 300
_STUDIED_STEPS = 6000


def check_values(
    kind: type[Values] | str,
    settings: Mapping[str, Any] | None = None,
    learner: Mapping[str, Any] | None = None,
) -> None:
    """Try a kind of values on a small game, and raise InputError, with the fix, if it breaks the contract.

    `kind` is a subclass of `Values`, or its name as a module's `values` takes it. `settings` are keys for
    each module, and `learner` keys of `[learner]`.
    """
    with trying("the kind of values"):
        kind = find_kind(kind, {}, "values")
        own = {"values": "tried", **(settings or {})}
        boards = issubclass(kind, Boards)  # Those need a board, and take no objects.
        modules = {name: table | own for name, table in MODULES.items() if not (boards and "each" in table)}

        def make(gate: str = "sum", game: Game = GAME, **more: Any) -> ModularAgent:
            tables, game = {"modules": modules, "gate": {"kind": gate}}, with_board(game) if boards else game
            return new_agent(tables | {"learner": {"gamma": 0.9, **more, **(learner or {})}}, game, kind=kind)

        agent = make()
        for features in {tuple(session.features) for session in moments(agent)}:
            for copy in range(len(agent.design.copies)):
                _Probe(agent, copy, np.array(features, np.float32)).check_reading()
        if issubclass(kind, Studious):
            _check_studying(make())
        else:
            for session in moments(make(), 1):
                for copy in range(len(agent.design.copies)):
                    _Probe(make(), copy, session.features).check_updating()
        replaying = partial(make, "w", replay=True, trace=0.5)
        for variant in make, replaying, partial(replaying, MASKED_GAME):
            check_training(
                variant,
                chance="Take all chance from the seed that the store is given.",
                state="Return from `learned` a view of everything that training changes.",
                play="Write to `data` only in `update`, and in `locate` while `learning`.",
            )


def _check_studying(agent: ModularAgent) -> None:
    """Require that rounds of study teach a module that jumping at the edge is worse than not jumping."""
    agent.learn(_STUDIED_STEPS)
    edge = next(session.features.copy() for session in moments(agent) if session.features[0] == EDGE)
    probe = _Probe(agent, 0, edge)
    walking, jumping = probe.values(key := probe.key()).reshape(2, -1)
    require(
        jumping.max() < walking.min(),
        f"after {_STUDIED_STEPS:,} steps, a module does not avoid the one button that costs it reward. Move "
        "its values toward the remembered steps' returns in `study`.",
    )
    require(
        probe.store.support(0, key) > 0,
        "`support` is 0 for a state that training met. Count, so that the window can tell what is untrained.",
    )


class _Probe:
    """Calls a store's functions from Python, for one copy of a module and one set of features."""

    def __init__(self, agent: ModularAgent, copy: int, features: np.ndarray) -> None:
        self.agent, self.store, self.copy, self.features = agent, agent.model.stores[-1], copy, features
        self.module: Module = agent.design.copies[copy][0]

    def key(self, features: np.ndarray | None = None, blank: int = 0, learning: bool = False) -> np.ndarray:
        key, store = np.full(self.store.key_length(self.module), blank, np.int64), self.store
        given = (self.features if features is None else features).copy()
        type(store).locate(store.data, self.copy, shown := given.copy(), key, learning)
        if isinstance(store, Studious) and store.ragged:
            key[key[1] :] = 0
        require(np.array_equal(given, shown), "`locate` wrote to the features. Write only the key.")
        return key

    def values(self, key: np.ndarray) -> np.ndarray:
        actions = self.agent.design.actions
        row = np.full(padded(actions), np.nan, np.float32)
        type(self.store).fill(
            self.store.data, self.copy, key.copy(), row if isinstance(self.store, Tables) else row[:actions]
        )
        return row[:actions]

    def check_reading(self) -> None:
        key, store = self.key(), self.store
        require(
            np.array_equal(key, self.key(blank=-1)),
            "the same features gave two different keys. Write every word of the key in `locate`.",
        )
        require(0 <= key[0] < store.places, f"a key's place is {key[0]}. Keep key[0] from 0 to `places` - 1.")
        require(
            np.isfinite(values := self.values(key)).all(),
            "`fill` left an action with no finite value. Write each entry of q, and add to none.",
        )
        others = self.features + 1
        others[store.columns(self.copy)] = self.features[store.columns(self.copy)]
        require(
            np.array_equal(key, self.key(others)),
            "a key depends on a feature that `inputs` does not name. Read only those at `columns(copy)`.",
        )
        self.key(self.features + 1)
        require(
            np.array_equal(values, self.values(key)),
            "a key's values changed when another state was located. Keep all that `fill` needs in the key.",
        )

    def check_updating(self) -> None:
        store, copies = self.store, self.agent.design.copies
        others = [
            _Probe(self.agent, copy, self.features)
            for copy, (m, _) in enumerate(copies)
            if m is not self.module
        ]
        before, key = [other.values(other.key()) for other in others], self.key(learning=True)
        start, support = self.values(key)[1], store.support(self.copy, key)
        target = np.float32(start + 1)
        for _ in range(_UPDATES):
            type(store).update(store.data, self.copy, key.copy(), 1, target)
        require(
            abs(self.values(key)[1] - target) < 0.5,
            f"{_UPDATES} updates toward {target:g} took a value from {start:g} to {self.values(key)[1]:g}. "
            "Move the given action's value toward the target in `update`.",
        )
        require(
            store.support(self.copy, key) > support,
            "`support` did not grow with updates. Count them, so that the window can tell what is untrained.",
        )
        require(
            all(
                np.array_equal(old, other.values(other.key()))
                for old, other in zip(before, others, strict=True)
            ),
            "updating one module changed another's values. Keep them apart by `plan.copies[copy]`.",
        )
        for copy, (module, _) in enumerate(copies):
            require(
                module is not self.module
                or np.array_equal(self.values(key), _Probe(self.agent, copy, self.features).values(key)),
                "the copies of one module have different values. Let them share, by `plan.copies[copy]`.",
            )

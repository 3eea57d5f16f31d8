"""Tests that any gate must pass."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from modrl.checks.trial import GAME, MASKED_GAME, check_training, moments, new_agent, require, trying
from modrl.modules.agent import ModularAgent
from modrl.modules.ballot import NOBODY, Gate
from modrl.modules.gates import find_gate
from modrl.modules.player import Player
from modrl.session import Session

_SHOWN = ["actions", "buttons", "modules", "arbiter", "tau", "epsilon", "values", "stride", "weight", "gamma"]


def check_gate(gate: Gate | str, settings: Mapping[str, float] | None = None) -> None:
    """Try a gate on a small game, with and without masks. Raise InputError if it breaks the contract.

    `gate` is a `Gate`, or its name as `gate.kind` takes it. `settings` are keys of `[gate]`.
    """
    with trying("the gate"):
        gate = find_gate(gate, {}) if isinstance(gate, str) else gate
        require(isinstance(gate, Gate), f"{gate!r:.80} is not a gate. Wrap it, as in modrl.Gate(decide).")
        learners: list[dict[str, Any]] = [{"epsilon": 0.3}, {"exploration": "softmax", "replay": True}]
        for game, learner in product([GAME, MASKED_GAME], learners):
            agent = check_training(
                partial(new_agent, {"learner": learner, "gate": dict(settings or {})}, game, gate=gate),
                chance="Take all chance from rng, as in modrl.uniform(rng), and none from np.random.",
                state="Keep all that lasts between steps in `memory`, and not in `settings` or the ballot.",
                play="Write to `memory` only in the gate's `learn`.",
            )
            for session in moments(agent, 50):
                _check_decision(agent, session)


def _check_decision(agent: ModularAgent, session: Session) -> None:
    player, design, draws = agent.player, agent.design, session.exchange.player_rng.item()
    ballot, copies = player.ballot, np.arange(len(design.copies))

    def decide() -> int:
        session.exchange.player_rng = draws
        agent.decide(session)
        return int(player.record.action)

    action, voters = decide(), ballot.voter[: ballot.count].tolist()
    fresh, present = Player(agent.model).ballot, player.record.present[copies] != 0
    altered = [name for name in _SHOWN if not np.array_equal(ballot[name], fresh[name])]
    legal = np.flatnonzero(session.mask.joint().ravel(order="F"))
    altered += ["legal"] * (not np.array_equal(np.flatnonzero(ballot.legal), legal))
    altered += ["choice"] * (not np.array_equal(ballot.choice[: ballot.choices], legal))
    for copy in copies[present].tolist():
        store, row = agent.model.stores[0], np.zeros_like(ballot.q[copy])
        store.fill(store.data, copy, player.key(copy), row)
        altered += ["q"] * (not np.array_equal(row[legal], ballot.q[copy, legal]))
    require(
        not altered,
        f"it wrote to ballot.{altered and altered[0]}, which learning also reads. Set only ballot.owner, "
        "and work in the spare row ballot.q[-1].",
    )
    named = {*ballot.owner[: ballot.buttons].tolist(), int(ballot.winner)} - {NOBODY}
    require(
        named <= set(voters),
        "it gave a button to a module that does not vote. Choose among ballot.voter[: ballot.count].",
    )
    for favourite in legal:
        ballot.q[copies[~present], : design.actions] = 1e6 * (np.arange(design.actions) == favourite)
        ballot.proposal[copies[~present]] = favourite
        require(
            decide() == action,
            "its action depends on an abstaining module or on an earlier step. Read only the modules in "
            "ballot.voter[: ballot.count].",
        )
        ballot.proposal[copies] = favourite
        require(decide() == action, "it reads ballot.proposal, but has proposals=False. Remove that.")

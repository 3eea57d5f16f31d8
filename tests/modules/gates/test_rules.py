from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import modrl
from modrl.modules.agent import ModularAgent
from modrl.rng import reseed
from modrl.session import Session


@cache
def panel(kind, weights=(1, 1, 1)):
    modules = {name: {"state": [], "weight": weight} for name, weight in zip("abc", weights, strict=True)}
    agent = modrl.train(toys.config(modules, gate={"kind": kind, "margin": 1}), steps=0)
    session = Session(agent.game)
    session.begin()
    return agent, session


def decide(kind, rows, weights=(1, 1, 1), seed=0):
    """Return the [right, jump] buttons and their owners, for three modules with these Q-rows."""
    agent, session = panel(kind, weights)
    agent.model.stores[0].rows[1:4, :4] = rows
    reseed(session.exchange.player_rng, 0, seed, 0)
    agent.decide(session)
    return session.buttons.tolist(), agent.player.ballot.owner[:2].tolist()


# The columns are: nothing, right, jump, both.
WANTS_JUMP, WANTS_RIGHT, WANTS_BOTH = [0, 0, 9, 8.5], [0, 5, 0, 4], [0, 0, 0, 1]


def test_takeover_obeys_the_first_module():
    assert decide("takeover", [WANTS_JUMP, WANTS_RIGHT, WANTS_BOTH]) == ([0, 1], [0, 0])


def test_priority_lets_two_modules_own_different_buttons():
    assert decide("priority", [WANTS_JUMP, WANTS_RIGHT, WANTS_RIGHT]) == ([1, 1], [1, 0])


def test_vote_counts_each_button_apart():
    assert decide("vote", [WANTS_JUMP, WANTS_RIGHT, WANTS_BOTH]) == ([1, 1], [1, 0])
    assert decide("vote", [WANTS_JUMP, WANTS_RIGHT, WANTS_BOTH], (3, 1, 1)) == ([0, 1], [0, 0])


def test_a_tied_vote_is_a_fair_and_repeatable_draw():
    rows = [WANTS_JUMP, WANTS_RIGHT, WANTS_BOTH]
    draws = [tuple(decide("vote", rows, (1, 1, 0), seed)[0]) for seed in [*range(800), *range(800)]]
    assert draws[:800] == draws[800:]
    assert sorted(Counter(draws[:800]).values()) == pytest.approx([200] * 4, abs=40)


def test_sum_gives_each_button_to_the_module_with_most_to_lose():
    # The sums are 0, 5, 9, 13.5. Flipping right costs -0.5, 4 and 1; flipping jump costs 8.5, -1 and 1.
    assert decide("sum", [WANTS_JUMP, WANTS_RIGHT, WANTS_BOTH]) == ([1, 1], [1, 0])


ROWS = arrays("f4", (3, 4), elements=st.integers(-20, 20))


@given(ROWS, st.integers(0, 99))
def test_sum_takes_a_largest_weighted_sum(rows, seed):
    (right, jump), _ = decide("sum", rows, (3, 1, 1), seed)
    sums = np.array([3, 1, 1]) @ rows
    assert sums[right + 2 * jump] == sums.max()


@given(st.sampled_from(["priority", "vote", "takeover"]), ROWS, st.integers(0, 99))
def test_each_button_is_as_its_owner_proposed(kind, rows, seed):
    buttons, owners = decide(kind, rows, seed=seed)
    proposals = panel(kind, (1, 1, 1))[0].player.ballot.proposal[:3]
    assert all(rows[module, proposal] == rows[module].max() for module, proposal in enumerate(proposals))
    assert buttons == [proposals[owner] >> button & 1 for button, owner in enumerate(owners)]


def test_softmax_draws_in_proportion_to_exp_q_over_tau():
    learner = {"exploration": "softmax", "tau": 2.0, "alpha": 1e-9}
    agent = modrl.train(toys.config({"a": {"state": []}}, learner=learner, options={"speed": 0}), steps=0)
    agent.model.stores[0].rows[1, :4] = 2 * np.log([1, 2, 3, 4])
    agent.learn(200_000)
    assert agent.arrays()["visits"][0] / 200_000 == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.004)


@pytest.mark.parametrize("exploration", ["epsilon", "softmax"])
def test_ties_among_many_actions_are_drawn_evenly(exploration):
    game = replace(toys.corridor(speed=0), buttons={"right": modrl.Button(3), "jump": modrl.Button(7)})
    config = toys.config({"a": {"state": []}}, learner={"exploration": exploration, "epsilon": 0.0})
    agent = ModularAgent(modrl.load_config(config), game, 0)
    agent.learn(210_000)
    assert agent.arrays()["visits"][0] == pytest.approx([10_000] * 21, rel=0.05)

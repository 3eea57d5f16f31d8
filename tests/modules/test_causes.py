"""The causes of a module's values, against ordinary decisions on altered features and against algebra."""

from collections import Counter

import numpy as np
import orchard
import pytest
from orchard import NAMES, decided_values

import modrl
from modrl.modules import causes
from modrl.modules.explain import Explainer
from modrl.session import Session

PICK, SHY, LOOK = range(3)


@pytest.fixture(scope="module")
def agent():
    return modrl.train(orchard.CONFIG)


def moments(agent, count=12):
    """Yield the features and the explanation of some decisions, with the states that count as usual."""
    explainer = Explainer(agent)
    with Session(agent.game, 5) as session:
        explainer.survey(session)
        for episode in range(count):
            session.begin(episode)
            agent.decide(session)
            yield session.features.copy(), explainer.explain(session), explainer._usual.states


def altered(features, **changes):
    features = features.copy()
    for name, value in changes.items():
        features[NAMES.index(name)] = value
    return features


def test_an_input_is_compared_with_eight_typical_values(agent):
    for features, explanation, usual in moments(agent):
        [opinion] = explanation.opinions[PICK]
        assert [cause.name for cause in opinion.causes.inputs] == ["x", "y", "wind"]
        for cause in opinion.causes.inputs:
            typical = np.sort(usual[:, NAMES.index(cause.name)])[62::125]
            others = [decided_values(agent, altered(features, **{cause.name: v}))[PICK] for v in typical]
            assert cause.q == pytest.approx(opinion.q - np.mean(others, axis=0), abs=1e-5)
            assert cause.q.any() and cause.values == {cause.name: features[NAMES.index(cause.name)]}


def test_an_object_is_compared_with_its_absence_and_no_farther_one_takes_its_place(agent):
    swarms = Counter()
    for features, explanation, _ in moments(agent, 20):
        [opinion], here = explanation.opinions[SHY], bool(features[NAMES.index("wasp0_id")])
        swarms[here] += 1
        assert (opinion.voting, opinion.abstains) == (here, not here)
        order = np.argsort([features[NAMES.index(f"wasp{i}_distance")] for i in range(orchard.WASPS)])
        assert [cause.slot for cause in opinion.causes.objects] == sorted(order[: 3 * here])
        near = altered(features, **{f"wasp{slot}_id": 0 for slot in order[3:]})
        for cause in opinion.causes.objects:
            without = decided_values(agent, altered(near, **{f"wasp{cause.slot}_id": 0}))[SHY]
            assert cause.q == pytest.approx(opinion.q - without, abs=1e-5)
            assert list(cause.values) == [f"wasp{cause.slot}_x", f"wasp{cause.slot}_y"]
    assert len(swarms) == 2


def test_a_cell_is_compared_with_what_it_holds_most_often(agent):
    cells = orchard.game.cells["board"]
    for features, explanation, usual in moments(agent, 3):
        [opinion] = explanation.opinions[LOOK]
        [board], grids = opinion.causes.boards, usual[:, cells].reshape(-1, orchard.HEIGHT, orchard.WIDTH, 3)
        assert board.player == (features[1], features[0]) and board.q.any()
        for y, x in np.ndindex(orchard.HEIGHT, orchard.WIDTH):
            other = features.copy()
            [(other[cells].reshape(grids.shape[1:])[y, x], _)] = Counter(
                map(tuple, grids[:, y, x])
            ).most_common(1)
            assert board.q[y, x] == pytest.approx(opinion.q - decided_values(agent, other)[LOOK], abs=1e-5)


def test_a_board_modules_cells_add_up_to_its_lead_with_its_memory_too():
    module = {"values": "board", "memory": 3, "state": ["season"]}
    agent = modrl.train({"game": "orchard:game", "modules": {"m": module}}, steps=3000)
    env, why = modrl.GameEnv(orchard.game), modrl.Why(agent)
    observation, _ = env.reset(seed=0)
    for _ in range(10):
        decision = why.act(observation)
        [reasons] = decision.modules
        lead = reasons.q[decision.chosen] - reasons.q[decision.rival]
        assert lead > 0 and reasons.cells["board"].sum() == pytest.approx(lead, abs=1e-4)
        assert reasons.inputs == {"season": 0}
        observation = env.step(decision.action)[0]


def test_past_the_limit_the_most_unusual_inputs_are_compared_with_their_medians(agent, monkeypatch):
    monkeypatch.setattr(causes, "_FEWEST_TRIES", 1)
    monkeypatch.setattr(causes, "_TRIED_NUMBERS", 0)
    for features, explanation, usual in moments(agent):
        [opinion], [look] = explanation.opinions[PICK], explanation.opinions[LOOK]
        [cause], typical = opinion.causes.inputs, np.sort(usual[:, :3], axis=0)[62::125]
        oddness = np.abs(np.sign(features[:3] - typical).sum(axis=0))
        column = NAMES.index(cause.name)
        assert oddness[column] == oddness.max()
        other = decided_values(agent, altered(features, **{cause.name: typical[4, column]}))[PICK]
        assert cause.q == pytest.approx(opinion.q - other, abs=1e-5)
        assert look.causes.boards[0].q.any(axis=2).sum() == 1


def test_the_rival_is_the_next_best_of_the_weighted_sum(agent):
    for _, explanation, _ in moments(agent):
        assert [explanation.action, explanation.rival] == np.argsort(-explanation.total)[:2].tolist()


def test_a_linear_modules_pushes_are_its_weights_times_the_distance_from_typical():
    module = {"values": "linear:Linear", "each": "pear", "state": ["season", "wind", "pear_dx"]}
    agent = modrl.train({"game": "orchard:game", "modules": {"m": module}}, steps=0)
    agent.model.stores[1].data.weights[0] = [[0, 5, 0, 0], [9, 1, 2, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    env = modrl.GameEnv(orchard.game)
    observation, info = env.reset(seed=1)
    decision = modrl.Why(agent).act(observation, info)
    [reasons], wind = decision.modules, observation["features"][2]
    assert (decision.chosen, decision.rival, reasons.module, reasons.slot) == (1, 0, "m", 0)
    assert reasons.q == pytest.approx([10, 11 + 2 * wind, 0, 0])
    assert reasons.inputs == pytest.approx({"season": 0, "wind": 2 * (wind - 0.5), "pear_dx": 0}, abs=0.06)
    assert list(reasons.values) == ["season", "wind", "pear0_dx"]


def test_why_acts_as_the_agent_does_and_changes_nothing(agent):
    env, why, before, plays = modrl.GameEnv(orchard.game), modrl.Why(agent), agent.arrays(), [[], []]
    for explained, actions in enumerate(plays):
        agent.reset(seed=3)
        observation, _ = env.reset(seed=3)
        for _ in range(10):
            action = (decision := why.act(observation)).action if explained else agent.act(observation)
            actions.append(np.ravel(action).item())
            observation = env.step(action)[0]
    assert plays[0] == plays[1] and why.actions[decision.chosen] == orchard.MOVES[plays[0][-1]]
    pick, _, look, near = decision.modules
    assert (list(pick.objects), look.cells["board"].shape) == (["pear0"], (orchard.HEIGHT, orchard.WIDTH))
    assert list(near.inputs) == ["pear_dx"]
    assert all(np.array_equal(array, before[name]) for name, array in agent.arrays().items())


def test_an_illegal_action_is_no_rival(agent):
    observation, why = modrl.GameEnv(orchard.game).reset(seed=0)[0], modrl.Why(agent)
    two, one = (why.act(observation, np.array(mask)) for mask in ([1, 0, 0, 1], [0, 0, 1, 0]))
    assert {two.chosen, two.rival} == {0, 3} and np.isnan(two.modules[PICK].q[1:3]).all()
    assert (one.chosen, one.rival, set(one.modules[PICK].inputs.values())) == (2, None, {0})


def test_an_agent_without_modules_is_refused():
    agent = modrl.train({"game": "CartPole-v1", "learner": {"kind": "ppo"}}, steps=0)
    with pytest.raises(modrl.InputError, match="no modules to explain"):
        modrl.Why(agent)

"""Networks against plain NumPy, and against values that can be worked out on paper."""

import numpy as np
import pytest
import toys

import modrl
from modrl import CLEARED, FAILED, RUNNING, Button, Feature, Game, Objects
from modrl.catalog import make_agent
from modrl.config.reading import Config
from modrl.game import CUT
from modrl.modules.agent import ModularAgent
from modrl.modules.memory import NO_STEP
from modrl.modules.values.networks import inputs
from modrl.rng import below, uniform
from modrl.session import Buffers, Session


@modrl.kernel
def _scatter(state, rng):
    state.x, state.kind, state.flag = uniform(rng), below(rng, 40), below(rng, 2)
    for slot in range(4):
        state.at[slot] = 4 * uniform(rng) - 2 if below(rng, 3) else 9


@modrl.kernel
def _drift(state, buttons, signals, rng):
    signals.reward += state.x * buttons.move
    signals.rock[below(rng, 4)].hit += buttons.move == 0
    _scatter(state, rng)
    return FAILED if below(rng, 12) == 0 else RUNNING


@modrl.kernel
def _show(state, features):
    features.x, features.kind, features.flag = state.x, state.kind, state.flag
    for slot in range(4):
        rock = features.rock[slot]
        rock.id, rock.distance, rock.dx = state.at[slot] < 9, abs(state.at[slot]), state.at[slot]


ROCKS = Game(
    features={"x": Feature(0, 1), "kind": Feature(0, 39, whole=True), "flag": Feature(0, 1, whole=True)},
    objects={"rock": Objects(4, {"dx": Feature(-9, 9)}, ["hit"])},
    buttons={"move": Button(3)},
    state=[("x", "f8"), ("kind", "i8"), ("flag", "i8"), ("at", "f8", (4,))],
    reset=_scatter,
    step=_drift,
    observe=_show,
    max_steps=9,
)
BRIEF = {"sequences": 8, "sequence_steps": 16}


def trained(modules, steps=1300, game=ROCKS, **learner):
    modules = {name: {"values": "network"} | module for name, module in modules.items()}
    agent = ModularAgent(Config(game="trial", steps=steps, modules=modules, learner=BRIEF | learner), game, 1)
    agent.learn(steps)
    return agent, agent.model.stores[1]


def first_layer_inputs(part, values):
    """One row of the matrix that the sparse layer stands for."""
    row = []
    for one, feature, x in zip(part.inputs, part.features, values, strict=True):
        count = inputs.knot_count(feature)
        knots = feature.low + np.arange(count) if count > 16 else inputs.knots_of(one)
        shares = [np.interp(x, knots, np.eye(count)[k][: len(knots)]) for k in range(count)]
        silent = feature.whole and feature.high == 1 and x == 0
        row += [0] * (1 + count) if silent else [np.clip((x - one["mean"]) * one["scale"], -8, 8), *shares]
    return np.array(row, np.float64)


def outputs(part, weights, x, actions=3):
    for layer in range(len(part.layers) - 1, -1, -1):
        matrix = part.matrix(weights, layer).astype(np.float64)
        x = x @ matrix[:-1] + matrix[-1]
        if layer:
            x = np.maximum((x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5), 0)
    return x[..., :actions] + x[..., [actions]]


def remembered_q(agent, store, number, row, weights=None):
    """A module's Q-values for a row of the memory, in the networks' own units."""
    entry, total = agent.model.modules[number], np.zeros(3)
    floats = agent.trainer.memory.keys[[row], entry.first_word + 1 :][:, : entry.words - 1].copy().view("f4")
    for part in store.parts[store.plan.modules[number]]:
        for values in part.gather(floats):
            total += outputs(part, (weights or {}).get(part, part.average), first_layer_inputs(part, values))
    return total


@pytest.mark.parametrize("hidden", [[32, 32], [40, 8, 16]])
def test_the_values_are_a_sum_over_the_player_and_the_nearest_objects(hidden):
    agent, store = trained({"m": {"nearest": 2, "within": 1.5, "hidden": hidden}})
    [(own, rocks)], counts = store.parts.values(), set()
    with Session(ROCKS) as session:
        for episode in range(60):
            session.begin(episode)
            agent.decide(session)
            player = session.features[:3]
            near = sorted((at for at in session.state.at if abs(at) <= 1.5), key=abs)[:2]
            expected = outputs(own, own.average, first_layer_inputs(own, player))
            for at in near:
                expected += outputs(rocks, rocks.average, first_layer_inputs(rocks, [*player, at]))
            assert agent.player.ballot.q[0, :3] == pytest.approx(expected * store.modules["scale"], abs=1e-4)
            counts.add(len(near))
    assert counts == {0, 1, 2}


def one_more_round(modules, **learner):
    """Study a single sequence in one minibatch, and leave the weights as they were."""
    agent, store = trained(modules, 2048, sequences=1, sequence_steps=40, minibatch=40, **learner)
    before = {
        part: (part.weights.copy(), part.average.copy()) for own in store.parts.values() for part in own
    }
    store.tutor.learn_round(agent._desk(1))
    for part, (weights, average) in before.items():
        part.weights[:], part.average[:] = weights, average
    return agent, store, store.tutor.work["rows"][: store.tutor.study.count]


TWO = {
    "gain": {"state": ["x", "flag"], "gamma": 0.9},
    "avoid": {"each": "rock", "reward": {"rock_hit": -2}, "weight": 0.5, "gamma": 0.8},
}


def test_the_targets_are_lambda_returns_of_the_gates_action_with_a_wider_gap():
    agent, store, rows = one_more_round(TWO, trace=0.7, gap=0.6, failure_cost=0, epsilon=0.5, hold=1)
    memory, scale, seen = agent.trainer.memory.arrays, store.modules["scale"][0], set()
    q = {r: scale * np.array([remembered_q(agent, store, n, r) for n in (0, 1)]) for r in {*rows, *rows + 1}}
    greedy = {r: (q[r][0] + 0.5 * q[r][1] * (memory["steps"][r]["voters"] == 2)).argmax() for r in q}
    returns = {}
    for i, row in enumerate(rows):  # They run backward.
        step, after = memory["steps"][row], memory["steps"][row + 1]
        ahead = q[row + 1][:, greedy[row + 1]]
        traced = row + 1 in returns and after["action"] in (after["chosen"], greedy[row + 1])
        ahead = 0.3 * ahead + 0.7 * returns[row + 1] if traced else ahead
        returns[row] = memory["rewards"][row] + np.array([0.9, 0.8]) * ahead * (step["status"] != FAILED)
        expected = returns[row] - 0.6 * (q[row][:, greedy[row]] - q[row][:, step["action"]])
        assert store.tutor.work["targets"][2 * i : 2 * i + 2] == pytest.approx(expected / scale, abs=1e-3)
        assert memory["rewards"][row, 1] == -2 * (step["action"] == 0)
        seen |= {("status", step["status"]), ("traced", traced)}
    assert seen == {("status", s) for s in (RUNNING, CUT, FAILED)} | {("traced", True), ("traced", False)}
    assert NO_STEP not in memory["steps"]["status"][rows]


def test_the_gradients_are_those_of_the_modules_own_errors_and_their_summed_error():
    agent, store, rows = one_more_round(TWO, joint=0.8)
    actions = agent.trainer.memory.arrays["steps"]["action"][rows]
    targets = store.tutor.work["targets"][: 2 * len(rows)].reshape(-1, 2)
    live = {part: part.weights.astype(np.float64) for own in store.parts.values() for part in own}

    def loss():
        q = [
            [remembered_q(agent, store, n, r, live)[a] for n in (0, 1)]
            for r, a in zip(rows, actions, strict=True)
        ]
        errors = q - targets
        return (0.2 * (errors**2).sum() + 0.8 * ((errors @ [1, 0.5]) ** 2).sum()) / 2 / len(rows)

    random, start = np.random.default_rng(0), loss()
    for part, weights in live.items():
        for layer in range(3):
            direction = np.zeros_like(weights)
            part.matrix(direction, layer)[:] = random.normal(size=part.matrix(direction, layer).shape)
            weights += 1e-7 * direction
            assert (loss() - start) / 1e-7 == pytest.approx(
                part.work["gradients"] @ direction, rel=0.01, abs=1e-4
            )
            weights -= 1e-7 * direction


@pytest.mark.parametrize("seed", range(5))
def test_fitting_the_inputs_again_keeps_the_first_layer_at_each_new_knot(seed):
    _, store = trained({"m": {"state": ["x"]}})
    [(part,)], random = store.parts.values(), np.random.default_rng(seed)
    old, matrix = part.inputs.copy(), part.matrix(part.weights, -1)[:-1].copy()
    part.refit(random.normal(random.normal(), random.uniform(0.1, 0.5), (500, 1)).astype("f4"))
    knots = inputs.knots_of(part.inputs[0])
    after = [first_layer_inputs(part, [x]) @ part.matrix(part.weights, -1)[:-1] for x in knots]
    assert not np.array_equal(knots, inputs.knots_of(old[0]))
    part.inputs[:] = old
    assert np.array(after) == pytest.approx(
        np.array([first_layer_inputs(part, [x]) @ matrix for x in knots]), abs=1e-4
    )


def corridor(prize=1.0, steps=8000, **learner):
    modules = {"walk": {"values": "network", "state": ["place"]}}
    learner = {"gamma": 0.9, "sequences": 32, "failure_cost": 0, "weight_decay": 0.03} | learner
    return modrl.train(toys.config(modules, learner=learner, options={"prize": prize}), steps=steps)


@pytest.mark.parametrize(("gap", "widened"), [(0, 1), (0.5, 2)])
def test_it_learns_the_corridors_values(gap, widened):
    agent = corridor(gap=gap, epsilon=0.5, hold=1, trace=0, steps=20_000)
    for x in range(4):
        agent.act(np.array([x, x / 4, x < 2, 1000 * x, *[1, 1, 0] * 3], "f4"))
        best = 0.9 ** (3 - x)
        true = np.array([0.9 * best, best, *([0, 0] if x == 2 else [0.9 * best, best])])
        assert agent.player.ballot.q[0, :4] == pytest.approx(best - widened * (best - true), abs=0.03)


def test_the_size_of_the_rewards_makes_no_difference():
    small, large = (corridor(prize).arrays() for prize in (2.0**-20, 2.0**20))
    assert np.array_equal(small["values1/0/0/average"], large["values1/0/0/average"])
    assert large["values1/learned/scale"] == 2.0**40 * small["values1/learned/scale"]


def test_a_random_action_is_held_for_n_steps_with_a_chance_of_one_over_n_squared():
    learner = {"epsilon": 1, "hold": 4, "round_steps": 10_000, "sequences": 1}
    config = toys.config({"m": {"values": "network", "state": []}}, learner=learner)
    agent = make_agent(modrl.load_config(config, {"options": {"speed": 0, "max_steps": 10**6}}))
    starts = []
    for _ in range(8000):
        fresh = agent.trainer.record.held == 0
        agent.learn(1)
        starts += [agent.trainer.record.held + 1] * int(fresh)
    odds = 1 / np.arange(1, 5) ** 2
    assert np.bincount(starts)[1:] / len(starts) == pytest.approx(odds / odds.sum(), abs=0.02)


@modrl.kernel
def _start(state, rng):
    state.x, state.trap = 0, 0


@modrl.kernel
def _dash(state, buttons, signals, rng):
    """Dashing earns 2, and walking 1. A dash over a trap is fatal one time in four."""
    if buttons.dash and state.trap and below(rng, 4) == 0:
        signals.hit += 1
        return FAILED
    signals.gem += 1 + buttons.dash
    state.trap = below(rng, 4) == 0
    return RUNNING


@modrl.kernel
def _lock(state, buttons, signals, rng):
    """Only one of two presses leads on, and the other goes back to the start."""
    state.x = state.x + 1 if buttons.dash == (0x2D36 >> state.x & 1) else 0
    signals.reward += state.x == 14
    return CLEARED if state.x == 14 else RUNNING


@modrl.kernel
def _look(state, features):
    features.x, features.trap = state.x, state.trap


def path(step):
    return Game(
        features={"x": Feature(0, 14, whole=True), "trap": Feature(0, 1, whole=True)},
        signals=["hit", "gem"],
        buttons={"dash": Button()},
        state=[("x", "i8"), ("trap", "i8")],
        reset=_start,
        step=step,
        observe=_look,
        max_steps=100,
    )


@pytest.mark.parametrize(("joint", "over_a_trap"), [(0, 1), (0.8, 0)])
def test_the_summed_error_makes_a_module_fear_what_another_would_lose(joint, over_a_trap):
    modules = {
        "avoid": {"state": ["trap"], "reward": {"hit": -1}},
        "collect": {"state": [], "reward": {"gem": 1}},
    }
    agent, _ = trained(modules, 30_000, path(_dash), gamma=0.7, joint=joint, failure_cost=0, sequences=32)
    buffers = Buffers(agent.game)
    for trap, dash in (0, 1), (1, over_a_trap):
        buffers.features[:] = 0, trap
        agent.decide(buffers)
        assert buffers.buttons[0] == dash


def test_curiosity_opens_a_lock_that_chance_does_not():
    for curiosity, opened in (0, 0), (None, 1):
        given = {} if curiosity is None else {"curiosity": curiosity}
        agent, _ = trained({"m": {"state": ["x"]}}, 40_000, path(_lock), sequences=64, **given)
        assert modrl.evaluate(agent, 1).return_mean == opened

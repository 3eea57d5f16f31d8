import numpy as np
import pytest
import toys

import modrl
from modrl.catalog import make_agent
from modrl.modules.agent import ModularAgent
from modrl.session import Session

STAY, RIGHT, JUMP, LEAP = range(4)


def table(agent, number=0, name="q"):
    """One table of the agent as a dense array."""
    saved = agent.arrays()
    dense = np.zeros((agent.model.stores[0].tables[number].states, 4))
    mine = saved["table"] == number
    dense[saved["state"][mine]] = saved[name][mine]
    return dense


def episodes(agent, steps):
    """Train step by step, and yield each finished episode as (x, action, reward, next x, status) tuples."""
    session, episode = agent.sessions[0], []
    for _ in range(steps):
        agent.learn(1)
        action, x = int(session.buttons @ [1, 2]), int(session.state.x)
        before = episode[-1][3] if episode else 0
        episode.append((before, action, session.signals[0], x, int(session.exchange.status)))
        if not session.exchange.playing:
            yield episode
            episode = []


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("halving", [0, 5])
def test_one_module_is_textbook_q_learning(replay, halving):
    learner = {"alpha": 0.5, "alpha_halving": halving, "alpha_min": 0.1, "gamma": 0.9, "epsilon": 0.6}
    config = toys.config(learner=learner | {"replay": replay}, options={"max_steps": 9})
    agent, q, visits = make_agent(modrl.load_config(config)), np.zeros((5, 4)), np.zeros((5, 4))
    endings = set()
    for episode in episodes(agent, 600):
        for x, action, reward, following, status in episode + (episode[::-1] if replay else []):
            ahead = q[following].max() if status in (modrl.RUNNING, modrl.CUT) else 0
            alpha = max(0.5 / (1 + visits[x, action] / halving), 0.1) if halving else 0.5
            q[x, action] += alpha * (reward + 0.9 * ahead - q[x, action])
            visits[x, action] += 1
        endings.add(episode[-1][-1])
        assert table(agent) == pytest.approx(q, abs=1e-5)
        assert agent.updates == visits.sum()
    assert endings == {modrl.CLEARED, modrl.CUT, modrl.FAILED}


def test_a_full_trace_carries_the_discounted_return_back_in_one_episode():
    learner = {"alpha": 0.5, "gamma": 0.5, "epsilon": 0.0, "replay": True, "online": False, "trace": 1.0}
    agent = make_agent(modrl.load_config(toys.config(learner=learner | {"bootstrap": "taken"})))
    for episode in episodes(agent, 500):
        if episode[-1][-1] == modrl.CLEARED:
            break
    q = np.zeros((5, 4))
    for age, (x, action, *_) in enumerate(reversed(episode)):
        q[x, action] += 0.5 * (0.5**age - q[x, action])
    assert table(agent) == pytest.approx(q)
    assert q[0].any()


def test_a_time_limit_is_not_an_ending():
    modules = {"walk": {"state": ["x"], "reward": {"wage": 1}}}
    config = toys.config(
        modules, options={"speed": 0, "max_steps": 3}, learner={"gamma": 0.9, "epsilon": 1.0}
    )
    assert table(modrl.train(config, steps=20_000))[0] == pytest.approx(1 / (1 - 0.9), abs=1e-3)


EXACT = {"alpha": 0.5, "gamma": 0.5, "epsilon": 1.0}


def test_values_reach_the_optimum_and_no_update_crosses_an_episodes_end():
    q = table(modrl.train(toys.config(learner=EXACT), steps=20_000))
    assert q[:4, RIGHT].tolist() == pytest.approx([0.125, 0.25, 0.5, 1], abs=1e-5)
    assert q[2, JUMP] == q[2, LEAP] == 0
    assert not q[4].any()


@pytest.mark.parametrize(
    ("bootstrap", "expected"),
    # At x = 2 the worrier's row is [0, 0, -1, -1], and the gate, led by the daredevil, jumps.
    # Under random play `mean` and `taken` agree, and are checked against the row itself.
    [("best", 0), ("gate", -0.5), ("mix", -0.125), ("mean", None), ("taken", None)],
)
def test_bootstrap_choices(bootstrap, expected):
    modules = {
        "daredevil": {"state": ["x"], "reward": {"hurt": 1}},
        "worrier": {"state": ["x"], "reward": {"hurt": -1}, "bootstrap": bootstrap},
    }
    learner = {"alpha": 1.0, "alpha_halving": 20, "gamma": 0.5, "epsilon": 1.0, "mix": 0.25}
    q = table(modrl.train(toys.config(modules, learner=learner, gate={"kind": "takeover"}), steps=400_000), 1)
    assert q[2, JUMP] == -1
    assert q[1, RIGHT] == pytest.approx(0.5 * q[2].mean() if expected is None else expected, abs=0.015)
    assert expected is not None or q[1, RIGHT] < -0.2


def test_leaving_view_ends_a_modules_episode_and_stops_its_learning():
    modules = {"near": {"state": ["x"], "reward": {"wage": 1}, "when": "near"}}
    q = table(modrl.train(toys.config(modules, learner=EXACT), steps=20_000))
    assert q[1].tolist() == pytest.approx([2, 1, 2, 1])  # Staying pays for ever; moving on pays once.
    assert not q[2:].any()


def test_when_every_module_abstains_the_idle_action_is_pressed():
    modules = {"near": {"state": ["x"], "when": "near"}}
    far = np.array([3, 0.75, 0, 3000, *[0] * 9], "f4")
    assert modrl.train(toys.config(modules), steps=0).act(far).tolist() == [0, 0]
    assert modrl.train(toys.config(modules, gate={"idle": {"jump": 1}}), steps=0).act(far).tolist() == [0, 1]


def test_repeated_modules_share_a_table_and_end_when_their_object_changes():
    things = {"each": "thing", "nearest": 2, "state": ["thing_colour", "x"], "reward": {"wage": 1}}
    agent = modrl.train(toys.config({"things": things}, learner=EXACT), steps=20_000)
    q = table(agent).reshape(3, 5, 4)
    assert len(agent.model.stores[0].tables) == 1
    assert q[:, 1, RIGHT].tolist() == pytest.approx([1, 2, 2])
    session = Session(agent.game)
    session.begin()
    agent.decide(session)
    assert agent.player.ballot.voter[: agent.player.ballot.count].tolist() == [2, 1]


def test_several_tables_add_up_to_the_right_values():
    module = {"state": ["place"], "also": [["x"], ["x/2"]], "tilings": 2, "initial": 3.0}
    agent = modrl.train(toys.config({"walk": module}, learner=EXACT), steps=50_000)
    session = Session(agent.game)
    session.begin()
    agent.decide(session)
    assert [t.states for t in agent.model.stores[0].tables] == [8, 8, 5, 5, 3, 3]
    assert agent.player.ballot.q[0, :4] == pytest.approx([1 / 16, 1 / 8, 1 / 16, 1 / 8], abs=1e-4)


def test_sparse_tables_grow_and_hold_what_dense_ones_do(monkeypatch):
    monkeypatch.setattr("modrl.modules.values.tables.store._FIRST_SPARSE_ROWS", 1)
    modules = {"a": {"state": ["huge"]}, "b": {"state": ["x", "place"]}}
    dense, sparse = (
        modrl.train(toys.config(modules, learner={"storage": storage, "replay": True}), steps=5000)
        for storage in ("dense", "sparse")
    )
    assert sparse.model.stores[0].rows.nbytes < 10_000 < dense.model.stores[0].rows.nbytes
    assert np.flatnonzero(table(dense).any(axis=1)).tolist() == [0, 1000, 2000, 3000]
    for number in range(2):
        assert np.array_equal(table(dense, number), table(sparse, number))


def test_scoring_changes_nothing():
    agent = modrl.train(toys.config(learner={"storage": "sparse"}), steps=1)
    before = agent.arrays()
    modrl.evaluate(agent, 50)
    assert all(np.array_equal(before[name], after) for name, after in agent.arrays().items())


@pytest.mark.parametrize(("shape", "halfway"), [("linear", 0.505), ("geometric", 0.1)])
def test_schedules(shape, halfway):
    schedule = {"start": 1.0, "end": 0.01, "steps": 1280, "shape": shape}
    agent, seen = make_agent(modrl.load_config(toys.config(learner={"epsilon": schedule}))), []
    for steps in (1, 640, 5000):
        agent.learn(steps)
        seen.append(agent.explorer.ballot.epsilon)
    assert seen == pytest.approx([1, halfway, 0.01])


def test_retries_go_back_into_the_failed_episode():
    config = toys.config(learner={"epsilon": 1.0, "retries": 2, "retry_steps": 1}, options={"starts": 2})
    agent, tries, retried = make_agent(modrl.load_config(config)), 0, 0
    exchange = agent.sessions[0].exchange
    for _ in range(2000):
        failed, length = not exchange.playing and exchange.status == modrl.FAILED, int(exchange.length)
        expected = int(exchange.episode)
        agent.learn(1)
        number = int(exchange.episode) - (not exchange.playing)
        if failed and tries < 2:
            assert (number, exchange.length) == (expected - 1, length)
            tries, retried = tries + 1, retried + 1
        else:
            assert number == expected
            tries *= exchange.length > 1
    assert retried > 50


def test_a_nan_reward_stops_the_run():
    game = toys.corridor(prize=np.nan)
    agent = ModularAgent(modrl.load_config(toys.config()), game, 0)
    with pytest.raises(modrl.RunError, match="NaN"):
        agent.learn(10_000)

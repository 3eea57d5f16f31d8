"""Exact resuming, retries and the global generators, for games that are played in Python."""

import copy
import pickle
import random
import threading

import numpy as np
import pytest
from meadow import Altered, Meadow

import modrl
from modrl.adapters.gymnasium import game as adapter
from modrl.adapters.gymnasium.retrying import Retries
from modrl.catalog import make_agent, make_game
from modrl.checks.games import seeding
from modrl.runs.scoring import score
from modrl.session import TRAIN, Session

CHANCES = ["np_random", "own", "random", "reseeded", "numpy"]
LEARNERS = {
    "tables": {"replay": True},
    "retries": {"replay": True, "retries": 3, "retry_steps": 4},
    "ppo": {"kind": "ppo", "envs": 3, "rollout_steps": 32},
}


def config(learner="tables", **options):
    return {"game": "meadow:Meadow", "options": options, "learner": LEARNERS[learner], "steps": 600}


def assert_same(one, other):
    ours, theirs = one.snapshot()[1], other.snapshot()[1]
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if not np.array_equal(ours[name], theirs[name])] == []


def unpickled(agent):
    return pickle.loads(pickle.dumps(agent))


def reopened(agent):
    agent.save("run", overwrite=True)
    return modrl.load("run")


def assert_stopping_changes_nothing(asked, stops):
    whole, agent = (make_agent(modrl.load_config(asked), 5) for _ in range(2))
    whole.learn(stops[-1])
    for number, stop in enumerate(stops):
        agent.learn(stop - agent.steps)
        random.random(), np.random.normal()
        agent = (copy.deepcopy, unpickled, reopened)[number % 3](agent)
    assert agent.sessions
    assert_same(agent, whole)


def some_stops(seed):
    return sorted({0, 600, *random.Random(seed).sample(range(600), 6)})


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("chance", CHANCES)
def test_stopping_anywhere_gives_the_unbroken_run(folder, learner, chance):
    assert_stopping_changes_nothing(
        config(learner, chance=chance, ids="object"), some_stops(learner + chance)
    )


@pytest.mark.parametrize("learner", ["tables", "retries"])
def test_stopping_at_every_step_around_the_end_of_an_episode(folder, learner):
    asked = config(learner, ids=None)
    agent = modrl.train(asked, seed=5, steps=0)
    while agent.sessions[0].exchange.status < modrl.FAILED:
        agent.learn(1)
    assert_stopping_changes_nothing(asked, [*range(agent.steps - 2, agent.steps + 4), agent.steps + 80])


@pytest.mark.parametrize("learner", LEARNERS)
def test_running_statistics_resume_exactly(folder, learner):
    wrappers = ["gymnasium.wrappers:NormalizeObservation"]
    asked = {"game": "CartPole-v1", "wrappers": wrappers, "learner": LEARNERS[learner]}
    assert_stopping_changes_nothing(asked, some_stops(learner))


class Fickle(Meadow):
    """Each of its episodes depends on how many it has played. With `locked`, it cannot be copied."""

    def __init__(self, locked=False):
        super().__init__(chance="own")
        self.played, self.lock = [], threading.Lock() if locked else None

    def reset(self, *, seed=None, options=None):
        self.played.append(seed)
        return super().reset(seed=len(self.played))


def test_an_episode_that_plays_differently_is_dropped():
    agent = modrl.train(env=Fickle(), steps=103)
    before, after = agent.sessions[0].exchange, copy.deepcopy(agent).sessions[0].exchange
    assert (before.playing, after.playing, after.episode) == (1, 0, before.episode + 1)


@pytest.mark.parametrize("ids", ["number", "object", "list", "address", None])
@pytest.mark.parametrize("chance", ["np_random", "random", "numpy"])
def test_retries_from_copies_learn_what_full_replays_do(monkeypatch, ids, chance):
    asked = config("retries", ids=ids, chance=chance) | {"steps": 1500}
    chosen = modrl.train(asked)
    assert chosen.sessions[0].game.retries.replays and chosen.sessions[0].game.retries.interval
    assert int(chosen.sessions[0].exchange.finished) > int(chosen.sessions[0].exchange.episode)
    for retries in Retries(True, 0), Retries(True, 5), Retries(False, 3):
        monkeypatch.setattr(adapter, "choose_retries", lambda *_, retries=retries: retries)
        assert_same(modrl.train(asked), chosen)


def test_retries_need_either_copies_or_replays():
    asked, locked = {"learner": LEARNERS["retries"], "steps": 600}, Meadow()
    locked.lock = threading.Lock()
    for env in Fickle(), locked:
        exchange = modrl.train(asked, env=env).sessions[0].exchange
        assert exchange.finished > exchange.episode
    with pytest.raises(modrl.InputError, match=r"cannot be replayed.*cannot be copied \(cannot pickle"):
        modrl.train(asked, env=Fickle(locked=True))


@pytest.mark.parametrize("chance", ["random", "reseeded", "numpy"])
def test_a_game_with_global_chance_is_seeded_and_leaves_the_programs_draws_alone(chance):
    def draws():
        return random.random(), np.random.normal()

    def seed():
        random.seed(1), np.random.seed(1), draws()

    agent = modrl.train(config(chance=chance))
    seed()
    agent.learn(50)
    log = modrl.evaluate(agent, 6).log
    assert list(seeding(agent.game)) == []
    left = draws()
    seed()
    assert left == draws()
    with Session(agent.game) as session:
        alone = score(agent, session, 1, first=4).log
    assert alone[0] == log[4]


def test_threads_that_share_the_global_generators_keep_their_own_draws():
    asked, agents = config("ppo", chance="random"), []
    threads = [threading.Thread(target=lambda: agents.append(modrl.train(asked))) for _ in range(2)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert_same(*agents)


def test_metadata_seeds_a_game_whose_draws_a_probe_would_miss():
    def trained():
        env = Altered(Meadow(), lambda outcome: outcome.__setitem__(1, random.random()), after=3000)
        env.metadata = {"global_random": True}
        return modrl.train(env=env, steps=3200)

    assert_same(trained(), trained())


@pytest.mark.parametrize("chance", ["np_random", "own"])
def test_a_number_that_outlasts_a_reset_is_carried_through_a_stop(chance):
    game = make_game(modrl.Config(game="meadow:Sticky", options={"chance": chance, "max_episode_steps": 3}))
    whole, stopped = Session(game, 0, TRAIN), Session(game, 0, TRAIN)
    for move in np.random.default_rng(0).integers(4, size=60):
        bookmark, stopped = stopped.bookmark(), Session(game, 0, TRAIN)
        assert stopped.resume(bookmark)
        for session in whole, stopped:
            if not session.exchange.playing:
                session.begin()
            session.buttons[0] = move
            session.step()
        assert np.array_equal(whole.features, stopped.features)


def test_a_check_warns_of_a_number_that_outlasts_a_reset():
    (finding,) = seeding(make_game(modrl.Config(game="meadow:Sticky", options={"chance": "own"})))
    assert (finding.level, "pad.last" in finding.message) == ("warning", True)

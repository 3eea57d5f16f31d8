"""Lists of dicts as objects."""

import math

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from meadow import IDS, Altered, Meadow

import modrl
from modrl.catalog import make_game
from modrl.errors import GameError
from modrl.session import Session, Told

EAT = {"each": "berry", "nearest": 1, "state": ["berry_dx", "berry_dy"], "reward": {"eaten": 1}, "gamma": 0.8}
NUMBER = spaces.Box(-99, 99, ())


def config(**options):
    return {"game": "meadow:Meadow", "options": options, "modules": {"eat": EAT}}


class Listed(gymnasium.Env):
    def __init__(self, **entries):
        self.observation_space = spaces.Dict(thing=spaces.Sequence(spaces.Dict(entries)))
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return {"thing": ()}, {}

    def step(self, action):
        return {"thing": ()}, 0, False, False, {}


def seating(slots=3, kind="q", **entries):
    """Return a function from a list of objects to the features of each slot."""
    asked = modrl.load_config({"game": "", "slots": {"thing": slots}, "learner": {"kind": kind}})
    told = Told(make_game(asked, Listed(**entries)))
    names = list(told.game.objects["thing"].published)

    def show(things):
        told.encode({"thing": things})
        return [dict(zip(names, row, strict=True)) for row in told.features.reshape(slots, -1).tolist()]

    return show


@given(st.lists(st.dictionaries(st.integers(0, 6), st.integers(-9, 9)), max_size=8))
def test_the_nearest_are_kept_and_each_keeps_its_slot(steps):
    show, before, used = seating(id=spaces.Discrete(7), dx=NUMBER, dy=NUMBER, tag=NUMBER), {}, set()
    for places in steps:
        slots = show([{"id": 2**70 + tag, "dx": dx, "dy": 1, "tag": tag} for tag, dx in places.items()])
        now = {slot["tag"]: (number, slot["id"]) for number, slot in enumerate(slots) if slot["id"]}
        assert now.keys() == set(sorted(places, key=lambda tag: abs(places[tag]))[:3])
        for tag, (number, identity) in now.items():
            assert (number, identity) == before[tag] if tag in before else identity not in used
            assert slots[number]["distance"] == pytest.approx(math.hypot(places[tag], 1))
        before, used = now, used | {identity for _, identity in now.values()}


def test_without_ids_an_object_takes_the_slot_of_the_closest():
    show = seating(dx=NUMBER, dy=NUMBER)
    show([{"dx": dx, "dy": 0} for dx in (1, -10, 20)])
    after = show([{"dx": dx, "dy": 0} for dx in (18, -7)])
    assert [(slot["id"], slot["dx"]) for slot in after] == [(0, 0), (2, -7), (3, 18)]


def test_distance_comes_before_offsets_and_the_order_comes_last():
    things = [{"distance": 9, "dx": 1, "dy": 0}, {"distance": 2, "dx": 5, "dy": 0}]
    assert seating(1, distance=NUMBER, dx=NUMBER, dy=NUMBER)(things)[0]["dx"] == 5
    assert seating(1, dx=NUMBER)([{"dx": 8}, {"dx": 1}])[0]["dx"] == 8


def test_a_network_sees_the_nearest_first_and_which_slots_are_filled():
    show = seating(kind="ppo", id=spaces.Discrete(9), dx=NUMBER, dy=NUMBER)
    show([{"id": 1, "dx": 1, "dy": 0}, {"id": 2, "dx": 2, "dy": 0}])
    slots = show([{"id": 1, "dx": 3, "dy": 0}, {"id": 2, "dx": 2, "dy": 0}])
    assert [(slot["dx"], slot["present"]) for slot in slots] == [(2, 1), (3, 1), (0, 0)]


def test_vectors_are_numbered_and_a_box_is_no_input():
    show = seating(
        1, speed=spaces.Box(-9, 9, (2,)), box=spaces.Box(0, 9, (4,)), sort=spaces.Discrete(3, start=1)
    )
    thing = {"speed": [3, 4], "box": (1, 2, 3, 4), "sort": 2}
    assert show([thing]) == [{"id": 1, "distance": 0, "speed0": 3, "speed1": 4, "sort": 2}]
    assert show([])[0]["sort"] == 1


@pytest.fixture(scope="module")
def agent():
    return modrl.train(config(), steps=4000)


@pytest.mark.parametrize(
    "options",
    [*({"ids": ids} for ids in IDS), {"form": "list"}, {"form": "stack"}, {"form": "arrays"}],
    ids=str,
)
def test_every_form_of_list_and_id_trains_the_same_agent(agent, options):
    other = modrl.train(config(**options), steps=4000)
    assert other.metrics == agent.metrics


@pytest.mark.parametrize("ids", ["object", None])
@pytest.mark.parametrize("changes", [{"steps": 60}, {"learner.kind": "ppo", "steps": 0}], ids=str)
def test_act_plays_what_scoring_plays(ids, changes):
    agent = modrl.train(modrl.load_config(config(ids=ids, berries=6), {"slots.berry": 4}, changes))
    env = Meadow(ids=ids, berries=6)
    for episode in modrl.evaluate(agent, 8, seed=3).log:
        agent.reset(3, int(episode["episode"]))
        observation, total, length, over = env.reset(seed=int(episode["seed"]))[0], 0, 0, False
        while not over:
            observation, reward, *ends, _ = env.step(agent.act(observation))
            total, length, over = total + reward, length + 1, any(ends)
        assert (total, length) == (episode["reward"], episode["length"])


@pytest.mark.parametrize("learner", ["table", "network", "ppo"])
@pytest.mark.parametrize("only_objects", [False, True])
def test_a_game_with_objects_learns_with_no_modules_listed(learner, only_objects):
    wrappers = [{"name": "gymnasium.wrappers:FilterObservation", "filter_keys": ["berry"]}] * only_objects
    asked = {"game": "meadow:Meadow", "wrappers": wrappers}
    asked |= {"learner": {"kind": "ppo"}} if learner == "ppo" else {"values": learner}
    assert modrl.evaluate(modrl.train(asked, steps=0), 50).return_mean < 2
    assert modrl.evaluate(modrl.train(asked, steps=20_000), 50).return_mean > 2.5


def test_a_run_keeps_its_slots(folder):
    modrl.train(config() | {"slots": {"berry": 2}}, steps=10, out="run")
    assert modrl.load("run").game.objects["berry"].slots == 2
    assert modrl.train(config(), steps=10).config.slots == {"berry": 16}
    with pytest.raises(modrl.InputError, match=r"slots: .*'berries'. Did you mean 'berry'"):
        modrl.train(config() | {"slots": {"berries": 2}})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda seen: seen.pop("y"), r"observation\['y'\] has vanished"),
        (lambda seen: seen.update(fuel=1), r"observation\['fuel'\] has appeared"),
        (lambda seen: seen.update(x="3"), r"observation\['x'\] is '3'"),
        (lambda seen: seen.update(x=None), r"observation\['x'\] is None"),
        (lambda seen: seen.update(x=math.nan), "the feature x is NaN"),
        (lambda seen: seen.update(berry=None), r"observation\['berry'\] is None"),
        (lambda seen: seen["berry"][1].pop("dx"), r"\['berry'\]\[1\]\['dx'\] has vanished"),
        (lambda seen: seen["berry"][1].pop("id"), r"\['berry'\]\[1\]\['id'\] has vanished"),
        (lambda seen: seen["berry"][2].update(ripe=1), r"\['berry'\]\[2\]\['ripe'\] has appeared"),
        (lambda seen: seen["berry"][0].update(dy="up"), r"\['berry'\]\[0\]\['dy'\] is 'up'"),
        (lambda seen: seen["berry"][0].update(dy=math.nan), r"the feature berry\d_\w+ is NaN"),
        (lambda seen: seen.update(berry=seen["berry"] * 2000), "6,000 objects, over the limit of 4,096"),
    ],
)
def test_a_bad_observation_names_the_key_and_the_step_and_the_checkpoint_stays(folder, change, words):
    env = Altered(Meadow(), lambda outcome: change(outcome[0]), after=10**6)
    agent = modrl.train({"modules": {"eat": EAT}}, env=env, steps=100, out="run")
    exchange, env.after = agent.sessions[0].exchange, 1
    moment = f"step {exchange.length * exchange.playing + 1} of episode {exchange.episode}"
    with pytest.raises(GameError, match=f"{words} at {moment}"):
        agent.learn(1)
    assert modrl.load("run", env=Altered(Meadow(), len)).steps == 100


def test_outlines_follow_the_objects_and_drawing_leaves_the_episode_alone(agent):
    view, surface = agent.game.view, pygame.Surface((70, 70))
    with Session(agent.game, drawing=True) as drawn, Session(agent.game) as blind:
        for _ in range(30):
            for session in drawn, blind:
                (session.step if session.exchange.playing else session.begin)()
            view.draw(surface, drawn.state)
        assert np.array_equal(drawn.features, blind.features)
        seen = dict(zip(agent.game.all_features, drawn.features.tolist(), strict=True))
        corner = 10 * (seen["x"] + seen["berry1_dx"]), 10 * (seen["y"] + seen["berry1_dy"])
        assert view.locate(drawn.state, ["x", "berry1_dx", "berry1_dy", "berry9_dx"]) == [(*corner, 10, 10)]


def test_without_conventions_a_list_is_left_out_as_it_was():
    with pytest.warns(UserWarning, match=r"\['berry'\] is a Sequence"):
        agent = modrl.train({"game": "meadow:Meadow", "conventions": False}, steps=500)
    assert list(agent.game.all_features) == ["x", "y"]
    assert modrl.evaluate(agent, 5).clear_rate is None

"""The warning that copies of an environment differ."""

import itertools
import random
import time
import uuid
import warnings

import gymnasium
import numpy as np
import pytest
from environments import Corridor

import modrl
from modrl.catalog import make_game

serials = itertools.count()


class Priced(Corridor):
    def __init__(self):
        super().__init__(prize=random.random())


class Walled(Corridor):
    """Random play never shows its walls."""

    def __init__(self):
        super().__init__(marks=np.random.default_rng().integers(9, size=(5, 5)))


class Stamped(Corridor):
    def __init__(self):
        super().__init__(marks={"made": time.time(), "name": uuid.uuid4().hex, "serial": next(serials)})
        self.place, self.episodes = np.random.default_rng().integers(99, size=4), 0

    def reset(self, *, seed=None, options=None):
        self.place, self.episodes = np.zeros(4, int), self.episodes + 1
        return super().reset(seed=seed)


class Unseeded(Corridor):
    def reset(self, *, seed=None, options=None):
        self.prize = np.random.default_rng().random()
        return super().reset(seed=seed)


class Global(Corridor):
    def reset(self, *, seed=None, options=None):
        self.prize = random.random() + np.random.random()
        return super().reset(seed=seed)


def warnings_of(config):
    with warnings.catch_warnings(record=True, action="always") as caught:
        make_game(modrl.load_config(config))
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(("kind", "name"), [(Priced, "prize"), (Walled, "marks")])
def test_a_map_that_is_drawn_in_the_constructor_is_named(kind, name):
    gymnasium.register("Mine-v0", kind)
    [message] = warnings_of("Mine-v0")
    assert f"copies of Mine-v0 differ (in {name})" in message


def test_train_and_eval_both_say_so(folder):
    lake = {"game": "FrozenLake-v1", "options": {"map_name": None}}
    with pytest.warns(UserWarning, match=r"differ \(in desc\).*Fix the map"):
        modrl.train(lake, steps=5, out="run")
    with pytest.warns(UserWarning, match="copies of FrozenLake-v1 differ"):
        modrl.load("run")


@pytest.mark.parametrize("kind", [Corridor, Stamped, Unseeded, Global])
def test_harmless_differences_raise_no_alarm(kind):
    gymnasium.register("Mine-v0", kind)
    assert warnings_of("Mine-v0") == []


@pytest.mark.parametrize("name", ["Taxi-v4", "Blackjack-v1", "Acrobot-v1", "mo_gymnasium:four-room-v0"])
def test_well_known_environments_raise_no_alarm(name):
    assert not [message for message in warnings_of(name) if "copies" in message]


@pytest.mark.parametrize("seconds", [0, 0.21])
def test_an_environment_that_allows_one_live_copy_trains_and_scores(folder, seconds):
    live, refused = [], []

    class Single(Stamped):
        def __init__(self):
            if live:
                refused.append(self)
                raise OSError("in use")
            live.append(time.sleep(seconds))
            super().__init__()

        def close(self):
            live.pop()

    gymnasium.register("Mine-v0", Single)
    modrl.train("Mine-v0", steps=10, out="run").close()
    agent = modrl.load("run")
    assert not live
    assert modrl.evaluate(agent, 2).return_mean == 1
    assert not refused

"""Features and signals, on levels small enough to work out by hand."""

import random
from collections import Counter

import numpy as np
import pytest

from modrl.session import Session
from modrl_games.platformer import platformer

BUTTONS = ["left", "right", "jump", "dash"]


class Player:
    def __init__(self, *rows, **options):
        game = platformer(level={"test": "\n".join(rows)}, frame_skip=1, buttons=BUTTONS, **options)
        self.session, self.total = Session(game), Counter()
        self.session.begin()
        self.hero = self.session.state.hero

    def hold(self, buttons, frames=1, until=lambda: False):
        session = self.session
        session.buttons[:] = [name in buttons for name in BUTTONS]
        for _ in range(frames):
            if until() or session.exchange.status:
                break
            session.step()
            self.total.update(dict(zip(session.game.all_signals, session.signals.tolist(), strict=True)))

    def leap(self, way):
        self.hold("")
        self.hold(f"{way} jump", 2)
        self.hold(f"{way} jump", 40, lambda: self.hero.on_ground)

    def sees(self, names):
        features = dict(zip(self.session.game.all_features, self.session.features.tolist(), strict=True))
        return [features[name] for name in names.split()]

    @property
    def ending(self):
        return self.session.game.endings[self.session.exchange.status]


def test_the_next_step_pit_and_enemy():
    player = Player(
        "----S-g-----------------",
        "-M-XXXX---------------F-",
        "XXXXXXX--XXXXXXXXXXXXXXX",
    )
    # The hero is at (24, 239). The goomba appeared at (104, 223), and has taken one step left.
    assert player.sees("step_in_view step_dx step_dy step_height") == [1, 48 - 24, 223 - 239, 1]
    assert player.sees("pit_in_view pit_dx pit_dy pit_width") == [1, 112 - 24, 0, 2]
    assert player.sees("enemy_in_view enemy_dx enemy_dy enemy_dir") == [1, 102.25 - 24, -16, -1]
    assert player.sees("enemy0_dx enemy0_kind enemy0_stompable enemy0_winged enemy1_id") == [
        78.25,
        0,
        1,
        0,
        0,
    ]


def test_what_is_out_of_view_is_at_the_top_of_its_range():
    player = Player("M-----------g--X----", "XXXXXXXXXXXXX-XXXXXX")
    names = "step_dx step_dy step_height pit_dx pit_dy pit_width enemy_dx enemy_dy enemy_dir enemy0_dx"
    assert player.sees("step_in_view pit_in_view enemy_in_view enemy0_id") == [0, 0, 0, 0]
    assert player.sees(names) == [player.session.game.all_features[name].high for name in names.split()]


def test_blocks_over_a_pit_are_no_ground_and_a_hill_is_no_step():
    player = Player("-%%-SS---", "---------", "---------", "M-------F", "%%%%--%%%")
    assert player.sees("step_in_view pit_dx pit_width") == [0, 56, 2]


def test_the_three_states_of_a_jump():
    player, states = Player("M---F", "XXXXX"), []
    player.hold("", 2)
    for _ in range(10):
        states += player.sees("jump")
        player.hold("jump")
    assert states == [0, *[1] * 7, 2, 2]


def test_a_pit_is_current_until_the_landing_and_pays_once():
    player = Player("M" + "-" * 29, "XXXX--" + "X" * 24)
    player.hold("right", 99, lambda: player.hero.x > 50)
    player.hold("right jump", 99, lambda: player.hero.x > 104)
    assert not player.hero.on_ground and player.total["pit_crossed"] == 0
    assert player.sees("pit_in_view pit_dx") == [1, 64 - player.hero.x]
    player.hold("right", 99, lambda: player.hero.on_ground)
    assert (player.sees("pit_in_view"), player.total["pit_crossed"]) == ([0], 1)
    player.hold("left", 99, lambda: player.hero.x < 112)
    player.leap("left")
    assert player.hero.x < 64 and player.sees("pit_in_view") == [1]
    player.hold("right", 99, lambda: player.hero.x > 50)
    player.leap("right")
    player.hold("right", 999)
    assert (player.ending, player.total["pit_crossed"], player.total["cleared"]) == ("cleared", 1, 1)
    assert player.total["progress"] == 29 * 16 - 8
    assert player.total["reward"] == 28.5 + 25


def test_an_enemy_is_passed_once():
    player = Player("-" * 30, "M----" + "-" * 25, "XXXXXXgX" + "X" * 22, "X" * 30)
    for way in ("right", "left", "right"):
        player.hold(way, 99, lambda: abs(player.hero.x - 104) < 36)
        player.leap(way)
        player.hold(way, 8)
    assert player.hero.x > 130 and player.ending == "running"
    assert (player.total["enemy_passed"], player.total["enemy0_passed"]) == (1, 1)


def test_walking_under_an_enemy_is_not_passing_it():
    player = Player("---r----", "--%%%---", "--------", "M------F", "XXXXXXXX")
    player.hold("right", 99)
    assert (player.ending, player.total["enemy_passed"]) == ("cleared", 0)


def test_a_stomp_pays_once_though_the_enemy_returns():
    player = Player("-" * 50, "-M" + "-" * 48, "XXXXgX" + "X" * 44, "X" * 50, patience=9999)
    for _ in range(2):
        way = "right" if player.hero.x < 72 else "left"
        assert player.session.state.enemy_count == 1
        while player.session.state.enemy_count:
            way = "right" if player.hero.x + 6 * player.hero.vx < 72 else "left"
            player.hold(way)
            assert player.ending == "running"
        player.hold("right jump", 999, lambda: player.hero.x > 500)
        player.hold("left", 999, lambda: player.hero.x < 150)
    assert (player.total["enemy_stomped"], player.total["enemy0_stomped"]) == (1, 1)


@pytest.mark.parametrize(
    ("rows", "ending", "signals"),
    [
        (["M-----F", "XX---XX"], "fell", {"fell"}),
        (["M---y-F", "XXXXXXX"], "hurt by a sea urchin", {"enemy_touched", "enemy0_touched"}),
        (["Mo-X--F", "XXXXXXX"], "stalled", {"stalled", "hit_wall", "coin"}),
    ],
)
def test_endings(rows, ending, signals):
    player = Player(*rows)
    player.hold("right", 999)
    assert (player.ending, set(+player.total) - {"reward", "progress", "time"}) == (ending, signals)
    assert player.total["time"] == player.session.exchange.length
    assert player.total["reward"] == player.total["progress"] / 16 - 5 * (ending != "stalled")


def test_the_nearest_enemies_get_the_slots():
    player = Player("-y-y-yy-M-yyyy------", "X" * 20)
    gaps = [abs(dx) for dx in player.sees(" ".join(f"enemy{slot}_dx" for slot in range(6)))]
    assert gaps == [30.25, 30.25, 46.25, 46.25, 62.25, 78.25]


def test_features_stay_in_range_and_slots_stay_put():
    chance = random.Random(0)
    session = Session(platformer(stage="generated", difficulty=1, wall_jump=True, buttons=BUTTONS))
    names, published = list(session.game.all_features), session.game.all_features.values()
    ids, rows = [names.index(f"enemy{slot}_id") for slot in range(6)], []
    for _ in range(600):
        session.begin()
        held = {}
        while not session.step():
            session.buttons[:] = [chance.random() < p for p in (0.1, 0.9, 0.7, 0.6)]
            rows.append(session.features.copy())
            slots = {serial: slot for slot, serial in enumerate(session.features[ids].tolist()) if serial}
            at_edge = {serial for serial, slot in slots.items() if not -40 < rows[-1][ids[slot] + 2] < 104}
            assert all(held[serial] == slots[serial] for serial in held.keys() & slots.keys() - at_edge)
            held = slots
    for values, feature in zip(np.transpose(rows), published, strict=True):
        assert feature.low <= values.min() and values.max() <= feature.high
        assert not feature.whole or np.array_equal(values, values.round())
    assert np.count_nonzero(np.array(rows)[:, ids[2]]) > 50

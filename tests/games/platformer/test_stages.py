"""The stages that are drawn afresh for each episode."""

import random

import numpy as np
import pytest

from modrl.game import CLEARED
from modrl.session import Session
from modrl_games.platformer import platformer, state


def stages(count, **options):
    session = Session(platformer(**options))
    for _ in range(count):
        session.begin()
        yield session.state.columns[: session.state.width]


@pytest.mark.parametrize(
    ("stage", "steps", "pits", "goombas", "apart"), [("paper", 9, 2, 1, 6), ("dense", 12, 5, 6, 4)]
)
def test_the_papers_stage(stage, steps, pits, goombas, apart):
    seen = {"edge": set(), "step": set(), "pit": set(), "thickness": set(), "gap": set(), "goomba": set()}
    for columns in stages(1500, stage=stage):
        thickness = (columns["tiles"] == state.GROUND).sum(axis=1)
        before, after = thickness[:-1], thickness[1:]
        starts, ends = (
            np.flatnonzero((after == 0) & (before > 0)),
            np.flatnonzero((before == 0) & (after > 0)),
        )
        rises = np.flatnonzero((before != after) & (before > 0) & (after > 0))
        edges, homes = np.sort([*starts, *rises]) + 1, np.argwhere(columns["homes"])
        assert (len(thickness), thickness[0]) == (150, 2)
        assert (len(rises), len(starts), len(homes)) == (steps, pits, goombas)
        assert np.array_equal(before[starts], after[ends])
        assert np.array_equal(columns["ground"], 16 - thickness)
        assert all(thickness[x] and y == 15 - thickness[x] for x, y in homes)
        found = edges, (after - before)[rises], ends - starts, thickness, np.diff(edges), homes[:, 0]
        for values, new in zip(seen.values(), found, strict=True):
            values.update(new.tolist())
    assert seen["edge"] == set(range(8, 143))
    assert (seen["step"], seen["pit"], seen["thickness"]) == ({-3, -2, -1, 1, 2, 3}, {2, 3}, set(range(7)))
    assert (min(seen["gap"]), min(seen["goomba"]), max(seen["goomba"])) == (apart, 16, 149)


@pytest.mark.parametrize("stage", ["paper", "generated"])
def test_a_layout_is_one_fixed_stage(stage):
    def distinct(**options):
        return {columns.tobytes() for columns in stages(5, stage=stage, **options)}

    assert (len(distinct()), len(distinct(layout=0)), len(distinct(layout=0) | distinct(layout=1))) == (
        5,
        1,
        2,
    )


@pytest.mark.parametrize(
    "options",
    [
        {"stage": "dense"},
        {"stage": "generated", "difficulty": 1},
        {
            "level": {
                "a": "SQ-o-S-k-g-y-----\n-----------------\nM-o-k-g--*---B--F\nXXXXXXX-XXXXX%%XX",
                "b": "XXX",
            }
        },
    ],
)
def test_reset_leaves_no_trace_of_earlier_play(options):
    chance, used = random.Random(0), Session(platformer(**options))
    for episode in range(30):
        fresh = Session(used.game)
        used.begin(episode)
        fresh.begin(episode)
        assert (used.engine.state == fresh.engine.state).all()
        while not used.step():
            used.buttons[:] = 1, chance.random() < 0.7, chance.random() < 0.7


def test_the_generator_makes_every_tile_and_enemy():
    tiles, homes = set(), set()
    for columns in stages(200, stage="generated"):
        tiles.update(np.unique(columns["tiles"]).tolist())
        homes.update((columns["homes"][columns["homes"] > 0] & (state.KIND | state.WINGED)).tolist())
    assert tiles == set(range(state.ITEM_BRICK + 1)) - {state.USED}
    assert homes == {*range(4), *range(state.WINGED, state.WINGED + 4), state.PLANT, state.BULLET}


def test_difficulty_adds_pits_and_enemies():
    def hazards(difficulty):
        drawn = stages(100, stage="generated", difficulty=difficulty)
        return np.mean([(each["pit"].max(), np.count_nonzero(each["homes"])) for each in drawn], axis=0)

    assert np.all(hazards(0) < hazards([0, 0.6]))
    assert np.all(hazards([0, 0.6]) < hazards(0.6))


def search(session, episode, chance, attempts=1500):
    """Look for buttons that clear a stage: go back a little along the furthest try, and play at random."""
    best, furthest = session.presses[:0], 0
    noise = chance.random((1000, 3)) < (0.85, 0.6, 0.6)
    for _ in range(attempts):
        kept = max(len(best) - 2 - int(chance.exponential(12)), 0)
        session.presses[:kept] = best[:kept]
        session.begin(episode, kept)
        for session.buttons[:] in noise[chance.integers(900) :]:
            if status := session.step():
                break
        if status == CLEARED:
            return True
        if session.state.furthest > furthest:
            best, furthest = session.presses[: session.exchange.length].copy(), session.state.furthest
    return False


def test_the_hardest_generated_stages_can_be_cleared():
    session, chance = (
        Session(platformer(stage="generated", difficulty=1, patience=60)),
        np.random.default_rng(0),
    )
    for episode in range(40):
        assert any(search(session, episode, chance) for _ in range(20)), episode

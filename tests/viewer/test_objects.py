"""The window with dozens of objects."""

import re
from itertools import pairwise

import numpy as np
import pygame
import pytest

import modrl
from modrl.viewer import outlines, panel, theme

SLOTS, WIDTH, HEIGHT = 60, 24, 20


def reset(state, rng):
    state.x, state.serial = WIDTH // 2, 0
    for i in range(SLOTS):
        state.ids[i] = 0


def step(state, buttons, signals, rng):
    """A drop that lands leaves, and another may take its slot in the same step."""
    state.x = (state.x + (0, -1, 1)[buttons.move]) % WIDTH
    for i in range(SLOTS):
        state.ys[i] += 1
        if state.ids[i] and state.ys[i] == HEIGHT:
            signals.drop[i].hit += state.xs[i] == state.x
            signals.drop[i].landed += 1
            state.ids[i] = 0
        if not state.ids[i] and modrl.below(rng, 5) == 0:
            state.serial += 1
            state.ids[i], state.xs[i], state.ys[i] = state.serial, modrl.below(rng, WIDTH), 0
    return modrl.RUNNING


def observe(state, features):
    features.x = state.x
    for i in range(SLOTS):
        drop = features.drop[i]
        drop.id, drop.dx, drop.dy = state.ids[i], state.xs[i] - state.x, min(HEIGHT - state.ys[i], HEIGHT)
        drop.distance = abs(drop.dx) + abs(drop.dy)


def locate(state, features):
    slots = {int(slot) for name in features for slot in re.findall(r"\d+", name)}
    return [(state.xs[i] * 20 + i / 10, state.ys[i] * 20, 10, 10) for i in slots]


WHOLE = modrl.Feature(-WIDTH, WIDTH, whole=True)
rain = modrl.Game(
    state=[("x", int), ("serial", int), *((name, int, SLOTS) for name in ("ids", "xs", "ys"))],
    features={"x": WHOLE},
    objects={"drop": modrl.Objects(SLOTS, {"dx": WHOLE, "dy": WHOLE}, ["hit", "landed"])},
    buttons={"move": modrl.Button(3, ["stay", "left", "right"])},
    reset=reset,
    step=step,
    observe=observe,
    max_steps=70,
    view=modrl.View(draw=lambda surface, state: surface.fill("black"), size=(480, 400), locate=locate),
)


@pytest.fixture(scope="module")
def agent():
    seen = {"each": "drop", "state": ["drop_dx", "drop_dy"]}
    modules = {
        "avoid": seen | {"reward": {"drop_hit": -1}},
        "count": seen | {"reward": {"drop_landed": 1}, "nearest": 2, "weight": 0.001},
    }
    config = {"game": f"{__name__}:rain", "gate": {"kind": "sum"}, "modules": modules}
    return modrl.train(config, steps=20_000)


@pytest.fixture
def driver(agent, playback_of, drive):
    return drive(playback_of(agent))


@pytest.fixture
def texts(monkeypatch):
    """What the panel writes, and the marks in the panel and in the picture."""
    found = {"words": [], "rows": [], "outlines": []}
    for part, name, kind in (panel, "write", "words"), (panel, "tag", "rows"), (outlines, "tag", "outlines"):

        def spy(surface, words, *more, name=name, kind=kind, **options):
            found[kind].append(words)
            return getattr(theme, name)(surface, words, *more, **options)

        monkeypatch.setattr(part, name, spy)
    return found


def steps(driver, texts):
    while not driver.playback.ended:
        for written in texts.values():
            written.clear()
        driver.tap("right")
        yield driver.playback


def test_a_few_objects_have_rows_and_outlines_and_the_rest_are_counted(driver, texts):
    most = 0
    for playback in steps(driver, texts):
        if not playback.ended:
            present = np.count_nonzero(playback.session.state["ids"])
            marks = [words for words in texts["rows"] if words[0].isdigit()]
            assert len(set(marks)) == 6 + 2
            assert {f"{present - 6} more", f"{present - 2} too far to vote"} <= set(texts["words"])
            assert sorted(texts["outlines"]) == sorted(marks)
            most = max(most, present)
    assert most > 50


def test_owners_come_first_and_then_what_mattered(driver, texts):
    beyond_the_nearest = 0
    for playback in steps(driver, texts):
        rows = playback.rows[0]
        for upper, lower in pairwise(rows):
            assert upper.owns or not (lower.owns or lower.stake > 1.5 * max(upper.stake, 0.02))
        assert len(rows) == len({row.copy for row in rows}) == len(playback.explanation.opinions[0])
        beyond_the_nearest += rows[0] is not playback.explanation.opinions[0][0]
    assert beyond_the_nearest


def test_rows_keep_their_places_more_than_sorting_would(driver, texts):
    kept, ranked, layouts = [], [], set()
    for playback in steps(driver, texts):
        opinions = playback.explanation.opinions[0]
        kept.append([row.copy for row in playback.rows[0][:6]])
        ranked.append([o.copy for o in sorted(opinions, key=lambda o: (not o.owns, -o.stake))[:6]])
        layouts.add(str(driver.scene.panel.rows))
    assert np.count_nonzero(np.diff(kept, axis=0)) < np.count_nonzero(np.diff(ranked, axis=0))
    assert len(layouts) == 1


def test_every_reward_is_shown_once_and_never_beside_a_newcomer(driver, texts):
    landed = 0
    for playback in steps(driver, texts):
        signals = dict(zip(rain.all_signals, playback.session.signals, strict=True))
        earned = sum(signals[f"drop{i}_landed"] - signals[f"drop{i}_hit"] for i in range(SLOTS))
        shown = [words for words in texts["words"] if re.fullmatch(r"(\w+ )?[-+][\d.]+", words)]
        shown = [words for words in shown if words[0] in "ro+" or "." in words]
        assert sum(float(words.split()[-1]) for words in shown) == earned
        assert playback.ended or all(words.startswith("others") for words in shown)
        landed += earned
    assert landed > 50


def test_any_object_can_be_selected_and_is_followed(driver):
    board = driver.scene.panel
    driver.tap(*["right"] * 6, *["down"] * 20)
    chosen = driver.playback.rows[0][20].subject
    for _ in range(5):
        assert board.rows[board.selection].height > 60
        assert driver.playback.rows[0][board.selection[1]].subject == chosen
        driver.tap("right")
    driver.post(pygame.MOUSEBUTTONDOWN, button=1, pos=board.rows[1, 1].center)
    driver.tap("m")
    assert driver.playback.muted == {"count"}
    assert [opinion.voting for _, opinion in board.shown] == [True] * 6 + [False] * 2


def test_a_step_back_restores_the_rows(driver):
    driver.tap(*["right"] * 25)
    before = driver.pixels()
    driver.tap(*["right"] * 5, *["left"] * 5)
    assert np.array_equal(driver.pixels(), before)


@pytest.mark.parametrize("size", [(480, 360), (1136, 420), (500, 1000)])
def test_the_selection_is_in_view_at_any_size(agent, playback_of, drive, size):
    driver = drive(playback_of(agent), size)
    for key in ["up", "right", "up", "up", "up", "right", "up", "down"]:
        driver.tap(key)
        board = driver.scene.panel
        assert board.selection in board.rows
        assert all(map(pygame.Rect((0, 0), size).contains, board.rows.values()))

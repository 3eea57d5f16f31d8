"""The controls, through pygame's own events."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pygame
import pytest

import modrl
from modrl.catalog import make_game
from modrl.viewer import theme
from modrl.viewer.live import LiveWindow
from modrl.viewer.playback import PERSON, Playback


@pytest.fixture
def driver(agent, playback_of, drive):
    return drive(playback_of(agent))


def test_a_step_back_restores_the_picture(driver):
    driver.tap(*["right"] * 9)
    before = driver.pixels()
    driver.tap("right", ".")
    assert driver.playback.exchange.length == 11
    assert not np.array_equal(driver.pixels(), before)
    driver.tap("left", ",")
    assert np.array_equal(driver.pixels(), before)


def test_pause_speed_next_and_restart(driver):
    playback = driver.playback
    for _ in range(4):  # A held key repeats, but must not switch back and forth.
        driver.down("space")
    driver.up("space")
    assert not playback.paused
    driver.tap("p", "=", "=", "-")
    assert (playback.paused, playback.speed) == (True, 2)
    driver.tap("n", "right")
    assert (playback.cue.episode, playback.exchange.length) == (1, 1)
    driver.tap("r")
    assert (playback.cue.episode, playback.exchange.length) == (1, 0)


def test_a_muted_module_decides_nothing(driver):
    playback, run = driver.playback, 2
    assert playback.explanation.owners == [run] * 3
    driver.tap("3")
    assert not playback.explanation.opinions[run][0].voting
    assert (playback.explanation.owners, playback.session.buttons.tolist()) == ([-1] * 3, [0] * 3)
    driver.tap("right")
    assert playback.altered
    driver.post(pygame.MOUSEBUTTONDOWN, button=1, pos=driver.scene.panel.rows[run, 0].center)
    driver.tap("m", "9")
    assert (playback.muted, playback.explanation.owners) == (set(), [run] * 3)


def test_a_button_is_drawn_in_its_owners_colour(driver):
    def green():
        return (driver.pixels()[:100, -140:-40] == theme.module_colour(2)).all(axis=2).sum()

    assert driver.playback.session.buttons.any()
    assert green() > 500
    driver.tap("3")
    assert green() == 0


def test_taking_over(driver):
    playback = driver.playback
    driver.tap("t")
    driver.down("right")
    driver.tap(".", "x", ".", ".")
    driver.up("right")
    driver.tap(".", "t")
    assert playback.session.presses[:4].tolist() == [[1, 0, 0], [1, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert [step.owners[0] == PERSON for step in playback.steps] == [True] * 4 + [False]


def test_a_game_with_no_resting_move_waits_for_a_key(playback_of, drive):
    driver = drive(playback_of(None, game=make_game(modrl.load_config("fruit"))))
    playback = driver.playback
    playback.paused = False
    playback.tick(1)
    assert playback.exchange.length == 0
    driver.tap("down")
    playback.tick(1)
    assert playback.exchange.length == 1
    assert playback.game.buttons["move"].labels[playback.session.presses[0, 0]] == "down"


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize(
    "event", [pygame.event.Event(pygame.QUIT), pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE)]
)
def test_it_closes_at_once(driver, paused, event):
    driver.playback.paused = paused
    pygame.event.post(event)
    assert not driver.window.update()


def test_it_closes_while_it_searches(driver):
    driver.playback.playlist = iter(lambda: None, "never")
    driver.tap("n")
    assert driver.playback.searching
    assert not driver.post(pygame.QUIT)


@pytest.mark.parametrize("buttons", [["right", "jump", "dash"], ["left", "right", "jump", "dash"]])
def test_every_row_of_many_can_be_seen_at_any_size(agent, playback_of, drive, buttons):
    names = list(agent.game.features)
    modules = {f"{i}\0 модуль {'long ' * i}": {"state": names[i % 9 : i % 9 + 2]} for i in range(30)}
    modules["wide"] = {"state": [], "also": [[name] for name in names]}
    many = modrl.train({"game": "platformer", "options": {"buttons": buttons}, "modules": modules}, steps=0)
    driver = drive(playback_of(many))
    for size in (480, 360), (1136, 700), (500, 1000), (1900, 400):
        driver.window.screen.window.size = size
        for key in "up", "up", "down", "down", "down":
            driver.tap(key)
            panel, surface = driver.scene.panel, driver.window.screen.canvas()
            assert surface.get_size() == size
            assert panel.selection in panel.rows
            assert all(map(surface.get_rect().contains, panel.rows.values()))


def test_hundreds_of_actions_always_include_the_gates(playback_of, drive):
    agent = modrl.train({"game": "Pendulum-v1", "learner": {"levels": 301}}, steps=0)
    driver = drive(playback_of(agent))
    for _ in range(5):
        driver.tap("right")
        torque = driver.playback.session.buttons.view(np.float64)[0]
        assert torque == pytest.approx(-2 + driver.playback.explanation.action * 4 / 300)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lefty": ("jump", 1)}, "'lefty' is unknown"),
        ({"a": ("jumps", 1)}, "mean 'jump'"),
        ({"a": ("jump", 2)}, "0 to 1"),
    ],
)
def test_a_faulty_key_is_named(agent, keys, message):
    game = replace(agent.game, view=replace(agent.game.view, keys=keys))
    with pytest.raises(modrl.InputError, match=message):
        Playback(game, None, 0, iter([]))


@pytest.mark.parametrize(
    "changes",
    [{"learner.retries": 2}, {"gate.kind": "w", "learner.exploration": "softmax"}, {"learner.kind": "ppo"}],
)
def test_watching_changes_nothing_in_training(config, changes, monkeypatch):
    monkeypatch.setattr("modrl.viewer.live.SHARE", 1)
    config, live = modrl.load_config(config, changes, {"steps": 4200}), LiveWindow("test")
    keys = iter([pygame.K_RIGHT] * 15 + [pygame.K_1, pygame.K_LEFT] + [pygame.K_RIGHT] * 15 + [pygame.K_q])

    def observe(agent):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=next(keys, pygame.K_RIGHT)))
        live(agent)

    watched, unwatched = modrl.train(config, progress=observe).arrays(), modrl.train(config).arrays()
    assert live.window.playback.exchange.length > 5
    assert not live.window.open
    np.testing.assert_equal(watched, unwatched)


def test_a_module_is_muted_in_the_window_alone(driver, agent):
    scored = modrl.evaluate(agent, 5)
    driver.tap("3", "right")
    assert not driver.playback.session.buttons.any()
    assert modrl.evaluate(agent, 5) == scored


def test_the_display_is_left_to_the_game(agent, playback_of, drive):
    own = pygame.display.set_mode((40, 30))
    own.fill("red")
    drive(playback_of(agent)).tap("right")
    assert (own.get_size(), own.get_at((5, 5))) == ((40, 30), pygame.Color("red"))


def test_the_window_outlives_a_game_that_quits_pygame(driver):
    before = driver.pixels()
    pygame.display.quit()
    pygame.quit()
    assert driver.window.update()
    driver.tap("right", "left")
    assert np.array_equal(driver.pixels(), before)


def test_a_game_may_convert_its_images(agent, playback_of, drive):
    def draw(surface, state):
        surface.blit(pygame.surfarray.make_surface(np.full((*surface.get_size(), 3), 99)).convert(), (0, 0))

    pygame.quit()
    game = replace(agent.game, view=replace(agent.game.view, draw=draw))
    assert drive(playback_of(agent, game=game)).pixels()[40, 300].tolist() == [99] * 3


def test_what_strays_in_the_live_window_is_not_saved(agent):
    agent.game = replace(agent.game, features={**agent.game.features, "vx": modrl.Feature(5, 6)})
    with closing(LiveWindow("test")) as live, pytest.warns(UserWarning, match="vx was"):
        live(agent)
    assert agent.game.strayed == set()


def test_a_fault_in_drawing_does_not_stop_training(config, monkeypatch):
    monkeypatch.setattr("modrl_games.platformer.drawing.world.draw", lambda surface, state: 1 / 0)
    with pytest.warns(UserWarning, match="training goes on") as caught:
        assert modrl.train(config, steps=500, progress=LiveWindow("test")).steps == 500
    assert len(caught) == 1

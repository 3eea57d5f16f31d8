"""The window on networks and boards."""

from dataclasses import replace

import numpy as np
import orchard
import pygame
import pytest

import modrl
from modrl.modules.contents import Contents
from modrl.viewer import boards, outlines, panel, playlists, pushes, theme
from modrl.viewer.playback import Playback


@pytest.fixture(scope="module")
def agent():
    return modrl.train(orchard.CONFIG)


@pytest.fixture
def texts(monkeypatch):
    """What each part of the window writes, and what it puts on tags."""
    found = {}
    for part, name in (
        (panel, "write"),
        (pushes, "write"),
        (pushes, "tag"),
        (outlines, "tag"),
        (boards, "write"),
    ):
        words = found[f"{part.__name__.rpartition('.')[2]}.{name}"] = []

        def spy(surface, text, *more, name=name, words=words, **options):
            words.append(text)
            return getattr(theme, name)(surface, text, *more, **options)

        monkeypatch.setattr(part, name, spy)
    return found


def steps(driver, texts, count=15):
    for _ in range(count):
        for written in texts.values():
            written.clear()
        driver.tap("right")
        yield driver.playback.explanation


def test_the_strongest_pushes_are_listed_and_their_objects_outlined(agent, playback_of, drive, texts):
    driver, swarms = drive(playback_of(agent, game=orchard.pictured), (1200, 900)), set()
    for explanation in steps(driver, texts):
        listed = {own.seat.name: (own, lines) for own, lines in driver.scene.panel.listed}
        swarms.add("shy" in listed)
        assert ("abstains: no wasp" in texts["panel.write"]) == ("shy" not in listed)
        assert f"over {orchard.MOVES[explanation.rival]}" in texts["panel.write"]
        own, lines = listed["pick"]
        causes = own.opinion.causes.inputs + own.opinion.causes.objects
        amounts = sorted((c.q[explanation.action] - c.q[explanation.rival] for c in causes), key=abs)
        assert [line.amount for line in lines] == pytest.approx(amounts[::-1])
        numbers = [float(text) for text in texts["pushes.write"] if text[0] == "+"]
        assert all(pytest.approx(a, abs=0.006) in numbers for a in amounts if a > 0)
        assert len(texts["pushes.tag"]) == 1 + 3 * ("shy" in listed)
        assert set(texts["pushes.tag"]) < set(texts["outlines.tag"])
    assert swarms == {True, False}


def test_a_click_on_an_action_makes_it_the_rival(agent, playback_of, drive):
    driver = drive(playback_of(agent))
    shown, explanation = driver.scene.panel, driver.playback.explanation
    other = int(np.argmin(explanation.total))
    for expected in other, explanation.rival:
        driver.post(pygame.MOUSEBUTTONDOWN, button=pygame.BUTTON_LEFT, pos=shown._heads[other].center)
        own, lines = shown.listed[0]
        [cause] = own.opinion.causes.objects
        amount = next(line.amount for line in lines if line.mark)
        assert amount == pytest.approx(cause.q[explanation.action] - cause.q[expected])


def test_cells_are_shaded_on_the_picture_by_their_push(agent, playback_of, drive, texts, monkeypatch):
    driver, boxes, shade = drive(playback_of(agent, game=orchard.pictured)), [], boards.shade
    monkeypatch.setattr(outlines, "shade", lambda s, box, shares: boxes.append(box) or shade(s, box, shares))
    signs = set()
    for explanation in steps(driver, texts):
        q, pixels = explanation.opinions[2][0].causes.boards[0].q, driver.pixels().astype(int)
        amounts, tile = (
            q[:, :, explanation.action] - q[:, :, explanation.rival],
            boxes[-1].width / orchard.WIDTH,
        )
        y, x = np.unravel_index(np.abs(amounts).argmax(), amounts.shape)
        if abs(amounts[y, x]) > 0.005:
            red, _, blue = pixels[
                boxes[-1].left + int((x + 0.1) * tile), boxes[-1].top + int((y + 0.1) * tile)
            ]
            assert np.sign(blue - red) == np.sign(amounts[y, x])
            signs.add(np.sign(amounts[y, x]))
        assert {"picker", "pear", "snow"} <= set(texts["boards.write"])
    assert signs == {-1, 1}


@pytest.mark.parametrize("size", [(480, 360), (900, 420), (2400, 1400)])
def test_the_window_takes_any_size_to_the_end_of_an_episode(agent, playback_of, drive, size):
    driver = drive(playback_of(agent, game=orchard.pictured), size)
    for module in 1, 2, 3, 0:
        driver.playback.go_to(8 * module + 1)
        driver.tap("down")
        assert driver.scene.panel.selection in driver.scene.panel.rows
        assert driver.scene.panel.selected == module


def test_watching_shows_the_scored_episodes(agent, playback_of):
    for episode, reward in enumerate(modrl.evaluate(agent, 3).log["reward"]):
        playback = playback_of(agent, episode=episode)
        playback.go_to(100)
        assert playback.exchange.reward == reward


def test_a_game_with_no_picture_is_drawn_and_played_from_its_board(drive, texts):
    playback = Playback(orchard.game, None, 0, playlists.in_turn())
    playback.wait_for_episode()
    driver, place, picture = drive(playback), playback.boards.places["board"], pygame.Surface(playback.size)
    assert texts["boards.write"] == ["picker", "pear", "snow"]
    before = int(playback.session.state.x)
    driver.down("right" if before < 3 else "left")
    playback.step_forward()
    playback.view.draw(picture, state := playback.session.state)
    tile = place.width // orchard.WIDTH
    centres = pygame.surfarray.array3d(picture.subsurface(place))[tile // 2 :: tile, tile // 2 :: tile]
    assert abs(state.x - before) == 1
    filled = {(state.x, state.y), (state.pear_x, state.pear_y)}
    assert set(map(tuple, np.argwhere(centres.max(axis=2) > 100))) == filled


def test_a_board_is_recorded_and_watched_in_training(agent, command, tmp_path):
    agent.save(tmp_path / "run")
    assert command("watch", tmp_path / "run", "--record", tmp_path / "a.gif", "--seconds", 1)[0] == 0
    status, _, err = command("train", tmp_path / "run/config.json", "--watch", "--out", tmp_path / "watched")
    assert status == 0 and "no window" not in err
    watched = modrl.load(tmp_path / "watched").arrays()
    assert all(np.array_equal(array, watched[name]) for name, array in agent.arrays().items())


def test_a_board_module_shows_its_own_channels_and_stepping_back_restores_its_shades(playback_of, drive):
    modules = {"pear": {"values": "board", "memory": 2}, "blind": {"values": "board", "channels": ["snow"]}}
    agent = modrl.train({"game": "orchard:game", "modules": modules}, steps=3000)
    driver = drive(playback_of(agent))
    driver.tap("right", "right", "right")
    before, (pear, blind) = driver.scene.panel.listed[0][0].shares["board"], driver.scene.panel.listed
    assert any("pear" in line.name for line in pear[0].strongest(20))
    assert not any("pear" in line.name for line in blind[0].strongest(20))
    driver.tap("right", "left")
    assert before.any() and np.array_equal(driver.scene.panel.listed[0][0].shares["board"], before)


def test_a_view_must_name_a_board_that_exists():
    game = replace(orchard.game, view=replace(orchard.VIEW, board="boards"))
    with pytest.raises(modrl.InputError, match="Did you mean 'board'"):
        Playback(game, None, 0, playlists.in_turn())


@pytest.mark.parametrize(
    ("board", "cells", "expected"),
    [
        (modrl.Board(1, 3, 2), [1, 0, 1, 1, 0, 0], {"channel 0": [0, 1], "channel 1": [1]}),
        (modrl.Board(1, 3, labels=["air", "wall"]), [1, 0, 7], {"wall": [0], "7": [2]}),
        (modrl.Board(1, 4), [2, -1, -0.0, 0.5], {"-1": [1], "0.5": [3], "2": [0]}),
        (modrl.Board(1, 3, 2), [2, 5, 0, 0, 2, 5], {"2, 5": [0, 2]}),
        (modrl.Board(1, 3, 2, channels_first=True), [2, 0, 2, 5, 0, 4], {"2, 4": [2], "2, 5": [0]}),
    ],
)
def test_the_things_on_a_board_are_told_apart(board, cells, expected):
    grid = board.grid(np.array(cells, np.float32))
    contents = Contents(board, grid)
    found = {
        contents.names[kind]: np.flatnonzero(mask).tolist() for kind, mask in contents.find(grid).items()
    }
    assert list(found.items()) == list(expected.items())

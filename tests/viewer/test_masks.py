"""Illegal actions in the window and in the maps."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import modrl
from modrl.modules.values.tables.maps import TableMaps
from modrl.viewer import columns


class Corridor(gymnasium.Env):
    """Every step costs 1, so an action that was never tried looks best. The ends cannot be passed."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(3)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.steps = 0
        return self.x, self.info()

    def info(self):
        """Stay, left and right. At the far end one cannot stay."""
        return {"action_mask": np.array([self.x < 3, self.x > 0, self.x < 3], np.int8)}

    def step(self, action):
        assert self.info()["action_mask"][action]
        self.x, self.steps = self.x + (0, -1, 1)[action], self.steps + 1
        return self.x, -1.0 - self.x, False, self.steps == 20, self.info()

    def render(self):
        return np.zeros((40, 40, 3), np.uint8)


@pytest.fixture(scope="module")
def agent():
    config = {"game": f"{__name__}:Corridor", "learner": {"epsilon": 1.0, "gamma": 0.5}}
    return modrl.train(config, steps=2000)


def test_an_illegal_action_is_crossed_out_and_has_no_value(agent, playback_of, drive, monkeypatch):
    written, write = [], columns.write
    monkeypatch.setattr(
        columns, "write", lambda s, words, *a, **k: written.append(words) or write(s, words, *a, **k)
    )
    explanation = drive(playback_of(agent)).playback.explanation
    [[opinion]] = explanation.opinions
    assert (explanation.legal.tolist(), opinion.proposal) == ([True, False, True], 0)
    assert written == [columns.brief(opinion.q[0]), "\N{MULTIPLICATION SIGN}", columns.brief(opinion.q[2])]
    assert opinion.stake == pytest.approx(opinion.q[0] - opinion.q[2])


@pytest.mark.parametrize("taken_over", [False, True])
def test_a_person_presses_only_what_is_legal(agent, playback_of, drive, taken_over):
    keys = {"left": ("action0", 1), "right": ("action0", 2)}
    view = modrl.View(draw=agent.game.view.draw, size=(40, 40), keys=keys)
    driver = drive(playback_of(agent if taken_over else None, game=replace(agent.game, view=view)))
    playback = driver.playback
    driver.tap(*["t"] * taken_over, "left", ".", "right", "left", ".", "right", ".", "right", ".")
    assert playback.session.presses[:4, 0].tolist() == [0, 2, 2, 2]
    driver.tap(".", "right", ".")
    playback.paused = False
    playback.tick(1)
    assert (playback.awaited, playback.exchange.length) == (True, 4)
    playback.paused = True
    driver.tap("left", ".")
    assert (playback.exchange.length, playback.session.presses[4, 0]) == (5, 1)


def test_the_maps_leave_out_what_was_never_legal(agent, command, tmp_path):
    chart = TableMaps(agent.model.stores[0], agent.model.known).chart(agent.design.modules[0])
    assert np.isnan(chart.q[:, 0]).tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0], [1, 0, 1]]
    assert np.nanargmax(chart.q[:, 0], axis=1).tolist() == [0, 1, 1, 1]
    agent.save(tmp_path / "run")
    assert command("inspect", tmp_path / "run")[0] == 0

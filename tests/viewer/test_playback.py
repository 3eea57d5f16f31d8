"""The window's episodes are the scored ones, however they are stepped through."""

import random
from itertools import islice

import numpy as np
import pytest

import modrl
from modrl.session import Session
from modrl.viewer import playlists


def outcome(playback):
    while not playback.ended:
        playback.play_frame()
    return playback.exchange.reward, playback.exchange.length, playback.exchange.status


@pytest.mark.parametrize("seed", [0, 7])
def test_episodes_are_those_that_eval_scores(agent, playback_of, seed):
    log = modrl.evaluate(agent, 8, seed=seed).log
    assert len(set(log["length"])) > 4
    assert [outcome(playback_of(agent, seed, episode)) for episode in range(8)] == [
        row[:3] for row in log.tolist()
    ]


@pytest.mark.parametrize("game", ["platformer", "Taxi-v4", "FrozenLake-v1"])
def test_rewinding_keeps_the_tie_breaks_and_the_chance(playback_of, game):
    untrained = modrl.train({"game": game}, steps=0)  # Every decision is a tie.
    playback, chance = playback_of(untrained, 3, 1), random.Random(0)
    for _ in range(150):
        chance.choice([playback.play_frame, *[playback.step_forward] * 2, playback.step_back])()
    assert outcome(playback) == modrl.evaluate(untrained, 2, seed=3).log[1].item()[:3]


def test_a_network_plays_its_scored_episode(playback_of, drive):
    network = modrl.train({"game": "CartPole-v1", "learner": {"kind": "ppo"}}, steps=0)
    driver = drive(playback_of(network))
    driver.tap("right", "right", "left", "m", "1", "down", "t", "t")
    assert driver.scene.panel is None
    assert outcome(driver.playback) == modrl.evaluate(network, 1).log[0].item()[:3]


def test_time_plays_every_frame_at_the_chosen_speed(agent, playback_of):
    playback = playback_of(agent)
    playback.play_frame()
    seen = []
    for _ in range(20):
        playback.tick(1 / 60)
        seen.append(playback.frames)
    assert seen == [1 + (i + 1) // 2 for i in range(20)]
    playback.change_speed(-1)
    for _ in range(20):
        playback.tick(1 / 60)
    assert playback.frames == 16


def test_the_next_episode_follows_an_ending(agent, playback_of):
    playback = playback_of(agent, episode=4)
    outcome(playback)
    playback.tick(1)
    playback.tick(0)
    assert playback.ended
    playback.tick(1)
    playback.tick(0)
    assert (playback.cue.episode, playback.exchange.length) == (5, 0)


def test_failures_are_the_lost_episodes_from_three_seconds_before_the_end(agent, playback_of):
    log = modrl.evaluate(agent, 60, seed=2).log
    lost = np.flatnonzero(log["status"] != modrl.CLEARED).tolist()
    assert 0 < len(lost) < 60
    cues = filter(None, playlists.failures(agent, agent.game, 2))
    assert [cue.episode for cue in islice(cues, len(lost))] == lost
    late = next(episode for episode in lost if log["length"][episode] > 40)
    playback = playback_of(agent, 2, playlist=playlists.failures(agent, agent.game, 2, late))
    assert playback.exchange.length == log["length"][late] - 30
    assert outcome(playback) == log[late].item()[:3]


def test_a_game_that_cannot_be_cleared_shows_its_lowest_returns_first():
    agent = modrl.train({"game": "CartPole-v1"}, steps=0)
    returns = modrl.evaluate(agent).log["reward"]
    cues = islice(filter(None, playlists.failures(agent, agent.game, 0)), 100)
    assert [returns[cue.episode] for cue in cues] == sorted(returns)


def test_a_frame_leaves_the_state_as_it_is(agent, playback_of, drive):
    driver, unseen = drive(playback_of(agent)), Session(agent.game)
    driver.tap(*["right"] * 12)
    unseen.begin(0)
    agent.play(unseen, 12, 1)
    assert driver.playback.session.engine.state.tobytes() == unseen.engine.state.tobytes()

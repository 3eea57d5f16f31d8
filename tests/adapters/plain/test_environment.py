"""The plain contract as a Gymnasium environment, with no learner."""

import random
import re

import numpy as np
import pygame
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence

import modrl


class Walk:
    def __init__(self, goal=6):
        self.goal, self.x, self.frames, self.seen = goal, 0, 0, []
        self.luck = random.random(), np.random.random()

    def update(self, pressed):
        self.frames += 1
        self.seen.append(pressed)
        self.x += pressed if type(pressed) is int else 0


def make(options=None, **parts):
    usual = {"start": Walk, "step": Walk.update, "observe": lambda game: {"x": game.x}}
    controls = {} if "keys" in parts else {"buttons": [-1, 0, 1]}
    env = modrl.plain_game(**usual | controls | {"max_frames": 50} | parts)(**options or {})
    env.reset(seed=0)
    return env


def test_the_spaces_come_from_what_play_shows():
    def observe(game):
        bugs = [{"id": game, "dx": 0.5, "asleep": True}] * (game.frames > 40)
        late = game.x if game.frames < 30 else 0.5
        return {"x": game.x % 9, "pixel": 99 * game.x, "late": late, "walls": [True, False], "bug": bugs}

    whole, real = Box(-np.inf, np.inf, (), np.int64), Box(-np.inf, np.inf, (), np.float64)
    bug = Sequence(Dict([("id", whole), ("dx", real), ("asleep", Discrete(2))]))
    entries = [("x", whole), ("pixel", real), ("late", real), ("walls", MultiBinary((2,))), ("bug", bug)]
    assert list(make(observe=observe).observation_space.items()) == entries


def test_frames_repeat_until_the_game_ends_and_totals_become_signals():
    env = make(
        {"goal": 4},
        frame_skip=3,
        score=lambda game: {"score": 10 * game.x, "frames": game.frames},
        won=lambda game: game.x == game.goal,
        lost=lambda game: game.x == -2 and "fell",
    )
    assert set(env.metadata["signals"]) == {"won", "lost", "fell", "score", "frames"}
    assert env.step(2) == ({"x": 3}, 30, False, False, {"signals": {"score": 30, "frames": 3}})
    won = {"signals": {"score": 10, "frames": 1, "won": 1}, "is_success": True}
    assert env.step(2) == ({"x": 4}, 10, True, False, won)
    env.reset()
    signals = {"score": -20, "frames": 2, "lost": 1, "fell": 1}
    assert env.step(0)[1:] == (-20, True, False, {"signals": signals, "is_success": False, "failure": "fell"})


def test_the_last_step_is_cut_at_the_frame_limit():
    env = make(frame_skip=3, max_frames=4)
    assert [env.step(2)[:4] for _ in "12"] == [({"x": 3}, 0, False, False), ({"x": 4}, 0, False, True)]


@pytest.mark.parametrize(("action", "reward"), [(2, 1), (0, -1)])
def test_with_no_score_winning_and_losing_are_the_reward(action, reward):
    assert make(won=lambda game: game.x > 0, lost=lambda game: game.x).step(action)[1:3] == (reward, True)


def test_a_seed_gives_both_global_generators_and_each_reset_moves_on():
    first, second = make(), make()
    assert first.game.luck == second.game.luck
    first.reset()
    assert all(np.not_equal(first.game.luck, second.game.luck))


def test_several_buttons_arrive_as_a_dict_of_their_own_values():
    env = make(buttons={"turn": {"left": -90, "right": 90}, "fire": [False, True]})
    env.step(np.array([0, 1]))
    assert (env.action_space, env.game.seen) == (MultiDiscrete([2, 2]), [{"turn": -90, "fire": True}])
    assert env.metadata["buttons"] == {"turn": ["left", "right"], "fire": ["off", "on"]}


@pytest.mark.parametrize("step", [Walk.update, lambda game: game.update(pygame.key.get_pressed())])
def test_keys_read_like_pygames_whether_they_are_passed_or_asked_for(step):
    keyboard, env = pygame.key.get_pressed, make(keys={"move": ["left", "d"], "run": "left shift"}, step=step)
    env.step([2, 1])
    asked = [pygame.K_LEFT, pygame.K_d, pygame.K_LSHIFT, pygame.K_q, "d"]
    assert [env.game.seen[0][key] for key in asked] == [False, True, True, False, True]
    assert env.metadata["keys"] == {"left": ("move", 1), "d": ("move", 2), "left shift": ("run", 1)}
    assert pygame.key.get_pressed is keyboard


def test_legal_values_become_a_mask_that_sampling_obeys():
    def step(game, pressed):
        assert pressed["move"] != -1
        game.update(0)

    env = make(buttons={"move": [-1, 0, 1], "fire": [0, 1]}, step=step, legal=lambda game: {"move": (0, 1)})
    assert (
        env.reset()[1]["action_mask"].tolist()
        == env.step([1, 0])[4]["action_mask"].tolist()
        == [0, 1, 1, 1, 1]
    )


def test_it_draws_on_a_surface_of_its_size():
    env = make({"render_mode": "rgb_array"}, draw=lambda game, on: on.fill("red", (0, 0, 2, 1)), size=(4, 3))
    assert env.render()[:, :, 0].tolist() == [[255, 255, 0, 0], [0] * 4, [0] * 4]


def test_an_example_stands_in_for_an_object_that_random_play_never_meets():
    parts = {"observe": lambda game: {"boss": []}, "max_frames": 5}
    with pytest.raises(modrl.InputError, match=r"the list 'boss' stayed empty.*examples="):
        make(**parts)
    assert list(make(**parts, examples={"boss": {"dx": 0.0}}).observation_space["boss"].feature_space) == [
        "dx"
    ]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {"observe": lambda g: {"x": "left"}},
            "observe(game)['x'] was 'left' at step 0, which is not a number",
        ),
        ({"observe": lambda g: {"b": [{"dx": g.frames < 3 or None}]}}, "['b']['dx'] was None at step 3"),
        ({"observe": lambda g: {"x": 0} | ({"y": 1} if g.frames == 4 else {})}, "['y'] appeared at step 4"),
        ({"observe": lambda g: {"x": 0} if g.frames < 2 else {}}, "['x'] vanished at step 2"),
        ({"observe": lambda g: {"tail": [0] * (g.frames + 1)}}, "['tail'] changed its form at step 1"),
        ({"observe": lambda g: [1, 2]}, "observe returned [1, 2]. Return a dict"),
        ({"score": lambda g: {"gold": g.frames < 2 or "3"}}, "score gave gold as '3' at step 2"),
        ({"legal": lambda g: []}, "legal returned no value for action"),
        ({"legal": lambda g: [7]}, "legal returned 7 for action"),
        ({"won": True}, "plain_game: won: give a function of (game), not True"),
        ({"start": Walk()}, "start: give the game's class"),
        ({"start": lambda: None}, "start returned None"),
        ({"step": Walk().update}, "step: give a function of (game, pressed)"),
        ({"keys": {"move": ["lefft"]}}, "unknown key 'lefft'. Did you mean 'left'?"),
        ({"buttons": None}, "give either keys"),
        ({"buttons": {"turn": 3}}, "turn: list the values"),
        ({"buttons": [1, 1]}, "each of them once"),
        ({"draw": lambda game, surface: None}, "size: give the picture's width and height"),
        ({"frame_skip": 0}, "frame_skip: give a whole number"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_mistake_names_its_place_and_the_fix(parts, message):
    with pytest.raises(modrl.InputError, match=re.escape(message)):
        make(**parts)

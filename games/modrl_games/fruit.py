"""Fruit collection, from van Seijen and others, "Hybrid Reward Architecture for Reinforcement Learning".

Five of ten fixed sites on an open grid hold a fruit. The aim is to eat them all in few steps.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from modrl import CLEARED, RUNNING, Button, Feature, Game, Objects, View, game_factory
from modrl.compiled import Record, kernel
from modrl.errors import InputError, unknown
from modrl.rng import below
from modrl.view import Box
from modrl_games.meadow import KEYS, MOVES, walk

SIZE = 10
SITES = ((0, 0), (0, 9), (1, 2), (3, 6), (4, 4), (5, 7), (6, 2), (7, 7), (8, 8), (9, 0))
_TILE = 48


@kernel
def reset(state: Record, rng: Record) -> None:
    state.left, state.facing = 0, 1
    for site in range(len(SITES)):
        state.ripe[site] = below(rng, len(SITES) - site) < state.fruits - state.left
        state.left += state.ripe[site]
    while True:
        state.x, state.y = below(rng, SIZE), below(rng, SIZE)
        if (state.x, state.y) not in SITES:
            return


@kernel
def step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    state.x, state.y = walk(state.x, state.y, buttons.move, SIZE)
    state.facing = buttons.move
    signals.moved += 1
    for site in range(len(SITES)):
        if state.ripe[site] and SITES[site] == (state.x, state.y):
            state.ripe[site] = 0
            state.left -= 1
            signals.ate += 1
            signals.fruit[site].eaten += 1
    signals.reward = -signals.moved if state.timed else signals.ate
    return RUNNING if state.left else CLEARED


@kernel
def observe(state: Record, features: Record) -> None:
    features.x, features.y, basket = state.x, state.y, 0
    for site in range(len(SITES)):
        fruit, (x, y), ripe = features.fruit[site], SITES[site], state.ripe[site]
        fruit.id, fruit.site, fruit.dx, fruit.dy = ripe, site, x - state.x, y - state.y
        fruit.distance = abs(x - state.x) + abs(y - state.y)
        basket |= ripe << site
    features.ripe = basket


def draw(surface: Any, state: Record) -> None:
    from modrl_games import meadow_art as art

    art.ground(surface, SIZE, _TILE)
    for site, (x, y) in enumerate(SITES):
        art.put(surface, art.FRUITS[site % len(art.FRUITS)] if state.ripe[site] else art.SPROUT, x, y, _TILE)
    art.put(surface, art.HEDGEHOG, state.x, state.y, _TILE, flip=MOVES[state.facing] == "left")


def locate(state: Record, features: Sequence[str]) -> list[Box]:
    sites = (site for i, site in enumerate(SITES) if any(name.startswith(f"fruit{i}_") for name in features))
    return [(x * _TILE + 6, y * _TILE + 6, _TILE - 12, _TILE - 12) for x, y in sites]


@game_factory
def fruit(fruits: int = 5, score: str = "fruit") -> Game:
    """Eat the fruit on a 10 x 10 grid in as few steps as possible.

    The game's own reward is 1 for each fruit, or with `score="steps"`, -1 for each step.
    """
    if score not in ("fruit", "steps"):
        raise unknown("value", str(score), ["fruit", "steps"], "options.score")
    if type(fruits) is not int or not 1 <= fruits <= len(SITES):
        raise InputError(f"options.fruits: give a whole number from 1 to {len(SITES)}, not {fruits!r}.")
    place, offset = Feature(0, SIZE - 1, whole=True), Feature(1 - SIZE, SIZE - 1, whole=True, unit="cells")
    row, drop = replace(place, downward=True), replace(offset, downward=True)
    own = {"site": Feature(0, len(SITES) - 1, whole=True), "dx": offset, "dy": drop}
    return Game(
        state=[
            *((name, int) for name in ("x", "y", "facing", "left", "fruits", "timed")),
            ("ripe", int, len(SITES)),
        ],
        settings={"fruits": fruits, "timed": score == "steps"},
        features={"x": place, "y": row, "ripe": Feature(0, 2 ** len(SITES) - 1, whole=True)},
        objects={"fruit": Objects(len(SITES), own, ["eaten"])},
        signals=["ate", "moved"],
        buttons={"move": Button(len(MOVES), MOVES)},
        reset=reset,
        step=step,
        observe=observe,
        clears=True,
        max_steps=300,
        view=View(draw=draw, size=(SIZE * _TILE, SIZE * _TILE), fps=6, keys=KEYS, locate=locate),
    )

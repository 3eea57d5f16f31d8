"""Bunny world, from Simpkins and Isbell, "Composable Modular Reinforcement Learning".

A bunny looks for food while a wolf hunts it at half its speed. The task never ends by itself.
"""

from typing import Any

from modrl import RUNNING, Button, Feature, Game, View, game_factory
from modrl.compiled import Record, fused, kernel
from modrl.rng import below
from modrl_games.meadow import KEYS, MOVES, walk

SIZE = 5
_TILE = 96
_PLACES = ("x", "y", "food_x", "food_y", "wolf_x", "wolf_y")


@fused
def _free_cell(state: Record, rng: Record) -> tuple[int, int]:
    while True:
        cell = below(rng, SIZE), below(rng, SIZE)
        if cell not in ((state.x, state.y), (state.food_x, state.food_y), (state.wolf_x, state.wolf_y)):
            return cell


@fused
def _hunt(state: Record, rng: Record) -> None:
    """Move the wolf one cell along the axis on which the bunny is farther away. Chance breaks a tie."""
    dx, dy = state.x - state.wolf_x, state.y - state.wolf_y
    if abs(dx) > abs(dy) or (abs(dx) == abs(dy) and below(rng, 2)):
        state.wolf_x += max(-1, min(dx, 1))
    else:
        state.wolf_y += max(-1, min(dy, 1))


@kernel
def reset(state: Record, rng: Record) -> None:
    state.x = state.food_x = state.wolf_x = -1
    state.x, state.y = _free_cell(state, rng)
    state.food_x, state.food_y = _free_cell(state, rng)
    state.wolf_x, state.wolf_y = _free_cell(state, rng)
    state.wolf_moves = 0


@kernel
def step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    state.x, state.y = walk(state.x, state.y, buttons.move, SIZE)
    if state.wolf_moves:
        _hunt(state, rng)
    state.wolf_moves = 1 - state.wolf_moves
    caught = (state.x, state.y) == (state.wolf_x, state.wolf_y)
    ate = not caught and (state.x, state.y) == (state.food_x, state.food_y)
    if caught:
        state.x, state.y = _free_cell(state, rng)
    if ate:
        state.food_x, state.food_y = _free_cell(state, rng)
    signals.reward += 0.0 if caught else 1.0 if ate else 0.5
    signals.ate += ate
    signals.hungry += not ate
    signals.caught += caught
    signals.safe += not caught
    return RUNNING


@kernel
def observe(state: Record, features: Record) -> None:
    features.x, features.y, features.wolf_moves = state.x, state.y, state.wolf_moves
    features.food_x, features.food_y = state.food_x, state.food_y
    features.wolf_x, features.wolf_y = state.wolf_x, state.wolf_y


def draw(surface: Any, state: Record) -> None:
    from modrl_games import meadow_art as art

    art.ground(surface, SIZE, _TILE)
    art.put(surface, art.CARROT, state.food_x, state.food_y, _TILE)
    art.put(surface, art.BUNNY, state.x, state.y, _TILE, flip=state.food_x < state.x)
    art.put(surface, art.WOLF, state.wolf_x, state.wolf_y, _TILE, flip=state.x < state.wolf_x)


@game_factory
def bunny() -> Game:
    """Find food on a 5 x 5 grid, and keep away from the wolf."""
    return Game(
        state=[(name, int) for name in (*_PLACES, "wolf_moves")],
        features={name: Feature(0, SIZE - 1, whole=True, downward=name.endswith("y")) for name in _PLACES}
        | {"wolf_moves": Feature(0, 1, whole=True, labels=("rests", "moves"))},
        signals=["ate", "hungry", "caught", "safe"],
        buttons={"move": Button(len(MOVES), MOVES)},
        reset=reset,
        step=step,
        observe=observe,
        max_steps=1000,
        view=View(draw=draw, size=(SIZE * _TILE, SIZE * _TILE), fps=5, keys=KEYS),
    )

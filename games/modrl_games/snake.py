"""Snake: each fruit makes the snake one cell longer, and it must touch neither the edge nor itself."""

from typing import Any

from modrl import CLEARED, CUT, FAILED, RUNNING, Board, Button, Feature, Game, View, game_factory
from modrl.compiled import Record, fused, kernel
from modrl.rng import below
from modrl_games.meadow import KEYS, MOVES, ahead, check_option, copy_board, tile_for, wipe_board

CHANNELS = ("head", "body", "tail", "food")
HEAD, BODY, TAIL, FOOD = range(4)
HIT_EDGE, BIT_ITSELF = FAILED, FAILED + 1
_FIRST_LENGTH = 3


@fused
def _drop_food(state: Record, rng: Record) -> None:
    size = len(state.board)
    while True:
        x, y = below(rng, size), below(rng, size)
        if not (state.board[y, x, HEAD] or state.board[y, x, BODY]):
            state.board[y, x, FOOD], state.hunger = 1, 0
            return


@kernel
def reset(state: Record, rng: Record) -> None:
    wipe_board(state.board)
    size = len(state.board)
    state.heading, state.length = below(rng, len(MOVES)), _FIRST_LENGTH
    x, y = state.x, state.y = size // 2, size // 2
    state.board[y, x, HEAD] = 1
    for _ in range(_FIRST_LENGTH - 1):
        x, y = ahead(x, y, state.heading ^ 2)
        state.board[y, x, BODY], state.onward[y, x] = 1, state.heading
    state.tail_x, state.tail_y, state.board[y, x, TAIL] = x, y, 1
    _drop_food(state, rng)


@fused
def _draw_tail_in(state: Record) -> None:
    x, y = state.tail_x, state.tail_y
    state.board[y, x, BODY] = state.board[y, x, TAIL] = 0
    x, y = state.tail_x, state.tail_y = ahead(x, y, state.onward[y, x])
    state.board[y, x, TAIL] = 1


@kernel
def step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    board, size = state.board, len(state.board)
    if buttons.move != state.heading ^ 2:
        state.heading = buttons.move
    x, y = ahead(state.x, state.y, state.heading)
    outside = not (0 <= x < size and 0 <= y < size)
    if outside or (board[y, x, BODY] and not board[y, x, TAIL]):
        signals.death += 1
        return HIT_EDGE if outside else BIT_ITSELF
    board[state.y, state.x, HEAD], board[state.y, state.x, BODY] = 0, 1
    state.onward[state.y, state.x] = state.heading
    state.x, state.y, board[y, x, HEAD] = x, y, 1
    if not board[y, x, FOOD]:
        _draw_tail_in(state)
        state.hunger += 1
        return CUT if state.hunger == 2 * size * size else RUNNING
    board[y, x, FOOD] = 0
    state.length += 1
    signals.food += 1
    signals.reward += 1
    if state.length == size * size:
        return CLEARED
    _drop_food(state, rng)
    return RUNNING


@kernel
def observe(state: Record, features: Record) -> None:
    features.heading = state.heading
    copy_board(state.board, features.board)


def draw(surface: Any, state: Record) -> None:
    from modrl_games import meadow_art as art

    size = len(state.board)
    tile, cells = tile_for(size), [(state.tail_x, state.tail_y)]
    for _ in range(state.length - 1):
        x, y = cells[-1]
        cells.append(ahead(x, y, int(state.onward[y, x])))
    art.ground(surface, size, tile)
    for y, x in zip(*state.board[:, :, FOOD].nonzero(), strict=True):
        art.put(surface, art.FRUITS[0], x, y, tile)
    art.snake(surface, cells, ahead(0, 0, state.heading), tile)


@game_factory
def snake(size: int = 10) -> Game:
    """Eat and grow on a square board, without running into its edge or into yourself."""
    check_option("size", size, range(5, 33))
    board, side = Board(size, size, CHANNELS, player="head"), size * tile_for(size)
    return Game(
        state=[
            *((name, int) for name in ("x", "y", "tail_x", "tail_y", "heading", "length", "hunger")),
            ("board", "f4", board.shape),
            ("onward", "i1", (size, size)),  # For each cell of the body, the move toward the head.
        ],
        features={"heading": Feature(0, len(MOVES) - 1, whole=True, labels=MOVES)},
        boards={"board": board},
        signals=["food", "death"],
        buttons={"move": Button(len(MOVES), MOVES)},
        reset=reset,
        step=step,
        observe=observe,
        clears=True,
        failures=["hit the edge", "bit itself"],
        cut="starved",
        max_steps=size**4,
        view=View(draw=draw, size=(side, side), fps=6, keys=KEYS, board="board"),
    )

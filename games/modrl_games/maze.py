"""A chase in a hedge maze, which is new in each episode. A bunny eats every pellet while wolves pursue it.

Cells whose x and y are both even are crossings, and a cell between two crossings is a path or a hedge.
"""

from typing import Any

from modrl import CLEARED, FAILED, RUNNING, Board, Button, Game, View, game_factory
from modrl.compiled import Record, fused, kernel
from modrl.rng import below, uniform
from modrl_games.meadow import KEYS, MOVES, ahead, check_option, copy_board, tile_for, wipe_board

CHANNELS = ("player", "hedge", "pellet", "pursuer", "trail")
PLAYER, HEDGE, PELLET, PURSUER, TRAIL = range(5)
PACE = 0.75
"""The chance that a pursuer moves in a step,"""
CUNNING = 0.5
"""and that it then takes the way toward the player, and not a random one."""
_MOST_PURSUERS = 4


@fused
def _is_inside(state: Record, x: int, y: int) -> bool:
    return 0 <= x < len(state.board) and 0 <= y < len(state.board)


@fused
def _is_open(state: Record, x: int, y: int) -> bool:
    return _is_inside(state, x, y) and not state.board[y, x, HEDGE]


@fused
def _plant_hedges(state: Record, rng: Record) -> None:
    """Join each crossing to a neighbour that is nearer one corner, and then open every dead end."""
    board, size, turn = state.board, len(state.board), below(rng, len(MOVES))
    for y in range(size):
        for x in range(size):
            board[y, x, HEDGE] = (x | y) & 1
    for y in range(0, size, 2):
        for x in range(0, size, 2):
            first = below(rng, 2)
            for way in first, 1 - first:
                gap_x, gap_y = ahead(x, y, (turn + way) & 3)
                if _is_inside(state, gap_x, gap_y):
                    board[gap_y, gap_x, HEDGE] = 0
                    break
    for y in range(0, size, 2):
        for x in range(0, size, 2):
            exits = 0
            for move in range(len(MOVES)):
                exits += _is_open(state, *ahead(x, y, move))
            while exits < 2:
                gap_x, gap_y = ahead(x, y, below(rng, len(MOVES)))
                if _is_inside(state, gap_x, gap_y) and board[gap_y, gap_x, HEDGE]:
                    board[gap_y, gap_x, HEDGE] = 0
                    exits += 1


@fused
def _mark_pursuers(state: Record, mark: int) -> None:
    for i in range(state.pursuers):
        wolf = state.wolves[i]
        state.board[wolf.y, wolf.x, PURSUER] = state.board[wolf.last_y, wolf.last_x, TRAIL] = mark


@kernel
def reset(state: Record, rng: Record) -> None:
    board, size = state.board, len(state.board)
    wipe_board(board)
    _plant_hedges(state, rng)
    inner_crossings = size // 2 - 1
    state.x, state.y = 2 + 2 * below(rng, inner_crossings), 2 + 2 * below(rng, inner_crossings)
    state.left, state.facing = -1, 1
    for y in range(size):
        for x in range(size):
            board[y, x, PELLET] = 1 - board[y, x, HEDGE]
            state.left += int(board[y, x, PELLET])
    board[state.y, state.x, PLAYER], board[state.y, state.x, PELLET] = 1, 0
    farthest = int(2 * state.x < size) + 2 * int(2 * state.y < size)
    for i in range(_MOST_PURSUERS):
        wolf, corner = state.wolves[i], farthest ^ i
        wolf.x = wolf.last_x = (size - 1) * (corner & 1)
        wolf.y = wolf.last_y = (size - 1) * (corner >> 1)
    _mark_pursuers(state, 1)


@fused
def _prowl(state: Record, wolf: Record, rng: Record) -> None:
    """Move a pursuer one cell. It never turns back."""
    pull, best, to_x, to_y = int(uniform(rng) < CUNNING), -(2**31), 0, 0
    whims = below(rng, 2**28)
    for move in range(len(MOVES)):
        x, y = ahead(wolf.x, wolf.y, move)
        if _is_open(state, x, y) and (x, y) != (wolf.last_x, wolf.last_y):
            appeal = (whims >> 7 * move & 127) - 128 * pull * (abs(x - state.x) + abs(y - state.y))
            if appeal > best:
                best, to_x, to_y = appeal, x, y
    wolf.last_x, wolf.last_y, wolf.x, wolf.y = wolf.x, wolf.y, to_x, to_y


@kernel
def step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    board = state.board
    x, y = ahead(state.x, state.y, buttons.move)
    state.facing = buttons.move
    if _is_open(state, x, y):
        board[state.y, state.x, PLAYER], board[y, x, PLAYER] = 0, 1
        state.x, state.y = x, y
    x, y = state.x, state.y
    if not board[y, x, PURSUER]:
        if board[y, x, PELLET]:
            board[y, x, PELLET] = 0
            state.left -= 1
            signals.food += 1
            signals.reward += 1
            if not state.left:
                return CLEARED
        _mark_pursuers(state, 0)
        for i in range(state.pursuers):
            if uniform(rng) < PACE:
                _prowl(state, state.wolves[i], rng)
        _mark_pursuers(state, 1)
    if board[y, x, PURSUER]:
        signals.death += 1
        return FAILED
    return RUNNING


@kernel
def observe(state: Record, features: Record) -> None:
    copy_board(state.board, features.board)


def draw(surface: Any, state: Record) -> None:
    from modrl_games import meadow_art as art

    size = len(state.board)
    tile = tile_for(size)
    art.ground(surface, size, tile)
    for channel, sprite in (HEDGE, art.HEDGE), (PELLET, art.PELLET):
        for y, x in zip(*state.board[:, :, channel].nonzero(), strict=True):
            art.put(surface, sprite, x, y, tile)
    art.put(surface, art.BUNNY, state.x, state.y, tile, flip=MOVES[state.facing] == "left")
    for x, y, last_x, _ in state.wolves[: state.pursuers].tolist():
        art.put(surface, art.WOLF, x, y, tile, flip=x < last_x)


@game_factory
def maze(size: int = 11, pursuers: int = 2) -> Game:
    """Eat every pellet in a new maze, and keep away from the pursuers."""
    check_option("size", size, range(7, 32, 2))
    check_option("pursuers", pursuers, range(_MOST_PURSUERS + 1))
    board, side = Board(size, size, CHANNELS, player="player"), size * tile_for(size)
    return Game(
        state=[
            *((name, int) for name in ("x", "y", "facing", "left", "pursuers")),
            ("wolves", [(name, int) for name in ("x", "y", "last_x", "last_y")], _MOST_PURSUERS),
            ("board", "f4", board.shape),
        ],
        settings={"pursuers": pursuers},
        boards={"board": board},
        signals=["food", "death"],
        buttons={"move": Button(len(MOVES), MOVES)},
        reset=reset,
        step=step,
        observe=observe,
        clears=True,
        failures=["caught"],
        max_steps=8 * size * size,
        view=View(draw=draw, size=(side, side), fps=5, keys=KEYS, board="board"),
    )

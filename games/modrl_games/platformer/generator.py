"""A generator of varied stages: gaps, hills, pipes, cannons, blocks and every enemy.

A stage is a row of zones, each on ground of its own height. It can always be cleared, because no rise
is over three tiles, no gap is over four wide, and every gap has two tiles of level ground on each side.
"""

from modrl.compiled import Record, helper, kernel, out_of_line, short_loops
from modrl.rng import below, between, uniform
from modrl_games.platformer.paper import apply_layout
from modrl_games.platformer.signals import begin_episode
from modrl_games.platformer.state import (
    BACKDROP,
    BRICK,
    BULLET,
    CANNON,
    COIN,
    EMPTY,
    GROUND,
    HIDDEN,
    ITEM,
    ITEM_BRICK,
    MOUTH,
    PIPE,
    PLANT,
    PLATFORM,
    ROWS,
    SPIKY,
    STAIR,
    WINGED,
)
from modrl_games.platformer.terrain import erase, house, put, repeat, survey

WIDTH = 176
DIFFICULTY = 0.5

_LAST_ZONE = 140
"""No zone starts beyond this column. The longest then still leaves room for the exit."""
_RUN_OUT = 8
_LOWEST, _HIGHEST = ROWS - 1, ROWS - 4
_BLOCKS = (BRICK, BRICK, BRICK, BRICK, ITEM_BRICK, ITEM_BRICK, ITEM, HIDDEN)


@helper
def _pile(state: Record, x: int, top: int, bottom: int, tile: int) -> None:
    """Fill column `x` from the row `top` down to just above `bottom`."""
    out_of_line()
    for row in range(top, bottom):
        put(state.columns[x], row, tile)


@helper
def _ground(state: Record, start: int, end: int, row: int, solid: bool) -> None:
    out_of_line()
    _pile(state, start, row, ROWS, GROUND if solid else BACKDROP)
    put(state.columns[start], row, GROUND if solid else PLATFORM)
    repeat(state, start, end)


@helper
def _enemies(state: Record, rng: Record, start: int, end: int, row: int, difficulty: float) -> None:
    """Scatter walkers on the floor at `row`. One makes another likelier in the next two columns."""
    out_of_line()
    chance, last = 0.02 + 0.16 * difficulty, -3
    kinds = min(1 + int(10 * difficulty), SPIKY + 1)
    for x in range(start, end):
        if uniform(rng) < (1.5 * chance if x - last <= 2 else chance):
            wings = WINGED * (uniform(rng) < 0.2 * difficulty)
            house(state.columns[x], row - 1, below(rng, kinds) | wings)
            last = x


@helper
def _blocks(state: Record, rng: Record, start: int, end: int, row: int) -> None:
    """Maybe hang coins and blocks over the floor at `row`, clear of both its ends."""
    out_of_line()
    coins, blocks = below(rng, 4) == 0, below(rng, 2) == 0
    for x in range(start + between(rng, 1, 3), end - between(rng, 1, 3)):
        column = state.columns[x]
        if coins and column.tiles[row - 2] == EMPTY:
            put(column, row - 2, COIN)
        if blocks and column.tiles[row - 4] == EMPTY:
            put(column, row - 4, _BLOCKS[below(rng, len(_BLOCKS))])


@helper
def _hills(state: Record, rng: Record, start: int, end: int, row: int, difficulty: float) -> None:
    """Raise up to three one-way platforms, each higher than the last and behind it."""
    out_of_line()
    for _ in range(between(rng, 1, 3)):
        row -= between(rng, 2, 4)
        if row < 5:
            return
        length = between(rng, 3, 7) if below(rng, 8) else 1
        left = between(rng, start + 1, end - length - 1)
        for x in range(left, left + length):
            column, under = state.columns[x], row + 1
            put(column, row, PLATFORM)
            while column.tiles[under] == EMPTY:
                column.tiles[under] = BACKDROP
                under += 1
        _enemies(state, rng, left, left + length, row, difficulty)
        if below(rng, 4) == 0:
            _blocks(state, rng, left - 1, left + length + 1, row)
            return


@helper
def _pipes(state: Record, rng: Record, start: int, end: int, row: int, difficulty: float) -> None:
    out_of_line()
    x = start + between(rng, 1, 4)
    while x + 2 <= end:
        top = row - between(rng, 2, 3)
        for half in range(x, x + 2):
            _pile(state, half, top, row, PIPE)
        if uniform(rng) < 0.7 * difficulty:
            house(state.columns[x], top, PLANT)
        x += between(rng, 3, 6)


@helper
def _cannons(state: Record, rng: Record, start: int, end: int, row: int) -> None:
    out_of_line()
    x = start + between(rng, 1, 3)
    while x + 2 <= end:
        top = row - between(rng, 1, 3)
        _pile(state, x, top, row, CANNON)
        put(state.columns[x], top, MOUTH)
        house(state.columns[x], top, BULLET)
        x += between(rng, 3, 7)


@helper
def _gap(state: Record, rng: Record, start: int, row: int, solid: bool, difficulty: float) -> int:
    """Lay a pit between two banks, which may carry stairs. Return the column after the second."""
    out_of_line()
    bank = between(rng, 2, 5)
    near = start + bank
    far = near + between(rng, 2, 3) + (uniform(rng) < difficulty - 0.6)
    _ground(state, start, near, row, solid)
    _ground(state, far, far + bank, row, solid)
    if bank > 2 and below(rng, 3) == 0:
        for i in range(bank - 2):
            _pile(state, near - 1 - i, row - (bank - 2 - i), row, STAIR)
            _pile(state, far + i, row - (bank - 2 - i), row, STAIR)
    return far + bank


@helper
def _zone(state: Record, rng: Record, start: int, row: int, solid: bool, difficulty: float) -> int:
    """Lay one zone on ground at `row`, and return the column after it."""
    out_of_line()
    if uniform(rng) < min(0.1 + 0.9 * difficulty, 0.65):
        return _gap(state, rng, start, row, solid, difficulty)
    kind = uniform(rng)
    hills, pipes, cannons = kind < 0.3, 0.3 <= kind < 0.48, kind > 1 - 0.12 * difficulty
    end = start + (between(rng, 10, 19) if hills else between(rng, 5, 14) if pipes else between(rng, 2, 11))
    _ground(state, start, end, row, solid)
    if pipes:
        _pipes(state, rng, start, end, row, difficulty)
    elif cannons:
        _cannons(state, rng, start, end, row)
    elif end - start > 4:
        _enemies(state, rng, start + 1, end - 1, row, difficulty)
        if hills:
            _hills(state, rng, start, end, row, difficulty)
        else:
            _blocks(state, rng, start, end, row)
    return end


@kernel
def reset(state: Record, rng: Record) -> None:
    short_loops()
    apply_layout(state, rng)
    difficulty = state.easiest + (state.hardest - state.easiest) * uniform(rng)
    # Most stages are one-way ground with a solid bottom row. The others mix in solid walls.
    solidity = 0.0 if below(rng, 3) else 1.5 * uniform(rng)
    erase(state, 0, WIDTH)
    x = 0
    while x < WIDTH:
        row = between(rng, _HIGHEST, _LOWEST)
        solid = row == _LOWEST or uniform(rng) < solidity
        if x == 0:
            state.start_column, state.start_row = 0, row - 1
            end = between(rng, 10, 14)
            _ground(state, x, end, row, solid)
        elif x <= _LAST_ZONE:
            end = _zone(state, rng, x, row, solid, difficulty)
        else:
            state.exit_column, state.exit_row, end = x + _RUN_OUT, row - 1, WIDTH
            _ground(state, x, end, row, solid)
        x = end
    state.width = WIDTH
    survey(state)
    begin_episode(state)

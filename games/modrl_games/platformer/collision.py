"""Bodies against tiles. All arithmetic on positions is float32, in the reference engine's order.

A probe is a column and a mask of rows, so one `&` tests several heights at once.
"""

import numpy as np

from modrl.compiled import Record, count_bits, fused, helper, lowest_bit, out_of_line
from modrl_games.platformer.state import (
    BRICK,
    BULLET,
    EMPTY,
    HIDDEN,
    PLANT,
    RED_KOOPA,
    ROWS,
    SHELL,
    TILE,
    USED,
)
from modrl_games.platformer.terrain import put

f4 = np.float32
ZERO, HALF, ONE = f4(0), f4(0.5), f4(1)
HALF_WIDTH = f4(4)
_PER_TILE, _SUB_STEP, _TOSS = f4(1 / TILE), f4(8), f4(-10)


@fused
def cell(position: f4) -> int:
    """Return the column or row of a position, rounding toward zero."""
    return int(position * _PER_TILE)


@fused
def _next_cell(position: f4) -> int:
    return int(position * _PER_TILE + ONE)


@fused
def _row_bit(y: f4) -> int:
    """Return the mask of the row at `y`, which is 0 above and below the stage."""
    return (1 << (cell(y) & 63)) & 0xFFFF


@fused
def column_at(state: Record, x: int) -> Record:
    """Return column `x`. Those beyond either end repeat the nearest."""
    return state.columns[max(min(x, state.width - 1), 0)]


@fused
def _column_under(state: Record, x: f4, is_hero: bool) -> Record:
    """Return the column at a probe. The hero is never fast enough for his to leave the stage."""
    return state.columns[np.uint64(cell(x))] if is_hero else column_at(state, cell(x))


@fused
def remove(state: Record, enemy: Record) -> None:
    enemy.alive = False
    state.changed = 1


@helper
def _collect(state: Record, column: Record, rows: int) -> None:
    out_of_line()
    coins = column.coins & rows
    state.coins += count_bits(coins)
    column.coins ^= coins
    while coins:
        column.tiles[lowest_bit(coins)] = EMPTY
        coins &= coins - 1


@helper
def _bump(state: Record, x: int, rows: int, breaks: bool) -> None:
    """Bump the tiles in `rows` of column `x`. Bricks and item blocks pass the blow to the cell above."""
    out_of_line()
    column = column_at(state, x)
    while rows:
        row = lowest_bit(rows)
        rows &= rows - 1
        tile = column.tiles[row]
        if tile < BRICK and tile != HIDDEN:
            continue
        if tile != BRICK or breaks:
            state.coins += tile != BRICK
            put(column, row, EMPTY if tile == BRICK else USED)
        _collect(state, column, (1 << row) >> 1)
        for i in range(state.enemy_count):
            enemy = state.enemies[i]
            reach = HALF_WIDTH * HALF if enemy.kind == PLANT else HALF_WIDTH
            beside = enemy.x + reach <= TILE * x or enemy.x - reach >= TILE * x + TILE
            if beside or cell(enemy.y - ONE) != row - 1 or enemy.kind == BULLET:
                continue
            if enemy.kind == SHELL:
                enemy.dir, enemy.vy = -state.hero.dir, _TOSS
            else:
                remove(state, enemy)


@fused
def _sub_step(distance: f4) -> f4:
    return max(min(distance, _SUB_STEP), -_SUB_STEP)


@fused
def _rows_between(top: f4, bottom: f4) -> int:
    """Return the mask of the rows from one height down to another. No body gets 32 rows above the stage."""
    return ((2 << (cell(bottom) + 32)) - (1 << (cell(top) + 32))) >> 32


@helper
def _probe_x(state: Record, body: Record, distance: f4, is_hero: bool) -> bool:
    """Travel sideways by sub-steps."""
    out_of_line()
    x, y = body.x, body.y
    own_row = _row_bit(y)
    heights = _row_bit(y - body.height) | _row_bit(y - body.height * HALF) | own_row
    side = HALF_WIDTH if distance > ZERO else -HALF_WIDTH
    while distance != ZERO:
        move = _sub_step(distance)
        front = cell(x + move + side)
        column = column_at(state, front)
        own = own_row * (front == cell(x))
        rows = heights & ~own
        walls = column.solid & rows
        blocked = walls != 0
        if is_hero:
            if column.coins & rows:
                _collect(state, column, rows)
            if state.wall_jump:
                state.sliding = walls == heights and cell(y - body.height) >= 0 and cell(y) < ROWS
        elif body.kind == SHELL and blocked:
            _bump(state, front, walls, True)
        elif body.kind == RED_KOOPA and body.on_ground:
            blocked |= ((column.solid | column.one_way) >> (_next_cell(y) & 31)) & 1 == 0
        if blocked:
            body.x = TILE * _next_cell(x + side) - 5 if side > ZERO else TILE * cell(x + side) + 4
            body.vx = ZERO
            return True
        x += move
        distance -= move
    body.x = x
    return False


@fused
def travel_x(state: Record, body: Record, distance: f4, is_hero: bool) -> bool:
    """Move a body up to 16 pixels sideways. Return whether a tile stopped it."""
    side = HALF_WIDTH if distance > ZERO else -HALF_WIDTH
    first = _sub_step(distance)
    middle = body.x + first
    end = middle + (distance - first)
    near, far = _column_under(state, middle + side, is_hero), _column_under(state, end + side, is_hero)
    tiles = near.solid | near.coins | far.solid | far.coins
    wary = state.sliding if is_hero else body.kind == RED_KOOPA
    if tiles & _rows_between(body.y - body.height, body.y) or wary:
        return _probe_x(state, body, distance, is_hero)
    body.x = end
    return False


@helper
def probe_up(state: Record, body: Record, y: f4, is_hero: bool) -> bool:
    """Return whether a tile is over a body at the height `y`. The hero collects and bumps as he probes."""
    out_of_line()
    for side in (ZERO, -HALF_WIDTH, HALF_WIDTH):
        x = cell(body.x + side)
        column = column_at(state, x)
        row = _row_bit(y) & ~(_row_bit(body.y) * (x == cell(body.x)))
        if is_hero and column.coins & row:
            _collect(state, column, row)
        if (column.solid | column.hidden) & row:
            if is_hero:
                _bump(state, x, row, False)
            return True
    return False


@helper
def probe_y(state: Record, body: Record, distance: f4, is_hero: bool) -> None:
    """Travel up or down by sub-steps, until a tile stops the body."""
    out_of_line()
    left_x, right_x, own_x = cell(body.x - HALF_WIDTH), cell(body.x + HALF_WIDTH), cell(body.x)
    left, right = column_at(state, left_x), column_at(state, right_x)
    while distance < ZERO:
        move = max(distance, -_SUB_STEP)
        head = body.y + move - body.height
        if probe_up(state, body, head, is_hero):
            body.y, body.vy = TILE * cell(body.y - body.height) + body.height, ZERO
            if is_hero:
                state.boost = 0
            return
        body.y += move
        distance -= move
    y = body.y
    while distance > ZERO:
        move = min(distance, _SUB_STEP)
        own, feet, below = _row_bit(y), _row_bit(y + move), _row_bit(y + move + ONE)
        left_rows, right_rows = ~(own * (left_x == own_x)), ~(own * (right_x == own_x))
        first = left.solid & feet & left_rows
        second = first | right.solid & feet & right_rows
        third = second | (left.solid | left.one_way) & below & left_rows
        if is_hero and (left.coins | right.coins) & (feet | below):
            # The probes stop at the first that is blocked, and so collect nothing after it.
            _collect(state, left, (feet | below * (second == 0)) & left_rows)
            _collect(state, right, (feet * (first == 0) | below * (third == 0)) & right_rows)
        if third | (right.solid | right.one_way) & below & right_rows:
            body.y, body.on_ground = TILE * _next_cell(y - ONE if is_hero else y) - 1, True
            return
        y += move
        distance -= move
    body.y = y


@fused
def travel_y(state: Record, body: Record, distance: f4, is_hero: bool) -> None:
    """Move a body up to 24 pixels up or down, and set `on_ground`. Standing and open air are short cuts."""
    left = _column_under(state, body.x - HALF_WIDTH, is_hero)
    right = _column_under(state, body.x + HALF_WIDTH, is_hero)
    floor, coins = left.solid | left.one_way | right.solid | right.one_way, left.coins | right.coins
    if body.on_ground and distance > ZERO and body.y > ZERO and floor & _row_bit(body.y + ONE) and not coins:
        return
    body.on_ground = False
    first = _sub_step(distance)
    second = _sub_step(distance - first)
    end = body.y + first + second + (distance - first - second)
    if distance < ZERO:
        roof = left.solid | left.hidden | right.solid | right.hidden
        tiles = (roof | coins) & _rows_between(end - body.height, body.y - body.height)
    else:
        tiles = (floor | coins) & _rows_between(body.y, end + ONE)
    if tiles:
        probe_y(state, body, distance, is_hero)
    else:
        body.y = end

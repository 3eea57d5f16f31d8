"""Building a stage column by column, and listing its steps and pits."""

import numpy as np

from modrl.compiled import Record, fused, helper, lowest_bit, out_of_line, short_loops
from modrl_games.platformer.state import COIN, COLUMN, GROUND, HIDDEN, HOME, NOWHERE, PLATFORM, ROWS

_BLANK = np.zeros(1, COLUMN)
_HEADROOM = 4


@fused
def put(column: Record, row: int, tile: int) -> None:
    """Set one tile."""
    bit = 1 << row
    column.tiles[row] = tile
    column.solid = column.solid & ~bit | bit * (tile >= GROUND)
    column.one_way = column.one_way & ~bit | bit * (tile == PLATFORM)
    column.coins = column.coins & ~bit | bit * (tile == COIN)
    column.hidden = column.hidden & ~bit | bit * (tile == HIDDEN)


@fused
def house(column: Record, row: int, enemy: int) -> None:
    """Make a cell the home of an enemy, given as its kind plus any flags."""
    column.homes[row] = enemy | HOME
    column.spawners |= 1 << row


@fused
def erase(state: Record, start: int, end: int) -> None:
    """Empty the columns from `start` up to `end`."""
    short_loops()
    for x in range(start, end):
        state.columns[x] = _BLANK[0]


@fused
def repeat(state: Record, start: int, end: int) -> None:
    """Copy the column `start` to those after it, up to `end`."""
    short_loops()
    columns = state.columns
    for x in range(start + 1, end):
        columns[x] = columns[start]


@fused
def begin_survey(state: Record) -> None:
    """Forget the steps and pits. `note_ground` then takes the columns from left to right."""
    short_loops()
    for i in range(state.step_count + 1):
        state.steps[i] = 0
    for i in range(state.pit_count + 1):
        state.pits[i].start = state.pits[i].end = 0
    state.step_count = state.pit_count = 0
    state.last_ground = -1


@fused
def note_ground(state: Record, x: int, row: int) -> None:
    """Record that the ground of column `x` is at `row`. Columns that repeat the last may be left out."""
    last = state.last_ground
    if row != last:
        if row == ROWS:
            state.pits[state.pit_count].start = x
        elif last == ROWS:
            state.pits[state.pit_count].end = x
            state.pit_count += 1
        elif last >= 0:
            state.steps[state.step_count] = x
            state.step_count += 1
        state.last_ground = row
    column = state.columns[x]
    column.ground, column.step, column.pit = row, state.step_count, state.pit_count


@fused
def end_survey(state: Record) -> None:
    state.steps[state.step_count] = NOWHERE
    state.pits[state.pit_count].start = state.pits[state.pit_count].end = NOWHERE


@fused
def _surface(column: Record, level: int) -> int:
    """Return the top row of a column's lowest pile of floor tiles, or ROWS if it has no ground.

    Blocks that hang well above `level`, the row of the ground so far, are a roof and not ground.
    """
    floor = column.solid | column.one_way
    tops = floor & ~(floor << 1)
    if tops == 0:
        return ROWS
    while tops & (tops - 1):
        tops &= tops - 1
    hanging = column.solid >> max(level - _HEADROOM + 1, 0) == 0 and column.one_way < tops
    return ROWS if hanging else lowest_bit(tops)


@helper
def survey(state: Record) -> None:
    """List the steps and pits of any stage. From the exit on, only a wall before it matters."""
    out_of_line()
    begin_survey(state)
    level = min(state.start_row + 1, ROWS - 1)
    for x in range(state.width):
        row = level if x > state.exit_column else _surface(state.columns[x], level)
        if x == state.exit_column:
            row = min(row, level)
        note_ground(state, x, row)
        if row < ROWS:
            level = row
    end_survey(state)

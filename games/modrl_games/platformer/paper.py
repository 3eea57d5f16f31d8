"""The paper's stage, and its dense form: solid ground with steps, pits and goombas."""

from modrl.compiled import Record, fused, kernel, short_loops
from modrl.rng import below, between, reseed
from modrl_games.platformer.signals import begin_episode
from modrl_games.platformer.state import GOOMBA, GROUND, ROWS
from modrl_games.platformer.terrain import begin_survey, end_survey, erase, house, note_ground, repeat

WIDTH = 150
PAPER = {"steps_wanted": 9, "pits_wanted": 2, "goombas_wanted": 1, "spacing": 6}
DENSE = {"steps_wanted": 12, "pits_wanted": 5, "goombas_wanted": 6, "spacing": 4}

_FIRST_EDGE, _LAST_EDGE, _FIRST_GOOMBA = 8, 142, 16
_START_THICKNESS, _MAX_THICKNESS, _MAX_STEP = 2, 6, 3
_LAYOUT_STREAM = 1 << 40


@fused
def apply_layout(state: Record, rng: Record) -> None:
    """With the option `layout`, make every episode draw the same numbers."""
    if state.layout >= 0:
        reseed(rng, _LAYOUT_STREAM, state.layout, 0)


@fused
def _draw_edges(state: Record, rng: Record, count: int) -> None:
    """Draw the left edges, uniformly among all the ways to keep them `spacing` apart.

    Each edge is pushed right by a share of the slack. Drawing the shares from Polya's urn, in which a
    share may repeat an earlier one, makes every sorted list of them equally likely.
    """
    short_loops()
    edges = state.edges
    slack = _LAST_EDGE - _FIRST_EDGE - state.spacing * (count - 1)
    for drawn in range(count):
        pick = below(rng, slack + 1 + drawn)
        share = edges[pick] if pick < drawn else pick - drawn
        for i in range(drawn):
            edges[i], share = min(edges[i], share), max(edges[i], share)
        edges[drawn] = share
    for i in range(count):
        edges[i] += _FIRST_EDGE + state.spacing * i
    edges[count] = WIDTH


@fused
def _lay(state: Record, start: int, end: int, thickness: int) -> None:
    erase(state, start, start + 1)
    column, top = state.columns[start], ROWS - thickness
    for row in range(ROWS):
        column.tiles[row] = GROUND * (row >= top)
    column.solid = (1 << ROWS) - (1 << top)
    note_ground(state, start, top)
    repeat(state, start, end)


@kernel
def reset(state: Record, rng: Record) -> None:
    short_loops()
    apply_layout(state, rng)
    count, pits = state.steps_wanted + state.pits_wanted, state.pits_wanted
    _draw_edges(state, rng, count)
    begin_survey(state)
    start, thickness = 0, _START_THICKNESS
    for i in range(count + 1):
        edge = state.edges[i]
        _lay(state, start, edge, thickness)
        start = edge
        if i == count:
            break
        if below(rng, count - i) < pits:
            pits -= 1
            start += between(rng, 2, 3)
            _lay(state, edge, start, 0)
        else:
            other = between(
                rng, max(thickness - _MAX_STEP, 1), min(thickness + _MAX_STEP, _MAX_THICKNESS) - 1
            )
            thickness = other + (other >= thickness)
    end_survey(state)
    goombas = state.goombas_wanted
    while goombas:
        column = state.columns[between(rng, _FIRST_GOOMBA, WIDTH - 1)]
        if column.solid and not column.spawners:
            house(column, column.ground - 1, GOOMBA)
            goombas -= 1
    state.width, state.start_column, state.start_row = WIDTH, 0, ROWS - _START_THICKNESS - 1
    state.exit_column, state.exit_row = WIDTH - 1, ROWS - thickness - 1
    begin_episode(state)

"""Playing a list of levels in turn."""

from collections.abc import Sequence

import numpy as np

from modrl.compiled import Record, kernel
from modrl_games.platformer.level import Level
from modrl_games.platformer.signals import begin_episode
from modrl_games.platformer.state import ROWS
from modrl_games.platformer.terrain import erase, house, put, survey


def prepare(levels: Sequence[Level], state: Record, episode: int) -> None:
    """Copy the episode's level into the state, for `reset` to build."""
    level = levels[episode % len(levels)]
    plan, width = state["plan"], len(level.plan)
    plan[:width], plan[width : state["plan_width"]] = level.plan, 0
    state["plan_width"] = width
    state["start_column"], state["start_row"] = level.start
    state["exit_column"], state["exit_row"] = level.exit


@kernel
def reset(state: Record, rng: Record) -> None:
    erase(state, 0, max(state.width, state.plan_width))
    state.width = state.plan_width
    for x in range(state.width):
        column = state.columns[x]
        for row in range(ROWS):
            tile, home = int(np.int64(state.plan[x, 0, row])), int(np.int64(state.plan[x, 1, row]))
            if tile:
                put(column, row, tile)
            if home:
                house(column, row, home)
    survey(state)
    begin_episode(state)

"""Where on the screen the things lie that features describe."""

from collections.abc import Sequence
from typing import Any

from modrl.view import Box
from modrl_games.platformer import detail
from modrl_games.platformer.collision import HALF_WIDTH
from modrl_games.platformer.features import current_pit, current_step
from modrl_games.platformer.sight import distance, in_view
from modrl_games.platformer.state import AHEAD, ROWS, SCREEN, TILE


def camera(state: Any) -> int:
    """Return the picture's left edge. The game's own camera is a frame late, which makes the hero shake."""
    return max(min(int(state["hero"]["x"]) - SCREEN // 2, TILE * int(state["width"]) - SCREEN), 0)


def locate(state: Any, features: Sequence[str]) -> list[Box]:
    """Return the boxes of the step, the pit, the next ledge and the enemies that these features tell of."""
    things = dict.fromkeys(name.partition("_")[0] for name in features)
    boxes = filter(None, (_box(state, thing) for thing in things))
    return [(left - camera(state), top, width, height) for left, top, width, height in boxes]


def _box(state: Any, thing: str) -> Box | None:
    x, columns = float(state.hero.x), state.columns
    if thing == "step":
        edge = int(current_step(state, int(x) // TILE))
        if TILE * edge - x <= AHEAD:
            high, low = sorted(columns["ground"][edge - 1 : edge + 1].tolist())
            return TILE * edge - 3, TILE * high, 6, TILE * (low - high)
    elif thing == "pit":
        start, end = current_pit(state, int(x) // TILE).item()
        if TILE * start - x <= AHEAD:
            top = TILE * int(columns["ground"][end])
            return TILE * start + 2, top, TILE * (end - start) - 4, TILE * ROWS - top - 3
    elif thing == "next":
        end = int(detail.ledge_end(state, int(x - HALF_WIDTH) // TILE))
        gap, _, length, _, row = map(int, detail.next_ledge(state, end))
        if TILE * (end + gap) - x <= AHEAD:
            return TILE * (end + gap) + 2, TILE * row + 2, min(TILE * length, SCREEN) - 4, 4
    elif thing.startswith("enemy"):
        slot = thing.removeprefix("enemy")
        enemies = [enemy for enemy in state.enemies[: state.enemy_count] if slot in ("", str(enemy.slot))]
        if seen := [enemy for enemy in enemies if in_view(state, enemy)]:
            enemy = min(seen, key=lambda enemy: distance(state, enemy))
            return int(enemy.x) - 8, int(enemy.y) - int(enemy.height) - 1, 16, int(enemy.height) + 2
    return None

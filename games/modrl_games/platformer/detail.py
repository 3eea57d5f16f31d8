"""More features, for stages whose hazards overlap. The option `detail` adds them to the basic ones.

They describe the ground as ledges, which are runs of columns of one height: the `ledge` that the hero is
over or last left, the `next`, and the one `after` that. Like the basic features they are geometry only.
"""

from modrl.compiled import Record, fused, kernel, lowest_bit
from modrl.game import Feature
from modrl_games.platformer.collision import HALF_WIDTH, cell, column_at
from modrl_games.platformer.features import see_basics
from modrl_games.platformer.state import NO_SLOT, ROWS, TILE

_REACH, _DROP, _ROOF, _ROOM = 160, 128, 80, 64
_MAX_GAP, _MAX_RISE, _MAX_LENGTH = 5, 4, 8
_MAX_IDLE, _FRAMES_PER_SECOND = 9, 30

_DY = Feature(-_DROP, _DROP, unit="px", downward=True)
_SHAPE = {
    "gap": Feature(0, _MAX_GAP, whole=True, unit="tiles"),
    "rise": Feature(-_MAX_RISE, _MAX_RISE, whole=True, unit="tiles"),
    "length": Feature(1, _MAX_LENGTH, whole=True, unit="tiles"),
    "wall": Feature(0, 1, whole=True, labels=("no", "yes")),
}
FEATURES = {
    "ledge_dx": Feature(-_REACH / 2, _REACH, unit="px"),
    "ledge_dy": _DY,
    "next_dx": Feature(-float(HALF_WIDTH), _REACH, unit="px"),
    "next_dy": _DY,
    **{f"next_{name}": feature for name, feature in _SHAPE.items()},
    **{f"after_{name}": feature for name, feature in _SHAPE.items()},
    "floor_dy": Feature(0, _DROP, unit="px", downward=True),
    "floor_dx": Feature(0, _REACH, unit="px"),
    "roof_dy": Feature(-_ROOF, 0, unit="px", downward=True),
    "roof_dx": Feature(0, _ROOM, unit="px"),
    "idle": Feature(0, _MAX_IDLE, whole=True, unit="s"),
}
ENEMY_FEATURES = {"room": Feature(0, _ROOM, unit="px")}


@fused
def _within(value: float, low: float, high: float) -> float:
    return max(min(value, high), low)


@fused
def ledge_end(state: Record, x: int) -> int:
    """Return the first column beyond the ledge of column `x`, or for a pit the pit's own first."""
    column = column_at(state, x)
    return min(state.steps[column.step], state.pits[column.pit].start)


@fused
def next_ledge(state: Record, end: int) -> tuple[int, int, int, int, int]:
    """Return the gap, the rise, the length and the wall of the ledge after column `end` - 1, and its row."""
    row, column = column_at(state, end - 1).ground, column_at(state, end)
    start = state.pits[column.pit].end if column.ground == ROWS else end
    column = column_at(state, start)
    length = ledge_end(state, start) - start if end < state.width else _MAX_LENGTH
    return start - end, row - column.ground, length, (column.solid >> column.ground) & 1, column.ground


@fused
def _see_ledges(state: Record, features: Record) -> None:
    hero = state.hero
    end = ledge_end(state, cell(hero.x - HALF_WIDTH))
    gap, rise, length, wall, row = next_ledge(state, end)
    features.ledge_dx = _within(TILE * end - hero.x, -_REACH / 2, _REACH)
    features.ledge_dy = _within(TILE * (row + rise) - 1 - hero.y, -_DROP, _DROP)
    features.next_dx = _within(TILE * (end + gap) - hero.x, -float(HALF_WIDTH), _REACH)
    features.next_dy = _within(TILE * row - 1 - hero.y, -_DROP, _DROP)
    features.next_gap, features.next_rise = min(gap, _MAX_GAP), _within(rise, -_MAX_RISE, _MAX_RISE)
    features.next_length, features.next_wall = _within(length, 1, _MAX_LENGTH), wall
    gap, rise, length, wall, row = next_ledge(state, end + gap + length)
    features.after_gap, features.after_rise = min(gap, _MAX_GAP), _within(rise, -_MAX_RISE, _MAX_RISE)
    features.after_length, features.after_wall = _within(length, 1, _MAX_LENGTH), wall


@fused
def _floors(state: Record, x: int) -> int:
    column = column_at(state, x)
    return column.solid | column.one_way


@fused
def _see_floor_and_roof(state: Record, features: Record) -> None:
    """The floor is whatever is straight below the hero. The roof is the first solid tile over his path."""
    hero = state.hero
    x, row = cell(hero.x + HALF_WIDTH), min(max(cell(hero.y), -1), ROWS)
    floors = (_floors(state, cell(hero.x - HALF_WIDTH)) | _floors(state, x)) >> (row + 1) << (row + 1)
    floor, end = floors & -floors, x
    while end - x < _REACH // TILE and _floors(state, end) & floor:
        end += 1
    features.floor_dy = _within(TILE * lowest_bit(floors) - 1 - hero.y, 0, _DROP)
    features.floor_dx = _within(TILE * end - hero.x, 0, _REACH)
    features.roof_dx, features.roof_dy = _ROOM, -_ROOF
    for ahead in range(x + _ROOM // TILE - 1, x - 1, -1):
        column = column_at(state, ahead)
        hanging = (column.solid | column.hidden) & ((1 << min(max(row, 0), column.ground)) - 1)
        if hanging:
            while hanging & (hanging - 1):
                hanging &= hanging - 1
            features.roof_dx = _within(TILE * ahead - hero.x, 0, _ROOM)
            features.roof_dy = _within(TILE * (lowest_bit(hanging) + 1) - hero.y, -_ROOF, 0)


@fused
def _see_enemy_paths(state: Record, features: Record) -> None:
    """`room` is how far an enemy is from a wall or an edge on its way."""
    for i in range(len(features.enemy)):
        features.enemy[i].room = _ROOM
    for i in range(state.enemy_count):
        enemy = state.enemies[i]
        if enemy.slot == NO_SLOT:
            continue
        slot, x, body = features.enemy[enemy.slot], cell(enemy.x), 1 << min(max(cell(enemy.y), 0), ROWS)
        for _ in range(_ROOM // TILE):
            x += enemy.dir
            if column_at(state, x).solid & body or _floors(state, x) & (body << 1) == 0:
                slot.room = _within(abs(TILE * (x + (enemy.dir < 0)) - enemy.x), 0, _ROOM)
                break


@kernel
def observe(state: Record, features: Record) -> None:
    see_basics(state, features)
    _see_ledges(state, features)
    _see_floor_and_roof(state, features)
    _see_enemy_paths(state, features)
    features.idle = min(state.idle // _FRAMES_PER_SECOND, _MAX_IDLE)

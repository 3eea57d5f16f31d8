"""The platformer's state, and the kinds of tile and enemy in it.

Positions are in pixels, with x to the right and y downward. A body's position is the middle of its feet.
"""

from modrl.compiled import record

TILE = 16
ROWS = 16
SCREEN = 256
MAX_COLUMNS = 4096
MAX_ENEMIES = 512

# Tiles. Those from GROUND on are solid, and those from BRICK on react to a bump.
EMPTY, BACKDROP, COIN, PLATFORM, HIDDEN = range(5)
GROUND, STAIR, USED, PIPE, CANNON, MOUTH, BRICK, ITEM, ITEM_BRICK = range(5, 14)

# Enemies. Those up to SPIKY walk, and can have wings.
GOOMBA, GREEN_KOOPA, RED_KOOPA, SPIKY, SHELL, PLANT, BULLET = range(7)
ENEMY_NAMES = ("jelly", "teal cog", "gold cog", "sea urchin", "loose cog", "flame", "wasp")
"""What users see them as. The constants keep the names of the rules that the game follows."""

# A cell that is home to an enemy holds its kind, plus these flags.
KIND, WINGED, HOME, VISITED = 7, 8, 16, 32

# The bits of a set of held buttons.
LEFT, RIGHT, JUMP, DASH = 1, 2, 4, 8
BUTTON_BITS = {"left": LEFT, "right": RIGHT, "jump": JUMP, "dash": DASH}

SLOTS = 6
NO_SLOT = SLOTS
AHEAD, BEHIND = 128, 64
"""How far the features see, in pixels."""

NOWHERE = 30_000
"""The column of the step or pit that follows the last."""


def _each(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


COLUMN = record(
    ("tiles", "u1", (ROWS,)),
    ("homes", "u1", (ROWS,)),
    # The same facts as masks, in which bit r stands for row r.
    *_each("i4", "solid one_way coins hidden spawners"),
    ("ground", "i4"),  # The row of the ground's surface, or ROWS in a pit.
    ("step", "i4"),  # The index in `steps` of the first step to the right of this column.
    ("pit", "i4"),  # The index in `pits` of this column's pit, or else of the next.
)

PIT = record(("start", "i4"), ("end", "i4"))

BODY = record(
    *_each("f4", "x y vx vy height"),
    ("dir", "i4"),  # -1 or 1: the way it faces. 0 for a plant or a resting shell.
    ("kind", "i4"),
    ("wait", "i4"),  # The frames for which a plant has paused.
    ("home", "i8"),  # The cell that it came from, as column * ROWS + row, or -1 for a bullet.
    ("serial", "i4"),
    ("slot", "i4"),
    *_each("?", "on_ground winged alive"),
    ("rolling", "?"),  # A shell that was moving when this frame's travel began.
    ("fresh", "?"),  # The first body from its cell, for which alone a stomp counts.
    ("ahead", "?"),  # Fresh, and not yet passed.
)

STATE = record(
    ("hero", BODY),
    *_each("?", "was_on_ground armed immune sliding hit_wall"),
    *_each("f4", "kick camera alarm"),
    *_each("i8", "boost tick status coins"),
    *_each("i8", "width start_column start_row exit_column exit_row"),
    # enemies[:enemy_count] are alive between frames, and take their turns from the last to the first.
    # Within a frame, the `born` that follow them are new, and `changed` says that one came or went.
    *_each("i8", "enemy_count born changed serial"),
    # What the signals and features remember.
    *_each("i8", "stomped touched"),  # Masks of slots.
    *_each("i8", "idle footing pits_crossed step_count pit_count last_ground"),
    ("furthest", "f4"),
    # The options.
    ("wall_jump", "?"),
    *_each("i8", "patience layout steps_wanted pits_wanted goombas_wanted spacing plan_width"),
    *_each("f8", "easiest hardest"),
    ("edges", "i8", (24,)),  # Room for drawing a stage.
    ("spare", BODY, (1,)),  # Room for swapping two enemies.
    ("enemies", BODY, (MAX_ENEMIES,)),
    ("columns", COLUMN, (MAX_COLUMNS,)),
    ("steps", "i4", (MAX_COLUMNS + 1,)),  # The columns whose ground differs from that on their left.
    ("pits", PIT, (MAX_COLUMNS // 2 + 1,)),
    ("plan", "u1", (MAX_COLUMNS, 2, ROWS)),  # The tiles and homes of a level file, before any play.
)

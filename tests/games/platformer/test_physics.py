"""The game against a plain reading of the rules, bit for bit, on random levels and buttons."""

import random
from collections import Counter

from plain_platformer import SOLID, World

from modrl.game import FAILED, RUNNING
from modrl.session import Session
from modrl_games.platformer import platformer
from modrl_games.platformer.state import GROUND

BUTTONS = ["left", "right", "jump", "dash"]
ENEMY_NAMES = ["goomba", "green koopa", "red koopa", "spiky", "shell", "plant", "bullet"]
ENDINGS = ["running", "cleared", "stalled", "fell", *(f"hurt by a {name}" for name in ENEMY_NAMES)]


def random_level(chance):
    """Scatter a random choice of tiles and enemies, singly and in runs, over a floor with few holes."""
    width = chance.randint(12, 60)
    rows = [["-"] * width for _ in range(15)] + [chance.choices("X%-", [30, 30, 1], k=width)]
    palette = chance.sample([*"XX%%SSSooQC?UL12#D|tTT<>[]*Bb", *"gEkkkrryGKRY"], 14)
    for _ in range(chance.randint(width // 2, 2 * width)):
        x, y, tile = (
            chance.randrange(width),
            max(15 - int(chance.expovariate(0.2)), 0),
            chance.choice(palette),
        )
        for i in range(chance.randint(1, 4)):
            across = tile in "%SoT" or chance.random() < 0.3
            rows[y if across else max(y - i, 0)][min(x + i, width - 1) if across else x] = tile
    if chance.random() < 0.8:
        rows[chance.randint(0, 14)][chance.randrange(width // 2)] = "M"
    if chance.random() < 0.5:
        rows[chance.randint(0, 15)][width - chance.randint(1, 5)] = "F"
    return ["".join(row) for row in rows]


def compare(seed, frames=400):
    """Play one random level both ways, and return the events that occurred. A hurt hero plays on."""
    chance = random.Random(seed)
    rows, wall_jump = random_level(chance), seed % 3 == 0
    game = platformer(level={"random": "\n".join(rows)}, frame_skip=1, buttons=BUTTONS, wall_jump=wall_jump,
                      patience=frames + 1)  # fmt: skip
    session, world = Session(game), World(rows, wall_jump)
    session.begin()
    state, hero, held = session.state, session.state.hero, [0, 1, 0, 0]
    for frame in range(frames):
        for i, flips in enumerate([(0.03, 0.08), (0.1, 0.04), (0.25, 0.2), (0.05, 0.05)]):
            held[i] ^= chance.random() < flips[held[i]]
        session.buttons[:] = held
        status = session.step()
        world.frame(*held)
        plain, where = world.hero, f"seed {seed}, frame {frame}"
        assert ENDINGS[status] == world.status, where
        assert hero[["x", "y", "vx", "vy", "dir", "on_ground"]].item() == (
            (plain.x, plain.y, plain.vx, plain.vy, plain.dir, plain.on_ground)
        ), where
        assert (state.boost, state.coins) == (world.boost, world.coins), where
        enemies = state.enemies[: state.enemy_count][["kind", "x", "y", "vy", "dir", "winged"]].tolist()
        assert enemies[::-1] == [
            (ENEMY_NAMES.index(each.kind), each.x, each.y, each.vy, each.dir, each.wings)
            for each in world.enemies
        ], where
        if status > FAILED:
            state.status, session.exchange.playing, world.status = RUNNING, 1, "running"
        elif status != RUNNING:
            break
    solid = state.columns["tiles"][: state.width] >= GROUND
    assert solid.tolist() == [[world.tile(x, y) in SOLID for y in range(16)] for x in range(world.width)]
    return world.seen


def test_the_game_equals_a_plain_reading_of_the_rules():
    seen = sum((compare(seed) for seed in range(120)), Counter())
    stomped = [
        f"stomped {name}" for name in ("winged", "goomba", "green koopa", "red koopa", "shell", "bullet")
    ]
    events = ["coin", "item", "brick broken", "blow", "kick", "shell hit", "wall jump", "cleared", "fell"]
    assert {*events, *stomped, *(f"hurt by a {name}" for name in ENEMY_NAMES)} <= set(seen)


def test_the_hero_never_ends_up_inside_solid_ground():
    chance = random.Random(0)
    for stage in ("dense", "generated"):
        session = Session(platformer(stage=stage, frame_skip=1, buttons=BUTTONS, wall_jump=stage == "dense"))
        hero, tiles = session.state.hero, session.state.columns["tiles"]
        for frame in range(30_000):
            if not session.exchange.playing:
                session.begin()
            if frame % 4 == 0:
                session.buttons[:] = [chance.random() < p for p in (0.2, 0.9, 0.6, 0.6)]
            session.step()
            x, y = int(hero["x"] // 16), int(hero["y"] // 16)
            assert not 0 <= y < 16 or tiles[x, y] < GROUND

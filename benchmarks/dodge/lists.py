import dodge
import modrl


def observe(g):
    x, y = g.player.pos
    enemies = [{"dx": e.pos.x - x, "dy": e.pos.y - y, "vx": e.vel.x, "vy": e.vel.y} for e in g.enemies]
    gems = [{"dx": gem.pos.x - x, "dy": gem.pos.y - y} for gem in g.gems]
    return {"x": x, "y": y, "enemy": enemies, "gem": gems}


game = modrl.plain_game(
    start=dodge.Game,
    step=dodge.Game.update,
    keys={"across": ["left", "right"], "down": ["up", "down"]},
    observe=observe,
    score=lambda g: g.score,
    won=lambda g: g.won,
    lost=lambda g: g.over and "hit",
    frame_skip=3,
    max_frames=3000,
)

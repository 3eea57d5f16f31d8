import dodge
import modrl


def observe(g):
    x, y = me = g.player.pos
    near = [e for e in g.enemies if me.distance_to(e.pos) < 68]
    enemies = [{"id": e, "dx": e.pos.x - x, "dy": e.pos.y - y, "vx": e.vel.x, "vy": e.vel.y} for e in near]
    dx, dy = min([gem.pos for gem in g.gems], key=me.distance_to, default=me) - me
    return {"x": x, "y": y, "gem_dx": dx, "gem_dy": dy, "enemy": enemies}


game = modrl.plain_game(
    start=dodge.Game,
    step=dodge.Game.update,
    keys={"across": ["left", "right"], "down": ["up", "down"]},
    observe=observe,
    score=lambda g: g.score,
    won=lambda g: g.won,
    lost=lambda g: g.over and "hit",
    draw=dodge.Game.draw,
    size=(400, 400),
    frame_skip=3,
    max_frames=3000,
)

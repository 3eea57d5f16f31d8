"""Tells modrl how to play Pearl Diver, and what an agent may see of it."""

import diver
import modrl


def spare_air(game):
    """Frames of air beyond what the way up takes. More than 60 is as good as 60."""
    return min(game.diver.air - (game.diver.pos.y - diver.SURFACE) / diver.RISE, 60.0)


def observe(game):
    x, y = game.diver.pos
    near = [jelly for jelly in game.jellyfish if jelly.pos.distance_to((x, y)) < 80]
    return {
        "x": x,
        "y": y,
        "spare_air": spare_air(game),
        "pearl_dx": game.oyster.pos.x - x,
        "jelly": [{"id": j, "dx": j.pos.x - x, "dy": j.pos.y - y, "speed": j.speed} for j in near],
    }


game = modrl.plain_game(
    start=diver.Game,
    step=diver.Game.update,
    keys={"swim": ["left", "right"], "dive": "down"},
    observe=observe,
    score=lambda game: {"score": game.pearls, "breath": spare_air(game)},
    won=lambda game: game.won,
    lost=lambda game: game.accident,
    draw=diver.Game.draw,
    size=(diver.WIDTH, diver.HEIGHT),
    frame_skip=3,
    max_frames=3600,
)

"""Building a game's Gymnasium environment from its name, for `gymnasium.register`."""

from typing import Any

from modrl.adapters.game_env import GameEnv
from modrl.catalog import make_game
from modrl.config.reading import Config
from modrl.game import BaseGame


def build(game: str, options: dict[str, Any]) -> BaseGame:
    """Build a game from its name and options, checked as a config's are."""
    return make_game(Config(game=game, options=options))


def make(game: str, render_mode: str | None = None, **options: Any) -> GameEnv:
    """The entry point for `gymnasium.register`. `game` is a name as a config gives it."""
    return GameEnv(build(game, options), render_mode)


make.metadata = GameEnv.metadata  # type: ignore[attr-defined]

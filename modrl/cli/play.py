"""`modrl play`."""

from contextlib import closing
from pathlib import Path

import click

from modrl.cli.common import episode_option, game_option, level_option, seed_option


@click.command("play")
@click.argument("source", metavar="[GAME]", default="platformer")
@level_option
@seed_option
@episode_option
@game_option
def command(source: str, level: Path | None, seed: int, episode: int, assignments: tuple[str, ...]) -> None:
    """Play a game yourself, by default the platformer.

    GAME is a game that can draw itself or has a board, or a config of one. Its keys are listed in the window.
    """
    from msgspec.structs import replace

    from modrl.catalog import make_game
    from modrl.config.reading import load_config
    from modrl.errors import InputError
    from modrl.settings import parse_assignments
    from modrl.viewer import playlists
    from modrl.viewer.display import can_open_window
    from modrl.viewer.keys import complete
    from modrl.viewer.playback import Playback
    from modrl.viewer.scene import Scene
    from modrl.viewer.window import Window

    config = load_config(source)
    changes = parse_assignments(assignments) | ({"level": str(level)} if level else {})
    game = make_game(replace(config, options=config.options | changes))
    if (game.view or game.boards) and not complete(game.view.keys if game.view else {}, game.buttons):
        raise InputError(
            f"{source}: this game names no keys, and its buttons are continuous or have too many values. "
            "Give its View some, as docs/watching.md shows."
        )
    if game.view and game.view.play_options:
        game = make_game(replace(config, options={**config.options, **game.view.play_options, **changes}))
    if not can_open_window():
        raise InputError("there is no screen to play on. Run this on a desktop, or set DISPLAY.")
    with closing(Playback(game, None, seed, playlists.in_turn(episode))) as playback:
        playback.wait_for_episode()
        Window(Scene(playback, config.game)).run()

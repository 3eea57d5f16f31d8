"""`modrl watch`."""

from contextlib import ExitStack, closing
from pathlib import Path

import click

from modrl.cli.common import (
    PATH,
    episode_option,
    game_option,
    level_option,
    progress_bar,
    quiet_stdout,
    seed_option,
)


@click.command("watch")
@click.argument("run", type=PATH)
@seed_option
@episode_option
@level_option
@game_option
@click.option("--failures", is_flag=True, help="Show only lost episodes, each from just before its end.")
@click.option(
    "--record",
    type=PATH,
    metavar="FILE",
    help="With no window, save an episode (.gif, .mp4) or a still (.png).",
)
@click.option(
    "--step",
    type=click.IntRange(0),
    metavar="N",
    help="Start at this step.  [default for a still: the last decision]",
)
@click.option(
    "--seconds",
    type=click.IntRange(1),
    metavar="N",
    help="Stop recording, or take the still, after N seconds of play.",
)
@click.option(
    "--fps", type=click.IntRange(1, 50), default=30, metavar="N", help="Most frames a second to record."
)
@click.option(
    "--size", type=(click.IntRange(480, 4096),) * 2, metavar="WIDTH HEIGHT", help="The window's size."
)
def command(
    run: Path,
    seed: int,
    episode: int,
    level: Path | None,
    assignments: tuple[str, ...],
    failures: bool,
    record: Path | None,
    step: int | None,
    seconds: int | None,
    fps: int,
    size: tuple[int, int] | None,
) -> None:
    """Show an agent playing, and why it presses each button.

    The episodes are those that `modrl eval` scores with the same seed. With no screen, one is saved in
    RUN as a GIF.
    """
    from modrl.runs.loading import load
    from modrl.runs.scoring import game_for
    from modrl.settings import parse_assignments
    from modrl.viewer import playlists, recording
    from modrl.viewer.display import has_screen
    from modrl.viewer.files import unused_name
    from modrl.viewer.playback import Playback
    from modrl.viewer.scene import Scene
    from modrl.viewer.window import Window

    if record:
        recording.check_target(record)
    screen = has_screen(wanted=not record)
    with quiet_stdout(), ExitStack() as stack:
        agent = load(run)
        game = game_for(agent, level, parse_assignments(assignments))
        cues = playlists.failures(agent, game, seed, episode) if failures else playlists.in_turn(episode)
        stack.callback(cues.close)
        playback = stack.enter_context(closing(Playback(game, agent, seed, cues)))
        found = playback.wait_for_episode()
        if found and step is not None:
            recording.start_at(playback, step)
        if not found:
            message = "The agent cleared every episode that was tried: {0:,} of {0:,}.".format(
                playlists.search_size(game)
            )
        elif screen:
            playback.paused = step is not None
            Window(Scene(playback, run.resolve().name), size).run()
            return
        elif record and record.suffix.lower() == recording.STILL:
            recording.choose_moment(playback, step, seconds)
            recording.save_still(Scene(playback, run.resolve().name), record, size)
            message = f"Saved {record}: episode {playback.cue.episode}, step {playback.exchange.length}"
        else:
            target = record or unused_name(run, "watch", ".gif")
            with progress_bar("recording") as show:
                scene = Scene(playback, run.resolve().name)
                recording.record(scene, target, size, fps, seconds, lambda done, total: show(done, total, ""))
            message = f"Saved {target}" if record else f"There is no screen, so the episode is in {target}"
    click.echo(message)

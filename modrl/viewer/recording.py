"""Saving a still as PNG, or an episode as GIF or MP4. Frames stream to ffmpeg, so length costs no memory."""

import errno
import io
import math
import subprocess
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import imageio_ffmpeg
import pygame

from modrl.errors import InputError, RunError
from modrl.viewer import files
from modrl.viewer.playback import END_SECONDS, Playback
from modrl.viewer.scene import Scene

FORMATS = (".gif", ".mp4")
STILL = ".png"
_PALETTE_FRAMES = 12


def check_target(path: Path) -> None:
    files.check_target(path, (*FORMATS, STILL))


def start_at(playback: Playback, step: int) -> None:
    """Go to the step that `--step` names."""
    playback.go_to(step)
    if (length := playback.exchange.length) < step:
        raise InputError(
            f"--step {step}: episode {playback.cue.episode} ends at step {length}. Choose from 0 to {length}."
        )


def choose_moment(playback: Playback, step: int | None, seconds: float | None) -> None:
    """Play on for some seconds. With neither those nor a step, go to the last decision."""
    if seconds is not None:
        first, fps = playback.frames, playback.view.fps
        while playback.frames < first + round(seconds * fps):
            if playback.ended:
                raise InputError(
                    f"--seconds {seconds:g}: episode {playback.cue.episode} ends after "
                    f"{(playback.frames - first) / fps:.1f} seconds, at step {playback.exchange.length}. "
                    "Choose an earlier moment."
                )
            playback.play_frame()
    elif step is None:
        playback.go_to(playback.game.max_steps)
        playback.step_back()


def save_still(scene: Scene, path: Path, size: tuple[int, int] | None = None) -> None:
    """Save the scene as it stands."""
    surface, image = pygame.Surface(size or scene.natural_size(), depth=32), io.BytesIO()
    scene.draw(surface)
    pygame.image.save(surface, image, STILL)
    with files.staged(path) as draft:
        draft.write_bytes(image.getvalue())


def record(
    scene: Scene,
    path: Path,
    size: tuple[int, int] | None = None,
    fps: int = 30,
    seconds: float | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Save the scene's episode from where it starts to be shown, at its own speed.

    `progress` is called with the frames saved and their total.
    """
    playback = scene.playback
    width, height = size or scene.natural_size()
    surface = pygame.Surface((width + width % 2, height + height % 2), depth=32)  # H.264 needs even sides.
    stride = math.ceil(playback.view.fps / fps)
    rate, first = playback.view.fps / stride, int(playback.exchange.length)

    def moments() -> Iterator[None]:
        playback.seek(first)
        while not playback.ended:
            yield
            for _ in range(stride):
                playback.play_frame()
        yield from [None] * math.ceil(END_SECONDS * rate)

    count = sum(1 for _ in islice(moments(), None if seconds is None else math.ceil(seconds * rate)))

    def frames(every: int) -> Iterator[pygame.Surface]:
        for done, _ in enumerate(islice(moments(), 0, count, every), 1):
            scene.draw(surface)
            yield surface
            if every == 1:
                progress(done, count)

    with files.staged(path) as draft:
        if draft.suffix == ".mp4":
            options = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"]
            options += ["-movflags", "+faststart"]
        else:
            # One palette, from frames all through the episode, lets a GIF store only what changes.
            palette = draft.with_name("palette.png")
            sample = frames(max(2, count // _PALETTE_FRAMES))
            _encode(sample, surface.get_size(), rate, ["-vf", "palettegen", "-update", "1"], palette, path)
            options = [
                "-f",
                "image2",
                "-pattern_type",
                "none",
                "-i",
                f"file:{palette}",
                "-lavfi",
                "paletteuse=dither=none:diff_mode=rectangle",
            ]
        _encode(frames(1), surface.get_size(), rate, options, draft, path)


def _encode(
    frames: Iterable[pygame.Surface],
    size: tuple[int, int],
    rate: float,
    options: list[str],
    out: Path,
    name: Path,
) -> None:
    """Pipe frames to ffmpeg, which writes `out`. A fault is reported under `name`."""
    source = ["-f", "rawvideo", "-pix_fmt", "bgr0", "-s", "{}x{}".format(*size), "-r", f"{rate:g}", "-i", "-"]
    try:
        program = imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError:
        raise RunError("recording needs ffmpeg, and none was found. Install it.") from None
    command = [program, "-v", "error", *source, *options, f"file:{out}"]
    with out.with_suffix(".log").open("w+") as log:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
        assert process.stdin
        try:
            _send(frames, process.stdin)
            process.communicate()
        finally:
            process.kill()
            process.communicate()
        if process.returncode:
            log.seek(0)
            raise RunError(f"{name}: ffmpeg could not write it: {log.readline().strip() or 'it was stopped'}")


def _send(frames: Iterable[pygame.Surface], pipe: IO[bytes]) -> None:
    """Write frames until they end or the reader has gone, which Windows reports as EINVAL."""
    for frame in frames:
        try:
            pipe.write(frame.get_view("0").raw)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            return

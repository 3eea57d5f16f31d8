"""`watch`, `play`, `inspect` and `train --watch`, as users run them."""

import errno
import json
import shutil
import subprocess
from pathlib import Path
from unittest.mock import Mock

import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import modrl
from modrl.viewer import recording
from modrl.viewer.playlists import Cue
from modrl.viewer.scene import Scene
from modrl.viewer.window import Window

SHORT = "--seconds", 1, "--fps", 5, "--size", 641, 481


def test_a_gif_shows_the_scene_at_its_own_speed(agent, playback_of, tmp_path):
    recording.record(Scene(playback_of(agent), "test"), tmp_path / "a.gif", fps=10, seconds=1)
    with Image.open(tmp_path / "a.gif") as gif:
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(gif)] == [100] * 10
        last = np.asarray(gif.convert("RGB"), int)
    scene = Scene(playback_of(agent), "test")
    for _ in range(27):
        scene.playback.play_frame()
    scene.draw(surface := pygame.Surface(scene.natural_size(), depth=32))
    assert np.abs(last - pygame.surfarray.array3d(surface).swapaxes(0, 1)).mean() < 1


def test_an_mp4_holds_a_whole_episode(command, run, agent, tmp_path):
    lengths = modrl.evaluate(agent, 40).log["length"]
    path = tmp_path / "new folder" / "100% a:b.MP4"
    status, out, _ = command("watch", run, "--episode", lengths.argmin(), "--record", path, *SHORT[2:])
    assert (status, out, list(path.parent.iterdir())) == (0, f"Saved {path}\n", [path])
    seconds = imageio_ffmpeg.count_frames_and_secs(path)[0] / 5
    assert seconds == pytest.approx(lengths.min() / 10 + 1.5, abs=0.35)


@pytest.mark.parametrize(
    ("arguments", "step"),
    [
        ([], -1),
        (["--step", 4], 4),
        (["--step", 2, "--seconds", 1], 12),
        (["--failures"], -1),
        (["--failures", "--step", 0], 0),
    ],
)
def test_a_still_shows_the_moment_that_was_asked_for(
    command, run, agent, playback_of, tmp_path, arguments, step
):
    log, failures = modrl.evaluate(agent, 40).log, "--failures" in arguments
    episode = int(np.argmax(log["status"] != modrl.CLEARED)) * failures
    step %= log["length"][episode]
    status, out, _ = command("watch", run, "--record", tmp_path / "a.PNG", *arguments)
    assert (status, out) == (0, f"Saved {tmp_path / 'a.PNG'}: episode {episode}, step {step}\n")
    scene = Scene(playback_of(agent, playlist=iter([Cue(episode, note="failure 1" * failures)])), "run")
    for _ in range(step):
        scene.playback.step_forward()
    scene.draw(surface := pygame.Surface(scene.natural_size(), depth=32))
    with Image.open(tmp_path / "a.PNG") as still:
        assert np.array_equal(still, pygame.surfarray.array3d(surface).swapaxes(0, 1))


def test_with_no_screen_each_watch_gets_a_new_gif(command, run, tmp_path):
    run = shutil.copytree(run, tmp_path / "100%d")
    (run / "watch-1.gif").write_text("mine")
    status, out, _ = command("watch", run, "--failures", *SHORT)
    assert (status, out) == (0, f"There is no screen, so the episode is in {run / 'watch-2.gif'}\n")
    assert (run / "watch-1.gif").read_text() == "mine"
    with Image.open(run / "watch-2.gif") as gif:
        assert gif.n_frames == 5


@pytest.mark.parametrize("fault", [KeyboardInterrupt, modrl.RunError])
def test_a_recording_that_stops_keeps_the_earlier_file(agent, playback_of, tmp_path, monkeypatch, fault):
    def stop():
        raise fault

    (path := tmp_path / "a.mp4").write_text("earlier")
    playback = playback_of(agent)
    if fault is KeyboardInterrupt:
        monkeypatch.setattr(playback, "play_frame", stop)
    else:
        monkeypatch.setattr(imageio_ffmpeg, "get_ffmpeg_exe", lambda: shutil.which("false"))
    with pytest.raises(fault):
        recording.record(Scene(playback, "test"), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL])
def test_a_broken_pipe_gives_ffmpegs_own_reason(agent, playback_of, tmp_path, monkeypatch, code):
    def start(command, stdin, stderr):
        stderr.write("No space left\n")
        return Mock(returncode=1, **{"stdin.write.side_effect": OSError(code, "broken")})

    monkeypatch.setattr(imageio_ffmpeg, "get_ffmpeg_exe", lambda: "ffmpeg")
    monkeypatch.setattr(subprocess, "Popen", start)
    with pytest.raises(modrl.RunError, match="could not write it: No space left"):
        recording.record(Scene(playback_of(agent), "test"), tmp_path / "a.mp4", seconds=1)


def test_an_agent_that_never_loses_has_no_failures_to_show(command, run, tmp_path):
    rows = ["-" * 20] * 13 + ["-MF" + "-" * 17] + ["X" * 20] * 2
    (tmp_path / "easy.txt").write_text("\n".join(rows))
    status, out, _ = command("watch", run, "--failures", "--level", tmp_path / "easy.txt")
    assert (status, out) == (0, "The agent cleared every episode that was tried: 1 of 1.\n")


def test_play_gives_a_person_every_button_and_frame(command, monkeypatch):
    played, update = [], Window.update

    def script(window):
        played.append(window.playback)
        events = [pygame.K_p, pygame.K_LEFT, pygame.K_PERIOD, pygame.K_ESCAPE]
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=events[len(played) - 1]))
        return update(window)

    monkeypatch.setattr(Window, "update", script)
    assert command("play")[0] == 0
    assert (played[0].frames, played[0].session.state["hero"]["dir"]) == (1, -1)


def test_train_with_a_window_and_a_log(command, tmp_path):
    pytest.importorskip("tensorboardX")
    status, out, err = command(
        "train", "paper", "--steps", 2000, "--out", tmp_path, "--watch", "--tensorboard", "--json"
    )
    assert (status, json.loads(out)["steps"]) == (0, 2000)
    assert "no window" not in err
    assert list((tmp_path / "tensorboard").iterdir())


def test_inspect_draws_and_counts(command, run, agent, tmp_path):
    status, out, _ = command("inspect", run, "-x", "vx", "--out", tmp_path / "maps.png", "--json")
    result = json.loads(out)
    assert (status, [table["module"] for table in result["tables"]]) == (0, ["pit", "enemy", "enemy"])
    assert result["tables"][0]["states"] == 14 * 3 * 3
    assert result["tables"][0]["visited"] == np.sum(agent.arrays()["table"] == 0)
    with Image.open(result["maps"]) as image:
        assert image.size == (1700, 660)


@pytest.mark.parametrize(
    ("arguments", "vertical", "downward"),
    [([], "y", True), (["-y", "y"], "y", True), (["-x", "y"], "x", False)],
)
def test_inspect_draws_y_downward(command, tmp_path, monkeypatch, arguments, vertical, downward):
    modrl.train({"game": "fruit", "modules": {"m": {"state": ["y", "x"]}}}, steps=100, out=tmp_path)
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: drawn.extend(f.axes) or save(f, *a, **k))
    assert command("inspect", tmp_path, *arguments)[0] == 0
    assert {(axes.get_ylabel(), axes.yaxis_inverted()) for axes in drawn} == {(vertical, downward)}


def test_inspect_takes_an_untrained_agent_and_any_name(command, tmp_path):
    modrl.train({"game": "Taxi-v4", "modules": {r"$\frac$ <b>": {}}}, steps=0, out=tmp_path)
    assert command("inspect", tmp_path)[0] == 0
    assert (tmp_path / "inspect-1.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["watch", "RUN", "--record", "notes.txt"], "must end in .gif or .mp4 or .png"),
        (["watch", "RUN", "--record", "a.png", "--step", "9999"], "episode 0 ends at step"),
        (["watch", "RUN", "--record", "a.png", "--seconds", "9999"], "episode 0 ends after"),
        (["watch", "RUN", "--record", "notes.txt/a.gif"], "cannot write here"),
        (["watch", "RUN", "--level", "missing.txt"], "missing.txt"),
        (["watch", "nowhere"], "there is no run here"),
        (["play", "Pendulum-v1"], "names no keys"),
        (["inspect", "RUN", "--module", "pits"], "Did you mean 'pit'?"),
        (["inspect", "RUN", "-x", "pit_dz"], "Did you mean 'pit_dx'?"),
        (["inspect", "RUN", "-x", "pit_dx", "-y", "step_dx"], "no table sees both"),
        (["inspect", "RUN", "-x", "vx", "-y", "vx"], "the same feature"),
        (["inspect", "RUN", "--out", "notes.txt"], "must end in .png"),
    ],
)
def test_bad_input_gets_one_message(command, run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    status, _, err = command(*(run if word == "RUN" else word for word in arguments))
    assert (status, err.count("\n"), Path("notes.txt").read_text()) == (2, 1, "mine")
    assert message in err

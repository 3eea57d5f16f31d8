"""Ctrl-C and SIGTERM always end the work, and what is said about the run is true."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from projects import booth, compiled, write

import modrl
from modrl.storage.folder import CHECKPOINT

HASTY = "import modrl.interrupts as i; i.GRACE_SECONDS = 0.3; "
COMMAND = HASTY + "from modrl.__main__ import main; main()"
SPIN = "def spin(rng):\n    print('spinning')\n    while modrl.below(rng, 5) < 5:\n        pass\n    return 1"
ENDLESS = {
    "compiled": ("g:game", compiled("spin(rng)", SPIN)),
    "python": ("g:Booth", booth(1, stepping="while action: print('spinning', flush=True); [*range(10**6)]")),
}


@pytest.mark.parametrize(
    ("game", "arguments", "number", "status"),
    [
        ("compiled", [COMMAND, "train", "a.toml", "--out", "run", "--resume"], signal.SIGINT, 130),
        ("compiled", [COMMAND, "eval", "run"], signal.SIGTERM, 1),
        ("compiled", [HASTY + "import modrl; modrl.load('run').learn(9)"], signal.SIGINT, 130),
        ("python", [COMMAND, "train", "a.toml", "--out", "run", "--resume"], signal.SIGTERM, 1),
    ],
    ids=["train", "eval", "learn", "python game"],
)
def test_one_signal_ends_a_game_that_never_ends_its_step(folder, game, arguments, number, status):
    name, endless = ENDLESS[game]
    write(folder, {"g.py": compiled(1) + booth(1), "a.toml": f'game = "{name}"'})
    modrl.train("a.toml", steps=3, out="run")
    before = Path("run", CHECKPOINT).read_bytes()
    write(folder, {"g.py": endless})
    with subprocess.Popen(
        [sys.executable, "-u", "-c", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert "spinning\n" in iter(child.stdout.readline, "")
            child.send_signal(number)
            output = child.communicate(timeout=60)[0]
        finally:
            child.kill()
    assert child.returncode == status and "is intact" in output and "Traceback" not in output
    assert Path("run", CHECKPOINT).read_bytes() == before


@pytest.mark.parametrize(
    ("signals", "said", "steps"),
    [
        (1, "Stopped and saved after 900 steps", 900),
        (2, "without saving. The last checkpoint, after 300", 300),
    ],
)
def test_what_train_says_after_signals_in_a_save_is_true(folder, command, monkeypatch, signals, said, steps):
    modrl.train("fruit", steps=300, out="run")
    save = np.savez

    def disturbed(*arguments, **arrays):
        for _ in range(signals):
            signal.raise_signal(signal.SIGINT)
        save(*arguments, **arrays)

    monkeypatch.setattr(np, "savez", disturbed)
    status, _, error = command("train", "fruit", "--steps", 900, "--out", "run", "--resume")
    assert (status, modrl.load("run").steps) == (130, steps) and said in error


def test_a_slow_save_is_not_taken_for_a_game_that_hangs(folder):
    code = HASTY + (
        "import modrl, os, signal, time; agent = modrl.train('fruit', steps=7); sync = os.fsync; "
        "os.fsync = lambda file: (setattr(os, 'fsync', sync), signal.raise_signal(15), time.sleep(2)); "
        "agent.save('run')"
    )
    assert "Terminated" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert modrl.load("run").steps == 7


@pytest.mark.parametrize("library", ["click", "numba"])
@pytest.mark.parametrize("reaction", ["raise", "raise ImportError('no luck') from None"])
def test_ctrl_c_while_a_library_is_imported_gives_no_traceback(folder, library, reaction):
    if library == "click" and reaction != "raise":
        library = "msgspec"
    fake = f"import signal\ntry:\n    signal.raise_signal(2)\nexcept KeyboardInterrupt:\n    {reaction}\n"
    write(folder, {f"site-packages/{library}.py": fake})
    path = os.pathsep.join([str(folder / "site-packages"), *sys.path])
    done = subprocess.run(
        [sys.executable, "-m", "modrl", "train", "fruit"],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_the_programs_own_handlers_are_left_as_they_were():
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.getsignal(number) for number in numbers]
    modrl.evaluate(modrl.train("fruit", steps=10), 1)
    assert [signal.getsignal(number) for number in numbers] == before
    assert signal.set_wakeup_fd(-1) == -1

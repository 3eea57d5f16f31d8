import os
import signal
import subprocess
import sys

import psutil
import pytest

from modrl.experiments.runner import bench


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 1), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_no_workers_and_keeps_finished_jobs(lab, no_plots, number, status):
    hold = lab.folder / "hold"
    hold.touch()
    lab.write(f"[methods.free]\n[methods.held]\nsteps = 5000\noptions.hold = '{hold}'\n")
    process = lab.start("modrl", "bench", lab.file, "--out", lab.out, "--jobs", 2)
    workers = lab.held(2)
    lab.until(lambda: len(list(lab.out.glob("jobs/*.json"))) == 2)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == status
    lab.until(lambda: all(map(gone, workers)))
    hold.unlink()
    report = bench(lab.file, lab.out)
    assert (report.ran, report.reused) == (2, 2)


ENDLESS = """
import modrl

def reset(state, rng):
    state.x = 0

def step(state, buttons, signals, rng):
    while state.x == 0:
        signals.reward += 1
    return modrl.CUT

def observe(state, features):
    features.x = state.x

game = modrl.Game(state=[("x", int)], features={"x": modrl.Feature(0, 9, whole=True)},
    buttons={"right": modrl.Button()}, reset=reset, step=step, observe=observe)
"""


def test_a_job_in_an_endless_loop_ends_with_bench(lab):
    (lab.folder / "endless.py").write_text(ENDLESS)
    lab.write("[methods.a]", "game = 'endless:game'\nseeds = 1\n")
    process = lab.start("modrl", "bench", lab.file, "--out", lab.out)
    parent = psutil.Process(process.pid)
    lab.until(lambda: any(child.cpu_times().user > 0.5 for child in parent.children()))
    workers = parent.children()
    process.terminate()
    assert "Stopped. Finished jobs are kept" in process.communicate(timeout=60)[1]
    assert all(map(gone, workers))


def test_a_script_with_no_guard_is_told_so(shop):
    shop.game()
    shop.put("e.toml", "game = 'shop:Shop'\nsteps = 4\nseeds = 3\n[methods.a]")
    script = shop.put(
        "driver.py",
        "import multiprocessing, modrl\nfrom modrl.experiments import pool\n"
        "pool._CONTEXT = multiprocessing.get_context('spawn')\nmodrl.bench('e.toml', processes=1)",
    )
    errors = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False).stderr
    assert errors.count("Traceback") == 1
    assert 'under `if __name__ == "__main__":`' in errors.splitlines()[-1]
    assert "memory" not in errors


def test_only_a_killed_job_is_blamed_on_memory(shop):
    shop.game(prize="os.kill(os.getpid(), self.file)")
    methods = "[methods.killed]\noptions.file = 9\n[methods.ended]\noptions.file = 15"
    killed, ended = (
        failure.message for failure in shop.bench(methods, changes={"seeds": 1}).failures.values()
    )
    assert "memory" in killed
    assert "Terminated" in ended
    assert "memory" not in ended

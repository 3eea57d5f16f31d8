import json
import signal
import subprocess
import sys
import time

import pytest

import modrl
from modrl.errors import InputError
from modrl.experiments import packages
from modrl.experiments.runner import bench

distributed = pytest.importorskip("distributed")


pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Start a scheduler and two workers, in a folder from which no game of the user's can be imported."""
    folder = tmp_path_factory.mktemp("cluster")
    found, started = folder / "scheduler.json", []

    def start(program, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.{program}", *map(str, arguments), *local]
        started.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("dask_scheduler", "--port", 0, "--scheduler-file", found)
        while not (found.exists() and found.read_text().endswith("}")):
            assert started[0].poll() is None
            time.sleep(0.02)
        address = json.loads(found.read_text())["address"]
        for _ in range(2):
            start("dask_worker", address, "--nthreads", 1, "--no-nanny")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            # As in a container whose user has no name.
            client.run(exec, "import getpass; getpass.getuser = lambda: {}['uid not found']", {})
        yield address
    finally:
        for process in started:
            process.kill()
            process.wait()


def finals(report):
    assert report.failures == {}
    return [summary.figures["final"].value for summary in report.summaries]


def test_jobs_carry_their_own_code_and_all_their_data(shop, address, monkeypatch):
    shop.versions()
    late = "read(HERE / 'own.txt') + read() + read('.hidden/a') + read('../far/b') + read(self.file) + BONUS"
    shop.game("../src/shop_package/__init__.py", top="from shop_bonus import BONUS", prize=late)
    monkeypatch.syspath_prepend(shop.put("../src/shop_package/own.txt", "10").parents[1])
    monkeypatch.syspath_prepend(shop.put("../lib/shop_bonus.py", "BONUS = 100_000").parent)
    shop.put(".hidden/a", "100")
    shop.put("../far/b", "1000")
    named = shop.put("../named/c", "10000")
    methods = f"{shop.VERSIONS}[methods.c]\ngame = 'shop_package:Shop'\noptions.file = '{named}'"
    assert finals(shop.bench(methods, game=None, scheduler=address)) == [1, 2, 111_111]
    assert shop.bench(methods, game=None).reused == 6
    shop.put("../far/b", "2000")
    assert shop.bench(methods, game=None, run=False).outdated == {f"{named.parents[1]}/far/b has changed": 2}


def test_too_much_data_is_refused_and_nothing_is_lost(shop, address, monkeypatch):
    shop.game(init="read()")
    shop.bench()
    monkeypatch.setattr("modrl.experiments.cargo.MAX_BYTES", 100)
    with pytest.raises(InputError, match=r"shop\.py: with this, jobs would carry more than"):
        shop.bench(scheduler=address, redo=True)
    assert shop.bench(run=False).reused == 2


def test_a_worker_with_other_source_is_refused(shop, address, monkeypatch):
    shop.game()
    ours = packages.fingerprint("modrl")._replace(files="edited")
    monkeypatch.setitem(packages._first_met, "modrl", (modrl.__spec__, ours))
    report = shop.bench(scheduler=address, changes={"seeds": 1})
    assert report.ran == 0
    assert (
        "on a worker, the files of modrl differ"
        in report.failures["method 'a' on 'shop:Shop', seed 0"].message
    )


def test_a_cluster_gives_the_same_results_though_a_worker_dies(lab, address):
    hold = lab.folder / "hold"
    hold.touch()
    lab.write(
        f"steps = 5000\noptions.hold = '{hold}'\n[methods.a]\n[methods.b]\nlearner.alpha = 0.5\n",
        'game = "hall:Hall"\nseeds = 3\nevaluation = {at = [500], final_episodes = 5}\n',
    )
    process = lab.start("modrl", "bench", lab.file, "--out", lab.out, "--scheduler", address, "--json")
    lab.held(2)[0].kill()
    hold.unlink()
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert json.loads(output)["ran"] == 6
    bench(lab.file, lab.folder / "here")
    assert lab.rows() == lab.rows(lab.folder / "here")

    # Ctrl-C frees the worker, which then plays the game as it has since been edited.
    for path in lab.folder.glob("hold-*"):
        path.unlink()
    hold.touch()
    arguments = ["--out", lab.out, "--scheduler", address, "--steps", 10**9]
    process = lab.start("modrl", "bench", lab.file, *arguments)
    (held, *_) = lab.held(1)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    lab.until(lambda: not held.is_running())
    hold.unlink()
    (lab.folder / "hall_rules.py").write_text("PRIZE = 50.0\n")
    report = bench(lab.file, lab.out, scheduler=address, changes={"seeds": 1})
    assert report.ran == 2
    assert report.summaries[0].figures["final"].value > 10


def test_a_malformed_address_is_named(lab):
    with pytest.raises(InputError, match="--scheduler nonsense://"):
        bench(lab.write("[methods.a]"), lab.out, scheduler="nonsense://")


def test_jobs_carry_the_run_that_a_module_is_taken_from(lab, address):
    lab.write("[methods.a]\nmodules.all = { from = 'hero', frozen = true }\n")
    modrl.train({"game": "hall:Hall", "source": str(lab.file)}, steps=2000, out=lab.folder / "hero")
    assert finals(bench(lab.file, out=lab.out, scheduler=address))[0] > 0
    assert bench(lab.file, out=lab.out).reused == 2


def test_a_cluster_trains_a_chosen_network_as_one_machine_does(lab, address):
    lab.write("[methods.a]\n", 'game = "CartPole-v1"\nsteps = 1500\nseeds = 1\nevaluation.at = [1100]\n')
    report = bench(lab.file, lab.out, scheduler=address)
    assert report.summaries[0].series.config.modules["all"]["values"] == "network"
    bench(lab.file, lab.folder / "here")
    assert lab.rows() == lab.rows(lab.folder / "here")

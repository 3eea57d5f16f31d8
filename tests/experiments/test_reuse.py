"""A job is reused only if nothing that it read has changed, and is reused whenever that holds."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import modrl
from modrl.errors import InputError
from modrl.experiments import packages
from modrl.experiments.runner import bench

pytestmark = pytest.mark.usefixtures("no_plots")
TWO = "[methods.a]\n[methods.b]\nlearner.alpha = 0.5\n"


def outcome(report):
    """Return the number of jobs that ran, and each method's final score."""
    return report.ran, *(summary.figures["final"].value for summary in report.summaries)


@pytest.mark.parametrize(
    "parts",
    [
        {"top": "PRIZE = read()", "prize": "PRIZE"},
        {"init": "self.prize = read()", "prize": "self.prize"},
        {"prize": "read()"},
        {"top": "read = functools.cache(read)", "prize": "read()"},
        {"prize": "ThreadPoolExecutor().submit(read).result()"},
        {"prize": "float(np.loadtxt('prize.txt'))"},
    ],
    ids=["import", "constructor", "step", "cached", "thread", "numpy"],
)
def test_a_data_file_counts_wherever_it_is_read(shop, parts):
    shop.game(**parts)
    assert outcome(shop.bench(TWO)) == (4, 1, 1)
    shop.put("prize.txt", "1")
    shop.put("notes.py", "")
    assert outcome(shop.bench(TWO)) == (0, 1, 1)
    shop.put("prize.txt", "7")
    assert outcome(shop.bench(TWO)) == (4, 7, 7)


def test_a_listing_and_a_missing_file_count(shop):
    shop.game(prize="len(os.listdir('maps')) + bonus()", top=BONUS)
    shop.put("maps/a", "")
    assert outcome(shop.bench()) == (2, 1)
    shop.put("maps/b", "")
    assert outcome(shop.bench()) == (2, 2)
    shop.put("bonus.txt", "5")
    assert outcome(shop.bench()) == (2, 7)


BONUS = """
def bonus():
    try:
        return read("bonus.txt")
    except OSError:
        return 0
"""


@pytest.mark.parametrize("imported", [False, True])
def test_a_helper_in_another_folder_counts_with_its_data(shop, monkeypatch, imported):
    data = shop.put("../lib/bonus.txt", "10")
    helper = shop.put("../lib/shop_helper.py", f"PRIZE = 1 + int(open({str(data)!r}).read())")
    monkeypatch.syspath_prepend(helper.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    shop.game(top="from shop_helper import PRIZE", prize="PRIZE")
    own = importlib.import_module("shop_helper") if imported else None
    assert outcome(shop.bench()) == (2, 11)
    helper.write_text(helper.read_text().replace("= 1", "= 2"))
    assert outcome(shop.bench()) == (2, 12)
    data.write_text("20")
    assert outcome(shop.bench()) == (2, 22)
    assert sys.modules.pop("shop_helper", None) is own


def test_a_module_that_an_entry_point_names_counts(shop):
    shop.put("shop_ids.py", "import gymnasium\ngymnasium.register('Shop-v0', 'shop:Shop')")
    for prize in 1, 7:
        shop.game(prize=prize)
        assert outcome(shop.bench(game="shop_ids:Shop-v0")) == (2, prize)


def test_an_id_counts_with_what_the_script_registered(shop, monkeypatch):
    for steps in 1, 2:
        spec = gymnasium.envs.registration.EnvSpec(
            "Pole-v0", gymnasium.spec("CartPole-v1").entry_point, max_episode_steps=steps
        )
        monkeypatch.setitem(gymnasium.registry, "Pole-v0", spec)
        assert outcome(shop.bench(game="Pole-v0")) == (2, steps)


DERIVE = """
import modrl

@modrl.derive(features={"extra": modrl.Feature(0, 1, whole=True)})
def derive(observation, step):
    value = 0
    return {"extra": value}
"""


def test_only_the_methods_that_read_a_file_run_again(shop):
    shop.game(init="self.prize = read(file)", prize="self.prize")
    shop.put("other.txt", "2")
    shop.put("extra.py", DERIVE)
    methods = "[methods.a]\n[methods.b]\noptions.file = 'other.txt'\n[methods.c]\nderive = 'extra:derive'"
    assert outcome(shop.bench(methods)) == (6, 1, 2, 1)
    shop.put("other.txt", "3")
    assert outcome(shop.bench(methods)) == (2, 1, 3, 1)
    shop.put("extra.py", DERIVE.replace("= 0", "= 1"))
    assert outcome(shop.bench(methods)) == (2, 1, 3, 1)


def test_files_of_one_name_in_two_folders_stay_apart(shop):
    shop.versions()
    assert outcome(shop.bench(shop.VERSIONS, game=None)) == (4, 1, 2)


def test_a_model_counts_with_all_that_it_includes(shop):
    pytest.importorskip("mujoco")
    shop.game(top="import mujoco", prize="mujoco.MjModel.from_xml_path(self.file).opt.timestep")
    shop.put("model/main.xml", "<mujoco><include file='parts/a.xml'/></mujoco>")
    shop.put("model/parts/a.xml", "<mujoco><include file='parts/b.xml'/></mujoco>")
    for prize in 1, 2:
        shop.put("model/parts/b.xml", f"<mujoco><option timestep='{prize}'/></mujoco>")
        assert outcome(shop.bench("[methods.a]\noptions.file = 'model/main.xml'")) == (2, prize)


def test_a_model_that_a_class_names_by_itself_counts(shop):
    pendulum = pytest.importorskip("gymnasium.envs.mujoco.inverted_pendulum_v5")
    model = shop.put("pole.xml", Path(pendulum.InvertedPendulumEnv().fullpath).read_text())
    shop.put("pole.py", POLE)
    assert [shop.bench(game="pole:Pole").ran for _ in range(2)] == [2, 0]
    model.write_text(model.read_text().replace("-9.81", "-1.62"))
    assert shop.bench(game="pole:Pole").ran == 2


POLE = """
from gymnasium.envs.mujoco.inverted_pendulum_v5 import InvertedPendulumEnv

class Pole(InvertedPendulumEnv):
    def __init__(self):
        super().__init__(__file__.replace(".py", ".xml"))
"""


def test_options_count_exactly(shop):
    shop.game(prize="len(repr(self.file))")
    methods = "[methods.a]\ngrid.options.file = [inf, -inf]\n[methods.b]\nevaluation.options.file = -inf"
    report = shop.bench(methods)
    assert outcome(report) == (6, 3, 4, 4)
    assert report.summaries[1].series.trial.label == "a options.file=-inf"
    for value in [5], (5,), float("nan"), None:
        assert outcome(shop.bench(changes={"options": {"file": value}})) == (2, len(repr(value)))


@pytest.mark.parametrize("change", ["files", "version"])
def test_an_installed_package_counts(shop, monkeypatch, change):
    code = shop.put("../site-packages/shop_rules/__init__.py", "PRIZE = 1")
    record = shop.put(
        "../site-packages/shop_rules-1.0.dist-info/RECORD", "shop_rules/__init__.py,sha256=AAAA,9"
    )
    monkeypatch.syspath_prepend(code.parents[1])
    shop.game(top="from shop_rules import PRIZE", prize="PRIZE")
    assert outcome(shop.bench()) == (2, 1)
    del sys.modules["shop_rules"]
    if change == "files":
        code.write_text("PRIZE = 7.0")
    else:
        record.parent.rename(code.parents[1] / "shop_rules-2.0.dist-info")
    with pytest.raises(InputError, match={"files": "files of shop_rules", "version": "2.0, not 1.0"}[change]):
        shop.bench(run=False)
    assert outcome(shop.bench()) == (2, 7 if change == "files" else 1)
    del sys.modules["shop_rules"]


def test_modrls_own_source_counts(shop, monkeypatch):
    shop.game()
    shop.bench()
    real = packages.digest
    monkeypatch.setattr(packages, "digest", lambda path: real(path) + "x" * str(path).endswith("session.py"))
    monkeypatch.setattr(packages, "_first_met", {})
    with pytest.raises(InputError, match="the files of modrl differ"):
        shop.bench(run=False)


LOGGING = """
def log():
    open("/proc/uptime" if os.path.exists("/proc") else os.devnull).close()
    with open(f"{os.getpid()}.log", "w") as own, open("all.log", "a") as shared:
        shared.write(own.name)
    return len(open("all.log").read()) * 0 + len(glob.glob("prize*"))
"""


def test_what_the_game_and_bench_write_does_not_count(shop):
    shop.game(top=LOGGING, prize="log()")
    methods = TWO + "options.file = 'all.log'"
    assert outcome(shop.bench(methods, processes=2)) == (4, 1, 1)
    assert outcome(shop.bench(methods)) == (0, 1, 1)
    shop.put("prize2.txt", "")
    assert outcome(shop.bench(methods)) == (4, 2, 2)


def test_a_project_can_be_copied_and_moved(shop, monkeypatch):
    shop.game(top="PRIZE = read()", prize="PRIZE + read(HERE / 'late.txt') + read(self.file)")
    shop.put("late.txt", "10")
    shop.put("named.txt", "100")
    methods = "[methods.a]\noptions.file = 'named.txt'"
    assert outcome(shop.bench(methods)) == (2, 111)
    for move in shutil.copytree, shutil.move:
        shop.folder = move(shop.folder, shop.folder.parent / move.__name__ / "deeper")
        monkeypatch.chdir(shop.folder)
        assert outcome(shop.bench(methods)) == (0, 111)
    shop.put("late.txt", "20")
    assert outcome(shop.bench(methods)) == (2, 121)


def test_a_late_read_from_another_current_folder_counts(shop, monkeypatch):
    shop.game(prize="read()")
    assert outcome(shop.bench()) == (2, 1)
    monkeypatch.chdir(shop.put("../elsewhere/prize.txt", "7").parent)
    assert outcome(shop.bench()) == (2, 7)


def test_an_edit_in_mid_run_is_never_averaged_with_what_came_before(shop, command):
    # The first job edits the file, as the user might have.
    shop.game(top=f"read = functools.cache(read)\n{EDITOR}", prize="edit(read())")
    report = shop.bench(changes={"seeds": 3})
    assert (outcome(report), report.missing) == ((3, 7), 1)
    assert report.outdated == {"prize.txt has changed": 1}
    status, printed, _ = command("bench", "e.toml", "--out", "out", "--seeds", 3, "--report")
    assert status == 0
    assert "Jobs out of date, because prize.txt has changed: 1." in printed
    assert outcome(shop.bench(changes={"seeds": 3})) == (1, 7)


EDITOR = """
def edit(prize):
    if prize == 1:
        os.system("echo 7 > prize.txt")
    return prize
"""


def test_a_stopped_redo_leaves_none_of_the_old_jobs(shop, monkeypatch):
    shop.game(prize="float(os.environ['SHOP_PRIZE'])")
    monkeypatch.setenv("SHOP_PRIZE", "1")
    shop.bench(changes={"seeds": 4})
    monkeypatch.setenv("SHOP_PRIZE", "7")

    def stop(done, total):
        if done > 1:  # A job counts as 1 just before it is saved.
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shop.bench(changes={"seeds": 4}, redo=True, progress=stop)
    assert outcome(shop.bench(changes={"seeds": 4}, run=False)) == (0, 7)


def test_jobs_share_one_list_of_what_they_read(shop):
    shop.game(prize="read()")
    shop.bench(TWO, changes={"seeds": 5}, processes=2)
    assert [len(list(shop.folder.glob(f"out/{name}/*.json"))) for name in ("jobs", ".inputs")] == [10, 1]


def test_the_global_generators_depend_only_on_the_seed(shop):
    shop.game(top="OFFSET = random.random()", prize="OFFSET + random.random() + np.random.random()")
    first, second = (summary.series.finals.tolist() for summary in shop.bench(TWO).summaries)
    assert first == second
    assert first[0] != first[1]
    shop.put("shop.py", (shop.folder / "shop.py").read_text() + "\n")
    report = shop.bench(changes={"first_seed": 1, "seeds": 1})
    assert report.summaries[0].series.finals.tolist() == first[1:]


def test_every_environment_is_closed(shop):
    shop.game(
        init="note('+')",
        top="def note(sign):\n    with open('count', 'a') as f: f.write(sign)",
        close="note('-')",
    )
    shop.bench("[methods.a]\nevaluation.options.file = 'x'")
    count = (shop.folder / "count").read_text()
    assert count.count("+") == count.count("-") >= 4


def test_an_edit_to_the_script_that_calls_bench_does_not_count(shop):
    shop.game(top="import __main__; open(__main__.__file__).close()")
    shop.put("e.toml", "game = 'shop:Shop'\nsteps = 4\nseeds = 1\n[methods.a]")
    script = shop.put(
        "driver.py",
        "import modrl, shop, notes\nif __name__ == '__main__':\n    for _ in range(2):\n"
        "        print(modrl.bench('e.toml').ran)\n"
        "        for name in __file__, 'notes.py': open(name, 'a').write('#')\n",
    )
    shop.put("notes.py", "")
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["1", "0"]


def test_the_run_that_a_module_is_taken_from_counts(lab):
    lab.write("[methods.a]\nmodules.all = { from = 'hero', frozen = true }\n")
    config = {"game": "hall:Hall", "source": str(lab.file)}
    modrl.train(config, steps=2000, out=lab.folder / "hero")
    assert [bench(lab.file, out=lab.out).ran for _ in range(2)] == [2, 0]
    modrl.train(config, steps=3000, out=lab.folder / "hero", resume=True)
    assert bench(lab.file, out=lab.out).ran == 2

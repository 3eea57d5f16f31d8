import json
import multiprocessing
from html.parser import HTMLParser

import pytest

import modrl
from modrl.cli import main
from modrl.errors import InputError
from modrl.experiments.jobs import Job, attempt
from modrl.experiments.plots import plot
from modrl.experiments.runner import bench
from modrl.experiments.store import Store

TWO = "[methods.slow]\nlearner.alpha = 0.01\n[methods.quick]\nlearner.alpha = 0.5\n"
pytestmark = pytest.mark.usefixtures("no_plots")


def counts(report):
    return report.ran, report.reused, report.missing


def test_the_final_score_is_that_of_train_and_eval(lab, monkeypatch):
    bench(lab.write(TWO), lab.out)
    rows = [row for row in lab.rows() if (row["method"], row["seed"]) == ("quick", "1")]
    assert [(row["steps"], row["episodes"]) for row in rows] == [("0", "3"), ("200", "3"), ("400", "5")]
    monkeypatch.chdir(lab.folder)
    agent = modrl.train({"game": "hall:Hall", "learner": {"alpha": 0.5}}, seed=1, steps=400)
    assert float(rows[-1]["return_mean"]) == modrl.evaluate(agent, 5, seed=1).return_mean


def test_results_do_not_depend_on_the_processes(lab, monkeypatch):
    bench(lab.write(TWO), lab.out, processes=1)
    bench(lab.file, lab.folder / "forked", processes=3)
    monkeypatch.setattr("modrl.experiments.pool._CONTEXT", multiprocessing.get_context("spawn"))
    bench(lab.file, lab.folder / "spawned", processes=1)
    assert lab.rows() == lab.rows(lab.folder / "forked") == lab.rows(lab.folder / "spawned")


def test_a_schedule_in_updates_counts_every_module(lab):
    text = '[methods.a]\nevaluation.unit = "updates"\nmodules = {one = {}, two = {}}\n'
    bench(lab.write(text), lab.out, changes={"seeds": 1})
    *points, last = lab.rows()
    assert [int(row["updates"]) // 10 for row in points[:4]] == [0, 20, 40, 60]
    assert last["steps"] == "400"


def test_tuning_scores_other_episodes(lab):
    changes = {"evaluation": {"final_episodes": 50}}
    scored = bench(lab.write(TWO), lab.out, changes=changes)
    tuned = bench(lab.file, lab.out, changes={"evaluation": {"final_episodes": 50, "stream": "tune"}})
    assert counts(tuned) == (4, 0, 0)
    assert scored.summaries[1].figures["final"] != tuned.summaries[1].figures["final"]


def test_finished_work_is_reused_only_while_it_still_holds(lab):
    assert counts(bench(lab.write(TWO), lab.out, only=["sl*"])) == (2, 0, 2)
    assert counts(bench(lab.file, lab.out, run=False)) == (0, 2, 2)
    assert counts(bench(lab.file, lab.out)) == (2, 2, 0)
    assert counts(bench(lab.write(TWO.replace("slow", "calm")), lab.out, changes={"seeds": 3})) == (2, 4, 0)
    assert counts(bench(lab.write(TWO + 'gate.kind = "sum"'), lab.out)) == (0, 4, 0)
    assert counts(bench(lab.write(TWO + "learner.gamma = 0.5"), lab.out)) == (2, 2, 0)
    assert counts(bench(lab.write(TWO + "evaluation.episodes = 4"), lab.out)) == (2, 2, 0)
    assert counts(bench(lab.write(TWO), lab.out, only=["quick"], redo=True)) == (2, 2, 0)
    for path in (lab.out / "jobs").glob("*-0.json"):
        path.write_text('{"curve": [')
    assert counts(bench(lab.file, lab.out)) == (2, 2, 0)
    (lab.folder / "hall_rules.py").write_text("PRIZE = 50.0\n")
    assert counts(bench(lab.file, lab.out)) == (4, 0, 0)


def test_failed_jobs_lose_no_other(lab, capfd):
    lab.write('[methods.raises]\noptions.fault = "raise"\n[methods.dies]\noptions.fault = "crash"\n' + TWO)
    with pytest.raises(SystemExit) as stop:
        main(["bench", str(lab.file), "--out", str(lab.out), "--json"])
    output = capfd.readouterr()
    result = json.loads(output.out)
    assert (stop.value.code, result["ran"], len(result["failed"])) == (1, 4, 4)
    assert "hall.py, line" in output.err
    assert "the floor gave way" in output.err
    assert "exit status 9" in output.err
    assert {row["method"] for row in lab.rows()} == {"slow", "quick"}
    assert "the floor gave way" in (lab.out / "report.html").read_text()


def test_names_stay_text(lab, monkeypatch, capfd):
    monkeypatch.setattr("modrl.experiments.report.plot", plot)
    names = ["=1+1", "<script>x</script>", "../../up", "[/bold] $\\frac$", "_hidden 日本"]
    text = "".join(f"[methods.{json.dumps(name, ensure_ascii=False)}]\n" for name in names)
    lab.write(f"description = '<u>'\n{text}[games.'@\"><u>/../g']\ngame = 'hall:Hall'")
    with pytest.raises(SystemExit) as stop:
        main(["bench", str(lab.file), "--out", str(lab.out)])
    assert stop.value.code == 0
    printed = capfd.readouterr().out
    assert all(name in printed for name in names)
    assert {row["method"] for row in lab.rows()} == {"'=1+1", *names[1:]}
    assert lab.rows()[0]["game"].startswith("'@")
    tags, texts, parser = set(), set(), HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.add
    parser.feed((lab.out / "report.html").read_text(encoding="utf-8"))
    assert set(names) <= texts
    assert not {"script", "u"} & tags
    assert (lab.out / "curves-1.png").read_bytes().startswith(b"\x89PNG")
    written = {path.name for path in lab.folder.parent.rglob("*") if lab.out not in path.parents}
    assert written - {"__pycache__"} <= {"lab", "out", "hall.py", "hall_rules.py", "trial.toml"}


@pytest.mark.parametrize("name", ["results.csv", "report.html", "curves-7.png", "jobs"])
def test_other_files_are_never_overwritten(lab, name):
    lab.out.mkdir()
    (lab.out / name).write_text("mine")
    with pytest.raises(InputError, match=f"would overwrite its {name}"):
        bench(lab.write(TWO), lab.out)
    assert [path.read_text() for path in lab.out.iterdir()] == ["mine"]


def test_a_folder_has_one_runner_but_can_be_reported_on(lab):
    bench(lab.write(TWO), lab.out, only=["slow"])
    with Store(lab.out).running():
        with pytest.raises(InputError, match="another process is writing"):
            bench(lab.file, lab.out)
        assert counts(bench(lab.file, lab.out, run=False)) == (0, 2, 2)


def test_levels_count_by_their_text_and_travel_with_the_job(lab):
    for name in ("train", "test"):
        (lab.folder / f"{name}.txt").write_text(("-" * 20 + "\n") * 15 + "X" * 20 + "\n")
    head = 'base = "paper"\nsteps = 50\nseeds = 1\noptions.level = "train.txt"\n'
    with pytest.raises(InputError, match="scored on the levels that it trains on"):
        bench(lab.write("[methods.a]", head), lab.out)
    lab.write('[methods.a]\nevaluation.options.level = "test.txt"', head)
    report = bench(lab.file, lab.out)
    for name in ("train", "test"):
        (lab.folder / f"{name}.txt").write_text(("-" * 21 + "\n") * 15 + "X" * 21 + "\n")
        assert counts(bench(lab.file, lab.out)) == (1, 0, 0)
        (lab.folder / f"{name}.txt").touch()
        assert counts(bench(lab.file, lab.out)) == (0, 1, 0)
    for path in lab.folder.glob("*.txt"):
        path.unlink()
    series = report.summaries[0].series
    assert attempt(Job(series.recipe, 0), lambda done: None).curve == series.outcomes[0].curve

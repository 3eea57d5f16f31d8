import errno
import os
import stat
from pathlib import Path

import pytest

import modrl
from modrl.storage.files import atomic


def test_the_file_is_synced_before_it_is_renamed_and_the_folder_after(folder, monkeypatch):
    events, replace = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda file: events.append(stat.S_ISDIR(os.fstat(file).st_mode)))
    monkeypatch.setattr(os, "replace", lambda *names: (events.append("rename"), replace(*names)))
    with atomic(folder / "a") as file:
        file.write(b"new")
    assert events == [False, "rename", True]


def hold_open(monkeypatch, name, tries):
    """Refuse to replace a file, as Windows does while a reader has it open."""
    left, replace = iter(range(tries)), os.replace

    def on_windows(draft, path):
        if Path(path).name == name and next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", on_windows)


def test_a_save_waits_for_a_reader_of_the_checkpoint(folder, monkeypatch):
    hold_open(monkeypatch, "agent.npz", 3)
    modrl.train("fruit", steps=5, out="run")
    assert modrl.load("run").steps == 5


def test_a_spreadsheet_that_holds_the_curve_does_not_stop_training(folder, monkeypatch):
    hold_open(monkeypatch, "metrics.csv", 10**9)
    with pytest.warns(UserWarning, match=r"metrics.csv: cannot write.*The run itself is saved"):
        modrl.train("fruit", steps=5, out="run")
    assert modrl.load("run").steps == 5 and not list(Path("run").glob("*.partial"))


def test_a_link_in_a_received_run_does_not_lead_a_save_elsewhere(folder):
    modrl.train("fruit", steps=5, out="run")
    Path("thesis.txt").write_text("mine")
    for name in "agent.npz.partial", "config.json.partial", "metrics.csv":
        Path("run", name).unlink(missing_ok=True)
        Path("run", name).symlink_to("../thesis.txt")
    modrl.train("fruit", steps=9, out="run", resume=True)
    assert Path("thesis.txt").read_text() == "mine"

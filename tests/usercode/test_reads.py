import hashlib
import os
import threading
from pathlib import Path

import gymnasium
import numpy as np

from modrl.usercode.reads import digest, recording


def test_it_notes_what_is_read_listed_or_missed_and_nothing_else(folder):
    Path("maps").mkdir()
    Path("read.txt").write_text("one")
    np.save("table.npy", [1])
    with recording() as outer, recording() as files:
        Path("read.txt").read_text()
        Path("read.txt").write_text("two")
        Path("read.txt").read_text()
        np.load("table.npy")
        list(Path("maps").glob("*"))
        os.path.exists("unopened.txt") or Path("log.txt").write_text("")
        Path(gymnasium.__file__).read_text()
        other = threading.Thread(target=Path("log.txt").read_text)
        other.start(), other.join()
        try:
            Path("missing.txt").read_text()
        except FileNotFoundError:
            Path("maps/new.txt").touch()
    assert [Path(path).name for path in files] == ["read.txt", "table.npy", "maps", "missing.txt"]
    assert files[str(folder / "read.txt")] == hashlib.sha256(b"one").hexdigest()
    assert [Path(path).name for path in files if digest(path) != files[path]] == ["read.txt", "maps"]
    assert outer == files

from pathlib import Path

from projects import write

from modrl.experiments.cargo import Cargo


def test_a_file_that_no_job_reads_stays_at_home_unless_it_is_code_art_or_one_of_a_series(folder):
    maps = [f"maps/{n}.txt" for n in range(5)]
    write(folder, dict.fromkeys(["game.py", "hero.png", "rules.json", "keys.json", "notes.txt", *maps], "x"))
    cargo = Cargo()
    for name in "rules.json", *maps[:3]:
        cargo.require(str(folder / name))
    cargo.offer([str(folder)])
    assert sorted(Path(path).name for path in cargo.left) == ["keys.json", "notes.txt"]
    assert len(cargo.files) == 8

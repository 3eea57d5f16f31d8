"""Level files and the game's options."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modrl.errors import InputError
from modrl.game import Embedded
from modrl.session import Session
from modrl_games.platformer import level, platformer, state
from modrl_games.platformer.level import parse

ROWS = ["--o-S--", "M--g--F", "XXX%-XX"]
CLEAN = "\n".join(ROWS) + "\n"
PUBLIC = Path(__file__).parents[4] / "shared" / "platformer" / "levels"


def test_a_short_level_sits_at_the_bottom():
    parsed = parse(CLEAN, "clean")
    assert (parsed.plan.shape, parsed.start, parsed.exit) == ((7, 2, 16), (0, 14), (6, 14))
    assert parsed.plan[2, 0, 13:].tolist() == [state.COIN, state.EMPTY, state.GROUND]
    assert np.argwhere(parsed.plan[:, 1]).tolist() == [[3, 14]]


@pytest.mark.parametrize(
    "text",
    [
        "\r\n".join(ROWS),
        "\r".join(ROWS),
        "\ufeff" + CLEAN,
        "\n\n" + "\n\n".join(ROWS) + "\n \n\t\n",
        f"{ROWS[0]}  \n{ROWS[1]}\t\n{ROWS[2]}\xa0\n",
        "".join(f"    {row}\n" for row in ROWS),
        CLEAN.replace("-", " "),
        CLEAN.replace("-", "."),
        CLEAN.replace("-", "\xa0"),
        "".join(f"\t{row}\n" for row in ROWS),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(text, tmp_path):
    (tmp_path / "level.txt").write_bytes(text.encode())
    saved = platformer(level=tmp_path / "level.txt").embedded["level"]["level.txt"]
    for each in (text, saved):
        assert np.array_equal(parse(each, "odd").plan, parse(CLEAN, "clean").plan)


def test_a_row_of_spaces_is_a_row():
    assert parse("  o \n    \nXXXX", "spaces").plan[2, 0, 13] == state.COIN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the level is empty"),
        ("----\n\n---\nXXXX", "line 3: this row has 3 characters, and others have 4"),
        ("-----\n----\nXXXX", "line 1: this row has 5 characters"),
        ("----\n" * 16 + "XXXX", "line 17: the level has 17 rows"),
        ("X" * 4097, "line 1: the level is 4,097 tiles long"),
        ("--o--\n-----", "line 2: the level has no ground"),
        ("----\nF--M\nXXXX", "line 2: the exit is in column 1 and the start in column 4"),
        ("X", "line 1: the exit is in column 1"),
    ],
)
def test_a_fault_names_the_file_and_line(text, message, tmp_path):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=f"bad.txt: {message}"):
        platformer(level=tmp_path)


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("-M--\n-pP-\n\n=p==", "line 2: unknown characters: 'p' (line 2), 'P' (line 2), '=' (line 4). "),
        ("M\t-\t-\nX\tX\tX", "line 1: unknown characters: a tab (line 1). "),
        ("M\u2013-\nXXXX", "line 1: unknown characters: '\u2013' U+2013 (line 1). "),
        ("M---\nXX\u200bX", "line 2: unknown characters: '\\u200b' U+200B (line 2). "),
    ],
)
def test_unknown_characters_are_listed(text, listed, tmp_path):
    (tmp_path / "odd.txt").write_text(text, encoding="utf-8")
    for given_level in (tmp_path, tmp_path / "odd.txt", {"odd.txt": text}):
        with pytest.raises(InputError) as refusal:
            platformer(level=given_level)
        assert f"odd.txt: {listed}Replace each with - for air" in str(refusal.value)


@pytest.mark.parametrize("legend", ["XS-?QE<>[]oBb", "MFyYEgGkKrRX#%|*Bb?@Q!12DSCULotT<>[]-"])
def test_the_legends_of_the_corpus_and_the_framework_are_known(legend):
    assert len(parse(f"{legend}\n{'X' * len(legend)}", "legend").plan) == len(legend)


def test_in_a_saved_level_unknown_characters_stay_air():
    odd = Embedded(a=CLEAN.replace("-", "~"))
    game = platformer(**platformer(level=odd).embedded)
    session = Session(game)
    session.begin()
    assert np.array_equal(session.state["plan"][:7], parse(CLEAN, "clean").plan)


def test_embed_reads_the_files_as_they_are_now(tmp_path):
    (tmp_path / "a.txt").write_text(CLEAN)
    game = platformer(level=tmp_path)
    assert game.embed({"level": str(tmp_path)}) == game.embedded == {"level": {"a.txt": CLEAN}}
    (tmp_path / "a.txt").write_text("no level")
    assert platformer().embed({"level": tmp_path}) == {"level": {"a.txt": "no level"}}
    assert game.embed({"stage": "dense"}) == {}


@pytest.mark.parametrize("options", [{}, {"stage": "dense"}, {"stage": "generated"}, {"level": {"a": CLEAN}}])
def test_overridden_options_are_just_those_without_effect(options):
    def stage(**change):
        session = Session(platformer(**options | change))
        session.begin()
        return session.state["columns"].tobytes()

    others = {"stage": "paper" if "stage" in options else "dense", "difficulty": 0.01, "layout": 5}
    idle = {name for name, value in others.items() if stage(**{name: value}) == stage()}
    assert set(platformer(**options).overridden) == idle


CHARACTERS = "-- XX%%MFtT<[*BgkY2oS\t\r\0\x0c\x85\u2028é😀\ud800"
GRIDS = st.integers(1, 5).flatmap(
    lambda n: st.lists(st.text(list(CHARACTERS), min_size=n, max_size=n), max_size=17)
)


@given(GRIDS, st.sampled_from([dict, Embedded]))
def test_any_text_is_refused_or_plays(rows, kind):
    try:
        game = platformer(level=kind(fuzz="\n".join(rows)))
    except InputError as error:
        assert str(error).startswith("fuzz: line ")
        return
    session = Session(game)
    session.begin()
    session.buttons[:] = 1, 0, 1
    while not session.step():
        assert np.isfinite(session.features).all()
    assert session.exchange.length < game.max_steps


def test_a_folder_plays_in_natural_order_and_outlives_its_files(tmp_path):
    folder = tmp_path / "levels"
    folder.mkdir()
    for name, width in {"a10.txt": 30, "A2.TXT": 20, "b.txt": 40, "notes.md": 9, "._b.txt": 9}.items():
        (folder / name).write_text("X" * width)
    embedded = platformer(stage="dense", level=str(folder)).embedded
    shutil.rmtree(folder)
    session = Session(platformer(**embedded))
    widths = [session.begin() or session.state.width for _ in range(4)]
    assert (session.game.episodes, widths) == (3, [20, 30, 40, 20])


def test_limits_on_folders(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"has 0 \.txt files"):
        platformer(level=tmp_path)
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(CLEAN)
    monkeypatch.setattr(level, "MAX_CHARACTERS", 2 * len(CLEAN))
    with pytest.raises(InputError, match="over 48 characters"):
        platformer(level=tmp_path)
    monkeypatch.setattr(level, "MAX_LEVELS", 2)
    with pytest.raises(InputError, match=r"has 3 \.txt files"):
        platformer(level=tmp_path)


def test_the_longest_level_plays_to_its_end():
    session = Session(platformer(level={"long": "M" + "-" * 4095 + "\n" + "X" * 4096}, frame_skip=1))
    session.begin()
    session.buttons[:] = 1, 0, 0
    while not session.step():
        pass
    assert (session.game.endings[session.exchange.status], session.state.hero.x) == ("cleared", 16 * 4095)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("stage", "papr", "Did you mean 'paper'"),
        ("difficulty", 1.5, "<= 1"),
        ("difficulty", float("nan"), "finite"),
        ("difficulty", [0.8, 0.2], r"\[low, high\]"),
        ("difficulty", [0.1, 0.2, 0.3], r"\[low, high\]"),
        ("level", 3, "expected"),
        ("level", "", "expected"),
        ("level", {}, "from 1 to"),
        ("frame_skip", 0, ">= 1"),
        ("buttons", ["right", "jmup"], "Did you mean 'jump'"),
        ("buttons", ["right", "right"], "once"),
        ("buttons", [], "once"),
        ("patience", 0, ">= 1"),
        ("wall_jump", "yes", "true or false"),
        ("layout", -1, ">= 0"),
    ],
)
def test_a_bad_option_is_named(option, value, message):
    with pytest.raises(InputError, match=f"options.{option}.*{message}"):
        platformer(**{option: value})


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public levels are not beside the repository")
def test_every_public_level_plays():
    played = 0
    for folder in filter(Path.is_dir, PUBLIC.iterdir()):
        session = Session(platformer(level=folder))
        for _ in range(session.game.episodes):
            session.begin()
            session.buttons[:] = 1, 0, 1
            while not session.step():
                pass
            played += session.state.furthest > 8
    assert played == 230

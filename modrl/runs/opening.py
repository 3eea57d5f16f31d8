"""Opening a saved run, or a pickle, as an agent."""

import os
import pickle
import warnings
from importlib.machinery import FileFinder
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.agent import Agent, game_memory
from modrl.catalog import learner_for, make_game
from modrl.config.paths import texts_in, unanchored, with_texts
from modrl.config.reading import named_modules
from modrl.errors import InputError, inside
from modrl.game import BaseGame, Embedded
from modrl.storage import folder as storage
from modrl.storage.fit import button_differences, differences
from modrl.storage.header import Header
from modrl.usercode.loading import expect_imports, stored_code
from modrl.usercode.places import imported, is_library, locate, location, spec_in
from modrl.usercode.reads import digest
from modrl.usercode.sealing import CHECKPOINT, LOADERS, seal


def open_run(run: str | PathLike[str], env: Any = None, places: dict[str, str] | None = None) -> Agent:
    """Open a run. Its code is in `places` if they are given, and otherwise wherever it can be found."""
    seal(folder := Path(run))
    fingerprint = storage.fingerprint(folder)
    header, arrays = storage.read(folder)
    with inside(folder):
        _find_code(header, folder, places or {})
        _warn_of_edits(header, f"{folder}: ")
        agent = _build(header, arrays, env)
        try:
            agent.take_over(header, arrays)
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise storage.damaged(folder, error) from None
    agent.homes[folder.resolve()] = fingerprint
    return agent


def _find_code(header: Header, run: Path | None, asked: dict[str, str]) -> None:
    """Point a header at the folders that hold its code and data today."""
    config, given = header.config, header.origin.given["options"]
    found = {module: _place(module, header, run, asked.get(module)) for module in named_modules(config)}
    places = {module: str(place) for module, place in found.items() if place}
    moves = {old: places.get(module, old) for module, old in config.places.items()}
    header.origin.files = {_moved(path, moves): known for path, known in header.origin.files.items()}

    def follow(text: str) -> str:
        return moved if os.path.exists(moved := _moved(text, moves)) else text

    were_relative = [
        key
        for key in given
        if key in config.options and texts_in(config.options[key]) != texts_in(given[key])
    ]
    options = config.options | {key: with_texts(config.options[key], follow) for key in were_relative}
    header.config = replace(config, places=places, options=options)
    code = [Path(path) for path in header.origin.files if path.endswith(".py")]
    for place in places.values():
        expect_imports(Path(place), [file for file in code if not _lies_in_a_run(file, run)])


def _place(module: str, header: Header, run: Path | None, asked: str | None) -> Path | None:
    """Choose the folder of a module: the first with the very code that the run had, or else with any."""
    saved, top = header.config.places.get(module), module.partition(".")[0]
    known = [Path(saved), (run or Path()) / header.nearby.get(module, saved)] if saved else []
    if header.config.source.endswith(".toml") and (saved or not header.origin.files):
        known.append(Path(header.config.source).parent)
    if asked:
        known = [Path(asked)]
    known = [folder for folder in known if not is_library(str(folder.resolve() / top))]
    candidates = [folder.resolve() for folder in [*known, locate(module)] if folder and spec_in(folder, top)]
    own = location(getattr(imported(top), "__spec__", None))
    safe = [f for f in candidates if not _is_stored(f, module, run) or (own and own.parent.resolve() == f)]
    if candidates and not safe:
        raise stored_code(module)
    same = [f for f in safe if saved and not edited_files(header.origin.files, {saved: str(f)})]
    return next(iter(safe if asked else same or safe), None)


def _is_stored(folder: Path, module: str, run: Path | None) -> bool:
    """Return whether a module, or a package that it is part of, lies in a run."""
    for part in module.split("."):
        if (found := location(FileFinder(str(folder), *LOADERS).find_spec(part))) is None:
            return False
        if _lies_in_a_run(found, run):
            return True
        folder = found
    return False


def _lies_in_a_run(path: Path, opened: Path | None) -> bool:
    """A folder that holds the opened run is a project, even if another run was saved at its top."""
    if opened is None:  # A pickle may run anything.
        return False
    folders = {path, *path.parents, path.resolve(), *path.resolve().parents} - {*opened.resolve().parents}
    return any(os.path.lexists(folder / CHECKPOINT) for folder in folders)


def _moved(path: str, moves: dict[str, str]) -> str:
    old = max((old for old in moves if Path(path).is_relative_to(old)), key=len, default=None)
    return path if old is None else str(moves[old] / Path(path).relative_to(old))


def edited_files(files: dict[str, str], moves: dict[str, str]) -> list[str]:
    """Return the files that have changed since their digests were taken, after folders have moved."""
    now = {_moved(path, moves): known for path, known in files.items()}
    return [path for path, known in now.items() if digest(path) not in (known, "")]


def _warn_of_edits(header: Header, place: str) -> None:
    if edited := edited_files(header.origin.files, {}):
        warnings.warn(
            f"{place}the code or data that this agent was trained with has changed since: "
            f"{_first_few(edited)}. It now plays the game as it is today.",
            stacklevel=1,
        )


def _first_few(items: list[str]) -> str:
    return "; ".join(items[:6]) + f"; and {len(items) - 6:,} more" * (len(items) > 6)


def _build(header: Header, arrays: dict[str, np.ndarray], env: Any) -> Agent:
    """Make the agent that a header describes, with nothing learned."""
    config = replace(header.config, options=unanchored(header.config.options, header.origin.given["options"]))
    embedded = {key: Embedded(v) if isinstance(v, dict) else v for key, v in header.embedded.items()}
    learner, game = learner_for(config), make_game(replace(config, options=config.options | embedded), env)
    if changes := button_differences(header.buttons, game) or differences(header.uses, game):
        if memory := game_memory(arrays):
            game.remember(memory)  # It names any wrapper that explains the changes.
        raise InputError(
            f"the game has changed since this run was saved: {_first_few(changes)}. "
            "Restore the game, or train anew."
        )
    _warn_of_renumbering(header.features, game)
    _warn_of_another_game(header, game)
    with inside(config.source):
        return learner(config, game, header.seed)


def _warn_of_another_game(header: Header, game: BaseGame) -> None:
    """Edited code has its own warning."""
    if (names := game.departures(header.origin.traits)) and not edited_files(header.origin.files, {}):
        warnings.warn(
            f"{header.config.game} differs from the game that this agent was trained on (in {names[0]}). If "
            "it draws a map when it is imported or registered, fix that with a seed, or draw it in reset "
            "from self.np_random.",
            stacklevel=1,
        )


def _warn_of_renumbering(saved: list[str], game: BaseGame) -> None:
    """Features such as `obs3` are named by their position, so one that was put in before them moves them."""
    stems = [{name for name in names if name[-1:].isdigit()} for names in (saved, game.features)]
    shared = {name.rstrip("0123456789") for name in stems[0] & stems[1]}
    new = sorted(name for name in stems[1] - stems[0] if name.rstrip("0123456789") in shared)
    if new and not game.replayable:
        warnings.warn(
            f"the observation has gained {new[0]}. This agent is right only if the new numbers come last.",
            stacklevel=1,
        )


def pickled(agent: Agent) -> tuple[Any, ...]:
    """Return what `Agent.__reduce__` does."""
    instance = None
    if agent.game.instance is not None:
        from modrl.adapters.gymnasium.lending import Lender

        instance = Lender(agent.game.instance).pickled()
    return _unpickled, (*agent.snapshot(), instance, agent.muted)


def _unpickled(
    header: Header, arrays: dict[str, np.ndarray], instance: bytes | None, muted: set[str]
) -> Agent:
    _find_code(header, None, {})
    _warn_of_edits(header, "")
    agent = _build(header, arrays, instance and pickle.loads(instance))
    agent.take_over(header, arrays)
    for module in muted:
        agent.mute(module)
    return agent

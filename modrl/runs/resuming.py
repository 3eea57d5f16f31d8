"""Opening a run to train it further, unless what is asked for contradicts it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.agent import Agent
from modrl.choosing.choice import as_chosen, usual_steps
from modrl.config import literals
from modrl.config.paths import anchored, relative_paths
from modrl.config.reading import Config, as_given
from modrl.errors import InputError
from modrl.runs.opening import edited_files, open_run
from modrl.storage import folder as storage
from modrl.usercode.loading import loaded_files
from modrl.usercode.reads import digest

_FREE = ("steps", "values", "source", "places", "options", "signals", "conventions")
"""The keys that may differ, or that are compared apart."""
_WORKED_OUT = ("ranges", "extend")
_ABSENT = object()


def resume(folder: Path, wanted: Config, seed: int | None, env: Any) -> Agent:
    """Open a run, with the total of steps that `wanted` gives."""

    def refuse(difference: str | None) -> None:
        if difference:
            raise InputError(
                f"{folder}: this run has {difference}. Resume it as it began, or choose another --out."
            )

    saved = storage.read(folder, header_only=True)[0]
    asked, given = as_given(wanted), saved.origin.given
    refuse(None if seed in (None, saved.seed) else f"the seed {saved.seed}, not {seed}")
    refuse(
        next(_contradictions({key: asked[key] for key in ("game", "derive")}, as_given(saved.config)), None)
    )
    if wanted.steps is not None and wanted.steps < saved.steps:
        raise InputError(
            f"{folder}: this run has taken {saved.steps:,} steps already. --steps is the total, so give more."
        )
    for module, place in wanted.places.items():
        if (old := saved.config.places.get(module, place)) != place and os.path.isdir(old):
            edited = edited_files(saved.origin.files, {old: place})
            refuse(f"the code in {old}, and {edited[0]} differs from it" if edited else None)
    agent = open_run(folder, env, wanted.places)
    refuse(next(_contradictions(_compared(asked), as_given(agent.config)), None))
    refuse(next(_other_values(wanted, agent.config), None))
    refuse(next(_option_differences(wanted.options, given["options"], agent), None))
    refuse(None if wanted.conventions or not agent.config.conventions else "conventions = true")
    refuse(next(_omissions(given, wanted, agent), None))
    agent.config = replace(agent.config, steps=_total(wanted, given, agent))
    files = {path: digest(path) for path in agent.origin.files} | loaded_files(agent.config.places)
    agent.origin = replace(agent.origin, files=files, traits=dict(agent.game.traits))
    return agent


def _total(wanted: Config, given: Mapping[str, Any], agent: Agent) -> int:
    """With no steps asked for, keep the run's total, unless it began with fewer than would be chosen."""
    if wanted.steps is not None:
        return wanted.steps
    usual = 0 if given["steps"] is None else usual_steps(given["learner"], agent.config, agent.game)
    return max(agent.config.total_steps, usual)


def _compared(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in _FREE}


def _leaves(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _at(table: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        table = table.get(key, _ABSENT) if isinstance(table, Mapping) else _ABSENT
    return table


def _contradictions(asked: dict[str, Any], saved: dict[str, Any]) -> Iterator[str]:
    """Describe each setting in `asked` that differs in `saved`, which also holds the defaults."""
    for path, value in _leaves(asked):
        found = _at(saved, path)
        if path == ("gate", "order") and isinstance(value, list) and isinstance(found, list):
            value = [*value, *(name for name in found if name not in value)]
        if (
            path[0] == "modules"
            and path[2:] == ("from",)
            and isinstance(found, str)
            and not os.path.exists(found)
        ):
            continue  # The run has its own copy, and the project may have moved.
        if found is _ABSENT and path[0] == "modules" and path[1:] and path[1] not in saved["modules"]:
            yield f"no module {path[1]}"
        elif path == ("wrappers",):
            yield from [_difference("wrappers", found, value)] * (not _same(found, value))
        elif found != value and not (value == {} and isinstance(found, Mapping)):
            yield _difference(".".join(path), found, value)


def _other_values(wanted: Config, saved: Config) -> Iterator[str]:
    """Describe a change in the top-level `values`, if it reaches a module."""
    for name, table in saved.modules.items():
        if wanted.modules.get(name, {}).keys() & {"values", "from"}:
            continue
        if wanted.values and wanted.values != table["values"]:
            yield _difference(f"modules.{name}.values", table["values"], wanted.values)
        elif saved.values and not wanted.values:
            yield _difference("values", saved.values, _ABSENT)


def _omissions(given: dict[str, Any], wanted: Config, agent: Agent) -> Iterator[str]:
    """Describe what the run was given that `wanted` leaves out, unless leaving it out changes nothing."""
    saved, asked = as_given(agent.config), as_given(wanted)
    for name in given["modules"].keys() - wanted.modules.keys():
        yield f"the module {name}, which the config now lacks"
    learner = dict(wanted.learner)
    for key in saved["learner"].keys() & _WORKED_OUT:
        found = {k: v for k, v in saved["learner"][key].items() if k not in given["learner"].get(key, {})}
        learner[key] = found | learner.get(key, {})
    missing = [path for path, _ in _leaves(_compared(given)) if _at(asked, path) is _ABSENT]
    modules = dict(wanted.modules)
    for name, table in wanted.modules.items():
        if table.get("from"):  # What the run was not given came from there.
            taken = {k: v for k, v in saved["modules"][name].items() if k not in given["modules"][name]}
            modules[name] = taken | table
    if missing or len(wanted.modules) > 1:
        first = replace(wanted, learner=learner, modules=modules, places=agent.config.places)
        resolved = as_given(type(agent)(as_chosen(first, given, agent.config), agent.game, agent.seed).config)
        for path in [*missing, ("gate", "order")]:
            if _at(resolved, path) != _at(saved, path):
                yield f"{'.'.join(path)} = {_at(saved, path)!r}, which the config now lacks"


def _option_differences(asked: dict[str, Any], given: dict[str, Any], agent: Agent) -> Iterator[str]:
    saved, game = agent.config.options, agent.game
    absolute = anchored(asked, {text: os.path.abspath(text) for text in relative_paths(asked)})
    for key in {**saved, **asked}:
        old, new = saved.get(key, _ABSENT), asked.get(key, _ABSENT)
        if key in game.embedded and new is not _ABSENT:
            if isinstance(new, str) and not os.path.exists(os.path.expanduser(new)):
                yield from [_difference(f"options.{key}", old, new)] * (new != old)
            elif game.embed:
                yield from _changed_files(key, game.embedded[key], game.embed(asked)[key])
        elif not (_same(old, absolute.get(key, _ABSENT)) or _same(old, new)):
            moved = _same(given.get(key, _ABSENT), new) and _same(absolute.get(key, _ABSENT), new)
            yield from [_difference(f"options.{key}", old, new)] * (not moved or new is _ABSENT)


def _changed_files(key: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    changes = [f"{name} is gone" for name in old if name not in new]
    changes += [f"{name} is new" for name in new if name not in old]
    changes += [
        f"{name} has changed" for name in old if _lines(new.get(name, old[name])) != _lines(old[name])
    ]
    if changes:
        yield f"other files for options.{key}: {', '.join(changes[:6])}{', ...' * (len(changes) > 6)}"


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def _same(first: Any, second: Any) -> bool:
    if first is _ABSENT or second is _ABSENT:
        return first is second
    try:
        return literals.encode(first) == literals.encode(second)
    except TypeError:
        return bool(np.all(first == second))


def _difference(key: str, saved: Any, asked: Any) -> str:
    if asked is _ABSENT:
        return f"{key} = {saved!r:.200}, which the config now lacks"
    return f"no {key}" if saved is _ABSENT else f"{key} = {saved!r:.200}, not {asked!r:.200}"

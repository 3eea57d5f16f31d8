"""Opening a saved run as an agent."""

import sys
from importlib.machinery import PathFinder
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from modrl.agent import Agent
from modrl.catalog import make_agent
from modrl.errors import InputError, inside
from modrl.game import Embedded
from modrl.runs import folder as runs


def load(folder: str | PathLike[str], *, env: Any = None) -> Agent:
    """Open a run. One that was trained with `env=` on an unregistered environment needs it again."""
    folder = Path(folder)
    header, arrays = runs.read(folder)
    saved = header.config
    with inside(folder):
        for name in (saved.game, saved.derive, saved.gate.get("kind")):
            _refuse_stored_code(str(name), folder, saved.source)
        kept = {k: Embedded(v) if isinstance(v, dict) else v for k, v in header.embedded.items()}
        agent = make_agent(replace(saved, options=saved.options | kept), header.seed, env)
        _compare("features", header.features, list(agent.game.all_features))
        buttons = [f"{name} ({button.values} values)" for name, button in agent.game.buttons.items()]
        _compare("buttons", [f"{name} ({values} values)" for name, values in header.buttons.items()], buttons)
    agent.config = replace(agent.config, options=saved.options)
    try:
        agent.restore(arrays)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise runs.damaged(folder, error) from None
    agent.metrics = header.metrics
    agent.homes.add(folder.resolve())
    return agent


def _refuse_stored_code(name: str, folder: Path, source: str) -> None:
    """Refuse a `module:name` that would be imported from inside the run."""
    module = name.partition(":")[0].partition(".")[0]
    if ":" not in name or module in sys.modules:
        return
    places = [*sys.path, *([str(Path(source).parent)] if source.endswith(".toml") else []), "."]
    spec = PathFinder.find_spec(module, [str(Path(place).resolve()) for place in places])
    locations = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    parts = name.partition(":")[0].split(".")[1:]
    candidates = [Path(location).joinpath(*parts) for location in locations if location]
    if any(candidate.resolve().is_relative_to(folder.resolve()) for candidate in candidates):
        raise InputError(
            f"the module {module!r} lies inside the run, and opening a run never executes code stored "
            "in it. If you trust the code, move it out of the run's folder."
        )


def _compare(what: str, saved: list[str], current: list[str]) -> None:
    if saved != current:
        changes = [f"{name} is gone" for name in saved if name not in current]
        changes += [f"{name} is new" for name in current if name not in saved]
        raise InputError(
            f"the game's {what} have changed since this run was saved: "
            f"{', '.join(changes[:6]) or 'their order differs'}. Restore the game, or train anew."
        )

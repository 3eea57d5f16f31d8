"""Taking trained modules from other runs, for a config's `from`. Only those runs' numbers are read.

This happens once, when an agent is first made. Its config then has every setting of such a module, and its
stores have the values, so nothing later needs the other run.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.config.reading import Config
from modrl.errors import InputError, inside, unknown
from modrl.game import BaseGame
from modrl.modules import settings
from modrl.modules.model import Model, store_prefix
from modrl.modules.values.contract import Source
from modrl.modules.values.kinds import find_kind
from modrl.settings import convert
from modrl.storage import folder as storage
from modrl.storage.fit import button_differences, changed
from modrl.storage.header import Header, uses_of

_NEVER_TAKEN = ("from", "module", "frozen")
_FREE = ("weight", "when", "nearest", "within", "reward", "alpha", "gamma", "bootstrap", *_NEVER_TAKEN)
"""The keys on which a module's values do not depend for their meaning."""
_TABLE = settings.Module().values


def resolve(config: Config, game: BaseGame) -> tuple[Config, dict[str, Source]]:
    """Fill in the settings of each module that has `from`, and return what those modules have learned."""
    modules, sources = dict(config.modules), {}
    for name, given in config.modules.items():
        if isinstance(given, Mapping) and given.get("from") is not None:
            where = f"modules.{name}"
            own = convert({key: given[key] for key in _NEVER_TAKEN if key in given}, settings.Module, where)
            folder = Path(os.path.abspath(own.source or ""))
            with inside(f"{where}.from"):
                header, arrays = storage.read(folder)
                with inside(folder):
                    sources[name] = _source(folder, header, arrays, own.module or name, game)
                    _check_buttons(header, config, game)
            modules[name] = _settings(given, sources[name], config, where) | {"from": str(folder)}
    return replace(config, modules=modules), sources


def adopt(model: Model, sources: Mapping[str, Source]) -> None:
    """Give the modules of a model that has learned nothing the values of their sources."""
    for module in model.design.modules:
        if source := sources.get(module.name):
            with inside(f"{module.where}.from: {source.folder}"):
                try:
                    places, entries = model.store_of(module).adopt(module, source)
                    model.make_room()
                    if "legal" in source.arrays and model.design.learner.masks:
                        model.learn_masks(module, places, source.arrays["legal"][entries])
                except InputError:
                    raise
                except (LookupError, TypeError, ValueError) as error:
                    raise storage.damaged(source.folder, error) from None


def _source(
    folder: Path, header: Header, arrays: Mapping[str, np.ndarray], name: str, game: BaseGame
) -> Source:
    config = header.config
    if config.learner.get("kind", "q") != "q":
        raise InputError('this agent is one network, so it has no modules. Name a run of the learner "q".')
    if name not in config.modules:
        raise InputError(f"{unknown('module', name, config.modules)} Name it with the key `module`.")
    tables = {n: {"values": _TABLE} | config.modules[n] for n in config.gate.get("order") or config.modules}
    kind = tables[name]["values"]
    kinds = list(dict.fromkeys([_TABLE, *(table["values"] for table in tables.values())]))
    prefix, alike = store_prefix(kinds.index(kind)), [n for n in tables if tables[n]["values"] == kind]
    own = {n.removeprefix(prefix): array for n, array in arrays.items() if n.startswith(prefix)}
    return Source(
        folder, config, [tables[n] for n in alike], alike.index(name), own, header.uses.features, game
    )


def _check_buttons(header: Header, config: Config, game: BaseGame) -> None:
    changes = button_differences(header.buttons, game)
    changes = changes or list(changed("button", header.uses.buttons, uses_of(game, (), ()).buttons))
    if changes:
        raise InputError(
            f"this game's buttons are not those that the module learned: {'; '.join(changes[:6])}. "
            "Give the game the same buttons, or train the module anew."
        )
    old, new = (one.learner.get("levels", settings.Learner().levels) for one in (header.config, config))
    if old != new and any(button.span for button in game.buttons.values()):
        raise InputError(f"the module learned with {old} levels of each button. Set learner.levels = {old}.")


def _settings(given: Mapping[str, Any], source: Source, config: Config, where: str) -> dict[str, Any]:
    table = {key: value for key, value in source.table.items() if key not in _NEVER_TAKEN}
    if ":" in (kind := table["values"]) and given.get("values") is None:
        raise InputError(
            f"{where}.values: the module's values are {kind!r}, and no code is imported on another run's "
            f'word. Write values = "{kind}" here, with that code beside this config.'
        )
    if ":" in kind and ":" in str(given["values"]):
        table["values"] = given["values"]
    store = find_kind(table["values"], config.places, f"{where}.values")
    with inside(f"{where}.from: {source.folder}"):
        source.require(table.get("state") or [])
        table |= store.carried(source)
    for key, value in given.items():
        if key not in _FREE and table.get(key, value) != value:
            raise InputError(
                f"{where}.{key}: the module learned with {key} = {table[key]!r:.200}, and its values would "
                "mean nothing with another. Remove this key."
            )
    if given.get("frozen"):  # It learns nothing, so the game need not have what it earned.
        table["reward"] = {
            name: weight
            for name, weight in table["reward"].items()
            if source.published(name, source.game.all_signals) in source.game.all_signals
        }
    return table | dict(given)

"""What a config says already. Whatever is malformed in it is left for the learner to refuse."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from modrl.config.reading import Config
from modrl.errors import InputError
from modrl.modules.values.boards import settings as boards
from modrl.modules.values.networks import settings as networks
from modrl.modules.values.tables import settings as tables
from modrl.storage import folder as storage

TABLE, NETWORK, BOARD = "table", "network", "board"

_TUNED_FOR_TABLES = (
    *("alpha", "initial", "online", "replay", "trace", "retries", "retry_steps"),
    *("exploration", "epsilon", "tau"),
)
"""Keys that any kind of values may read, and whose numbers mean another thing to a network."""
_TABLE_KEYS = {*_TUNED_FOR_TABLES, *tables.Learner.__struct_fields__, *tables.Module.__struct_fields__}
_MODULE_KEYS = {NETWORK: networks.Module.__struct_fields__, BOARD: boards.Module.__struct_fields__}


def modules_of(config: Config) -> dict[str, Mapping[str, Any]]:
    return {name: table for name, table in config.modules.items() if isinstance(table, Mapping)}


def state_of(table: Mapping[str, Any]) -> list[str] | None:
    state = table.get("state")
    return list(map(str, state)) if isinstance(state, list | tuple) else None


def table_settings(config: Config, features: Mapping[str, object]) -> Iterator[str]:
    """Yield each key which shows that a config was written for tables."""
    if config.bins:
        yield "bins"
    parts = {"learner": config.learner} | {f"modules.{name}": t for name, t in modules_of(config).items()}
    for where, table in parts.items():
        yield from (f"{where}.{key}" for key in table if key in _TABLE_KEYS)
        if any("/" in name and name not in features for name in state_of(table) or ()):
            yield f"{where}.state"
        if table.get("from") is not None and kind_of(where.removeprefix("modules."), table) == TABLE:
            yield f"{where}.from"


def is_shared(setting: str) -> bool:
    """Return whether other kinds of values also read one of the `table_settings`."""
    return setting.rpartition(".")[2] in _TUNED_FOR_TABLES


def own_setting(module: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return a key of a module that only networks or only boards have, and that kind."""
    return next(((key, kind) for kind, keys in _MODULE_KEYS.items() for key in keys if key in module), None)


def network_setting(learner: Mapping[str, Any]) -> str | None:
    """Return a key of `[learner]` that networks have, and tables lack."""
    return next((key for key in learner if key in networks.Learner.__struct_fields__), None)


def kind_of(name: str, table: Mapping[str, Any]) -> str | None:
    """Return the kind of values that a module names, or that it has in the run which it is taken from."""
    if "values" in table:
        return str(table["values"])
    if table.get("from") is None:
        return None
    with suppress(InputError, LookupError, TypeError, AttributeError):
        source = storage.read(Path(table["from"]), header_only=True)[0].config
        return str(source.modules[table.get("module") or name].get("values", TABLE))
    return TABLE


def kinds_of(config: Config) -> set[str | None]:
    return {kind_of(name, table) for name, table in modules_of(config).items()}


def may_have_tables(config: Config) -> bool:
    """Return whether a config's modules are not all known to be of other kinds."""
    kinds = [table.get("values", TABLE) for table in modules_of(config).values()]
    return config.learner.get("kind", "q") == "q" and (not kinds or TABLE in kinds)


def suits_ppo(config: Config) -> bool:
    """Return whether a config names no learner, and says nothing that only modules could use."""
    if config.modules or config.gate or config.bins or config.values:
        return False
    from modrl.ppo.settings import PPO

    return config.learner.keys() <= set(PPO.__struct_fields__) - {"kind"}

"""The built-in kinds of values, and finding a kind by name."""

from collections.abc import Mapping

from modrl.errors import InputError
from modrl.modules.naming import find_named
from modrl.modules.values.boards.store import Boards
from modrl.modules.values.contract import Studious, Values
from modrl.modules.values.networks.store import Networks
from modrl.modules.values.tables.store import Tables

KINDS: dict[str, type[Values]] = {"table": Tables, "network": Networks, "board": Boards}


def find_kind(name: str | type[Values], places: Mapping[str, str], where: str) -> type[Values]:
    """Return a kind that is built in, installed, named as `module:name` or given, if it is whole."""
    kind = (
        find_named("kind of values", name, KINDS, "values", places, where) if isinstance(name, str) else name
    )
    if not (isinstance(kind, type) and issubclass(kind, Values)):
        raise InputError(f"{where}: {name!r} is not a kind of values. Define it as class NAME(modrl.Values).")
    functions = ["locate", "fill"] + ["update"] * (not issubclass(kind, Studious))
    lacking = [*kind.__abstractmethods__, *(name for name in functions if not hasattr(kind, name))]
    if lacking:
        raise InputError(f"{where}: {name!r} lacks {', '.join(sorted(lacking))}. Define each in its class.")
    return kind

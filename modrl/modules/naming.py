"""From the name of a gate or of a kind of values to the thing itself."""

from collections.abc import Mapping
from typing import Any

from modrl.errors import inside, unknown
from modrl.usercode.loading import import_named
from modrl.usercode.plugins import installed


def find_named(
    what: str, name: str, built_in: Mapping[str, Any], group: str, places: Mapping[str, str], where: str
) -> Any:
    """Return what is built in, installed under `modrl.GROUP` or named as `module:name`, or else None."""
    if name in built_in:
        return built_in[name]
    module, colon, attribute = name.partition(":")
    if not colon and name not in installed(group):
        raise unknown(what, name, [*built_in, *installed(group)], where)
    with inside(where):
        return (
            getattr(import_named(module, places), attribute, None) if colon else installed(group)[name].load()
        )

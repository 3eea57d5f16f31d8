"""The built-in gates, and finding a gate by name."""

from collections.abc import Mapping

from modrl.errors import InputError
from modrl.modules.ballot import Gate
from modrl.modules.gates.competing import ARBI, HIGHEST, W
from modrl.modules.gates.fixed import SUM, TAKEOVER, VOTE
from modrl.modules.gates.priority import PRIORITY
from modrl.modules.naming import find_named

GATES = {
    "priority": PRIORITY,
    "vote": VOTE,
    "takeover": TAKEOVER,
    "sum": SUM,
    "highest": HIGHEST,
    "w": W,
    "arbi": ARBI,
}


def find_gate(kind: str, places: Mapping[str, str]) -> Gate:
    """Return a built-in gate, an installed one, or the one that `module:name` names."""
    gate = find_named("gate", kind, GATES, "gates", places, "gate.kind")
    if not isinstance(gate, Gate):
        raise InputError(f"gate.kind: {kind!r} is not a gate. Define it as NAME = modrl.Gate(decide).")
    return gate

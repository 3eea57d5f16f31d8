"""The built-in gates, and finding a gate by name."""

from modrl.errors import InputError, inside, unknown
from modrl.modules.ballot import Gate
from modrl.modules.gates.competing import ARBI, HIGHEST, W
from modrl.modules.gates.fixed import SUM, TAKEOVER, VOTE
from modrl.modules.gates.priority import PRIORITY
from modrl.usercode.finding import import_named, installed

GATES = {
    "priority": PRIORITY,
    "vote": VOTE,
    "takeover": TAKEOVER,
    "sum": SUM,
    "highest": HIGHEST,
    "w": W,
    "arbi": ARBI,
}


def find_gate(kind: str) -> Gate:
    """Return a built-in gate, an installed one, or the one that `module:name` names."""
    if kind in GATES:
        return GATES[kind]
    module, colon, name = kind.partition(":")
    if not colon and kind not in installed("gates"):
        raise unknown("gate", kind, [*GATES, *installed("gates")], "gate.kind")
    with inside("gate.kind"):
        gate = getattr(import_named(module), name, None) if colon else installed("gates")[kind].load()
        if not isinstance(gate, Gate):
            raise InputError(f"{kind!r} is not a gate. Define it as NAME = modrl.Gate(decide).")
    return gate

"""Games and gates that installed packages offer through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from modrl.usercode.faults import named_packages
from modrl.usercode.sealing import is_sealed


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """List the entry points in the group `modrl.games` or `modrl.gates`."""
    offered = entry_points(group=f"modrl.{kind}")
    entries = [entry for entry in offered if not (entry.dist and is_sealed(str(entry.dist.locate_file(""))))]
    named_packages.update(entry.module.partition(".")[0] for entry in entries)
    return {entry.name: entry for entry in entries}

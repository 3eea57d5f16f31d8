"""`modrl.load`, which seals a run's folder before any library is imported."""

from __future__ import annotations

from modrl.usercode.sealing import Place, seal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modrl.agent import Agent


def load(folder: Place, *, env: object = None) -> Agent:
    """Open a run. One that was trained on an instance which no id rebuilds needs it again, as `env`."""
    seal(folder)
    from modrl.runs.opening import open_run

    return open_run(folder, env)

"""The target that every module learns from."""

from typing import Any

import numpy as np

from modrl.compiled import Record, fused, short_loops
from modrl.modules.ballot import best_value

BEST, GATE, TAKEN, MIX, MEAN = range(5)
BOOTSTRAPS = {"best": BEST, "gate": GATE, "taken": TAKEN, "mix": MIX, "mean": MEAN}
LARGEST = 1e30
"""The size at which a reward or a target counts as infinite."""


@fused
def lambda_return(
    reward: float, gamma: float, ends: int, ahead: float, trace: float, surplus: float
) -> float:
    """Return a step's λ-return, G = r + gamma * (V(s') + trace * (G' - Q(s', a'))), or r if it `ends`.

    `ahead` is V(s'), and `surplus` is G' - Q(s', a'), or 0 where the trace is cut or G' is not known yet.
    """
    return reward if ends else reward + gamma * (ahead + trace * surplus)


@fused
def state_value(ballot: Record, row: Any, bootstrap: int, mix: float, chosen: Any, taken: Any) -> float:
    """Return V(s) from the legal actions' Q-values in a row of the ballot."""
    short_loops()
    if bootstrap == BEST:
        return best_value(ballot, row)
    if bootstrap == GATE:
        return ballot.q[row, chosen]
    if bootstrap == TAKEN:
        return ballot.q[row, taken]
    if bootstrap == MIX:
        return mix * ballot.q[row, chosen] + (np.float32(1) - mix) * best_value(ballot, row)
    total = np.float32(0)
    for i in range(ballot.choices):
        total += ballot.q[row, ballot.choice[i]]
    return total / np.float32(ballot.choices)  # type: ignore[return-value]

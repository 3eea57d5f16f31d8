"""The paper's priority gate. docs/paper.md explains how it reads the paper's "low"."""

import numpy as np

from modrl.compiled import Record, fused, kernel, lowest_bit
from modrl.modules.ballot import Gate, obey


@kernel
def _priority(ballot: Record, settings: Record, rng: Record) -> int:
    """Start from the first module's proposal, and ask each later module in turn."""
    action = obey(ballot, ballot.voter[0])
    for rank in range(1, ballot.count):
        action = _ask(ballot, settings, rank, action)
    return action


@fused
def _ask(ballot: Record, settings: Record, rank: int, action: int) -> int:
    """Let a module set some buttons as it proposed them, if those before it have a low stake in them.

    Their stake is low if the change moves none of their Q-values by more than `margin`, or if what they
    lose, times `hold`, is less than the harm that it spares this module. Harm is a Q-value below zero.
    """
    q, module = ballot.q, ballot.voter[rank]
    proposal, differing = np.int64(ballot.proposal[module]), 0
    for button in range(ballot.buttons):
        differing |= int(ballot.press[action, button] != ballot.press[proposal, button]) << button
    best, taken, most, subset = action, 0, 0.0, -differing & differing
    while subset:
        candidate = _mixed(ballot, action, proposal, subset)  # type: ignore[arg-type]
        if q[module, candidate] > q[module, action] and ballot.legal[candidate]:
            loss = moved = 0.0
            for i in range(rank):
                earlier = ballot.voter[i]
                drop = ballot.weight[earlier] * (q[earlier, action] - q[earlier, candidate])
                loss, moved = loss + max(drop, 0.0), max(moved, abs(drop))
            spared = ballot.weight[module] * (min(q[module, candidate], 0.0) - min(q[module, action], 0.0))
            case = spared if moved <= settings.margin else spared - settings.hold * loss
            allowed = case > 0 or moved <= settings.margin
            if allowed and (case, q[module, candidate]) > (most, q[module, best]):
                best, taken, most = candidate, subset, case
        subset = (subset - differing) & differing
    for button in range(ballot.buttons):
        if taken >> button & 1:
            ballot.owner[button] = module
    return best


@fused
def _mixed(ballot: Record, action: int, proposal: int, buttons: int) -> int:
    """Return `action` with the buttons in a bit mask set as in `proposal`."""
    mixed = action
    while buttons:
        button = lowest_bit(buttons)
        change = np.int64(ballot.press[proposal, button]) - np.int64(ballot.press[action, button])
        mixed += change * ballot.stride[button]
        buttons &= buttons - 1
    return mixed


PRIORITY = Gate(
    _priority,
    settings={"margin": 0.05, "hold": 0.2},
    collecting="mean",
    about="a button passes to a later module when the earlier ones have little at stake",
)

"""Keeping modules and gates to legal actions.

A player links these kernels when it first meets a mask, so that other games do not even compile them.
"""

import numpy as np

from modrl.compiled import Record, helper, kernel, short_loops
from modrl.compiled.links import view
from modrl.compiled.memory import part
from modrl.masks import BY_BUTTON, JOINT, NO_MASK
from modrl.modules.ballot import NOBODY, TALLY


@kernel
def read_mask(model: Record, player: Record, exchange: Record, learning: bool) -> None:
    """Show the ballot the exchange's mask. Training also notes it under each present module's place.

    Training never moves an illegal action's Q-value, so it may well be the largest. Where there is no
    mask to go by, as in `act(observation)`, the actions are those that every module has known to be legal.
    """
    short_loops()
    ballot, met, form = player.ballot, view(model.masks_met, np.uint8), exchange.masked
    was_masked, ballot.masked = ballot.masked, form > 0 or (met[0] != 0 and (learning or form != NO_MASK))
    if not (was_masked or ballot.masked):
        return
    legal, told = part(player.legal, 0, ballot.actions), 0
    for action in range(ballot.actions):
        first, index, allowed = 0, 0, 1
        for button in range(ballot.buttons if form > 0 else 0):
            size = exchange.sizes[button]
            value = np.int64(ballot.press[action, button]) if size > 1 else 0
            allowed &= exchange.mask[first + value] if form == BY_BUTTON else 1
            first, index = first + size, index * size + value
        legal[action] = exchange.mask[index] if form == JOINT else allowed
        told |= legal[action] if form >= 0 else 0
    if learning:
        met[0] = 1
    if not told:  # Or the last step of an episode that was cut has left no action.
        for action in range(ballot.actions):
            legal[action] = 1
    for i in range(player.seen_count if learning or not told else 0):
        module = model.modules[player.seen[i]]
        place = module.first_place + player.words[module.first_word]
        known, ever = part(view(model.known, np.uint8), place * ballot.actions, ballot.actions), 0
        for action in range(ballot.actions):
            ever |= known[action] & legal[action]
        for action in range(ballot.actions):
            if told:
                known[action] |= legal[action]
            elif ever:
                legal[action] &= known[action]
    _admit(ballot, legal)


@helper
def _admit(ballot: Record, legal: np.ndarray) -> None:
    """List the actions that have a flag, or all if none has."""
    short_loops()
    some = 0
    for action in range(ballot.actions):
        some |= legal[action]
    ballot.choices = 0
    for action in range(ballot.actions):
        ballot.legal[action] = allowed = legal[action] != 0 or not some
        ballot.choice[ballot.choices] = action
        ballot.choices += allowed


@kernel
def hide_illegal(ballot: Record, row: int) -> None:
    """Give a row's illegal actions the value of its worst legal one, so that they change neither extreme."""
    short_loops()
    worst = np.float32(np.inf)
    for i in range(ballot.choices):
        worst = min(worst, ballot.q[row, ballot.choice[i]])
    for action in range(ballot.actions):
        if not ballot.legal[action]:
            ballot.q[row, action] = worst


@kernel
def nearest_legal(ballot: Record, action: int) -> int:
    """Return the legal action that changes the fewest buttons, and of those the one that voters value most.

    The buttons that change lose their owners, and no module was obeyed.
    """
    short_loops()
    best, fewest, top = 0, ballot.buttons + 1, 0.0
    for i in range(ballot.choices):
        other, changes, value = ballot.choice[i], 0, 0.0
        for button in range(ballot.buttons):
            changes += ballot.press[other, button] != ballot.press[action, button]
        for rank in range(ballot.count):
            value += ballot.weight[ballot.voter[rank]] * ballot.q[ballot.voter[rank], other]
        if changes < fewest or (changes == fewest and value > top):
            best, fewest, top = other, changes, value
    for button in range(ballot.buttons):
        if ballot.press[best, button] != ballot.press[action, button]:
            ballot.owner[button] = NOBODY
    ballot.winner = NOBODY
    return best


@kernel
def keep_masks(player: Record, masks: np.ndarray, first_lesson: int) -> None:
    """Copy the present mask for the lesson of each module that is present."""
    short_loops()
    actions = player.ballot.actions
    for lesson in range(first_lesson, first_lesson + player.seen_count):
        for action in range(actions):
            masks[lesson * actions + action] = player.legal[action]


@kernel
def replay_mask(ballot: Record, legal: np.ndarray) -> None:
    """Apply an earlier step's mask to the spare row."""
    _admit(ballot, legal)
    hide_illegal(ballot, np.int64(TALLY))  # type: ignore[arg-type]

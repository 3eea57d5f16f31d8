"""The steps that training remembers, for the kinds of values that learn from them in rounds.

The memory is a ring with a row for each decision. Row `count` is written next, at `count % capacity`. The
last state of an episode has a row only if the episode was cut short, since only then does it have a value.
"""

from typing import Any

import numpy as np

from modrl.compiled import Record, fused, kernel, record, short_loops, viewing
from modrl.compiled.links import ARRAY, call, call_python, view
from modrl.compiled.memory import part
from modrl.game import CUT, RUNNING
from modrl.modules.ballot import ROW
from modrl.modules.deciding import ask_gate, enter
from modrl.modules.values import dispatch

NO_STEP = -1
"""The status of a row from which no step is known: the newest, or the last of an episode."""

STEP = record(
    ("action", "u2"),  # The action that was executed.
    ("chosen", "u2"),  # The gate's action, which exploration may have replaced.
    ("status", "i2"),  # The game's, after the step. If it `goes_on`, the next row is the state that followed.
    ("voters", "u1"),  # How many copies voted.
    ("masked", "u1"),
)
MEMORY = record(
    ("steps", ARRAY),
    ("keys", ARRAY),  # A row holds each copy's key where a player holds it, and zeros for an absent copy.
    ("rewards", ARRAY),  # What the step earned each copy.
    ("present", ARRAY),
    ("voters", ARRAY),
    ("legal", ARRAY),  # A bit for each action.
    *((name, "i8") for name in ("capacity", "copies", "words", "mask_bytes", "count")),
    ("open", "i8"),  # Whether the newest row awaits the outcome of its step.
)


@fused
def goes_on(status: int) -> bool:
    """Whether a step with this status leads to a state that has a value."""
    return (status == RUNNING) | (status == CUT)


@fused
def step_at(memory: Record, row: int) -> Record:
    return view(memory.steps, STEP)[np.uint64(row)]


@viewing
def key_at(memory: Record, row: int, module: Record) -> np.ndarray:
    return part(view(memory.keys, np.int64), row * memory.words + module.first_word, module.words)


@fused
def reward_at(memory: Record, row: int, copy: int) -> Any:
    return view(memory.rewards, np.float32)[np.uint64(row * memory.copies + copy)]


@fused
def present_at(memory: Record, row: int, copy: int) -> bool:
    return view(memory.present, np.uint8)[np.uint64(row * memory.copies + copy)] != 0


@fused
def _copy_words(key: np.ndarray, kept: np.ndarray) -> None:
    for i in range(len(key)):
        kept[i] = key[i]


@kernel
def remember(model: Record, player: Record, trainer: Record, status: int, chosen: int, taken: int) -> None:
    """Complete the newest row from the lessons that were just settled, and add one for this decision."""
    memory, ballot = trainer.memory, player.ballot
    if memory.open:
        row = (memory.count - 1) % memory.capacity
        step_at(memory, row).status = status
        rewards = part(view(memory.rewards, np.float32), row * memory.copies, memory.copies)
        for i in range(trainer.pending, trainer.lesson_count):
            rewards[trainer.lessons[i].module] = trainer.lessons[i].reward
    memory.open = status == RUNNING
    if not goes_on(status):
        return
    row = memory.count % memory.capacity
    memory.count += 1
    step = step_at(memory, row)
    step.action, step.chosen, step.status = taken, chosen, NO_STEP
    step.voters, step.masked = ballot.count, ballot.masked
    for copy in range(memory.copies):
        at, module, present = row * memory.copies + copy, model.modules[copy], player.present[copy]
        view(memory.rewards, np.float32)[at], view(memory.present, np.uint8)[at] = 0, present
        view(memory.voters, np.uint8)[at] = ballot.voter[copy] if copy < ballot.count else 0
        key, kept = part(player.words, module.first_word, module.words), key_at(memory, row, module)
        if present and module.ragged:
            _copy_words(part(key, 0, key[1]), kept)
        else:
            for i in range(len(key)):
                kept[i] = key[i] if present else 0
    if ballot.masked:
        flags = part(view(memory.legal, np.uint8), row * memory.mask_bytes, memory.mask_bytes)
        for i in range(len(flags)):
            flags[i] = 0
        for i in range(ballot.choices):
            flags[ballot.choice[i] >> 3] |= 1 << (ballot.choice[i] & 7)


@fused
def recall_mask(player: Record, memory: Record, row: int) -> None:
    """Show the player's ballot the actions that were legal in a remembered state."""
    short_loops()
    ballot, step = player.ballot, step_at(memory, row)
    if step.masked or ballot.masked:
        if not player.read_mask:
            call_python(player.link_masking)
        flags = part(view(memory.legal, np.uint8), row * memory.mask_bytes, memory.mask_bytes)
        for action in range(ballot.actions):
            player.legal[action] = not step.masked or flags[action >> 3] >> (action & 7) & 1
        ballot.masked = 1
        call(player.replay_mask, ballot, part(player.legal, 0, ballot.actions))


@fused
def recall(model: Record, player: Record, memory: Record, row: int, store: int, rng: Record) -> int:
    """Put a remembered state on the player's ballot, with today's values, and return the gate's action.

    The caller has written the Q-values of the modules in `store`.
    """
    short_loops()
    ballot, step = player.ballot, step_at(memory, row)
    recall_mask(player, memory, row)
    ballot.count = step.voters
    for copy in range(memory.copies):
        ballot.voter[copy] = view(memory.voters, np.uint8)[np.uint64(row * memory.copies + copy)]
        if present_at(memory, row, copy):
            module = model.modules[copy]
            key = key_at(memory, row, module)
            if module.store != store:
                dispatch.fill(model.stores, module, key, part(ballot.q, copy * ROW, ROW))
            enter(model, player, copy, key[0], ballot.masked, rng)
    return ask_gate(model, player, ballot.masked, rng, False)

"""From features to an action. Training, scoring, watching and `act` all decide through `decide`."""

from typing import Any

import numpy as np

from modrl.compiled import Record, count_bits, fused, helper, kernel, short_loops
from modrl.compiled.calls import array_at
from modrl.compiled.links import call
from modrl.compiled.memory import matrix, prefetch
from modrl.compiled.vectors import WIDTH, at_least, load, splat, store
from modrl.errors import RunError
from modrl.modules.ballot import MAX_GATED_BUTTONS, NOBODY, ROW, assign_owners, choose
from modrl.modules.storage import slot_at, sparse_row
from modrl.session import advance, begin


@fused
def row_at(brain: Record, row: int) -> int:
    """Return the address of a row's Q-values, which its visit counts follow."""
    return brain.values_at + 8 * brain.width * row


@fused
def _state(brain: Record, table: Record, features: np.ndarray) -> int:
    state = 0
    for i in range(np.int64(table.term_count)):
        term = brain.terms[table.first_term + i]
        value = features[term.feature]
        if term.blocks:
            vector, edge = splat(value), np.int64(term.edges)
            place = count_bits(at_least(vector, load(brain.edges, edge)))
            for block in range(1, np.int64(term.blocks)):
                place += count_bits(at_least(vector, load(brain.edges, edge + WIDTH * block)))
        else:
            steps = (value - term.low) / term.step
            place = int(min(steps, float(term.top))) if steps > 0 else 0
        state += place * term.stride
    return state


@fused
def add_rows(brain: Record, module: Record, rows: np.ndarray, first: Any, into: int) -> None:
    """Write a module's Q-values, the sum of its tables' `rows[first:]`, into a row of the ballot."""
    block = 0
    while block < brain.width:
        total = load(brain.blank, block) + splat(module.initial)
        for i in range(np.int64(module.table_count)):
            total += load(array_at(row_at(brain, rows[first + i]), brain.width, np.float32), block)
        store(brain.ballot.q, into * ROW + block, total)
        block += WIDTH


@fused
def _look(brain: Record, features: np.ndarray, learning: bool) -> None:
    """Find which modules are present, their rows or keys, and which of them vote, nearest objects first."""
    ballot = brain.ballot
    seen = voters = group = 0
    for number in range(ballot.modules):
        module = brain.modules[number]
        group = voters if module.leads else group
        module.present = 0
        if (module.id >= 0 and features[module.id] == 0) or (module.when >= 0 and features[module.when] == 0):
            continue
        module.present, module.identity = 1, features[module.id] if module.id >= 0 else np.float32(0)
        brain.seen[seen] = number
        seen += 1
        for i in range(np.int64(module.table_count)):
            table = brain.tables[module.first_table + i]
            row = table.first + _state(brain, table, features)
            brain.rows[module.first_table + i] = row
            prefetch(array_at(slot_at(brain, row) if table.sparse else row_at(brain, row), 1, np.int64), 0)
        if module.votes and (learning or not module.muted):
            place = voters
            while place > group and (
                features[brain.modules[ballot.voter[place - 1]].distance] > features[module.distance]
            ):
                ballot.voter[place] = ballot.voter[place - 1]
                place -= 1
            ballot.voter[place] = number
            voters = min(voters + 1, group + module.nearest)
    brain.seen_count, ballot.count = seen, voters


@fused
def _find_sparse_rows(brain: Record, learning: bool) -> None:
    """Turn the keys that `_look` left into rows. Doing this apart lets the slots be fetched side by side."""
    for i in range(brain.seen_count):
        module = brain.modules[brain.seen[i]]
        for j in range(np.int64(module.table_count)):
            table = module.first_table + j
            if brain.tables[table].sparse:
                brain.rows[table] = sparse_row(brain, brain.rows[table], learning)
                prefetch(array_at(row_at(brain, brain.rows[table]), 1, np.int64), 0)


@helper
def decide(brain: Record, exchange: Record, rng: Record, learning: bool, explain: bool) -> int:
    """Fill in the ballot for the exchange's features, and return the gate's action.

    Owners are complete only with `explain`, which draws no random numbers.
    """
    short_loops()
    ballot = brain.ballot
    _look(brain, exchange.features, learning)
    if brain.slot_mask > 1:
        _find_sparse_rows(brain, learning)
    for i in range(brain.seen_count):
        number = brain.seen[i]
        module = brain.modules[number]
        add_rows(brain, module, brain.rows, np.int64(module.first_table), number)
        ballot.row[number] = brain.rows[module.first_table]
        if brain.proposals:
            ballot.proposal[number] = choose(ballot, number, rng)
    ballot.winner = NOBODY
    if explain:
        for button in range(MAX_GATED_BUTTONS):
            ballot.owner[button] = NOBODY
    if ballot.count == 0:
        return brain.idle
    if brain.learn:
        memory = array_at(brain.memory_at, brain.used_rows * brain.columns, np.float32)
        action = call(brain.decide, ballot, brain.settings_at, rng, matrix(memory, brain.columns))
    else:
        action = call(brain.decide, ballot, brain.settings_at, rng)
    if not 0 <= action < ballot.actions:
        raise RunError("the gate returned an action that does not exist. Keep it below ballot.actions.")
    if explain:
        assign_owners(ballot, action)
    return action


@fused
def press(brain: Record, exchange: Record, action: int) -> None:
    for button in range(brain.ballot.buttons):
        exchange.buttons[button] = brain.buttons[action, button]


@kernel
def play(brains: np.ndarray, exchanges: np.ndarray, steps: int, until_episode: int) -> None:
    """Play greedily for `steps` steps, or until that episode is next. With 0 steps, only set the buttons."""
    brain, exchange = brains[0], exchanges[0]
    brain.ballot.tau = brain.ballot.epsilon = 0.0
    for _ in range(max(steps, 1)):
        if steps and not exchange.playing:
            if exchange.episode >= until_episode:
                return
            begin(exchange)
        press(brain, exchange, decide(brain, exchange, exchange.player_rng, False, steps == 0))
        if steps:
            advance(exchange, exchange.frame_skip)

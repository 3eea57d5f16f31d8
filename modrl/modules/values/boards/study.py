"""One round of learning: a pass over the newest steps, last step first, so that outcomes reach their causes.

Each step moves Q(s, a) toward its λ-return, less a share of what the action gave away. The trace is never cut
where the agent explored. Every row that is active takes a part of the move in proportion to its pull: once
for all actions, and once more for the action that was taken.
"""

import numpy as np

from modrl.compiled import Record, fused, kernel, record, short_loops, viewing
from modrl.compiled.links import ARRAY, view
from modrl.compiled.memory import part, scratch
from modrl.compiled.vectors import WIDTH, splat, store
from modrl.game import FAILED, RUNNING
from modrl.modules.ballot import MAX_MODULES, ROW
from modrl.modules.memory import NO_STEP, goes_on, key_at, present_at, recall_mask, reward_at, step_at
from modrl.modules.returns import BEST, GATE, LARGEST, TAKEN, lambda_return, state_value
from modrl.modules.values.boards.rows import MAX_ROWS, tags_in
from modrl.modules.values.boards.table import PULL, TABLE, add_up, expect_rows, find_rows, shift_rows
from modrl.rng import below

_EAGER, _ADMITTED = 100_000, 4
"""Beyond so many rows, only one step in so many adds its new ones. Most of those are never met again."""

PUPIL = record(
    ("seat", "i8"),  # Its number on the ballot.
    ("count", "i8"),  # How many rows are active.
    *((name, "f4") for name in ("alpha", "share")),  # The share is its weight over the largest.
    *((name, "f4") for name in ("pull", "error", "target", "ahead", "surplus")),
    *((name, "f8") for name in ("gains", "gained", "losses")),  # Of its rewards so far.
)
STUDY = record(
    ("starts", ARRAY),  # For each module, where its active rows lie.
    ("studied", "i8"),  # The first row of the memory that is yet to be learned.
    ("began", "i8"),  # The row at which the episode began.
    ("lasted", "i8"),  # The steps of the last episode that failed.
    ("timed", "i8"),  # Whether the one before had as many, so that a clock must have ended both.
    ("faulty", "i8"),  # 1 + the module whose values are no longer finite, or 0.
    *((name, "f4") for name in ("rate", "gap", "joint", "failure_cost")),
    ("pupils", PUPIL, (MAX_MODULES,)),
)


@viewing
def _starts(study: Record, number: int) -> np.ndarray:
    return part(view(study.starts, np.uint32), number * MAX_ROWS, study.pupils[number].count)


@fused
def _time_episodes(study: Record, memory: Record) -> None:
    row = study.studied % memory.capacity
    for count in range(study.studied + 1, memory.count):
        status = step_at(memory, row).status
        if status >= FAILED:
            study.timed, study.lasted = count - study.began == study.lasted, count - study.began
        study.began = study.began if status == RUNNING else count
        row = row + 1 if row + 1 < memory.capacity else 0


@fused
def _reward(study: Record, pupil: Record, reward: float, status: int) -> float:
    """Return a step's reward. A module that has only ever gained pays for a failure with two mean gains."""
    pupil.losses += reward < 0
    if reward > 0 and status == RUNNING:
        pupil.gains += 1
        pupil.gained += reward
    if reward == 0 and status >= FAILED and pupil.gains and not (pupil.losses or study.timed):
        return np.float32(-2 * study.failure_cost * pupil.gained / pupil.gains)  # type: ignore[return-value]
    return reward


@fused
def _weigh(study: Record, table: Record, number: int, key: np.ndarray, adding: bool, q: np.ndarray) -> None:
    """Find a module's active rows, and write its Q-values."""
    pupil, tags = study.pupils[number], tags_in(key)
    pupil.count = len(tags)
    find_rows(table, tags, _starts(study, number), adding and table.used + len(tags) <= table.most)
    add_up(table, _starts(study, number), q)
    pupil.pull = q[table.width + PULL]


@kernel
def learn_round(
    stores: np.ndarray, studies: np.ndarray, models: np.ndarray, players: np.ndarray, trainers: np.ndarray
) -> None:
    short_loops()
    study, model, player, trainer = studies[0], models[0], players[0], trainers[0]
    tables, memory, ballot = view(stores[0].tables, TABLE), trainer.memory, player.ballot
    actions, change = ballot.actions, scratch()
    ageing = part(change, len(change) - WIDTH, WIDTH)
    store(ageing, 0, splat(0))
    ageing[WIDTH + PULL], newest = -0.5, memory.count - 1
    study.studied = max(study.studied, memory.count - memory.capacity, 0)
    _time_episodes(study, memory)
    row = later = newest % memory.capacity
    for back in range(memory.count - study.studied):
        step, earlier = step_at(memory, row), (row or memory.capacity) - 1
        known, admits = back > 0 and step.status != NO_STEP, below(trainer.rng, _ADMITTED) == 0
        chosen, taken = np.int64(step.chosen), np.int64(step.action)
        together = shares = np.float32(0)
        for number in range(len(tables)):
            pupil, table = study.pupils[number], tables[number]
            module, q = model.modules[pupil.seat], part(ballot.q, pupil.seat * ROW, ROW)
            if not present_at(memory, row, pupil.seat):
                continue
            adding = known and module.studies != 0 and (admits or table.used < _EAGER)
            _weigh(study, table, number, key_at(memory, row, module), adding, q)
            expect_rows(table, tags_in(key_at(memory, earlier, module)))
            for action in range(actions):
                q[action] += np.float32(table.initial)
            if known:
                reward = _reward(study, pupil, reward_at(memory, row, pupil.seat), step.status)
                ends = not (goes_on(step.status) and present_at(memory, later, pupil.seat))
                pupil.target = lambda_return(
                    reward, module.gamma, ends, pupil.ahead, trainer.carry, pupil.surplus
                )
                pupil.error = pupil.target - q[taken] - study.gap * (q[chosen] - q[taken])
                if not abs(pupil.error) < LARGEST:
                    study.faulty = 1 + number
                    return
                together += pupil.share * pupil.error
                shares += pupil.share * pupil.share

        for number in range(len(tables)):
            pupil, table = study.pupils[number], tables[number]
            module, q = model.modules[pupil.seat], part(ballot.q, pupil.seat * ROW, ROW)
            if not present_at(memory, row, pupil.seat):
                continue
            if known and module.studies and pupil.pull > 0:
                error = pupil.error
                if pupil.share:  # A module that sees what ends another's reward makes up for that one.
                    error += study.joint * (pupil.share * together / shares - error)
                move = study.rate * pupil.alpha * error
                for action in range(table.width):
                    moved = move * np.float32((action < actions) + (action == taken))
                    change[action] = moved / pupil.pull
                    q[action] += moved
                shift_rows(table, _starts(study, number), change, ageing)
                trainer.updates += 1
            # Going by the action that looked best at the time keeps lucky errors out of the targets.
            bootstrap = (
                GATE if module.bootstrap == BEST and step.voters == 1 == module.votes else module.bootstrap
            )
            if bootstrap != GATE and bootstrap != TAKEN:
                recall_mask(player, memory, row)
                for action in range(actions + WIDTH):
                    q[action] = q[action] if action < actions and ballot.legal[action] else -np.inf
            pupil.ahead = state_value(ballot, pupil.seat, bootstrap, trainer.mix, chosen, taken)
            pupil.surplus = pupil.target - pupil.ahead if known else 0
        later, row = row, earlier
    study.studied = max(newest, 0)

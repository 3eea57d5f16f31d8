"""Gates with a fixed rule and no settings."""

import numpy as np

from modrl.compiled import Record, kernel, short_loops
from modrl.compiled.vectors import WIDTH, load, multiply_add, splat, store
from modrl.modules.ballot import ROW, TALLY, Gate, choose, obey
from modrl.rng import below


@kernel
def _takeover(ballot: Record, settings: Record, rng: Record) -> int:
    return obey(ballot, ballot.voter[0])


@kernel
def _sum(ballot: Record, settings: Record, rng: Record) -> int:
    short_loops()
    block = 0
    while block < ballot.actions:
        total = splat(0)
        for i in range(ballot.count):
            module = ballot.voter[i]
            total = multiply_add(splat(ballot.weight[module]), load(ballot.q, module * ROW + block), total)
        store(ballot.q, TALLY * ROW + block, total)
        block += WIDTH
    return choose(ballot, TALLY, rng)


@kernel
def _vote(ballot: Record, settings: Record, rng: Record) -> int:
    action, votes = 0, ballot.q[TALLY]
    for button in range(ballot.buttons):
        for value in range(ballot.values[button]):
            votes[value] = 0
        for i in range(ballot.count):
            module = ballot.voter[i]
            votes[ballot.press[ballot.proposal[module], button]] += ballot.weight[module]
        winner, ties = 0, 1
        for value in range(1, ballot.values[button]):
            if votes[value] > votes[winner]:
                winner, ties = value, 1
            elif votes[value] == votes[winner]:
                ties += 1
                winner = value if below(rng, ties) == 0 else winner
        action += winner * ballot.stride[button]
        for i in range(ballot.count - 1, -1, -1):
            if ballot.press[ballot.proposal[ballot.voter[i]], button] == winner:
                ballot.owner[button] = np.int64(ballot.voter[i])
    return action


TAKEOVER = Gate(_takeover, about="the first module that does not abstain sets every button")
SUM = Gate(
    _sum,
    proposals=False,
    bootstrap="gate",
    collecting="mean",
    about="the action with the largest weighted sum of Q-values",
)
VOTE = Gate(_vote, bootstrap="gate", about="each button takes the value that most modules propose")

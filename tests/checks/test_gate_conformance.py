import numpy as np
import pytest

import modrl
from modrl.modules.gates import GATES


@pytest.mark.parametrize("name", GATES)
def test_every_built_in_gate_passes(name):
    assert modrl.check_gate(GATES[name]) is None


def first(ballot, settings, rng):
    return modrl.obey(ballot, ballot.voter[0])


def too_high(ballot, settings, rng):
    return ballot.actions


def unseeded(ballot, settings, rng):
    return np.random.randint(ballot.actions)


def obeys_the_absent(ballot, settings, rng):
    ballot.owner[0] = 0
    return 0


def reads_the_absent(ballot, settings, rng):
    return ballot.q[0, : ballot.actions].argmax() if ballot.epsilon + ballot.tau == 0 else 0


def scribbles(ballot, settings, rng):
    ballot.q[ballot.voter[0], 0] = -5
    return modrl.obey(ballot, ballot.voter[0])


def lifts_the_mask(ballot, settings, rng):
    ballot.legal[0] = 1
    return modrl.obey(ballot, ballot.voter[0])


def counts_in_settings(ballot, settings, rng):
    settings.count += ballot.epsilon > 0
    return int(settings.count / 7) % ballot.actions


def counts_in_play(ballot, settings, rng, memory):
    memory[ballot.row[ballot.voter[0]], 0] += 1
    return 0


def forgets(ballot, settings, lesson, memory):
    pass


def overreaches(ballot, settings, lesson, memory):
    memory[lesson.row, 1] += 1


def test_a_users_gate_passes():
    assert modrl.check_gate(modrl.Gate(first, settings={"unused": 1}), {"unused": 2}) is None


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (first, r"modrl.Gate\(decide\)"),
        (modrl.Gate(too_high), "below ballot.actions"),
        (modrl.Gate(unseeded), "Take all chance from rng"),
        (modrl.Gate(obeys_the_absent), "a module that does not vote"),
        (modrl.Gate(reads_the_absent), "depends on an abstaining module"),
        (modrl.Gate(first, proposals=False), "proposals=False"),
        (modrl.Gate(scribbles), "wrote to ballot.q"),
        (modrl.Gate(lifts_the_mask), "wrote to ballot.legal"),
        (modrl.Gate(counts_in_settings, settings={"count": 0}), "resumed run took another course"),
        (modrl.Gate(counts_in_play, forgets), "playing changed the saved gate"),
        (modrl.Gate(counts_in_play, overreaches), r"in overreaches(.|\n)*IndexError"),
        (modrl.Gate(counts_in_play, forgets, columns=2), "`columns` must be a function"),
    ],
)
def test_a_broken_gate_is_told_what_to_fix(gate, message):
    with pytest.raises(modrl.InputError, match=f"the gate fails its check: (.|\n)*{message}"):
        modrl.check_gate(gate)

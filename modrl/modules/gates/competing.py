"""Gates that obey one module at a time, chosen by its values or by what the gate has learned."""

import numpy as np

from modrl.compiled import Record, fused, kernel
from modrl.modules.ballot import NOBODY, Gate, best_value, obey
from modrl.rng import below, uniform


@kernel
def _highest(ballot: Record, settings: Record, rng: Record) -> int:
    winner, top = ballot.voter[0], -np.inf
    for i in range(ballot.count):
        module = ballot.voter[i]
        value = ballot.weight[module] * best_value(ballot, module)
        if value > top:
            winner, top = module, value
    return obey(ballot, winner)


@kernel
def _w(ballot: Record, settings: Record, rng: Record, memory: np.ndarray) -> int:
    winner, top = ballot.voter[0], -np.inf
    for i in range(ballot.count):
        module = ballot.voter[i]
        stake = ballot.weight[module] * memory[ballot.row[module], 0]
        if stake > top:
            winner, top = module, stake
    return obey(ballot, _explore(ballot, winner, settings.explore, rng))


@kernel
def _learn_w(ballot: Record, settings: Record, lesson: Record, memory: np.ndarray) -> None:
    """Move an overruled module's W(s) toward what it lost: Q(s, its proposal) - (r + gamma * max Q(s'))."""
    if lesson.winner != NOBODY and lesson.winner != lesson.module:
        ahead = 0.0 if lesson.ends else ballot.gamma[lesson.module] * best_value(ballot, lesson.module)
        _approach(memory, lesson.row, 0, lesson.promised - lesson.reward - ahead, settings.rate)


@kernel
def _arbi(ballot: Record, settings: Record, rng: Record, memory: np.ndarray) -> int:
    return obey(ballot, _explore(ballot, _favourite(ballot, memory), settings.explore, rng))


@kernel
def _learn_arbi(ballot: Record, settings: Record, lesson: Record, memory: np.ndarray) -> None:
    """Q-learning in which the arbiter's actions are the modules. Its own column stands for obeying nobody."""
    arbiter = ballot.arbiter
    if lesson.module == arbiter:
        ahead = 0.0 if lesson.ends else memory[ballot.row[arbiter], _favourite(ballot, memory)]
        column = arbiter if lesson.winner == NOBODY else lesson.winner
        _approach(memory, lesson.row, column, lesson.reward + ballot.gamma[arbiter] * ahead, settings.rate)


@fused
def _favourite(ballot: Record, memory: np.ndarray) -> int:
    """Return the voter that the arbiter values most, or the arbiter itself if all abstain."""
    winner, top = ballot.arbiter, -np.inf
    for i in range(ballot.count):
        module = np.int64(ballot.voter[i])
        if memory[ballot.row[ballot.arbiter], module] > top:
            winner, top = module, memory[ballot.row[ballot.arbiter], module]
    return winner


@fused
def _explore(ballot: Record, winner: int, chance: float, rng: Record) -> int:
    """While the learner explores, give a random voter its turn now and then."""
    if (ballot.epsilon > 0 or ballot.tau > 0) and uniform(rng) < chance:
        return ballot.voter[below(rng, ballot.count)]
    return winner


@fused
def _approach(memory: np.ndarray, row: int, column: int, target: float, rate: float) -> None:
    memory[row, column] += min(rate, 1.0) * (target - memory[row, column])


HIGHEST = Gate(_highest, about="the module with the highest Q-value sets every button")
W = Gate(
    _w,
    _learn_w,
    settings={"rate": 0.2, "explore": 0.1},
    about="W-learning: the module that has learned it loses most when overruled",
)
ARBI = Gate(
    _arbi,
    _learn_arbi,
    settings={"rate": 0.05, "explore": 0.1},
    columns=lambda modules: modules,
    arbiter=True,
    about="Arbi-Q: an arbiter with its own reward learns which module to obey",
)

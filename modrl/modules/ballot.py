"""The gate contract: what a gate is shown, and helpers for writing one. docs/gates.md has an example."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from modrl.compiled import Record, count_bits, fused, helper, lowest_bit, record, short_loops
from modrl.compiled.vectors import WIDTH, at_least, exp, largest, load, maximum, running_total, splat, store
from modrl.modules.settings import Bootstrap
from modrl.rng import below, uniform

MAX_MODULES = 128
MAX_ACTIONS = 4096
MAX_GATED_BUTTONS = 16
NOBODY = -1
TALLY = MAX_MODULES
"""A spare row of `ballot.q`, in which a gate may add up scores."""
ROW = MAX_ACTIONS + 2 * WIDTH
"""The length of a row of `ballot.q`. The extra keeps rows from competing for the same cache sets."""


# Modules are numbered in the gate's order. One that repeats over objects has a number for each slot.
# Actions are numbered with the first button as the lowest digit.
BALLOT = record(
    ("q", "f4", (MAX_MODULES + 1, ROW)),  # q[module, action], and hugely negative beyond the last action.
    ("odds", "f4", (ROW,)),
    ("actions", "i8"),
    ("buttons", "i8"),
    ("modules", "i8"),
    ("count", "i8"),  # How many modules vote in this step. A gate is asked only if some do.
    ("tau", "f8"),  # The softmax temperature, or 0 when choices are greedy.
    ("epsilon", "f8"),  # The chance of a random action; 0 outside training.
    ("arbiter", "i8"),  # The number of the gate's own module, which never votes, or NOBODY.
    ("winner", "i8"),  # Set by `obey`.
    ("masked", "i8"),  # While this is 0, every action is legal.
    ("choices", "i8"),  # How many actions are legal. There is at least one.
    ("owner", "i8", (MAX_GATED_BUTTONS,)),  # For the gate to set; see `Gate`.
    ("values", "i8", (MAX_GATED_BUTTONS,)),  # How many values each button has.
    ("stride", "i8", (MAX_GATED_BUTTONS,)),  # What raising a button by one adds to the action's number.
    ("voter", "u4", (MAX_MODULES,)),  # voter[:count] are the modules that vote, highest priority first.
    ("proposal", "u4", (MAX_MODULES,)),
    ("weight", "f4", (MAX_MODULES,)),
    ("gamma", "f4", (MAX_MODULES,)),
    ("row", "i8", (MAX_MODULES,)),  # The place of each module's present state in the gate's memory.
    ("press", "u2", (MAX_ACTIONS, MAX_GATED_BUTTONS)),  # press[action, button] is that button's value.
    ("choice", "i8", (MAX_ACTIONS,)),  # choice[:choices] are the legal actions, in rising order.
    ("legal", "f4", (ROW,)),  # 1 or 0 for each action. An illegal one's q is that of the worst legal one.
)

# What one module did in one step, and what came of it.
LESSON = record(
    ("module", "u4"),
    ("action", "u4"),  # The action that was executed.
    ("chosen", "u4"),  # The gate's action, which epsilon may have replaced.
    ("winner", "i4"),  # The module that was obeyed, or NOBODY.
    ("ends", "i4"),  # Whether the module's episode ended, so that it has no next state.
    ("identity", "f4"),  # The id of its object.
    ("promised", "f4"),  # The Q-value of its proposal; set only under a gate that learns.
    ("reward", "f4"),
    ("row", "i8"),  # `ballot.row[module]` at the time.
)


@dataclass(frozen=True)
class Gate:
    """A rule that turns a ballot into one action.

    `decide(ballot, settings, rng)` returns the action's number. It may set `ballot.owner[button]`;
    a button left with none goes to the module that would lose most if it were flipped. `settings` is a
    record of the numbers in `Gate.settings`, which a config's `[gate]` can change. Proposals are
    always legal, and an illegal action that `decide` returns gives way to the nearest legal one.

    A gate that learns also has `learn(ballot, settings, lesson, memory)`, called after each step for each
    module that was present, and its `decide` takes `memory` last. `memory[row, column]` is a float32 array
    with a row for each state of each module, starts at zero, and is saved with the run.
    """

    decide: Callable[..., int]
    learn: Callable[..., None] | None = None
    settings: Mapping[str, float] = field(default_factory=dict)
    columns: Callable[[int], int] = lambda modules: 1
    """The width of `memory`, given the number of modules."""
    proposals: bool = True
    """Whether `decide` reads `ballot.proposal`. If not, time is saved by drawing none."""
    arbiter: bool = False
    """Whether the gate has a module of its own, which sees `gate.state` and earns `gate.reward`."""
    about: str = ""
    bootstrap: Bootstrap = "best"
    """The default of `learner.bootstrap` when several modules vote. A module that counts on its own best
    action next, which the others may never allow, can hold the agent still for ever."""
    collecting: Bootstrap | None = None
    """The default for a module that repeats over objects and only gains from them, if it differs."""


@fused
def best_value(ballot: Record, module: int) -> float:
    """Return the largest value in a row of `ballot.q`."""
    short_loops()
    start, block = module * ROW, WIDTH
    top = load(ballot.q, start)
    while block < ballot.actions:
        top = maximum(top, load(ballot.q, start + block))
        block += WIDTH
    return largest(top)


@fused
def choose(ballot: Record, module: int, rng: Record) -> int:
    """Pick a legal action from a row of `ballot.q`: by softmax, or else the best, with ties at random."""
    short_loops()
    start, top = module * ROW, splat(best_value(ballot, module))
    if ballot.tau > 0:
        scale, total, block = splat(1 / ballot.tau), np.float32(0), 0
        while block < ballot.actions:
            odds = running_total(
                exp((load(ballot.q, start + block) - top) * scale) * load(ballot.legal, block)
            )
            store(ballot.odds, block, odds + splat(total))
            block += WIDTH
            total = ballot.odds[block - 1]
        draw, action, block = splat(uniform(rng) * total), 0, 0
        while block < ballot.actions:
            action += count_bits(at_least(draw, load(ballot.odds, block)))
            block += WIDTH
        action = min(action, ballot.actions - 1)
        return action if ballot.legal[action] else _any_best(ballot, module, rng, 0)
    ties, action, block = 0, 0, 0
    while block < ballot.actions:
        mask = at_least(load(ballot.q, start + block), top)
        ties += count_bits(mask)
        action = block + lowest_bit(mask) if mask else action
        block += WIDTH
    return action if ties <= 1 else _any_best(ballot, module, rng, ties)


@helper
def _any_best(ballot: Record, module: int, rng: Record, ties: int) -> int:
    """Draw one of the best legal actions. With no mask, there are `ties` of them."""
    short_loops()
    top = best_value(ballot, module)
    if ballot.masked:
        ties = 0
        for i in range(ballot.choices):
            ties += int(ballot.q[module, ballot.choice[i]] >= top)
    left, i = below(rng, ties), -1
    while left >= 0 and i + 1 < ballot.choices:
        i += 1
        left -= int(ballot.q[module, ballot.choice[i]] >= top)
    return ballot.choice[i]


@fused
def obey(ballot: Record, module: int) -> int:
    """Give every button to one module, and return its proposal."""
    ballot.winner = module
    for button in range(MAX_GATED_BUTTONS):
        ballot.owner[button] = module
    return np.int64(ballot.proposal[module])  # type: ignore[return-value]


@helper
def assign_owners(ballot: Record, action: int) -> None:
    """Give each button that has no owner to the voter that would lose most from its worst other value."""
    short_loops()
    for button in range(ballot.buttons):
        if ballot.owner[button] != NOBODY:
            continue
        stride, held, most = ballot.stride[button], np.int64(ballot.press[action, button]), -np.inf
        ballot.owner[button] = ballot.voter[0]
        for i in range(ballot.count):
            module = ballot.voter[i]
            for value in range(ballot.values[button]):
                other = action + (value - held) * stride
                loss = ballot.weight[module] * (ballot.q[module, action] - ballot.q[module, other])
                if value != held and loss > most and ballot.legal[other]:
                    ballot.owner[button], most = module, loss

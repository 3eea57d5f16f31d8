"""A design laid out as one record, so that kernels reach all of it from a single pointer."""

from collections.abc import Sequence

import numpy as np

from modrl.compiled import Record, record
from modrl.compiled.vectors import WIDTH, padded
from modrl.errors import InputError
from modrl.modules.ballot import BALLOT, LESSON, MAX_ACTIONS, MAX_GATED_BUTTONS, MAX_MODULES, NOBODY, ROW
from modrl.modules.design import MAX_TABLES, Design, Module, Table
from modrl.modules.settings import Schedule
from modrl.rng import RNG

BEST, GATE, TAKEN, MIX, MEAN = range(5)
_BOOTSTRAPS = {"best": BEST, "gate": GATE, "taken": TAKEN, "mix": MIX, "mean": MEAN}

UNSEEN = 0
"""The row of zeros that stands for any state that a sparse table has never met."""
TRAIL_LESSONS = 2**14
TRAIL_ROWS = 2**17
_ROOM = {"terms": 2**15, "edges": 2**18, "rewards": 2**13}

# With no blocks, the bin is (value - low) / step, held to 0..top. Otherwise it is counted among the edges.
TERM = record(
    ("feature", "u4"),
    ("edges", "u4"),
    ("blocks", "u4"),
    ("top", "u4"),
    ("low", "f8"),
    ("step", "f8"),
    ("stride", "i8"),
)
# `first` is the table's first row if it is dense, and its first key if it is sparse.
TABLE = record(("first", "i8"), ("first_term", "u4"), ("term_count", "u4"), ("sparse", "i8"))
REWARD = record(("signal", "u4"), ("weight", "f8"))
MODULE = record(
    ("when", "i4"),  # Indices of features, or -1.
    ("id", "i4"),
    ("distance", "i4"),
    ("present", "i4"),  # Whether it sees and learns in this step.
    ("identity", "f4"),
    ("votes", "i4"),  # 0 for the arbiter, and for a module with no weight.
    ("muted", "i4"),
    ("leads", "i4"),  # Whether it is the first copy of its module.
    ("nearest", "i4"),
    ("bootstrap", "i4"),
    *((name, "u4") for name in ("first_table", "table_count", "first_reward", "reward_count")),
    *((name, "f4") for name in ("alpha", "gamma", "initial", "share")),
    ("ahead", "f4"),  # The value of its next state, while a lesson is learned.
)
SCHEDULE = record(("start", "f8"), ("end", "f8"), ("steps", "f8"), ("geometric", "i8"))
COUNTERS = ["steps", "updates", "sampled", "split", "tries", "retry_before"]
BRAIN = record(
    ("ballot", BALLOT),
    *((name, "i8") for name in COUNTERS),
    *((name, "i8") for name in ("decide", "learn", "settings_at", "proposals", "idle", "columns")),
    *((name, "i8") for name in ("values_at", "memory_at", "keys_at", "slots_at", "slot_mask")),
    *((name, "i8") for name in ("width", "dense_rows", "used_rows", "room", "table_count")),
    *((name, "i8") for name in ("online", "replay", "retries", "retry_steps", "seen_count")),
    # Lessons from `pending` on await the outcome of the last step.
    *((name, "i8") for name in ("lesson_count", "row_count", "pending", "pending_row")),
    *((name, "f4") for name in ("decay", "alpha_min", "mix", "carry")),
    ("epsilon", SCHEDULE),
    ("tau", SCHEDULE),
    ("rng", RNG),
    ("seen", "u4", (MAX_MODULES,)),  # seen[:seen_count] are the modules that are present.
    ("blank", "f4", (ROW,)),  # Zero for each action, and hugely negative beyond.
    ("modules", MODULE, (MAX_MODULES,)),
    ("tables", TABLE, (MAX_MODULES * MAX_TABLES,)),
    ("rows", "i8", (MAX_MODULES * MAX_TABLES,)),  # Each table's row for the present state.
    ("terms", TERM, (_ROOM["terms"],)),
    ("edges", "f4", (_ROOM["edges"],)),
    ("rewards", REWARD, (_ROOM["rewards"],)),
    (
        "buttons",
        "i8",
        (MAX_ACTIONS, MAX_GATED_BUTTONS),
    ),  # What each action writes into an exchange's buttons.
    ("lessons", LESSON, (TRAIL_LESSONS,)),
    ("trail", "i8", (TRAIL_ROWS,)),  # The rows of each lesson's tables, one lesson after another.
)


def build(design: Design, bases: dict[str, list[int]]) -> np.ndarray:
    """Return an array of one brain, whose tables start at `bases[module][table]`."""
    brains = np.zeros(1, BRAIN)
    brain, learner = brains[0], design.learner
    _lay_out_actions(brain, design)
    packer = _Packer(brain, design)
    for number, (module, slot) in enumerate(design.copies):
        packer.add(number, module, slot, bases[module.name])
    brain.ballot.modules, brain.table_count = len(design.copies), packer.used["tables"]
    brain.ballot.arbiter = len(design.copies) - 1 if design.gate.arbiter else NOBODY
    brain.proposals, brain.idle = design.gate.proposals, design.idle
    for key in ("online", "replay", "retries", "retry_steps", "alpha_min", "mix"):
        brain[key] = getattr(learner, key)
    brain.carry = learner.trace
    brain.decay = min(1 / learner.alpha_halving, 1e9) if learner.alpha_halving else 0
    key = "tau" if learner.exploration == "softmax" else "epsilon"
    value = getattr(learner, key)
    schedule = value if isinstance(value, Schedule) else Schedule(start=value, end=value, steps=1)
    brain.epsilon.steps = brain.tau.steps = 1
    brain[key] = (schedule.start, schedule.end, schedule.steps, schedule.shape == "geometric")
    return brains


def _lay_out_actions(brain: Record, design: Design) -> None:
    ballot, sizes, actions = brain.ballot, design.sizes, design.actions
    ballot.actions, ballot.buttons, brain.width = actions, len(sizes), padded(actions)
    ballot["values"][: len(sizes)] = sizes
    ballot.stride[: len(sizes)] = np.cumprod([1, *sizes[:-1]])
    brain.blank[actions : padded(actions)] = -np.inf
    presses = np.unravel_index(np.arange(actions), sizes, order="F")
    for i, ((name, button), values) in enumerate(zip(design.game.buttons.items(), presses, strict=True)):
        ballot.press[:actions, i] = brain.buttons[:actions, i] = values
        if button.span:
            if not np.isfinite(button.span).all():
                raise InputError(
                    f"the button {name} has no bounds to split into levels. Use the learner ppo."
                )
            brain.buttons[:actions, i] = np.linspace(*button.span, sizes[i])[values].view(np.int64)


class _Packer:
    """Appends modules to the brain's flat arrays."""

    def __init__(self, brain: Record, design: Design) -> None:
        self.brain = brain
        self.features = {name: i for i, name in enumerate(design.game.all_features)}
        self.signals = {name: i for i, name in enumerate(design.game.all_signals)}
        self.used = dict.fromkeys([*_ROOM, "tables"], 0)
        self.edges: dict[Sequence[float], int] = {}

    def append(self, array: str, items: Sequence) -> int:
        first = self.used[array]
        self.used[array] += len(items)
        if self.used[array] > len(self.brain[array]):
            what = {"terms": "features in tables", "edges": "bin edges", "rewards": "reward weights"}[array]
            raise InputError(f"modules: there are over {_ROOM[array]:,} {what} in all. Use fewer.")
        if len(items):
            self.brain[array][first : self.used[array]] = items
        return first

    def add(self, number: int, module: Module, slot: int | None, bases: list[int]) -> None:
        entry, ballot, settings = self.brain.modules[number], self.brain.ballot, module.settings

        def feature(name: str | None) -> int:
            return -1 if name is None else self.features[module.published(name, slot, self.features)]

        entry.when = feature(settings.when)
        entry.id = feature(settings.each and f"{settings.each}_id")
        entry.distance = feature(settings.each and f"{settings.each}_distance")
        entry.votes, entry.leads = np.float32(settings.weight) > 0, not slot
        entry.nearest = min(settings.nearest or MAX_MODULES, MAX_MODULES)
        entry.bootstrap = _BOOTSTRAPS[settings.bootstrap or "best"]
        entry.alpha, entry.gamma, entry.initial = settings.alpha, settings.gamma, settings.initial
        entry.share = 1 / len(module.tables)
        ballot.weight[number], ballot.gamma[number] = settings.weight, settings.gamma
        rewards = [(self.signals[name], weight) for name, weight in module.reward_terms(slot, self.signals)]
        entry.first_reward, entry.reward_count = self.append("rewards", rewards), len(rewards)
        tables = []
        for table, base in zip(module.tables, bases, strict=True):
            terms = self.terms(table, [feature(axis.name) for axis in table.axes])
            tables.append((base, self.append("terms", terms), len(terms), not table.dense))
        entry.first_table, entry.table_count = self.append("tables", tables), len(tables)

    def terms(self, table: Table, features: list[int]) -> list[tuple]:
        terms, stride = [], table.states
        for axis, feature in zip(table.axes, features, strict=True):
            edges, stride = axis.edges, stride // axis.bins
            if isinstance(edges, range) and len(edges) > 2 * WIDTH:
                terms.append((feature, 0, 0, len(edges), edges.start - edges.step, edges.step, stride))
            elif edges:
                if edges not in self.edges:
                    # No value is at or above NaN, so the padding never counts.
                    filled = [*edges, *[np.nan] * (padded(len(edges)) - len(edges))]
                    self.edges[edges] = self.append("edges", filled)
                terms.append(
                    (feature, self.edges[edges], padded(len(edges)) // WIDTH, len(edges), 0, 1, stride)
                )
        return terms

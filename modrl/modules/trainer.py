"""What training needs beside the model: its counters, its generator, and the trail of lessons."""

from collections.abc import Mapping

import numpy as np

from modrl.compiled import new_record, record
from modrl.compiled.links import ARRAY, LINK, Bound, Owner
from modrl.modules.ballot import LESSON, MAX_MODULES
from modrl.modules.memory import MEMORY, remember
from modrl.modules.model import MODEL, Model
from modrl.modules.player import PLAYER
from modrl.modules.remembered import Remembered
from modrl.modules.settings import Schedule
from modrl.rng import RNG, reseed

TRAIL_LESSONS = 2**14
TRAIL_WORDS = 2**17
_AGENT_STREAM = 1 << 33
_SAVED = ["steps", "updates", "sampled", "split", "tries", "retry_before", "pending"]
_HOLDING = ["held", "held_action"]
_LESSON_FIELDS = [name for name in LESSON.names or () if name != "row"]

SCHEDULE = record(("start", "f8"), ("end", "f8"), ("steps", "f8"), ("geometric", "i8"))
OUTLOOK = record(("ahead", "f4"), ("surplus", "f4"))  # What follows a module's lesson; see `lambda_return`.
TRAINER = record(
    *((name, "i8") for name in _SAVED),  # Lessons from `pending` on await the outcome of the last step.
    *((name, "i8") for name in ("lesson_count", "word_count", "pending_word")),
    *((name, "i8") for name in ("online", "replay", "retries", "retry_steps")),
    *((name, "i8") for name in ("hold", *_HOLDING)),  # `held` more steps will take `held_action`.
    ("hold_odds", "f8"),  # The sum of 1 / n**2, up to `hold`.
    ("remember", LINK),
    ("memory", MEMORY),
    ("faulty", "i8"),  # The module whose reward or target was not finite.
    ("mix", "f4"),
    ("carry", "f4"),  # The setting `trace`.
    ("epsilon", SCHEDULE),
    ("tau", SCHEDULE),
    ("rng", RNG),
    ("masks", ARRAY),
    ("outlooks", OUTLOOK, (MAX_MODULES,)),
    ("lessons", LESSON, (TRAIL_LESSONS,)),
    ("trail", "i8", (TRAIL_WORDS,)),  # The key of each lesson, one after another.
)


class Trainer:
    """One TRAINER record."""

    def __init__(self, model: Model, seed: int) -> None:
        self.model, self.records = model, np.zeros(1, TRAINER)
        self.record = trainer = self.records[0]
        learner, self._owner = model.design.learner, Owner()
        self.masks = np.zeros((TRAIL_LESSONS * learner.replay, model.design.actions), np.uint8)
        """For replay, the actions that were legal in each lesson's state. With no flag set, all were."""
        self._owner.link(trainer, "masks", self.masks)
        for key in ("online", "replay", "retries", "retry_steps", "mix", "hold"):
            trainer[key] = getattr(learner, key)
        trainer.hold_odds = sum(1 / n**2 for n in range(1, learner.hold + 1))
        self._counters = _SAVED + _HOLDING * (learner.hold > 1)
        self.memory = Remembered(model, trainer.memory) if model.studious else None
        trainer.carry = learner.trace
        key = "tau" if learner.exploration == "softmax" else "epsilon"
        value = getattr(learner, key)
        schedule = value if isinstance(value, Schedule) else Schedule(start=value, end=value, steps=1)
        trainer.epsilon.steps = trainer.tau.steps = 1
        trainer[key] = (schedule.start, schedule.end, schedule.steps, schedule.shape == "geometric")
        reseed(trainer.rng, _AGENT_STREAM, seed, 0)

    def link_memory(self) -> None:
        """Have the loop remember its steps. Only an agent that trains needs this compiled."""
        arguments = new_record(MODEL), new_record(PLAYER), self.record, 0, 0, 0
        self._owner.link(self.record, "remember", Bound(remember, *arguments))

    def drop_trail(self) -> None:
        trainer = self.record
        trainer.memory.open = 0
        trainer.lesson_count = trainer.word_count = trainer.pending = trainer.pending_word = 0

    def save(self) -> dict[str, np.ndarray]:
        """Return the state of training, with the model's arrays."""
        trainer = self.record
        lessons = trainer.lessons[: trainer.lesson_count]
        keys, copies, remembered = trainer.trail[: trainer.word_count], lessons["module"], {}
        if self.memory:
            remembered, (lent, lenders) = self.memory.save(), self.memory.lent()
            keys, copies = np.append(keys, self.memory.keys[lent]), np.append(copies, lenders)
        return {
            **self.model.save(keys, copies),
            **remembered,
            **{name: np.array(trainer[name]) for name in self._counters},
            "rng": np.array(trainer.rng.item(), np.uint64),
            **{f"lesson/{name}": lessons[name].copy() for name in _LESSON_FIELDS},
            **({"lesson/legal": self.masks[: len(lessons)].copy()} if self.model.masks_met[0] else {}),
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        trainer, design = self.record, self.model.design
        for name in self._counters:
            trainer[name] = arrays[name]
        trainer.rng = tuple(arrays["rng"])
        lessons = trainer.lessons[: len(arrays["lesson/module"])]
        for name in _LESSON_FIELDS:
            lessons[name] = arrays[f"lesson/{name}"]
        words = self.model.modules["kept"][lessons["module"]].astype(np.int64)
        if not (
            0 <= trainer.pending <= len(lessons) <= min(TRAIL_LESSONS, trainer.pending + MAX_MODULES)
            and words.sum() <= TRAIL_WORDS
            and 0 <= trainer.held_action < design.actions
            and np.all(np.maximum(lessons["action"], lessons["chosen"]) < design.actions)
            and np.all((lessons["winner"] >= -1) & (lessons["winner"] < len(design.copies)))
        ):
            raise ValueError("the unfinished episode does not fit the modules")
        if self.memory:
            self.memory.restore(arrays)
            lent, lenders = self.memory.lent()
            keys = self.model.restore(arrays, np.append(lessons["module"], lenders))
            self.memory.keys[lent] = keys[words.sum() :]
            self.memory.check_keys()
        else:
            keys = self.model.restore(arrays, lessons["module"])
        trainer.trail[: words.sum()] = keys[: words.sum()]
        if self.model.masks_met[0]:
            self.masks[: len(lessons)] = arrays["lesson/legal"]
        trainer.lesson_count, trainer.word_count = len(lessons), words.sum()
        trainer.pending_word = words[: trainer.pending].sum()

"""The arrays of remembered steps: making, saving and checking them. `memory` has their compiled side."""

from collections.abc import Mapping

import numpy as np

from modrl.compiled import Record
from modrl.compiled.links import Owner
from modrl.modules.memory import STEP
from modrl.modules.model import Model


class Remembered:
    """The arrays of a MEMORY record, for a model that has `Studious` stores."""

    def __init__(self, model: Model, holder: Record) -> None:
        self.model, self.record, self._owner = model, holder, Owner()
        copies, words = len(model.modules), model.modules["words"].astype(np.int64)
        holder.copies, holder.words, holder.mask_bytes = copies, words.sum(), -(-model.design.actions // 8)
        rows = {
            "steps": STEP,
            "keys": np.dtype((np.int64, (holder.words,))),
            "rewards": np.dtype((np.float32, (copies,))),
            "present": np.dtype((np.uint8, (copies,))),
            "voters": np.dtype((np.uint8, (copies,))),
            "legal": np.dtype((np.uint8, (holder.mask_bytes,))),
        }
        self.step_bytes = sum(row.itemsize for row in rows.values())
        holder.capacity = max(store.capacity(self.step_bytes) for store in model.studious.values())
        self.arrays = {name: np.zeros(holder.capacity, row) for name, row in rows.items()}
        for name, array in self.arrays.items():
            self._owner.link(holder, name, array)
        self._ring = self.keys
        self._lending = ~np.isin(model.modules["store"], list(model.studious))
        self._copy_of_word = np.repeat(np.arange(copies), words)

    @property
    def keys(self) -> np.ndarray:
        return self.arrays["keys"]

    def take_in(self) -> None:
        """Move restored keys into the ring. This must come before any kernel uses the memory."""
        if self.keys is not self._ring:
            self._ring[: len(self.keys)] = self.keys
            self.arrays["keys"] = self._ring

    def _columns(self) -> dict[str, np.ndarray]:
        """Return views of the rows in use, as plain numbers, by their saved names."""
        used = {name: array[: self.record.count] for name, array in self.arrays.items()}
        steps = used.pop("steps")
        used |= {f"step/{name}": steps[name] for name in STEP.names or ()}
        return {f"remembered/{name}": array for name, array in used.items()}

    def lent(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """Return where in `keys` the other kinds' keys lie, and their copies. Their own stores save those."""
        present = (self.arrays["present"][: self.record.count * self._lending.any()] != 0) & self._lending
        return np.nonzero(present[:, self._copy_of_word]), np.nonzero(present)[1]

    def save(self) -> dict[str, np.ndarray]:
        arrays = {name: array.copy() for name, array in self._columns().items()}
        arrays["remembered/keys"][:, self._lending[self._copy_of_word]] = 0
        return arrays | {"remembered/counts": np.array([self.record.count, self.record.open])}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take back what `save` gave. The lent keys must follow, and then `check_keys`."""
        memory, actions = self.record, self.model.design.actions
        memory.count, memory.open = arrays["remembered/counts"].tolist()
        for name, array in self._columns().items():
            if arrays[name].shape != array.shape or not 0 <= memory.open <= memory.count:
                raise ValueError("the remembered steps do not fit the modules")
            if name != "remembered/keys":
                array[...] = arrays[name]
        # They are most of the memory, and only training needs them, so they are not copied yet.
        copy = True if self._lending.any() else None
        self.arrays["keys"] = np.array(arrays["remembered/keys"], np.int64, copy=copy, order="C")
        steps, voters, rewards = (self.arrays[n][: memory.count] for n in ("steps", "voters", "rewards"))
        if (
            np.maximum(steps["action"], steps["chosen"]).max(initial=0) >= actions
            or max(steps["voters"].max(initial=0) - 1.0, voters.max(initial=0)) >= memory.copies
            or not np.isfinite(rewards).all()
        ):
            raise ValueError("a remembered step is out of range")

    def check_keys(self) -> None:
        for copy, module in enumerate(self.model.modules):
            if store := self.model.studious.get(module.store):
                keys = self.keys[: self.record.count, module.first_word :][:, : module.words]
                self.model.check_places(keys[:, 0], copy)
                store.check_keys(module.number, keys)

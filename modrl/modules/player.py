"""What one player needs in order to decide: its ballot, which modules are present, and their keys."""

import numpy as np

from modrl.compiled import record
from modrl.modules.ballot import BALLOT, MAX_ACTIONS, MAX_MODULES
from modrl.modules.model import MAX_WORDS, Model

PLAYER = record(
    ("ballot", BALLOT),
    ("action", "i8"),  # The last that it played.
    ("crowded", "i8"),  # Whether a store has asked for room.
    ("seen_count", "i8"),
    ("seen", "u4", (MAX_MODULES,)),  # seen[:seen_count] are the modules that are present.
    ("present", "u1", (MAX_MODULES,)),
    ("identity", "f4", (MAX_MODULES,)),  # The id of each module's object.
    ("words", "i8", (MAX_WORDS,)),  # Each module's key for the present state.
    ("legal", "u1", (MAX_ACTIONS,)),  # The present mask, while `ballot.masked`. Replay leaves it alone.
)


class Player:
    """One PLAYER record. It serves one thread, and holds nothing from one decision to the next."""

    def __init__(self, model: Model) -> None:
        design, self._modules = model.design, model.modules
        self.records = np.zeros(1, PLAYER)
        self.record = self.records[0]
        self.ballot = ballot = self.record.ballot
        sizes, count = design.sizes, len(design.copies)
        ballot.actions, ballot.buttons, ballot.modules = design.actions, len(sizes), count
        ballot.choices, ballot.choice[: design.actions] = design.actions, np.arange(design.actions)
        ballot.legal[: design.actions] = 1
        ballot.arbiter = design.arbiter
        ballot["values"][: len(sizes)] = sizes
        ballot.stride[: len(sizes)] = np.cumprod([1, *sizes[:-1]])
        ballot.press[: design.actions, : len(sizes)] = design.presses
        ballot.weight[:count] = [module.settings.weight for module, _ in design.copies]
        ballot.gamma[:count] = model.modules["gamma"]

    def key(self, copy: int) -> np.ndarray:
        """Return the key of a copy that is present."""
        module = self._modules[copy]
        return self.record.words[module.first_word :][: module.words]

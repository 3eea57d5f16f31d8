"""What one player needs in order to decide: its ballot, which modules are present, and their keys."""

from functools import partial

import numpy as np

from modrl.compiled import Record, new_record, record
from modrl.compiled.links import LINK, Bound, Owner
from modrl.modules import masking
from modrl.modules.ballot import BALLOT, MAX_ACTIONS, MAX_MODULES
from modrl.modules.model import MAX_WORDS, MODEL, Model
from modrl.session import EXCHANGE

_MASKING = ["read_mask", "hide_illegal", "nearest_legal", "keep_masks", "replay_mask"]
PLAYER = record(
    ("ballot", BALLOT),
    ("action", "i8"),  # The last that it played.
    ("crowded", "i8"),  # Whether a store has asked for room.
    ("seen_count", "i8"),
    *((name, LINK) for name in ["link_masking", *_MASKING]),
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
        self._owner = Owner()
        self._owner.link(self.record, "link_masking", partial(_link_masking, self.record, Owner()))

    def key(self, copy: int) -> np.ndarray:
        """Return the key of a copy that is present."""
        module = self._modules[copy]
        return self.record.words[module.first_word :][: module.words]


def _link_masking(player: Record, owner: Owner) -> int:
    ballot, reading = player.ballot, (new_record(MODEL), player, new_record(EXCHANGE), True)
    owner.link(player, "hide_illegal", Bound(masking.hide_illegal, ballot, 0))
    owner.link(player, "nearest_legal", Bound(masking.nearest_legal, ballot, 0, returns=True))
    owner.link(player, "keep_masks", Bound(masking.keep_masks, player, player.legal, 0))
    owner.link(player, "replay_mask", Bound(masking.replay_mask, ballot, player.legal))
    owner.link(player, "read_mask", Bound(masking.read_mask, *reading))
    return 0

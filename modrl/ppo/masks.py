"""Keeping the policy to legal actions, and remembering which those were.

Each button is chosen among the values that the mask leaves it, given the buttons before it. Those are kept
with the step, so that every later use of its policy is over the same values.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from modrl.compiled import Record, fused, helper, kernel, new_record, short_loops
from modrl.compiled.links import Bound, Owner, call_python
from modrl.game import BaseGame
from modrl.masks import BY_BUTTON, is_legal
from modrl.nn.network import Network, output_at
from modrl.ppo.heads import POLICY
from modrl.session import EXCHANGE

BARRED = -1e30
"""The logit of an illegal value. Its probability is exactly 0, and so is its gradient."""
_SLOTS, _BYTES = 2**17, 2**25
_PRIME = 2**40 - 87


class Known(NamedTuple):
    """The values that were ever legal in each state, for an `act` that is given no mask.

    Training never moves an illegal value's logit, so it may well be the largest. A state is told by the
    whole-number `features`. The table is a hash, which takes no new state once it is half full.
    """

    features: np.ndarray
    keys: np.ndarray
    legal: np.ndarray
    used: np.ndarray


def new_known(game: BaseGame, names: Sequence[str], choices: int) -> Known:
    seen, slots = set(names), min(_SLOTS, _BYTES // choices)
    whole = [
        i for i, (name, feature) in enumerate(game.all_features.items()) if feature.whole and name in seen
    ]
    keys, legal = np.zeros(slots, np.int64), np.zeros((slots, choices), np.uint8)
    return Known(np.array(whole, np.int64), keys, legal, np.zeros(1, np.int64))


@kernel
def _bar_illegal(exchange: Record, button: int, values: np.ndarray, at: int) -> None:
    """Bar the logits, from `values[at]` on, of the values that a button may not take now."""
    short_loops()
    for value in range(exchange.sizes[button]):
        if not is_legal(exchange, button, value):
            values[at + value] = BARRED


@kernel
def _bar_again(network: Network, barred: np.ndarray, samples: np.ndarray) -> None:
    """Bar in each row of the policy what was barred in that row's sample."""
    short_loops()
    for row in range(len(samples)):
        at, sample = output_at(network, POLICY, row), samples[row] % len(barred)
        for column in range(barred.shape[1]):
            if barred[sample, column]:
                network.values[at + column] = BARRED


@helper
def _find(known: Known, exchange: Record) -> tuple[int, int]:
    """Return the present state's key, and its slot or the empty one that it would take."""
    short_loops()
    key = 1
    for feature in known.features:
        value = min(max(float(exchange.features[feature]), -1e15), 1e15)
        key = (key * 1_000_003 + int(value)) % _PRIME + 1
    slot = key * 40_507 % len(known.keys)
    while known.keys[slot] and known.keys[slot] != key:
        slot = (slot + 1) % len(known.keys)
    return key, slot


@kernel
def _note_barred(network: Network, exchange: Record, known: Known, barred: np.ndarray) -> None:
    """Keep what is barred in the policy's first row, both for this step and for its state."""
    short_loops()
    at, (key, slot) = output_at(network, POLICY, 0), _find(known, exchange)
    if not known.keys[slot] and 2 * known.used[0] < len(known.keys):
        known.keys[slot] = key
        known.used[0] += 1
    for column in range(len(barred)):
        barred[column] = network.values[at + column] < BARRED / 2
        if known.keys[slot] and not barred[column]:
            known.legal[slot, column] = 1


def link_masking(state: Record, owner: Owner, network: Network, known: Known, barred: np.ndarray) -> int:
    """Lead a STATE's links to the kernels above. Until a mask is met, they are not even compiled."""
    exchange = new_record(EXCHANGE)
    owner.link(state, "bar_again", Bound(_bar_again, network, barred, known.keys))
    owner.link(state, "note_barred", Bound(_note_barred, network, exchange, known, barred[0]))
    owner.link(state, "bar_illegal", Bound(_bar_illegal, exchange, 0, network.values, 0))
    return 0


@fused
def linked(state: Record) -> Record:
    """Return a STATE, once its links lead somewhere."""
    if not state.bar_illegal:
        call_python(state.link_masking)
    return state


@kernel
def recall(known: Known, exchanges: np.ndarray) -> None:
    """Give an exchange the mask that is known for its state, if there is one."""
    exchange = exchanges[0]
    slot = _find(known, exchange)[1]
    if known.keys[slot]:
        exchange.masked = BY_BUTTON
        for column in range(known.legal.shape[1]):
            exchange.mask[column] = known.legal[slot, column]


def save_masks(known: Known, barred: np.ndarray) -> dict[str, np.ndarray]:
    """Return the arrays to save, which are none until training has met a mask."""
    if not known.used[0]:
        return {}
    slots = np.flatnonzero(known.keys)
    table = {"known.slots": slots, "known.keys": known.keys[slots], "known.legal": known.legal[slots]}
    return table | {"memory.barred": barred.copy()}


def restore_masks(arrays: Mapping[str, np.ndarray], known: Known, barred: np.ndarray) -> None:
    if "known.slots" in arrays:
        slots = arrays["known.slots"]
        if 2 * len(slots) > len(known.keys) + 1 or arrays["memory.barred"].shape != barred.shape:
            raise ValueError("the saved masks do not fit the config")
        known.keys[slots], known.legal[slots] = arrays["known.keys"], arrays["known.legal"]
        known.used[0], barred[...] = len(slots), arrays["memory.barred"]

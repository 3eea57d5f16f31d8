"""From a module to the functions of its kind of values, in compiled code.

Tables are the fast path: theirs are merged into the caller. Any other kind's are reached through links, so
adding a kind changes nothing here.
"""

import numpy as np

from modrl.compiled import Record, fused, helper, out_of_line, record
from modrl.compiled.links import ARRAY, LINK, Bound, Owner, call, view
from modrl.compiled.memory import part
from modrl.compiled.vectors import WIDTH
from modrl.errors import GameError
from modrl.modules.ballot import MAX_MODULES
from modrl.modules.values.contract import Studious, Values
from modrl.modules.values.tables import rows

_LINKED = record(*((name, LINK) for name in ("record", "locator", "filler", "updater")), ("places", "i8"))
STORES = record(("tables", ARRAY), ("actions", "i8"), ("linked", _LINKED, (MAX_MODULES + 1,)))
"""An agent's stores. The tables are number 0."""
HOLDING = [(name, "u4") for name in ("store", "number", "first_word", "words")]
"""Fields of a module's record: its store, its number among that store's copies, and where its key lies."""


def link_stores(owner: Owner, holder: Record, stores: list[Values]) -> None:
    """Lead a STORES record to the stores as they are now."""
    owner.link(holder, "tables", np.frombuffer(stores[0].data, rows.TABLES))
    holder.actions = stores[0].plan.actions
    key, numbers = np.zeros(1, np.int64), np.zeros(1, np.float32)
    for entry, store in zip(holder.linked[1:], stores[1:], strict=False):
        kind, data, entry.places = type(store), store.data, store.places
        owner.link(entry, "record", data)
        owner.link(entry, "locator", Bound(kind.locate, data, 0, numbers, key, True, returns=True))
        owner.link(entry, "filler", Bound(kind.fill, data, 0, key, numbers))
        if not isinstance(store, Studious):
            owner.link(entry, "updater", Bound(kind.update, data, 0, key, 0, np.float32(0)))


@fused
def _tables(stores: Record) -> Record:
    return view(stores.tables, rows.TABLES)[0]


@fused
def locate(stores: Record, module: Record, features: np.ndarray, key: np.ndarray, learning: bool) -> int:
    """Start on a module's key, and return what its store's `locate` does. `complete` must follow."""
    if module.store:
        return _locate_linked(stores.linked[module.store], module, features, key, learning)
    rows.find_states(_tables(stores), module.number, features, key)
    return 0


@fused
def needs_completing(stores: Record) -> bool:
    return _tables(stores).sparse != 0


@fused
def complete(stores: Record, module: Record, key: np.ndarray, learning: bool) -> int:
    """Finish `locate`. Doing this after every module has started lets memory be fetched side by side."""
    return 0 if module.store else rows.find_sparse_rows(_tables(stores), module.number, key, learning)


@fused
def fill(stores: Record, module: Record, key: np.ndarray, row: np.ndarray) -> None:
    """Write a module's Q-values into a row of the ballot."""
    if module.store:
        _fill_linked(stores.linked[module.store], module, key, row, stores.actions)
    else:
        rows.fill(_tables(stores), module.number, key, row)


@fused
def expect_update(stores: Record, module: Record, word: int, action: int) -> None:
    """Say that a word of a module's key will soon be updated for that action."""
    if not module.store:
        rows.expect_update(_tables(stores), word, action)


@fused
def update(stores: Record, module: Record, key: np.ndarray, action: int, target: float) -> None:
    if module.store:
        store = stores.linked[module.store]
        call(store.updater, store.record, np.int64(module.number), key, action, target)
    else:
        rows.update(_tables(stores), module.number, key, action, target)


@helper
def _locate_linked(
    store: Record, module: Record, features: np.ndarray, key: np.ndarray, learning: bool
) -> int:
    out_of_line()
    changing = learning and module.learns + module.studies != 0
    flags = call(store.locator, store.record, np.int64(module.number), features, key, changing)
    if not 0 <= key[0] < store.places:
        raise GameError("a kind of values gave a place that it lacks. Keep key[0] from 0 to `places` - 1.")
    return flags


@helper
def _fill_linked(store: Record, module: Record, key: np.ndarray, row: np.ndarray, actions: int) -> None:
    out_of_line()
    call(store.filler, store.record, np.int64(module.number), key, part(row, 0, actions))
    for action in range(actions + WIDTH):
        if action >= actions:
            row[action] = -np.inf
        elif not abs(row[action]) < np.inf:
            raise GameError("a kind of values gave a Q-value that is NaN or infinite. Try a lower `alpha`.")

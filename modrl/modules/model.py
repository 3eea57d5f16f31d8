"""What an agent is, apart from any player or training: its modules, their values, and its gate."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from modrl.compiled import new_record, record
from modrl.compiled.links import ARRAY, LINK, Bound, Owner
from modrl.errors import InputError
from modrl.modules.ballot import BALLOT, LESSON, MAX_GATED_BUTTONS, MAX_MODULES
from modrl.modules.design import Design
from modrl.modules.returns import BOOTSTRAPS
from modrl.modules.values.contract import Module, Studious, Values
from modrl.modules.values.dispatch import HOLDING, STORES, link_stores
from modrl.rng import RNG

MAX_WORDS = 2**15
"""In the keys of all copies together."""

REWARD = record(("signal", "u4"), ("weight", "f8"))
MODULE = record(
    ("when", "i4"),  # Indices of features, or -1.
    ("id", "i4"),
    ("distance", "i4"),
    ("votes", "i4"),  # 0 for the arbiter, and for a module with no weight.
    ("learns", "i4"),  # Whether the loop calls its `update`: not for the arbiter, or a frozen module.
    ("studies", "i4"),  # The same for a module of a `Studious` kind, which learns from memory.
    ("within", "f4"),  # The distance beyond which an object counts as absent.
    ("leads", "i4"),  # Whether it is the first copy of its module.
    ("nearest", "i4"),
    ("bootstrap", "i4"),
    ("gamma", "f4"),
    ("first_reward", "u4"),
    ("reward_count", "u4"),
    *HOLDING,
    ("ragged", "u4"),  # See `Studious.ragged`.
    ("kept", "u4"),  # How many words of its key the trail keeps.
    ("first_place", "i8"),  # Where its store's places start in the gate's memory.
)
MODEL = record(
    *((name, LINK) for name in ("decide", "learn", "settings")),  # The gate's.
    *((name, "i8") for name in ("proposals", "idle", "columns", "words")),
    *((name, ARRAY) for name in ("memory", "rewards", "muted", "known", "masks_met")),
    ("buttons", ARRAY),  # What each action writes into an exchange's buttons.
    ("modules", MODULE, (MAX_MODULES,)),
    ("stores", STORES),
)


@dataclass(frozen=True)
class Snapshot:
    """An array of one MODEL record, and all that it leads to. Hold it while a kernel uses the record."""

    records: np.ndarray
    kept: Any


class Model:
    """A design with its values. Players only read it, so any number may share it.

    A store that grows moves in memory. `snapshot` is then replaced, and never altered, so a thread that is
    playing from the last one finishes safely.
    """

    def __init__(self, design: Design, seed: int) -> None:
        self.design = design
        self.stores = [kind(plan, seed) for kind, plan in design.plans.items()]
        self.studious = {n: store for n, store in enumerate(self.stores) if isinstance(store, Studious)}
        """The stores that learn from remembered steps, by their numbers."""
        self.memory = np.zeros((0, design.columns), np.float32)
        """The gate's, with a row for each place of each store."""
        self.known = np.zeros((0, design.actions), np.uint8)
        """For each place, the actions that were ever legal there, from the first mask of training on."""
        self.masks_met = np.zeros(1, np.uint8)
        self.muted = np.zeros(len(design.copies), np.uint8)
        self.buttons = _button_values(design)
        self._records, self._owner = np.zeros(1, MODEL), Owner()
        self.modules = self._records[0].modules[: len(design.copies)]
        self._starts = np.zeros(len(self.stores) + 1, np.int64)
        self.inputs = {
            module: list(
                dict.fromkeys(name for group in self.store_of(module).inputs(module) for name in group)
            )
            for module in design.modules
        }
        """The features that give each module's values, as the config names them."""
        self._lay_out_modules()
        self._link_gate()
        self._take_snapshot()

    def store_of(self, module: Module) -> Values:
        return next(store for store in self.stores if module in store.plan.modules)

    def _lay_out_modules(self) -> None:
        game, model, rewards = self.design.game, self._records[0], list[tuple[int, float]]()
        features = {name: i for i, name in enumerate(game.all_features)}
        signals = {name: i for i, name in enumerate(game.all_signals)}
        for entry, (module, slot) in zip(self.modules, self.design.copies, strict=True):
            settings, store = module.settings, self.store_of(module)
            studious, each = isinstance(store, Studious), slot is not None and settings.each
            own = {key: each and f"{each}_{key}" for key in ("id", "distance")}
            for key, name in (own | {"when": settings.when}).items():
                entry[key] = features[module.published(name, slot, features)] if name else -1
            entry.votes, entry.leads = np.float32(settings.weight) > 0, not slot
            entry["studies" if studious else "learns"] = not settings.frozen and module.where != "gate"
            entry.ragged = isinstance(store, Studious) and store.ragged
            entry.within = settings.within or np.inf
            entry.nearest = min(settings.nearest or MAX_MODULES, MAX_MODULES)
            entry.bootstrap, entry.gamma = BOOTSTRAPS[settings.bootstrap or "best"], settings.gamma
            terms = [(signals[name], weight) for name, weight in module.reward_terms(slot, signals)]
            entry.first_reward, entry.reward_count = len(rewards), len(terms)
            rewards += terms
            entry.store, entry.number = self.stores.index(store), store.plan.copies.index((module, slot))
            if not 1 <= (words := store.key_length(module)) <= MAX_WORDS - model.words:
                raise InputError(
                    f"{module.where}: its keys have {words:,} words. Each needs one at least, and all "
                    f"modules' together may have {MAX_WORDS:,}. Give it fewer features."
                )
            entry.first_word, entry.words, entry.kept = model.words, words, 1 if studious else words
            model.words += words
        linked = {"rewards": np.array(rewards, REWARD), "muted": self.muted, "buttons": self.buttons}
        for field, array in (linked | {"masks_met": self.masks_met}).items():
            self._owner.link(model, field, array)

    def _link_gate(self) -> None:
        design, model, link = self.design, self._records[0], self._owner.link
        gate, numbers, ballot = design.gate, design.gate_settings, new_record(BALLOT)
        model.proposals, model.idle, model.columns = gate.proposals, design.idle, design.columns
        settings = new_record(np.dtype([(key, "f8") for key in numbers or ["_"]]))
        for key, value in numbers.items():
            settings[key] = value
        memory = [self.memory] if gate.learn else []
        link(model, "settings", settings)
        link(model, "decide", Bound(gate.decide, ballot, settings, new_record(RNG), *memory, returns=True))
        if gate.learn:
            link(model, "learn", Bound(gate.learn, ballot, settings, new_record(LESSON), *memory))

    def _take_snapshot(self) -> None:
        starts = np.cumsum([0, *(store.places for store in self.stores)])
        memory = np.zeros((starts[-1], self.design.columns), np.float32)
        known = np.zeros((starts[-1], self.design.actions), np.uint8)
        for new, parts in zip((memory, known), self._by_place().values(), strict=False):
            for start, old in zip(starts, parts, strict=False):
                new[start : start + len(old)] = old
        self.memory, self.known, self._starts = memory, known, starts
        self.modules["first_place"] = starts[self.modules["store"]]
        records, owner = self._records.copy(), Owner()
        owner.link(records[0], "memory", memory)
        owner.link(records[0], "known", known)
        link_stores(owner, records[0].stores, self.stores)
        self.snapshot = Snapshot(records, (owner, self._owner, list(map(copy.copy, self.stores))))

    def _by_place(self) -> dict[str, list[np.ndarray]]:
        """Return each store's part of each array in use that has a row for each place, by its saved name."""
        arrays = {"gate": self.memory} | ({"legal": self.known} if self.masks_met[0] else {})
        return {name: np.split(array, self._starts[1:-1]) for name, array in arrays.items()}

    def make_room(self) -> None:
        """Let the stores grow. Only training calls this, between two steps."""
        for store in self.stores:
            store.make_room()
        self._take_snapshot()

    def learn_masks(self, module: Module, places: np.ndarray, legal: np.ndarray) -> None:
        """Take the actions that another run knew to be legal in some places of a module's store."""
        self.known[self._starts[self.stores.index(self.store_of(module))] + places] = legal
        self.masks_met[0] = 1

    def save(self, keys: np.ndarray, copies: np.ndarray) -> dict[str, np.ndarray]:
        """Return the values and the gate's memory, with the keys of these copies, one after another."""
        owners, arrays = self._stores_of_words(copies), dict[str, np.ndarray]()
        for number, store in enumerate(self.stores):
            own = {name: parts[number] for name, parts in self._by_place().items()}
            used = [np.flatnonzero(rows.any(axis=1)) for rows in own.values() if rows.size]
            saved, places = store.save(keys[owners == number], np.concatenate([np.zeros(0, np.int64), *used]))
            saved |= {name: rows[places] for name, rows in own.items()}
            arrays |= {store_prefix(number) + name: array for name, array in saved.items()}
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray], copies: np.ndarray) -> np.ndarray:
        """Take back what `save` gave into a model that has learned nothing, and return the keys."""
        owners, places = self._stores_of_words(copies), []
        keys = np.zeros(len(owners), np.int64)
        for number, store in enumerate(self.stores):
            prefix = store_prefix(number)
            words, own = store.restore(
                {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}
            )
            if words.shape != keys[owners == number].shape:
                raise ValueError("the unfinished episode does not fit the modules")
            keys[owners == number] = words
            places.append(own)
        self.make_room()
        self.masks_met[0] = "legal" in arrays
        for name, parts in self._by_place().items():
            for number, rows in enumerate(parts):
                rows[places[number]] = arrays[store_prefix(number) + name]
        lengths = self.modules["kept"][copies].astype(np.int64)
        self.check_places(keys[np.cumsum(lengths) - lengths], copies)
        return keys

    def check_places(self, places: np.ndarray, copies: np.ndarray | int) -> None:
        if np.any((places < 0) | (places >= np.diff(self._starts)[self.modules["store"][copies]])):
            raise ValueError("a saved key has a place that does not exist")

    def _stores_of_words(self, copies: np.ndarray) -> np.ndarray:
        return np.repeat(self.modules["store"][copies], self.modules["kept"][copies])


def store_prefix(store: int) -> str:
    """Return what the names of a store's saved arrays begin with."""
    return f"values{store}/" if store else ""


def _button_values(design: Design) -> np.ndarray:
    values = np.zeros((design.actions, MAX_GATED_BUTTONS), np.int64)
    for i, (button, presses) in enumerate(zip(design.game.buttons.values(), design.presses.T, strict=True)):
        levels = np.linspace(*button.span, design.sizes[i]).view(np.int64) if button.span else None
        values[:, i] = presses if levels is None else levels[presses]
    return values

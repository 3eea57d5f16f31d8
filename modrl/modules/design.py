"""A tabular config checked against its game: which modules there are, and the shape of each table.

Nothing here allocates a table or compiles, so a faulty or oversized config is refused at once.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from modrl.compiled.vectors import padded
from modrl.config.reading import Config
from modrl.errors import InputError, inside, unknown
from modrl.game import BaseGame
from modrl.modules import settings
from modrl.modules.ballot import MAX_ACTIONS, MAX_GATED_BUTTONS, MAX_MODULES
from modrl.modules.binning import Axis, bounded, edges_for, observed_range, sample_features, shifted
from modrl.modules.gates import GATES, find_gate
from modrl.settings import convert, convert_each, plain

MAX_STATES = 10**12
MAX_BYTES = 8 * 2**30
MAX_TABLES = 64
"""In one module."""
AUTO_DENSE_BYTES = 2**27, 2**30
"""Unless the config says otherwise, a table is dense up to the first size, and all up to the second."""
ARBITER = "gate"
_ARBITER_FEATURES = 8
"""By default an arbiter sees every feature up to this many, and else each module's `when` and first."""


@dataclass(frozen=True)
class Table:
    """The shape of one Q-table. A state's number has the first axis as its highest digit."""

    axes: tuple[Axis, ...]
    dense: bool

    @property
    def states(self) -> int:
        return math.prod(axis.bins for axis in self.axes)


@dataclass(frozen=True)
class Module:
    """A module, whose Q-values are the sum of its tables. Every one of its settings has a value."""

    name: str
    settings: settings.Module
    tables: tuple[Table, ...]
    slots: tuple[int | None, ...]
    """The slots of the objects that it repeats over, or one None."""

    def published(self, name: str, slot: int | None, names: Any) -> str:
        """Return the game's name for a feature or signal, as the copy in `slot` means it."""
        return _published(name, self.settings.each, slot, names)

    def reward_terms(self, slot: int | None, signals: Any) -> list[tuple[str, float]]:
        """Return the game's signals that the copy in `slot` earns, each with its weight."""
        return [
            (self.published(name, slot, signals), weight) for name, weight in self.settings.reward.items()
        ]


def _published(name: str, kind: str | None, slot: int | None, names: Any) -> str:
    name = name.partition("/")[0] if name not in names else name
    own = f"{kind}{slot}_{name.removeprefix(f'{kind}_')}"
    return own if name.startswith(f"{kind}_") and own in names else name


class Design:
    """The modules, tables, actions and gate that a config asks for."""

    def __init__(self, config: Config, game: BaseGame) -> None:
        self.game = game
        self.learner = _learner(config)
        self.sizes = [self.learner.levels if b.span else b.values for b in game.buttons.values()]
        self.actions = math.prod(self.sizes)
        if self.actions > MAX_ACTIONS or len(self.sizes) > MAX_GATED_BUTTONS:
            raise InputError(
                f"the game's {len(self.sizes)} buttons make {self.actions:,} actions, and a table holds at "
                f"most {MAX_ACTIONS:,}, of {MAX_GATED_BUTTONS} buttons. Lower learner.levels, or use ppo."
            )
        self.row_bytes = 8 * padded(self.actions)
        self._bins = convert_each(config.bins, settings.Bins, "bins")
        self._dense_bytes = 0
        self._check_bins(self._bins, "bins")
        for name, (low, high) in self.learner.ranges.items():
            self._check_bins({name: 1}, "learner.ranges")
            if low >= high:
                raise InputError(f"learner.ranges.{name}: {low:g} is not below {high:g}. Write [low, high].")
        declared = convert_each(config.modules or {"all": {}}, settings.Module, "modules")
        self._read_gate(config.gate, list(declared))
        self.modules = [
            self._module(name, declared[name], f"modules.{name}") for name in self.gating.order or []
        ]
        if self.gate.arbiter:
            if self.gating.state is None and len(game.features) > _ARBITER_FEATURES:
                leading = [(m.settings.when, *(m.settings.state or [])[:1]) for m in self.modules]
                names = (name for pair in leading for name in pair if name in game.features)
                self.gating.state = list(dict.fromkeys(map(str, names)))
            own = settings.Module(state=self.gating.state, reward=self.gating.reward, weight=0.0)
            self.modules.append(self._module(ARBITER, own, "gate"))
        self.copies = [(module, slot) for module in self.modules for slot in module.slots]
        """What kernels and gates number as modules."""
        if len(self.copies) > MAX_MODULES:
            raise InputError(
                f"modules: there are {len(self.copies)}, counting one for each object's slot, and the limit "
                f"is {MAX_MODULES}. Remove some."
            )
        self.config = replace(
            config,
            learner=plain(self.learner),
            gate={**config.gate, **plain(self.gating), **self.gate_settings},
            modules={m.name: plain(m.settings) for m in self.modules if m.name in declared},
        )

    def _read_gate(self, table: Mapping[str, Any], modules: list[str]) -> None:
        shared = settings.Gating.__struct_fields__
        gating = convert({key: table[key] for key in table if key in shared}, settings.Gating, "gate")
        self.gate = find_gate(gating.kind)
        # Other built-in gates' keys may stay, so that changing `kind` alone always works.
        known = [*shared, *self.gate.settings, *(key for gate in GATES.values() for key in gate.settings)]
        for key in table:
            if key not in known:
                raise unknown("key", key, dict.fromkeys(known), "gate")
        self.gate_settings = {
            key: convert(
                table.get(key, default), settings.NonNegative if key in _UNSIGNED else float, f"gate.{key}"
            )
            for key, default in self.gate.settings.items()
        }
        order = gating.order or []
        for name in order:
            if name not in modules:
                raise unknown("module", name, modules, "gate.order")
            if order.count(name) > 1:
                raise InputError(f"gate.order: {name!r} is listed twice. List each module once.")
        if self.gate.arbiter and ARBITER in modules:
            raise InputError(
                f"modules.{ARBITER}: this name belongs to the gate's own module. Choose another."
            )
        self.gating = replace(gating, order=[*order, *(name for name in modules if name not in order)])
        sizes = dict(zip(self.game.buttons, self.sizes, strict=True))
        for name, value in gating.idle.items():
            if name not in sizes:
                raise unknown("button", name, sizes, "gate.idle")
            if value >= sizes[name]:
                raise InputError(f"gate.idle.{name}: expected a whole number from 0 to {sizes[name] - 1}.")
        idle = [gating.idle.get(name, 0) for name in sizes]
        self.idle = int(np.ravel_multi_index(idle, self.sizes, order="F"))

    def _module(self, name: str, module: settings.Module, where: str) -> Module:
        game, learner = self.game, self.learner
        if module.each is not None and module.each not in game.objects:
            raise unknown("kind of object", module.each, game.objects, f"{where}.each")
        if module.nearest is not None and module.each is None:
            raise InputError(f"{where}.nearest: this needs `each`, the kind of object to repeat over.")
        inherited = ("alpha", "gamma", "initial", "bootstrap")
        module = replace(module, **{k: getattr(learner, k) for k in inherited if getattr(module, k) is None})
        if module.state is None:
            module.state = list(game.features)
        for signal in module.reward:
            self._look_up("signal", signal, module, game.all_signals, f"{where}.reward")
        if module.when is not None:
            self._look_up("feature", module.when, module, game.all_features, f"{where}.when")
        if (count := (1 + len(module.also)) * module.tilings) > MAX_TABLES:
            raise InputError(f"{where}: {count} tables are over the limit of {MAX_TABLES}. Lower `tilings`.")
        bins = convert_each(module.bins, settings.Bins, f"{where}.bins")
        self._check_bins(bins, f"{where}.bins")
        tables = []
        for key, names in [("state", module.state), *(("also", names) for names in module.also)]:
            axes = self._axes(names, module, self._bins | bins, f"{where}.{key}")
            for tiling in range(module.tilings):
                # Each axis moves at its own odd rate, so that the tilings do not all lie along a diagonal.
                moves = [(tiling * (2 * i + 1) / module.tilings + 0.5) % 1 - 0.5 for i in range(len(axes))]
                tables.append(self._table(tuple(map(shifted, axes, moves)), f"{where}.{key}"))
        slots = tuple(range(game.objects[module.each].slots)) if module.each else (None,)
        return Module(name, module, tuple(tables), slots)

    def _look_up(self, what: str, name: str, module: settings.Module, names: Any, where: str) -> str:
        found = _published(name, module.each, 0, names)
        if found not in names or (what == "signal" and "/" in name and name not in names):
            prefix = f"{module.each}0_"
            own = [
                f"{module.each}_{other.removeprefix(prefix)}" for other in names if other.startswith(prefix)
            ]
            raise unknown(what, name, dict.fromkeys([*own, *names]), where)
        return found

    def _check_bins(self, bins: Mapping[str, Any], where: str) -> None:
        shared = {
            f"{k}_{name}": f for k, kind in self.game.objects.items() for name, f in kind.published.items()
        }
        features = shared | self.game.all_features
        for name, entry in bins.items():
            if name not in features:
                raise unknown("feature", name, features, where)
            if isinstance(entry, list):
                with inside(f"{where}.{name}"):
                    edges_for(features[name], (0, 1), entry)

    def _axes(
        self, names: Sequence[str], module: settings.Module, bins: Mapping[str, Any], where: str
    ) -> list[Axis]:
        """Bin each feature. Those with no entry get fewer than `default_bins` if the table needs it."""
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{where}: {repeated[0]!r} is listed twice. List each feature once.")
        for default in range(self.learner.default_bins, 0, -1):
            axes = [self._axis(name, module, bins, default, where) for name in names]
            if default <= 2 or math.prod(axis.bins for axis in axes) <= MAX_STATES:
                break
        return axes

    def _axis(
        self, name: str, module: settings.Module, bins: Mapping[str, Any], default: int, where: str
    ) -> Axis:
        features = self.game.all_features
        found = self._look_up("feature", name, module, features, where)
        key, slash, merged = (name, "", "") if name in features else name.partition("/")
        if slash and not (merged.isdecimal() and 1 <= int(merged[:9]) <= settings.MAX_BINS):
            raise InputError(
                f"{where}: in {name!r}, put after the slash how many bins to merge, as in {key}/2."
            )
        feature = features[found]
        entry = bins.get(key, None if feature.whole else default)
        if not (bounded(feature) or isinstance(entry, list) or key in self.learner.ranges):
            self.learner.ranges[key] = observed_range(feature, self._samples[:, list(features).index(found)])
        edges = edges_for(feature, self.learner.ranges.get(key, (feature.low, feature.high)), entry)
        step = int(merged or 1)
        return Axis(name, feature, edges[step - 1 :: step])

    @cached_property
    def _samples(self) -> np.ndarray:
        return sample_features(self.game)

    def _table(self, axes: tuple[Axis, ...], where: str) -> Table:
        states, storage = Table(axes, False).states, self.learner.storage
        size = states * self.row_bytes
        fits = size <= AUTO_DENSE_BYTES[0] and self._dense_bytes + size <= AUTO_DENSE_BYTES[1]
        dense = fits if storage == "auto" else storage == "dense"
        self._dense_bytes += size * dense
        if states > MAX_STATES or self._dense_bytes > MAX_BYTES:
            largest = ", ".join(f"{a.name} ({a.bins:,})" for a in sorted(axes, key=lambda a: -a.bins)[:6])
            count = f"{states:,}" if states < 10**30 else f"about 10^{math.log10(states):.0f}"
            limit = (
                "over the limit of 10^12"
                if states > MAX_STATES
                else f'which takes the tables past {MAX_BYTES >> 30} GiB unless learner.storage is "auto"'
            )
            raise InputError(
                f"{where}: this table has {count} states, {limit}. Most bins belong to {largest}. "
                "Give them fewer in [bins], or share the features among several modules."
            )
        return Table(axes, dense)


_UNSIGNED = {key for gate in GATES.values() for key in gate.settings}


def _learner(config: Config) -> settings.Learner:
    learner = convert(config.learner, settings.Learner, "learner")
    for key in ("epsilon", "tau"):
        if isinstance(schedule := getattr(learner, key), settings.Schedule):
            schedule.steps = schedule.steps or max(config.steps, 1)
            ends = schedule.start, schedule.end
            if key == "epsilon" and max(ends) > 1:
                raise InputError(
                    "learner.epsilon: this is a chance, so keep `start` and `end` at 1 or below."
                )
            if schedule.shape == "geometric" and min(ends) == 0:
                raise InputError(f"learner.{key}: a geometric schedule needs `start` and `end` above 0.")
    if not (learner.online or learner.replay):
        raise InputError(
            "learner.online: with this and `replay` both false, nothing is learned. Set one to true."
        )
    if learner.trace and not learner.replay:
        raise InputError("learner.trace: this acts during replay. Set learner.replay = true, or trace = 0.")
    return learner

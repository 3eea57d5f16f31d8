"""A modular config checked against its game: its modules, their kinds of values, its actions and its gate."""

import dataclasses
import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from modrl.config.reading import Config
from modrl.errors import InputError, unknown
from modrl.game import BaseGame
from modrl.modules import settings
from modrl.modules.ballot import MAX_ACTIONS, MAX_GATED_BUTTONS, MAX_MODULES, NOBODY, Gate
from modrl.modules.defaults import default_modules
from modrl.modules.gates import GATES, find_gate
from modrl.modules.gates.fixed import SUM
from modrl.modules.values.contract import Module, Plan, Studious, Values
from modrl.modules.values.kinds import KINDS, find_kind
from modrl.settings import convert, convert_each, plain

ARBITER = "gate"
_ARBITER_FEATURES = 8
"""By default an arbiter sees every feature up to this many, and else each module's `when` and first."""
_UNSIGNED = {key for gate in GATES.values() for key in gate.settings}
_TABLE = settings.Module().values


class Design:
    """The modules, actions and gate that a config asks for. Nothing here allocates values or compiles.

    `gate` and `kind`, if given, stand in for the config's gate and for every name of values but tables'.
    """

    def __init__(
        self, config: Config, game: BaseGame, gate: Gate | None = None, kind: type[Values] | None = None
    ) -> None:
        self.game, self._asked = game, config
        places = config.places
        tables = convert_each(config.modules or default_modules(game, config), dict[str, Any], "modules")
        kinds = {}
        for name, table in tables.items():
            named = convert(table.get("values", _TABLE), str, where := f"modules.{name}.values")
            kinds[name] = kind if kind and named != _TABLE else find_kind(named, places, where)
        # The built-in kinds' keys may stay, so that changing a module's `values` alone works.
        known = list(dict.fromkeys([*KINDS.values(), *kinds.values()]))
        suited = [one.defaults(game, config.total_steps) for one in dict.fromkeys(kinds.values())]
        self.learner, *own = _split(
            ChainMap(config.learner, *suited),
            [settings.Learner, *(k.LearnerSettings for k in known)],
            "learner",
        )
        _check_learner(self.learner, config.total_steps, any(issubclass(k, Studious) for k in kinds.values()))
        self._read_actions()
        self._read_gate(config.gate, list(tables), gate, places)
        declared = {
            name: _split(table, [settings.Module, kinds[name].ModuleSettings], f"modules.{name}")
            for name, table in tables.items()
        }
        if self.learner.bootstrap is None:
            self._choose_bootstraps([(declared[name][0], kinds[name]) for name in declared])
        self.modules = [
            self._module(name, kinds[name], declared[name][0], declared[name][1], f"modules.{name}")
            for name in self.gating.order or []
        ]
        if self.gate.arbiter:
            kinds[ARBITER] = KINDS[_TABLE]
            self.modules.append(self._arbiter())
        self.copies = [(module, slot) for module in self.modules for slot in module.slots]
        """What kernels and gates number as modules."""
        if len(self.copies) > MAX_MODULES:
            raise InputError(
                f"modules: there are {len(self.copies)}, counting one for each object's slot, and the limit "
                f"is {MAX_MODULES}. Remove some."
            )
        self.arbiter = len(self.copies) - 1 if self.gate.arbiter else NOBODY
        self.columns = self._columns()
        """The width of the gate's memory."""
        self.plans: dict[type[Values], Plan] = {}
        """What each kind of values must hold. Tables come first, and are there even with no module."""
        for one in dict.fromkeys([KINDS[_TABLE], *(kinds[module.name] for module in self.modules)]):
            modules, learner = [m for m in self.modules if kinds[m.name] is one], own[known.index(one)]
            self.plans[one] = Plan(
                game, self.actions, modules, learner, config.bins, 4 * self.columns, self.gate is SUM
            )

    @property
    def config(self) -> Config:
        """The config with every default written out, and all that the stores have settled so far."""
        learners = [self.learner, *(plan.settings for plan in self.plans.values())]
        return replace(
            self._asked,
            learner={key: value for part in learners for key, value in plain(part).items()},
            gate={**self._asked.gate, **plain(self.gating), **self.gate_settings},
            modules={m.name: plain(m.settings) | plain(m.own) for m in self.modules if m.where != "gate"},
        )

    def _read_actions(self) -> None:
        buttons = self.game.buttons
        self.sizes = [self.learner.levels if b.span else b.values for b in buttons.values()]
        self.actions = math.prod(self.sizes)
        if self.actions > MAX_ACTIONS or len(self.sizes) > MAX_GATED_BUTTONS:
            raise InputError(
                f"the game's {len(self.sizes)} buttons make {self.actions:,} actions, and a table holds at "
                f"most {MAX_ACTIONS:,}, of {MAX_GATED_BUTTONS} buttons. Lower learner.levels, or use ppo."
            )
        for name, button in buttons.items():
            if button.span and not np.isfinite(button.span).all():
                raise InputError(
                    f"the button {name} has no bounds to split into levels. Use the learner ppo."
                )
        self.presses = np.column_stack(np.unravel_index(np.arange(self.actions), self.sizes, order="F"))
        """Each action's value of each button."""

    def _read_gate(
        self, table: Mapping[str, Any], modules: list[str], gate: Gate | None, places: Mapping[str, str]
    ) -> None:
        shared = settings.Gating.__struct_fields__
        gating = convert({key: table[key] for key in table if key in shared}, settings.Gating, "gate")
        self.gate = gate or find_gate(gating.kind, places)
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
        idle = dict.fromkeys(sizes, 0)
        for name, value in gating.idle.items():
            if name not in sizes:
                raise unknown("button", name, sizes, "gate.idle")
            labels = list(self.game.buttons[name].labels)
            if isinstance(value, str) and value not in labels:
                raise unknown("value", value, labels or map(str, range(sizes[name])), f"gate.idle.{name}")
            idle[name] = labels.index(value) if isinstance(value, str) else value
            if idle[name] >= sizes[name]:
                raise InputError(f"gate.idle.{name}: expected a whole number from 0 to {sizes[name] - 1}.")
        self.idle = int(np.ravel_multi_index([*idle.values()], self.sizes, order="F"))

    def _choose_bootstraps(self, declared: Sequence[tuple[settings.Module, type[Values]]]) -> None:
        """Fill in the gate's defaults. A single voter is plain Q-learning."""
        modules, objects = [module for module, _ in declared], self.game.objects
        kinds = [None if issubclass(kind, Studious) else objects.get(m.each or "") for m, kind in declared]
        voters = sum(kind.slots if kind else 1 for m, kind in zip(modules, kinds, strict=True) if m.weight)
        self.learner.bootstrap = self.gate.bootstrap if voters > 1 else "best"
        for module, kind in zip(modules, kinds, strict=True):
            if kind and kind.slots > 1 and module.bootstrap is None:
                own = {f"{module.each}_{signal}" for signal in kind.signals}
                if own & module.reward.keys() and min(module.reward.values()) >= 0:
                    module.bootstrap = self.gate.collecting

    def _module(self, name: str, kind: type[Values], shared: settings.Module, own: Any, where: str) -> Module:
        game, learner = self.game, self.learner
        pooled = {k: o.slots for k, o in game.objects.items()} if issubclass(kind, Studious) else {}
        if shared.each is not None and shared.each not in game.objects:
            raise unknown("kind of object", shared.each, game.objects, f"{where}.each")
        for key in ("nearest", "within"):
            if getattr(shared, key) and shared.each is None and not pooled:
                raise InputError(f"{where}.{key}: this needs `each`, the kind of object to repeat over.")
        for key in ("frozen", "module"):
            if getattr(shared, key) and shared.source is None:
                raise InputError(f"{where}.{key}: this needs `from`, the run to take a trained module from.")
        for key in kind.ignored:
            if getattr(shared, key) not in (None, getattr(learner, key)):
                raise InputError(f"{where}.{key}: {kind.ignored[key]} Remove this key.")
        inherited = ("alpha", "gamma", "initial", "bootstrap")
        shared = replace(shared, **{k: getattr(learner, k) for k in inherited if getattr(shared, k) is None})
        if shared.state is None:
            shared.state = kind.default_state(game, shared.each)
        slots = tuple(range(game.objects[shared.each].slots)) if shared.each and not pooled else (None,)
        module = Module(name, shared, own, slots, where, pooled)
        for signal in shared.reward:
            module.look_up("signal", signal, game.all_signals, "reward")
        if shared.when:
            module.look_up("feature", shared.when, game.all_features, "when")
            if shared.when not in game.all_features and pooled:
                raise InputError(
                    f"{where}.when: this module sees all of its objects at once, so {shared.when} has no one "
                    "value. Name one of the game's own features, or use `within`."
                )
        module.check_features(module.state, game, "state")
        return module

    def _arbiter(self) -> Module:
        gating, features = self.gating, self.game.features
        if gating.state is None and len(features) > _ARBITER_FEATURES:
            leading = (name for m in self.modules for name in (m.settings.when, *m.state[:1]))
            gating.state = list(dict.fromkeys(str(name) for name in leading if name in features))
        shared = settings.Module(state=gating.state, reward=gating.reward, weight=0.0)
        arbiter = self._module(ARBITER, KINDS[_TABLE], shared, KINDS[_TABLE].ModuleSettings(), "gate")
        gating.state = arbiter.state
        return arbiter

    def _columns(self) -> int:
        if not self.gate.learn:
            return 0
        columns = self.gate.columns(len(self.copies)) if callable(self.gate.columns) else None
        if not isinstance(columns, int | np.integer) or columns < 1:
            raise InputError(
                "gate.kind: this gate's `columns` must be a function that returns a whole number above 0, "
                "as in columns=lambda modules: 2."
            )
        return int(columns)


def _split(table: Mapping[str, Any], parts: Sequence[type], where: str) -> list[Any]:
    """Read one table of a config as several classes of settings, each of which takes the keys that it has."""
    keys = [[field.encode_name for field in msgspec.inspect.type_info(part).fields] for part in parts]  # type: ignore[attr-defined]
    known = dict.fromkeys(key for own in keys for key in own)
    for key in table:
        if key not in known:
            raise unknown("key", key, known, where)
    read: list[Any] = [
        convert({key: table[key] for key in own if key in table}, part, where)
        for part, own in zip(parts, keys, strict=True)
    ]
    # msgspec leaves a dataclass's defaults in its class, and would not write them out from there.
    return [dataclasses.replace(part) if hasattr(part, "__dataclass_fields__") else part for part in read]


def _check_learner(learner: settings.Learner, steps: int, studious: bool) -> None:
    for key in ("epsilon", "tau"):
        if isinstance(schedule := getattr(learner, key), settings.Schedule):
            schedule.steps = schedule.steps or max(int(steps * schedule.share), 1)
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
    if learner.trace and not (learner.replay or studious):
        raise InputError("learner.trace: this acts during replay. Set learner.replay = true, or trace = 0.")

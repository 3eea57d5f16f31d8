"""Networks as a kind of values: making them and saving them."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np

from modrl.compiled.links import Owner
from modrl.errors import InputError
from modrl.game import BaseGame
from modrl.modules.values.contract import Desk, Module, Plan, Source, Studious
from modrl.modules.values.networks import acting, settings
from modrl.modules.values.networks.acting import COARSE_BITS, EXACT_BITS, MODULE, NETWORKS, PART
from modrl.modules.values.networks.parts import Part, View, count_weights, views_of
from modrl.modules.values.networks.tutor import Tutor

MAX_WEIGHTS = 8_000_000


class Networks(Studious):
    """The networks of every module."""

    ModuleSettings, LearnerSettings = settings.Module, settings.Learner
    ignored: ClassVar = {
        "alpha": "a network's step size is learner.learning_rate.",
        "initial": "a network's Q-values start at 0.",
    }
    locate, fill = staticmethod(acting.locate), staticmethod(acting.fill)

    @classmethod
    def defaults(cls, game: BaseGame, steps: int) -> dict[str, Any]:
        return settings.suited(game, steps)

    @classmethod
    def default_state(cls, game: BaseGame, each: str | None) -> list[str]:
        kinds = [each] if each else game.objects
        objects = [f"{kind}_{name}" for kind in kinds for name in game.objects[kind].features]
        return list(dict.fromkeys([*game.features, *objects]))

    def __init__(self, plan: Plan, seed: int) -> None:
        super().__init__(plan, seed)
        self.period = plan.settings.round_steps
        views = {module: views_of(module, plan.game) for module in plan.modules}
        _check_size(plan, views)
        exact = [all(f.whole for view in own for f in view.features(plan.game)) for own in views.values()]
        self._firsts = np.cumsum([0, *(1 << (EXACT_BITS if whole else COARSE_BITS) for whole in exact)])
        self.places = int(self._firsts[-1])
        self._records, self._owner = np.zeros(1, NETWORKS), Owner()
        self.data, self.modules = self._records[0], np.zeros(len(plan.modules), MODULE)
        self.visits = np.zeros(self.places, np.int64)
        self.modules["scale"], self.modules["exact"], self.modules["first_place"] = (
            1,
            exact,
            self._firsts[:-1],
        )
        self._owner.link(self.data, "modules", self.modules)
        self._owner.link(self.data, "visits", self.visits)
        self.parts = {
            module: self._make_parts(number, views[module], np.random.default_rng([seed, number]))
            for number, module in enumerate(plan.modules)
        }
        self.tutor = Tutor(plan, self._records, list(self.parts.values()), self.modules["scale"])

    def _make_parts(self, number: int, views: list[View], random: np.random.Generator) -> list[Part]:
        plan, nets = self.plan, np.zeros(len(views), PART)
        self._owner.link(self.modules[number], "parts", nets)
        firsts = accumulate((view.floats for view in views), initial=0)
        parts = [
            Part(net, view, plan.modules[number], plan.game, plan.actions, first)
            for net, view, first in zip(nets, views, firsts, strict=False)
        ]
        for part in parts:
            part.initialise(random)
        return parts

    def key_length(self, module: Module) -> int:
        return 1 + (sum(part.view.floats for part in self.parts[module]) + 1) // 2

    def inputs(self, module: Module) -> list[list[str]]:
        """The module's own features, and then for each kind of object those of every slot."""
        super().inputs(module)
        names, (own, *kinds) = self.plan.game.all_features, (part.view for part in self.parts[module])
        return [own.own] + [
            [
                published
                for name in dict.fromkeys(["id", "distance", *view.names])
                for published in module.spread(f"{view.kind}_{name}", None, names)
            ]
            for view in kinds
        ]

    def support(self, copy: int, key: np.ndarray) -> int:
        return int(self.visits[key[0]])

    def capacity(self, step_bytes: int) -> int:
        own = self.plan.settings
        least = 2 * (own.round_steps + own.sequence_steps + 1)
        if (steps := (own.memory_mb << 20) // step_bytes) < least:
            raise InputError(
                f"learner.memory_mb: a step takes {step_bytes:,} bytes, and at least {least:,} must be "
                f"remembered. Raise this to {(least * step_bytes >> 20) + 1} or more."
            )
        return steps

    def warm_up(self, desk: Desk) -> None:
        self.tutor.prepare(desk)

    def study(self, desk: Desk) -> None:
        self.tutor.teach(desk)

    def learned(self) -> dict[str, np.ndarray]:
        own = {"scale": self.modules["scale"], "visits": self.visits, "first_place": self._firsts.copy()}
        return own | self.tutor.learned()

    def save(self, keys: np.ndarray, places: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        arrays, places = super().save(keys, places)
        for number, parts in enumerate(self.parts.values()):
            for index, part in enumerate(parts):
                arrays |= {f"{number}/{index}/{name}": array for name, array in part.save().items()}
        return arrays, places

    def restore(self, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        for number, module in enumerate(self.plan.modules):
            self._restore_parts(module, arrays, number)
        restored = super().restore(arrays)
        if not np.all(self.modules["scale"] > 0):
            raise ValueError("the scale of the rewards is out of range")
        return restored

    def _restore_parts(self, module: Module, arrays: Mapping[str, np.ndarray], number: int) -> None:
        for index, part in enumerate(self.parts[module]):
            prefix = f"{number}/{index}/"
            part.restore({n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)})

    def check_keys(self, copy: int, keys: np.ndarray) -> None:
        floats = keys[:, 1:].view(np.float32)
        for part in self.parts[self.plan.modules[copy]][1:]:
            counts = floats[:, part.net.first]
            if not np.all((counts >= 0) & (counts <= part.view.most)):
                raise ValueError("a remembered state has too many objects")
        if not np.isfinite([floats.min(initial=0), floats.max(initial=0)]).all():
            raise ValueError("a remembered state is not finite")

    def adopt(self, module: Module, source: Source) -> tuple[np.ndarray, np.ndarray]:
        number = self.plan.modules.index(module)
        places = np.arange(*self._firsts[number : number + 2])
        entries = places - places[0] + source.arrays["learned/first_place"][source.number]
        try:
            self._restore_parts(module, source.arrays, source.number)
        except ValueError as error:
            raise InputError(
                f"{error}. Declare its features as they were, or train the module anew."
            ) from None
        self.modules["scale"][number] = source.arrays["learned/scale"][source.number]
        self.visits[places] = source.arrays["learned/visits"][entries]
        return places, entries

    def describe(self, module: Module) -> dict[str, Any]:
        parts = self.parts[module]
        return {
            "networks": len(parts),
            "weights": sum(len(part.weights) for part in parts),
            "bytes": sum(array.nbytes for part in parts for array in part.learned().values()),
        }


def _check_size(plan: Plan, views: Mapping[Module, list[View]]) -> None:
    weights = 0
    for module, own in views.items():
        weights += sum(count_weights(v.features(plan.game), module.own.hidden, plan.actions) for v in own)
        if weights > MAX_WEIGHTS:
            raise InputError(
                f"{module.where}: the networks would have {weights:,} weights, and the limit is "
                f"{MAX_WEIGHTS:,}. Give this module a shorter `state`, or a smaller `hidden`."
            )

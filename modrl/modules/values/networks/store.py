"""Networks as a kind of values: making them, timing their rounds, and saving them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from modrl.compiled.links import Owner, direct
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import padded
from modrl.errors import InputError, RunError
from modrl.game import BaseGame
from modrl.modules.values.contract import Desk, Module, Plan, Source, Studious
from modrl.modules.values.networks import acting, settings
from modrl.modules.values.networks.acting import COARSE_BITS, EXACT_BITS, MODULE, NETWORKS, PART
from modrl.modules.values.networks.parts import Part, count_weights, views_of
from modrl.modules.values.networks.passes import STUDY
from modrl.modules.values.networks.study import draw_targets, fit_targets, tally_returns
from modrl.nn.optimiser import Diverged

MAX_WEIGHTS = 8_000_000
FIRST_ROUND = 1024
"""No round comes before so many steps."""
_SAMPLE = 4000
"""The inputs are fitted to so many remembered states, whenever the steps have grown by a quarter."""
_CURIOUS = 0.7
"""The share of training over which curiosity fades. It stays whole until there has been a reward."""
_SUMS = ("usual_novelty", "largest", "running", "total", "squares")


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
        return settings.suited(steps, bool(game.objects))

    @classmethod
    def default_state(cls, game: BaseGame, each: str | None) -> list[str]:
        kinds = [each] if each else game.objects
        objects = [f"{kind}_{name}" for kind in kinds for name in game.objects[kind].features]
        return list(dict.fromkeys([*game.features, *objects]))

    def __init__(self, plan: Plan, seed: int) -> None:
        super().__init__(plan, seed)
        self.period = plan.settings.round_steps
        views = {module: views_of(module, plan.game) for module in plan.modules}
        exact = [all(f.whole for view in own for f in view.features(plan.game)) for own in views.values()]
        self._firsts = np.cumsum([0, *(1 << (EXACT_BITS if whole else COARSE_BITS) for whole in exact)])
        self.places = int(self._firsts[-1])
        self._records, self._studies, self._owner = np.zeros(1, NETWORKS), np.zeros(1, STUDY), Owner()
        self.data, self._study = self._records[0], self._studies[0]
        self.modules, self.visits = np.zeros(len(plan.modules), MODULE), np.zeros(self.places, np.int64)
        self.modules["scale"] = 1
        self.modules["exact"], self.modules["first_place"] = exact, self._firsts[:-1]
        self._owner.link(self.data, "modules", self.modules)
        self._owner.link(self.data, "visits", self.visits)
        self._next_fit, self._scaled = np.zeros((), np.int64), np.zeros((), np.int64)
        self.parts: dict[Module, list[Part]] = {}
        self._floats: dict[Module, int] = {}
        weights = 0
        for number, module in enumerate(plan.modules):
            weights += sum(
                count_weights(v.features(plan.game), module.own.hidden, plan.actions) for v in views[module]
            )
            if weights > MAX_WEIGHTS:
                raise InputError(
                    f"{module.where}: the networks would have {weights:,} weights, and the limit is "
                    f"{MAX_WEIGHTS:,}. Give this module a shorter `state`, or a smaller `hidden`."
                )
            nets, first = np.zeros(len(views[module]), PART), len(views[module][0].own)
            self._owner.link(self.modules[number], "parts", nets)
            self.parts[module], random = [], np.random.default_rng([seed, number])
            for net, view in zip(nets, views[module], strict=True):
                self.parts[module].append(part := Part(net, view, module, plan.game, plan.actions, first))
                part.initialise(random)
                first += 1 + view.most * len(view.names) if view.kind else 0
            self._floats[module] = first

    def key_length(self, module: Module) -> int:
        return 1 + (self._floats[module] + 1) // 2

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
        own, study, modules = self.plan.settings, self._study, len(self.modules)
        samples, drawn = (
            max(2 * own.minibatch, own.sequence_steps + 1),
            own.sequences * own.sequence_steps + 1,
        )
        for key in (
            "sequences",
            "sequence_steps",
            "minibatch",
            "weight_decay",
            "averaging",
            "gap",
            "failure_cost",
        ):
            study[key] = getattr(own, key)
        study.modules, study.actions = modules, self.plan.actions
        study.width, study.store, study.joint = (
            padded(self.plan.actions + 1),
            desk.store,
            own.joint * self.plan.summed,
        )
        counts = {"rows": drawn, "order": drawn, "batch": samples}
        sizes = {"targets": drawn, "sums": samples * int(study.width), "errors": samples}
        self.work = {name: np.zeros(count, np.int64) for name, count in counts.items()}
        self.work |= {name: aligned_zeros(modules * size) for name, size in sizes.items()}
        for name, array in self.work.items():
            self._owner.link(study, name, array)
        weights = np.array([m.settings.weight * (not m.settings.frozen) for m in self.plan.modules])
        study.pupils["share"][:modules] = weights / (weights.max() or 1)
        study.pupils["seat"][:modules] = np.flatnonzero(desk.models[0].modules["store"] == desk.store)
        for _, part in self._learning_parts(frozen=True):
            part.prepare(samples)
        own_records = self._records, self._studies
        self._draw_targets = direct(draw_targets, *own_records, desk.models, desk.players, desk.trainers)
        self._fit_targets = direct(fit_targets, *own_records, desk.models, desk.trainers)
        self._tally_returns = direct(tally_returns, self._studies, desk.models, desk.trainers)

    def _learning_parts(self, frozen: bool = False) -> Iterator[tuple[int, Part]]:
        for number, module in enumerate(self.plan.modules):
            if frozen or not module.settings.frozen:
                yield from ((number, part) for part in self.parts[module])

    def study(self, desk: Desk) -> None:
        own, steps = self.plan.settings, int(desk.trainers[0].steps)
        self._tally_returns(self._studies, desk.models, desk.trainers)
        if steps < FIRST_ROUND or all(module.settings.frozen for module in self.plan.modules):
            return
        if steps >= self._next_fit:
            self._refit(desk)
            self._next_fit[...] = steps + steps // 4
        self._rescale()
        done = min((steps - self.period) / own.decay_steps, 1)
        self._study.rate = own.learning_rate * (1 - done * (1 - own.decay_to))
        self._study.first_failure = self.plan.game.first_failure
        left = max(1 - done / _CURIOUS, 0) if self._scaled else 1
        self._study.curiosity = own.curiosity * left
        self._study.pupils["scale"][: len(self.modules)] = self.modules["scale"]
        try:
            self._learn_round(desk)
        except Diverged as error:
            raise RunError(
                f"the network of the module {self.plan.modules[self._study.fitting].name} diverged at step "
                f"{steps:,}: {error}. Any earlier checkpoint is intact. Train anew with a lower "
                "learner.learning_rate."
            ) from None

    def _learn_round(self, desk: Desk) -> None:
        self._draw_targets(self._records, self._studies, desk.models, desk.players, desk.trainers)
        self._fit_targets(self._records, self._studies, desk.models, desk.trainers)

    def _refit(self, desk: Desk) -> None:
        count = len(desk.remembered["keys"][: desk.trainers[0].memory.count])
        rows = np.random.default_rng(count).permutation(count)[:_SAMPLE]
        for number, part in self._learning_parts():
            copy = self._study.pupils[number].seat
            module, present = desk.models[0].modules[copy], rows[desk.remembered["present"][rows, copy] != 0]
            keys = desk.remembered["keys"][present, module.first_word + 1 : module.first_word + module.words]
            part.refit(part.gather(np.ascontiguousarray(keys).view(np.float32)))

    def _rescale(self) -> None:
        """Keep the networks' outputs near 1, in units of the spread of the modules' running returns."""
        learning = sorted({number for number, _ in self._learning_parts()})
        pupils, count = self._study.pupils[learning], max(int(self._study.tallied), 1)
        squares = pupils["squares"].sum() / count
        variance = max(squares - ((pupils["total"] / count) ** 2).sum(), squares / 100)
        scale, old = max(math.sqrt(variance), pupils["largest"].max() / 10), self.modules["scale"].copy()
        if scale > 1e-20 and not (self._scaled and np.allclose(old[learning], scale, rtol=0.02, atol=0)):
            for number, part in self._learning_parts():
                if self._scaled or self.plan.modules[number].settings.source:
                    part.rescale(old[number] / scale)
            self.modules["scale"][learning], self._scaled[...] = scale, 1

    def learned(self) -> dict[str, np.ndarray]:
        pupils = self._study.pupils[: len(self.modules)]
        counts = {"visits": self.visits, "next_fit": self._next_fit, "tallied": self._studies["tallied"]}
        counts |= {"scaled": self._scaled, "first_place": self._firsts.copy()}
        return {"scale": self.modules["scale"], **counts, **{name: pupils[name] for name in _SUMS}}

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
        if self._study.tallied < 0 or not np.all(self.modules["scale"] > 0):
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

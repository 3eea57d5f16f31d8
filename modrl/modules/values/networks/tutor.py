"""What only training needs: timing each round's rate, fitting the inputs, and keeping the rewards' scale."""

import math
from collections.abc import Sequence

import numpy as np

from modrl.compiled.links import Owner, direct
from modrl.compiled.memory import aligned_zeros
from modrl.compiled.vectors import padded
from modrl.errors import RunError
from modrl.modules.values.contract import Desk, Plan
from modrl.modules.values.networks.parts import Part
from modrl.modules.values.networks.passes import STUDY
from modrl.modules.values.networks.study import draw_targets, fit_targets, tally_returns
from modrl.nn.optimiser import Diverged

FIRST_ROUND = 1024
"""No round comes before so many steps."""
_SAMPLE = 4000
"""The inputs are fitted to so many remembered states, whenever the steps have grown by a quarter."""
_CURIOUS = 0.7
"""The share of training over which curiosity fades. It stays whole until there has been a reward."""
_SETTINGS = ["sequences", "sequence_steps", "minibatch", "weight_decay", "averaging", "gap", "failure_cost"]
_SUMS = ("usual_novelty", "largest", "running", "total", "squares")


class Tutor:
    """One STUDY record. `stores` is the store's record, and `parts` and `scales` are its modules'."""

    def __init__(
        self, plan: Plan, stores: np.ndarray, parts: Sequence[list[Part]], scales: np.ndarray
    ) -> None:
        self.plan, self._parts, self._scales, self._owner = plan, parts, scales, Owner()
        self._records = stores, np.zeros(1, STUDY)
        self.study = self._records[1][0]
        self._pupils = self.study.pupils[: len(parts)]
        self._learning = [number for number, module in enumerate(plan.modules) if not module.settings.frozen]
        self._next_fit, self._scaled = np.zeros((), np.int64), np.zeros((), np.int64)

    def learned(self) -> dict[str, np.ndarray]:
        counts = {"next_fit": self._next_fit, "scaled": self._scaled, "tallied": self._records[1]["tallied"]}
        return counts | {name: self._pupils[name] for name in _SUMS}

    def prepare(self, desk: Desk) -> None:
        own, study, modules = self.plan.settings, self.study, len(self._parts)
        for key in _SETTINGS:
            study[key] = getattr(own, key)
        study.modules, study.actions, study.width = modules, self.plan.actions, padded(self.plan.actions + 1)
        study.store, study.joint = desk.store, own.joint * self.plan.summed
        self._pupils["share"] = self.plan.shares
        self._pupils["seat"] = desk.seats
        samples = max(2 * own.minibatch, own.sequence_steps + 1)
        drawn = own.sequences * own.sequence_steps + 1
        counts = {"rows": drawn, "order": drawn, "batch": samples}
        sizes = {"targets": drawn, "sums": samples * int(study.width), "errors": samples}
        self.work = {name: np.zeros(count, np.int64) for name, count in counts.items()}
        self.work |= {name: aligned_zeros(modules * size) for name, size in sizes.items()}
        for name, array in self.work.items():
            self._owner.link(study, name, array)
        for parts in self._parts:
            for part in parts:
                part.prepare(samples)
        self._draw_targets = direct(draw_targets, *self._records, desk.models, desk.players, desk.trainers)
        self._fit_targets = direct(fit_targets, *self._records, desk.models, desk.trainers)
        self._tally_returns = direct(tally_returns, self._records[1], desk.models, desk.trainers)

    def teach(self, desk: Desk) -> None:
        own, study, steps = self.plan.settings, self.study, int(desk.trainers[0].steps)
        self._tally_returns(self._records[1], desk.models, desk.trainers)
        if steps < FIRST_ROUND or not self._learning:
            return
        if steps >= self._next_fit:
            self._refit(desk)
            self._next_fit[...] = steps + steps // 4
        self._rescale()
        done = min((steps - own.round_steps) / own.decay_steps, 1)
        study.rate = own.learning_rate * (1 - done * (1 - own.decay_to))
        study.curiosity = own.curiosity * (max(1 - done / _CURIOUS, 0) if self._scaled else 1)
        study.first_failure, self._pupils["scale"] = self.plan.game.first_failure, self._scales
        try:
            self.learn_round(desk)
        except Diverged as error:
            raise RunError(
                f"the network of the module {self.plan.modules[study.fitting].name} diverged at step "
                f"{steps:,}: {error}. Any earlier checkpoint is intact. Train anew with a lower "
                "learner.learning_rate."
            ) from None

    def learn_round(self, desk: Desk) -> None:
        self._draw_targets(*self._records, desk.models, desk.players, desk.trainers)
        self._fit_targets(*self._records, desk.models, desk.trainers)

    def _refit(self, desk: Desk) -> None:
        keys, present = desk.remembered["keys"], desk.remembered["present"]
        count = min(len(keys), int(desk.trainers[0].memory.count))
        rows = np.random.default_rng(count).permutation(count)[:_SAMPLE]
        for number in self._learning:
            module = desk.models[0].modules[seat := self._pupils[number].seat]
            own = keys[
                rows[present[rows, seat] != 0], module.first_word + 1 : module.first_word + module.words
            ]
            for part in self._parts[number]:
                part.refit(part.gather(np.ascontiguousarray(own).view(np.float32)))

    def _rescale(self) -> None:
        """Keep the networks' outputs near 1, in units of the spread of the modules' running returns.

        What a new module has learned before the first reward is curiosity, which is in those units already.
        """
        pupils, count = self._pupils[self._learning], max(int(self.study.tallied), 1)
        squares = pupils["squares"].sum() / count
        variance = max(squares - ((pupils["total"] / count) ** 2).sum(), squares / 100)
        scale = max(math.sqrt(variance), pupils["largest"].max() / 10)
        if scale <= 1e-20 or (self._scaled and np.allclose(self._scales[self._learning], scale, 0.02, 0)):
            return
        for number in self._learning:
            if self._scaled or self.plan.modules[number].settings.source:
                for part in self._parts[number]:
                    part.rescale(self._scales[number] / scale)
        self._scales[self._learning], self._scaled[...] = scale, 1

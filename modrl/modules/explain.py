"""Why a modular agent acted: the ballot that `decide` has just filled, copied out as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modrl.game import Button, Feature
from modrl.modules.agent import ModularAgent
from modrl.modules.ballot import NOBODY, TALLY
from modrl.modules.design import Design
from modrl.modules.gates.fixed import SUM
from modrl.session import Session


@dataclass(frozen=True)
class Seat:
    """A place in an explanation. A module that repeats over objects has one for each copy that can vote."""

    module: int
    """Its place in `design.modules`."""
    name: str
    rank: int
    """0 for the nearest object, 1 for the next, and so on."""
    features: tuple[str, ...]
    """What gives its values, as the config names them."""
    main: int
    """How many of these, from the start, are its main ones, which a first table sees."""
    weight: float


@dataclass(frozen=True)
class Opinion:
    """What one module saw and thought in one step."""

    copy: int
    """Its number in the ballot."""
    voting: bool
    values: list[float]
    """The value of each of its seat's features."""
    q: np.ndarray
    proposal: int
    updates: int
    """How many updates stand behind its values here."""
    claim: float | None
    """What a gate that learns has stored for obeying it here: its W-value, or the arbiter's Q-value."""


@dataclass(frozen=True)
class Explanation:
    """One decision."""

    action: int
    opinions: list[Opinion | None]
    """One for each seat, or None where no module is present."""
    owners: list[int]
    """The seat that decided each button, or NOBODY."""
    total: np.ndarray | None
    """The weighted sum of the Q-values, if that is what the gate went by."""


class Explainer:
    """Reads an agent's decisions. It changes nothing in the agent."""

    def __init__(self, agent: ModularAgent) -> None:
        self.agent = agent
        design, game = agent.design, agent.game
        self.presses = design.presses
        """Each action's value of each button."""
        self.sums = design.gate is SUM
        self.seats: list[Seat] = []
        self.published: list[list[str]] = []
        """For each copy, the game's names of its seat's features."""
        self._groups: list[tuple[range, int]] = []
        self.rewards = np.zeros((len(design.copies), len(game.all_signals)))
        """Each copy's weight on each signal."""
        for number, module in enumerate(design.modules):
            settings, names = module.settings, game.all_features
            features, main = tuple(agent.model.inputs[module]), agent.model.store_of(module).inputs(module)[0]
            count = min(settings.nearest or len(module.slots), len(module.slots))
            self._groups.append((range(len(self.published), len(self.published) + len(module.slots)), count))
            self.seats += [
                Seat(number, module.name, i, features, len(set(main)), settings.weight) for i in range(count)
            ]
            for slot in module.slots:
                for name, weight in module.reward_terms(slot, game.all_signals):
                    self.rewards[len(self.published), game.all_signals.index(name)] += weight
                self.published.append([module.published(name, slot, names) for name in features])
        places = {name: i for i, name in enumerate(game.all_features)}
        self._columns = [np.array([places[name] for name in names], np.int64) for names in self.published]

    def explain(self, session: Session) -> Explanation:
        """Describe the decision that `agent.decide(session)` has just made in this thread."""
        model, player, actions = self.agent.model, self.agent.player, len(self.presses)
        ballot, modules, drawn = player.ballot, model.modules, model.design.gate.proposals
        action, voters = int(player.record.action), ballot.voter[: ballot.count].tolist()
        present, distance = player.record.present.tolist(), session.features[modules["distance"]].tolist()
        q, proposals = ballot.q[: len(modules), :actions].copy(), ballot.proposal.tolist()

        def opinion(copy: int) -> Opinion:
            # A gate that goes by the values alone draws no proposals, so the best action stands in.
            best = proposals[copy] if drawn else int(q[copy].argmax())
            proposal = action if not drawn and q[copy, action] == q[copy, best] else best
            values = session.features[self._columns[copy]].tolist()
            updates = model.stores[modules["store"][copy]].support(
                int(modules["number"][copy]), player.key(copy)
            )
            return Opinion(copy, copy in voters, values, q[copy], proposal, int(updates), self._claim(copy))

        opinions: list[Opinion | None] = []
        for copies, count in self._groups:
            ranked = sorted((c for c in copies if present[c]), key=lambda c: (c not in voters, distance[c]))
            opinions += [opinion(ranked[rank]) if rank < len(ranked) else None for rank in range(count)]
        seats = {found.copy: seat for seat, found in enumerate(opinions) if found}
        owners = [seats.get(owner, NOBODY) for owner in ballot.owner[: len(session.buttons)].tolist()]
        total = ballot.q[TALLY, :actions].copy() if self.sums and voters else None
        return Explanation(action, opinions, owners, total)

    def _claim(self, copy: int) -> float | None:
        memory, gate = self.agent.model.memory, self.agent.design.gate
        if not gate.learn:
            return None
        rows, last = self.agent.player.ballot.row, len(self.published) - 1
        if gate.arbiter:
            return float(memory[rows[last], copy]) if copy < last < memory.shape[1] else None
        return float(memory[rows[copy], 0]) if memory.shape[1] == 1 else None


def value_names(design: Design) -> list[list[str]]:
    """Name each value of each button."""
    buttons = zip(design.game.buttons.values(), design.sizes, strict=True)
    return [
        [f"{level:.3g}" for level in np.linspace(*button.span, size)]
        if button.span
        else [button.labels[i] if i < len(button.labels) else str(i) for i in range(size)]
        for button, size in buttons
    ]


def is_switch(button: Button) -> bool:
    """Whether a button is simply pressed or not."""
    return button.values == 2 and not button.span and not button.labels


def action_names(design: Design) -> list[str]:
    """Name each action by its buttons, as in `right+jump`."""
    buttons, values = design.game.buttons, value_names(design)

    def name(presses: Sequence[int]) -> str:
        if len(buttons) == 1 and next(iter(buttons.values())).labels:
            return values[0][presses[0]]
        parts = [
            key if is_switch(button) else f"{key}={names[press]}"
            for (key, button), names, press in zip(buttons.items(), values, presses, strict=True)
            if press or not is_switch(button)
        ]
        return "+".join(parts) or "no button"

    return [name(row) for row in design.presses.tolist()]


def value_text(feature: Feature, value: float) -> str:
    """Write a feature's value by its label, or as a number with its unit."""
    if feature.labels and 0 <= value - feature.low < len(feature.labels):
        return feature.labels[int(value - feature.low)]
    number = f"{value:.0f}" if feature.whole or 1000 <= abs(value) < 1e7 else f"{value:.3g}"
    return f"{number} {feature.unit}".rstrip()

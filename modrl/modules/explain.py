"""Why a modular agent acted: the ballot that `decide` has just filled, copied out as plain data."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from modrl.agent import Agent
from modrl.errors import InputError
from modrl.game import Button, Feature
from modrl.modules.agent import ModularAgent
from modrl.modules.ballot import NOBODY, TALLY
from modrl.modules.causes import Causes, Inquiry, Usual
from modrl.modules.design import Design
from modrl.modules.gates.fixed import SUM
from modrl.modules.probing import state_of, values_in
from modrl.modules.sight import Sight
from modrl.modules.values.networks.store import Networks
from modrl.modules.values.tables.store import Tables
from modrl.session import Buffers, Session

_TRIFLE = 0.02
_REST = {"", "-", "none", "noop", "no-op", "nothing", "stay", "still", "idle", "rest", "wait"}

Subject = tuple[int, float]
"""A copy of a module, and the id of its object or else 0. It stays the same while the object is in view."""


@dataclass(frozen=True)
class Seat:
    """A module, as explanations present it."""

    module: int
    """Its place in `design.modules`."""
    name: str
    each: str | None
    """The kind of object that it has a copy for each of."""
    copies: range
    """Its numbers in the ballot, one for each slot."""
    nearest: int
    """How many of its copies can vote."""
    trifle: float
    """Its Q-values hardly differ if they lie within this: a small share of its largest reward weight."""
    features: tuple[str, ...]
    """What gives its values, as the config names them. Outside a table, only its plain inputs."""
    main: int
    """How many of these, from the start, are its main ones, which a first table sees."""
    weight: float
    sight: Sight
    tabular: bool
    """Whether its values are in tables. Any other module is shown by the causes of its values."""
    generalises: bool
    """Whether its values may be sound in a state that training never met, as a network's are."""


@dataclass(frozen=True)
class Opinion:
    """What one copy of a module saw and thought in one step."""

    copy: int
    """Its number in the ballot."""
    subject: Subject
    voting: bool
    abstains: bool
    """Whether its store has it sit out although it is present, as a network does that has no object."""
    owns: bool
    """Whether it decided a button."""
    stake: float
    """Its weight, times the mean distance of its Q-value for the gate's action from those of the other legal
    actions. So it is large if the copy strongly favoured that action, and also if it was overruled."""
    values: list[float]
    """The value of each of its seat's features."""
    q: np.ndarray
    proposal: int
    updates: int
    """How many updates stand behind its values here."""
    claim: float | None
    """What a gate that learns has stored for obeying it here: its W-value, or the arbiter's Q-value."""
    features: np.ndarray = field(repr=False, compare=False)
    """All of the game's, as `state_of` gives them."""
    inquire: Callable[[], Causes] = field(repr=False, compare=False)

    @cached_property
    def causes(self) -> Causes:
        """What went into its Q-values. Finding that takes time, so it waits until someone asks."""
        return self.inquire()


@dataclass(frozen=True)
class Explanation:
    """One decision."""

    action: int
    legal: np.ndarray
    """Whether each action may be taken. The Q-values of the others mean nothing."""
    opinions: list[list[Opinion]]
    """For each module, its copies that are present and near enough to vote, nearest first."""
    present: list[list[Subject]]
    """For each module, all of its copies that are present."""
    owners: list[int]
    """The module that decided each button, or NOBODY."""
    total: np.ndarray | None
    """The weighted sum of the Q-values, if that is what the gate went by."""
    rival: int | None
    """The next best action, by `total` or else for the modules that decided. None if no other is legal."""


class Explainer:
    """Reads an agent's decisions. It changes nothing in the agent."""

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, ModularAgent):
            raise InputError("this agent is one network, so it has no modules to explain.")
        self.agent = agent
        self._usual: Usual | None = None
        design, game = agent.design, agent.game
        self.presses = design.presses
        """Each action's value of each button."""
        self.sums = design.gate is SUM
        self.seats: list[Seat] = []
        self.published: list[list[str]] = []
        """For each copy, the game's names of its seat's features."""
        self.rewards = np.zeros((len(design.copies), len(game.all_signals)))
        """Each copy's weight on each signal."""
        for number, module in enumerate(design.modules):
            settings, names = module.settings, game.all_features
            store, sight = agent.model.store_of(module), Sight(agent.model, module)
            tabular, copies = isinstance(store, Tables), sight.copies
            features = tuple(agent.model.inputs[module] if tabular else sight.inputs)
            self.seats.append(
                Seat(
                    module=number,
                    name=module.name,
                    each=None if module.pooled else settings.each,
                    copies=copies,
                    nearest=min(settings.nearest or len(copies), len(copies)),
                    trifle=_TRIFLE * max(map(abs, settings.reward.values()), default=0),
                    features=features,
                    main=len(set(store.inputs(module)[0])),
                    weight=settings.weight,
                    sight=sight,
                    tabular=tabular,
                    generalises=isinstance(store, Networks),
                )
            )
            for slot in module.slots:
                for name, weight in module.reward_terms(slot, game.all_signals):
                    self.rewards[len(self.published), game.all_signals.index(name)] += weight
                self.published.append([module.published(name, slot, names) for name in features])
        places = {name: i for i, name in enumerate(game.all_features)}
        self._columns = [np.array([places[name] for name in names], np.int64) for names in self.published]
        self._ids = agent.model.modules["id"].tolist()

    def survey(self, session: Session) -> None:
        """Play on a session to see what is usual, unless that is known from half of the training or more."""
        if self._usual is None or self.agent.steps > 2 * self._usual.steps:
            self._usual = Usual(self.agent, session)

    def _causes(self, inquiry: Inquiry) -> Causes:
        if self._usual is None:
            with Session(self.agent.game) as session:
                self._usual = Usual(self.agent, session)
        return inquiry.causes(self._usual)

    def subject(self, session: Buffers, copy: int) -> Subject:
        """Return what a copy looks at now."""
        return copy, session.features.item(self._ids[copy]) if self._ids[copy] >= 0 else 0.0

    def explain(self, session: Buffers) -> Explanation:
        """Describe the decision that `agent.decide(session)` has just made in this thread."""
        model, player, actions = self.agent.model, self.agent.player, len(self.presses)
        ballot, modules, drawn = player.ballot, model.modules, model.design.gate.proposals
        action, voters = int(player.record.action), set(ballot.voter[: ballot.count].tolist())
        present, distance = player.record.present.tolist(), session.features[modules["distance"]].tolist()
        legal, owners = ballot.legal[:actions] != 0, ballot.owner[: len(session.buttons)].tolist()
        q = np.where(legal, ballot.q[: len(modules), :actions], 0)
        if drawn:
            proposals = ballot.proposal.tolist()
        else:  # A gate that goes by the values alone draws no proposals, so the best action stands in.
            best = np.where(legal, q, -np.inf)
            proposals = np.where(q[:, action] == best.max(axis=1), action, best.argmax(axis=1)).tolist()
        stakes = (np.abs(q[:, legal] - q[:, [action]]).sum(axis=1) / max(1, legal.sum() - 1)).tolist()
        stores, numbers = modules["store"].tolist(), modules["number"].tolist()
        features = state_of(session)

        def opinion(seat: Seat, copy: int) -> Opinion:
            return Opinion(
                copy=copy,
                subject=self.subject(session, copy),
                voting=copy in voters,
                abstains=not (seat.tabular or copy in voters)
                and values_in(model, copy, features[None])[1].item(),
                owns=copy in owners,
                stake=seat.weight * stakes[copy],
                values=session.features[self._columns[copy]].tolist(),
                q=q[copy],
                proposal=proposals[copy],
                updates=int(model.stores[stores[copy]].support(numbers[copy], player.key(copy))),
                claim=self._claim(copy),
                features=features,
                inquire=partial(self._causes, Inquiry(self.agent, seat.sight, copy, features)),
            )

        opinions, subjects = [], []
        for seat in self.seats:
            here = sorted(
                (c for c in seat.copies if present[c]), key=lambda c: (c not in voters, distance[c])
            )
            opinions.append([opinion(seat, copy) for copy in here[: seat.nearest]])
            subjects.append([self.subject(session, copy) for copy in here])
        deciders = [next((s.module for s in self.seats if owner in s.copies), NOBODY) for owner in owners]
        total = np.where(legal, ballot.q[TALLY, :actions], 0) if self.sums and voters else None
        heard = sorted(voters.intersection(owners) or voters)
        worth = ballot.weight[heard] @ q[heard] if total is None else total
        others = np.flatnonzero(legal & (np.arange(actions) != action))
        rival = int(others[worth[others].argmax()]) if len(others) else None
        return Explanation(action, legal, opinions, subjects, deciders, total, rival)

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


def resting_value(button: Button) -> int | None:
    """Return the first value whose label says that it is to do nothing."""
    return next((value for value, label in enumerate(button.labels) if str(label).lower() in _REST), None)


def rests(button: Button) -> bool:
    """Whether a button's first label says that the value 0 is to do nothing."""
    return resting_value(button) == 0


def action_names(design: Design) -> list[str]:
    """Name each action by its buttons, as in `right+jump`."""
    buttons, values = design.game.buttons, value_names(design)

    uses = Counter(name for names in values for name in names)

    def name(presses: Sequence[int]) -> str:
        if len(buttons) == 1 and next(iter(buttons.values())).labels:
            return values[0][presses[0]]
        parts = []
        for (key, button), names, press in zip(buttons.items(), values, presses, strict=True):
            if is_switch(button):
                parts += [key] * press
            elif press or not rests(button):
                telling = rests(button) and names[press][:1].isalpha() and uses[names[press]] == 1
                parts.append(names[press] if telling else f"{key}={names[press]}")
        return "+".join(parts) or "no button"

    return [name(row) for row in design.presses.tolist()]


def value_text(feature: Feature, value: float, digits: int = 3) -> str:
    """Write a feature's value by its label, or as a number with its unit."""
    if feature.labels and 0 <= value - feature.low < len(feature.labels):
        return feature.labels[int(value - feature.low)]
    number = (
        f"{value:.0f}" if feature.whole or 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:.{digits}g}"
    )
    return f"{number} {feature.unit}".rstrip()

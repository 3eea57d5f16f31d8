"""An agent's decisions with their reasons, for a program."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from modrl.agent import Agent
from modrl.modules.causes import push
from modrl.modules.explain import Explainer, Explanation, Opinion, Seat, action_names


@dataclass(frozen=True)
class Reasons:
    """What one copy of a module thought. `inputs`, `objects` and `cells` hold each one's `push`."""

    module: str
    slot: int | None
    """That of its object, if the module has a copy for each."""
    voting: bool
    q: np.ndarray
    """Its Q-value for each of `Why.actions`, or NaN for one that is illegal."""
    inputs: dict[str, float]
    objects: dict[str, float]
    """By kind and slot, as in `enemy3`."""
    cells: dict[str, np.ndarray]
    """For each board, as `[y, x]`."""
    values: dict[str, float]
    """What it saw of those inputs and objects, by the game's names."""


@dataclass(frozen=True)
class Decision:
    action: Any
    """As `Agent.act` returns it."""
    chosen: int
    """Its place in `Why.actions`."""
    rival: int | None
    """That of the next best action. With no other legal action it is None, and every push is 0."""
    modules: list[Reasons]


class Why:
    """Acts for an agent of modules, and says what pushed each module toward the action."""

    def __init__(self, agent: Agent) -> None:
        self._explainer = Explainer(agent)
        self.actions = action_names(self._explainer.agent.design)

    def act(self, observation: Any, info: Any = None) -> Decision:
        """Do what `agent.act` does, in its place."""
        explainer = self._explainer
        action = explainer.agent.act(observation, info)
        explanation = explainer.explain(explainer.agent._actor())
        seats = zip(explainer.seats, explanation.opinions, strict=True)
        modules = [_reasons(seat, opinion, explanation) for seat, opinions in seats for opinion in opinions]
        return Decision(action, explanation.action, explanation.rival, modules)


def _reasons(seat: Seat, opinion: Opinion, explanation: Explanation) -> Reasons:
    causes, chosen = opinion.causes, explanation.action
    rival = chosen if explanation.rival is None else explanation.rival
    return Reasons(
        module=seat.name,
        slot=opinion.copy - seat.copies.start if seat.each else None,
        voting=opinion.voting,
        q=np.where(explanation.legal, opinion.q, np.nan),
        inputs={cause.name: float(push(cause.q, chosen, rival)) for cause in causes.inputs},
        objects={
            f"{cause.name}{cause.slot}": float(push(cause.q, chosen, rival)) for cause in causes.objects
        },
        cells={own.board: push(own.q, chosen, rival) for own in causes.boards},
        values={
            name: value for cause in causes.inputs + causes.objects for name, value in cause.values.items()
        },
    )

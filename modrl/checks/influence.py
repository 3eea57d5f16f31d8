"""Whether each module has a say: an agent's decisions are made again with one module muted."""

from collections import Counter
from collections.abc import Iterator

from modrl.checks.findings import Finding
from modrl.modules.agent import ModularAgent
from modrl.modules.values.contract import Module
from modrl.session import Session

_FEWEST_LOSSES = 30
_ENOUGH_WINS = 50
_LOSSES_FOR_A_WIN = 200
"""A module that is overruled this often for each action that it changes counts as never heard."""


class Influence:
    """Decides for an agent, and counts how often each module is overruled and how often it matters."""

    def __init__(self, agent: ModularAgent) -> None:
        self.agent = agent
        self.losses, self.wins = Counter[Module](), Counter[Module]()

    def decide(self, session: Session) -> None:
        agent, player, draws = self.agent, self.agent.player, session.exchange.player_rng.item()

        def action() -> int:
            session.exchange.player_rng = draws
            agent.decide(session)
            return int(player.record.action)

        chosen, ballot = action(), player.ballot
        voters = {agent.design.copies[copy][0]: copy for copy in ballot.voter[: ballot.count][::-1]}
        doubtful = {module: copy for module, copy in voters.items() if self.wins[module] < _ENOUGH_WINS}
        for module, copy in doubtful.items():
            self.losses[module] += bool(ballot.q[copy, chosen] < ballot.q[copy, : ballot.actions].max())
        for module in doubtful:
            agent.mute(module.name)
            self.wins[module] += action() != chosen
            agent.mute(module.name, False)
        if doubtful:
            action()

    def findings(self) -> Iterator[Finding]:
        for module, losses in self.losses.items():
            if losses >= max(_FEWEST_LOSSES, _LOSSES_FOR_A_WIN * self.wins[module]):
                changed = f"only {self.wins[module]}" if self.wins[module] else "none"
                message = (
                    f"The module {module.name} never gets its way: it wanted another action in "
                    f"{losses:,} steps, and muting it changed {changed} of the agent's. "
                )
                yield Finding("warning", "influence", message + self._fix(module))

    def _fix(self, module: Module) -> str:
        weight = f"Raise modules.{module.name}.weight"
        order = f"Put {module.name} earlier in gate.order, or give the modules before it a `when`"
        return {
            "takeover": f"{order}.",
            "priority": f"{order}, or lower gate.hold.",
            "sum": f"{weight}, or the weights of its `reward`.",
            "vote": f"{weight}, or use the gate sum.",
            "highest": f"{weight} if its values are above 0. One that only avoids harm needs the gate sum.",
            "w": f"{weight}, or use the gate sum.",
            "arbi": f"Add to gate.reward what {module.name} is for, and to gate.state when it matters.",
        }.get(self.agent.design.gating.kind, f"{weight}, or check that the gate hears every voter.")

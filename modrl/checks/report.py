"""Playing a config's game for a moment, to describe it and find the usual faults before a long run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from modrl.agent import Agent
from modrl.catalog import make_agent, make_game
from modrl.checks import games, modules
from modrl.checks.findings import Finding
from modrl.checks.influence import Influence
from modrl.checks.sample import SECONDS, Sample
from modrl.config.reading import Config
from modrl.errors import GameError
from modrl.game import BaseGame, Game
from modrl.modules.agent import ModularAgent
from modrl.modules.sampling import within

SAMPLED_STEPS = 20_000
TRAINING_STEPS = {"compiled": 500_000, "python": 20_000}
"""An agent trains this long first, so that the sample reaches more of the game than random play would."""
_TRAINING_SLICES = 4096
_LATER_EPISODE = 10**6


@dataclass(frozen=True)
class Report:
    """What `modrl check --json` prints."""

    game: str
    sampled_steps: int
    masked_steps: int
    features: list[dict[str, Any]]
    signals: list[dict[str, Any]]
    buttons: list[dict[str, Any]]
    modules: list[dict[str, Any]]
    table_bytes: int
    """What all modules' values take, of any kind."""
    remembered: dict[str, int] | None
    """The most `steps` that training remembers, and their `bytes`, if a kind of values learns from those."""
    findings: list[Finding]


def check(config: Config) -> Report:
    """Describe a config's game and modules from sampled play, and list what looks wrong."""
    try:
        agent = make_agent(config)
    except GameError as error:  # From the play that finds features' ranges.
        game = make_game(config)
        return _report(config, game, None, [games.fault(game, error)])
    try:
        return _report(config, agent.game, agent if isinstance(agent, ModularAgent) else None, [])
    finally:
        agent.close()


def _report(config: Config, game: BaseGame, agent: ModularAgent | None, faults: list[Finding]) -> Report:
    @contextmanager
    def noting_faults() -> Iterator[None]:
        try:
            yield
        except GameError as error:
            faults.append(games.fault(game, error))

    findings, sample = list[Finding](), Sample(game)
    with noting_faults():
        findings += [*games.seeding(game), *games.derived_features(game)]
    with noting_faults():
        sample.play(None, 0, SAMPLED_STEPS // (2 if agent else 4))
    if agent:
        influence = Influence(agent)
        with noting_faults():
            _train(agent)
            sample.play(influence.decide, _LATER_EPISODE, SAMPLED_STEPS // 2)
    columns = sample.columns()
    features, signals = list(columns.describe_features()), list(columns.describe_signals())
    findings += [*dict.fromkeys(faults), *games.strays(features)]
    if not faults:  # What play did not reach before a fault says nothing.
        findings += games.never_legal(sample)
        findings += games.faulty_signals(signals, modules.earners(agent.design) if agent else {})
        if agent:
            findings += [
                *modules.idle_parts(agent.model, columns),
                *modules.reward_scales(agent.design, columns),
                *influence.findings(),
            ]
    described = [modules.describe(agent.model, module) for module in agent.design.modules] if agent else []
    return Report(
        game=config.game,
        sampled_steps=len(columns.ends),
        masked_steps=sample.masked,
        features=features,
        signals=signals,
        buttons=[
            {"name": name, "values": None if b.span else b.values, "labels": list(b.labels), "span": b.span}
            for name, b in game.buttons.items()
        ],
        modules=described,
        table_bytes=sum(module["bytes"] for module in described),
        remembered=modules.describe_memory(agent) if agent else None,
        findings=findings,
    )


def _train(agent: Agent) -> None:
    most = TRAINING_STEPS["compiled" if isinstance(agent.game, Game) else "python"]
    steps = min(agent.config.total_steps, most)
    for done in within(_TRAINING_SLICES, SECONDS):
        agent.learn(steps * (done + 1) // _TRAINING_SLICES - agent.steps)

"""From the names in a config to a game and a learner."""

import inspect
from importlib import import_module
from typing import Any

from modrl.agent import Agent
from modrl.config.reading import Config
from modrl.errors import InputError, inside, unknown
from modrl.game import BaseGame, GameFactory
from modrl.usercode.finding import beside, import_named, installed

LEARNERS = {
    "q": "modrl.modules.agent:ModularAgent",
    "ppo": "modrl.ppo.agent:PolicyAgent",
    "ppo-aux": "modrl.ppo.agent:PolicyAgent",
    "unreal": "modrl.ppo.agent:PolicyAgent",
}


def make_game(config: Config, env: Any = None) -> BaseGame:
    """Build the game that a config names, or wrap the Gymnasium instance `env`."""
    with inside(config.source), beside(config.source):
        found = None if env is not None else _find(config.game)
        if not isinstance(found, BaseGame | GameFactory):
            from modrl.adapters.gymnasium.game import wrap

            return wrap(config, env)
        if config.derive:
            raise InputError("derive: this is for Gymnasium environments. Add the features to the game.")
        accepted = inspect.signature(found.build).parameters if isinstance(found, GameFactory) else {}
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
            for key in config.options:
                if key not in accepted:
                    raise unknown("key", key, accepted, "options")
        return found(**config.options) if isinstance(found, GameFactory) else found


def _find(name: str) -> object:
    module, colon, attribute = name.partition(":")
    if colon:
        with inside("game"):
            return getattr(import_named(module), attribute, None)
    return installed("games")[name].load() if name in installed("games") else None


def make_agent(config: Config, seed: int = 0, env: Any = None) -> Agent:
    """Build an agent that has learned nothing yet."""
    kind = config.learner.get("kind", "q")
    with inside(config.source), beside(config.source):
        if not isinstance(kind, str) or kind not in LEARNERS:
            raise unknown("learner", str(kind), LEARNERS, "learner.kind")
        module, _, name = LEARNERS[kind].partition(":")
        return getattr(import_module(module), name)(config, make_game(config, env), seed)

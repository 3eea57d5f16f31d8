"""From the names in a config to a game and a learner."""

import dataclasses
import inspect
import os
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from modrl.agent import Agent
from modrl.choosing.choice import choose
from modrl.choosing.given import may_have_tables
from modrl.config import paths
from modrl.config.reading import Config, as_given, pinned, python_file, refuse_python_keys
from modrl.errors import inside, unknown
from modrl.game import BaseGame, Game, GameFactory
from modrl.storage.header import Origin
from modrl.usercode.loading import import_named, loaded_files
from modrl.usercode.ordinary import imported_files
from modrl.usercode.places import locate
from modrl.usercode.plugins import installed
from modrl.usercode.reads import digest, recording

LEARNERS = {
    "q": "modrl.modules.agent:ModularAgent",
    "ppo": "modrl.ppo.agent:PolicyAgent",
    "ppo-aux": "modrl.ppo.agent:PolicyAgent",
    "unreal": "modrl.ppo.agent:PolicyAgent",
}


def make_game(config: Config, env: Any = None) -> BaseGame:
    """Build the game that a config names, or wrap the Gymnasium instance `env`."""
    return _for_learner(_build_game(config, env), config)


def _for_learner(game: BaseGame, config: Config) -> BaseGame:
    return game if may_have_tables(config) else dataclasses.replace(game, binned=False)


def _build_game(config: Config, env: Any) -> BaseGame:
    config = pinned(config)
    with inside(config.source):
        found = None if env is not None else _find(config)
        if not isinstance(found, BaseGame | GameFactory):
            from modrl.adapters.wrapping import wrap

            return wrap(config, env)
        refuse_python_keys(config)
        accepted = inspect.signature(found.build).parameters if isinstance(found, GameFactory) else {}
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
            for key in config.options:
                if key not in accepted:
                    raise unknown("key", key, accepted, "options")
        game = found(**config.options) if isinstance(found, GameFactory) else found
    ignored = isinstance(game, Game) and game.legal and config.learner.get("masks") is False
    return dataclasses.replace(game, legal=None) if ignored else game  # type: ignore[call-arg]


def _find(config: Config) -> object:
    module, colon, attribute = config.game.partition(":")
    if module.endswith(".py") and (not colon or os.path.isfile(module)):
        raise python_file(config.game)
    if colon:
        with inside("game"):
            return getattr(import_named(module, config.places), attribute, None)
    return installed("games")[module].load() if module in installed("games") else None


def learner_for(config: Config) -> type[Agent]:
    kind = config.learner.get("kind", "q")
    if not isinstance(kind, str) or kind not in LEARNERS:
        with inside(config.source):
            raise unknown("learner", str(kind), LEARNERS, "learner.kind")
    module, _, name = LEARNERS[kind].partition(":")
    return getattr(import_module(module), name)


def make_agent(config: Config, seed: int = 0, env: Any = None) -> Agent:
    """Build an agent that has learned nothing yet, and note what it was made from."""
    config = pinned(config)
    learner_for(config)  # Refuses an unknown one before the game is built.
    named = paths.relative_paths(config.options)
    with recording() if config.places or named else nullcontext(dict[str, str]()) as read:
        game = _build_game(config, env)
    with inside(config.source):
        chosen, choice = choose(config, game)
    learner = learner_for(chosen)
    if game.objects and learner is not learner_for(
        config
    ):  # Each seats an environment's objects its own way.
        game = _build_game(chosen, env)
    game = _for_learner(game, chosen)
    options = {key: value for key, value in config.options.items() if key not in game.embedded}
    anchors = paths.anchors(paths.relative_paths(options), read)
    with inside(config.source):
        settled = {**game.settled, "options": paths.anchored(config.options, anchors)}
        agent = learner.fresh(replace(chosen, **settled), game, seed)
    files = {} if game.embedded else read | {path: digest(path) for path in anchors.values()}
    files = {path: known for path, known in files.items() if known}
    files |= loaded_files(config.places) | _code_of(env)
    agent.origin = Origin(given=as_given(config), choice=choice, files=files, traits=dict(game.traits))
    return agent


def _code_of(env: Any) -> dict[str, str]:
    """Return the user's imported files beside the one that an instance's class comes from."""
    folder = env is not None and locate(type(getattr(env, "unwrapped", env)).__module__)
    return imported_files(folder) if folder else {}

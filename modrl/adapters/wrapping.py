"""Choosing how a Gymnasium environment is played: through its `step`, or as compiled code."""

from dataclasses import replace
from typing import Any

import gymnasium

from modrl.adapters.effort import Effort, effort
from modrl.adapters.game_env import GameEnv
from modrl.adapters.gymnasium import simulator
from modrl.adapters.gymnasium.derived import find_derived
from modrl.adapters.gymnasium.game import build, trial
from modrl.adapters.gymnasium.instances import maker_of
from modrl.adapters.gymnasium.layers import is_patched, layers, peel
from modrl.adapters.gymnasium.lending import Lender
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.names import INSTANCE
from modrl.adapters.gymnasium.traits import traits_of
from modrl.adapters.gymnasium.trials import Comparison
from modrl.adapters.gymnasium.wrappers import Wrappers
from modrl.config.reading import Config, refuse_python_keys
from modrl.errors import InputError, inside
from modrl.game import BaseGame


def describe(env: Any) -> dict[str, Any]:
    """Return the `game`, `options` and `places` of a config for an instance.

    They name its registered id only if that rebuilds it exactly. Otherwise they hold a name that
    `modrl.load` refuses unless it is given the instance again.
    """
    if maker := maker_of(_checked(env)):
        return {"game": maker.name, "options": maker.options, "places": maker.places}
    return {"game": f"{INSTANCE}{type(env.unwrapped).__name__}", "options": {}, "places": {}}


def wrap(config: Config, env: Any = None) -> BaseGame:
    """Build the game for the Gymnasium environment that a config names, or for the instance `env`."""
    with inside("derive"):
        derived = find_derived(config.derive, config.places) if config.derive else None
    source: Maker | Lender
    added_layers = 0
    if env is None:
        source = Maker(config.game, config.options, config.places, config.wrappers)
    elif config.wrappers:
        source = Lender(Wrappers(config.wrappers, config.places)(_checked(env)))
        added_layers = len(layers(source.env)) - len(layers(env))
    else:
        may_compile = not derived and (_inner_game(_checked(env)) or simulator.is_task(env))
        source = (maker_of(env) if may_compile else None) or Lender(env)
    unchanged = not (derived or config.wrappers)
    if isinstance(source, Lender) and unchanged and type(env.unwrapped) is GameEnv and _inner_game(env):
        refuse_python_keys(config)
        return replace(_limited(env), instance=env)
    with trial(source) as sample:
        if isinstance(source, Maker) and unchanged and _inner_game(sample):
            refuse_python_keys(config)
            return _limited(sample)
        game = build(source, sample, derived, config, added_layers)
        if simulator.is_task(sample):
            from modrl.adapters.mujoco import accelerate

            if compiled := accelerate(game, sample, env):
                return compiled
        if not isinstance(source, Maker) or effort.get() is not Effort.FULL:
            return game
        game = replace(game, traits=traits_of(sample, game.interface))
        comparison = Comparison(source, sample)
    del sample  # It may give up its resources only when it is dropped.
    comparison.warn_if_copies_differ()
    return game


def _checked(env: Any) -> Any:
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"env: expected one Gymnasium environment, as gymnasium.make returns, not {type(env).__name__}."
        )
    return env


def _inner_game(env: Any) -> BaseGame | None:
    """Return the game inside one of modrl's own environments, unless something plays it differently."""
    inner = peel(env)[0]
    if not isinstance(inner, GameEnv) or is_patched(inner):
        return None
    same = all(getattr(type(inner), name) is getattr(GameEnv, name) for name in ("reset", "step"))
    return inner.game if same else None


def _limited(env: Any) -> BaseGame:
    inner, limit = peel(env)
    return replace(inner.game, max_steps=min(limit, inner.game.max_steps)) if limit else inner.game

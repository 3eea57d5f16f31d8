"""Where a Gymnasium game's environments come from: a config's name, or a user's instance."""

import copy
import inspect
import json
import re
import weakref
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from modrl.adapters.gymnasium import mujoco_setup
from modrl.errors import InputError, inside, unknown
from modrl.game import BaseGame, GameFactory
from modrl.usercode.loading import import_named
from modrl.usercode.plugins import installed

_INSTANCE = "an instance of "


def peel(env: Any) -> tuple[Any, int | None]:
    """Take off the wrappers that `gymnasium.make` adds, and return what is left and their time limit."""
    limits = []
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        if type(env) is TimeLimit:
            limits.append(env._max_episode_steps)
        env = env.env
    return env, min(limits, default=None)


class Named:
    """Makes environments from an id or a class that a config names, and its options."""

    def __init__(self, name: str, options: Mapping[str, Any], places: Any = None) -> None:
        self.name, self.spec, self.options = name, _find(name, places), dict(options)
        if "game" in options and str(self.spec.entry_point).startswith("modrl."):
            raise InputError("options.game: name the game with `game`, at the top of the config.")
        limit = options.get("max_episode_steps", 1)
        if type(limit) is not int or (limit < 1 and limit != -1):
            raise InputError(f"options.max_episode_steps: give a whole number of 1 or more, not {limit!r}.")

    def take(self, holder: object = None, drawing: bool = False) -> Any:
        """Return a new environment."""
        options: dict[str, Any] = self.options | {"disable_env_checker": True}
        if drawing:
            options["render_mode"] = "rgb_array"
        try:
            return mujoco_setup.make(self.spec, options, drawing)
        except gymnasium.error.DependencyNotInstalled as error:
            advice = 'MuJoCo is not installed. In the modrl clone, run: pip install ".[mujoco]"'
            raise InputError(f"game: {advice if 'mujoco' in str(error).lower() else error}") from None
        except TypeError as error:
            for key in self.options:
                if f"unexpected keyword argument {key!r}" in str(error):
                    raise unknown("key", key, self._keys(), "options") from None
            if "unexpected keyword argument 'render_mode'" in str(error):
                raise InputError(f"{self.name} cannot draw. Let its __init__ take render_mode.") from None
            if missing := re.search(r"missing \d+ required [\w-]+ arguments?: (.*?')(?: was|$)", str(error)):
                raise InputError(f"options: {self.name} needs {missing[1]}. Add it to [options].") from None
            raise

    def release(self, env: Any, holder: object = None) -> None:
        env.close()

    def _keys(self) -> list[str]:
        creator: Any = self.spec.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        parameters = inspect.signature(creator).parameters.values() if creator else ()
        return [*(p.name for p in parameters if p.kind is not p.VAR_KEYWORD), "max_episode_steps"]


def _find(name: str, places: Any) -> EnvSpec:
    if name.startswith(_INSTANCE):
        raise InputError(
            f"this was trained on {name.removeprefix(_INSTANCE)}, which was given as an instance and cannot "
            "be rebuilt from a name. Open it in Python with modrl.load(RUN, env=...)."
        )
    module, colon, key = name.rpartition(":")
    with inside("game"):
        members = vars(import_named(module, places)) if colon else {}
    if key.startswith("modrl/") and key not in gymnasium.registry:
        for entry in installed("games").values():
            import_named(entry.module.partition(".")[0])
    if key in gymnasium.registry:
        return gymnasium.registry[key]
    if _is_environment(members.get(key)):
        return EnvSpec("Custom-v0", entry_point=members[key])
    if key in members:
        raise InputError(
            f"game: {name} is not a game. Name a modrl.Game, a function marked @modrl.game_factory, "
            "a subclass of gymnasium.Env or a registered id."
        )
    own = [
        k for k, item in members.items() if _is_environment(item) or isinstance(item, BaseGame | GameFactory)
    ]
    known = [*own, *installed("games"), *gymnasium.registry]
    if get_close_matches(key, known) or own:
        raise unknown("game", key, own or known, "game")
    raise InputError(
        f'game: unknown game {key!r}. If a package registers it, write "package:{key}". '
        "`modrl list` shows the built-in games."
    )


def _is_environment(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, gymnasium.Env) and item is not gymnasium.Env


class Given:
    """Lends a user's instance to one holder at a time, and copies of it to any others.

    If it cannot be copied, the newcomer takes it over, and the last holder's `evict` is called.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self._holder: Any = lambda: None

    def take(self, holder: object = None, drawing: bool = False) -> Any:
        if (current := self._holder()) is not None:
            try:
                return _duplicate(self.env)
            except Exception:  # Windows, sockets and foreign objects each refuse in their own way.
                current.evict()
        self._holder = (lambda: None) if holder is None else weakref.ref(holder)
        return self.env

    def release(self, env: Any, holder: object = None) -> None:
        """Take an environment back. None is closed, as a copy may share a handle with the user's own."""
        if holder is self._holder():
            self._holder = lambda: None


def _duplicate(env: Any) -> Any:
    """Copy an environment as it is now. EzPickle would call its constructor again, and lose any changes."""
    memo: dict[int, Any] = {}
    if isinstance(inner := env.unwrapped, EzPickle):
        memo[id(inner)] = twin = object.__new__(type(inner))
        vars(twin).update(copy.deepcopy(vars(inner), memo))
    return copy.deepcopy(env, memo)


def describe(env: Any) -> dict[str, Any]:
    """Return the `game` and `options` of a config for an instance.

    They name its registered id only if that builds an environment which plays the same. Otherwise they
    hold a name that `modrl.load` refuses unless it is given the instance again.
    """
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"env: expected one Gymnasium environment, as gymnasium.make returns, not {type(env).__name__}."
        )
    if named := registered(env):
        return {"game": named.name, "options": named.options}
    return {"game": f"{_INSTANCE}{type(env.unwrapped).__name__}", "options": {}}


def registered(env: Any) -> Named | None:
    """Return the id and options that rebuild an instance, if there are any."""
    inner, limit = peel(env)
    if inner is env.unwrapped and inner.spec and (spec := gymnasium.registry.get(inner.spec.id)):
        options = {
            key: value
            for key, value in inner.spec.kwargs.items()
            if key != "render_mode" and not (key in spec.kwargs and data_equivalence(spec.kwargs[key], value))
        }
        if limit != spec.max_episode_steps:
            options["max_episode_steps"] = limit or -1
        home = spec.entry_point if isinstance(spec.entry_point, str) else type(inner).__module__
        package = home.partition(":")[0].partition(".")[0]
        name = spec.id if package in ("gymnasium", "modrl", "__main__") else f"{package}:{spec.id}"
        if (saved := _as_data(options)) is not None and _plays_alike(
            env, (named := Named(name, saved)).take()
        ):
            return named
    return None


def _as_data(options: dict[str, Any]) -> dict[str, Any] | None:
    """Return options as a run would hold them, or None if it cannot."""
    try:
        return json.loads(json.dumps(options, allow_nan=False, default=lambda path: path.__fspath__()))
    except (AttributeError, TypeError, ValueError):
        return None


def _plays_alike(env: Any, fresh: Any, steps: int = 200) -> bool:
    """Play both with the same seeds and actions, which reveals most changes made after `make`."""
    with fresh:
        if (env.observation_space, env.action_space) != (fresh.observation_space, fresh.action_space):
            return False
        fresh.action_space.seed(0)
        pair, over = (peel(env)[0], peel(fresh)[0]), True
        for seed in range(steps):
            action = fresh.action_space.sample()
            ours, theirs = (one.reset(seed=seed)[:1] if over else one.step(action)[:4] for one in pair)
            if not data_equivalence(ours, theirs, exact=True):
                return False
            over = any(ours[2:])
    return True

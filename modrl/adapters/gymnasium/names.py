"""From the name in a config to a Gymnasium environment's spec and constructor."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from difflib import get_close_matches
from importlib import import_module
from importlib.metadata import Distribution, distributions, entry_points
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, namespace

from modrl.errors import InputError, inside, unknown
from modrl.game import BaseGame, GameFactory
from modrl.usercode.loading import import_beside, import_named, using
from modrl.usercode.plugins import installed
from modrl.usercode.sealing import is_sealed

INSTANCE = "an instance of "
"""Starts the name of a game that only its instance can play."""
_ID = re.compile(r"([A-Za-z0-9]+)(?:[-/_].*)?-v\d+")
_FILLERS = ("gym", "gymnasium", "env", "envs", "py")
_FROM_A_SCRIPT = "If a script registers it, open its run in Python with modrl.load(RUN, env=...)."


def find(name: str, places: Mapping[str, str]) -> tuple[EnvSpec, ModuleType | None]:
    """Return the spec for an id, a `module:id` or a `module:Class`, and that module."""
    if name.startswith(INSTANCE):
        raise InputError(
            f"this was trained on {name.removeprefix(INSTANCE)}, which was given as an instance and cannot "
            "be rebuilt from a name. Open it in Python with modrl.load(RUN, env=...)."
        )
    module, colon, key = name.rpartition(":")
    with inside("game"):
        home = import_named(module, places) if colon else None
    members = vars(home) if home else {}
    with using(home):
        if key not in gymnasium.registry and key not in members:
            _register_declared(module, key)
        if not colon and key not in gymnasium.registry:
            _register_namesakes(key)
        if key in gymnasium.registry:
            return gymnasium.registry[key], home
        if _is_environment(members.get(key)):
            return EnvSpec("Custom-v0", entry_point=members[key]), home
        raise _unknown(module, key, members)


def _register_declared(module: str, key: str) -> None:
    """Register the ids that an installed package offers through its entry points."""
    if key.startswith("modrl/"):
        for entry in installed("games").values():
            import_module(entry.module.partition(".")[0])
    for entry in entry_points(group="gymnasium.envs") if module else ():
        space = None if entry.name.startswith("__") else entry.name
        done = space and any(spec.namespace == space for spec in gymnasium.registry.values())
        if entry.module.partition(".")[0] == module.partition(".")[0] and not done:
            with namespace(space) if space and "/" in key else nullcontext():
                if callable(register := entry.load()):
                    register()


def _register_namesakes(key: str) -> None:
    """Register the ids of the installed Gymnasium packages that have the name with which an id starts."""
    if not (parsed := _ID.fullmatch(key)):
        return
    for package in distributions():
        words = re.split("[-_.]", (package.name or "").lower())
        if (
            "".join(word for word in words if word not in _FILLERS) == parsed[1].lower()
            and _is_for_gymnasium(package)
            and not is_sealed(str(package.locate_file("")))
            and find_spec(module := "_".join(words))
        ):
            import_module(module)
            if key not in gymnasium.registry:
                _register_declared(module, key)


def _is_for_gymnasium(package: Distribution) -> bool:
    needs = (re.match(r"gymnasium\b", needed, re.IGNORECASE) for needed in package.requires or ())
    return any(needs) or bool(package.entry_points.select(group="gymnasium.envs"))


def _unknown(module: str, key: str, members: Mapping[str, Any]) -> InputError:
    if key in members:
        return InputError(
            f"game: {module}:{key} is not a game. Name a modrl.Game, a function marked @modrl.game_factory, "
            "a subclass of gymnasium.Env or a registered id."
        )
    own = [
        k for k, item in members.items() if _is_environment(item) or isinstance(item, BaseGame | GameFactory)
    ]
    known = [*own, *installed("games"), *gymnasium.registry]
    if key.isidentifier() and (own or get_close_matches(key, known)):
        return unknown("game", key, own or known, "game")
    guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(key, known, n=1))
    if module:
        return InputError(
            f"game: unknown game {key!r}: importing {module} does not register it.{guess} If the package "
            "has a function that registers its ids, call that in a file of your own, such as my_ids.py, and "
            f'write "my_ids:{key}". {_FROM_A_SCRIPT}'
        )
    return InputError(
        f'game: unknown game {key!r}.{guess} If a package or a file registers it, write "package:{key}". '
        f"{_FROM_A_SCRIPT} `modrl list` shows the built-in games."
    )


def _is_environment(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, gymnasium.Env) and item is not gymnasium.Env


def creator_of(spec: EnvSpec, home: ModuleType | None) -> Callable[..., Any]:
    """Return what makes a spec's environment. An entry point's text is read as the code of `home` would."""
    if callable(spec.entry_point):
        return spec.entry_point
    module, _, attribute = str(spec.entry_point).partition(":")
    creator = None
    try:
        if attribute:
            creator = getattr(import_beside(home, module) if home else import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
    if not callable(creator):
        raise InputError(
            f"game: {spec.id} is registered with the entry point {spec.entry_point!r}, which does not exist. "
            'Give "module:Class", for a module that is installed or lies beside the file that registers it.'
        )
    return creator

"""The wrappers that a config lists."""

import inspect
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import gymnasium

from modrl.errors import InputError, inside, unknown
from modrl.usercode.loading import import_named

_EXAMPLE = '"gymnasium.wrappers:TimeAwareObservation"'


class Wrappers:
    """Puts them around an environment, the first innermost. Nothing but a `gymnasium.Wrapper` is called."""

    def __init__(self, entries: Sequence[Any] = (), places: Mapping[str, str] | None = None) -> None:
        self._steps = []
        for number, entry in enumerate(entries):
            with inside(f"wrappers[{number}]"):
                arguments = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
                kind = _find(arguments.pop("name", None), places or {})
                _check_arguments(kind, arguments)
                self._steps.append((kind, arguments))

    def __call__(self, env: Any) -> Any:
        for number, (kind, arguments) in enumerate(self._steps):
            try:
                env = kind(env, **deepcopy(arguments))
            except (AssertionError, AttributeError, TypeError, ValueError, gymnasium.error.Error) as error:
                raise InputError(
                    f"wrappers[{number}]: {kind.__name__} refused this game or its arguments: "
                    f"{str(error) or type(error).__name__}"
                ) from error
        return env


def _find(name: Any, places: Mapping[str, str]) -> type:
    module, _, attribute = name.partition(":") if isinstance(name, str) else ("", "", "")
    if not (module and attribute):
        raise InputError(f"name a wrapper as module:Class, as in {_EXAMPLE} or {{ name = {_EXAMPLE} }}.")
    home = import_named(module, places)
    if _is_wrapper(found := getattr(home, attribute, None)):
        return found  # type: ignore[return-value]
    if found is not None:
        raise InputError(f"{name} is not a subclass of gymnasium.Wrapper. Name one that is.")
    raise unknown("wrapper", attribute, [key for key, item in vars(home).items() if _is_wrapper(item)])


def _is_wrapper(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, gymnasium.Wrapper)


def _check_arguments(kind: type, arguments: Mapping[str, Any]) -> None:
    parameters = list(inspect.signature(kind.__init__).parameters.values())[2:]  # type: ignore[misc]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in arguments:
            if key not in (names := [p.name for p in named]):
                raise unknown("argument", key, names)
    for parameter in named:
        if parameter.default is parameter.empty and parameter.name not in arguments:
            raise InputError(
                f'{kind.__name__} needs {parameter.name}. Write {{ name = "...", {parameter.name} = ... }}.'
            )

"""Whether a name and options rebuild a user's instance exactly. When in doubt, they do not."""

import ast
import inspect
import sys
import warnings
import weakref
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from modrl.adapters.gymnasium.fingerprints import digest, fingerprint
from modrl.adapters.gymnasium.game import trial
from modrl.adapters.gymnasium.layers import peel
from modrl.adapters.gymnasium.lending import Lender
from modrl.adapters.gymnasium.making import Maker
from modrl.adapters.gymnasium.trials import are_alike
from modrl.config import literals
from modrl.usercode.faults import is_users
from modrl.usercode.loading import public_name

_verdicts: dict[int, tuple[Any, Maker | None]] = {}


def maker_of(env: Any) -> Maker | None:
    """Return a maker of environments that are just like an instance, if its id and options give one.

    The answer stands for as long as the instance stays as it is.
    """
    inner, limit = peel(env)
    if inner is not env.unwrapped or not inner.spec or inner.spec.id not in gymnasium.registry:
        return None
    # The constructor may refuse the options as a run would hold them, and random play may be illegal.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        before, earlier = _verdicts.get(id(inner), (None, None))
        if before == (limit, fingerprint(inner)):
            return earlier
        if maker := _candidate(inner, limit):
            with trial(maker) as fresh, trial(Lender(env)) as given:
                maker = maker if are_alike(given, fresh, worn=earlier is not None) else None
        if before is None:
            weakref.finalize(inner, _verdicts.pop, id(inner), None)
        _verdicts[id(inner)] = (limit, fingerprint(inner)), maker
        return maker
    return None


def _candidate(inner: Any, limit: int | None) -> Maker | None:
    spec = gymnasium.registry[inner.spec.id]
    options = {
        key: value
        for key, value in inner.spec.kwargs.items()
        if key != "render_mode"
        and not (key in spec.kwargs and digest(spec.kwargs[key], []) == digest(value, []))
    }
    if limit != spec.max_episode_steps:
        options["max_episode_steps"] = limit or -1
    options = literals.decode(literals.encode(options))
    if shipped := _registrations(gymnasium.envs).get(spec.id):
        return Maker(spec.id, options, {}) if _is_as_registered(spec, shipped) else None
    if (module := _registrar(spec, type(inner))) is None:
        return Maker(spec.id, options, {})
    name = public_name(module.__name__)
    return Maker(f"{name}:{spec.id}", options, _places(name, module))


def _registrations(module: ModuleType) -> dict[str, dict[str, ast.expr]]:
    """Read from a module's source the ids that importing it registers, each with its named arguments."""
    try:
        statements = ast.parse(inspect.getsource(module)).body
    except (OSError, TypeError, SyntaxError):
        return {}
    found = {}
    for call in (s.value for s in statements if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)):
        if ast.unparse(call.func).rpartition(".")[2] == "register":
            arguments = dict(zip(("id", "entry_point"), call.args, strict=False))
            arguments |= {str(keyword.arg): keyword.value for keyword in call.keywords}
            if isinstance(name := arguments.get("id"), ast.Constant):
                found[str(name.value)] = arguments
    return found


def _is_as_registered(spec: EnvSpec, arguments: dict[str, ast.expr]) -> bool:
    """Return whether another process will find the same spec, or a script has replaced or edited it."""
    defaults: dict[str, Any] = {"entry_point": None, "max_episode_steps": None, "kwargs": {}}
    return all(
        getattr(spec, name) == (ast.literal_eval(arguments[name]) if name in arguments else default)
        for name, default in defaults.items()
    )


def _registrar(spec: EnvSpec, kind: type) -> ModuleType | None:
    """Return the module whose import registers an id, or None if it needs none or a script registers it."""
    if spec.namespace == "modrl":
        return None
    home = spec.entry_point if isinstance(spec.entry_point, str) else kind.__module__
    name = home.partition(":")[0].partition(".")[0]
    package = None if name in ("gymnasium", "modrl", "__main__") else sys.modules.get(name)
    if package and spec.id in _registrations(package):
        return package
    for name, module in list(sys.modules.items()):
        file: Any = getattr(module, "__dict__", {}).get("__file__")
        ours = (
            isinstance(file, str) and "site-packages" not in file and name not in ("__main__", "__mp_main__")
        )
        if ours and is_users(file) and spec.id in _registrations(module):
            return module
    return package


def _places(name: str, module: ModuleType) -> dict[str, str]:
    file = Path(module.__file__ or "").resolve()
    depth = name.count(".") + (file.stem == "__init__")
    return {name: str(file.parents[depth])} if is_users(str(file)) else {}

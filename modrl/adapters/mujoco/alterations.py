"""Noticing that a user has altered an instance, whose compiled stand-in would play on as before."""

from typing import Any

import numpy as np

from modrl.adapters.gymnasium.fingerprints import digest
from modrl.adapters.gymnasium.layers import peel
from modrl.errors import InputError

# What a reset or drawing sets. The textures are also too large to read at every call of `learn`.
_PASSING = {"_np_random", "_np_random_seed", "goal", "goal_pos", "cylinder_pos", "render_mode", "tex_data"}


class Original:
    """An instance of a standard task, and its settings as they were when it was found to be one."""

    def __init__(self, env: Any, played: Any) -> None:
        """`played` is a copy that has been reset, which shows whether that writes into `init_qpos`."""
        self._steady = played.unwrapped.init_qpos == played.unwrapped.model.qpos0
        self._env, self._model = env, env.unwrapped.model
        self._options = _members(self._model.opt)
        self._arrays = {
            f"model.{name}": value
            for name, value in _members(self._model).items()
            if isinstance(value, np.ndarray) and value.size
        }
        self._settings = self._read()

    def refuse_if_altered(self) -> None:
        if (now := self._read()) != (then := self._settings):
            name = next(name for name in now | then if now.get(name) != then.get(name))
            raise InputError(
                f"env: this instance's {name} has changed since the agent was given it, and it plays a "
                "compiled copy of the standard task. To carry on in the altered one, save the agent and open "
                "it with modrl.load(RUN, env=env). To alter it as training goes, give gymnasium.Wrapper(env)."
            )

    def _read(self) -> dict[str, Any]:
        (inner, limit), options = peel(self._env), self._model.opt
        values = {"time limit": limit, "outer wrapper": inner} | vars(self._env.unwrapped) | self._arrays
        values |= {f"model.opt.{name}": getattr(options, name) for name in self._options}
        values["init_qpos"] = np.asarray(values["init_qpos"])[self._steady]
        return {name: _frozen(value) for name, value in values.items() if name not in _PASSING}


def _members(item: Any) -> dict[str, Any]:
    names = (name for name, member in vars(type(item)).items() if isinstance(member, property))
    return {name: getattr(item, name) for name in names if name not in _PASSING and name[0] != "_"}


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tobytes()
    if isinstance(value, list | tuple):
        return digest(value, [])
    return value

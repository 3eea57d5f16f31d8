"""Making and closing the environments that a config names."""

import inspect
import re
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import gymnasium

from modrl.adapters.gymnasium import simulator
from modrl.adapters.gymnasium.names import creator_of, find
from modrl.adapters.gymnasium.wrappers import Wrappers
from modrl.errors import InputError, unknown
from modrl.usercode.loading import using

_closing = threading.RLock()


class Maker:
    """Makes environments from an id or a class, and its options. Each is closed when it is released."""

    def __init__(
        self, name: str, options: Mapping[str, Any], places: Mapping[str, str], wrappers: Sequence[Any] = ()
    ) -> None:
        self.name, self.options, self.places = name, dict(options), dict(places)
        spec, self._home = find(name, places)
        self._wrap = Wrappers(wrappers, places)
        with self._explaining():
            self.spec = replace(spec, entry_point=creator_of(spec, self._home))
        if "game" in options and getattr(self.spec.entry_point, "__module__", "").startswith("modrl."):
            raise InputError("options.game: name the game with `game`, at the top of the config.")
        if "id" in options:
            raise InputError("options.id: gymnasium.make keeps this name for itself. Rename the option.")
        limit = options.get("max_episode_steps", 1)
        if type(limit) is not int or (limit < 1 and limit != -1):
            raise InputError(
                f"options.max_episode_steps: give a whole number of 1 or more, or -1 for none, not {limit!r}."
            )
        self._spares: list[weakref.finalize] = []
        self.seconds = 0.0
        """How long the latest environment took to make."""

    def take(self, borrower: object = None, drawing: bool = False) -> Any:
        """Return a new environment."""
        if self._spares and not drawing and (spare := self._spares.pop().detach()):
            return spare[2][0]
        options: dict[str, Any] = self.options | {"disable_env_checker": True}
        if drawing:
            options["render_mode"] = self.render_mode(self.spec.entry_point) or "rgb_array"
        started = time.monotonic()
        with self._explaining(), using(self._home), simulator.quietly():
            env = gymnasium.make(self.spec, **options)
        with ExitStack() as failing:
            failing.callback(_close, env)
            env = self._wrap(env)
            if drawing:
                simulator.prepare_to_draw(env, follow="default_camera_config" not in options)
            failing.pop_all()
        self.seconds = time.monotonic() - started
        return env

    def release(self, env: Any, borrower: object = None) -> None:
        _close(env)

    def set_aside(self, env: Any) -> None:
        """Keep an environment that was slow to make for the next `take`, in place of releasing it."""
        self._spares.append(weakref.finalize(self, _close, env))

    def guard(self, env: Any, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Return a method as it is: nobody else has the environment."""
        return method

    @staticmethod
    def render_mode(owner: Any) -> str | None:
        """Return the mode in which an environment, or its class, renders frames."""
        metadata = getattr(owner, "metadata", None)
        modes = metadata.get("render_modes") or () if isinstance(metadata, dict) else ()
        return next((mode for mode in ("rgb_array", "rgb_array_list") if mode in modes), None)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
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

    def _keys(self) -> list[str]:
        creator: Any = self.spec.entry_point
        parameters = inspect.signature(creator).parameters.values()
        return [*(p.name for p in parameters if p.kind is not p.VAR_KEYWORD), "max_episode_steps"]


def _close(env: Any) -> None:
    """Close an environment. Many quit pygame as they close, which only one with its own window may do."""
    pygame: Any = sys.modules.get("pygame")
    with _closing, ExitStack() as stack:
        if pygame and env.render_mode != "human":
            for module in pygame, pygame.display, pygame.font:
                stack.callback(setattr, module, "quit", module.quit)
                module.quit = lambda: None
        simulator.finish_drawing(env)
        env.close()

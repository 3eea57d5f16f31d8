"""Any Gymnasium environment as a game. The learners' compiled loops call back into it."""

import math
import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from modrl.adapters.game_env import GameEnv
from modrl.adapters.gymnasium.derived import Derived, Step, find_derived
from modrl.adapters.gymnasium.sources import Given, Named, describe, peel, registered
from modrl.adapters.gymnasium.spaces import Actions, Observations
from modrl.compiled import Record, kernel, new_record, record
from modrl.compiled.links import Bound, call_python
from modrl.config.reading import Config
from modrl.errors import InputError, RunError, inside
from modrl.game import CUT, FAILED, MAX_EPISODE_STEPS, RUNNING, BaseGame, Engine
from modrl.rng import RNG, below
from modrl.session import TRAIN
from modrl.view import View

__all__ = ["GymnasiumGame", "describe", "wrap"]

_STATE_FIELDS = ["player", "reset", "step", "seed"]
_STATE = record(*((name, "i8") for name in _STATE_FIELDS))
_MISFIT = (TypeError, ValueError, KeyError, IndexError)


@kernel
def _reset(state: Record, rng: Record) -> None:
    state.seed = below(rng, 2**31 - 1)
    call_python(state.reset)


@kernel
def _step(state: Record, buttons: Record, signals: Record, rng: Record) -> int:
    return call_python(state.step)


@kernel
def _observe(state: Record, unused: Record) -> None:
    """Do nothing: the player has written the features already."""


@dataclass(frozen=True, kw_only=True)
class GymnasiumGame(BaseGame):
    """A game that is played by a Python environment."""

    source: Named | Given
    """`source.take()` returns an environment."""
    observations: Observations
    actions: Actions
    rewards: int
    """The length of a vector reward, or 0 for a single number."""
    derived: Derived | None

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        player = _Player(self, exchange, drawing)
        state, rng = player.memory[0], new_record(RNG)
        return Engine(
            state=player.memory,
            reset=Bound(_reset, state, rng),
            step=Bound(_step, state, state, state, rng, returns=True),
            observe=Bound(_observe, state, state),
            close=None if drawing else player.close,  # Closing one that drew would quit pygame for all.
            keep=player,
        )

    def encoder(self, features: np.ndarray) -> Callable[[Any], None]:
        write, derived = self.observations.writer(features), self.derived

        def encode(observation: Any) -> None:
            try:
                write(observation)
            except _MISFIT:
                raise self.misfit(observation) from None
            if derived:
                derived.write(observation, None, features)

        return encode

    def decoder(self, buttons: np.ndarray) -> Callable[[], Any]:
        return self.actions.reader(buttons)

    def misfit(self, observation: Any) -> InputError:
        return InputError(
            f"the observation {observation!r:.200} does not fit the space {self.observations.space!s:.200}. "
            "Note that reset returns (observation, info)."
        )


_players: "WeakValueDictionary[int, _Player]" = WeakValueDictionary()


class _Player:
    """One environment, and the functions through which the kernels play it."""

    def __init__(self, game: GymnasiumGame, exchange: Record, drawing: bool) -> None:
        self.game = game
        self.features = exchange.features[: len(game.all_features)]
        self.signals = exchange.signals[: len(game.all_signals)]
        self.write = game.observations.writer(self.features)
        self.read = game.actions.reader(exchange.buttons)
        self.reseeds, self.seeded = exchange.stream < TRAIN, False
        self.observation: Any = None
        self.env = peel(game.source.take(self, drawing))[0]
        self.memory = np.zeros(1, _STATE)
        self.callbacks = self.reset, self._stepper()
        self.memory[0] = (id(self), *map(id, self.callbacks), 0)
        self.seed = self.memory["seed"].item
        _players[id(self)] = self

    def reset(self) -> int:
        """Start an episode. Training seeds only its first, as seeding costs as much as several steps."""
        if self.memory["step"].item() != id(self.callbacks[1]):
            self.env = peel(self.game.source.take(self))[0]
            self.memory["step"] = id(self.callbacks[1])
        observation, _ = self.env.reset(seed=self.seed() if self.reseeds or not self.seeded else None)
        self.seeded = True
        try:
            self.write(observation)
        except _MISFIT:
            raise self.game.misfit(observation) from None
        if self.game.derived:
            self._derive(self.game.derived, observation, None)
        return 0

    def _stepper(self) -> Callable[[], int]:
        game, read, write, derived = self.game, self.read, self.write, self.game.derived
        signals: Any = memoryview(self.signals)
        parts, vector = self.signals[1 : 1 + game.rewards], game.rewards > 0

        def step() -> int:
            action = read()
            observation, reward, terminated, truncated, info = self.env.step(action)
            try:
                write(observation)
            except _MISFIT:
                raise game.misfit(observation) from None
            try:
                if vector:
                    parts[:] = reward
                    signals[0] = sum(parts.tolist())
                else:
                    signals[0] = reward
            except (TypeError, ValueError):
                self._write_odd_reward(reward)
            if derived:
                self._derive(derived, observation, Step(self.observation, action, reward, terminated, info))
            return FAILED if terminated else CUT if truncated else RUNNING

        return step

    def _write_odd_reward(self, reward: Any) -> None:
        try:
            self.signals[: 1 + self.game.rewards] = np.asarray(reward, float).item()
        except (TypeError, ValueError):
            raise InputError(
                f"the environment's step returned the reward {reward!r:.200}. Return a number each time, "
                "or a vector of the same length."
            ) from None

    def _derive(self, derived: Derived, observation: Any, step: Step | None) -> None:
        derived.write(observation, step, self.features, self.signals if step else None)
        if step and not math.isfinite(sum(self.signals[1:].tolist())):
            name = self.game.all_signals[np.argmin(np.isfinite(self.signals))]
            raise RunError(f"the signal {name} is NaN or infinite. Fix the game, then resume the run.")
        if derived.signals:  # An environment may write its next observation into the same array.
            self.observation = deepcopy(observation)

    def evict(self) -> None:
        """Give up the environment until the next episode."""
        self.memory["step"] = id(_interrupted)

    def close(self) -> None:
        self.game.source.release(self.env, self)


def _interrupted() -> int:
    raise RunError(
        "this instance cannot be copied, so it cannot play two episodes at once. Register the environment "
        "or name its class as the config's game, in place of env=."
    )


class _RenderedView(View):
    """Shows an environment's `rgb_array` frames. One is rendered to learn the size, on first use."""

    def __init__(self, source: Named | Given, fps: float) -> None:
        vars(self).update(draw=_draw, fps=fps, keys={}, source=source)

    @cached_property
    def size(self) -> tuple[int, int]:
        env = vars(self)["source"].take(drawing=True)
        env.reset(seed=0)
        height, width = np.shape(env.render())[:2]
        return width, height


def _draw(surface: Any, state: Record) -> None:
    import pygame

    frame = np.asarray(_players[state.player].env.render())
    surface.blit(pygame.surfarray.make_surface(frame[:, :, :3].swapaxes(0, 1)), (0, 0))


def wrap(config: Config, env: Any = None) -> BaseGame:
    """Build the game for the Gymnasium environment that a config names, or for the instance `env`."""
    with inside("derive"):
        derived = find_derived(config.derive, config.places) if config.derive else None
    source: Named | Given = Named(config.game, config.options, config.places) if env is None else Given(env)
    if env is not None and (_is_mujoco(env) or _compiled(env)):
        source = registered(env) or source
    sample = source.take()
    try:
        inner, limit = peel(sample)
        unchanged = inner is sample.unwrapped and not derived
        plain = unchanged and isinstance(source, Named)
        if (plain or (unchanged and type(inner) is GameEnv)) and (compiled := _compiled(sample)):
            return replace(compiled, max_steps=min(limit, compiled.max_steps)) if limit else compiled
        game = _publish(source, inner, limit, derived)
    finally:
        source.release(sample)
    if plain and _is_mujoco(sample):
        from modrl.adapters.mujoco import accelerate

        return accelerate(game)
    return game


def _compiled(env: Any) -> BaseGame | None:
    """Return the game inside one of modrl's own environments, unless a subclass plays it differently."""
    inner = env.unwrapped
    return (
        inner.game
        if isinstance(inner, GameEnv)
        and all(getattr(type(inner), m) is getattr(GameEnv, m) for m in ("reset", "step"))
        else None
    )


def _is_mujoco(env: Any) -> bool:
    return type(env.unwrapped).__module__.startswith("gymnasium.envs.mujoco.")


def _publish(source: Named | Given, env: Any, limit: int | None, derived: Derived | None) -> GymnasiumGame:
    for space in ("observation_space", "action_space"):
        if getattr(env, space, None) is None:
            raise InputError(f"{type(env).__name__} has no {space}. Set it in __init__.")
    observations, actions = Observations(env.observation_space), Actions(env.action_space)
    if observations.left_out and not (derived and derived.features):
        advice = "To learn from it, compute a few features with `derive` or a wrapper."
        if not observations.features:
            raise InputError(f"{observations.left_out}. {advice}")
        warnings.warn(f"{observations.left_out}, so it is left out. {advice}", stacklevel=1)
    rewards = _count_rewards(env, actions)
    features, signals = observations.features, ["reward", *(f"reward{i}" for i in range(rewards))]
    if derived:
        if taken := (features.keys() & derived.features) | (set(signals) & set(derived.signals)):
            raise InputError(f"derive: the environment has {min(taken)} already. Choose another name.")
        features, signals = features | derived.features, signals + derived.signals
    modes = env.metadata.get("render_modes", ()) if isinstance(source, Named) else [env.render_mode]
    if limit is None and env.spec and env.spec.max_episode_steps:  # Its time limit is under other wrappers.
        limit = max(env.spec.max_episode_steps, BaseGame.max_steps)
    return GymnasiumGame(
        features=features,
        buttons=actions.buttons,
        signals=signals,
        failures=["terminated"],
        cut="truncated",
        max_steps=min(limit or BaseGame.max_steps, MAX_EPISODE_STEPS),
        replayable=False,
        view=_RenderedView(source, env.metadata.get("render_fps") or 30) if "rgb_array" in modes else None,
        source=source,
        observations=observations,
        actions=actions,
        rewards=rewards,
        derived=derived,
    )


def _count_rewards(env: Any, actions: Actions) -> int:
    """Play one step, to check the environment's interface and see whether its reward is a vector."""
    name, first = type(env.unwrapped).__name__, env.reset(seed=0)
    if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], dict)):
        raise InputError(f"{name}.reset must return (observation, info), not {first!r:.200}.")
    result = env.step(actions.reader(np.zeros(len(actions.buttons), np.int64))())
    if not (isinstance(result, tuple) and len(result) == 5):
        raise InputError(
            f"{name}.step must return (observation, reward, terminated, truncated, info), "
            f"not {result!r:.200}."
        )
    if np.ndim(result[1]) > 1:
        raise InputError(f"{name}.step returned a reward of shape {np.shape(result[1])}. Flatten it.")
    return len(result[1]) if np.ndim(result[1]) else 0

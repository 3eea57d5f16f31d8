"""What an environment offers a learner: its features, buttons, signals and the length of its episodes."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from modrl.adapters.gymnasium.derived import Derived
from modrl.adapters.gymnasium.layers import inner_limit, peel
from modrl.adapters.gymnasium.masks import Probe
from modrl.adapters.gymnasium.simulator import data_paths
from modrl.adapters.gymnasium.spaces import Actions, Observations
from modrl.errors import InputError
from modrl.game import MAX_EPISODE_STEPS, BaseGame


class Interface:
    """Reads all of that from one environment, which it resets and plays for a step."""

    def __init__(
        self, sample: Any, derived: Derived | None, *, named: bool, unlimited: bool, masks: bool
    ) -> None:
        env, self.derived = peel(sample)[0], derived
        self.masks = masks
        """Whether its masks are obeyed."""
        for space in ("observation_space", "action_space"):
            if getattr(env, space, None) is None:
                raise InputError(f"{type(env).__name__} has no {space}. Set it in __init__.")
        self.observations, self.actions = Observations(env.observation_space), Actions(env.action_space)
        if (left_out := self.observations.left_out) and not (derived and derived.features):
            advice = "To learn from it, compute a few features with `derive` or a wrapper."
            if not self.observations.features:
                raise InputError(f"{left_out}. {advice}")
            warnings.warn(f"{left_out}, so it is left out. {advice}", stacklevel=1)
        seen, reward = _first_step(env, Probe(env, obeyed=masks))
        self.check = self.observations.strictest_check(seen)
        """What `act` demands of an observation: never more than the environment's own fulfil."""
        self.rewards = len(reward) if np.ndim(reward) else 0
        """The length of a vector reward, or 0 for a single number."""
        self.features = self.observations.features
        self.signals = ["reward", *(f"reward{i}" for i in range(self.rewards))]
        if derived:
            if taken := (self.features.keys() & derived.features) | (
                set(self.signals) & set(derived.signals)
            ):
                raise InputError(f"derive: the environment has {min(taken)} already. Choose another name.")
            self.features, self.signals = self.features | derived.features, self.signals + derived.signals
        self.simulated = bool(data_paths(env))
        """Whether it holds a MuJoCo simulation."""
        self.max_steps, own = _time_limit(sample, unlimited)
        self.default_cut = 0 if own else self.max_steps
        """The step at which modrl cuts episodes of its own accord, or 0 if the limit is the environment's."""
        self._named, self._has_cut = named, False

    def note_cut(self) -> int:
        """Tell the user, the first time, that an episode has reached `default_cut`."""
        if not self._has_cut:
            self._has_cut = True
            fix = "set options.max_episode_steps (-1 for none)" if self._named else "wrap it in a TimeLimit"
            warnings.warn(
                f"modrl cut an episode after {self.default_cut:,} steps, before the environment had ended it."
                + f" For another limit, {fix}." * (self.default_cut < MAX_EPISODE_STEPS),
                stacklevel=1,
            )
        return 0


def _time_limit(sample: Any, unlimited: bool) -> tuple[int, bool]:
    """Return the most steps in an episode, and whether that is the limit of the outer wrappers."""
    env, limit = peel(sample)
    if limit:
        return min(limit, MAX_EPISODE_STEPS), limit <= MAX_EPISODE_STEPS
    if unlimited:
        return MAX_EPISODE_STEPS, False
    return min(max(inner_limit(env) or 0, BaseGame.max_steps), MAX_EPISODE_STEPS), False


def has_lost_its_limit(env: Any) -> bool:
    """Return whether an instance's id has a time limit, and it was made with `max_episode_steps=-1`."""
    spec = env.unwrapped.spec and gymnasium.registry.get(env.unwrapped.spec.id)
    return bool(spec and spec.max_episode_steps and not inner_limit(env))


def _first_step(env: Any, probe: Probe) -> tuple[list[Any], Any]:
    """Check what `reset` and `step` return. Return their observations, and the reward."""
    name, first = type(env.unwrapped).__name__, env.reset(seed=0)
    if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], dict)):
        raise InputError(f"{name}.reset must return (observation, info), not {first!r:.200}.")
    result = env.step(probe.action(first[1], 0))
    if not (isinstance(result, tuple) and len(result) == 5):
        raise InputError(
            f"{name}.step must return (observation, reward, terminated, truncated, info), "
            f"not {result!r:.200}."
        )
    if np.ndim(result[1]) > 1:
        raise InputError(f"{name}.step returned a reward of shape {np.shape(result[1])}. Flatten it.")
    return [first[0], result[0]], result[1]

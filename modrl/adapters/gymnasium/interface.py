"""What an environment offers a learner: its features, buttons, signals and the length of its episodes."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np

from modrl.adapters.gymnasium import controls
from modrl.adapters.gymnasium.boards import Grids
from modrl.adapters.gymnasium.derived import Derived
from modrl.adapters.gymnasium.layers import inner_limit, peel
from modrl.adapters.gymnasium.masks import Probe
from modrl.adapters.gymnasium.objects import downward, read_kinds
from modrl.adapters.gymnasium.observations import Observations
from modrl.adapters.gymnasium.probing import Findings, probe
from modrl.adapters.gymnasium.reports import Endings, Signals
from modrl.adapters.gymnasium.simulator import data_paths
from modrl.adapters.gymnasium.spaces import Actions
from modrl.config.reading import Config
from modrl.errors import InputError
from modrl.game import MAX_EPISODE_STEPS, BaseGame, Feature
from modrl.rng import NUMPY, PYTHON, OwnGenerators


class Interface:
    """Reads all of that from one environment, which it resets and plays a little."""

    features: dict[str, Feature]
    """Those that belong to no object."""

    def __init__(
        self, sample: Any, derived: Derived | None, config: Config, *, named: bool, unlimited: bool
    ) -> None:
        env, self.derived, self.conventions = peel(sample)[0], derived, config.conventions
        self.masks = masks = config.learner.get("masks") is not False
        """Whether its masks are obeyed."""
        for space in ("observation_space", "action_space"):
            if getattr(env, space, None) is None:
                raise InputError(f"{type(env).__name__} has no {space}. Set it in __init__.")
        metadata = env.metadata if self.conventions else {}
        self._read_actions(env.action_space, config, metadata)
        self.tuple_actions = env is env.unwrapped and not derived and bool(metadata.get("tuple_actions"))
        """Whether it takes its actions as tuples, and nothing else sees them."""
        self.grids = None
        if self.conventions:
            self.grids = Grids(sample, config.boards, metadata.get("boards"), masks=masks)
        self._read_observations(env.observation_space, config, metadata)
        seen, reward = _first_step(env, Probe(env, obeyed=masks))
        self.check = self.observations.strictest_check(seen)
        """What `act` demands of an observation: never more than the environment's own fulfil."""
        self.rewards = len(reward) if np.ndim(reward) else 0
        """The length of a vector reward, or 0 for a single number."""
        for observation in seen if self.conventions else ():
            self.observations.fix_keys(observation)
        self.signals = ["reward", *(f"reward{i}" for i in range(self.rewards))]
        found = probe(sample, masks=masks) if self.conventions else Findings()
        stated = [*config.signals, *_names(metadata, "signals")]
        others = [*self.signals, *(derived.signals if derived else ())]
        self.reported = Signals(found, stated, _rewarded(config), others)
        self.signals += self.reported.names
        self.endings = Endings(found.clears or bool(metadata.get("clears")), _names(metadata, "failures"))
        self.carried = found.carried
        """The whole numbers in it that a reset leaves as the last episode had them."""
        drawn = found.draws | ({PYTHON, NUMPY} if metadata.get("global_random") else set())
        self.habits = {
            *drawn,
            *["normals"] * (NUMPY in found.draws_in_steps),
            *["reseeds"] * bool(drawn or found.has_own_generator or metadata.get("replayable")),
        }
        """What it needs in order to repeat itself: global generators of its own, and a seed at each reset."""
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

    def _read_actions(self, space: Any, config: Config, metadata: Mapping[str, Any]) -> None:
        self.actions = actions = Actions(space)
        if isinstance(stated := metadata.get("buttons"), Mapping) and len(stated) == len(actions.buttons):
            actions.buttons = controls.named(actions.buttons, stated, 'metadata["buttons"]')
        own, keys = actions.buttons, metadata.get("keys")
        if config.buttons:
            actions.buttons = controls.named(own, config.buttons, "buttons")
        self.keys = controls.keys_of(actions.buttons, own, keys if isinstance(keys, Mapping) else {})

    def _read_observations(self, space: Any, config: Config, metadata: Mapping[str, Any]) -> None:
        self.observations = observations = Observations(space, objects=self.conventions, grids=self.grids)
        # A network has weights for each slot, so it learns best if the first always shows the nearest.
        self.kinds = read_kinds(observations, config.slots, ranked=config.learner.get("kind", "q") != "q")
        self.features = observations.features
        if metadata.get("y_down"):
            self.features = downward(self.features)
            for kind in self.kinds:
                kind.features = downward(kind.features)
        left_out = "; ".join(filter(None, [observations.left_out, *(k.entries.left_out for k in self.kinds)]))
        if left_out and not (self.derived and self.derived.features):
            advice = "To learn from it, compute a few features with `derive` or a wrapper."
            if not (self.features or self.kinds):
                raise InputError(f"{left_out}. {advice}")
            warnings.warn(f"{left_out}, so it is left out. {advice}", stacklevel=1)

    @property
    def reseeds(self) -> bool:
        return "reseeds" in self.habits

    def generators(self) -> OwnGenerators | None:
        """Return global generators for one copy of the environment, if it draws from them."""
        used = self.habits & {PYTHON, NUMPY}
        return OwnGenerators(python=PYTHON in used, normals="normals" in self.habits) if used else None

    def note_cut(self) -> None:
        """Tell the user, the first time, that an episode has reached `default_cut`."""
        if not self._has_cut:
            self._has_cut = True
            fix = "set options.max_episode_steps (-1 for none)" if self._named else "wrap it in a TimeLimit"
            warnings.warn(
                f"modrl cut an episode after {self.default_cut:,} steps, before the environment had ended it."
                + f" For another limit, {fix}." * (self.default_cut < MAX_EPISODE_STEPS),
                stacklevel=1,
            )


def _names(metadata: Mapping[str, Any], key: str) -> list[str]:
    given = metadata.get(key, ())
    return [] if isinstance(given, str) or not isinstance(given, Iterable) else list(map(str, given))


def _rewarded(config: Config) -> dict[str, str]:
    """Return each signal that a config rewards, with the key that does so."""
    tables = {"gate": config.gate} | {f"modules.{name}": table for name, table in config.modules.items()}
    return {
        name: f"{where}.reward"
        for where, table in tables.items()
        if isinstance(table, Mapping) and isinstance(table.get("reward"), Mapping)
        for name in table["reward"]
    }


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


def _first_step(env: Any, legal: Probe) -> tuple[list[Any], Any]:
    """Check what `reset` and `step` return. Return their observations, and the reward."""
    name, first = type(env.unwrapped).__name__, env.reset(seed=0)
    if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], dict)):
        raise InputError(f"{name}.reset must return (observation, info), not {first!r:.200}.")
    result = env.step(legal.action(first[1], 0))
    if not (isinstance(result, tuple) and len(result) == 5):
        raise InputError(
            f"{name}.step must return (observation, reward, terminated, truncated, info), "
            f"not {result!r:.200}."
        )
    if np.ndim(result[1]) > 1:
        raise InputError(f"{name}.step returned a reward of shape {np.shape(result[1])}. Flatten it.")
    return [first[0], result[0]], result[1]

"""A user's own features and signals on top of a Gymnasium environment's."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from modrl.errors import InputError, unknown
from modrl.game import Feature
from modrl.usercode.loading import import_named


class Step(NamedTuple):
    """What led to an observation. `previous` is the observation before it."""

    previous: Any
    action: Any
    reward: Any
    terminated: bool
    info: dict[str, Any]


Function = Callable[[Any, Step | None], Mapping[str, float]]


@dataclass(frozen=True)
class Derived:
    """A function marked by `derive`, with the names that it returns."""

    function: Function
    features: dict[str, Feature]
    signals: list[str]

    def __call__(self, observation: Any, step: Step | None = None) -> Mapping[str, float]:
        return self.function(observation, step)

    def write(self, observation: Any, step: Step | None, features: np.ndarray, signals: Any = None) -> None:
        """Call the function, and put its values at the end of the features and of any signals."""
        values = self.function(observation, step)
        try:
            if self.features:
                features[-len(self.features) :] = [float(values[name]) for name in self.features]
            if self.signals and signals is not None:
                signals[-len(self.signals) :] = [float(values.get(name, 0)) for name in self.signals]
            extra = values.keys() - self.features - set(self.signals)
        except KeyError as error:
            raise InputError(
                f"{self._place}: the feature {error} is missing. Return each one, even if step is None."
            ) from None
        except (TypeError, ValueError, AttributeError):
            raise InputError(
                f"{self._place}: return a dict with one number for each name, not {values!r:.200}."
            ) from None
        if extra:
            raise unknown("feature or signal", str(min(extra)), [*self.features, *self.signals], self._place)

    @property
    def _place(self) -> str:
        code = self.function.__code__
        return f"{code.co_filename}, line {code.co_firstlineno}, in {code.co_name}"


def derive(
    *, features: Mapping[str, Feature] | Iterable[str] = (), signals: Iterable[str] = ()
) -> Callable[[Function], Derived]:
    """Mark `function(observation, step)` as one that a config's `derive` may name.

    It returns a dict of numbers. Features depend on the observation alone, because `step` is None at the
    start of an episode and in `agent.act`. A signal that is left out is 0. Features given as bare names
    have no bounds, and get their ranges from sampled play.
    """
    if isinstance(features, str) or isinstance(signals, str):
        raise InputError('derive: give names in a list, as in signals=["crashed"].')
    if not isinstance(features, Mapping):
        features = dict.fromkeys(features, Feature(-math.inf, math.inf))
    return lambda function: Derived(function, dict(features), list(signals))


def find_derived(name: str, places: Mapping[str, str]) -> Derived:
    module, _, attribute = name.partition(":")
    if not attribute:
        raise InputError(f'write module:function, as in "my_features:extras", not {name!r}.')
    members = vars(import_named(module, places))
    if isinstance(found := members.get(attribute), Derived):
        return found
    if attribute in members:
        raise InputError(f"{name} is not marked. Put @modrl.derive(features=[...], signals=[...]) above it.")
    raise unknown("function", attribute, [key for key, item in members.items() if isinstance(item, Derived)])

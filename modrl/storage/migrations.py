"""Bringing a run of an older format up to the present one, a format at a time.

A migration takes the header's JSON and the arrays, and changes them in place. It must not read today's
defaults, which may move. tests/data/runs keeps runs of every format.
"""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np

from modrl.config import literals
from modrl.storage.header import FORMAT

Fields = dict[str, Any]
Arrays = dict[str, np.ndarray]

_DEFAULTS_1: Fields = {
    "q": {
        **{"alpha": 0.7, "alpha_halving": 100, "alpha_min": 0, "gamma": 0.997, "initial": 0, "epsilon": 0.3},
        **{"exploration": "epsilon", "tau": 1, "bootstrap": "best", "mix": 0.5, "online": True, "trace": 0},
        **{"replay": False, "retries": 0, "retry_steps": 12, "levels": 3, "default_bins": 8},
    },
    "gate": {"kind": "sum", "margin": 0.05, "hold": 0.2},
}


def _from_1(fields: Fields, arrays: Arrays) -> None:
    """Format 1 had no record of what was given or of ranges. A policy or an arbiter saw every feature.

    Masks were ignored, and so were an environment's lists of objects and all else in its `info`.
    """
    config = fields["config"]
    config["options"] = {key: literals.encode(value) for key, value in config["options"].items()}
    fields |= {"origin": {"given": _given_1(config, fields["features"])}, "uses": {}, "strayed": []}
    config["learner"]["masks"] = config["conventions"] = False
    if config["learner"].get("kind", "q") != "q":
        config["learner"]["state"] = fields["features"]
    elif config["gate"].get("state") is None:
        own = list(takewhile(lambda name: not name.endswith("0_id"), fields["features"]))
        config["gate"]["state"] = own if len(own) <= 8 else None


def _given_1(config: Fields, features: list[str]) -> Fields:
    """Leave out of a config what may have been a default, or have been worked out from the game."""

    def without(table: Fields, defaults: Fields, *keys: str) -> Fields:
        return {k: v for k, v in table.items() if k not in keys and not (k in defaults and defaults[k] == v)}

    learner = config["learner"]
    given = without(learner, _DEFAULTS_1.get(learner.get("kind", "q"), {}), "ranges", "decay_steps")
    given |= {key: without(value, {}, "steps") for key, value in given.items() if isinstance(value, dict)}
    modules = {}
    for name, module in config["modules"].items():
        state = module.get("state") or []
        modules[name] = without(module, {**learner, "state": features[: len(state)]})
    if modules.keys() == {"all"} and "state" not in modules["all"]:
        modules = {}
    gate = without(config["gate"], _DEFAULTS_1["gate"], "order", "state")
    return config | {"learner": given, "modules": modules, "gate": gate}


MIGRATIONS: dict[int, Callable[[Fields, Arrays], None]] = {1: _from_1}
"""Each takes a run from its format to the next."""


def migrate(fields: Fields, arrays: Arrays) -> None:
    for number in range(fields["format"], FORMAT):
        MIGRATIONS[number](fields, arrays)
    fields["format"] = FORMAT

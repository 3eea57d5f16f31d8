"""A run's config.json, which a user may edit and train from."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from modrl.config import literals
from modrl.errors import InputError
from modrl.settings import read_text
from modrl.usercode.sealing import seal

_INHERITED = ("alpha", "gamma", "initial", "bootstrap")


def copy_of(config: Mapping[str, Any]) -> bytes:
    """Return the file for an encoded config. What follows from another key is left out, to follow an edit."""
    learner, steps = dict(config["learner"]), config["steps"]
    modules = {
        name: _without(table, {key: learner.get(key) for key in _INHERITED})
        for name, table in config["modules"].items()
    }
    if modules and steps:
        learner = _without(learner, {"decay_steps": steps})
        for key in ("epsilon", "tau"):
            if isinstance(schedule := learner.get(key), Mapping):
                learner[key] = _without(schedule, {"steps": int(steps * schedule.get("share", 1))})
    return (
        msgspec.json.format(msgspec.json.encode({**config, "learner": learner, "modules": modules})) + b"\n"
    )


def _without(table: Mapping[str, Any], implied: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in implied or value != implied[key]}


def read_copy(path: Path) -> dict[str, Any]:
    seal(path.parent)
    text = read_text(path)
    try:
        values = json.loads(text)
        if not isinstance(values, dict):
            raise ValueError("this is not a table of settings")
        return values | {
            key: literals.decode(values[key]) for key in ("options", "wrappers") if key in values
        }
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"{path}: {error}. Write it as JSON, in the form of a run's config.json.") from None

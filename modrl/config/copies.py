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
    """Return the file for an encoded config. What a module takes from the learner stands only there."""
    learner = config["learner"]
    modules = {
        name: {
            key: value for key, value in table.items() if key not in _INHERITED or value != learner.get(key)
        }
        for name, table in config["modules"].items()
    }
    return msgspec.json.format(msgspec.json.encode({**config, "modules": modules})) + b"\n"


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

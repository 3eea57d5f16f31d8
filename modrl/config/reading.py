"""A config: which game, which learner, and how the learner is set. Each learner checks its own tables."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec

from modrl.errors import InputError, inside, unknown
from modrl.settings import Settings, convert, merge, nest, plain, read_toml


class Config(Settings):
    """What a config file holds. docs/config.md describes every key."""

    game: str
    steps: Annotated[int, msgspec.Meta(ge=0, le=10**15)] = 500_000
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    learner: dict[str, Any] = msgspec.field(default_factory=dict)
    gate: dict[str, Any] = msgspec.field(default_factory=dict)
    bins: dict[str, Any] = msgspec.field(default_factory=dict)
    modules: dict[str, Any] = msgspec.field(default_factory=dict)
    derive: str | None = None
    """`module:name` of a function that adds features and signals to a Gymnasium environment."""
    source: str = ""
    """The file or built-in name that the config came from, for messages."""


def built_in(folder: str = "") -> dict[str, Path]:
    """Map names to files, for the built-in configs or, with `folder="experiments"`, the experiments."""
    spec = find_spec("modrl_configs")
    assert spec and spec.origin
    return {path.stem: path for path in sorted((Path(spec.origin).parent / folder).glob("*.toml"))}


def load_config(
    source: str | PathLike[str] | Mapping[str, Any] | Config, *changes: Mapping[str, Any]
) -> Config:
    """Read a config, and lay `changes` over it. Their keys may be dotted, as in `{"gate.kind": "vote"}`.

    `source` is a TOML file, a built-in config, the name of a game, a dict or a `Config`.
    """
    if isinstance(source, Config):
        values = plain(source)
    elif isinstance(source, Mapping):
        values = _with_base(dict(source), Path(), ())
    else:
        values = _read(source, Path(), ())
    for change in changes:
        for key, value in change.items():
            values = _override(values, nest(key, value))
    with inside(values.get("source")):
        return convert(values, Config)


def _override(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge, but drop the settings of a learner when one of the other family takes its place."""
    old, new = values.get("learner", {}), changes.get("learner")
    if isinstance(old, Mapping) and isinstance(new, Mapping) and "kind" in new:
        was_tabular, is_tabular = old.get("kind", "q") == "q", new["kind"] == "q"
        if was_tabular != is_tabular:
            values = {k: v for k, v in values.items() if k not in ("learner", "gate", "bins", "modules")}
    return merge(values, changes)


def _read(source: str | PathLike[str], folder: Path, parents: tuple[Path, ...]) -> dict[str, Any]:
    name, path, known = str(source), folder / source, built_in()
    if isinstance(source, str) and name in known:
        path = known[name]
    elif path.suffix == ".toml" or os.path.isfile(path) or not isinstance(source, str):
        name = str(path)
    elif os.path.isfile(f"{path}.toml"):
        name, path = f"{path}.toml", Path(f"{path}.toml")
    elif not parents and (":" in name or name.rpartition("-v")[2].isdigit() or _is_installed_game(name)):
        return {"game": name}
    else:
        error = unknown("config", name, known)
        raise InputError(f"{error} A .toml file or a Gymnasium id such as Taxi-v4 also works.")
    if path.resolve() in parents:
        raise InputError(f"{path}: `base` leads back to this file. Remove one `base` from the circle.")
    values = read_toml(path)
    options = values.get("options")
    if isinstance(options, dict) and isinstance(options.get("level"), str):
        options["level"] = str(path.parent / os.path.expanduser(options["level"]))
    with inside(name):
        return _with_base(values, path.parent, (*parents, path.resolve())) | {"source": name}


def _with_base(values: dict[str, Any], folder: Path, parents: tuple[Path, ...]) -> dict[str, Any]:
    base = values.pop("base", None)
    if base is None:
        return values
    if not isinstance(base, str):
        raise InputError('base: expected the name of a config, as in base = "platformer".')
    return _override(_read(base, folder, parents), values)


def _is_installed_game(name: str) -> bool:
    from modrl.usercode.finding import installed

    return name in installed("games")

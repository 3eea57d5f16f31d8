"""Reading a config from files, names and changes. Each learner checks its own tables."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace

from modrl.config.copies import read_copy
from modrl.config.paths import from_folder, with_sources
from modrl.errors import InputError, inside, unknown
from modrl.settings import Settings, convert, merge, nest, plain, read_toml
from modrl.usercode.places import locate, spec_in

USUAL_STEPS = 500_000
"""The steps of a config that gives none, unless `modrl.choosing` has a reason for others."""


class Config(Settings):
    """What a config file holds. docs/config.md describes every key."""

    game: str
    steps: Annotated[int, msgspec.Meta(ge=0, le=10**15)] | None = None
    """None leaves them to be chosen. An agent's config always has a number."""
    values: str | None = None
    """The kind of values of each module that names none."""
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    learner: dict[str, Any] = msgspec.field(default_factory=dict)
    gate: dict[str, Any] = msgspec.field(default_factory=dict)
    bins: dict[str, Any] = msgspec.field(default_factory=dict)
    modules: dict[str, Any] = msgspec.field(default_factory=dict)
    derive: str | None = None
    """`module:name` of a function that adds features and signals to a Gymnasium environment."""
    buttons: dict[str, Any] = msgspec.field(default_factory=dict)
    """A name for each number of an environment's action, with the names of its values."""
    wrappers: list[Any] = msgspec.field(default_factory=list)
    """Each is `module:Class`, or a table of that `name` and its arguments."""
    slots: dict[str, int] = msgspec.field(default_factory=dict)
    """How many of each kind of an environment's objects are seen at once."""
    boards: dict[str, Any] = msgspec.field(default_factory=dict)
    """Whether each of an environment's arrays is a board, or a table that describes the board."""
    signals: list[str] = msgspec.field(default_factory=list)
    """Names in an environment's `info["signals"]` that are to be taken on trust."""
    conventions: bool = True
    """Whether an environment's lists of objects, `info` and `metadata` are read."""
    source: str = ""
    """The file or built-in name that the config came from, for messages."""
    places: dict[str, str] = msgspec.field(default_factory=dict)
    """The folder of each module that the config names, unless that module is installed."""

    @property
    def total_steps(self) -> int:
        return USUAL_STEPS if self.steps is None else self.steps


def as_given(config: Config) -> dict[str, Any]:
    """Return a config as plain tables. Its options and its wrappers' arguments stay exactly what they are."""
    exact = {"options": config.options, "wrappers": config.wrappers}
    return plain(replace(config, options={}, wrappers=[])) | exact


def refuse_python_keys(config: Config) -> None:
    """Refuse for a compiled game the keys that only a Gymnasium environment takes."""
    for key, fix in {
        "derive": "Add the features to the game",
        "buttons": "Name them in the game, as in Button(3, labels=[...])",
        "wrappers": "Name the game's Gymnasium id, or change the game itself",
        "slots": "Give the number in the game's Objects",
        "boards": "Describe them in the game's Board",
        "signals": "List them in the game",
    }.items():
        if getattr(config, key):
            raise InputError(f"{key}: this is for Gymnasium environments. {fix}.")


def named_modules(config: Config | Mapping[str, Any]) -> list[str]:
    """Return the modules in a config's names of the form `module:name`."""
    values = config if isinstance(config, Mapping) else asdict(config)

    def table(owner: Any, key: str) -> Mapping[str, Any]:
        return found if isinstance(found := owner.get(key), Mapping) else {}

    modules = table(values, "modules")
    names = [
        values.get("game"),
        values.get("derive"),
        values.get("values"),
        table(values, "gate").get("kind"),
    ]
    names += [table(modules, name).get("values") for name in modules]
    wrappers = values.get("wrappers")
    for entry in wrappers if isinstance(wrappers, list | tuple) else ():
        names.append(entry.get("name") if isinstance(entry, Mapping) else entry)
    return list(dict.fromkeys(n.partition(":")[0] for n in names if isinstance(n, str) and ":" in n))


def pinned(config: Config, *folders: Path) -> Config:
    """Give each module that has no place the one where it is found now, and drop places that serve none."""
    places = {name: config.places.get(name) or locate(name, *folders) for name in named_modules(config)}
    return replace(config, places={name: str(place) for name, place in places.items() if place})


def built_in(folder: str = "") -> dict[str, Path]:
    """Map names to files, for the built-in configs or, with `folder="experiments"`, the experiments."""
    spec = find_spec("modrl_configs")
    assert spec and spec.origin
    return {path.stem: path for path in sorted((Path(spec.origin).parent / folder).glob("*.toml"))}


def load_config(
    source: str | PathLike[str] | Mapping[str, Any] | Config,
    *changes: Mapping[str, Any],
    folder: Path | None = None,
) -> Config:
    """Read a config, and lay `changes` over it. Their keys may be dotted, as in `{"gate.kind": "vote"}`.

    `source` is a TOML file, a run's config.json, a built-in config, the name of a game, a dict or a `Config`.
    A module is looked for first beside the file that names it, and one that `changes` name in `folder`.
    """
    if isinstance(source, Config):
        values = as_given(source)
    elif isinstance(source, Mapping):
        values = _with_base(dict(source), None, ())
    else:
        values = _read(source, Path(), ())
    for change in changes:
        for key, value in change.items():
            values = _override(values, nest(key, value), folder)
    with inside(values.get("source")):
        options = values.get("options", {})  # They are the game's to judge, and may be infinite.
        wrappers = values.get("wrappers", [])
        empty = {
            "options": {} if isinstance(options, Mapping) else options,
            "wrappers": [] if isinstance(wrappers, list | tuple) else wrappers,
        }
        config = replace(convert(values | empty, Config), options=dict(options), wrappers=list(wrappers))
    beside = [Path(config.source).parent] if config.source.endswith(".toml") else []
    return pinned(config, *([folder] if folder else []), *beside)


def _override(values: dict[str, Any], changes: Mapping[str, Any], folder: Path | None) -> dict[str, Any]:
    """Merge, but drop the settings of a learner when one of the other family takes its place.

    A module that `changes` name, and that lies in `folder`, gets that as its place. A run that they
    name with `from` is looked for from there.
    """
    old, new = values.get("learner", {}), changes.get("learner")
    if isinstance(old, Mapping) and isinstance(new, Mapping) and "kind" in new:
        was_tabular, is_tabular = old.get("kind", "q") == "q", new["kind"] == "q"
        if was_tabular != is_tabular:
            dropped = "learner", "gate", "bins", "modules", "values"
            values = {k: v for k, v in values.items() if k not in dropped}
    found = {
        name: locate(name, folder) for name in named_modules(changes) if folder and spec_in(folder, name)
    }
    places = {name: str(place) for name, place in found.items() if place}
    if "modules" in changes:
        start = folder or Path()
        modules = with_sources(
            changes["modules"], lambda run: os.path.abspath(start / os.path.expanduser(run))
        )
        changes = {**changes, "modules": modules}
    return merge(merge(values, {"places": places}), changes)


def _read(source: str | PathLike[str], folder: Path, parents: tuple[Path, ...]) -> dict[str, Any]:
    name, path, known = str(source), folder / source, built_in()
    if isinstance(source, str) and name in known:
        path = known[name]
    elif name.endswith(".py") or ".py:" in name:
        raise python_file(name)
    elif path.suffix in (".toml", ".json") or os.path.isfile(path) or not isinstance(source, str):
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
    values = read_copy(path) if path.suffix == ".json" else read_toml(path)
    if isinstance(values.get("options"), dict):
        values["options"] = from_folder(values["options"], path.parent)
    with inside(name):
        return _with_base(values, path.parent, (*parents, path.resolve())) | {"source": name}


def python_file(name: str) -> InputError:
    stem = Path(name.partition(".py:")[0]).stem
    return InputError(
        f"{name}: this is a Python file. In its folder, name the game in it as {stem}:NAME, such as "
        f'{stem}:game, or write game = "{stem}:NAME" in a .toml file beside it.'
    )


def _with_base(values: dict[str, Any], folder: Path | None, parents: tuple[Path, ...]) -> dict[str, Any]:
    base = values.pop("base", None)
    if base is not None and not isinstance(base, str):
        raise InputError('base: expected the name of a config, as in base = "platformer".')
    return _override({} if base is None else _read(base, folder or Path(), parents), values, folder)


def _is_installed_game(name: str) -> bool:
    from modrl.usercode.plugins import installed

    return name in installed("games")

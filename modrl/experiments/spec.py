"""An experiment's file, and the trials that it spells out. docs/experiments.md describes every key."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from modrl.config.paths import from_folder
from modrl.config.reading import Config, built_in, load_config, named_modules
from modrl.errors import InputError, inside, unknown
from modrl.runs.scoring import MAX_EPISODES
from modrl.settings import Count, Settings, convert, merge, read_toml

MAX_TRIALS = 2_000
MAX_JOBS = 20_000
MAX_POINTS = 20_000

Episodes = Annotated[int, Meta(ge=1, le=MAX_EPISODES)]
Table = dict[str, Any]


class Evaluation(Settings):
    """When an agent is scored, and on what."""

    every: Count | None = None
    at: Annotated[list[Count], Meta(max_length=MAX_POINTS)] | None = None
    unit: Literal["steps", "updates"] = "steps"
    episodes: Episodes | None = None
    final_episodes: Episodes | None = None
    stream: Literal["score", "tune"] = "score"
    options: Table = msgspec.field(default_factory=dict)
    without: list[str] = msgspec.field(default_factory=list)
    """Options that hold only in training."""


class _Layer(Settings):
    """What the file, a game and a method may each set, beside the keys of a config."""

    base: str | None = None
    seeds: Count = 5
    first_seed: Annotated[int, Meta(ge=0, le=2**62)] = 0
    evaluation: Evaluation = msgspec.field(default_factory=Evaluation)
    grid: Table = msgspec.field(default_factory=dict)
    flat: bool = False


class _Game(_Layer):
    methods: Table = msgspec.field(default_factory=dict)
    baseline: str | None = None
    metric: Literal["clear_rate", "return_mean"] | None = None
    target: float | None = None


class _File(_Game):
    description: str = ""
    games: list[str] | Table = msgspec.field(default_factory=list)


_GAME_TABLES = ("options", "buttons", "slots", "boards")
_GAME_KEYS = ("game", "steps", "derive", "wrappers", "signals", "conventions", *_GAME_TABLES)
"""What a game's own `base` gives to a method that has another."""
_CONFIG_KEYS = [key for key in Config.__struct_fields__ if key not in ("source", "places")]


@dataclass(frozen=True)
class Trial:
    """One method on one game at one point of the grid. Each of its seeds is a job."""

    game: str
    method: str
    setting: Table
    config: Config
    flat: bool
    evaluation: Evaluation
    seeds: range
    baseline: str
    metric: str | None
    target: float | None

    @property
    def setting_text(self) -> str:
        return " ".join(f"{key}={_as_text(value)}" for key, value in self.setting.items())

    @property
    def label(self) -> str:
        return f"{self.method} {self.setting_text}".strip()


def _as_text(value: Any) -> str:
    if isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return msgspec.json.encode(value, enc_hook=str).decode()


@dataclass(frozen=True)
class Experiment:
    name: str
    root: Path
    """Its folder, or the current one if it is built in. Its jobs stay good when that is moved."""
    description: str
    trials: list[Trial]


def load_experiment(source: str | PathLike[str], changes: Mapping[str, Any] | None = None) -> Experiment:
    """Read a file or a built-in experiment. `changes` are nested tables, and overrule all that it says."""
    path = _locate(source)
    values = read_toml(path)
    last = dict(changes or {})
    values = merge(values, {key: last.pop(key) for key in ("games", "methods", "description") if key in last})
    with inside(source):
        file = _check(values, _File, "")
        _check(last, _Game, "")
        trials: list[Trial] = []
        for trial in _trials(values, file, last, path.parent):
            trials.append(trial)
            _limit(len(trials), MAX_TRIALS, "combinations of game, method and grid")
        _limit(sum(len(trial.seeds) for trial in trials), MAX_JOBS, "jobs")
    root = Path.cwd() if path in built_in("experiments").values() else path.parent.resolve()
    return Experiment(path.stem, root, file.description, trials)


def _locate(source: str | PathLike[str]) -> Path:
    known, path = built_in("experiments"), Path(source)
    if isinstance(source, str) and source in known:
        return known[source]
    if path.suffix == ".py":
        raise InputError(f"{path}: this is a Python file. Name its game in an experiment's .toml file.")
    if path.suffix == ".toml" or path.is_file():
        return path
    if (named := Path(f"{path}.toml")).is_file():
        return named
    raise InputError(f"{unknown('experiment', str(source), known)} A .toml file also works.")


def _limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(
            f"this makes at least {count:,} {what}, and the limit is {most:,}. "
            "Use a smaller grid or fewer seeds, or split the experiment."
        )


def _check(table: Any, kind: Any, where: str) -> Any:
    """Check one table's own keys. Those of a config are checked once all layers are in place."""
    if not isinstance(table, dict):
        raise InputError(f"{where}: expected a table of settings, as in [{where}].")
    for key in table:
        if key not in (allowed := [*kind.__struct_fields__, *_CONFIG_KEYS]):
            raise unknown("key", key, allowed, where)
    return _convert({key: value for key, value in table.items() if key not in _CONFIG_KEYS}, kind, where)


def _convert(table: Table, kind: Any, where: str = "") -> Any:
    """Convert a layer, but leave its inner layers, its grid and the game's options to be judged later."""
    later = {key: table[key] for key in ("games", "methods", "grid") if isinstance(table.get(key), dict)}
    table = table | {key: {} for key in later}
    options = table["evaluation"].get("options") if isinstance(table.get("evaluation"), dict) else None
    if isinstance(options, dict):
        table["evaluation"] = table["evaluation"] | {"options": {}}
    layer = convert(table, kind, where)
    return replace(layer, **later, evaluation=replace(layer.evaluation, options=options or {}))


def _trials(values: Table, file: _File, last: Table, folder: Path) -> Iterator[Trial]:
    games = file.games if isinstance(file.games, dict) else {name: {} for name in file.games}
    for game_name, game in (games or {"": {}}).items():
        own = _check(game, _Game, f"games.{game_name}").methods
        if game_name and not {"base", "game"} & game.keys():
            game = {"game": game_name, **game}
        for name, table in own.items():
            if table is not False:
                _check(table, _Layer, f"games.{game_name}.methods.{name}")
            elif name not in file.methods:
                raise unknown("method", name, file.methods, f"games.{game_name}.methods")
        for name, table in file.methods.items():
            _check(table, _Layer, f"methods.{name}")
        names = [name for name in file.methods | own if own.get(name) is not False]
        if not names:
            raise InputError("there are no methods. Add a table for each, as in [methods.vote].")
        baseline = (values | game | last).get("baseline", names[0])
        if baseline not in names:
            raise unknown("method", baseline, names, "baseline")
        for name in names:
            layers = [values, game, file.methods.get(name, {}), own.get(name, {}), last]
            with inside(place(game_name, name)):
                yield from _grid_of(game_name, name, baseline, layers, folder)


def place(game: str, method: str) -> str:
    """Name a trial in a message."""
    return f"method {method!r} on {game!r}" if game else f"method {method!r}"


def _grid_of(game: str, method: str, baseline: str, layers: list[Table], folder: Path) -> Iterator[Trial]:
    """Yield one method's trials on one game. `layers` runs from the file's own keys to the command line's."""
    merged: Table = {}
    for layer in layers:
        own = {key: value for key, value in layer.items() if key in _Game.__struct_fields__}
        if {"every", "at"} & own.get("evaluation", {}).keys() and "evaluation" in merged:
            merged["evaluation"] = {k: v for k, v in merged["evaluation"].items() if k not in ("every", "at")}
        merged = merge(merged, own)
    plan = _convert(merged, _Game)
    if plan.evaluation.every and plan.evaluation.at:
        raise InputError("evaluation: give `every` or `at`, not both.")
    evaluation = replace(plan.evaluation, options=from_folder(plan.evaluation.options, folder))
    *changes, last = (_config_keys(layer, folder) for layer in layers)
    if "base" in layers[1] and plan.base != layers[1]["base"]:
        played = load_config(_base(layers[1]["base"], folder))
        taken = {key: getattr(played, key) for key in _GAME_KEYS}
        places = {name: played.places[name] for name in named_modules(taken) if name in played.places}
        changes = [
            dict.fromkeys(_GAME_TABLES, False),
            {key: {} for key in _GAME_TABLES},
            taken,
            {"places": places},
            *changes,
        ]
    axes = dict(_leaves(plan.grid, ""))
    _limit(math.prod(map(len, axes.values())), MAX_TRIALS, "points in the grid")
    for point in product(*axes.values()):
        setting = dict(zip(axes, point, strict=True))
        options = {
            key.removeprefix("options."): v for key, v in setting.items() if key.startswith("options.")
        }
        located = setting | {f"options.{key}": v for key, v in from_folder(options, folder).items()}
        config = load_config(
            _base(plan.base, folder) if plan.base else {}, *changes, located, last, folder=folder
        )
        yield Trial(
            game=game or config.game,
            method=method,
            setting=setting,
            config=config,
            flat=plan.flat,
            evaluation=evaluation,
            seeds=range(plan.first_seed, plan.first_seed + plan.seeds),
            baseline=baseline,
            metric=plan.metric,
            target=plan.target,
        )


def _leaves(grid: Table, prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, values in grid.items():
        if isinstance(values, dict):
            yield from _leaves(values, f"{prefix}{key}.")
        elif not isinstance(values, list) or not values:
            raise InputError(f"grid.{prefix}{key}: expected a list of values to try, as in [0.1, 0.3].")
        elif prefix + key == "game":
            raise InputError('grid.game: list the games at the top instead, as in games = ["Taxi-v4"].')
        else:
            yield prefix + key, list({repr(value): value for value in values}.values())


def _config_keys(layer: Table, folder: Path) -> Table:
    keys = {key: value for key, value in layer.items() if key in _CONFIG_KEYS}
    if isinstance(keys.get("options"), dict):
        keys["options"] = from_folder(keys["options"], folder)
    return keys


def _base(name: str, folder: Path) -> str:
    """Read a config's path from the experiment's folder, and leave other names as they are."""
    is_file = name.endswith(".toml") or (folder / name).is_file() or (folder / f"{name}.toml").is_file()
    return str(folder / name) if is_file and name not in built_in() else name

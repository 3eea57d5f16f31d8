"""All of a checkpoint that is not arrays. docs/runs.md describes each key."""

from collections.abc import Callable, Collection
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from modrl import __version__
from modrl.config import literals
from modrl.config.reading import Config
from modrl.errors import InputError
from modrl.game import BaseGame, Button, Feature

FORMAT = 2


class Origin(msgspec.Struct, kw_only=True):
    """What an agent was made from."""

    given: dict[str, Any] = field(default_factory=dict)
    """The config as the user gave it, without the defaults."""
    choice: str = ""
    """What was chosen where that config was silent, and why."""
    files: dict[str, str] = field(default_factory=dict)
    """The user's code and the data that it read, by path, each with its digest."""
    traits: dict[str, list[float]] = field(default_factory=dict)
    """The game's, which tell it from one with another map."""


class Uses(msgspec.Struct, kw_only=True):
    """The parts of its game that an agent depends on, as they were declared."""

    version: int | str = 1
    frame_skip: int | None = None
    features: dict[str, dict[str, Any]] = field(default_factory=dict)
    signals: list[str] = field(default_factory=list)
    buttons: dict[str, dict[str, Any]] = field(default_factory=dict)
    slots: dict[str, int] = field(default_factory=dict)
    """For each kind of object that the agent sees."""
    channels: dict[str, list[str]] = field(default_factory=dict)
    """The names of them, for each board that the agent sees."""


class Header(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    modrl: str = __version__
    config: Config
    origin: Origin
    nearby: dict[str, str] = field(default_factory=dict)
    """`config.places` as paths from the run, for a project that is moved with its runs."""
    embedded: dict[str, Any]
    features: list[str]
    buttons: dict[str, int]
    uses: Uses
    strayed: list[str]
    seed: int
    steps: int
    metrics: list[dict[str, int | float | None]]


def uses_of(game: BaseGame, features: Collection[str], signals: Collection[str]) -> Uses:
    """Describe these features and signals of a game, and all of its buttons."""
    return Uses(
        version=game.version,
        frame_skip=int(game.frame_skip),
        features={name: _feature(f) for name, f in game.all_features.items() if name in features},
        signals=[name for name in game.all_signals if name in signals],
        buttons={name: _button(button) for name, button in game.buttons.items()},
        slots={
            kind: int(objects.slots)
            for kind, objects in game.objects.items()
            if any(f"{kind}{objects.slots - 1}_{name}" in features for name in objects.published)
        },
        channels={
            name: game.boards[name].channel_names
            for name, cells in game.cells.items()
            if any(cell in features for cell in list(game.features)[cells])
        },
    )


def _feature(feature: Feature) -> dict[str, Any]:
    bounds = [float(feature.low), float(feature.high)]
    declared = {"range": bounds, "whole": bool(feature.whole), "labels": list(map(str, feature.labels))}
    return declared | ({"shape": list(map(int, feature.shape))} if feature.shape else {})


def _button(button: Button) -> dict[str, Any]:
    bounds = button.span or (button.start, button.start + button.values - 1)
    return {
        "range": list(map(float, bounds)),
        "whole": not button.span,
        "labels": list(map(str, button.labels)),
    }


def savable(config: Config) -> Config:
    """Return a config with its options and wrappers as JSON holds them, or refuse what a run cannot keep."""

    def encoded(value: Any, where: str) -> Any:
        try:
            return literals.encode(value)
        except TypeError as error:
            raise InputError(
                f"{where}: a run cannot keep this, as {error}. Use numbers, text, lists, tuples, sets, "
                "dicts or arrays, or make the environment yourself and give it as env=."
            ) from None

    options = {key: encoded(value, f"options.{key}") for key, value in config.options.items()}
    return replace(config, options=options, wrappers=encoded(config.wrappers, "wrappers"))


def to_json(header: Header) -> bytes:
    config = savable(header.config)
    given = _converted(header.origin.given, literals.encode)
    fields = msgspec.to_builtins(replace(header, config=config, origin=replace(header.origin, given=given)))
    return msgspec.json.encode(fields | {"uses": literals.encode(fields["uses"])})


def from_fields(fields: dict[str, Any]) -> Header:
    """Build a header from the JSON of the present format."""
    header = msgspec.convert(fields | {"uses": literals.decode(fields["uses"])}, Header)
    header.config.options = {key: literals.decode(value) for key, value in header.config.options.items()}
    header.config.wrappers = literals.decode(header.config.wrappers)
    header.origin.given = _converted(header.origin.given, literals.decode)
    return header


def _converted(given: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    return given | {
        "options": convert(given.get("options", {})),
        "wrappers": convert(given.get("wrappers", [])),
    }

"""Relative paths among a game's options, which would mean another file from another folder."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

_EXPLICIT = ("./", "../", ".\\", "..\\")


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to each text or path in an option's value."""
    if type(value) is str:
        return change(value)
    if isinstance(value, Path):
        return Path(change(str(value)))
    if type(value) in (list, tuple):
        return type(value)(with_texts(item, change) for item in value)
    return {key: with_texts(item, change) for key, item in value.items()} if type(value) is dict else value


def texts_in(value: Any) -> list[str]:
    """Return each text or path in an option's value."""
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    with_texts(value, note)
    return found


def relative_paths(options: Mapping[str, Any]) -> list[str]:
    """Return the texts among the options that name a file or folder from the current one."""
    return [text for text in texts_in(dict(options)) if not os.path.isabs(text) and os.path.exists(text)]


def anchors(texts: Collection[str], read: Collection[str]) -> dict[str, str]:
    """Map to its absolute path each text that is surely a path: the game read it, or it begins with `./`."""
    return {
        text: path
        for text, path in zip(texts, map(os.path.abspath, texts), strict=True)
        if text.startswith(_EXPLICIT) or any(Path(file).is_relative_to(path) for file in read)
    }


def anchored(options: Mapping[str, Any], replacements: Mapping[str, str]) -> dict[str, Any]:
    return with_texts(dict(options), lambda text: replacements.get(text, text))


def from_folder(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Read paths from a config's folder: `level`, and any `./` path that the current folder lacks."""

    def beside(text: str) -> str:
        found = text.startswith(_EXPLICIT) and not os.path.exists(text) and os.path.exists(folder / text)
        return os.path.abspath(folder / text) if found else text

    moved = with_texts(dict(options), beside)
    if isinstance(options.get("level"), str):
        moved["level"] = str(folder / os.path.expanduser(options["level"]))
    return moved


def unanchored(options: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Go back to an option as it was given wherever its absolute path is gone, as after a move."""

    def is_gone(value: Any) -> bool:
        return (
            with_texts(value, lambda text: text if not os.path.isabs(text) or os.path.exists(text) else "")
            != value
        )

    return {
        key: given[key] if key in given and relative_paths({key: given[key]}) and is_gone(value) else value
        for key, value in options.items()
    }


def with_sources(modules: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to the path in each module's `from`. What is malformed is left for the learner."""

    def changed(table: Any) -> Any:
        given = isinstance(table, Mapping) and isinstance(table.get("from"), str | os.PathLike)
        return {**table, "from": change(os.fspath(table["from"]))} if given else table

    return (
        {name: changed(table) for name, table in modules.items()} if isinstance(modules, Mapping) else modules
    )

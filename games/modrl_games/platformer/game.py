"""The platformer's options, and the `Game` that they describe."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from modrl.errors import InputError
from modrl.game import Button, Embedded, Game, Objects, game_factory
from modrl.settings import Count, Fraction, Settings, convert
from modrl_games.platformer import detail as details
from modrl_games.platformer import drawing, features, generator, paper, playlist, signals
from modrl_games.platformer.level import MAX_LEVELS, natural_order, parse, read_levels
from modrl_games.platformer.state import ENEMY_NAMES, SLOTS, STATE, TILE

_MAX_STEPS = 1_000_000
_Level = Annotated[str, Meta(min_length=1)] | dict[str, str] | None


class _Options(Settings):
    stage: Literal["paper", "dense", "generated"]
    difficulty: Fraction | list[Fraction]
    level: _Level
    frame_skip: Annotated[int, Meta(ge=1, le=1000)]
    buttons: list[Literal["left", "right", "jump", "dash"]]
    patience: Count
    wall_jump: bool
    detail: bool
    layout: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None

    def check(self) -> None:
        if not self.buttons or len(set(self.buttons)) < len(self.buttons):
            raise InputError('options.buttons: name each button once, as in ["right", "jump", "dash"].')
        if isinstance(ends := self.difficulty, list) and (len(ends) != 2 or ends[0] > ends[1]):
            raise InputError("options.difficulty: write a range as [low, high], such as [0.2, 0.8].")
        if isinstance(self.level, dict) and not 1 <= len(self.level) <= MAX_LEVELS:
            raise InputError(f"options.level: give from 1 to {MAX_LEVELS:,} levels, not {len(self.level):,}.")


@game_factory
def platformer(
    stage: str = "paper",
    difficulty: float | Sequence[float] = generator.DIFFICULTY,
    level: str | PathLike[str] | Mapping[str, str] | None = None,
    frame_skip: int = 3,
    buttons: Sequence[str] = ("right", "jump", "dash"),
    patience: int = 300,
    wall_jump: bool = False,
    detail: bool = False,
    layout: int | None = None,
) -> Game:
    """A side-scrolling platformer with steps, pits and enemies."""
    options = convert({name: _plain(value) for name, value in locals().items()}, _Options, "options")
    options.check()
    saved = isinstance(level, Embedded)
    course, settings, width = _levels(options.level, saved) if options.level else _stages(options)
    enemy_features = features.ENEMY_FEATURES | (details.ENEMY_FEATURES if detail else {})
    return Game(
        state=STATE,
        step=signals.step,
        observe=details.observe if detail else features.observe,
        features=features.published(options.wall_jump) | (details.FEATURES if detail else {}),
        signals=signals.SIGNALS,
        objects={"enemy": Objects(SLOTS, enemy_features, signals.ENEMY_SIGNALS)},
        buttons={name: Button() for name in options.buttons},
        clears=True,
        failures=("fell", *(f"hurt by a {name}" for name in ENEMY_NAMES)),
        cut="stalled",
        # Enough for a hero who gains one pixel every four frames.
        max_steps=min((4 * TILE * width + options.patience) // options.frame_skip + 1, _MAX_STEPS),
        frame_skip=options.frame_skip,
        settings={"patience": options.patience, "wall_jump": options.wall_jump, **settings},
        embed=_embed,
        view=drawing.view(options.buttons),
        **course,
    )


def _plain(value: Any) -> Any:
    """Turn a path or a NumPy value into what a config would hold."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return str(value) if isinstance(value, PathLike) else value


def _stages(options: _Options) -> tuple[dict[str, Any], dict[str, Any], int]:
    """Return the arguments of `Game`, the settings and the width for stages that are drawn at random."""
    settings: dict[str, Any] = {"layout": -1 if options.layout is None else options.layout}
    if options.stage == "generated":
        settings["easiest"], settings["hardest"] = np.broadcast_to(options.difficulty, 2)
        return {"reset": generator.reset}, settings, generator.WIDTH
    settings |= paper.DENSE if options.stage == "dense" else paper.PAPER
    return {"reset": paper.reset, "overridden": {"difficulty": "stage"}}, settings, paper.WIDTH


def _texts(level: str | dict[str, str]) -> tuple[dict[str, str], dict[str, Embedded]]:
    """Return the levels' texts in order, under the names for messages, and what a run keeps of them."""
    found = level if isinstance(level, dict) else read_levels(Path(level).expanduser())
    texts = {name: found[name] for name in sorted(found, key=natural_order)}
    kept = texts if isinstance(level, dict) else {Path(name).name: text for name, text in texts.items()}
    return texts, {"level": Embedded(kept)}


def _embed(options: Mapping[str, Any]) -> dict[str, Embedded]:
    level: _Level = convert(_plain(options.get("level")), _Level, "options.level")  # type: ignore[arg-type]
    return _texts(level)[1] if level else {}


def _levels(level: str | dict[str, str], saved: bool) -> tuple[dict[str, Any], dict[str, Any], int]:
    """Return the same for levels that are played in turn. Those `saved` in a run play as they always did."""
    texts, embedded = _texts(level)
    levels = [parse(text, name, lenient=saved) for name, text in texts.items()]
    course = {
        "reset": playlist.reset,
        "prepare": partial(playlist.prepare, levels),
        "episodes": len(levels),
        "embedded": embedded,
        "overridden": dict.fromkeys(["stage", "difficulty", "layout"], "level"),
    }
    return course, {}, max(paper.WIDTH, *(len(each.plan) for each in levels))

"""`modrl.plain_game`: checking what the user gives, and making the environment's class."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from modrl.adapters.plain.controls import Controls
from modrl.adapters.plain.environment import PlainEnv, Rules
from modrl.errors import InputError, inside


def plain_game(
    *,
    start: Callable[..., Any],
    step: Callable[..., Any],
    observe: Callable[[Any], Any],
    keys: Any = None,
    buttons: Any = None,
    score: Callable[[Any], Any] | None = None,
    won: Callable[[Any], Any] | None = None,
    lost: Callable[[Any], Any] | None = None,
    legal: Callable[[Any], Any] | None = None,
    draw: Callable[..., Any] | None = None,
    size: tuple[int, int] | None = None,
    fps: float = 30,
    frame_skip: int = 1,
    max_frames: int | None = None,
    examples: Mapping[str, Mapping[str, Any]] | None = None,
    version: int | str = 1,
) -> type[PlainEnv]:
    """Make a Gymnasium environment's class from an ordinary game. docs/plain-games.md describes each part.

    `start()` returns an object that holds one episode, and the other functions take that object first.
    """
    caller = sys._getframe(1)
    with inside(f"{caller.f_code.co_filename}, line {caller.f_lineno}: plain_game"):
        controls = Controls(buttons, keys)
        for name, count in {
            "frame_skip": frame_skip,
            "max_frames": 1 if max_frames is None else max_frames,
        }.items():
            if type(count) is not int or count < 1:
                raise InputError(f"{name}: give a whole number of 1 or more, not {count!r}.")
        readers = {"observe": observe, "score": score, "won": won, "lost": lost, "legal": legal}
        for name, function in readers.items():
            _require(name, function, "game")
        if not callable(start):
            raise InputError("start: give the game's class, or a function that returns a new game.")
        if controls.keyed and not _takes(step, 2):
            step = _asking_pygame(_require("step", step, "game"))
        if size is None and draw and not _takes(draw, 1):
            raise InputError("size: give the picture's width and height, as in size=(640, 480).")
        rules = Rules(
            start=start,
            step=_require("step", step, "game", "pressed"),
            controls=controls,
            draw=_require("draw", draw, "game", "surface") if size else draw,
            size=size,
            frame_skip=frame_skip,
            max_frames=max_frames,
            examples=examples or {},
            **readers,  # type: ignore[arg-type]
        )
    metadata = {
        "render_modes": ["rgb_array"] * bool(draw),
        "render_fps": fps / frame_skip,
        "buttons": {name: list(values) for name, values in controls.values.items()},
        **({"keys": controls.keys} if controls.keyed else {}),
        **{"clears": bool(won), "game_version": version},
        **{"y_down": True, "replayable": True, "global_random": True, "tuple_actions": True},
    }
    name = getattr(start, "__name__", "")
    return type(
        name if inspect.isclass(start) else "PlainGame", (PlainEnv,), {"rules": rules, "metadata": metadata}
    )


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # Some built-in functions do not say.
        pass
    return True


def _require(name: str, function: Any, *parameters: str) -> Any:
    if function is not None and not _takes(function, len(parameters)):
        raise InputError(f"{name}: give a function of ({', '.join(parameters)}), not {function!r:.80}.")
    return function


def _asking_pygame(step: Callable[[Any], Any]) -> Callable[[Any, Any], None]:
    """Answer for the keyboard while a game that calls `pygame.key.get_pressed()` itself plays a frame."""
    import pygame

    def with_keys(game: Any, pressed: Any) -> None:
        keyboard, pygame.key.get_pressed = pygame.key.get_pressed, lambda: pressed
        try:
            step(game)
        finally:
            pygame.key.get_pressed = keyboard

    return with_keys

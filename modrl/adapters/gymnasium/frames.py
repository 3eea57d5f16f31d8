"""An environment's rendered frames as the picture of a `View`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from modrl.adapters.gymnasium.layers import generator_of
from modrl.errors import GameError
from modrl.rng import GlobalGenerators
from modrl.view import View

_CHANNELS = (1, 3, 4)


class Frames:
    """Turns what one environment renders into RGB bytes."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._unit_floats, self._generators = True, GlobalGenerators(0)
        self.size = 0, 0
        """That of the surface that it last painted."""

    def pixels(self, env: Any) -> np.ndarray:
        """Render a frame, and return it with the shape (height, width, 3)."""
        chance = getattr(generator_of(env), "bit_generator", None)
        state = chance and chance.state
        with self._generators:
            rendered = env.render()
        if chance:  # What is drawn by chance must not change the episode.
            chance.state = state
        if isinstance(rendered, list) and not rendered and self._last is not None:
            return self._last  # A list holds only the frames since the last call.
        if (frame := _as_image(rendered)) is None:
            shown = (
                f"an array of shape {rendered.shape}" if isinstance(rendered, np.ndarray) else repr(rendered)
            )
            raise GameError(
                f"{type(env.unwrapped).__name__}.render returned {shown:.80}, which is not a picture. In the "
                "render mode rgb_array, return finite numbers in an array of shape (height, width, 3)."
            )
        if frame.dtype.kind == "f":
            self._unit_floats &= bool(frame.max() < 2)
            frame = np.rint(frame * (255.0 if self._unit_floats else 1.0))
        elif frame.dtype == bool:
            frame = frame * 255
        elif frame.dtype == np.uint16 and frame.max() > 255:
            frame = frame >> 8
        colours = frame if frame.dtype == np.uint8 else frame.clip(0, 255).astype(np.uint8)
        self._last = colours.repeat(3, axis=2) if colours.shape[2] == 1 else colours[:, :, :3]
        return self._last

    def paint(self, surface: Any, env: Any) -> None:
        """Draw the present frame. One of another size than the surface is scaled to fit it."""
        import pygame

        picture, area = pygame.surfarray.make_surface(self.pixels(env).swapaxes(0, 1)), surface.get_rect()
        place, self.size = picture.get_rect().fit(area), area.size
        if picture.get_size() != area.size:
            picture = pygame.transform.scale(picture, place.size)
            surface.fill("black")
        surface.blit(picture, picture.get_rect(center=area.center))


def _as_image(rendered: Any) -> np.ndarray | None:
    """Return the frame, or the last of several, as (height, width, channels). Return None if it is none."""
    if isinstance(rendered, list | tuple) and rendered and _is_frame(rendered[-1]):
        rendered = rendered[-1]
    try:
        frame = np.asarray(rendered)
    except (TypeError, ValueError):
        return None
    if not frame.size or frame.dtype.kind not in "biuf" or not np.isfinite(frame).all():
        return None
    frame = frame[-1] if frame.ndim == 4 else frame[:, :, None] if frame.ndim == 2 else frame
    if frame.ndim == 3 and frame.shape[2] not in _CHANNELS and frame.shape[0] in _CHANNELS:
        frame = frame.transpose(1, 2, 0)
    return frame if frame.ndim == 3 and frame.shape[2] in _CHANNELS else None


def _is_frame(item: Any) -> bool:
    """Tell a frame from a row of pixels."""
    shape: Any = getattr(item, "shape", ())
    return len(shape) == 3 or (len(shape) == 2 and shape[1] not in _CHANNELS)


class RenderedView(View):
    """A view whose size is that of a first frame, which is rendered only when someone asks."""

    def __init__(self, first: Callable[[], np.ndarray], **others: Any) -> None:
        vars(self).update(others, _first=first)

    @cached_property
    def size(self) -> tuple[int, int]:
        height, width, _ = vars(self)["_first"]().shape
        return width, height

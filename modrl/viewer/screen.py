"""A window of the desktop that shows a surface."""

import pygame
from pygame._sdl2.video import Renderer, Texture, Window

_LEAST_SIZE = (480, 360)


class Screen:
    """A window of its own. The one of `pygame.display` is left to games, many of which draw on it.

    `pygame._sdl2` is the only way to a second window that pygame and pygame-ce share.
    """

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self.window = Window(title, size, resizable=True)
        self._renderer = Renderer(self.window, accelerated=0)  # OpenGL would contend with MuJoCo's renderer.
        self._resize(size)

    def _resize(self, size: tuple[int, int]) -> None:
        self._canvas = pygame.Surface(size, depth=32)
        self._texture = Texture(self._renderer, size, streaming=True)

    def canvas(self) -> pygame.Surface:
        """Return the surface to draw on. It is a new one when the window's size has changed."""
        width, height = map(max, self.window.size, _LEAST_SIZE)
        if (width, height) != self._canvas.get_size():
            self._resize((width, height))
        return self._canvas

    def show(self) -> None:
        self._texture.update(self._canvas)
        self._texture.draw(dstrect=self._canvas.get_rect())
        self._renderer.present()

    def close(self) -> None:
        del self._texture, self._renderer  # SDL wants them gone before their window.
        self.window.destroy()

"""A window of the desktop that shows a surface."""

import pygame
from pygame._sdl2.video import Renderer, Texture, Window

from modrl.viewer import display

_LEAST_SIZE = (480, 360)


class Screen:
    """A window of its own. The one of `pygame.display` is left to games, many of which draw on it.

    `pygame._sdl2` is the only way to a second window that pygame and pygame-ce share.
    """

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self._title = title
        self._open(size)

    def _open(self, size: tuple[int, int]) -> None:
        display.allow_converting(size)
        self.window = Window(self._title, size, resizable=True)
        self._renderer = Renderer(self.window, accelerated=0)  # OpenGL would contend with MuJoCo's renderer.
        self._resize(size)
        self._alive = True
        pygame.register_quit(self.close)  # Quitting frees the window, and does not tell these objects.
        pygame.key.set_repeat(300, 60)

    def _revive(self) -> None:
        """Open the window again if a game has quit pygame, as many do when a copy of them is closed."""
        if not self._alive:
            self._open(self._canvas.get_size())

    def events(self) -> list[pygame.event.Event]:
        self._revive()
        return pygame.event.get()

    def _resize(self, size: tuple[int, int]) -> None:
        self._canvas = pygame.Surface(size, depth=32)
        self._texture = Texture(self._renderer, size, streaming=True)

    def canvas(self) -> pygame.Surface:
        """Return the surface to draw on. It is a new one when the window's size has changed."""
        self._revive()
        width, height = map(max, self.window.size, _LEAST_SIZE)
        if (width, height) != self._canvas.get_size():
            self._resize((width, height))
        return self._canvas

    def show(self) -> None:
        self._revive()
        self._texture.update(self._canvas)
        self._texture.draw(dstrect=self._canvas.get_rect())
        self._renderer.present()

    def close(self) -> None:
        if self._alive:
            self._alive = False
            del self._texture, self._renderer  # SDL wants them gone before their window.
            self.window.destroy()

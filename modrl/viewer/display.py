"""Starting pygame's display, with or without a screen."""

import os
import sys

import pygame

_UNSEEN = ("dummy", "offscreen")


def start() -> str:
    """Start the display, and return its driver's name. Without a screen, pictures are drawn in memory.

    Call it before each use that follows a game's own code: closing an environment often quits pygame.
    """
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # Gymnasium's games start the mixer, and play nothing.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    try:
        pygame.display.init()
    except pygame.error:
        os.environ["SDL_VIDEODRIVER"] = "dummy"
        pygame.display.init()
    if pygame.display.get_driver() == "x11":
        # SDL would show the window through OpenGL, and contend for the context with MuJoCo's renderer.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    return pygame.display.get_driver()


def allow_converting(size: tuple[int, int]) -> None:
    """Set a display mode that nobody sees, if there is none. A game needs one to `convert` its images."""
    start()
    if not pygame.display.get_surface():
        pygame.display.set_mode(size, pygame.HIDDEN)


def has_screen(*, wanted: bool = True) -> bool:
    """Whether a window would be seen. If none is `wanted`, the screen is left alone."""
    if not wanted:
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    return start() not in _UNSEEN


def can_open_window() -> bool:
    """Whether there is a screen, or the user has asked SDL for a window that nobody sees."""
    asked = os.environ.get("SDL_VIDEODRIVER") in _UNSEEN
    return has_screen() or asked

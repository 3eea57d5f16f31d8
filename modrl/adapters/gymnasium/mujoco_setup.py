"""What one of Gymnasium's MuJoCo environments needs in order to load quietly and to draw."""

import atexit
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.util import find_library
from importlib.util import find_spec
from typing import Any

import gymnasium

from modrl.errors import InputError


def make(spec: Any, options: dict[str, Any], drawing: bool) -> Any:
    """Call `gymnasium.make`. For any other kind of environment, that is all."""
    if not str(spec.entry_point).startswith("gymnasium.envs.mujoco.") or not find_spec("mujoco"):
        return gymnasium.make(spec, **options)
    if drawing:
        _choose_opengl()
        if not options.keys() & {"camera_id", "camera_name", "default_camera_config"}:
            # Gymnasium's camera stands still, so a runner leaves the picture. A model may lack this one.
            options = options | {"camera_name": "track"}
    with _without_deprecations():
        env: Any = gymnasium.make(spec, **options)
    if drawing:
        atexit.register(_free_opengl, weakref.ref(env.unwrapped.mujoco_renderer))
    return env


@contextmanager
def _without_deprecations() -> Iterator[None]:
    """Keep MuJoCo from printing, and logging in the current folder, that Gymnasium's models are dated."""
    import mujoco

    previous, messages = mujoco.get_mju_user_warning(), list[str]()
    mujoco.set_mju_user_warning(messages.append)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(previous)
        for message in messages:
            if "deprecated" not in message:
                print(f"MuJoCo: {message}", file=sys.stderr)


def _choose_opengl() -> None:
    """Without a screen, name an offscreen backend. Gymnasium would try GLFW, which needs one."""
    if sys.platform != "linux" or any(map(os.environ.get, ("MUJOCO_GL", "DISPLAY", "WAYLAND_DISPLAY"))):
        return
    if not find_library("OSMesa"):
        raise InputError(
            "MuJoCo needs OSMesa to draw without a screen. Install it (on Debian or Ubuntu: "
            "apt install libosmesa6), or set MUJOCO_GL=egl to use a graphics card."
        )
    os.environ["MUJOCO_GL"] = "osmesa"


def _free_opengl(renderer: Any) -> None:
    """Free a context while its modules still exist. Later, its destructor would print a traceback."""
    if viewer := getattr(renderer(), "viewer", None):
        viewer.free()

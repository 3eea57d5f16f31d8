"""What any environment built on MuJoCo needs: quiet loading, drawing, and a watch on its stability."""

import atexit
import os
import sys
import traceback
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes.util import find_library
from pathlib import Path
from typing import Any

from modrl.adapters.gymnasium.layers import parts
from modrl.errors import GameError, InputError

_LOG = Path("MUJOCO_LOG.TXT")
_INSTABILITIES = {"BADQPOS": "position", "BADQVEL": "velocity", "BADQACC": "acceleration"}


def is_task(env: Any) -> bool:
    """Return whether an environment is one of Gymnasium's own MuJoCo tasks, and not a subclass."""
    return _is_task_class(type(env.unwrapped))


def _is_task_class(kind: type) -> bool:
    return kind.__module__.startswith("gymnasium.envs.mujoco.") and kind.__name__ != "MujocoEnv"


def data_paths(env: Any) -> list[tuple[Any, ...]]:
    """Return the path to each MjData that an environment holds."""
    mujoco = sys.modules.get("mujoco")
    return [path for path, part in parts(env) if isinstance(part, mujoco.MjData)] if mujoco else []


class Stability:
    """Watches MjData from now on. MuJoCo resets a simulation that blows up, and play would go on unaware."""

    def __init__(self, datas: Sequence[Any]) -> None:
        import mujoco

        _listen()
        self._first = first = int(mujoco.mjtWarning.mjWARN_BADQPOS)
        self._counts = [data.warning.number[first : first + len(_INSTABILITIES)] for data in datas]
        self._datas = datas
        for counts in self._counts:
            counts[:] = 0

    def check(self) -> int:
        for data, counts in zip(self._datas, self._counts, strict=True):
            if any(counts.tolist()):
                kind = int(counts.argmax())
                name, quantity = [*_INSTABILITIES.items()][kind]
                raise GameError(
                    f"MuJoCo's simulation became unstable: the {quantity} of degree of freedom "
                    f"{data.warning.lastinfo[self._first + kind]} was NaN or huge ({name}). Give the model a "
                    "smaller timestep, weaker actuators or more damping."
                )
        return 0


def _on_warning(message: str) -> None:
    """Leave no log of a warning that modrl's play caused. Treat any other as MuJoCo itself does."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    if not any(name.startswith("modrl.") and name != __name__ for name in callers):
        print(f"WARNING: {message}\n", file=sys.stderr)
        sys.modules["mujoco"].mju_writeLog("WARNING", message)
    elif "deprecated" not in message and "simulation is unstable" not in message:
        print(f"MuJoCo: {message}", file=sys.stderr)


def _listen() -> None:
    """Take MuJoCo's warnings, unless the user has a handler of their own."""
    mujoco = sys.modules.get("mujoco")
    if mujoco and mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_on_warning)


@contextmanager
def quietly() -> Iterator[None]:
    """Build an environment without MuJoCo leaving a log, even if the constructor first imports it."""
    unheard = "mujoco" not in sys.modules and not _LOG.exists()
    _listen()
    try:
        yield
    finally:
        if unheard and "mujoco" in sys.modules:
            _LOG.unlink(missing_ok=True)
            _listen()


def prepare_to_draw(env: Any, *, follow: bool) -> None:
    """Choose OpenGL for a MujocoEnv. With `follow`, use the model's tracking camera unless one was chosen."""
    module, inner = sys.modules.get("gymnasium.envs.mujoco.mujoco_env"), env.unwrapped
    if not (module and isinstance(inner, module.MujocoEnv)):
        return
    import mujoco

    _choose_opengl()
    renderer = inner.mujoco_renderer
    if (
        follow
        and any(map(_is_task_class, type(inner).__mro__))
        and inner.camera_id is None
        and inner.camera_name is None
    ):
        # Gymnasium's camera stands still, so a runner leaves the picture. A model may lack this one.
        renderer.camera_id = mujoco.mj_name2id(inner.model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
    atexit.register(_free_opengl, weakref.ref(renderer))


def finish_drawing(env: Any, successor: Any = None) -> None:
    """Free what an environment has drawn with, and let another that had drawn before it draw again.

    Gymnasium makes a viewer's OpenGL context current only once, and leaves its buffers to the collector,
    which would delete those of whichever context is current then.
    """
    if viewer := _viewer(env):
        viewer.make_context_current()
        viewer.con.free()
        if successor is not None and (viewer := _viewer(successor)):
            viewer.make_context_current()


def _viewer(env: Any) -> Any:
    return getattr(getattr(env.unwrapped, "mujoco_renderer", None), "viewer", None)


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

"""Stepping MuJoCo from a kernel, through the C library that its Python package has loaded.

This rests on:

- the library lying in the package's folder, and `_address` being where an `mjModel` or `mjData` lies;
- `mj_step` and `mj_rnePostConstraint` being `void f(const mjModel*, mjData*)`;
- the state's arrays lying in one buffer of `nbuffer` bytes, which starts with `qpos` and never moves;
- the profiling clock being the global pointer `mjcb_time`, which MuJoCo skips when it is null;
- `mjData.warning` being pairs of int32, with the counts of the three kinds of instability side by side.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from modrl.compiled.jit import Record, fused, primitive, record
from modrl.compiled.links import ARRAY, LINK, view

SIMULATOR = record(
    *((name, LINK) for name in ("model", "data", "step", "contacts")),
    *((name, ARRAY) for name in ("numbers", "clock", "warnings")),
)
"""Leads to one model and its data. `view(simulator.numbers, np.float64)` holds the state's arrays."""


@cache
def library() -> ctypes.CDLL | None:
    """Return the C library that the `mujoco` package has loaded, if it lies in that package's folder."""
    import mujoco

    folder = Path(mujoco.__file__).parent
    return next(
        (ctypes.CDLL(str(path)) for path in [*folder.glob("libmujoco.*"), *folder.glob("mujoco.dll")]), None
    )


class Simulation:
    """Fills a SIMULATOR record, and holds the model and the data. Keep it while a kernel may use them."""

    def __init__(self, simulator: Record, model: Any, data: Any) -> None:
        import mujoco

        functions = library()
        assert functions
        self.model, self.data = model, data
        self._start, self._count = data.qpos.ctypes.data, data.nbuffer // 8
        simulator["model"], simulator["data"] = model._address, data._address
        simulator["step"] = ctypes.cast(functions.mj_step, ctypes.c_void_p).value
        simulator["contacts"] = ctypes.cast(functions.mj_rnePostConstraint, ctypes.c_void_p).value
        simulator["numbers"] = self._start, self._count
        simulator["clock"] = ctypes.addressof(ctypes.c_void_p.in_dll(functions, "mjcb_time")), 1
        simulator["warnings"] = data.warning.number[int(mujoco.mjtWarning.mjWARN_BADQPOS) :].ctypes.data, 5

    def indices(self, values: np.ndarray) -> np.ndarray:
        """Return where each number of a view into the data lies among `numbers`, in flattened order."""
        steps = np.dot(values.strides, np.indices(values.shape).reshape(values.ndim, -1))
        places, rest = np.divmod(values.ctypes.data - self._start + steps, 8)
        if values.dtype != np.float64 or np.any((places < 0) | (places >= self._count) | (rest != 0)):
            raise ValueError("these numbers are not in the simulator's buffer")
        return places


def _lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]])
    builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])
    return context.get_dummy_value()


@primitive(types.none, _lower_call)
def _call(function: int, model: int, data: int) -> None:
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(int(function))(int(model), int(data))


@fused
def simulate(simulator: Record, substeps: int) -> bool:
    """Call `mj_step` so many times. Return False if MuJoCo has found the simulation unstable."""
    # The Python bindings install a profiling clock, and reading it takes up to 40% of a step. A call that
    # finds it off leaves it alone, since another thread is about to put it back.
    slot = view(simulator.clock, np.int64)
    clock = slot[0]
    if clock:
        slot[0] = 0
    for _ in range(substeps):
        _call(simulator.step, simulator.model, simulator.data)
    if clock:
        slot[0] = clock
    counts = view(simulator.warnings, np.int32)
    return not (counts[0] or counts[2] or counts[4])


@fused
def find_contact_forces(simulator: Record) -> None:
    """Bring `cfrc_ext` up to date."""
    _call(simulator.contacts, simulator.model, simulator.data)

"""Raw addresses, for the code that has yet to move to `modrl.compiled.links`."""

import ctypes
from typing import Any

import numpy as np
from numba.core import cgutils, types

from modrl.compiled.jit import primitive
from modrl.compiled.memory import emit_array


def _lower_array_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    length = context.cast(builder, values[1], signature.args[1], types.intp)
    data = builder.inttoptr(values[0], cgutils.voidptr_t)
    return emit_array(context, builder, signature.return_type, data, [length])


@primitive(lambda address, length, scalar: types.Array(scalar.instance_type, 1, "C"), _lower_array_at)
def array_at(address: int, length: int, scalar: type) -> np.ndarray:
    """View `length` numbers of the type `scalar`, such as `np.float64`, at an address."""
    size = int(length) * np.dtype(scalar).itemsize
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(int(address))), scalar)

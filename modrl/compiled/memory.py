"""Operations on arrays that Numba lacks, or does with checks that an inner loop cannot afford.

They rest on Numba holding an array as a pointer, a shape and strides, with no owner that must be told.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from modrl.compiled.jit import primitive

_CACHE_LINE = 64
SCRATCH = 8192


def aligned_zeros(count: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line."""
    memory = np.zeros(count + _CACHE_LINE // 4, np.float32)
    return memory[-memory.ctypes.data % _CACHE_LINE // 4 :][:count]


def emit_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Emit a contiguous array of Numba's type `kind`, of one or two dimensions, at the pointer `data`."""
    array = context.make_array(kind)(context, builder)
    size = context.get_constant(types.intp, context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [*(builder.mul(size, columns) for columns in shape[1:]), size]
    data = builder.bitcast(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def emit_element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit a pointer into a primitive's first argument, an array, at the flat index in its second."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)])


def _lower_part(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    length = context.cast(builder, values[2], signature.args[2], types.intp)
    start = emit_element(context, builder, signature, values)
    return emit_array(context, builder, signature.return_type, start, [length])


@primitive(lambda array, *_: types.Array(array.dtype, 1, "C") if array.layout == "C" else None, _lower_part)
def part(array: np.ndarray, start: Any, length: Any) -> np.ndarray:
    """View `length` numbers of a contiguous array, from a flat index. Nothing checks the bounds."""
    return array.reshape(-1)[start : start + length]


def _lower_matrix(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    flat = context.make_array(signature.args[0])(context, builder, values[0])
    shape = [builder.sdiv(flat.nitems, values[1]), values[1]]
    return emit_array(context, builder, signature.return_type, flat.data, shape)


@primitive(lambda flat, columns: flat.copy(ndim=2), _lower_matrix)
def matrix(flat: np.ndarray, columns: int) -> np.ndarray:
    """View a flat array as rows of `columns`. In a kernel, `reshape` would call out to C."""
    return flat.reshape(-1, columns)


def _lower_reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    flat, kind = context.make_array(signature.args[0])(context, builder, values[0]), signature.return_type
    old, new = (context.get_constant(types.intp, one.dtype.bitwidth) for one in (signature.args[0], kind))
    return emit_array(context, builder, kind, flat.data, [builder.udiv(builder.mul(flat.nitems, old), new)])


@primitive(lambda flat, scalar: types.Array(scalar.dtype, 1, "C"), _lower_reinterpret)
def reinterpret(flat: np.ndarray, scalar: Any) -> np.ndarray:
    """View the bytes of a flat, contiguous array as numbers of another type, such as `np.float32`."""
    return flat.view(scalar)


def _lower_scratch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    with builder.goto_entry_block():
        data = builder.alloca(ir.ArrayType(ir.FloatType(), SCRATCH))
        data.align = _CACHE_LINE
    length = context.get_constant(types.intp, SCRATCH)
    return emit_array(context, builder, signature.return_type, data, [length])


@primitive(types.float32[::1], _lower_scratch)
def scratch() -> np.ndarray:
    """Return SCRATCH unset float32 on this thread's stack. They last until the calling function returns."""
    return np.zeros(SCRATCH, np.float32)


def _lower_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    place = builder.bitcast(emit_element(context, builder, signature, values), cgutils.voidptr_t)
    builder.call(function, [place, word(0), word(3), word(1)])
    return context.get_dummy_value()


@primitive(types.none, _lower_prefetch)
def prefetch(array: np.ndarray, index: Any) -> None:
    """Start fetching the memory at a flat index, which will be read soon."""

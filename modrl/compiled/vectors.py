"""Eight float32 values in one register, for rows too short for the compiler to vectorise by itself.

In a kernel, vectors combine with `+ - * /`. Uncompiled they are NumPy arrays of length eight. Each of
the eight places is a lane. This rests on Numba letting a new type be an LLVM vector, and on the names of
LLVM's intrinsics.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from modrl.compiled.jit import fused, primitive
from modrl.compiled.memory import emit_element

WIDTH = 8
Vector: TypeAlias = Any

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


class _VectorType(types.Type):
    pass


VECTOR = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    template = type("Template", (ConcreteTemplate,), {"key": operation, "cases": [VECTOR(VECTOR, VECTOR)]})
    infer_global(operation, types.Function(template))
    lower_builtin(operation, VECTOR, VECTOR)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def padded(count: int) -> int:
    """Round `count` up to whole registers."""
    return -(-count // WIDTH) * WIDTH


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTS, order))


def _intrinsic(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(emit_element(context, builder, signature, values), _FLOATS.as_pointer())


def _if_float32(result: Any) -> Callable[..., Any]:
    return lambda array, *rest: result if array.dtype == types.float32 and array.layout == "C" else None


def _lower_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, values), align=4)


@primitive(_if_float32(VECTOR), _lower_load)
def load(array: np.ndarray, index: Any) -> Vector:
    """Read eight values of a contiguous float32 array, from a flat index. Nothing checks the bounds."""
    return array.reshape(-1)[index : index + WIDTH].copy()


def _lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _pointer(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@primitive(_if_float32(types.none), _lower_store)
def store(array: np.ndarray, index: Any, vector: Vector) -> None:
    """Write eight values where `load` would read them."""
    array.reshape(-1)[index : index + WIDTH] = vector


def _lower_splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = context.cast(builder, values[0], signature.args[0], types.float32)
    single = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), value, _INT(0))
    return _shuffle(builder, single, single, [0] * WIDTH)


@primitive(VECTOR, _lower_splat)
def splat(value: Any) -> Vector:
    """Put one number in every lane."""
    return np.full(WIDTH, value, np.float32)


@primitive(VECTOR, lambda context, builder, _, values: _intrinsic(builder, "llvm.fmuladd.v8f32", *values))
def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    """Return a * b + c, in one instruction where the processor has it."""
    return a * b + c


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@primitive(VECTOR, lambda context, builder, signature, values: _larger(builder, *values))
def maximum(a: Vector, b: Vector) -> Vector:
    """Take the larger value in each lane, and `b` where either is NaN."""
    return np.where(a > b, a, b)


@primitive(VECTOR, lambda context, builder, _, pair: builder.select(builder.fcmp_ordered("<", *pair), *pair))
def minimum(a: Vector, b: Vector) -> Vector:
    """Take the smaller value in each lane, and `b` where either is NaN."""
    return np.where(a < b, a, b)


@primitive(VECTOR, lambda context, builder, _, values: _intrinsic(builder, "llvm.sqrt.v8f32", *values))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@primitive(VECTOR, lambda context, builder, _, values: _intrinsic(builder, "llvm.floor.v8f32", *values))
def floor(vector: Vector) -> Vector:
    return np.floor(vector)


def _lower_interleave(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    order = [place for i in range(WIDTH) for place in (i, i + WIDTH)]
    halves = [_shuffle(builder, values[0], values[1], half) for half in (order[:WIDTH], order[WIDTH:])]
    return context.make_tuple(builder, signature.return_type, halves)


@primitive(types.UniTuple(VECTOR, 2), _lower_interleave)
def interleave(a: Vector, b: Vector) -> tuple[Vector, ...]:
    """Return a[0], b[0], a[1], b[1], ... in two registers."""
    return tuple(np.column_stack([a, b]).reshape(2, WIDTH))


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for span in (4, 2, 1):
            vector = combine(
                builder, vector, _shuffle(builder, vector, vector, [i ^ span for i in range(WIDTH)])
            )
        return builder.extract_element(vector, _INT(0))

    return lower


@primitive(types.float32, _fold(_larger))
def largest(vector: Vector) -> Any:
    """Return the largest of the eight values."""
    return vector.max()


@primitive(types.float32, _fold(ir.IRBuilder.fadd))
def total(vector: Vector) -> Any:
    """Return the sum of the eight values."""
    return vector.sum()


def _lower_running_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector, zero = values[0], ir.Constant(_FLOATS, [0.0] * WIDTH)
    for span in (1, 2, 4):
        order = [i - span if i >= span else WIDTH for i in range(WIDTH)]
        vector = builder.fadd(vector, _shuffle(builder, vector, zero, order))
    return vector


@primitive(VECTOR, _lower_running_total)
def running_total(vector: Vector) -> Vector:
    """Give each lane the sum of itself and the lanes before it."""
    return vector.cumsum()


def _lower_at_least(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered(">=", *values), ir.IntType(WIDTH))
    return builder.zext(flags, ir.IntType(64))


@primitive(types.int64, _lower_at_least)
def at_least(a: Vector, b: Vector) -> int:
    """Return a mask whose bit i is set where a[i] >= b[i]."""
    return int(np.packbits(a >= b, bitorder="little")[0])


def _lower_scale(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    exponent = builder.shl(builder.fptosi(values[1], _INTS), ir.Constant(_INTS, [23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(values[0], _INTS), exponent), _FLOATS)


@primitive(VECTOR, _lower_scale)
def _scale(vector: Vector, exponent: Vector) -> Vector:
    """Return vector * 2**exponent, for whole exponents that leave the result a normal number."""
    return np.ldexp(vector, exponent.astype(np.int32))


@fused
def exp(x: Vector) -> Vector:
    """Return e**x for x <= 80, to a relative error of 1e-5. Below -80 it returns e**-80."""
    x = maximum(x, splat(-80.0))
    rounder = splat(12582912.0)  # Adding 1.5 * 2**23 leaves float32 no bits for a fraction.
    twos = multiply_add(x, splat(1.4426950408889634), rounder) - rounder
    rest = multiply_add(twos, splat(-0.6931471805599453), x)
    square = rest * rest
    high = multiply_add(rest, splat(1 / 120), splat(1 / 24))
    middle = multiply_add(rest, splat(1 / 6), splat(1 / 2))
    return _scale(multiply_add(multiply_add(high, square, middle), square, rest + splat(1.0)), twos)

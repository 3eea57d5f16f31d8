"""Single instructions on 64-bit integers.

They rest on Numba's `int64` and `uint64` being LLVM's `i64`, and on a record being passed as a pointer to
its bytes.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba.core import cgutils, types

from modrl.compiled.jit import Record, primitive


@primitive(types.uint64, lambda context, builder, signature, values: builder.add(*values))
def wrapping_add(a: Any, b: Any) -> Any:
    """Add two uint64 modulo 2**64, which NumPy's scalars would warn about."""
    return np.add(a, b)


def _int64(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.cast(builder, values[0], signature.args[0], types.int64)


@primitive(types.int64, lambda context, builder, *rest: builder.ctpop(_int64(context, builder, *rest)))
def count_bits(mask: int) -> int:
    """Count the set bits of a non-negative integer."""
    return int(mask).bit_count()


@primitive(
    types.int64,
    lambda context, builder, *rest: builder.cttz(_int64(context, builder, *rest), cgutils.false_bit),
)
def lowest_bit(mask: int) -> int:
    """Return the position of the lowest set bit, or 64 if there is none."""
    return (int(mask) & -int(mask)).bit_length() - 1 if mask else 64


def bit_packer(bits: Mapping[str, int]) -> Callable[[Record], int]:
    """Return a function that joins `bits[name]` for each int64 field of a record that is not 0.

    The record may have any of the names, in any order.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.args[0]
        mask = zero = context.get_constant(types.int64, 0)
        for name in kind.fields:
            value = builder.load(cgutils.get_record_member(builder, values[0], kind.offset(name), zero.type))
            chosen = builder.select(builder.icmp_signed("!=", value, zero), zero.type(bits[name]), zero)
            mask = builder.or_(mask, chosen)
        return mask

    @primitive(types.int64, lower)
    def pack(fields: Record) -> int:
        return sum(bits[name] for name in fields.dtype.names if fields[name])

    return pack

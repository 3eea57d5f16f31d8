"""All that is unsafe: LLVM instructions, raw addresses and Numba's private API.

Each file says what it rests on, and tests/compiled fails if that changes. The names below are the safe
ones, and the only ones that a game uses.
"""

from modrl.compiled.inlining import out_of_line, short_loops
from modrl.compiled.integers import bit_packer, count_bits, lowest_bit
from modrl.compiled.jit import Record, fused, helper, kernel, new_record, record, viewing

__all__ = [
    "Record",
    "bit_packer",
    "count_bits",
    "fused",
    "helper",
    "kernel",
    "lowest_bit",
    "new_record",
    "out_of_line",
    "record",
    "short_loops",
    "viewing",
]

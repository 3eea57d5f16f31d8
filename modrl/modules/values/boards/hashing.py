"""The arithmetic that names a row. It needs only the low 30 bits of sums and products."""

import numpy as np

from modrl.compiled import fused

BITS = 30
MASK = 2**BITS - 1
_STIR = 0x2C1B3C6D
_NORMAL = 1 << 28


@fused
def blend(first: int, second: int) -> int:
    """Hash two whole numbers into one."""
    stirred = ((first + second) & MASK) * _STIR & MASK
    return stirred ^ stirred >> 15


@fused
def tag_of(name: int) -> int:
    """Return what marks a row in its table. It is never 0, and its bits are those of a normal float32."""
    return (name & MASK) + _NORMAL


def are_tags(numbers: np.ndarray) -> bool:
    return bool(np.all((numbers >= tag_of(0)) & (numbers <= tag_of(MASK))))


@fused
def at(numbers: np.ndarray, index: int) -> int:
    """Read a whole number from an index that is not negative."""
    return int(numbers[np.uint64(index)])

"""Hints that a function gives the compiler about itself, as its first statement.

Left alone, LLVM merges every rare event into its caller, and unrolls loops that nearly always have
few turns. That makes such code slower both to compile and to run. This rests on Numba keeping the
attributes of the LLVM function that it is emitting.
"""

from collections.abc import Callable
from typing import Any

from numba.core import types

from modrl.compiled.jit import primitive


def _adding(*attributes: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.update(attributes)
        return context.get_dummy_value()

    return lower


@primitive(types.none, _adding("optsize"))
def short_loops() -> None:
    """Do not unroll or vectorise this function's loops."""


@primitive(types.none, _adding("optsize", "noinline"))
def out_of_line() -> None:
    """Like `short_loops`, and keep this `helper` out of its callers."""

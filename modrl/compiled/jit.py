"""How modrl compiles: cached entry points, inlined helpers and single machine operations.

With NUMBA_DISABLE_JIT=1 everything here is plain Python, for a debugger to step through. This rests on
the private option `_nrt`, and on the registries in which Numba keeps each function's typing and lowering.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, builtin_registry, infer_global
from numba.extending import lower_builtin, register_jitable

from modrl.compiled import cache
from modrl.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

Record: TypeAlias = Any
"""One element of a structured array. Kernels receive it as a pointer and use its fields as attributes."""

COMPILING = not numba.config.DISABLE_JIT

# Without Numba's runtime a kernel cannot allocate, and so never counts references to its arrays.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}


def kernel(function: F) -> F:
    """Compile an entry point, and keep the machine code on disk until anything that it uses changes."""
    if not COMPILING:
        return function
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    cache.enable(dispatcher)
    return dispatcher


def fused(function: F) -> F:
    """Let compiled code call `function`, merged into its caller. From Python it runs uncompiled."""
    return _compiled_once(function, forceinline=True)


def helper(function: F) -> F:
    """Like `fused`, but leave merging to the compiler. Suits long or seldom-used functions."""
    return _compiled_once(function, forceinline=False)


def viewing(function: F) -> F:
    """Like `fused`, for a function that returns a `view` or a `part`.

    Numba allows that only with its runtime. Those arrays have no owner, so still nothing is counted.
    """
    return _compiled_once(function, forceinline=True, _nrt=True)


class _ForAnyCaller(dict[Any, Any]):
    """A function's compiled forms. Numba's keys end with the caller's options, of which ours take none."""

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key[:-1])

    def __setitem__(self, key: Any, form: Any) -> None:
        super().__setitem__(key[:-1], form)


def _compiled_once(function: F, **options: bool) -> F:
    register_jitable(**(_OPTIONS | options))(function)
    builtin_registry.functions[-1]._impl_cache = _ForAnyCaller()
    return function


def primitive(returns: Any, lower: Callable[..., Any]) -> Callable[[F], F]:
    """Give a Python function a compiled form that is written directly in LLVM instructions.

    `returns` is the Numba result type, or a plain function from the argument types to it.
    `lower(context, builder, signature, arguments)` emits the code, as for `numba.extending.intrinsic`.
    """

    def register(function: F) -> F:
        class Template(AbstractTemplate):
            key = staticmethod(function)

            def generic(self, arguments: Any, keywords: Any) -> Any:
                arguments = [types.unliteral(argument) for argument in arguments]
                result = returns if isinstance(returns, types.Type) else returns(*arguments)
                return None if result is None else result(*arguments)

        infer_global(function, types.Function(Template))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def record(*fields: Any) -> np.dtype:
    """Return the aligned dtype of a record with these fields."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def new_record(dtype: np.dtype) -> Record:
    """Return one zeroed record, whose fields are attributes in Python as they are in kernels."""
    refuse_bool_arrays(dtype := np.dtype((np.record, dtype)))
    return np.zeros(1, dtype)[0]


def refuse_bool_arrays(dtype: np.dtype) -> None:
    """Numba cannot compile a record that holds one, and does not say why."""
    for name in dtype.names or ():
        if dtype[name].shape and dtype[name].base.kind == "b":
            raise InputError(f'the field {name!r} is an array of bool, which cannot be compiled. Use "u1".')
        refuse_bool_arrays(dtype[name].base)

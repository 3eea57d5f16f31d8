"""Links: fields through which a record leads to an array, to another record or to a function.

A loop compiled against a particular game or gate would have to be compiled again for each one, in each
process. Instead one cached loop follows links. A link holds a raw address, so only an `Owner` writes one.

`call` rests on Numba's calling convention: a status, a pointer for the result, one for an exception, and
then the arguments, with each record as a pointer. `call_python` rests on `id` being an object's address.
Exceptions pass through both.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NoReturn

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.dispatcher import Dispatcher

from modrl.compiled.jit import COMPILING, Record, primitive, record
from modrl.compiled.memory import emit_array

LINK = "i8"
"""The type of a field that leads to a record, a `Bound` function or a Python function. 0 leads nowhere."""
ARRAY = record(("address", "i8"), ("length", "i8"))
"""The type of a field that leads to a contiguous array."""


class Bound:
    """A function made ready for `call` with arguments of the same types as `arguments`.

    The caller may pass a link in place of a record, and then need not know the record's type. A function
    that is not a kernel is a user's: it gets bounds checks and no disk cache. With `returns`, it returns a
    whole number, and otherwise nothing.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, returns: bool = False) -> None:
        def interpreted(*given: Any) -> Any:
            pairs = zip(arguments, given, strict=True)
            return function(*(own if _stands_in(own, passed) else passed for own, passed in pairs))

        self._code: Any = interpreted
        self._address = id(interpreted)
        if COMPILING:
            signature = (types.int64 if returns else types.none)(*map(numba.typeof, arguments))
            self._code = compiled = _compile(function, signature).overloads[signature.args]
            self._address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _stands_in(own: Any, passed: Any) -> bool:
    return isinstance(own, np.void) and isinstance(passed, np.integer)


def _compile(function: Callable[..., Any], signature: Any) -> Any:
    if isinstance(function, Dispatcher) and function.targetoptions.get("_nrt") is False:
        function.compile(signature)
        return function
    from modrl.compiled.checked import checked, compiling

    dispatcher = checked(function)
    with compiling(dispatcher, len(signature.args)):
        dispatcher.compile(signature)
    return dispatcher


class Owner:
    """Writes links, and holds what they lead to. Keep it for as long as a kernel may use its records.

    It cannot be copied or pickled, and so neither can whatever holds it: the copy's links would lead into
    the original. Build a new one instead.
    """

    def __init__(self) -> None:
        self._targets: dict[tuple[int, str], Any] = {}

    def link(self, holder: Record, field: str, target: Any) -> None:
        """Lead a field to an array (for an ARRAY), or a record, `Bound` or Python function (for a LINK)."""
        if isinstance(target, np.ndarray):
            if not target.flags.c_contiguous:
                raise ValueError(f"{field}: only a contiguous array can be linked")
            holder[field] = target.ctypes.data, target.size
        elif isinstance(target, np.void):
            holder[field] = _address(target)
        else:
            holder[field] = target._address if isinstance(target, Bound) else id(target)
        self._targets[_address(holder), field] = holder, target

    def __reduce__(self) -> NoReturn:
        raise TypeError("this holds the addresses of compiled data, so it cannot be copied or pickled")


def _address(fields: Record) -> int:
    return np.frombuffer(fields, np.uint8).ctypes.data


def direct(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """Return a kernel's entry point for these argument types, which skips the type checks of each call."""
    if isinstance(function, Dispatcher):
        return function.compile(tuple(map(numba.typeof, arguments)))
    return function


def _lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    convention, kinds = context.call_conv, signature.args[1:]
    target = builder.inttoptr(values[0], convention.get_function_type(types.int64, kinds).as_pointer())
    status, result = convention.call_function(builder, target, types.int64, kinds, values[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@primitive(types.int64, _lower_call)
def call(link: int, *arguments: Any) -> int:
    """Call a `Bound` function, with arguments of exactly its types. Use the result only if it `returns`."""
    return ctypes.cast(int(link), ctypes.py_object).value(*arguments)


def _lower_call_python(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), [])
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        python.gil_release(lock)
        context.call_conv.return_exc(builder)
    number = python.long_as_longlong(result)
    python.decref(result)
    python.gil_release(lock)
    return number


@primitive(types.int64, _lower_call_python)
def call_python(link: int) -> int:
    """Call a Python function. It takes no arguments and must return an int."""
    return ctypes.cast(int(link), ctypes.py_object).value()


def _lower_view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, word = signature.args[0], context.get_value_type(types.int64)
    address, length = (
        builder.load(cgutils.get_record_member(builder, values[0], kind.offset(name), word))
        for name in ("address", "length")
    )
    data = builder.inttoptr(address, cgutils.voidptr_t)
    return emit_array(context, builder, signature.return_type, data, [length])


@primitive(lambda link, scalar: types.Array(scalar.dtype, 1, "C"), _lower_view)
def view(link: Record, scalar: Any) -> np.ndarray:
    """Return, flat, the array that an ARRAY field leads to. `scalar` is `np.float32`, say, or a `record`."""
    size = int(link["length"]) * np.dtype(scalar).itemsize
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(int(link["address"]))), scalar)

"""Compiling users' games and gates, so that a fault in one names its line.

Such code checks every index and every division as Python does, and is never cached on disk. This rests
on subclasses of Numba's lowering and of its calling convention, and on the wording of its errors.
"""

import dis
import re
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numba
from llvmlite.binding import add_symbol
from numba.core import callconv, cgutils, compiler, errors, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from modrl.compiled.cache import global_names
from modrl.errors import InputError, unknown
from modrl.usercode.faults import calls, failed_call, is_users, quote

F = TypeVar("F", bound=Callable[..., Any])

# By name and not by address, since a cached kernel may hold a helper that was compiled here.
_CELL = "modrl_failed_call"
add_symbol(_CELL, failed_call.buffer_info()[0])


class _Lower(lowering.Lower):
    """Gives each exception the line being compiled. By itself Numba does so only for `raise`.

    An exception from deeper down, as in a NumPy function, is built already. Its caller's line is noted.
    """

    def init(self) -> None:
        super().init()
        lower = self

        class Convention(callconv.CPUCallConv):
            def build_excinfo_struct(self, kind: Any, arguments: Any, place: Any, name: Any) -> Any:
                if self.context is lower.context and lower.loc != -1:
                    return kind, arguments, (lower.fndesc.qualname, lower.loc.filename, lower.loc.line)
                return super().build_excinfo_struct(kind, arguments, place, name)

            def return_status_propagate(self, builder: Any, status: Any) -> None:
                if builder is lower.builder and lower.loc != -1:
                    place = lower.loc.filename, lower.loc.line, lower.fndesc.qualname
                    calls[key := zlib.crc32(repr(place).encode())] = place
                    number, module = self.context.get_constant(types.int64, key), builder.module
                    cell = module.globals.get(_CELL) or cgutils.add_global_variable(
                        module, number.type, _CELL
                    )
                    builder.store(number, cell)
                super().return_status_propagate(builder, status)

        context = type(self.context)
        self.context.__class__ = type(context.__name__, (context,), {"call_conv": property(Convention)})
        self.context.error_model = callconv.create_error_model("python", self.context)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "modrl_located_lowering"
    lowering_class = _Lower


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        plain = typed_passes.NativeLowering
        pipeline.passes = [(_Lowering if step is plain else step, text) for step, text in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


_OPTIONS = {"boundscheck": True, "no_cfunc_wrapper": True, "pipeline_class": _Compiler}


def inline(function: F) -> F:
    """Let compiled games and gates call `function`, with their checks. From Python it runs uncompiled.

    A plain function in the caller's folder needs no mark. This is for one that comes from elsewhere.
    """
    _adopted.add(function)
    return register_jitable(forceinline=True, **_OPTIONS)(function)


_adopted: set[Callable[..., Any]] = set()


@cache
def checked(function: Callable[..., Any]) -> Any:
    """Return a dispatcher for a user's function, and let it call the plain functions beside it."""
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise InputError(f"{function!r:.80} cannot be compiled. Write it as a plain function, with def.")
    _adopt_helpers(function, set())
    return numba.njit(**_OPTIONS)(function)


def _adopt_helpers(function: FunctionType, seen: set[FunctionType]) -> None:
    seen.add(function)
    names, folder = global_names(function.__code__), Path(function.__code__.co_filename).parent
    found = [function.__globals__.get(name) for name in names]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    found += [vars(module).get(name) for module in found if isinstance(module, ModuleType) for name in names]
    for helper in found:
        if isinstance(helper, FunctionType) and helper not in seen:
            if helper not in _adopted and Path(helper.__code__.co_filename).is_relative_to(folder):
                _adopt(helper)
            if helper in _adopted:
                _adopt_helpers(helper, seen)


def _adopt(helper: FunctionType) -> None:
    cpu_target.typing_context.refresh()
    try:
        cpu_target.typing_context.resolve_value_type(helper)
    except ValueError:
        inline(helper)


@contextmanager
def compiling(function: Any, count: int) -> Iterator[None]:
    """Shorten a failure to compile a user's function of `count` arguments to its line and its cause."""
    code = function.py_func.__code__
    if code.co_argcount != count:
        head = quote(code.co_filename, code.co_firstlineno, code.co_name)
        raise InputError(f"{head}\nThis is called with {count} arguments, and takes {code.co_argcount}.")
    try:
        yield
    except (errors.NumbaError, errors.UnsupportedBytecodeError, KeyError) as error:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        places = [*re.findall(r'File "([^"]+)", line (\d+)', text), *re.findall(r"from (.+) \((\d+)\)", text)]
        cause = _cause(text)
        for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
            owner = frame.f_locals.get("self")
            if isinstance(owner, types.Record) and isinstance(error, KeyError):
                cause = str(unknown("field", error.args[0], owner.fields))
            place: Any = getattr(owner, "loc", None)
            if isinstance(place, ir.Loc):
                places.append((place.filename, place.line))
        if missing := re.search(r"name '(\w+)' is not defined", text):
            uses = [use.positions for use in dis.get_instructions(code) if use.argval == missing[1]]
            places += [(code.co_filename, use.lineno) for use in uses if use]
        file, line = next((p for p in places if is_users(p[0])), (code.co_filename, code.co_firstlineno))
        raise InputError(f"{quote(file, int(line))}\n{cause}") from error


_RULE = "Compiled code works on numbers, NumPy arrays and the fields of its records."
_CALLS = {
    "uniform": "uniform(rng), a number from 0 to 1. For another range, write low + (high - low) * that",
    "normal": "normal(rng), a standard normal number. For another, write mean + deviation * that",
    "below": "below(rng, count), a whole number from 0 to count - 1",
    "between": "between(rng, low, high), a whole number with both ends included",
    "obey": "obey(ballot, module)",
    "best_value": "best_value(ballot, module)",
    "choose": "choose(ballot, module, rng)",
}
"""How to call each of modrl's functions that compiled code may use."""


def _cause(text: str) -> str:
    if field := re.search(r"Field '(\w+)' was not found in record with fields (.*)", text):
        return str(unknown("field", field[1], re.findall(r"'(\w+)'", field[2])))
    if name := re.search(r"name '(\w+)' is not defined", text):
        return f"The name {name[1]!r} is not defined."
    if name := re.search(r"Untyped global name '(\w+)'", text):
        return f"{name[1]!r} cannot be used here. {_RULE} Mark a function from elsewhere with @modrl.inline."
    if kinds := re.search(r"No conversion from (.*) to (none|int64) for", text):
        fix = (
            "Return nothing."
            if kinds[2] == "none"
            else "End every path with a return, such as modrl.RUNNING."
        )
        return f"This returns {kinds[1]}. {fix}"
    for name in re.findall(r"Function\(<function (\w+) at", text):
        if name in _CALLS and repr(getattr(sys.modules["modrl"], name)) in text:
            return f"This call does not fit. Write modrl.{_CALLS[name]}."
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    reasons = [line for line in lines if line.startswith(">>>")][-1:]
    first = next((line for line in lines if "Failed in" not in line), "").partition(". Raised from")[0]
    reason = f"These types do not fit: {reasons[0][4:]}" if reasons else first
    return f"{re.sub(r'Record[(].*?;(True|False)[)]', 'record', reason):.300}. {_RULE}"

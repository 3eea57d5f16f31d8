"""Machine code on disk, used only while all that went into it is the same.

Numba drops cached code only when the function's own file changes. But compiling also takes in the
functions that it calls and freezes the globals that they read, wherever their values came from. So the
stamp here is a digest of those very functions and values.

This rests on a dispatcher's `_cache`, on how Numba's `FunctionCache` uses its `IndexDataCacheFile` and its
locators, and on machine code without Numba's runtime needing none of Numba's registries.
"""

import hashlib
import pickle
import sys
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import CacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.typing.templates import builtin_registry

from modrl.usercode.places import public_name

_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names} - {"__main__"}
_OURS = {"modrl", "modrl_games"}
_PLAIN = {int, float, bool, str, bytes, type(None)}
_DIGEST_BYTES = 32


def enable(dispatcher: Any) -> None:
    """Keep a dispatcher's machine code on disk. If no folder is writable, each process compiles afresh."""
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func)


class _Apart:
    """Gives privately loaded functions cache files of their own, since those hold a module's name."""

    @staticmethod
    def from_function(function: FunctionType, file: str) -> Any:
        if public_name(name := function.__module__ or "") == name:
            return None
        others = (kind.from_function(function, file) for kind in CacheImpl._locator_classes[1:])
        if locator := next(filter(None, others), None):
            mark = f"{locator.get_disambiguator()}{_package(function)}"
            locator.get_disambiguator = lambda: mark
        return locator


CacheImpl._locator_classes.insert(0, _Apart)


class _Cache(FunctionCache):
    """Takes its stamp when the function is about to compile, and compiles if the files are damaged."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, stamp(self._py_func))
        if _package(self._py_func) not in _OURS:
            return super().load_overload(signature, context)
        # Numba would first load all that it can compile, which is a quarter of a warm start.
        key = self._index_key(signature, context.codegen())
        if (saved := self._cache_file.load(key)) is None:
            return None
        if self._cache_file.needs_runtime:
            context.refresh()
        return self._impl.rebuild(context, saved)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


class _Files(IndexDataCacheFile):
    """Seals each entry with its stamp and key, since another process may write the same file for others."""

    needs_runtime = False
    """Whether the machine code that was last loaded names a function of Numba's runtime."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        super().save(key, self._seal(key, content) + content)

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # A damaged pickle can raise nearly anything.
            sealed = super().load(key)
            if sealed[:_DIGEST_BYTES] == self._seal(key, content := sealed[_DIGEST_BYTES:]):
                self.needs_runtime = b"NRT_" in content
                return pickle.loads(content)
        return None

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:
            return {}

    def _seal(self, key: Any, content: bytes) -> bytes:
        return hashlib.sha256(f"{self._source_stamp}{key}".encode() + content).digest()


def stamp(function: FunctionType) -> str:
    """Digest a function, and every function and value that it reads, directly or not."""
    parts, waiting, seen = [_machinery()], [function], {function}
    while waiting:
        current = waiting.pop()
        text, called = _describe_ours(current) if _package(current) in _OURS else _describe(current)
        parts.append(text)
        called = called if _package(current) in _OURS else [*called, *_overloads(current)]
        waiting += [other for other in called if other not in seen]
        seen.update(called)
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _overloads(function: FunctionType) -> list[FunctionType]:
    """Return the functions that `numba.extending.overload` has put in a function's place."""
    templates = (template for template in builtin_registry.functions if template.key is function)
    found = (getattr(template, "_overload_func", None) for template in templates)
    return [other for other in found if other and _package(other) not in _LIBRARIES]


def _package(item: Any) -> str:
    name = item.__name__ if isinstance(item, ModuleType) else item.__module__
    return (name or "").partition(".")[0]


@cache
def _machinery() -> str:
    """Digest this folder, whose code emits instructions that no function's bytecode shows."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _describe(function: FunctionType) -> tuple[str, list[FunctionType]]:
    """Return a text that changes with a function's code or with a value that it reads, and its callees."""
    called: list[FunctionType] = []
    names = global_names(function.__code__)

    def text(value: Any, within: tuple[ModuleType, ...] = ()) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if isinstance(value, np.dtype):
            return _layout(value)
        if isinstance(value, ModuleType):
            members = {} if _package(value) in _LIBRARIES or value in within else _members(value, names)
            return value.__name__ + str({key: text(item, (*within, value)) for key, item in members.items()})
        if isinstance(value, np.ndarray | np.generic):
            return f"{_layout(value.dtype)}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, tuple | list | dict):
            items = value.items() if isinstance(value, dict) else value
            return f"{getattr(value, '_fields', '')}{[text(item) for item in items]}"
        if isinstance(value, type):
            cases = [(m.name, m.value) for m in value] if issubclass(value, Enum) else ()
            return f"{value}{getattr(value, '_fields', cases)}"
        if isinstance(value, CodeType):
            return f"{value.co_code.hex()}{value.co_names}{value.co_varnames}{text(value.co_consts)}"
        if isinstance(value, frozenset):
            return str(sorted(map(text, value)))
        value = getattr(value, "py_func", None) or getattr(value, "__wrapped__", value)
        if isinstance(value, FunctionType):
            called.extend([value] * (_package(value) not in _LIBRARIES))
            return f"{value.__module__}.{value.__qualname__}"
        return repr(value)

    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    read = {name: function.__globals__[name] for name in names if name in function.__globals__}
    found = text((function.__module__, function.__code__, function.__defaults__, cells, read))
    if _package(function) not in _OURS:  # For its line numbers and its decorators.
        with suppress(OSError):
            found += hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()
    return found, called


_describe_ours = cache(_describe)
_layout = cache(str)


def _members(module: ModuleType, names: list[str]) -> dict[str, Any]:
    known = {*dir(module)}
    return {name: getattr(module, name) for name in names if name in known}


def global_names(code: CodeType) -> list[str]:
    """Return the names of the globals and attributes that some code uses, also in its inner functions."""
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in global_names(part)]
    return list(dict.fromkeys([*code.co_names, *inner]))

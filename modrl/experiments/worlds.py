"""Each game gets a copy of the user's code to itself, with a record of all that this copy has read.

Code reads a file once and keeps what it found, at import or in a cache. So a job depends on all that its
copy of the code has ever read in the process, and on nothing that another copy has.
"""

import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from modrl.experiments.inputs import Inputs
from modrl.experiments.named_files import MODELS
from modrl.experiments.packages import Fingerprint, loaded_packages, spec_of, users_modules
from modrl.usercode.loading import separately
from modrl.usercode.places import OUR_PACKAGES, is_library
from modrl.usercode.reads import digest, names_in, recording

_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "ctypes.dlopen"})

_worlds: dict[str, "World"] = {}
_entered: list["World"] = []
_warned: set[str] = set()


class World:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.listings: dict[str, list[str]] = {}
        self.written: set[str] = set()
        self.named: dict[str, str] = {}
        """The digests of the files that options name."""
        self.played = False
        """Whether a job has run here."""
        self.modules: dict[str, ModuleType] = {}
        """The user's modules that an ordinary import gave."""
        self._homes: dict[Any, Any] = {}
        self._environments: dict[str, Any] = {}
        self._seen: dict[str, list[str] | None] = {}
        self._native: list[str] = []
        self._heard: set[str] = set()
        self._packages: dict[str, Fingerprint] = {}

    def is_current(self) -> bool:
        moved = (
            os.path.join(path, name)
            for path, names in self.listings.items()
            for name in {*names} ^ {*(names_in(path) or ())}
        )
        return (
            self._packages.items() <= loaded_packages().items()
            and all(digest(path) == known for path, known in (self.named | self.files).items())
            and self.written.issuperset(moved)
        )

    @contextmanager
    def entered(self) -> Iterator[dict[str, str]]:
        """Put this copy of the user's code in place of any other. The dict gains the files read."""
        _listen()
        read: dict[str, str] = {}
        with separately(self._homes), self._own_modules(), self._own_environments(), _warning_once():
            modules = set(sys.modules)
            _entered.append(self)
            try:
                with recording(threads=True) as files:
                    yield read
            finally:
                _entered.pop()
                loaded = [*_module_files(sys.modules.keys() - modules), *self._native]
                read |= self._note(files | {path: digest(path) for path in loaded if path not in files})

    def _note(self, files: dict[str, str]) -> dict[str, str]:
        script = os.path.abspath(getattr(sys.modules["__main__"], "__file__", None) or os.devnull)
        for path, known in files.items():
            if (names := self._seen.get(path)) is not None:
                self.listings.setdefault(path, names)
            elif path != script and not (known and os.path.isdir(path)):
                self.files.setdefault(path, known)
        self._seen, self._native = {}, []
        self._heard.update(files)
        self._packages = loaded_packages()
        self.forget(self.written.__contains__)
        return {path: self.files[path] for path in files if path in self.files}

    def forget(self, is_output: Callable[[str], bool]) -> None:
        """Stop counting some files and folders as read."""
        for table in self.files, self.listings, self.named:
            for path in [*filter(is_output, table)]:
                del table[path]

    def name(self, paths: Collection[str]) -> None:
        """Count files as read from now on, although only compiled code may open them."""
        self.named = {path: digest(path) for path in paths if path not in self.written} | self.named

    def inputs(self) -> Inputs:
        """Return what a job that has just ended depends on."""
        # A named file that Python never opened, and that changed meanwhile, is a compiled library's output.
        unseen = [path for path in self.named if path not in self.files and not path.endswith(MODELS)]
        self.written.update(path for path in unseen if digest(path) != self.named[path])
        self.forget(self.written.__contains__)
        self.written = set(filter(os.path.exists, self.written))
        written = [
            path for path in self.written if path in self._heard or os.path.dirname(path) in self.listings
        ]
        return Inputs(self.files | self.named, dict(self.listings), sorted(written), self._packages)

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        others = {name: sys.modules.pop(name) for name in users_modules()}
        sys.modules.update(self.modules)
        sys.meta_path.insert(0, finder := _SourceFinder())
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            self.modules = {name: sys.modules.pop(name) for name in users_modules()}
            sys.modules.update(others)

    @contextmanager
    def _own_environments(self) -> Iterator[None]:
        others = dict(registry())
        registry().update(self._environments)
        try:
            yield
        finally:
            self._environments = {k: spec for k, spec in registry().items() if others.get(k) is not spec}
            registry().update(others)


@contextmanager
def _warning_once() -> Iterator[None]:
    """Show a warning once in a process, and not for every job. Registering an id again needs none."""
    show = warnings.showwarning

    def once(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in _warned:
            _warned.add(str(message))
            show(message, *details, **more)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Overriding environment")
        warnings.showwarning = once
        yield


def registry() -> dict[str, Any]:
    """Return Gymnasium's environments, without loading it."""
    return getattr(sys.modules.get("gymnasium"), "registry", {})


def world(name: str) -> World:
    """Return this process's world of that name, afresh if anything that it read has changed."""
    if name not in _worlds or not _worlds[name].is_current():
        _worlds[name] = World()
    return _worlds[name]


def _module_files(names: Collection[str]) -> Iterator[str]:
    for name in names:
        spec = spec_of(sys.modules.get(name))
        ours = name.partition(".")[0] in OUR_PACKAGES
        if spec and spec.has_location and spec.origin and not ours and not is_library(spec.origin):
            yield os.path.abspath(spec.origin)


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    """Note what `recording` leaves out: writes, the names in a folder, and compiled libraries."""
    if not _entered or event not in _EVENTS or (event == "open" and not arguments[2] & _WRITING):
        return
    current = _entered[-1]
    with suppress(OSError, TypeError, ValueError):
        path = os.path.abspath(os.fsdecode(arguments[event == "os.rename"] or "."))
        if is_library(path):
            return
        if event == "ctypes.dlopen":
            current._native += [path] if os.path.isfile(path) else []
        elif event in ("os.listdir", "os.scandir"):
            if path not in current._seen:
                current._seen[path] = None  # Listing it here is heard too.
                current._seen[path] = names_in(path)
        elif event != "os.mkdir" or not os.path.exists(path):
            current.written.add(path)


class _SourceLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _SourceFinder:
    """Keeps the user's modules from their bytecode files, which miss an edit within one second."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in OUR_PACKAGES:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and not is_library(spec.origin):
            spec.loader = _SourceLoader(name, spec.origin)
        return spec

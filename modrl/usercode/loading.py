"""Loading the code that a config names, by its place and under a name of its own.

The files of one folder are the modules of a private package, such as `_modrl_1a2b3c4d.catch`, and their
imports of one another are pointed at that package. So two folders may each hold a `catch.py`, and no
folder goes on `sys.path`, where any library's optional import would find it.
"""

import ast
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from modrl.errors import InputError
from modrl.usercode.faults import named_packages
from modrl.usercode.ordinary import imported_files
from modrl.usercode.places import OUR_PACKAGES, imported, is_library, locate, location, public_name, spec_in
from modrl.usercode.reads import digest, digest_of, note_assets, recording
from modrl.usercode.sealing import LOADERS, is_sealed

_NEVER_LOCAL = {*sys.stdlib_module_names, *OUR_PACKAGES, "numpy", "numba", "gymnasium", "pygame"}
_GO_BETWEENS = ("importlib", "pkgutil", "pickle")

_OWN_PICKLERS = ("modrl.", "numba.", "multiprocessing.")
"""What these pickle is read back by this program, or under its private names."""

_lock = threading.RLock()
_homes: dict[str, "_Home"] = {}
"""By the name of their package."""
_newest: dict[Path, "_Home"] = {}
_in_force: list["_Home"] = []
_strays: dict[Path, list[Path]] = {}
"""For a folder, the files from elsewhere that its code is known to have imported."""


class _Home:
    """One folder's code as it was loaded, and what that code added to the tables that a process shares."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        generation = sum(home.folder == folder for home in _homes.values())
        self.package = f"_modrl_{digest_of(bytes(folder))[:8]}_{generation}"
        self.files: dict[str, str] = {}
        self.modules: dict[str, ModuleType] = {}
        """What it imported under a bare name: by a name in a string, or from a folder in `paths`."""
        self.paths: list[str] = []
        """What it put on `sys.path`."""
        self.environments: dict[str, Any] = {}
        """What it registered with Gymnasium."""
        sys.modules[self.package] = root = ModuleType(self.package)
        root.__path__ = [str(folder)]
        _homes[self.package] = _newest[folder] = self
        _install_finders()

    def name_for(self, module: str) -> str:
        """Return the name under which this folder's code gets a module."""
        top = module.partition(".")[0]
        if top in _NEVER_LOCAL or not _is_private(top, self.folder, self.folder):
            return module
        return f"{self.package}.{module}"

    def is_local(self, entry_point: Any) -> bool:
        module = entry_point if isinstance(entry_point, str) else getattr(entry_point, "__module__", "")
        return module.startswith(self.package) or bool(spec_in(self.folder, module.partition(":")[0]))

    def withdraw(self) -> None:
        for name, module in self.modules.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in self.paths]
        for name, spec in self.environments.items():
            if self.is_local(spec.entry_point) and _registry().get(name) is spec:
                del _registry()[name]

    def restore(self) -> None:
        for name, module in self.modules.items():
            sys.modules.setdefault(name, module)
        sys.path[:0] = [entry for entry in self.paths if entry not in sys.path]
        _registry().update(self.environments)


def _registry() -> dict[str, Any]:
    return getattr(sys.modules.get("gymnasium"), "registry", {})


def _is_private(top: str, folder: Path, importer: Path | None = None) -> bool:
    """Return whether a folder holds a module that an ordinary import does not, or should not, give.

    A file that the user's program has imported itself is shared with it, and an installed package that is
    edited in place keeps its name, by which it may look for its parts.
    """
    found = location(spec := spec_in(folder, top))
    if spec is None or found is None or is_sealed(found, importer):
        return False
    ordinary = getattr(imported(top), "__spec__", None)
    if ordinary is None and spec.submodule_search_locations and top not in sys.modules:
        ordinary = PathFinder.find_spec(top, [entry for entry in sys.path[1:] if entry])
    return (other := location(ordinary)) is None or other.resolve() != found.resolve()


@contextmanager
def _entered(home: _Home) -> Iterator[None]:
    """Put what a folder's code added to the shared tables in force, and note what the block adds."""
    with _lock:
        if _in_force != [home]:
            for other in _in_force:
                other.withdraw()
            _in_force[:] = [home]
        home.restore()
        modules, paths, environments = set(sys.modules), set(sys.path), dict(_registry())
        try:
            yield
        finally:
            home.paths += [entry for entry in sys.path if entry not in paths]
            home.environments |= {k: s for k, s in _registry().items() if environments.get(k) is not s}
            folders = [Path(entry).absolute() for entry in home.paths]
            for name in sys.modules.keys() - modules if folders else ():
                file = location(getattr(sys.modules[name], "__spec__", None))
                if file and any(map(file.is_relative_to, folders)) and not is_library(str(file)):
                    home.modules.update({} if _home_of(name) else {name: sys.modules[name]})


def _home_of(name: str) -> _Home | None:
    return _homes.get(name.partition(".")[0])


def _home_at(folder: Path) -> _Home:
    """Return a folder's code, afresh if a file that it read has changed."""
    home = _newest.get(folder)
    if home and all(digest(path) == known for path, known in list(home.files.items())):
        return home
    return _Home(folder)


def _load(home: _Home, name: str) -> ModuleType:
    with _entered(home), recording() as files:
        try:
            return import_module(name)
        finally:
            home.files = files | home.files


def import_named(module: str, places: Mapping[str, str] | None = None) -> ModuleType:
    """Import a module that a config names: from its place if it has one, or else wherever it is found."""
    parts = module.split(".")
    if not all(part.isidentifier() for part in parts):
        raise InputError(f"{module!r} is not a module's name. For the file my_game.py, write my_game.")
    if "__main__" in parts[1:]:
        raise InputError(f"{module!r} is a program, and importing it would run it. Name the game's module.")
    caller = _calling_home()
    place = (places or {}).get(module)
    folder = Path(place) if place else locate(module, *[caller.folder] if caller else [])
    named_packages.update({parts[0]} - {"gymnasium"})  # Its wrappers are named, and its `make` is no game.
    try:
        with _lock:
            if folder and _is_private(parts[0], folder, folder):
                home = caller if caller and caller.folder == folder else _home_at(folder)
                return _load(home, f"{home.package}.{module}")
        if place and not spec_in(Path(place), module):
            raise ModuleNotFoundError(name=module)
        if not folder and parts[0] in sys.stdlib_module_names and module not in sys.modules:
            raise InputError(f"{module!r} is part of Python, and holds no game or gate. Name your own file.")
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{public_name(error.name or '')}."):
            raise
        raise InputError(
            f"there is no module {module!r}. Install it, or work in the folder that holds {module}.py."
        ) from None


def import_beside(owner: ModuleType, module: str) -> ModuleType:
    """Import a module as the code of `owner` would, for a name that it gave in a string."""
    if home := _home_of(owner.__name__):
        return _load(home, home.name_for(module))
    return import_module(module)


@contextmanager
def using(module: ModuleType | None) -> Iterator[None]:
    """Within the block, an id or a module that is named in a string means what it does to `module`."""
    if home := _home_of(getattr(module, "__name__", "")):
        with _entered(home):
            yield
    else:
        yield


@contextmanager
def separately(loaded: dict[Path, Any]) -> Iterator[None]:
    """Within the block, users' code is loaded anew, and kept in `loaded` for later blocks to use."""
    with _lock:
        others = _exchange(loaded)
    try:
        yield
    finally:
        with _lock:
            loaded.update(_exchange(others))


def _exchange(homes: Mapping[Path, _Home]) -> dict[Path, _Home]:
    for home in _in_force:
        home.withdraw()
    before = dict(_newest)
    _newest.clear()
    _newest.update(homes)
    return before


def loaded_files(places: Mapping[str, str]) -> dict[str, str]:
    """Return each file that the code in these places has loaded or read in loading, with its digest then."""
    files: dict[str, str] = {}
    for folder in map(Path, set(places.values())):
        files |= (_newest[folder].files if folder in _newest else {}) | imported_files(folder)
    return files


def expect_imports(folder: Path, files: list[Path]) -> None:
    """Let a folder's code import these files, as it once did from another working folder."""
    _strays[folder] = files


class _Name(str):
    """A private module's name. A pickle that a game makes gets the public one, and so opens anywhere."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return str, (public_name(self) if _calling_home(_OWN_PICKLERS) else f"{self}",)


class _Loader(SourceFileLoader):
    """Compiles the very bytes that it notes, where a bytecode file would miss an edit within one second."""

    def get_code(self, fullname: str) -> CodeType:
        home, source = _homes[fullname.partition(".")[0]], self.get_data(self.path)
        home.files[self.path] = digest_of(source)
        tree = _Imports(home).visit(ast.parse(source, self.path))
        note_assets(tree, Path(self.path).parent)
        return compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        module.__name__ = _Name(module.__name__)
        super().exec_module(module)


class _Imports(ast.NodeTransformer):
    """Points a file's imports of its neighbours at the private package."""

    def __init__(self, home: _Home) -> None:
        self.home = home

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.ImportFrom:
        if node.module and not node.level:
            node.module = self.home.name_for(node.module)
        return node

    def visit_Import(self, node: ast.Import) -> ast.Import:
        names = []
        for alias in node.names:
            private, top = self.home.name_for(alias.name), alias.name.partition(".")[0]
            names.append(alias if private == alias.name else ast.alias(private, alias.asname or top))
            if private != alias.name and not alias.asname and top != alias.name:  # `import a.b` binds `a`.
                names.append(ast.alias(self.home.name_for(top), top))
        node.names = names
        return node


class _Alias:
    """Answers a bare name with a private module."""

    def __init__(self, home: _Home, private: str) -> None:
        self.home, self.private = home, private

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.home.modules[module.__name__] = sys.modules[module.__name__] = import_module(self.private)


class _PrivateFinder:
    """Finds the modules of the private packages, and by its bare name one that the asker has loaded."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if path is None:
            loaded = any(f"{package}.{name}" in sys.modules for package in list(_homes))
            home = _calling_home(_OWN_PICKLERS) if loaded else None
            if home and (private := f"{home.package}.{name}") in sys.modules:
                return ModuleSpec(name, _Alias(home, private))  # type: ignore[arg-type]
            return None
        parent, _, last = name.rpartition(".")
        if not (home := _home_of(name)):
            real = getattr(sys.modules.get(parent), "__name__", "")
            home = _home_of(real)
            return ModuleSpec(name, _Alias(home, f"{real}.{last}")) if home else None  # type: ignore[arg-type]
        loaders = [(_Loader if kind is SourceFileLoader else kind, suffixes) for kind, suffixes in LOADERS]
        spec = next(filter(None, (FileFinder(folder, *loaders).find_spec(name) for folder in path)), None)
        if is_sealed(location(spec), home.folder):
            raise stored_code(public_name(name))
        return spec


class _LastFinder:
    """Finds a user's file that the user's code names in a string, such as an entry point."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        frame: Any = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_GO_BETWEENS):
            frame = frame.f_back
        asker = frame.f_globals.get("__name__", "")
        home = _home_of(asker)
        if asker == "gymnasium.envs.registration":
            home = _calling_home() or _in_force[0]
        if not home or path:
            return None
        strays = (part for file in _strays.get(home.folder, ()) for part in (file, *file.parents))
        for folder in home.folder, *(part.parent for part in strays if part.stem == name), Path.cwd():
            if _is_private(name, folder, home.folder):
                holder = home if folder == home.folder else _home_at(folder)
                return ModuleSpec(name, _Alias(home, f"{holder.package}.{name}"))  # type: ignore[arg-type]
        return None


def _calling_home(barriers: tuple[str, ...] = ()) -> _Home | None:
    """Return the code that the nearest of the user's frames belongs to, unless a barrier's is nearer."""
    frame: Any = sys._getframe(2)
    while frame and not _home_of(name := frame.f_globals.get("__name__", "")):
        if name.startswith(barriers):
            return None
        frame = frame.f_back
    return _home_of(frame.f_globals["__name__"]) if frame else None


@cache
def _install_finders() -> None:
    sys.meta_path.insert(0, _PrivateFinder())
    sys.meta_path.append(_LastFinder())


def stored_code(module: str) -> InputError:
    return InputError(
        f"the module {module!r} lies inside the run, and opening a run never executes code stored in it. "
        "If you trust the code, move it out of the run's folder."
    )

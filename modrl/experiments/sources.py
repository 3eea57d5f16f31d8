"""A user's own Python files: found for a job's identity, and carried to workers with no shared disk."""

import ast
import atexit
import importlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from modrl.config.reading import Config
from modrl.errors import InputError

_OURS = {"modrl", "modrl_games", "modrl_configs"}
_imported: dict[tuple[Path, ModuleType], bytes] = {}
_unpacked: dict[str, bytes] = {}


def collect(config: Config) -> dict[str, bytes]:
    """Return the files behind a config's `module:name`s, by their paths from the folder that holds them.

    That is each module that is not installed, with what it imports from its folder, directly or not.
    The modules must have been imported.
    """
    files: dict[str, bytes] = {}
    for name in (config.game, config.derive, config.gate.get("kind")):
        module, colon, _ = str(name).partition(":")
        top = module.partition(".")[0]
        if colon and top == "__main__":
            raise InputError(f"{name}: workers cannot import the running script. Move this to another file.")
        if colon and (found := sys.modules.get(top)):
            root = Path(next(iter(getattr(found, "__path__", [])), None) or found.__file__ or "").parent
            if not {"site-packages", "dist-packages"} & set(root.parts):
                _follow(root, top, files)
    return dict(sorted(files.items()))


def _follow(root: Path, top: str, files: dict[str, bytes]) -> None:
    """Add a module or package in `root` to `files`, and then whatever it imports from there."""
    for path in [] if top in _OURS else [root / f"{top}.py", *sorted((root / top).rglob("*.py"))]:
        if (key := path.relative_to(root).as_posix()) not in files and path.is_file():
            files[key] = source = path.read_bytes()
            module = sys.modules.get(top)
            if module and _imported.setdefault((path, module), source) != source:
                raise InputError(f"{path} has changed since this process imported it. Restart Python.")
            for name in _imports(source):
                _follow(root, name, files)


def _imports(source: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError:  # Such a file cannot have been imported.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def unpack(files: dict[str, bytes]) -> None:
    """Make these files what this process imports, in place of any earlier version of them."""
    if files.items() <= _unpacked.items():
        return
    folder = Path(tempfile.mkdtemp(prefix="modrl-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source)
    # What was unpacked before stays imported, unless it may have imported a file that has now changed.
    outdated = any(_unpacked.get(name, source) != source for name, source in files.items())
    names = [*files, *_unpacked] if outdated else files.keys() - _unpacked.keys()
    tops = {Path(name).parts[0].removesuffix(".py") for name in names}
    for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
        del sys.modules[name]
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    if outdated:
        _unpacked.clear()
    _unpacked.update(files)

"""Telling the user's modules from packages, and a fingerprint of each package that a process has loaded."""

import base64
import csv
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from modrl import __version__
from modrl.usercode.places import OUR_PACKAGES, importable, is_library, location, public_name
from modrl.usercode.reads import digest, digest_of

_NEVER_USERS = {*OUR_PACKAGES, "gymnasium", "llvmlite", "msgspec", "mujoco", "numba", "numpy", "pygame"}
_NO_PACKAGES = {*sys.stdlib_module_names, "__main__", "__mp_main__", "sitecustomize", "usercustomize"}
_NATIVE = tuple(EXTENSION_SUFFIXES)
_first_met: dict[str, tuple[ModuleSpec, "Fingerprint"]] = {}


class Fingerprint(NamedTuple):
    version: str
    platform: str
    """What its machine code is for, if it has any."""
    files: str

    def matches(self, other: "Fingerprint") -> bool:
        """Builds for different platforms can agree only in their version."""
        return self.version == other.version and (
            self.files == other.files or self.platform != other.platform
        )


def spec_of(module: object) -> ModuleSpec | None:
    """Return a module's spec, without waking a module that loads lazily."""
    return object.__getattribute__(module, "__dict__").get("__spec__") if _is_module(module) else None


def _is_module(module: object) -> bool:
    return issubclass(type(module), ModuleType)


def _top_levels() -> Iterator[tuple[str, ModuleSpec, str]]:
    for name in [name for name in list(sys.modules) if "." not in name and name not in _NO_PACKAGES]:
        spec = spec_of(sys.modules.get(name))
        if spec and public_name(f"{name}.") and (place := location(spec)):
            yield name, spec, str(place)


def users_modules() -> list[str]:
    """Return the names of the loaded modules that are not installed, and can be imported a second time."""
    tops = {name for name, _, place in _top_levels() if name not in _NEVER_USERS and not is_library(place)}
    names = [name for name in list(sys.modules) if name.partition(".")[0] in tops] if tops else []
    specs = {name: spec_of(sys.modules[name]) for name in names}
    native = {n.partition(".")[0] for n, spec in specs.items() if spec and str(spec.origin).endswith(_NATIVE)}
    return [name for name in names if name.partition(".")[0] not in native]


def loaded_packages() -> dict[str, Fingerprint]:
    """Return Python, modrl and every other package in this process, but for helpers of its start-up."""
    users = set(users_modules())
    names = [name for name, spec, _ in _top_levels() if spec.name == name and not name.startswith("_")]
    wanted = sorted({"python", *names} - users - {"modrl_configs"})
    return {name: found for name in wanted if (found := fingerprint(name))}


def fingerprint(name: str) -> Fingerprint | None:
    """Describe the package that `import name` gives. One that is loaded stays as it was when first met."""
    if name == "python":
        return Fingerprint(sysconfig.get_python_version(), "", "")
    spec = importable(name)
    if spec is None or (place := location(spec)) is None:
        return None
    if _first_met.get(name, [None])[0] is not spec:
        version, files = _files(name, place)
        platform = sysconfig.get_platform() if any(file.endswith(_NATIVE) for file in files) else ""
        _first_met[name] = (
            spec,
            Fingerprint(version, platform, digest_of(ascii(sorted(files.items())).encode())),
        )
    return _first_met[name][1]


def difference(name: str, then: Fingerprint, now: Fingerprint | None) -> str | None:
    """Say how a package differs from the one that a job ran with, if it does."""
    if now is None:
        return f"{name} is not installed"
    if then.matches(now):
        return None
    if then.version == now.version:
        return f"the files of {name} differ"
    return f"{name} is version {now.version or 'unknown'}, not {then.version or 'unknown'}"


def _files(name: str, place: Path) -> tuple[str, dict[str, str]]:
    """Return a package's version, and the digest of each of its files."""
    if name in OUR_PACKAGES:
        return __version__, _digests(place, "*.py")
    version, files = "", {}
    for record in place.parent.glob("*.dist-info/RECORD"):
        installed = record.stat().st_mtime_ns
        for file, stated in _listed(record, installed).get(place.name, ()):
            version, path = record.parent.stem.partition("-")[2], os.path.join(place.parent, file)
            with suppress(OSError):  # The installer's digest holds for a file that is untouched since.
                untouched = stated.startswith("sha256=") and os.stat(path).st_mtime_ns < installed
                files[file] = base64.urlsafe_b64decode(stated[7:] + "==").hex() if untouched else digest(path)
    return version, files or _digests(place, "*")


@lru_cache(4096)
def _listed(record: Path, modified: int) -> dict[str, list[tuple[str, str]]]:
    """Return the files that an installer wrote and their digests, by top-level package."""
    packages: dict[str, list[tuple[str, str]]] = {}
    for file, stated, *_ in (row for row in csv.reader(record.read_text("utf-8").splitlines()) if row[1:]):
        if "__pycache__" not in file:
            packages.setdefault(file.partition("/")[0], []).append((file, stated))
    return packages


def _digests(place: Path, pattern: str) -> dict[str, str]:
    paths = [path for path in (place, *place.rglob(pattern)) if "__pycache__" not in path.parts]
    return {path.relative_to(place.parent).as_posix(): digest(path) for path in paths if path.is_file()}

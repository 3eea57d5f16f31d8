"""Keeping every import out of a run's folder, which may have come from anyone.

Python puts a script's folder, or the current one, on `sys.path`, and libraries try optional imports such as
`cffi` at any time. So once a run has been opened, no import that happens under modrl finds a file in it.
This file runs before that holds, and so imports only what Python has loaded already.
"""

import os
import sys
from importlib import machinery

CHECKPOINT = "agent.npz"
"""The file that makes a folder a run."""
LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)

Place = str | os.PathLike[str]

_runs: set[str] = set()


def seal(run: Place) -> None:
    """Keep imports out of a folder from now on, if it is a run."""
    if not os.path.lexists(os.path.join(run, CHECKPOINT)):
        return
    _runs.add(run := os.path.realpath(run))
    for entry in {*sys.path, _here(), run, os.path.dirname(run)} - {""}:
        if is_sealed(entry) or os.path.realpath(entry) == os.path.dirname(run):
            sys.path_importer_cache[entry] = _Guarded(entry, *LOADERS)


def seal_surroundings() -> None:
    """Seal any run that the current folder lies in, if `import` looks there."""
    folder = _here() if "" in sys.path or _here() in sys.path else ""
    while folder != (parent := os.path.dirname(folder)):
        seal(folder)
        folder = parent


def _here() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def is_sealed(path: Place | None, importer: Place | None = None) -> bool:
    """Return whether a path lies in a sealed run.

    Code that runs in one already, as when a run was saved into a project's own folder, may import its
    neighbours. A virtual environment there that this process runs from is not part of the run.
    """
    return path is not None and any(
        _within(path, run)
        and not (importer and _within(importer, run) and not _is_python(importer, run))
        and not _is_python(path, run)
        for run in _runs
    )


def _within(path: Place, folder: str) -> bool:
    forms = (os.path.join(form(path), "") for form in (os.path.abspath, os.path.realpath))
    return any(form.startswith(os.path.join(folder, "")) for form in forms)


def _is_python(path: Place, run: str) -> bool:
    prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
    return any(_within(prefix, run) and _within(path, prefix) for prefix in prefixes)


class _Guarded(machinery.FileFinder):
    def find_spec(self, fullname: str, target: object = None) -> machinery.ModuleSpec | None:
        spec, frame, callers = super().find_spec(fullname), sys._getframe(1), []
        while spec and frame:
            if not frame.f_globals.get("__name__", "").startswith("importlib"):
                callers.append(frame.f_globals)
            frame = frame.f_back  # type: ignore[assignment]
        if spec and any(caller.get("__name__", "").partition(".")[0] == "modrl" for caller in callers):
            found = spec.origin or next(iter(spec.submodule_search_locations or ()))
            return None if is_sealed(found, callers[0].get("__file__")) else spec
        return spec

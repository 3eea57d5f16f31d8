"""What a job read, and whether all of it is still the same."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

import msgspec

from modrl.experiments.packages import Fingerprint, difference, fingerprint
from modrl.usercode.reads import digest, names_in

_PROJECT_DEPTH = 2
"""How many folders above an experiment's a path may branch off, and still be taken to move with it."""


class Inputs(msgspec.Struct):
    """All that a job read, by absolute path. Most jobs of an experiment share one."""

    files: dict[str, str] = {}
    """The digest of each, or "" for one that was looked for and missing."""
    listings: dict[str, list[str]] = {}
    written: list[str] = []
    """What the game itself wrote, of the files that it read and in the folders that it listed."""
    packages: dict[str, Fingerprint] = {}
    root: str = ""
    """The experiment's folder."""
    cwd: str = ""


def portable(path: str, root: str) -> str:
    """Return a path from the experiment's folder, unless it lies too far off to be part of the project."""
    base = Path(root)
    near = any(Path(path).is_relative_to(folder) for folder in (base, *base.parents[:_PROJECT_DEPTH]))
    return os.path.relpath(path, root) if near else path


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


class Checker:
    """Compares jobs' inputs with this machine, looking at each file and package only once."""

    def __init__(self, root: str, out: Path, written: Callable[[], Collection[str]] = tuple) -> None:
        """`written` gives the paths that any job wrote. Neither they nor the results in `out` are inputs."""
        self.root, self.cwd, self.out = root, os.getcwd(), str(out.resolve())
        self._digest, self._names = cache(digest), cache(names_in)
        self._fingerprint, self._written = cache(fingerprint), cache(written)

    def objection(self, inputs: Inputs, read_now: Collection[str]) -> str | None:
        """Say why a job is out of date, if it is. `read_now` is what building its agent has just read."""
        for name, then in inputs.packages.items():
            if text := difference(name, then, self._fingerprint(name)):
                return text
        if path := next(self.changed(inputs, read_now), None):
            return f"{self._shown(path)} has changed"
        known = {place for path in (*inputs.files, *inputs.written) for place in self._places(path, inputs)}
        new = (
            path
            for path in read_now
            if path not in known and not within(path, self.out) and self._digest(path)
        )
        return next((f"{self._shown(path)} is now read" for path in new), None)

    def changed(self, inputs: Inputs, read_now: Collection[str] = ()) -> Iterator[str]:
        """Yield each file or folder that is not as the job found it."""
        for path in (*inputs.files, *inputs.listings):
            places = self._places(path, inputs)
            if within(places[0], self.out):
                continue
            # Where only a job would read it, there is no telling which copy. So every copy must agree.
            sure = [place for place in places if place in read_now]
            needed = places[:1] if within(path, inputs.root) else []
            for place in sure or [*needed, *filter(os.path.exists, places)] or [path]:
                if not self._same(place, path, inputs):
                    yield place
                    break

    def _places(self, path: str, inputs: Inputs) -> list[str]:
        """Return where a path may now lead: with the project, as it was, and from the current folder."""
        places = [os.path.normpath(os.path.join(self.root, portable(path, inputs.root))), path]
        if within(path, inputs.cwd):
            places.append(os.path.normpath(os.path.join(self.cwd, os.path.relpath(path, inputs.cwd))))
        return list(dict.fromkeys(places))

    def _same(self, place: str, path: str, inputs: Inputs) -> bool:
        if path in inputs.files:
            return self._digest(place) == inputs.files[path]
        if (names := self._names(place)) is None:
            return False
        outs = self.out, os.path.join(inputs.root, portable(self.out, self.root))
        return all(
            any(within(out, os.path.join(folder, name)) for out in outs for folder in (place, path))
            or (entry := os.path.join(path, name)) in inputs.written
            or entry in self._written()
            for name in {*names} ^ {*inputs.listings[path]}
        )

    def _shown(self, path: str) -> str:
        return os.path.relpath(path, self.cwd) if within(path, self.cwd) and path != self.cwd else path

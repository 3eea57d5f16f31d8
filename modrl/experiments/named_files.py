"""Files that options name. Compiled libraries such as MuJoCo open them without Python's knowing."""

import os
from collections.abc import Iterable
from contextlib import suppress
from xml.etree import ElementTree

from modrl.usercode.places import is_library

MODELS = (".xml", ".mjcf", ".urdf")


def named_files(texts: Iterable[str]) -> list[str]:
    """Return the user's files that these strings name, if they hold anything, and all that models include."""
    paths = [os.path.abspath(path) for path in map(os.path.expanduser, texts) if os.path.isfile(path)]
    paths = [path for path in paths if os.path.getsize(path) and not is_library(path)]
    return sorted({*paths, *(part for path in paths if path.endswith(MODELS) for part in _parts(path))})


def _parts(model: str) -> list[str]:
    """Return the includes, meshes, textures and other files of a MuJoCo model."""
    files, references, subfolders = [model], set(), {""}
    for file in files:
        with suppress(ElementTree.ParseError, OSError):
            for element in ElementTree.parse(file).iter() if file.endswith(MODELS) else ():
                for key, value in element.items():
                    if key.startswith("file"):
                        references |= {(file, value), (file, os.path.basename(value))}
                    elif key in ("assetdir", "meshdir", "texturedir"):
                        subfolders.add(value)
        if file.endswith(MODELS):
            # MuJoCo tries the main file's folder and the including file's.
            found = {
                os.path.normpath(os.path.join(os.path.dirname(base), subfolder, name))
                for holder, name in references
                for base in (model, holder)
                for subfolder in subfolders
            }
            files += sorted(filter(os.path.isfile, found.difference(files)))
    return files[1:]

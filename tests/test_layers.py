"""Imports run one way, what is unsafe stays in one folder, and light things stay light."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import modrl
import modrl_games

# A part imports only from its own line and those below it. Parts joined by | never import each other.
LAYERS = [
    "__main__ cli",
    "experiments|viewer|checks|tensorboard",
    "runs|registration",
    "catalog",
    "choosing",
    "modules|ppo|adapters",
    "agent|nn",
    "storage",
    "session masks game board view config settings rng",
    "compiled",
    "usercode|interrupts",
    "errors",
]
DEPTH = {part: depth for depth, line in enumerate(LAYERS) for part in line.replace("|", " ").split()}
ROOT, GAMES = Path(modrl.__file__).parent, Path(modrl_games.__file__).parent
SOURCES = {
    ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for root in (ROOT, GAMES)
    for path in root.rglob("*.py")
}


def imports_of(path):
    """Return the modules that a file imports anywhere in it."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in SOURCES else node.module for name in names}
    return found


IMPORTS = {name: imports_of(path) for name, path in SOURCES.items()}
OURS = {name: {other for other in found if other.startswith("modrl.")} for name, found in IMPORTS.items()}


def part(name):
    return name.split(".")[1]


def test_imports_run_one_way():
    wrong = [
        f"{name} imports {other}"
        for name, found in OURS.items()
        for other in found
        if name.startswith("modrl.") and part(name) != part(other)
        for ours, theirs in [(DEPTH[part(name)], DEPTH[part(other)])]
        if theirs < ours or (theirs == ours and "|" in LAYERS[ours])
    ]
    wrong += [
        name for name, found in IMPORTS.items() if name.startswith("modrl.") and "modrl_games" in str(found)
    ]
    assert wrong == []


def test_no_files_and_no_parts_import_each_other_in_a_circle():
    files = {name: found for name, found in OURS.items() if name.startswith("modrl.")}
    parts = {}
    for name, found in files.items():
        parts.setdefault(part(name), set()).update({part(other) for other in found} - {part(name)})
    assert len(list(TopologicalSorter(files).static_order())) == len(files)
    assert set(TopologicalSorter(parts).static_order()) == set(DEPTH)


def test_only_one_folder_touches_llvm_addresses_or_numba():
    unsafe = re.compile(r"(import|from) (numba|llvmlite|ctypes\s)|\.ctypes|\._address|@primitive")
    outside = {name: path for name, path in SOURCES.items() if not name.startswith("modrl.compiled")}
    assert [name for name, path in outside.items() if unsafe.search(path.read_text(encoding="utf-8"))] == []


def test_games_use_only_the_safe_names_of_that_folder():
    games = [found for name, found in OURS.items() if name.startswith("modrl_games")]
    assert {name for found in games for name in found if "compiled" in name} == {"modrl.compiled"}


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stderr.split()
    )


def test_help_loads_nothing_heavy():
    loaded = loaded_by("import modrl.cli; modrl.cli.main(['--help'])")
    assert "modrl.cli.train" in loaded
    assert not loaded & {"numba", "numpy", "gymnasium", "pygame", "rich"}


def test_training_loads_no_drawing():
    loaded = loaded_by("import modrl; modrl.train('paper', steps=1)")
    assert "modrl.modules.learning" in loaded
    assert not loaded & {"pygame", "matplotlib", "modrl.ppo"}


def test_every_public_name_exists():
    assert all(getattr(modrl, name) is not None for name in modrl.__all__)

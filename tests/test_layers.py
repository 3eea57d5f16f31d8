"""Imports run one way, and light things stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import modrl

# A part imports only from its own line and those below it. Parts joined by | never import each other.
LAYERS = [
    "__init__ __main__ cli",
    "experiments|viewer|checks|tensorboard",
    "runs registration",
    "catalog",
    "modules|ppo|adapters",
    "agent nn",
    "storage",
    "session game view config settings rng",
    "compiled",
    "usercode interrupts errors",
]
DEPTH = {part: depth for depth, line in enumerate(LAYERS) for part in line.replace("|", " ").split()}
ROOT = Path(modrl.__file__).parent


def imports():
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(ROOT), prefix + alias.name) for alias in node.names)


def test_imports_run_one_way():
    wrong = []
    for path, name in imports():
        part, (package, other, *_) = path.parts[0].removesuffix(".py"), [*name.split("."), ""]
        if package == "modrl" and other in DEPTH and other != part:
            beside = DEPTH[other] == DEPTH[part] and "|" in LAYERS[DEPTH[part]]
            wrong += [f"{path} imports {name}"] * (DEPTH[other] < DEPTH[part] or beside)
        wrong += [f"{path} imports {name}"] * (package == "modrl_games")
    assert wrong == []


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

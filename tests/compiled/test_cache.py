"""Cached machine code is used when nothing has changed, and only then."""

import itertools
import subprocess
import sys

import pytest
from projects import compiled, write

import modrl
from modrl.usercode.loading import import_named

KERNEL = "import modrl\n{head}\n@modrl.kernel\ndef run():\n    return {value}\n{tail}"
WAYS = {
    "relative": ("from .figures import G", "G"),
    "comma": ("import math, top", "top.G"),
    "dotted": ("import pack.figures", "pack.figures.G"),
    "helper": ("from pack.rules import fall", "fall()"),
    "array": ("from .figures import TABLE", "TABLE[1]"),
    "tuple": ("from .figures import PAIR", "PAIR.second"),
    "enum": ("from .figures import Kind", "Kind.only.value"),
    "overload": ("from pack.rules import rise", "rise()"),
    "data": ("G = int(open('g.txt').read())", "G"),
    "environment": ("import os\nG = int(os.environ['GRAVITY'])", "G"),
}
FIGURES = """
import collections, enum, numpy
G = {}
TABLE, PAIR = numpy.array([0, G]), collections.namedtuple("Pair", "first second")(0, G)
Kind = enum.IntEnum("Kind", {{"only": G}})
"""
RULES = """
import modrl, numba.extending
from . import figures
@modrl.inline
def fall():
    return figures.G
def rise():
    pass
@numba.extending.overload(rise)
def _():
    return lambda: figures.G
"""


@pytest.fixture
def anew(folder, monkeypatch):
    """Load a module as a new process would, under the same private name."""
    from modrl.usercode import loading

    def load(name):
        for home in [home for home in loading._homes.values() if home.folder == folder]:
            del loading._homes[home.package]
            for module in [module for module in sys.modules if module.startswith(home.package)]:
                del sys.modules[module]
        loading._newest.pop(folder, None)
        return import_named(name)

    return load


@pytest.mark.parametrize("way", [*WAYS, "later"])
def test_a_change_in_anything_that_a_kernel_reads_compiles_it_again(folder, monkeypatch, anew, way):
    head, value = WAYS.get(way, ("", "G"))
    loop = KERNEL.format(head=head, value=value, tail="from top import G" * (way == "later"))
    write(folder, {"pack/__init__.py": "", "pack/rules.py": RULES, "pack/loop.py": loop})

    def run(gravity):
        write(folder, dict.fromkeys(["pack/figures.py", "top.py"], FIGURES.format(gravity)))
        write(folder, {"g.txt": str(gravity)})
        monkeypatch.setenv("GRAVITY", str(gravity))
        kernel = anew("pack.loop").run
        return kernel(), sum(kernel.stats.cache_hits.values())

    (first, _), again, edited = run(3), run(3), run(4)
    assert (first, again[0], edited) == (3, 3, (4, 0))
    assert again[1] == 1 or way in ("tuple", "enum")  # Numba cannot pickle a class that has no home.


def test_a_cached_game_pays_what_its_edited_file_says(folder, anew):
    write(
        folder,
        {"pack/__init__.py": "", "pack/g.py": compiled("G", "from .figures import G", "@modrl.kernel")},
    )
    for prize in 1, 500:
        write(folder, {"pack/figures.py": f"G = {prize}"})
        anew("pack.g")
        assert modrl.evaluate(modrl.train("pack.g:game", steps=1), 1).return_mean == prize


DAMAGES = {
    "empty": lambda whole: b"",
    "cut": lambda whole: whole[: len(whole) // 2],
    "zeros": lambda whole: whole[:200] + bytes(len(whole[200:-20])) + whole[-20:],
}


@pytest.mark.parametrize(("suffix", "damage"), itertools.product(["nbi", "nbc"], DAMAGES))
def test_a_damaged_cache_is_compiled_again_and_mended(folder, anew, suffix, damage):
    write(folder, {"loop.py": KERNEL.format(head="", value=7, tail="")})
    kernel = anew("loop").run
    kernel()
    (file,) = folder.joinpath(kernel.stats.cache_path).glob(f"loop.run*.{suffix}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    kernels = [anew("loop").run, anew("loop").run]
    assert [(run(), sum(run.stats.cache_hits.values())) for run in kernels] == [(7, 0), (7, 1)]


def test_our_own_cached_kernels_run_without_loading_the_compiler():
    play = "modrl.evaluate(modrl.train('paper', steps=999), 9).return_mean"
    code = f"import modrl, sys; print({play}, 'numba.np.linalg' in sys.modules)"
    printed = [subprocess.check_output([sys.executable, "-c", code], text=True).split() for _ in "12"]
    assert printed[1] == [str(eval(play)), "False"]

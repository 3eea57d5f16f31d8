"""Reading from a wrapper's code which attributes it updates in play and keeps from episode to episode.

Play cannot tell: a maximum may stay as it is for thousands of steps.
"""

import dis
from collections.abc import Iterable, Iterator
from itertools import pairwise
from types import CodeType, FunctionType

_IN_PLAY = {"step", "observation", "reward", "__call__"}


def accumulators(wrapper: type, holder: type, attribute: str | None) -> frozenset[str]:
    """Return what play writes in `holder` and no reset touches. It is the wrapper, or in its `attribute`."""
    playing = _reached(wrapper, _IN_PLAY)
    resetting = _reached(wrapper, {"reset"}) - playing
    if attribute is not None:
        if attribute in set(_written(resetting)):
            return frozenset()
        playing = _reached(holder, _names(playing) | {"__call__"})
        resetting = _reached(holder, _names(resetting)) - playing
    return frozenset(_written(playing)) - _names(resetting)


def _reached(kind: type, names: set[str]) -> set[CodeType]:
    """Return the code of the named methods, and of those that they name. Gymnasium's own are left out."""
    methods = [
        (name, method.__code__)
        for base in kind.__mro__
        for name, method in vars(base).items()
        if isinstance(method, FunctionType) and not str(base.__module__).startswith("gymnasium.")
    ]
    found: set[CodeType] = set()
    while new := {code for name, code in methods if name in names} - found:
        found |= new
        names = _names(new) - {"reset", "__init__"}
    return found


def _names(codes: Iterable[CodeType]) -> set[str]:
    return {name for code in codes for name in code.co_names}


def _written(codes: Iterable[CodeType]) -> Iterator[str]:
    """Yield each x of `self.x = ...`, `self.x[i] = ...` and `out=self.x`."""
    for code in codes:
        steps = list(dis.get_instructions(code))
        items = {_start(step) for step in steps if step.opname in ("STORE_SUBSCR", "STORE_SLICE")}
        for step, following in pairwise(steps):
            keywords = code.co_consts[following.arg or 0] if following.opcode in dis.hasconst else None
            in_place = _start(step) in items or keywords == ("out",)
            if step.opname == "STORE_ATTR" or (step.opname == "LOAD_ATTR" and in_place):
                yield step.argval


def _start(step: dis.Instruction) -> object:
    return step.positions and (step.positions.lineno, step.positions.col_offset)

"""A policy-gradient agent as named arrays of plain numbers, and back. docs/ppo.md lists them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from modrl.game import BaseGame
from modrl.ppo.inputs import Encoder
from modrl.ppo.layout import Layout
from modrl.ppo.masks import Known, restore_masks, save_masks
from modrl.ppo.schedule import Stage
from modrl.ppo.state import COUNTERS, IS_CUT, Memory
from modrl.session import Session

Bookmark = dict[str, np.ndarray]


class Parts(NamedTuple):
    states: np.ndarray
    layout: Layout
    encoder: Encoder
    buttons: np.ndarray
    memory: Memory
    known: Known


def _views(parts: Parts) -> dict[str, np.ndarray]:
    """Name every array that learning changes."""
    states, layout, encoder, _, memory, _ = parts
    views = {"adam.steps": layout.network.layers["steps"], "inputs.moments": encoder.moments}
    optimiser = layout.optimiser
    flats = {"": layout.network.weights, "adam.means.": optimiser.means, "adam.squares.": optimiser.squares}
    if states["anchor_weight"].any():
        flats["anchor."] = layout.anchor.weights
    for prefix, flat in flats.items():
        views |= {prefix + name: view for name, view in layout.views(flat).items()}
    for name in ("inputs", "outcomes", "actions", "returns", "order"):
        views[f"memory.{name}"] = getattr(memory, name)
    views |= {f"memory.{name}": memory.steps[name] for name in memory.steps.dtype.names or ()}
    views |= {f"state.{name}": states[name] for name, _ in COUNTERS}
    return views | {"state.rng": states["rng"].view(np.uint64)}


def gather(parts: Parts, bookmarks: Sequence[Bookmark]) -> dict[str, np.ndarray]:
    """Copy the agent's arrays, with the unfinished episode of each copy of the game."""
    arrays = {name: view.copy() for name, view in _views(parts).items()}
    for copy, bookmark in enumerate(bookmarks):
        arrays |= {f"env{copy}.{name}": array for name, array in bookmark.items()}
    return arrays | save_masks(parts.known, parts.memory.barred)


def scatter(
    arrays: Mapping[str, np.ndarray], parts: Parts, game: BaseGame, stages: Sequence[Stage]
) -> list[Bookmark]:
    """Put `gather`'s arrays back and return the bookmarks. Check all that a kernel uses as an index."""
    for name, view in _views(parts).items():
        saved = arrays[name]
        if (saved.shape, saved.dtype) != (view.shape, view.dtype) or not np.isfinite(saved).all():
            raise ValueError(f"{name} does not fit the config, or is not finite")
        view[...] = saved
    (state,), layout, encoder, buttons, memory, known = parts
    restore_masks(arrays, known, memory.barred)
    state["masked"] = known.used[0] > 0
    whole, collected, updating = buttons["choices"] > 0, int(state["collected"]), int(state["updating"])
    if not (
        min(collected, state["return_variance"], *encoder.moments[:, 1], *layout.network.layers["steps"]) >= 0
        and layout.optimiser.squares.min() >= 0
        and 0 <= state["stage"] < len(stages)
        and 0 <= state["position"] < stages[state["stage"]].units
        and (updating == 0 or (updating == 1 and collected > 0 and collected % state["rollout"] == 0))
        and _below(memory.order, len(memory.steps))
        and _below(memory.steps["ending"], IS_CUT + 1)
        and _below(memory.actions[:, whole], buttons["choices"][whole])
    ):
        raise ValueError("the learner's state is out of range")
    bookmarks = [
        {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"env{copy}.")}
        for copy in range(state["envs"] if collected else 0)
    ]
    for bookmark in bookmarks:
        Session.check_bookmark(game, bookmark)
    return bookmarks


def _below(numbers: np.ndarray, limit: int | np.ndarray) -> bool:
    return bool(np.all((numbers >= 0) & (numbers < limit)))

"""Whether a game is still the one that an agent learned, in all that the agent uses."""

from collections.abc import Iterator
from typing import Any

from modrl.game import BaseGame
from modrl.storage.header import Uses, uses_of


def differences(saved: Uses, game: BaseGame) -> list[str]:
    """Name each part that an agent uses and that the game has changed."""
    now = uses_of(game, game.all_features, game.all_signals)
    found = [f"its version was {saved.version!r}, and is {now.version!r}"] * (saved.version != now.version)
    if saved.frame_skip not in (None, now.frame_skip):
        found.append(f"its frame_skip was {saved.frame_skip}, and is {now.frame_skip}")
    for kind, slots in saved.slots.items():
        if now.slots.get(kind, slots) != slots:
            found.append(f"the objects {kind} had {slots} slots, and have {now.slots[kind]}")
    for board, names in saved.channels.items():
        new = now.channels.get(board, [])
        if moved := [name for name in names if name in new and names.index(name) != new.index(name)]:
            found.append(f"the board {board} has moved its channel {moved[0]}")
    found += reshaped(saved, now) or changed("feature", saved.features, now.features)
    found += [f"the signal {name} is gone" for name in saved.signals if name not in now.signals]
    return [*found, *changed("button", saved.buttons, now.buttons)]


def reshaped(saved: Uses, now: Uses) -> list[str]:
    """Name the arrays of the observation that have another shape, so that their cells mean other things."""
    found: dict[tuple[str, ...], str] = {}
    for name, old in saved.features.items():
        shapes = [feature.get("shape") for feature in (old, now.features.get(name, old))]
        if shapes[0] != shapes[1]:
            had, has = (f"the shape {tuple(shape)}" if shape else "a single row" for shape in shapes)
            found.setdefault((had, has), f"the observation's array with {name} had {had}, and has {has}")
    return list(found.values())


def button_differences(saved: dict[str, int], game: BaseGame) -> list[str]:
    """Name the buttons that are gone, new or of another size. An agent uses them all, in their order."""
    now = {name: button.values for name, button in game.buttons.items()}
    found = [f"the button {name} is gone" for name in saved if name not in now]
    found += [f"the button {name} is new" for name in now if name not in saved]
    found += [
        f"the button {name} had {values} values, and has {now[name]}"
        for name, values in saved.items()
        if now.get(name, values) != values
    ]
    return found or [f"the buttons were in the order {', '.join(saved)}"] * (list(saved) != list(now))


def changed(what: str, saved: dict[str, dict[str, Any]], now: dict[str, dict[str, Any]]) -> Iterator[str]:
    """Compare declarations of features or buttons. A label may be reworded, but not move to another value."""
    for name, old in saved.items():
        if (new := now.get(name)) is None:
            yield f"the {what} {name} is gone"
        elif (old["range"], old["whole"]) != (new["range"], new["whole"]):
            yield f"the {what} {name} was {_values(old)}, and is {_values(new)}"
        else:
            moved = [label for label in old["labels"] if label in new["labels"]]
            if moved := [
                label for label in moved if old["labels"].index(label) != new["labels"].index(label)
            ]:
                yield f"the {what} {name} gives {moved[0]!r} another value"


def _values(declared: dict[str, Any]) -> str:
    return "{} from {:.8g} to {:.8g}".format(
        "whole" if declared["whole"] else "any number", *declared["range"]
    )

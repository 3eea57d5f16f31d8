"""The order of a module's objects: those that mattered first, with as few changes of place as that allows."""

import math
from collections.abc import Sequence
from string import ascii_lowercase

from modrl.modules.explain import Opinion, Seat, Subject

_MARGIN = 1.5
"""How many times the stake of a higher row an object needs to take its place."""


def line_up(seat: Seat, opinions: Sequence[Opinion], before: Sequence[Subject]) -> list[Opinion]:
    """Order a module's copies, given their order in the step before. Owners of buttons come first.

    Two rows swap only if the lower has clearly more at stake, and the last row fills a place left empty.
    Where only trifles are at stake, nearness counts instead.
    """
    new = {opinion.subject: opinion for opinion in opinions}
    places = [new.pop(subject, None) for subject in before] + list(new.values())
    rows: list[Opinion] = []
    while len(rows) < len(opinions):
        found = places.pop(0)
        while not found:
            found = places.pop()
        rows.append(found)
    nearness = {o.copy: seat.weight * seat.trifle / rank for rank, o in enumerate(opinions, 1)}
    stakes = [math.inf if row.owns else max(row.stake, nearness[row.copy]) for row in rows]
    for i in range(len(rows) - 1):
        if (most := max(stakes[i + 1 :])) > _MARGIN * stakes[i]:
            j = stakes.index(most, i + 1)
            rows[i], rows[j], stakes[i], stakes[j] = rows[j], rows[i], most, stakes[i]
    return rows


def mark(seat: Seat, opinion: Opinion | None = None) -> str:
    """Return a module's number, and for one of its copies the letters of its object's slot, as in `2c`."""
    return f"{seat.module + 1}{letters(opinion.copy - seat.copies.start) if opinion and seat.each else ''}"


def letters(slot: int) -> str:
    rounds, letter = divmod(slot, len(ascii_lowercase))
    return (letters(rounds - 1) if rounds else "") + ascii_lowercase[letter]

"""The errors that reach users as one message, with no traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in what the user gave. The message names the file, the place and the fix."""


class RunError(RuntimeError):
    """Work that had to stop, for a cause that the message explains."""


class GameError(InputError, RunError):
    """Work that had to stop because the user's game gave something unusable."""


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """Build the error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        advice = f"Did you mean {close[0]!r}?"
    elif names:
        advice = f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else '.'}"
    else:
        advice = "There are none to choose from, so remove it."
    return InputError(f"{where}{': ' if where else ''}unknown {kind} {name!r}. {advice}")


@contextmanager
def inside(place: object) -> Iterator[None]:
    """Put a file or key in front of any InputError raised in the block."""
    try:
        yield
    except InputError as error:
        if not place or str(error).startswith(str(place)):
            raise
        raise type(error)(f"{place}: {error}") from error.__cause__

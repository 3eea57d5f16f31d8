"""What a check finds."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A fault, and how to fix it. An error makes results wrong; a warning may only be a waste."""

    level: Literal["error", "warning"]
    kind: str
    message: str

"""The platformer as the Gymnasium environment `modrl/Platformer-v0`."""

from struct import Struct
from typing import Any

from modrl.adapters.game_env import GameEnv
from modrl.game import CLEARED, RUNNING
from modrl.registration import build
from modrl_games.platformer.state import BODY, STATE

_STATUSES = {RUNNING: "running", CLEARED: "win"}


def _reader() -> Struct:
    """Return a reader of the hero's x, y, vx, vy and on_ground, the status and the number of enemies.

    One call to it is several times as fast as reading these fields through NumPy.
    """
    body: Any = BODY.fields
    state: Any = STATE.fields
    places = [
        (state["hero"][1] + body[name][1], body[name][0]) for name in ("x", "y", "vx", "vy", "on_ground")
    ]
    places += [(state[name][1], state[name][0]) for name in ("status", "enemy_count")]
    layout, end = "=", 0
    for offset, kind in places:
        layout += f"{offset - end}x{'q' if kind.kind == 'i' else kind.char}"
        end = offset + kind.itemsize
    return Struct(layout)


class PlatformerEnv(GameEnv):
    """It takes the game's options, and adds the hero's motion and the enemies' positions to `info`."""

    rebuilt = (*GameEnv.rebuilt, "_read", "_memory", "_positions")

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(build("platformer", options), render_mode)
        self._find_fields()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        self._find_fields()

    def _find_fields(self) -> None:
        memory = self.session.engine.state
        self._read, self._memory = _reader().unpack_from, memory.view("u1").data
        self._positions = memory["enemies"][0][["x", "y"]]

    def describe(self) -> dict[str, Any]:
        x, y, vx, vy, on_ground, status, count = self._read(self._memory)
        return {
            "x": x,
            "y": y,
            "vx": vx,
            "vy": vy,
            "on_ground": on_ground,
            "status": _STATUSES.get(status, "lose"),
            "enemies": self._positions[count - 1 :: -1].tolist() if count else [],
        }

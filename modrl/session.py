"""A game in play. Kernels drive it through its port, a record that is the same for every game.

An episode is named by a stream, a seed and a number, and the buttons pressed so far are kept. Those
four things rebuild any moment of it, so no game's state is ever saved.
"""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from modrl.calls import array_at, call, call_python, direct
from modrl.errors import InputError, RunError
from modrl.game import CLEARED, CUT, MAX_BUTTONS, MAX_FEATURES, MAX_SIGNALS, RUNNING, BaseGame
from modrl.jit import Record, helper, inline, kernel, record
from modrl.rng import RNG, reseed

# Streams keep apart the episodes that train an agent, those that draw its learning curve or tune its
# settings, and those that score it. Copy i of a training game uses the stream TRAIN + i.
SCORE, TUNE, TRAIN = 0, 1, 2
_PLAYER = 1 << 32

HISTORY = 1024
EPISODE = record(("reward", "f8"), ("length", "i8"), ("status", "i8"))
_ADDRESSES = ["reset", "step", "observe", "prepare", "state_at", "buttons_at", "signals_at", "features_at"]
_SIZES = ["signal_count", "button_count", "status_count", "frame_skip", "max_steps"]
_PORT_FIELDS = [
    *((name, "i8") for name in [*_ADDRESSES, "presses_at", *_SIZES, "stream", "seed"]),
    ("episode", "i8"),  # The number of the current episode, or of the next if `playing` is 0.
    ("playing", "i8"),
    ("status", "i8"),
    ("length", "i8"),
    ("frame", "i8"),  # Frames played of the current step; only a viewer ever sees it above 0.
    ("reward", "f8"),
    ("finished", "i8"),  # Episodes ended so far. The last is history[(finished - 1) % HISTORY].
    ("cleared", "i8"),
    ("reward_sum", "f8"),
    ("rng", RNG),
    ("player_rng", RNG),  # For an agent's tie-breaks in play. It too restarts with each episode.
    ("buttons", "i8", (MAX_BUTTONS,)),  # A continuous button's slot holds a float64.
    ("signals", "f8", (MAX_SIGNALS,)),
    ("features", "f4", (MAX_FEATURES,)),
    ("history", EPISODE, (HISTORY,)),
]
PORT = record(*_PORT_FIELDS)


def new_ports(count: int) -> np.ndarray:
    """Return ports side by side, for a kernel that plays several copies of a game."""
    return np.zeros(count, PORT)


@helper
def begin(port: Record) -> None:
    """Start episode number `port.episode`, and observe it."""
    reseed(port.rng, port.stream, port.seed, port.episode)
    reseed(port.player_rng, port.stream + _PLAYER, port.seed, port.episode)
    port.playing, port.status, port.length, port.frame, port.reward = 1, RUNNING, 0, 0, 0.0
    if port.prepare:
        call_python(port.prepare)
    call(port.reset, port.state_at, port.rng)
    call(port.observe, port.state_at, port.features_at)


@inline
def _play_frames(port: Record, frames: int) -> bool:
    """Play up to `frames` frames of the current step. Return whether that completed it."""
    frame, status = port.frame, RUNNING
    if frame == 0:
        for i in range(port.signal_count):
            port.signals[i] = 0.0
    last = min(frame + frames, port.frame_skip)
    while frame < last and status == RUNNING:
        status = call(port.step, port.state_at, port.buttons_at, port.signals_at, port.rng)
        frame += 1
    if status == RUNNING and frame < port.frame_skip:
        port.frame = frame
        return False
    if not 0 <= status < port.status_count:
        raise RunError("the game's step returned a status that it does not have. Add it to `failures`.")
    if not math.isfinite(port.signals[0]):
        raise RunError("the game's reward is NaN or infinite. Fix the game, then resume the run.")
    port.frame = 0
    port.length += 1
    port.reward += port.signals[0]
    port.status = CUT if status == RUNNING and port.length >= port.max_steps else status
    return True


@inline
def _press_at(port: Record) -> int:
    return port.presses_at + 8 * port.length * port.button_count


@inline
def advance(port: Record, frames: int) -> int:
    """Play `frames` frames with `port.buttons`, or to the end of the step, and return the status.

    Learners pass `port.frame_skip`. After an episode's last step the features are still that episode's,
    `port.playing` is 0, and `begin` starts the next.
    """
    presses = array_at(_press_at(port), port.button_count, np.int64)
    for i in range(port.button_count):
        presses[i] = port.buttons[i]
    if _play_frames(port, frames):
        call(port.observe, port.state_at, port.features_at)
        if port.status != RUNNING:
            entry = port.history[port.finished % HISTORY]
            entry.reward, entry.length, entry.status = port.reward, port.length, port.status
            port.finished += 1
            port.cleared += port.status == CLEARED
            port.reward_sum += port.reward
            port.episode += 1
            port.playing = 0
    return port.status


@helper
def replay(port: Record, steps: int) -> None:
    """Start episode `port.episode` again, and repeat its first `steps` presses."""
    begin(port)
    while port.length < steps and port.status == RUNNING:
        presses = array_at(_press_at(port), port.button_count, np.int64)
        for i in range(port.button_count):
            port.buttons[i] = presses[i]
        _play_frames(port, port.frame_skip)
    if steps:
        call(port.observe, port.state_at, port.features_at)


@kernel
def _replay(ports: np.ndarray, steps: int) -> None:
    replay(ports[0], steps)


@kernel
def _advance(ports: np.ndarray, frames: int) -> int:
    return advance(ports[0], frames)


class Session:
    """One copy of a game, with NumPy views of its features, signals and buttons.

    `ports` is an array of one port, as kernels take it; pass a slice of `new_ports` to choose its place.
    A port points into its session, so keep the session for as long as a kernel may use the port.
    An `idle` session has only the buffers, for an agent that is told what it sees.
    """

    def __init__(
        self,
        game: BaseGame,
        seed: int = 0,
        stream: int = SCORE,
        *,
        ports: np.ndarray | None = None,
        drawing: bool = False,
        idle: bool = False,
    ) -> None:
        self.game = game
        self.ports = new_ports(1) if ports is None else ports
        self.port = port = self.ports[0]
        self.features = port.features[: len(game.all_features)]
        self.signals = port.signals[: len(game.all_signals)]
        self.buttons = port.buttons[: len(game.buttons)]
        self._advance = self._first_advance
        self.close = lambda: None
        if idle:
            return
        self.presses = np.zeros((game.max_steps, len(game.buttons)), np.int64)
        port.stream, port.seed = stream, check_seed(seed)
        port.signal_count, port.button_count = len(self.signals), len(self.buttons)
        port.status_count, port.frame_skip, port.max_steps = (
            len(game.endings),
            game.frame_skip,
            game.max_steps,
        )
        self.engine = engine = game.start(port, drawing=drawing)
        self.state = state = engine.state[0]
        port.reset, port.step, port.observe = (
            engine.reset.address,
            engine.step.address,
            engine.observe.address,
        )
        port.state_at, port.presses_at = engine.state.ctypes.data, self.presses.ctypes.data
        port.buttons_at, port.signals_at = self.buttons.ctypes.data, self.signals.ctypes.data
        port.features_at = self.features.ctypes.data
        if hook := engine.prepare:
            episode = self.ports["episode"]

            def prepare() -> int:
                hook(state, episode.item())
                return 0

            self._prepare = prepare
            port.prepare = id(prepare)
        self.close = engine.close or self.close

    def begin(self, episode: int | None = None, steps: int = 0) -> None:
        """Start an episode, by default the next, and repeat the first `steps` rows of `presses`."""
        if not 0 <= steps <= len(self.presses):
            raise ValueError(f"cannot repeat {steps} steps of at most {len(self.presses)}")
        self.port.episode = self.port.episode + self.port.playing if episode is None else episode
        _replay(self.ports, steps)
        if self.port.status != RUNNING:
            self.port.episode, self.port.playing = self.port.episode + 1, 0

    def step(self, frames: int | None = None) -> int:
        """Play one step with `buttons`, or only some of its frames, and return the status."""
        if not self.ports["playing"].item():
            raise RunError("no episode is running. Start one with reset (in a Session, begin).")
        return self._advance(self.ports, frames or self.game.frame_skip)

    def _first_advance(self, ports: np.ndarray, frames: int) -> int:
        self._advance = direct(_advance, ports, frames)
        return self._advance(ports, frames)

    def bookmark(self, *, ended: bool = False) -> dict[str, np.ndarray]:
        """Return the arrays from which `resume` rebuilds this moment. `ended` keeps an ended episode too."""
        port = self.port
        return {
            "counts": np.array([port.episode, port.playing, port.finished, port.cleared]),
            "reward_sum": np.array(port.reward_sum),
            "presses": self.presses[: port.length if port.playing or ended else 0].copy(),
        }

    @staticmethod
    def check_bookmark(game: BaseGame, bookmark: Mapping[str, np.ndarray]) -> None:
        """Raise ValueError or KeyError unless a bookmark that was read from a file fits the game."""
        counts, presses = bookmark["counts"], bookmark["presses"]
        if (
            counts.shape != (4,)
            or counts.min() < 0
            or bookmark["reward_sum"].shape
            or len(presses) > game.max_steps
        ):
            raise ValueError("the unfinished episode does not fit the game")
        for column, button in zip(presses.T, game.buttons.values(), strict=True):
            if not button.span and not np.all((column >= 0) & (column < button.values)):
                raise ValueError("a saved press is out of range")

    def resume(self, bookmark: Mapping[str, np.ndarray]) -> bool:
        """Return to a bookmark. Return False if its episode was dropped, as it cannot be replayed."""
        self.check_bookmark(self.game, bookmark)
        port, presses = self.port, bookmark["presses"]
        episode, playing, port.finished, port.cleared = bookmark["counts"].tolist()
        port.episode, port.playing, port.reward_sum = episode, 0, bookmark["reward_sum"]
        self.presses[: len(presses)], port.length = presses, len(presses)
        if playing and self.game.replayable:
            self.begin(episode, len(presses))
        elif playing:
            port.episode += 1
        return bool(port.playing == playing)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def check_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)

"""A game in play. Kernels drive it through its exchange, a record that is the same for every game.

An episode is named by a stream, a seed and a number, and the buttons pressed so far are kept. Those
four things rebuild any moment of it, so no game's state is ever saved.
"""

import math
import mmap
import warnings
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from modrl.board import MAX_CELLS
from modrl.compiled import Record, fused, helper, kernel, out_of_line, record, short_loops
from modrl.compiled.links import ARRAY, LINK, Bound, Owner, call, call_python, direct, view
from modrl.compiled.memory import part
from modrl.compiled.vectors import WIDTH, at_least, floor, load, maximum, padded, splat
from modrl.errors import GameError, InputError, RunError
from modrl.game import CLEARED, CUT, MAX_BUTTONS, MAX_FEATURES, MAX_SIGNALS, RUNNING, BaseGame, Feature, Game
from modrl.masks import BY_BUTTON, KEY, MAX_FLAGS, NO_MASK, UNKNOWN, Mask, keep_legal
from modrl.rng import RNG, reseed

# Streams keep apart the episodes that train an agent, those that draw its learning curve or tune its
# settings, and those that score it. Copy i of a training game uses the stream TRAIN + i.
SCORE, TUNE, TRAIN = 0, 1, 2
_PLAYER = 1 << 32
_EPISODE_BITS = 24

_ALL_LANES = 2**WIDTH - 1
_FIRST_LOOKS = 1024
_ANYTHING = [-math.inf, math.inf, 0]
_MOST_SKIPPED = 30
"""In a compiled game, looking for strays in every step would take a tenth of the time."""

HISTORY = 1024
EPISODE = record(("reward", "f8"), ("length", "i8"), ("status", "i8"))
_FUNCTIONS = ["reset", "step", "observe", "prepare", "stray", "masker", "legal", "stuck", "redraw"]
_RECORDS = ["state", "named_buttons", "named_signals", "named_features", "named_flags"]
_SIZES = ["feature_count", "signal_count", "button_count", "status_count", "frame_skip", "max_steps"]
_EXCHANGE_FIELDS = [
    *((name, LINK) for name in [*_FUNCTIONS, *_RECORDS]),
    ("presses", ARRAY),
    ("allowed", ARRAY),  # For each eight features: the lowest values, the highest, and 1 where whole.
    ("nan_count", "i8"),  # How many of the features, from the first, are searched for NaN in every step.
    *((name, "i8") for name in ("observed", "inspect_at", "most_skipped")),
    *((name, LINK) for name in ("witness", "witness_data")),  # See `Witness`.
    ("note_count", "i8"),
    ("witnessed", "i8"),  # The episode's length when the witness was last called.
    *((name, "i8") for name in [*_SIZES, "stream", "seed"]),
    ("episode", "i8"),  # The number of the current episode, or of the next if `playing` is 0.
    ("playing", "i8"),
    ("masked", "i8"),  # With `sizes` and `mask`, the legal actions; see `modrl.masks`.
    ("status", "i8"),
    ("length", "i8"),
    ("repeats", "i8"),  # How many presses `rewind` is repeating. The game's `reset` may skip some of them.
    ("frame", "i8"),  # Frames played of the current step; only a viewer ever sees it above 0.
    ("reward", "f8"),
    ("finished", "i8"),  # Episodes ended so far. The last is history[(finished - 1) % HISTORY].
    ("cleared", "i8"),
    ("reward_sum", "f8"),
    ("rng", RNG),
    ("player_rng", RNG),  # For an agent's tie-breaks in play. It too restarts with each episode.
    ("buttons", "i8", (MAX_BUTTONS,)),  # A continuous button's slot holds a float64.
    ("signals", "f8", (MAX_SIGNALS,)),
    ("history", EPISODE, (HISTORY,)),
    ("sizes", "i8", (MAX_BUTTONS,)),
    ("mask", "u1", (MAX_FLAGS,)),
    ("features", "f4", (MAX_FEATURES + MAX_CELLS,)),  # Last, so that a small game never touches the rest.
]
EXCHANGE = record(*_EXCHANGE_FIELDS)


def new_exchanges(count: int) -> np.ndarray:
    """Return exchanges side by side, for a kernel that plays several copies of a game."""
    # Unlike a large NumPy array, this takes memory only where it is used.
    return np.frombuffer(mmap.mmap(-1, count * EXCHANGE.itemsize, access=mmap.ACCESS_COPY), EXCHANGE)


class Witness(NamedTuple):
    """What lets an agent remember an episode, also one that is rebuilt from its presses.

    `function(data, exchange, follows)` is called once for each observation. `follows` tells whether it saw
    the one before. It keeps `notes` numbers just after the features.
    """

    function: Bound
    data: Record
    notes: int


@fused
def _call_witness(exchange: Record) -> None:
    length = exchange.length
    if length == 0 or length != exchange.witnessed:
        call(exchange.witness, exchange.witness_data, exchange, length == exchange.witnessed + 1)
        exchange.witnessed = length


@kernel
def _first_witness(exchanges: np.ndarray) -> None:
    exchanges[0].witnessed = -2
    _call_witness(exchanges[0])


@helper
def _inspect(exchange: Record) -> None:
    """Call `stray` if a feature is NaN, or has a value that its declaration rules out.

    A compiled game with a mask, and any game with a witness, comes here in every step, so that the others pay
    nothing for those. Its boards are then passed over in most steps.
    """
    out_of_line()
    if exchange.masker:
        call(exchange.masker, exchange)
    if exchange.witness:
        _call_witness(exchange)
    allowed, fine = view(exchange.allowed, np.float32), _ALL_LANES
    count = exchange.feature_count
    always = exchange.masker | exchange.witness
    if always and exchange.observed > _FIRST_LOOKS and exchange.observed % (_MOST_SKIPPED + 1):
        count = exchange.nan_count
    for i in range(0, count, WIDTH):
        values = load(exchange.features, i)
        low, high = load(allowed, 3 * i), load(allowed, 3 * i + WIDTH)
        fraction = maximum((values - floor(values)) * load(allowed, 3 * i + 2 * WIDTH), splat(0))
        fine &= at_least(values, low) & at_least(high, values) & at_least(splat(0), fraction)
    if fine != _ALL_LANES:
        call_python(exchange.stray)


@kernel
def _ask_for_mask(exchange: Record) -> None:
    """Set every flag, have a compiled game's `legal` clear some, and call `stuck` if it leaves no action."""
    short_loops()
    for i in range(exchange.sizes.sum()):
        exchange.mask[i] = 1
    call(exchange.legal, exchange.state, exchange.named_flags)
    first = 0
    for size in exchange.sizes[: exchange.button_count]:
        if exchange.status == RUNNING and not exchange.mask[first : first + size].any():
            call_python(exchange.stuck)
        first += size


@fused
def look_for_nan(exchange: Record) -> None:
    short_loops()
    total, i = load(exchange.features, 0), WIDTH
    while i < exchange.nan_count:
        total += load(exchange.features, i)
        i += WIDTH
    if at_least(total, total) != _ALL_LANES:
        _inspect(exchange)


@fused
def _observe(exchange: Record, for_nan: bool) -> None:
    """Have the game write its features, and look for strays when that is due."""
    call(exchange.observe, exchange.state, exchange.named_features)
    exchange.observed += 1
    if exchange.observed >= exchange.inspect_at:
        exchange.inspect_at = exchange.observed + 1 + min(exchange.observed >> 10, exchange.most_skipped)
        _inspect(exchange)
    elif for_nan:
        look_for_nan(exchange)


@helper
def begin(exchange: Record) -> None:
    """Start episode number `exchange.episode`, and observe it."""
    reseed(exchange.rng, exchange.stream, exchange.seed, exchange.episode)
    reseed(exchange.player_rng, exchange.stream + _PLAYER, exchange.seed, exchange.episode)
    exchange.playing, exchange.status, exchange.length, exchange.frame, exchange.reward = (
        1,
        RUNNING,
        0,
        0,
        0.0,
    )
    if exchange.prepare:
        call_python(exchange.prepare)
    call(exchange.reset, exchange.state, exchange.rng)
    _observe(exchange, True)


@fused
def _play_frames(exchange: Record, frames: int) -> bool:
    """Play up to `frames` frames of the current step. Return whether that completed it."""
    frame, status = exchange.frame, RUNNING
    if frame == 0:
        for i in range(exchange.signal_count):
            exchange.signals[i] = 0.0
    last = min(frame + frames, exchange.frame_skip)
    while frame < last and status == RUNNING:
        status = call(
            exchange.step, exchange.state, exchange.named_buttons, exchange.named_signals, exchange.rng
        )
        frame += 1
    if status == RUNNING and frame < exchange.frame_skip:
        exchange.frame = frame
        return False
    if not 0 <= status < exchange.status_count:
        raise GameError("the game's step returned a status that it does not have. Add it to `failures`.")
    if not math.isfinite(exchange.signals[0]):
        raise GameError("the game's reward is NaN or infinite. Fix the game, then resume the run.")
    exchange.frame = 0
    exchange.length += 1
    exchange.reward += exchange.signals[0]
    exchange.status = CUT if status == RUNNING and exchange.length >= exchange.max_steps else status
    return True


@fused
def _next_press(exchange: Record) -> int:
    return exchange.length * exchange.button_count


@fused
def advance(exchange: Record, frames: int, for_nan: bool) -> int:
    """Play `frames` frames with `exchange.buttons`, or to the end of the step, and return the status.

    Learners pass `exchange.frame_skip`. After an episode's last step the features are still that episode's,
    `exchange.playing` is 0, and `begin` starts the next.

    Reading features just after they were written stalls the processor. So a very quick loop may turn
    `for_nan` off, and call `look_for_nan` itself before it learns from them.
    """
    presses = part(view(exchange.presses, np.int64), _next_press(exchange), exchange.button_count)
    for i in range(exchange.button_count):
        presses[i] = exchange.buttons[i]
    if _play_frames(exchange, frames):
        _observe(exchange, for_nan or exchange.status != RUNNING)
        if exchange.status != RUNNING:
            entry = exchange.history[exchange.finished % HISTORY]
            entry.reward, entry.length, entry.status = exchange.reward, exchange.length, exchange.status
            exchange.finished += 1
            exchange.cleared += exchange.status == CLEARED
            exchange.reward_sum += exchange.reward
            exchange.episode += 1
            exchange.playing = 0
    return exchange.status


@helper
def rewind(exchange: Record, steps: int) -> None:
    """Start episode `exchange.episode` again, and repeat its first `steps` presses."""
    exchange.repeats = steps
    begin(exchange)
    while exchange.length < steps and exchange.status == RUNNING:
        presses = part(view(exchange.presses, np.int64), _next_press(exchange), exchange.button_count)
        for i in range(exchange.button_count):
            exchange.buttons[i] = presses[i]
        _play_frames(exchange, exchange.frame_skip)
        if exchange.witness:
            call(exchange.observe, exchange.state, exchange.named_features)
            _call_witness(exchange)
    if steps:
        _observe(exchange, True)


@kernel
def _rewind(exchanges: np.ndarray, steps: int) -> None:
    rewind(exchanges[0], steps)


@kernel
def _advance(exchanges: np.ndarray, frames: int) -> int:
    return advance(exchanges[0], frames, True)


@kernel
def _keep_legal(exchanges: np.ndarray, at_random: bool) -> int:
    """Kernels reach this through Python, as `redraw`, so that only a game with masks compiles it."""
    keep_legal(exchanges[0], at_random)
    return 0


@kernel
def _inspect_given(exchanges: np.ndarray) -> None:
    exchanges[0].length += 1
    _inspect(exchanges[0])


def _before_last_cells(game: BaseGame) -> int:
    """Count the features before any boards of whole numbers at their end, which need no search for NaN."""
    count = len(game.all_features)
    for name, place in reversed(game.cells.items()):
        if place.stop == count and game.features[game.boards[name].first or f"{name}0"].whole:
            count = place.start
    return count


class Buffers:
    """An exchange, with NumPy views of its features, signals and buttons. It is all that a decision needs.

    `exchanges` is an array of one exchange, as kernels take it; pass a slice of `new_exchanges` to choose
    its place. Keep this object for as long as a kernel may use the exchange.
    """

    def __init__(self, game: BaseGame, exchanges: np.ndarray | None = None) -> None:
        self.game = game
        self.exchanges = new_exchanges(1) if exchanges is None else exchanges
        self.exchange = exchange = self.exchanges[0]
        self.features = exchange.features[: len(game.all_features)]
        self.signals = exchange.signals[: len(game.all_signals)]
        self.buttons = exchange.buttons[: len(game.buttons)]
        exchange.feature_count, exchange.signal_count = len(self.features), len(self.signals)
        exchange.nan_count = _before_last_cells(game)
        self.mask = Mask(exchange, game.buttons)
        self.witness: Witness | None = None
        self._owner = Owner()

    def show_to(self, witness: Witness) -> None:
        """Have a witness see the present observation, and each that follows."""
        exchange, self.witness = self.exchange, witness
        self._owner.link(exchange, "witness", witness.function)
        self._owner.link(exchange, "witness_data", witness.data)
        exchange.note_count, exchange.most_skipped, exchange.inspect_at = witness.notes, 0, 0
        _first_witness(self.exchanges)

    def _watch_features(self, report: Callable[[BaseGame, str, float], None]) -> None:
        """Have `report` called for a feature that is NaN, or the first time that it leaves its values.

        A board counts as one feature, since what one of its cells has held may come to any.
        """
        game, features = self.game, self.features
        declared = np.zeros((padded(len(features)), 3), np.float32)
        with np.errstate(over="ignore"):
            declared[: len(features)] = [(f.low, f.high, f.whole) for f in game.all_features.values()]
        by_lane = declared.reshape(-1, WIDTH, 3).transpose(0, 2, 1)
        allowed, names = by_lane.copy(), list(game.all_features)

        def stray() -> int:
            low, high, whole = declared[: len(features)].T
            with np.errstate(invalid="ignore"):
                strays = ~((low <= features) & (features <= high)) | (whole * (features % 1) > 0)
            for i in np.flatnonzero(strays).tolist():
                if declared[i].tolist() != _ANYTHING or math.isnan(features[i]):
                    report(game, names[i], float(features[i]))
                    alike = next((c for c in game.cells.values() if c.start <= i < c.stop), slice(i, i + 1))
                    declared[alike] = _ANYTHING
                    if names[i] in game.strayed:
                        game.strayed.update(names[alike])
            allowed[...] = by_lane
            return 0

        self._owner.link(self.exchange, "allowed", allowed)
        self._owner.link(self.exchange, "stray", stray)

    def seed_player(self, stream: int, seed: int, episode: int) -> None:
        """Start the player's tie-breaks as they start in that episode."""
        reseed(self.exchange.player_rng, stream + _PLAYER, seed, episode)


class Told(Buffers):
    """Buffers for an agent that is told what it sees, in the spaces of the game's Gymnasium environment."""

    def __init__(self, game: BaseGame) -> None:
        super().__init__(game)
        self._watch_features(_refuse_stray)
        (self.encode, self._forget), self.decode = game.encoder(self.features), game.decoder(self.buttons)
        self.inspect = partial(direct(_inspect_given, self.exchanges), self.exchanges)
        self.mask.form[0] = UNKNOWN

    def restart(self) -> None:
        """Take the next observation as an episode's first."""
        self.exchange.length = -1
        self._forget()

    def tell_mask(self, info: Any) -> None:
        """Take the mask from an `info`, or else `info` itself as the mask. There may be none."""
        self.mask.form[0] = UNKNOWN
        if (mask := info.get(KEY) if isinstance(info, Mapping) else info) is not None:
            try:
                possible = self.mask.write(self.game.button_masks(mask))
            except InputError as error:
                raise InputError(f'info["{KEY}"] {error}') from None
            if not possible:
                raise InputError(f'info["{KEY}"] has no legal action. Give the info of a running episode.')


def _refuse_stray(game: BaseGame, name: str, value: float) -> None:
    feature = game.all_features[name]
    if math.isnan(value):
        raise InputError(f"the observation's {name} is NaN or missing. Give a number.")
    if feature.whole and name not in game.strayed:
        raise InputError(
            f"the observation's {name} is {value:g}, and the game declares {_declared(feature)}. "
            "Give an observation of this game."
        )


def moment(episode: int, step: int) -> str:
    """Name a step for a message, with a space in front. Step 0 is the reset."""
    return f" at step {step} of episode {episode}"


def _note_stray(exchange: Record, game: BaseGame, name: str, value: float) -> None:
    if math.isnan(value):
        when = moment(exchange.episode, exchange.length)
        raise GameError(f"the feature {name} is NaN{when}. Fix the game, then resume the run.")
    if game.binned and name in game.features and game.strayed.isdisjoint(game.features):
        place = list(game.features).index(name)
        board = next((key for key, cells in game.cells.items() if cells.start <= place < cells.stop), None)
        warnings.warn(
            f"{f'a cell of {board}' if board else name} was {value:g}, outside its declared range of "
            f"{_declared(game.features[name])}. In a table, such values count as the nearest bin.",
            stacklevel=1,
        )
    game.strayed.add(name)


def _refuse_stuck(length: np.ndarray) -> int:
    raise GameError(
        f"in step {length.item():,} of an episode, the game's `legal` left no legal action. Leave each "
        "button a value, or end the episode."
    )


def _declared(feature: Feature) -> str:
    return f"{feature.low:g} to {feature.high:g}{', in whole numbers' * feature.whole}"


class Session(Buffers):
    """One copy of a game in play."""

    def __init__(
        self,
        game: BaseGame,
        seed: int = 0,
        stream: int = SCORE,
        *,
        exchanges: np.ndarray | None = None,
        drawing: bool = False,
    ) -> None:
        super().__init__(game, exchanges)
        exchange = self.exchange
        self._watch_features(partial(_note_stray, exchange))
        self._advance: Callable[..., int] | None = None
        self.presses = np.zeros((game.max_steps, len(game.buttons)), np.int64)
        exchange.stream, exchange.seed = stream, check_seed(seed)
        exchange.status_count, exchange.frame_skip = len(game.endings), game.frame_skip
        exchange.max_steps = game.max_steps
        exchange.most_skipped = _MOST_SKIPPED * bool(isinstance(game, Game) or game.boards)
        self.engine = engine = game.start(exchange, drawing=drawing)
        self.state = state = engine.state[0]
        self.close = weakref.finalize(self, engine.close or int)
        """Let the game go. It happens once, at the latest when the session is dropped or Python exits."""
        links: dict[str, Any] = {"reset": engine.reset, "step": engine.step, "observe": engine.observe}
        links |= {
            "state": state,
            "presses": self.presses,
            "redraw": partial(_keep_legal, self.exchanges, True),
        }
        for name in ("buttons", "signals", "features"):
            links[f"named_{name}"] = getattr(self, name)[:1].view([("first", exchange[name].dtype)])[0]
        if hook := engine.prepare:
            episode = self.exchanges["episode"]

            def prepare() -> int:
                hook(state, episode.item())
                return 0

            links["prepare"] = prepare
        if engine.legal:
            exchange.masked, exchange.most_skipped, length = BY_BUTTON, 0, self.exchanges["length"]
            links |= {"masker": Bound(_ask_for_mask, exchange), "legal": engine.legal}
            links |= {"named_flags": exchange.mask[:1].view([("first", "u1")])[0]}
            links["stuck"] = partial(_refuse_stuck, length)
        for name, target in links.items():
            self._owner.link(exchange, name, target)

    def begin(self, episode: int | None = None, steps: int = 0) -> None:
        """Start an episode, by default the next, and repeat the first `steps` rows of `presses`."""
        if not 0 <= steps <= len(self.presses):
            raise ValueError(f"cannot repeat {steps} steps of at most {len(self.presses)}")
        self.exchange.episode = self.exchange.episode + self.exchange.playing if episode is None else episode
        _rewind(self.exchanges, steps)
        if self.exchange.status != RUNNING:
            self.exchange.episode, self.exchange.playing = self.exchange.episode + 1, 0

    def keep_legal(self, at_random: bool = False) -> None:
        """Change each of `buttons` that is illegal now to its lowest legal value, or to a random one."""
        if self.mask.form[0] != NO_MASK:
            _keep_legal(self.exchanges, at_random)

    def step(self, frames: int | None = None) -> int:
        """Play one step with `buttons`, kept legal, or only some of its frames, and return the status."""
        if not self.exchanges["playing"].item():
            raise RunError("no episode is running. Start one with reset (in a Session, begin).")
        if self._advance is None:
            self._advance = direct(_advance, self.exchanges, 0)
        if self.mask.form[0] != NO_MASK:
            self.keep_legal()
        return self._advance(self.exchanges, frames or self.game.frame_skip)

    def bookmark(self, *, ended: bool = False) -> dict[str, np.ndarray]:
        """Return the arrays from which `resume` rebuilds this moment. `ended` keeps an ended episode too."""
        exchange = self.exchange
        return {
            "counts": np.array([exchange.episode, exchange.playing, exchange.finished, exchange.cleared]),
            "reward_sum": np.array(exchange.reward_sum),
            "presses": self.presses[: exchange.length if exchange.playing or ended else 0].copy(),
            **(self.engine.history.bookmark(bool(exchange.playing or ended)) if self.engine.history else {}),
        }

    @staticmethod
    def check_bookmark(game: BaseGame, bookmark: Mapping[str, np.ndarray]) -> None:
        """Raise ValueError or KeyError unless a bookmark that was read from a file fits the game."""
        counts, presses = bookmark["counts"], bookmark["presses"]
        if counts.shape != (4,) or counts.min() < 0 or bookmark["reward_sum"].shape:
            raise ValueError("the unfinished episode does not fit the game")
        for column, button in zip(presses.T, game.buttons.values(), strict=True):
            if not button.span and not np.all((column >= 0) & (column < button.values)):
                raise ValueError("a saved press is out of range")

    def resume(self, bookmark: Mapping[str, np.ndarray]) -> bool:
        """Return to a bookmark. Return False if its episode was dropped, as it cannot be replayed."""
        self.check_bookmark(self.game, bookmark)
        exchange, presses = self.exchange, bookmark["presses"]
        episode, playing, exchange.finished, exchange.cleared = bookmark["counts"].tolist()
        exchange.episode, exchange.playing, exchange.reward_sum = episode, 0, bookmark["reward_sum"]
        if len(presses) + playing > self.game.max_steps:  # The game now has a shorter time limit.
            exchange.episode += playing
            return False
        self.presses[: len(presses)], exchange.length = presses, len(presses)
        exact = self.game.replayable
        if exact and playing:
            self.begin(episode, len(presses))
        elif not exact and (history := self.engine.history):
            replay = partial(self.begin, episode - 1 + playing, len(presses))
            exact = history.resume(bookmark, replay if playing or len(presses) else None)
        if not exact:
            exchange.episode, exchange.playing = episode + playing, 0
        return bool(exchange.playing == playing and (exact or not len(presses)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def check_seed(seed: int, what: str = "seed") -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"the {what} must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)


def reset_seed(seed: int, episode: int) -> int:
    """Return the number with which `GameEnv.reset` starts that scored episode. No plain seed is so large."""
    return 2**63 + (seed << _EPISODE_BITS | episode)


def episode_of(number: int) -> tuple[int, int]:
    """Return the seed and the episode that a number given to `GameEnv.reset` stands for."""
    if not isinstance(number, int | np.integer) or number < 2**63:
        return check_seed(number), 0
    seed, episode = divmod(int(number) - 2**63, 2**_EPISODE_BITS)
    return check_seed(seed), episode

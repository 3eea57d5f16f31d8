"""The game contract: what a game publishes, and the functions that run it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from modrl.board import MAX_CELLS, Board
from modrl.compiled import Record, new_record, record
from modrl.compiled.jit import refuse_bool_arrays
from modrl.compiled.links import Bound
from modrl.errors import InputError, unknown
from modrl.rng import RNG
from modrl.view import View

RUNNING = 0
CLEARED = 1
CUT = 2
"""The episode was stopped, but the game could have gone on: learners still look beyond this step."""
FAILED = 3
"""The first of a game's `failures`. The next is `FAILED + 1`, and so on."""

OTHERS = "features"
"""In an observation of a compiled game with boards, the entry that holds the other features."""

MAX_FEATURES = 4096
"""Beside the cells of boards."""
MAX_SIGNALS = 512
MAX_BUTTONS = 64
MAX_EPISODE_STEPS = 10_000_000


@dataclass(frozen=True)
class Feature:
    """A number that can be seen, from `low` to `high` inclusive. Either bound may be infinite.

    A `whole` feature takes only whole values, and `labels` may name them, from `low` upward.
    """

    low: float
    high: float
    whole: bool = False
    unit: str = ""
    labels: Sequence[str] = ()
    downward: bool = False
    """Whether larger values lie lower in the picture. `modrl inspect` then draws them so."""
    shape: tuple[int, ...] = field(default=(), compare=False, repr=False)
    """That of the array in an observation that it is a cell of, if that has rows."""

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise InputError(f"Feature({self.low}, {self.high}) has no values. Write Feature(low, high).")


@dataclass(frozen=True)
class Button:
    """One element of the action: a whole number below `values`, or any number within `span`."""

    values: int = 2
    labels: Sequence[str] = ()
    span: tuple[float, float] | None = None
    start: int = 0
    """What the value 0 stands for in a Gymnasium environment's action."""

    def __post_init__(self) -> None:
        if not isinstance(self.values, int | np.integer) or self.values < 1:
            raise InputError(f"Button({self.values!r}): give the number of its values, as in Button(4).")


@dataclass(frozen=True)
class Objects:
    """Things of one kind, over which a config can repeat a module.

    An object keeps one of the `slots` for as long as it is in view. Beside `features`, each slot has
    `id`, which is 0 when it is empty and changes when another object takes it, and `distance`, by
    which the nearest are chosen.
    """

    slots: int
    features: Mapping[str, Feature]
    signals: Sequence[str] = ()

    def __post_init__(self) -> None:
        _check_parts(self, features=Feature, signals=str)

    @property
    def published(self) -> dict[str, Feature]:
        return {"id": Feature(0, np.inf, whole=True), "distance": Feature(0, np.inf), **self.features}


class Embedded(dict):
    """An option's value that a run has kept in place of files. It was checked when the run began."""


class History(Protocol):
    """How a game that is not `replayable` may yet return to a moment of training."""

    def bookmark(self, midway: bool) -> dict[str, np.ndarray]:
        """Return what `resume` needs beside the presses. It will replay an episode only if `midway`."""

    def resume(self, bookmark: Mapping[str, np.ndarray], replay: Callable[[], None] | None) -> bool:
        """Return to a bookmark, where `replay` plays its episode. Return whether all is as it was."""


class Encoder(NamedTuple):
    encode: Callable[[Any], None]
    """Writes the features of an observation."""
    restart: Callable[[], object] = int
    """Forgets the observations so far, as an episode starts."""


@dataclass(frozen=True)
class Engine:
    """One running copy of a game: its state, and its functions as `Game` describes them."""

    state: np.ndarray
    reset: Bound
    step: Bound
    observe: Bound
    prepare: Callable[[Record, int], None] | None = None
    legal: Bound | None = None
    close: Callable[[], None] | None = None
    history: History | None = None
    keep: Any = None
    """The owner of the links in `state`, if it has any."""


@dataclass(frozen=True, kw_only=True)
class BaseGame:
    """What every game publishes, whether it is compiled or wraps an environment."""

    features: Mapping[str, Feature]
    buttons: Mapping[str, Button]
    signals: Sequence[str] = ()
    """What can happen in a step. `reward`, the game's own reward, is always there as well."""
    objects: Mapping[str, Objects] = field(default_factory=dict)
    boards: Mapping[str, Board] = field(default_factory=dict)
    """Their cells are among `features`, where `cells` finds them."""
    clears: bool = False
    """Whether an episode can be cleared, so that a clear rate means something."""
    failures: Sequence[str] = ("failed",)
    cut: str = "out of time"
    """The name of the ending `CUT`."""
    max_steps: int = 10_000
    frame_skip: int = 1
    """Frames in one step. The buttons stay as they are, and the signals add up."""
    replayable: bool = True
    """Whether an episode's number and buttons always give the same episode."""
    episodes: int | None = None
    """The length of the game's list of levels, if it plays them in turn."""
    embedded: Mapping[str, Any] = field(default_factory=dict)
    """Values for the options that named files, with which a run rebuilds the game without them."""
    embed: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None
    """Reads the files that some options name, and returns what `embedded` would be with those options."""
    overridden: Mapping[str, str] = field(default_factory=dict)
    """The options that have no effect on this game, each with the option that overrides it."""
    view: View | None = None
    version: int | str = 1
    """Change it when a feature, signal or button takes a new meaning. Runs of other versions are refused."""
    settled: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the config that the game has worked out, and that a run keeps."""
    traits: Mapping[str, list[float]] = field(default_factory=dict, compare=False, repr=False)
    """Numbers that a run keeps, by which `departures` recognises the game."""
    instance: Any = field(default=None, compare=False, repr=False)
    """The user's own Gymnasium environment, if the game comes from that and not from a name."""
    binned: bool = field(default=True, compare=False, repr=False)
    """Whether its agent may have a table, for whose sake play warns of a value outside its range."""
    strayed: set[str] = field(default_factory=set, init=False, compare=False, repr=False)
    """The features that play has shown outside their declared values."""

    def __post_init__(self) -> None:
        _check_parts(self, features=Feature, buttons=Button, objects=Objects, signals=str, failures=str)
        if type(self.version) not in (int, str):
            raise InputError(f"the game's version must be a whole number or text, not {self.version!r:.80}.")
        cells = sum(board.size for board in self.boards.values())
        for what, count, limit in (
            ("features", len(self.all_features) - cells or min(cells, 1), MAX_FEATURES),
            ("signals", len(self.all_signals), MAX_SIGNALS),
            ("buttons", len(self.buttons), MAX_BUTTONS),
            ("steps in an episode", self.max_steps, MAX_EPISODE_STEPS),
            ("frames in a step", self.frame_skip, 1000),
        ):
            if not 1 <= count <= limit:
                raise InputError(f"the game has {count:,} {what}; it needs from 1 to {limit:,}.")

    @cached_property
    def all_features(self) -> dict[str, Feature]:
        """Every feature in its published order, with those of the objects' slots as `enemy0_dx`."""
        return {**self.features} | {
            f"{kind}{slot}_{name}": feature
            for kind, objects in self.objects.items()
            for slot in range(objects.slots)
            for name, feature in objects.published.items()
        }

    @cached_property
    def cells(self) -> dict[str, slice]:
        """Where each board lies among the features. `Board.grid` gives that stretch its rows."""
        names = list(self.features)
        starts = {name: names.index(board.first or f"{name}0") for name, board in self.boards.items()}
        return {name: slice(start, start + self.boards[name].size) for name, start in starts.items()}

    @cached_property
    def ordinary_features(self) -> dict[str, Feature]:
        """Those of `features` that are not cells of a board."""
        names = list(self.features)
        cells = {name for place in self.cells.values() for name in names[place]}
        return {name: feature for name, feature in self.features.items() if name not in cells}

    @cached_property
    def all_signals(self) -> list[str]:
        """Every signal in its published order, starting with `reward`."""
        return [*dict.fromkeys(["reward", *self.signals])] + [
            f"{kind}{slot}_{name}"
            for kind, objects in self.objects.items()
            for slot in range(objects.slots)
            for name in objects.signals
        ]

    @property
    def endings(self) -> list[str]:
        """The name of each status."""
        return ["running", "cleared", self.cut, *self.failures]

    @property
    def first_failure(self) -> int:
        """The lowest status that is known to be a loss. An environment's bare `terminated` may be a win."""
        return FAILED + ("terminated" in self.failures[:1] and not self.clears)

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        """Make a running copy that works on the buffers of `exchange` (see `modrl.session`)."""
        raise NotImplementedError

    def encoder(self, features: np.ndarray) -> Encoder:
        """Return what writes an observation of the game's Gymnasium environment to `features`."""
        if self.boards:
            return Encoder(self._parts_encoder(features))
        shape = features.shape

        def encode(observation: Any) -> None:
            try:
                if (getattr(observation, "shape", None) or np.shape(observation)) == shape:
                    features[:] = observation
                    return
            except (TypeError, ValueError):
                pass
            raise InputError(f"an observation of this game is {shape[0]} numbers, not {observation!r:.200}.")

        return Encoder(encode)

    @cached_property
    def observed_parts(self) -> dict[str, np.ndarray]:
        """With boards, the entries of an observation, each as the places of its numbers in `all_features`."""
        places = np.arange(len(self.all_features))
        parts = {name: places[cells].reshape(self.boards[name].shape) for name, cells in self.cells.items()}
        others = np.delete(places, np.r_[*self.cells.values()])
        return parts | ({OTHERS: others} if len(others) else {})

    def _parts_encoder(self, features: np.ndarray) -> Callable[[Any], None]:
        shapes = {name: places.shape for name, places in self.observed_parts.items()}
        boards = [(name, features[cells].reshape(shapes[name])) for name, cells in self.cells.items()]
        others = self.observed_parts.get(OTHERS)

        def encode(observation: Any) -> None:
            with suppress(TypeError, ValueError, KeyError, IndexError):
                if all(np.shape(observation[name]) == shape for name, shape in shapes.items()):
                    for name, cells in boards:
                        cells[...] = observation[name]
                    if others is not None:
                        features[others] = observation[OTHERS]
                    return
            raise InputError(
                f"an observation of this game is a dict of arrays with the shapes {shapes}, not "
                f"{observation!r:.200}."
            )

        return encode

    def decoder(self, buttons: np.ndarray) -> Callable[[], Any]:
        """Return a function that gives `buttons` as an action of the game's Gymnasium environment."""
        if any(button.span for button in self.buttons.values()):
            return partial(buttons.view(np.float64).astype, np.float32)
        return partial(buttons.astype, np.int8 if self.binary else np.int64)

    def button_masks(self, mask: Any) -> Any:
        """Return a mask of the game's Gymnasium environment in a form that `modrl.masks.Mask` takes."""
        return mask

    def memory(self) -> dict[str, np.ndarray]:
        """Return what the game itself has learned in training, such as a wrapper's running statistics."""
        return {}

    def remember(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take back `memory()`, before any copy has started. Raise InputError if it does not fit."""

    def departures(self, traits: Mapping[str, list[float]]) -> list[str]:
        """Name what shows this to be another game than the one that had these `traits`."""
        return []

    def refuse_if_altered(self) -> None:
        """Raise InputError if the user has altered their environment in a way that play would ignore."""

    def silent_signals(self) -> list[str]:
        """Return the signals that a config rewards, and that the game has yet to show that it has."""
        return []

    def retrying(self) -> "BaseGame":
        """Return the game for training that goes back within episodes, or raise InputError."""
        if not self.replayable:
            raise InputError("learner.retries: this game's episodes cannot be replayed. Set it to 0.")
        return self

    def twin(self) -> "BaseGame":
        """Return the game for a copy of an agent. Playing either must not change the other."""
        return self

    def rehearsal(self) -> "BaseGame":
        """Return the game for sampled play, which goes as training would but leaves `memory()` as it is."""
        return self

    @cached_property
    def binary(self) -> bool:
        """Whether every button is on or off."""
        return all(button.values == 2 and not button.span for button in self.buttons.values())


@dataclass(frozen=True, kw_only=True)
class Game(BaseGame):
    """A compiled game. Its functions take records, and use their fields by name.

    - `reset(state, rng)` starts an episode, and sets every field that play changes.
    - `step(state, buttons, signals, rng)` plays one frame, adds to the signals, and returns a status.
    - `observe(state, features)` writes the features and changes nothing else.

    Objects are arrays within these records, as in `features.enemy[slot].dx`, and so are boards, as in
    `features.board[y, x, channel]`.
    """

    features: Mapping[str, Feature] = field(default_factory=dict)
    state: Any
    """The fields of the state, as anything that `numpy.dtype` accepts."""
    reset: Callable[..., None]
    step: Callable[..., int]
    observe: Callable[..., None]
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Starting values for fields of the state, such as the game's options."""
    prepare: Callable[[Record, int], None] | None = None
    """Plain Python, called with the state and the episode's number before each `reset`."""
    legal: Callable[..., None] | None = None
    """`legal(state, flags)` rules out the buttons' values that are illegal now, as in `flags.move[2] = 0`."""

    def __post_init__(self) -> None:
        _check_parts(self, features=Feature, boards=Board, objects=Objects)
        object.__setattr__(self, "features", self._with_cells())
        super().__post_init__()
        try:
            fields = np.dtype(self.state).names or ()
        except (TypeError, ValueError):
            fields = ()
        if not fields:
            raise InputError('the game\'s state must list its fields, as in [("x", "i8"), ("speed", "f8")].')
        refuse_bool_arrays(np.dtype(self.state))
        for name in self.settings:
            if name not in fields:
                raise unknown("field of the state", name, fields, "the game's settings")
        if len({button.span is None for button in self.buttons.values()}) > 1:
            raise InputError("a compiled game's buttons must be all whole or all continuous.")

    def _with_cells(self) -> Mapping[str, Feature]:
        """Return the features, and after them each board's cells as `board0`, `board1` and so on."""
        if (size := sum(board.size for board in self.boards.values())) > MAX_CELLS:
            raise InputError(
                f"the game's boards hold {size:,} numbers, which passes the limit of {MAX_CELLS:,}. Publish "
                "the cells around the player, or give the cells labels in place of channels."
            )
        # A game that `dataclasses.replace` has made has its cells already.
        features = {name: feature for name, feature in self.features.items() if not feature.shape}
        for name, board in self.boards.items():
            highest = (len(board.labels) or board.values) - 1
            cell = Feature(0, highest, whole=True, labels=board.labels, shape=board.shape)
            cells = dict.fromkeys((f"{name}{i}" for i in range(board.size)), cell)
            if taken := {name, *cells} & {*features, *self.objects, OTHERS}:
                raise InputError(f"the game's board {name} takes the name {min(taken)}. Rename one of them.")
            features |= cells
        return features if self.boards else self.features

    def start(self, exchange: Record, *, drawing: bool = False) -> Engine:
        memory = np.zeros(1, np.dtype((np.record, np.dtype(self.state, align=True))))
        state, rng = memory[0], new_record(RNG)
        for name, value in self.settings.items():
            state[name] = value
        slots = self.objects.items()
        boards = [(name, np.float32, board.shape) for name, board in self.boards.items()]
        features = _named(
            exchange.features, self.ordinary_features, {k: (o.slots, o.published) for k, o in slots}, *boards
        )
        signals = _named(
            exchange.signals, ["reward", *self.signals], {k: (o.slots, o.signals) for k, o in slots}
        )
        continuous = any(button.span for button in self.buttons.values())
        buttons = _named(
            exchange.buttons.view(np.float64) if continuous else exchange.buttons, self.buttons, {}
        )
        legal = None
        if self.legal:
            layout = record(*((name, "u1", (b.values,)) for name, b in self.buttons.items()))
            if continuous or layout.itemsize > len(exchange.mask):
                raise InputError(
                    f"the game's `legal` is for whole buttons, of up to {len(exchange.mask):,} values in all."
                )
            legal = Bound(self.legal, state, np.frombuffer(exchange.mask, layout, count=1)[0])
        return Engine(
            state=memory,
            legal=legal,
            reset=Bound(self.reset, state, rng),
            step=Bound(self.step, state, buttons, signals, rng, returns=True),
            observe=Bound(self.observe, state, features),
            prepare=self.prepare,
        )


def random_presses(game: BaseGame, steps: int) -> np.ndarray:
    """Return a row of random values for a session's buttons, for each of `steps` steps."""
    random = np.random.default_rng(0)
    return np.column_stack(
        [
            random.uniform(max(button.span[0], -1e6), min(button.span[1], 1e6), steps).view(np.int64)
            if button.span
            else random.integers(button.values, size=steps)
            for button in game.buttons.values()
        ]
    )


def _check_parts(owner: object, **kinds: type) -> None:
    """Check that each named attribute is a list of names, or a dict from names to things of its kind."""
    for name, kind in kinds.items():
        given = getattr(owner, name)
        container, form = (Mapping, f'{{"name": modrl.{kind.__name__}(...)}}')
        if kind is str:
            container, form = list | tuple, '["name"]'  # type: ignore[assignment]
        items = given.values() if isinstance(given, Mapping) else given
        if not (isinstance(given, container) and all(isinstance(item, kind) for item in items)):
            raise InputError(f"the game's {name} must be written as {form}, not {given!r:.80}.")


def _named(numbers: np.ndarray, names: Any, groups: Mapping[str, tuple[int, Any]], *arrays: Any) -> Record:
    """View the start of `numbers` as a record: `names`, `arrays`, then an array of records for each group."""

    def layout(fields: Any, *more: Any) -> np.dtype:
        plain = [(name, numbers.dtype) for name in dict.fromkeys(fields)]
        return record(*plain, *more)

    nested = [(kind, layout(fields), (slots,)) for kind, (slots, fields) in groups.items() if fields]
    return np.frombuffer(numbers, layout(names, *arrays, *nested), count=1)[0]


@dataclass(frozen=True)
class GameFactory:
    """A function that builds a game from a config's `[options]`."""

    build: Callable[..., BaseGame]

    def __call__(self, **options: Any) -> BaseGame:
        return self.build(**options)


def game_factory(build: Callable[..., BaseGame]) -> GameFactory:
    """Mark a function as one that a config may name. No other function is ever called from a config."""
    return GameFactory(build)

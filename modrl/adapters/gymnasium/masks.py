"""An environment's masks: `info["action_mask"]`, and the method `action_masks()` of any of its layers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from modrl.adapters.gymnasium.layers import layers
from modrl.adapters.gymnasium.spaces import Actions
from modrl.compiled import Record
from modrl.errors import GameError, InputError
from modrl.masks import KEY, NO_MASK, Mask, keep_legal
from modrl.rng import reseed
from modrl.session import new_exchanges

_METHOD, _ENTRY = "action_masks", f'info["{KEY}"]'
_MAX_MET = 256
_DRAWS = 16
"""A probe draws this many actions before it mends one, which is slow outside compiled code."""


def by_button(space: Any, mask: Any) -> Any:
    """Turn a mask of the kind that `space.sample` takes into a tuple with each button's. Others stay."""
    if type(mask) is np.ndarray and type(space) is not spaces.MultiBinary:
        return mask
    try:
        return (
            mask if isinstance(space, spaces.Discrete) or _is_whole(space, mask) else (*_parts(space, mask),)
        )
    except (LookupError, TypeError, ValueError):
        return mask


def _is_whole(space: Any, mask: Any) -> bool:
    """Return whether a mask is plain lists, which `Mask` tells apart by their shape."""
    return type(mask) is list and not isinstance(space, spaces.MultiBinary) and _is_flat(space)


def _is_flat(space: Any) -> bool:
    if isinstance(space, spaces.Tuple):
        return all(isinstance(inner, spaces.Discrete) for inner in space.spaces)
    return isinstance(space, spaces.MultiDiscrete) and len(space.shape) == 1


def _parts(space: Any, mask: Any) -> Iterator[Any]:
    if isinstance(space, spaces.Dict):
        if mask is not None and not (isinstance(mask, Mapping) and mask.keys() <= space.spaces.keys()):
            raise TypeError
        for key, inner in space.spaces.items():
            yield from _parts(inner, None if mask is None else mask.get(key))
    elif isinstance(space, spaces.Tuple):
        for inner, part in zip(space.spaces, [None] * len(space) if mask is None else mask, strict=True):
            yield from _parts(inner, part)
    elif mask is None:
        yield from [None] * int(np.prod(space.shape))
    elif isinstance(space, spaces.MultiBinary):
        if (flags := np.asarray(mask)).shape != space.shape:
            raise ValueError
        # Gymnasium's 0 and 1 hold a button at that value, and 2 frees it. True lets it be pressed.
        codes = (2 * flags if flags.dtype == bool else flags).ravel().tolist()
        yield from ({0: (1, 0), 1: (0, 1), 2: (1, 1)}[code] for code in codes)
    else:
        yield from _rows(mask, space.shape)


def _rows(mask: Any, shape: tuple[int, ...]) -> Iterator[Any]:
    if not np.ndim(mask[0]) and not shape:
        yield mask
    elif shape and len(mask) == shape[0]:
        for part in mask:
            yield from _rows(part, shape[1:])
    else:
        raise ValueError


class MaskReader:
    """Writes an environment's masks into an exchange. With both a method and an entry, it obeys both."""

    def __init__(self, env: Any, actions: Actions, exchange: Record, *, obeyed: bool = True) -> None:
        self._space, self._exchange, self._obeyed = actions.space, exchange, obeyed
        self.mask = Mask(exchange, actions.buttons)
        methods = (getattr(layer, _METHOD, None) for layer in layers(env))
        self._method: Callable[[], Any] | None = next(filter(callable, methods), None) if obeyed else None
        self._met: dict[Any, tuple[int, Any, bytes]] = {}
        """What to write where for arrays met before, as reading takes a fifth of a quick game's step."""
        self.watching = self._method is not None
        """Until this is true, `read` has nothing to do for an `info` without a mask."""

    def read(self, info: Any, steps: int | None = None, over: bool = False, cut: bool = False) -> None:
        """Take the mask after a step, or with `steps=0` after a reset. A last step may leave no action."""
        mask, given = self.mask, info.get(KEY) if info else None
        key = (given.tobytes(), given.shape, given.dtype) if type(given) is np.ndarray else None
        if not over and (met := self._met.get(key)):
            mask.form[0], place, place[:] = met
            return
        mask.form[0], possible, method, source = NO_MASK, True, self._method, _ENTRY
        if over or not self._obeyed:
            return
        try:
            if given is not None:
                self.watching, possible = True, mask.write(by_button(self._space, given))
                if key and possible and not (method or given.dtype.hasobject) and len(self._met) < _MAX_MET:
                    form, flags = mask.held
                    self._met[key] = form, memoryview(self._exchange.mask)[: len(flags)], flags
        except InputError as error:
            raise self._fault(source, steps, str(error)) from None
        if method and (possible or cut) and (given := method()) is not None:
            source, write = f"{_METHOD}()", mask.narrow if mask.form[0] else mask.write
            try:
                possible = write(by_button(self._space, given))
            except InputError as error:
                raise self._fault(source, steps, str(error)) from None
        if not (possible or cut or self._steps(steps) == self._exchange.max_steps):
            raise self._fault(source, steps, "has no legal action. Leave one legal, or end the episode.")

    def _steps(self, steps: int | None) -> int:
        return int(self._exchange.length) + 1 if steps is None else steps

    def _fault(self, source: str, steps: int | None, fault: str) -> GameError:
        moment = f"step {self._steps(steps):,}" if self._steps(steps) else "reset, at step 0"
        return GameError(
            f"after {moment} of an episode, {source} {fault} To ignore masks, set learner.masks = false."
        )


class Probe:
    """Keeps to legal actions the short trials that play an environment with no session."""

    def __init__(self, env: Any, *, obeyed: bool = True) -> None:
        actions, self._exchange = Actions(env.action_space), new_exchanges(1)[0]
        self._exchange.max_steps = -1
        self._reader = MaskReader(env, actions, self._exchange, obeyed=obeyed)
        self._buttons = self._exchange.buttons[: len(actions.buttons)]
        self._action, self._sizes = (
            actions.reader(self._buttons),
            self._exchange.sizes[: len(actions.buttons)],
        )
        self._random = np.random.default_rng(0)
        reseed(self._exchange.player_rng, 0, 0, 0)

    def action(self, info: Any, steps: int, buttons: Any = 0) -> Any:
        """Return the action for these buttons, kept legal, after so many steps that ended with `info`."""
        self._reader.read(info, steps)
        self._buttons[:] = buttons
        if self._exchange.masked:
            keep_legal(self._exchange, True)
        return self._action()

    def or_legal(self, action: Any, info: Any, steps: int) -> Any:
        """Return a random action as it is, or a random legal one in its place if there is a mask."""
        self._reader.read(info, steps)
        if not self._exchange.masked:
            return action
        draws = self._random.integers(self._sizes, size=(_DRAWS, len(self._sizes))).tolist()
        if legal := next(filter(self._reader.mask.allows, draws), None):
            self._buttons[:] = legal
            return self._action()
        return self.action(info, steps, draws[0])

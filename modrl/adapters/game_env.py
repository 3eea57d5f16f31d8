"""Any compiled game as a Gymnasium environment."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from modrl.errors import InputError, RunError, unknown
from modrl.game import CUT, RUNNING, BaseGame
from modrl.masks import KEY
from modrl.session import SCORE, Session, episode_of

_RENDER_MODES = ["rgb_array", "human"]
_LARGEST = np.finfo(np.float32).max
_MAX_REMEMBERED = 4096
_WINDOW_HEIGHT = 512


class GameEnv(gymnasium.Env):
    """An environment whose observation is the game's features, and whose action is its buttons.

    `reset(seed=s)` starts episode 0 of the seed `s`, as `modrl eval` does, and each `reset()` after it
    the next episode. A seed from a result's log starts that very episode. `info["signals"]` holds the
    step's signals by name, and `info["action_mask"]` the flags of a game that has `legal`.

    With boards, the observation is a dict of them, and its entry `features` has any other features.
    """

    metadata: dict[str, Any] = {"render_modes": _RENDER_MODES}  # noqa: RUF012
    rebuilt: tuple[str, ...] = ("session", "_buttons", "_checked", "_clock", "_observe")
    """The attributes that a copy or a pickle leaves out, and that `__setstate__` makes anew."""

    def __init__(self, game: BaseGame, render_mode: str | None = None) -> None:
        modes = _RENDER_MODES if game.view else []
        if render_mode is not None and render_mode not in modes:
            raise unknown("render_mode", render_mode, modes)
        self.game, self.render_mode = game, render_mode
        self.metadata = {"render_modes": modes}
        if game.view:
            self.metadata["render_fps"] = game.view.fps / game.frame_skip
        bounds = [(feature.low, feature.high) for feature in game.all_features.values()]
        low, high = np.clip(bounds, -_LARGEST, _LARGEST).astype(np.float32).T
        self.observation_space, self.action_space = spaces.Box(low, high), _action_space(game)
        self.session = Session(game, stream=SCORE)
        self._observe: Callable[[], Any] = self.session.features.copy
        if game.boards:
            self._publish_boards(low, high)
        self._buttons = self.session.buttons.data.cast("B")
        self._no_signals = dict.fromkeys(game.all_signals, 0.0)
        self._checked: dict[tuple[Any, ...], bytes] = {}
        self._seeded = False
        self._clock: Any = None

    def _publish_boards(self, low: np.ndarray, high: np.ndarray) -> None:
        game, features = self.game, self.session.features
        parts, readers = dict[str, gymnasium.Space](), dict[str, Callable[[], np.ndarray]]()
        for name, places in game.observed_parts.items():
            dtype: Any = np.min_scalar_type(int(high[places].max())) if name in game.boards else np.float32
            parts[name] = spaces.Box(low[places].astype(dtype), high[places].astype(dtype), dtype=dtype)
            readers[name] = partial(features.take, places)
            if name in game.boards:
                readers[name] = partial(features[game.cells[name]].reshape(places.shape).astype, dtype)
        self.observation_space = spaces.Dict(list(parts.items()))
        self._observe = lambda: {name: read() for name, read in readers.items()}
        self.metadata["boards"] = {name: board.described() for name, board in game.boards.items()}

    def describe(self) -> dict[str, Any]:
        """Return a new `info` for the present moment. A subclass may fill it from `session.state`."""
        return {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        start = None if seed is None else episode_of(seed)
        super().reset(seed=seed if seed is None else int(seed))
        session = self.session
        if seed is None and self._seeded:
            session.begin()
        else:
            session.exchange.seed, episode = start or (self.np_random.integers(2**63), 0)
            self._seeded = True
            session.begin(episode)
        if self.render_mode == "human":
            self.render()
        return self._observe(), self._info(self._no_signals.copy())

    def _info(self, signals: dict[str, float]) -> dict[str, Any]:
        info, session = self.describe(), self.session
        info["signals"] = signals
        if session.engine.legal:
            info[KEY] = session.exchange.mask[: sum(session.mask.sizes)].astype(np.int8)
        return info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        session = self.session
        try:
            self._buttons[:] = self._checked[tuple(action.tolist() if type(action) is np.ndarray else action)]
        except (KeyError, TypeError):
            self._buttons[:] = self._check(action)
        status = session.step()
        signals = session.signals.tolist()
        info = self._info(dict(zip(self._no_signals, signals)))  # noqa: B905
        if self.render_mode == "human":
            self.render()
        return self._observe(), signals[0], status not in (RUNNING, CUT), status == CUT, info

    def _check(self, action: Any) -> bytes:
        """Return an action as the bytes of the buttons, and remember it. Continuous ones are clipped."""
        space = self.action_space
        try:
            values = (
                np.asarray(action).astype(np.float64, casting="same_kind").reshape(len(self.game.buttons))
            )
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if isinstance(space, spaces.Box):
            if not np.isnan(values).any():
                return values.clip(space.low, space.high).tobytes()
        elif np.all((values >= 0) & (values < getattr(space, "nvec", 2)) & (values == values.round())):
            presses = values.astype(np.int64).tobytes()
            if len(self._checked) < _MAX_REMEMBERED:
                self._checked[tuple(values.tolist())] = presses
            return presses
        names = ", ".join(self.game.buttons)
        raise InputError(f"the action {action!r} is not in {space}. Give a value for each of: {names}.")

    def render(self) -> Any:
        view = self.game.view
        if view is None or self.render_mode is None:
            return None
        if not self._seeded:
            raise RunError("there is nothing to draw yet. Call reset first.")
        import pygame

        picture = pygame.Surface(view.size)
        view.draw(picture, self.session.state)
        if self.render_mode == "rgb_array":
            return pygame.surfarray.array3d(picture).swapaxes(0, 1).copy()
        picture = pygame.transform.scale_by(picture, max(_WINDOW_HEIGHT // view.size[1], 1))
        screen = (self._clock and pygame.display.get_surface()) or pygame.display.set_mode(picture.get_size())
        self._clock = self._clock or pygame.time.Clock()
        screen.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._clock:
            import pygame

            pygame.display.quit()
            self._clock = None
        self.session.close()

    def __getstate__(self) -> dict[str, Any]:
        """A session holds addresses, so a copy starts its own and replays the episode so far."""
        moment = int(self.session.exchange.seed), self.session.bookmark()
        return {name: value for name, value in vars(self).items() if name not in self.rebuilt} | {
            "moment": moment
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        GameEnv.__init__(self, saved["game"], saved["render_mode"])
        self.session.exchange.seed, bookmark = saved.pop("moment")
        self.session.resume(bookmark)
        vars(self).update(saved)


def _action_space(game: BaseGame) -> gymnasium.Space:
    buttons = game.buttons.values()
    if spans := [button.span for button in buttons if button.span]:
        return spaces.Box(*np.array(spans, np.float32).T)
    if game.binary:
        return spaces.MultiBinary(len(buttons))
    return spaces.MultiDiscrete([button.values for button in buttons])

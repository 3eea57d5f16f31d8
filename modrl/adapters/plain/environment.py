"""The environment that plays a plain game's functions. It follows Gymnasium's conventions, and no others."""

import random
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import gymnasium
import numpy as np

from modrl.adapters.plain import symbols
from modrl.adapters.plain.controls import Controls
from modrl.adapters.plain.inferring import Shape
from modrl.errors import GameError, unknown
from modrl.rng import GlobalGenerators

SAMPLED_STEPS = 1000, 20_000
"""Random play lasts the first of these, and up to the second while a list of objects has stayed empty."""
_SAMPLING_SECONDS = 3.0
_REWARDS = ("reward", "score")


@dataclass(frozen=True)
class Sampled:
    """What random play has shown of a game."""

    space: gymnasium.Space
    signals: list[str]
    symbolic: dict[Any, bool]
    """The entries that are boards of symbols, and whether each has characters."""
    lone: bool
    """Whether `observe` returns a board in place of a dict."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The arguments of `plain_game`, checked."""

    start: Callable[..., Any]
    step: Callable[[Any, Any], Any]
    observe: Callable[[Any], Any]
    controls: Controls
    score: Callable[[Any], Any] | None
    won: Callable[[Any], Any] | None
    lost: Callable[[Any], Any] | None
    legal: Callable[[Any], Any] | None
    draw: Callable[..., Any] | None
    size: tuple[int, int] | None
    frame_skip: int
    max_frames: int | None
    examples: Mapping[str, Mapping[str, Any]]
    sampled: dict[str, Sampled] = field(default_factory=dict)
    """For each set of options that has been played."""


class PlainEnv(gymnasium.Env):
    """Each of its subclasses, which `plain_game` makes, plays one game. `game` is the user's own object."""

    rules: ClassVar[Rules]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        rules = self.rules
        self.render_mode, self.options, self.game = render_mode, options, None
        self.action_space = rules.controls.space()
        self._last_frame = rules.max_frames or sys.maxsize
        if rules.max_frames:
            self.max_steps = -(-rules.max_frames // rules.frame_skip)
        if pygame := sys.modules.get("pygame"):
            pygame.font.init()  # A game's own main program would have.
        if (key := repr(options)) not in rules.sampled:
            with GlobalGenerators(0):
                rules.sampled[key] = self._sample()
        sampled = rules.sampled[key]
        self.observation_space = sampled.space
        self._observe = symbols.numeric_observer(rules.observe, sampled.symbolic, lone=sampled.lone)
        boards = {
            str(name): {"labels": symbols.LABELS * written} for name, written in sampled.symbolic.items()
        }
        self.metadata = self.metadata | {"signals": sampled.signals} | ({"boards": boards} if boards else {})

    def _sample(self) -> Sampled:
        """Play at random, to see what the observations hold and which signals there are."""
        rules, shape, chance = self.rules, Shape("observe(game)"), np.random.default_rng(0)
        deadline, over = time.monotonic() + _SAMPLING_SECONDS, True
        signals = dict.fromkeys(["won"] * bool(rules.won) + ["lost"] * bool(rules.lost))
        self._observe, symbolic = rules.observe, dict[Any, bool]()
        for step in range(SAMPLED_STEPS[1]):
            if over:
                (observation, info), over = self.reset(seed=step), False
            else:
                action = rules.controls.any_of(info.get("action_mask"), chance)
                observation, _, terminated, truncated, info = self.step(action)
                signals, over = signals | self._totals | info.get("signals", {}), terminated or truncated
            lone, observation = not isinstance(observation, Mapping), dict(symbols.as_dict(observation))
            for key, value in observation.items():
                if key in symbolic or symbols.is_symbolic(value):
                    observation[key] = symbols.as_numbers(value, key)
                    symbolic[key] = symbolic.get(key) or symbols.has_characters(value)
            shape.see(observation, step)
            for kind, example in rules.examples.items() if step == 0 else ():
                if not shape.entries or kind not in shape.entries:
                    raise unknown("list", kind, observation, "examples")
                shape.entries[kind].see([example], step)
            if step and (time.monotonic() > deadline or (step >= SAMPLED_STEPS[0] and not shape.unseen())):
                break
        for kind in shape.unseen():
            raise GameError(
                f"the list {kind!r} stayed empty in random play, so its entries are unknown. Give plain_game "
                f'one such object, as in examples={{{kind!r}: {{"dx": 0.0, "dy": 0.0}}}}.'
            )
        self.game = None
        return Sampled(shape.space(symbolic), [name for name in signals if name != "reward"], symbolic, lone)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        number = int(self.np_random.integers(2**32))
        random.seed(number)
        np.random.seed(number)
        self.game, self._frames = self.rules.start(**self.options), 0
        if self.game is None:
            raise GameError("start returned None. Return the object that holds one episode's state.")
        self._keep_score(self.rules.score(self.game) if self.rules.score else {})
        return self._observe(self.game), self.info_of(self.game)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        rules, game = self.rules, self.game
        advance, has_won, has_lost = rules.step, rules.won, rules.lost
        pressed, frames, last = rules.controls.pressed(action), self._frames, self._frames + rules.frame_skip
        if cut := last >= self._last_frame:
            last = self._last_frame
        won = lost = False
        while frames < last:
            advance(game, pressed)
            if (has_won and (won := has_won(game))) or (has_lost and (lost := has_lost(game))):
                break
            frames += 1
        self._frames = last
        score = rules.score(game) if rules.score else self._score
        if won or lost or cut or score != self._score:
            return self._eventful(score, bool(won), lost, cut)
        return self._observe(game), 0.0, False, False, self.info_of(game) if rules.legal else {}

    def _eventful(self, score: Any, won: bool, lost: Any, cut: bool) -> tuple[Any, float, bool, bool, Any]:
        """Finish a step in which the score has changed, or the episode has ended."""
        before, over = self._totals, bool(won or lost)
        totals = self._keep_score(score)
        signals = self._changes(before, totals)
        reward = signals.pop("reward", None) if "reward" in totals else signals.get("score")
        info = {"signals": signals} | ({} if over else self.info_of(self.game))
        if over or cut:
            self._report_ending(info, won, lost)
            if totals.keys().isdisjoint(_REWARDS):
                reward = won - bool(lost)
        return self._observe(self.game), reward or 0.0, over, cut and not over, info

    def _keep_score(self, score: Any) -> dict[str, Any]:
        self._score = dict(score) if isinstance(score, dict) else score
        self._totals = self._score if isinstance(score, dict) else {"score": score}
        return self._totals

    def _changes(self, before: dict[str, Any], totals: dict[str, Any]) -> dict[str, float]:
        changes = {}
        for name, total in (before | totals).items():
            try:
                changes[name] = float(total + 0) - float(before.get(name, 0))
            except (TypeError, ValueError):
                step = -(-self._frames // self.rules.frame_skip)
                raise GameError(
                    f"score gave {name} as {total!r:.80} at step {step}, after {before.get(name)!r:.80}. "
                    "Return a number, or a dict of numbers."
                ) from None
        return changes

    def _report_ending(self, info: dict[str, Any], won: bool, lost: Any) -> None:
        if self.rules.won:
            info["is_success"] = won
        if won or lost:
            info["signals"]["won" if won else "lost"] = 1.0
        if lost:
            info["failure"] = cause = lost if isinstance(lost, str) else "lost"
            info["signals"].setdefault(cause, 1.0)

    def render(self) -> np.ndarray | None:
        import pygame

        draw, size = self.rules.draw, self.rules.size
        if not (draw and self.render_mode):
            return None
        pygame.font.init()
        surface = size and pygame.Surface(size)
        draw(self.game, surface) if surface else draw(self.game)
        if not (surface := surface or pygame.display.get_surface()):
            raise GameError("draw takes no surface, and the game has no display. Write draw(game, surface).")
        width, height = surface.get_size()
        return np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8).reshape(height, width, 3)

    @classmethod
    def info_of(cls, game: Any) -> dict[str, Any]:
        """Return the `info` that `agent.act` takes in a game's present state."""
        return {"action_mask": cls.rules.controls.mask(cls.rules.legal(game))} if cls.rules.legal else {}

    @classmethod
    def decide(cls, agent: Any, game: Any) -> Any:
        """Return what an agent presses in a game that the user's own program runs, ready for `step`."""
        observation = symbols.numeric(cls.rules.observe(game))
        return cls.rules.controls.pressed(agent.act(observation, cls.info_of(game)))

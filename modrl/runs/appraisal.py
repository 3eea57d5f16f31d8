"""A quick look at whether training has worked: the greedy agent against random play."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from modrl.agent import Agent
from modrl.compiled import kernel, short_loops
from modrl.compiled.links import call_python
from modrl.game import CLEARED, BaseGame, Game
from modrl.interrupts import Pace
from modrl.rng import below, uniform
from modrl.runs.intervals import student
from modrl.runs.scoring import aside
from modrl.session import TUNE, Session, advance, begin

MOST_EPISODES = 200
STEP_SHARE = 0.02
"""Each side starts no episode after this share of the steps that training took."""
LEAST_STEPS = {"compiled": 10_000, "python": 500}
SECONDS = 2.0
"""Each side stops after this long, whatever it has played, unless the caller allows more."""

Play = Callable[[Session, int, int], None]


@dataclass(frozen=True)
class Appraisal:
    """Means over tuning episodes, which neither training nor `evaluate` plays."""

    episodes: int
    return_mean: float
    clear_rate: float | None
    random_return_mean: float
    random_clear_rate: float | None
    beats_random: bool
    """Whether the return or the clear rate is above random play's, beyond the noise of these episodes."""


def appraise(agent: Agent, seconds: float = SECONDS) -> Appraisal | None:
    """Play a few episodes greedily, and a few at random. Return None if none ends in time."""
    game = agent.game
    budget = max(STEP_SHARE * agent.steps, LEAST_STEPS["compiled" if isinstance(game, Game) else "python"])
    greedy = _sample(agent.play, game, budget, seconds)
    chance = (
        _sample(partial(_at_random, _button_ranges(game)), game, budget, seconds) if len(greedy) else greedy
    )
    if not len(chance):
        return None
    wins = [(log["status"] == CLEARED).astype(float) for log in (greedy, chance)]
    return Appraisal(
        episodes=len(greedy),
        return_mean=float(greedy["reward"].mean()),
        clear_rate=float(wins[0].mean()) if game.clears else None,
        random_return_mean=float(chance["reward"].mean()),
        random_clear_rate=float(wins[1].mean()) if game.clears else None,
        beats_random=is_above(greedy["reward"], chance["reward"]) or is_above(*wins),
    )


def is_above(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Return whether one mean is above another beyond the 95% interval of Welch's test."""
    gap = ours.mean() - theirs.mean()
    shares = [(side.var(ddof=1) / len(side), len(side) - 1) for side in (ours, theirs) if len(side) > 1]
    if not (variance := sum(share for share, _ in shares)):
        return bool(shares and gap > 1e-9 * abs(theirs.mean()))
    freedom = variance**2 / sum(share**2 / count for share, count in shares)
    return bool(gap > student(max(1, math.floor(freedom + 1e-9))) * math.sqrt(variance))


def _sample(play: Play, game: BaseGame, budget: float, seconds: float) -> np.ndarray:
    """Return the episodes that `play` finishes. One that has begun is finished too, if time allows."""
    until = MOST_EPISODES
    with aside(game, TUNE), Session(game, 0, TUNE) as session:
        exchange, pace = session.exchange, Pace()
        play(session, 1, until)  # Compiles.
        deadline = time.monotonic() + seconds
        while exchange.finished < until and time.monotonic() < deadline:
            played = int(exchange.history["length"].sum() + exchange.length * exchange.playing)
            if played >= budget:
                until = min(until, int(exchange.finished + exchange.playing))
            with pace.slice(math.ceil(budget - played) if played < budget else 10**9) as steps:
                play(session, steps, until)
        return exchange.history[: exchange.finished].copy()


def _button_ranges(game: BaseGame) -> np.ndarray:
    """Return each button's number of values, or 0 and its span. A span with an open end is 2 wide."""
    rows = []
    for button in game.buttons.values():
        low, high = button.span or (0, 0)
        low = low if math.isfinite(low) else high - 2 if math.isfinite(high) else -1
        rows.append((0 if button.span else button.values, low, high if math.isfinite(high) else low + 2))
    return np.array(rows, np.float64)


def _at_random(ranges: np.ndarray, session: Session, steps: int, until_episode: int) -> None:
    _play_at_random(session.exchanges, ranges, session.buttons.view(np.float64), steps, until_episode)


@kernel
def _play_at_random(
    exchanges: np.ndarray, ranges: np.ndarray, levels: np.ndarray, steps: int, until_episode: int
) -> None:
    short_loops()
    exchange = exchanges[0]
    for _ in range(steps):
        if not exchange.playing:
            if exchange.episode >= until_episode:
                return
            begin(exchange)
        for i in range(exchange.button_count):
            if ranges[i, 0]:
                exchange.buttons[i] = below(exchange.player_rng, int(ranges[i, 0]))
            else:
                levels[i] = ranges[i, 1] + uniform(exchange.player_rng) * (ranges[i, 2] - ranges[i, 1])
        if exchange.masked:
            call_python(exchange.redraw)
        advance(exchange, exchange.frame_skip, True)

"""The usual faults of a game, whatever learns it."""

import copy
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from modrl.adapters.gymnasium.derived import Step
from modrl.adapters.gymnasium.game import GymnasiumGame
from modrl.adapters.gymnasium.masks import Probe
from modrl.checks.findings import Finding
from modrl.checks.sample import SECONDS, Sample
from modrl.errors import GameError
from modrl.game import RUNNING, BaseGame, Game, random_presses
from modrl.modules.sampling import within
from modrl.session import TUNE, Session

_EPISODES, _STEPS = 12, 200


def fault(game: BaseGame, error: GameError) -> Finding:
    """Report what stopped play."""
    for name in game.all_features:
        if f"the feature {name} is NaN" in str(error):
            return Finding("error", "range", f"The feature {name} was NaN. Give it a number in every step.")
    return Finding("error", "game", f"Play stopped: {error}")


def _episode(
    session: Session, number: int, presses: np.ndarray, clock: Iterator[int]
) -> tuple[list[bytes], Any]:
    """Play some of an episode, while `clock` lasts. Return what each step published, and the first state."""
    session.begin(number)
    first, seen = session.engine.state.copy(), [session.features.tobytes()]
    for session.buttons[:], _ in zip(presses, clock, strict=False):
        session.keep_legal(at_random=True)
        status = session.step()
        seen.append(session.features.tobytes() + session.signals.tobytes())
        if status != RUNNING:
            break
    return seen, first


def seeding(game: BaseGame) -> Iterator[Finding]:
    """Play the same episodes in two copies of the game, in opposite orders."""
    presses, clock, plays = random_presses(game, _STEPS), within(_EPISODES * _STEPS, SECONDS), []
    with Session(game, 0, TUNE) as session:
        for number in range(_EPISODES):
            plays.append(_episode(session, number, presses, clock))
            if len(plays[-1][0]) == 1:
                break
    differing, start_alike = [], True
    with Session(game, 0, TUNE) as session:
        for number, (seen, first) in reversed(list(enumerate(plays))):
            again, other = _episode(session, number, presses, iter(range(len(seen) - 1)))
            differing += [(first, other)] * (again != seen)
            start_alike &= again[0] == seen[0]
    if not differing:
        return
    fix = (
        "In an environment, call super().reset(seed=seed) in reset, and take all chance from self.np_random. "
        "In a plain game, take it from random or np.random, or seed your own generator from them."
    )
    if isinstance(game, Game):
        names = differing[0][0].dtype.names or ()
        fields = [n for n in names if any(a[n].tobytes() != b[n].tobytes() for a, b in differing)]
        fix = "Take all chance from rng, as in modrl.below(rng, 6), and none from random or np.random."
        if fields:
            fix = f"After reset, these fields differ: {', '.join(fields)}. Set each in reset. {fix}"
    if isinstance(game, GymnasiumGame) and (carried := game.interface.carried):
        left = ", ".join(".".join(map(str, place)) for place in carried[:5])
        kept = f"After reset, these attributes are as the last episode left them: {left}."
        if start_alike and 2 * len(differing) <= len(plays):  # Such as a sticky action.
            yield Finding(
                "warning", "seeding", f"Some episodes depend on the one before. {kept} Set them in reset."
            )
            return
        fix = f"{kept} {fix}"
    yield Finding("error", "seeding", f"The same seed and buttons gave two different episodes. {fix}")


def derived_features(game: BaseGame) -> Iterator[Finding]:
    if not (isinstance(game, GymnasiumGame) and (derived := game.derived)):
        return
    env, over, observation, names = game.source.take(), True, None, set()
    presses, steps = random_presses(game, _STEPS), 0
    try:
        probe = Probe(env, obeyed=game.interface.masks)
        for seed in within(_STEPS, SECONDS):
            if over:
                (observation, info), steps = env.reset(seed=seed), 0
                derived(observation)
            previous, action = copy.deepcopy(observation), probe.action(info, steps, presses[seed])
            observation, reward, terminated, truncated, info = env.step(action)
            told = dict(derived(observation, Step(previous, action, reward, terminated, info)))
            alone = derived(observation)
            names |= {name for name in derived.features if told.get(name) != alone.get(name)}
            over, steps = terminated or truncated, steps + 1
    finally:
        game.source.release(env)
    for name in sorted(names):
        advice = "agent.act is given only the observation. Put the rest into it, with a Gymnasium wrapper."
        yield Finding("error", "derive", f"The derived feature {name} depends on `step`, but {advice}")


def never_legal(sample: Sample) -> Iterator[Finding]:
    """Find the buttons' values that a mask ruled out in every step."""
    if sample.masked < len(sample.steps):
        return
    for (name, button), legal in zip(sample.game.buttons.items(), sample.legal, strict=False):
        values = [
            button.labels[value] if value < len(button.labels) else str(value + button.start)
            for value in np.flatnonzero(~legal).tolist()
        ]
        if values:
            message = (
                f"The mask never let the button {name} be {textwrap.shorten(', '.join(values), 80)}. Unless "
                "that is only rare, check that the mask has 1 for a legal action and 0 for an illegal one."
            )
            yield Finding("warning", "mask", message)


def strays(features: list[dict[str, Any]]) -> Iterator[Finding]:
    for feature in features:
        if feature["observed"]:
            name, (least, most), low, high = (feature[key] for key in ("name", "observed", "low", "high"))
            if least < np.float32(low) or most > np.float32(high):
                message = (
                    f"The feature {name} ran from {least:g} to {most:g}, outside its declared {low:g} to "
                    f"{high:g}. Widen its bounds. In a table, such values count as the nearest bin."
                )
                yield Finding("warning", "range", message)


def faulty_signals(signals: list[dict[str, Any]], earners: dict[str, list[str]]) -> Iterator[Finding]:
    """Find the signals that never fired or were not finite. `earners` names the modules that earn each."""
    advice = "Check that the game gives it. If it is only rare, reward something on the way to it too."
    unearned = []
    for signal in signals:
        name, users = signal["name"], earners.get(signal["name"])
        if signal["fired"] and not np.isfinite(signal["observed"]).all():
            message = f"The signal {name} was NaN or infinite. Add only numbers to it."
            yield Finding("error" if users else "warning", "signal", message)
        elif not signal["fired"] and users:
            message = f"The signal {name} never fired, so it teaches {' and '.join(users)} nothing. {advice}"
            yield Finding("warning", "signal", message)
        elif not signal["fired"]:
            unearned.append(name)
    if unearned:
        advice = "If they are not just rare, see that the game gives them."
        yield Finding("warning", "signal", f"These signals never fired: {', '.join(unearned)}. {advice}")

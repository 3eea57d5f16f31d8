"""A game that random play hardly enters: each rung has one right button, and the other ends it."""

import math

import modrl


def _reset(state, rng):
    state.rung = 0


def _step(state, buttons, signals, rng):
    if buttons.hand != (state.rung * state.rung // 3) % 2:
        return modrl.FAILED
    state.rung += 1
    signals.reward += 1
    signals.grip += math.nan if state.rung == state.slippery else 1.0
    return modrl.CLEARED if state.rung == 25 else modrl.RUNNING


def _observe(state, features):
    features.height = math.nan if state.rung == state.foggy else state.rung * state.spacing


def _observe_more(state, features):
    _observe(state, features)
    features.wind = 3 - state.rung % 3


@modrl.game_factory
def game(low=0.0, high=math.inf, whole=True, spacing=1.0, slippery=-1, foggy=-1, grown=False):
    """`grown` puts a new feature and a new signal before the others."""
    more = {"wind": modrl.Feature(0, 3, whole=True)} if grown else {}
    return modrl.Game(
        features=more | {"height": modrl.Feature(low, high, whole=whole)},
        signals=["gust"] * grown + ["grip"],
        buttons={"hand": modrl.Button()},
        state=[("rung", "i8"), ("spacing", "f8"), ("slippery", "i8"), ("foggy", "i8")],
        settings={"spacing": spacing, "slippery": slippery, "foggy": foggy},
        reset=_reset,
        step=_step,
        observe=_observe_more if grown else _observe,
        clears=True,
    )

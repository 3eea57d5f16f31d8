"""The rules, and their constants. They read a game's spaces and its seeded play, never a name or a clock."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from modrl.choosing.given import BOARD, NETWORK, TABLE, state_of
from modrl.choosing.states import Census
from modrl.config.reading import USUAL_STEPS
from modrl.game import MAX_FEATURES, BaseGame, Feature, Game
from modrl.modules.ballot import MAX_ACTIONS, MAX_GATED_BUTTONS
from modrl.modules.values.boards.layers import fits, usual_boards
from modrl.modules.values.boards.rows import MAX_EXTRAS
from modrl.modules.values.tables.binning import bounded
from modrl.modules.values.tables.shapes import MAX_STATES

MODEST_STATES = 20_000
"""A table learns this many states in its default steps."""
FEW_MET = 100
"""If play meets no more states than this, the features depend on one another, as those of a one-hot do."""

MOST_CONTINUOUS = 2
"""Continuous buttons that are still split into levels."""
MOST_COMBINATIONS = 100
"""Of several buttons, for a network's Q-values. PPO has an output for each value of each button instead."""
NETWORK_LEVELS = 5

PPO_STEPS = 1_000_000
NETWORK_STEPS = 300_000
OBJECT_STEPS = 650_000
BOARD_STEPS = {"compiled": 10_000_000, "python": 3_000_000}
QUIET_BOARD_STEPS = 200_000
QUIET_BOARD_MET = 200
"""On a board where play meets no more states than this, what is hard is to find the reward. A network's
curiosity does that, and it can learn so few boards by heart."""


class Verdict(NamedTuple):
    kind: str
    reason: str
    """What follows "because"."""


def reason_for_ppo(census: Census) -> str | None:
    """Say why Q-values do not suit a game's buttons, if they do not."""
    buttons, actions = census.game.buttons.values(), _actions(census.game)
    spans = [button.span for button in buttons if button.span]
    if not all(math.isfinite(end) for span in spans for end in span):
        return "a continuous button has no bounds"
    if len(spans) > MOST_CONTINUOUS:
        return f"the game has {len(spans)} continuous buttons"
    past_limit = actions > MAX_ACTIONS or len(buttons) > MAX_GATED_BUTTONS
    unwieldy = len(buttons) > 1 and actions > MOST_COMBINATIONS
    if past_limit or (unwieldy and values_for({}, census).kind != TABLE):
        return f"the buttons make {actions:,} actions"
    return None


def values_for(module: Mapping[str, Any], census: Census) -> Verdict:
    """Choose a module's kind of values from what it sees."""
    game, state = census.game, state_of(module)
    if state is not None:
        return _by_features(state, module, census)
    if game.objects:
        return Verdict(NETWORK, "the game has objects")
    verdict = _by_features(list(game.features), module, census)
    if verdict.kind != TABLE and game.boards and len(game.ordinary_features) <= MAX_EXTRAS:
        name = usual_boards(game)[0]
        if _is_quiet_board(census):
            return Verdict(NETWORK, f"random play meets few states of the board {name}")
        if fits(board := game.boards[name]):
            return Verdict(BOARD, f"{name} is a board of {board.height} x {board.width}")
    return verdict


def _is_quiet_board(census: Census) -> bool:
    small = len(census.game.features) <= MAX_FEATURES  # A network could not remember enough of a larger one.
    return bool(census.game.boards) and small and not census.meets_over(QUIET_BOARD_MET)


def could_be_table(module: Mapping[str, Any], game: BaseGame) -> bool:
    """Return False for a module that sees a whole game which no table holds, even with the fewest bins."""
    return "state" in module or bool(game.objects) or _least_states(game.features) <= MAX_STATES


def _least_states(features: Mapping[str, Feature]) -> int:
    return math.prod(int(f.high - f.low) + 1 if f.whole and bounded(f) else 2 for f in features.values())


def _by_features(names: list[str], module: Mapping[str, Any], census: Census) -> Verdict:
    game = census.game
    each = game.objects.get(kind := str(module.get("each")))
    known = game.all_features | {f"{kind}_{name}": f for name, f in (each.published if each else {}).items()}
    if not known.keys() >= set(names):
        return Verdict(NETWORK, "it sees several objects at once")
    if continuous := [name for name in names if not known[name].whole]:
        return Verdict(NETWORK, f"{continuous[0]} is continuous")
    return _by_states({name: known[name] for name in names}, census)


def _by_states(features: Mapping[str, Feature], census: Census) -> Verdict:
    """Choose for features that are all whole."""
    unbounded = [name for name, feature in features.items() if not bounded(feature)]
    declared = math.prod(int(f.high - f.low) + 1 for f in features.values() if bounded(f))
    if not unbounded and declared <= MODEST_STATES:
        return Verdict(TABLE, f"there are only {declared:,} states" if declared > 1 else "there is one state")
    if len(features) == 1:  # Its values may only be names of states, so that neighbours share nothing.
        return Verdict(TABLE, "the state is one whole number")
    if not census.game.features.keys() >= features.keys():  # Play says little of one object's slot.
        return Verdict(NETWORK, "an object may have many states")
    if _least_states(features) <= MAX_STATES and declared * census.spanned(unbounded) <= MAX_STATES:
        if (spanned := census.spanned(features)) <= MODEST_STATES:
            return Verdict(TABLE, f"random play spans only {spanned:,.0f} states")
        if (met := census.met(features)) <= FEW_MET:
            return Verdict(TABLE, f"random play meets only {met} states")
    return Verdict(NETWORK, f"there are over {MODEST_STATES:,} states")


def levels_for(kinds: Collection[str | None], game: BaseGame) -> int | None:
    """Return the levels of continuous buttons, or None to leave the learner's own."""
    continuous = sum(bool(button.span) for button in game.buttons.values())
    suits = (
        (NETWORK in kinds or BOARD in kinds)
        and 0 < continuous <= MOST_CONTINUOUS
        and _actions(game) <= MAX_ACTIONS
    )
    return NETWORK_LEVELS if suits else None


def steps_for(kinds: Collection[str | None], census: Census) -> int:
    """Return the steps for modules with these kinds of values."""
    game = census.game
    if NETWORK in kinds and game.objects:
        return OBJECT_STEPS
    if NETWORK not in kinds and BOARD not in kinds:
        return USUAL_STEPS
    if _is_quiet_board(census):
        return QUIET_BOARD_STEPS
    return (
        NETWORK_STEPS if NETWORK in kinds else BOARD_STEPS["compiled" if isinstance(game, Game) else "python"]
    )


def _actions(game: BaseGame) -> int:
    return math.prod(NETWORK_LEVELS if b.span else int(b.values) for b in game.buttons.values())

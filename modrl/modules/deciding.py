"""From features to an action. Training, scoring, watching and `act` all decide through `decide`."""

import numpy as np

from modrl.compiled import Record, fused, kernel, short_loops
from modrl.compiled.links import call, call_python, view
from modrl.compiled.memory import matrix, part
from modrl.errors import RunError
from modrl.modules.ballot import MAX_GATED_BUTTONS, NOBODY, ROW, assign_owners, choose
from modrl.modules.values import dispatch
from modrl.modules.values.contract import ABSTAINS, CROWDED
from modrl.session import advance, begin


@fused
def _look(model: Record, player: Record, features: np.ndarray, learning: bool) -> None:
    """Find which modules are present, start on their keys, and list the voters, nearest objects first."""
    short_loops()
    ballot = player.ballot
    seen = voters = group = 0
    for number in range(ballot.modules):
        module = model.modules[number]
        group = voters if module.leads else group
        player.present[number] = 0
        if module.id >= 0 and (features[module.id] == 0 or features[module.distance] > module.within):
            continue
        if module.when >= 0 and features[module.when] == 0:
            continue
        player.present[number] = 1
        player.identity[number] = features[module.id] if module.id >= 0 else np.float32(0)
        player.seen[np.uint64(seen)] = number
        seen += 1
        key = part(player.words, module.first_word, module.words)
        flags = dispatch.locate(model.stores, module, features, key, learning)
        if flags:
            player.crowded |= flags & CROWDED
            if flags & ABSTAINS:
                continue
        if module.votes and (learning or not view(model.muted, np.uint8)[number]):
            place = voters
            while place > group and (
                features[model.modules[ballot.voter[place - 1]].distance] > features[module.distance]
            ):
                ballot.voter[place] = ballot.voter[place - 1]
                place -= 1
            ballot.voter[np.uint64(place)] = number
            voters = min(voters + 1, group + module.nearest)
    player.seen_count, ballot.count = seen, voters


@fused
def decide(
    model: Record, player: Record, exchange: Record, rng: Record, learning: bool, explain: bool
) -> int:
    """Fill in the player's ballot for the exchange's features, and return the gate's action, kept legal.

    Owners are complete only with `explain`, which draws no random numbers.
    """
    short_loops()
    ballot = player.ballot
    _look(model, player, part(exchange.features, 0, exchange.feature_count + exchange.note_count), learning)
    if dispatch.needs_completing(model.stores):
        for i in range(player.seen_count):
            module = model.modules[player.seen[i]]
            key = part(player.words, module.first_word, module.words)
            player.crowded |= dispatch.complete(model.stores, module, key, learning)
    if exchange.masked > 0 or ballot.masked or (not learning and view(model.masks_met, np.uint8)[0]):
        if not player.read_mask:
            call_python(player.link_masking)
        call(player.read_mask, model, player, exchange, learning)
    masked = ballot.masked
    for i in range(player.seen_count):
        number = player.seen[i]
        module = model.modules[number]
        key = part(player.words, module.first_word, module.words)
        dispatch.fill(model.stores, module, key, part(ballot.q, number * ROW, ROW))
        enter(model, player, np.int64(number), key[0], masked, rng)  # type: ignore[arg-type]
    return ask_gate(model, player, masked, rng, explain)


@fused
def enter(model: Record, player: Record, number: int, place: int, masked: int, rng: Record) -> None:
    """Complete the ballot for a module whose Q-values are on it."""
    ballot = player.ballot
    if masked:
        call(player.hide_illegal, ballot, number)
    ballot.row[number] = model.modules[number].first_place + place
    if model.proposals:
        ballot.proposal[number] = choose(ballot, number, rng)


@fused
def ask_gate(model: Record, player: Record, masked: int, rng: Record, explain: bool) -> int:
    """Return the gate's action for a complete ballot, kept legal."""
    short_loops()
    ballot = player.ballot
    ballot.winner = NOBODY
    if explain:
        for button in range(MAX_GATED_BUTTONS):
            ballot.owner[button] = NOBODY
    if ballot.count == 0:
        action = model.idle
    elif model.learn:
        memory = matrix(view(model.memory, np.float32), model.columns)
        action = call(model.decide, ballot, model.settings, rng, memory)
    else:
        action = call(model.decide, ballot, model.settings, rng)
    if not 0 <= action < ballot.actions:
        raise RunError("the gate returned an action that does not exist. Keep it below ballot.actions.")
    if masked and not ballot.legal[action]:
        action = call(player.nearest_legal, ballot, action)
    if explain and ballot.count:
        assign_owners(ballot, action)
    return action


@fused
def press(model: Record, exchange: Record, action: int) -> None:
    short_loops()
    values = part(view(model.buttons, np.int64), action * MAX_GATED_BUTTONS, MAX_GATED_BUTTONS)
    for button in range(exchange.button_count):
        exchange.buttons[button] = values[button]


@kernel
def play(
    models: np.ndarray, players: np.ndarray, exchanges: np.ndarray, steps: int, until_episode: int
) -> None:
    """Play greedily for `steps` steps, or until that episode is next. With 0 steps, only set the buttons."""
    short_loops()
    model, player, exchange = models[0], players[0], exchanges[0]
    for _ in range(max(steps, 1)):
        if steps and not exchange.playing:
            if exchange.episode >= until_episode:
                return
            begin(exchange)
        player.action = decide(model, player, exchange, exchange.player_rng, False, steps == 0)
        press(model, exchange, player.action)
        if steps:
            advance(exchange, exchange.frame_skip, True)

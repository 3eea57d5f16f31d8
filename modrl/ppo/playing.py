"""The loops that play a game: exploring into the memory, or taking the likeliest action."""

import numpy as np

from modrl.compiled import kernel
from modrl.compiled.links import call
from modrl.compiled.vectors import WIDTH, load, store
from modrl.errors import GameError
from modrl.game import CUT, RUNNING
from modrl.nn.network import Network, feed, linked_forward
from modrl.ppo.actions import press_likeliest, press_sample
from modrl.ppo.heads import POLICY
from modrl.ppo.inputs import Encoder, encode
from modrl.ppo.masks import Known, linked
from modrl.ppo.state import ENDS, GOES_ON, IS_CUT, Memory
from modrl.session import advance, begin

DECIDE = -1
MAX_REWARD = 1e30


@kernel
def collect(
    states: np.ndarray,
    exchanges: np.ndarray,
    network: Network,
    encoder: Encoder,
    buttons: np.ndarray,
    memory: Memory,
    known: Known,
    steps: int,
) -> None:
    """Take `steps` steps with the exploring policy, and remember them. They must fit in the rollout."""
    state, (rows, width) = states[0], memory.inputs.shape
    for _ in range(steps):
        copy, row = state.collected % state.envs, state.collected % rows
        exchange, step = exchanges[copy], memory.steps[row]
        if exchange.playing:
            previous = (row - state.envs) % rows
            for i in range(0, width, WIDTH):
                store(memory.inputs, row * width + i, load(memory.outcomes, previous * width + i))
        else:
            begin(exchange)
            encode(encoder, exchange.features, memory.inputs[row], True)
            memory.returns[copy] = 0.0
        feed(network, 0, memory.inputs, row)
        linked_forward(network, network.layers[POLICY].route, 1)
        step.log_probability = press_sample(state, network, buttons, exchange, memory.actions[row])
        if exchange.masked or state.masked:
            state.masked = 1
            call(linked(state).note_barred, network, exchange, known, memory.barred[row])
        status = advance(exchange, exchange.frame_skip, True)
        encode(encoder, exchange.features, memory.outcomes[row], True)
        if abs(exchange.signals[0]) > MAX_REWARD:
            raise GameError("the game's reward is beyond ±1e30. Fix the game, then resume the run.")
        step.reward = exchange.signals[0]
        step.ending = GOES_ON if status == RUNNING else IS_CUT if status == CUT else ENDS
        state.collected += 1
        memory.returns[copy] = discounted = state.gamma * memory.returns[copy] + exchange.signals[0]
        gap = discounted - state.return_mean
        state.return_mean += gap / state.collected
        state.return_variance += (
            gap * (discounted - state.return_mean) - state.return_variance
        ) / state.collected
    state.updating = state.collected % state.rollout == 0


@kernel
def play(
    states: np.ndarray,
    network: Network,
    encoder: Encoder,
    buttons: np.ndarray,
    exchanges: np.ndarray,
    steps: int,
    until_episode: int,
) -> None:
    """Play as `Agent.play` says. Or, if `steps` is DECIDE, only set the buttons from the features."""
    exchange = exchanges[0]
    for _ in range(abs(steps)):
        if steps > 0 and not exchange.playing:
            if exchange.episode >= until_episode:
                return
            begin(exchange)
        encode(encoder, exchange.features, network.values, False)
        linked_forward(network, network.layers[POLICY].route, 1)
        press_likeliest(states[0], network, buttons, exchange)
        if steps > 0:
            advance(exchange, exchange.frame_skip, True)

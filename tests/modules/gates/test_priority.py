import pytest

import modrl
from modrl.session import Session

# The columns are: nothing, right, jump, both.
JUMPS = [0, 0, 50, 40]


@pytest.fixture(scope="module")
def decide():
    config = {
        "game": "platformer",
        "options": {"buttons": ["right", "jump"]},
        "gate": {"kind": "priority", "margin": 1, "hold": 0.5},
        "modules": {"first": {"state": []}, "second": {"state": []}, "third": {"state": []}},
    }
    agent = modrl.train(config, steps=0)
    session = Session(agent.game)
    session.begin()

    def decide(first, second, third=None):
        agent.mute("third", third is None)
        agent.model.stores[0].rows[1:4, :4] = [first, second, third or [0] * 4]
        agent.decide(session)
        return session.buttons.tolist(), agent.player.ballot.owner[:2].tolist()

    return decide


def test_a_gain_that_spares_no_harm_takes_nothing(decide):
    assert decide(JUMPS, [0, 900, 0, 800]) == ([0, 1], [0, 0])


def test_a_button_that_hardly_matters_to_the_first_module_passes_on(decide):
    assert decide([0, 0, 50, 49], [0, 9, 0, 8]) == ([1, 1], [1, 0])


def test_harm_takes_a_button_once_it_outweighs_the_loss(decide):
    # Pressing right costs the first module 10, which counts as 5.
    assert decide(JUMPS, [-9, 1, -5, 0]) == ([0, 1], [0, 0])
    assert decide(JUMPS, [-9, 1, -6, 0]) == ([1, 1], [1, 0])


def test_the_change_with_the_best_balance_wins(decide):
    # Right alone spares 60 for 5, and both buttons spare 70 or 90 for 25.
    assert decide(JUMPS, [-99, 1, -70, -10]) == ([1, 1], [1, 0])
    assert decide(JUMPS, [-99, 1, -90, -30]) == ([1, 0], [1, 1])


def test_the_losses_of_all_earlier_modules_add_up(decide):
    assert decide(JUMPS, JUMPS, [-99, 1, -9, 0]) == ([0, 1], [0, 0])
    assert decide(JUMPS, JUMPS, [-99, 1, -11, 0]) == ([1, 1], [2, 0])

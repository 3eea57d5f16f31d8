import random

import numpy as np
import pytest
import toys
from projects import booth, write

import modrl
from modrl.storage import folder as storage


@pytest.fixture
def on_levels(folder):
    write(folder, {"a.txt": "-M------F-\nXXXXXXXXXX\n"})
    modrl.train(modrl.load_config("paper", {"options.level": "a.txt"}), steps=300, out="run")
    return modrl.load("run")


@pytest.mark.parametrize(
    "options", [{"stage": "dense"}, {"layout": 3}, {"stage": "generated", "difficulty": 1}]
)
def test_an_option_takes_the_place_of_the_levels_that_would_override_it(on_levels, options):
    twin = modrl.train("paper", steps=0)
    header, arrays = storage.read(next(iter(on_levels.homes)))
    twin.take_over(header, arrays | {"game/counts": np.zeros(4, int)})
    assert modrl.evaluate(on_levels, 20, options=options) == modrl.evaluate(twin, 20, options=options)
    assert modrl.evaluate(on_levels, 20, options=options) != modrl.evaluate(on_levels, 20)


@pytest.mark.parametrize("options", [{"difficulty": 0.9}, {"stage": "dense", "level": "a.txt"}])
def test_an_option_that_would_have_no_effect_is_refused(on_levels, options):
    with pytest.raises(modrl.InputError, match=f"the option {next(iter(options))} has no effect"):
        modrl.evaluate(on_levels, options=options)


def test_options_that_renumber_the_states_are_refused():
    with pytest.raises(modrl.InputError, match="obs0 was whole from 0 to 15, and is whole from 0 to 63"):
        modrl.evaluate(modrl.train("FrozenLake-v1", steps=1), options={"map_name": "8x8"})


def test_a_compiled_game_may_be_scored_with_a_wider_range():
    with pytest.warns(UserWarning, match="x was whole from 0 to 4, and is whole from 0 to 9"):
        assert modrl.evaluate(modrl.train(toys.config(), steps=2000), 5, options={"top": 9}).clear_rate == 1


def test_scoring_leaves_the_global_generators_alone_and_follows_its_seed(folder):
    write(folder, {"booth.py": booth("random.random() + numpy.random.normal()", "import random, numpy")})
    agent = modrl.train("booth:Booth", steps=1)
    before = random.getstate(), repr(np.random.get_state())
    first, again, other = (modrl.evaluate(agent, 3, seed=seed).return_mean for seed in (0, 0, 1))
    assert first == again != other and (random.getstate(), repr(np.random.get_state())) == before

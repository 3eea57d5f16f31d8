"""Small projects of a user's, written into a folder."""

from pathlib import Path
from textwrap import dedent

COMPILED = """
import modrl
{head}

{mark}
def reset(state, rng):
    state.turn = 0

{mark}
def step(state, buttons, signals, rng):
    signals.reward += {prize}
    return modrl.CUT

{mark}
def observe(state, features):
    features.turn = state.turn

game = modrl.Game(
    state=[("turn", int)], features={{"turn": modrl.Feature(0, 1, whole=True)}},
    buttons={{"go": modrl.Button()}}, reset=reset, step=step, observe=observe,
)
"""
PYTHON = """
import gymnasium
{head}

class Booth(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, **options):
        self.options = options
        {made}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {{}}

    def step(self, action):
        {stepping}
        return 1, float({prize}), True, False, {{}}
"""


def compiled(prize, head="", mark=""):
    """A compiled game, `game`, of one step that pays `prize`."""
    return COMPILED.format(prize=prize, head=head, mark=mark)


def booth(prize, head="", made="pass", stepping="pass"):
    """An environment, `Booth`, of one step that pays `prize`."""
    return PYTHON.format(prize=prize, head=head, made=made, stepping=stepping)


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(dedent(text), encoding="utf-8")
    return Path(folder)

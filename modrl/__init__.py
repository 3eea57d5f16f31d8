"""Game AI made of small learning modules, with one gate per button.

Names load on first use, so that the command line starts without Numba.
"""

from importlib import import_module

from modrl.usercode.sealing import seal_surroundings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modrl.adapters.game_env import GameEnv as GameEnv
    from modrl.adapters.gymnasium.derived import Step as Step
    from modrl.adapters.gymnasium.derived import derive as derive
    from modrl.adapters.plain.contract import plain_game as plain_game
    from modrl.agent import Agent as Agent
    from modrl.board import Board as Board
    from modrl.checks.gates import check_gate as check_gate
    from modrl.checks.values import check_values as check_values
    from modrl.compiled.checked import inline as inline
    from modrl.compiled.jit import kernel as kernel
    from modrl.compiled.jit import new_record as new_record
    from modrl.config.reading import Config as Config
    from modrl.config.reading import load_config as load_config
    from modrl.errors import InputError as InputError
    from modrl.errors import RunError as RunError
    from modrl.experiments.runner import bench as bench
    from modrl.game import CLEARED as CLEARED
    from modrl.game import CUT as CUT
    from modrl.game import FAILED as FAILED
    from modrl.game import RUNNING as RUNNING
    from modrl.game import Button as Button
    from modrl.game import Feature as Feature
    from modrl.game import Game as Game
    from modrl.game import Objects as Objects
    from modrl.game import game_factory as game_factory
    from modrl.modules.ballot import Gate as Gate
    from modrl.modules.ballot import best_value as best_value
    from modrl.modules.ballot import choose as choose
    from modrl.modules.ballot import obey as obey
    from modrl.modules.values.contract import Values as Values
    from modrl.modules.why import Why as Why
    from modrl.rng import below as below
    from modrl.rng import between as between
    from modrl.rng import normal as normal
    from modrl.rng import uniform as uniform
    from modrl.runs.loading import load as load
    from modrl.runs.scoring import evaluate as evaluate
    from modrl.runs.training import train as train
    from modrl.view import View as View

__version__ = "0.1.0"

_EXPORTS = {
    "adapters.gymnasium.derived": "Step derive",
    "adapters.game_env": "GameEnv",
    "adapters.plain.contract": "plain_game",
    "agent": "Agent",
    "board": "Board",
    "config.reading": "Config load_config",
    "errors": "InputError RunError",
    "runs.scoring": "evaluate",
    "experiments.runner": "bench",
    "game": "CLEARED CUT FAILED RUNNING Button Feature Game Objects game_factory",
    "compiled.jit": "kernel new_record",
    "runs.loading": "load",
    "rng": "below between normal uniform",
    "modules.ballot": "Gate best_value choose obey",
    "modules.values.contract": "Values",
    "modules.why": "Why",
    "checks.gates": "check_gate",
    "checks.values": "check_values",
    "runs.training": "train",
    "compiled.checked": "inline",
    "view": "View",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = list(_HOMES)

seal_surroundings()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'modrl' has no attribute {name!r}")
    seal_surroundings()
    globals()[name] = found = getattr(import_module(f"modrl.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted(__all__)

"""Applying the rules to one config, and saying what came of it."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from modrl.choosing import given, rules
from modrl.choosing.given import BOARD, NETWORK, TABLE
from modrl.choosing.rules import Verdict
from modrl.choosing.states import Census
from modrl.config.reading import USUAL_STEPS, Config
from modrl.errors import InputError
from modrl.game import BaseGame

_ONLY = "all"
"""The module of a config that lists none."""
_NOUNS = {TABLE: "a table", NETWORK: "a network", BOARD: "a board module"}


def choose(config: Config, game: BaseGame) -> tuple[Config, str]:
    """Fill in what a config leaves open, and say what was chosen and why. A run's config has nothing open."""
    census, said = Census(game), list[str]()
    if config.learner.get("kind", "q") != "q":
        if config.values:
            raise InputError('values: this is for the learner "q", which has modules. Remove it.')
        chosen = config
    elif (reason := rules.reason_for_ppo(census)) and given.suits_ppo(config):
        chosen = replace(config, learner={"kind": "ppo", **config.learner})
        said.append(f"Chose PPO, because {reason}.")
    else:
        verdicts = _verdicts(config, census)
        chosen = _with_values(config, {name: verdict.kind for name, verdict in verdicts.items()})
        said += _sentences(verdicts, config, game)
        if "levels" not in config.learner and (levels := rules.levels_for(given.kinds_of(chosen), game)):
            chosen = replace(chosen, learner={**config.learner, "levels": levels})
            said.append(f"Each continuous button has {levels} levels.")
    if config.steps is None:
        chosen = replace(chosen, steps=usual_steps(config.learner, chosen, game))
        said += [f"It trains for {chosen.steps:,} steps."] * bool(said)
    return chosen, " ".join(said)


def usual_steps(asked: Mapping[str, Any], chosen: Config, game: BaseGame) -> int:
    """Return the steps of a config that gives none, and whose `[learner]` was `asked` before any choice."""
    if chosen.learner.get("kind", "q") == "q":
        return rules.steps_for(given.kinds_of(chosen), Census(game))
    return USUAL_STEPS if "kind" in asked else rules.PPO_STEPS


def as_chosen(config: Config, asked: Mapping[str, Any], run: Config) -> Config:
    """Fill in a config with what was chosen for a run, which had been `asked` for in those tables."""
    open_keys = run.learner.keys() & {"kind", "levels"} - asked["learner"].keys()
    kinds = {
        name: table["values"]
        for name, table in run.modules.items()
        if "values" not in asked["modules"].get(name, {})
    }
    return replace(
        _with_values(config, kinds),
        learner={key: run.learner[key] for key in open_keys} | config.learner,
        steps=run.steps if asked["steps"] is None else asked["steps"],
    )


def _verdicts(config: Config, census: Census) -> dict[str, Verdict]:
    """Decide the values of each module that has none. Where there is no reason, there is nothing to say."""
    modules = given.modules_of(config) if config.modules else {_ONLY: {}}
    open_modules = {name: table for name, table in modules.items() if given.kind_of(name, table) is None}
    if not open_modules:
        return {}
    if config.values:
        return dict.fromkeys(open_modules, Verdict(config.values, ""))
    for_tables = list(given.table_settings(config, census.game.all_features))
    insists = not all(map(given.is_shared, for_tables))
    verdicts = {}
    for name, table in open_modules.items():
        if own := given.own_setting(table):
            verdicts[name] = Verdict(own[1], f"the config sets modules.{name}.{own[0]}")
        elif for_tables and (insists or rules.could_be_table(table, census.game)):
            verdicts[name] = Verdict(TABLE, "" if config.bins else f"the config sets {for_tables[0]}")
        else:
            verdicts[name] = rules.values_for(table, census)
    kinds = given.kinds_of(config) | {verdict.kind for verdict in verdicts.values()}
    if (key := given.network_setting(config.learner)) and kinds <= {TABLE, None} and not for_tables:
        return dict.fromkeys(open_modules, Verdict(NETWORK, f"the config sets learner.{key}"))
    return verdicts


def _with_values(config: Config, kinds: Mapping[str, str]) -> Config:
    """Give modules these kinds. With no modules, tables are left to `modrl.modules.defaults`."""
    if not config.modules:
        kind = kinds.get(_ONLY, TABLE)
        return config if kind == TABLE else replace(config, modules={_ONLY: {"values": kind}})
    modules = {
        name: {"values": kinds[name], **table} if name in kinds else table
        for name, table in config.modules.items()
    }
    return replace(config, modules=modules)


def _sentences(verdicts: Mapping[str, Verdict], config: Config, game: BaseGame) -> list[str]:
    """Return one for each kind of values."""
    sentences = []
    for kind in dict.fromkeys(verdict.kind for verdict in verdicts.values() if verdict.reason):
        names = [name for name, verdict in verdicts.items() if verdict.kind == kind]
        reasons = list(dict.fromkeys(verdicts[name].reason for name in names))
        if config.modules:
            what = f"{_NOUNS[kind]} for {'each of ' * (len(names) > 1)}{_listed(names)}"
        elif kind == BOARD:
            what = _NOUNS[kind]
        elif kind == TABLE and game.objects:
            what = "tables"
        else:
            count = len(game.features)
            inputs = [f"{count:,} feature{'s' * (count > 1)}"] * bool(count)
            what = f"{_NOUNS[kind]} over {_listed([*inputs, *(f'each {name}' for name in game.objects)])}"
        sentences.append(f"Chose {what}, because {_listed(reasons)}.")
    return sentences


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

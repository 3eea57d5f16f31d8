"""Charts of the modules that have no tables, from the states that their agent meets in play."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modrl.game import BaseGame, Feature
from modrl.modules.causes import Causes
from modrl.modules.contents import Contents
from modrl.modules.explain import Explainer, Explanation, Opinion, Seat
from modrl.modules.probing import decisions, state_of, values_in
from modrl.modules.sampling import within
from modrl.modules.values.tables.binning import Axis, edges_for
from modrl.modules.values.tables.maps import Chart
from modrl.session import Session

STEPS = 20_000
_SECONDS = 8.0
"""About the longest that it plays a slow game."""
_MOST_NUMBERS = 12_000_000
_EXPLAINED = 0.2
"""In this share of the steps, it also finds the causes."""
_MOST_BINS = 32
_TAIL = 0.005
"""This share of the values at each end of an axis is left off it."""
_MOST_THINGS = 6


@dataclass(frozen=True)
class Summary:
    """What `modrl inspect` says of one module."""

    module: str
    values: str
    states: int
    """In how many of the steps played it was present, and did not abstain."""
    influence: dict[str, float]
    """How far each input, kind of object or thing on a board moves the gaps between its Q-values: the mean,
    over those states, of the most that it adds to a legal action less the least. The largest comes first."""


@dataclass(frozen=True)
class Reading:
    """How to read one axis from a state. An object's feature is that of the first slot."""

    feature: Feature
    column: int
    kind: str | None = None
    origin: int | None = None
    """The player's coordinate, which is subtracted to make an offset."""


def readings(seat: Seat, game: BaseGame) -> dict[str, Reading]:
    """Return the features over which a module can be charted."""
    sight, names, features = seat.sight, list(game.all_features), list(game.all_features.values())
    found = {n: Reading(features[c], c) for n, c in zip(sight.inputs, sight.columns[0].tolist(), strict=True)}
    for kind, columns in sight.objects.items():
        own = dict(zip(game.objects[kind].published, columns[0].tolist(), strict=True))
        for axis in "xy":
            player = next((name for name in (axis, f"player_{axis}") if name in sight.inputs), None)
            if player and axis in own and f"d{axis}" not in own and sight.watched[own[axis]]:
                offset = Reading(features[own[axis]], own[axis], kind, names.index(player))
                found[f"{kind}_d{axis}"] = offset
        seen = [name for name in [*game.objects[kind].features, "distance"] if sight.watched[own[name]]]
        found |= {f"{kind}_{name}": Reading(features[own[name]], own[name], kind) for name in seen}
    return found


class Survey:
    """A stretch of an agent's play, with some of its decisions explained."""

    def __init__(self, explainer: Explainer) -> None:
        self.agent = agent = explainer.agent
        states, present, legal, explained = [], [], [], []
        with Session(agent.game) as session:
            explainer.survey(session)
            steps = min(STEPS, _MOST_NUMBERS // max(len(state_of(session)), agent.design.actions))
            asked = np.random.default_rng(0).random(steps) < _EXPLAINED
            for step in decisions(agent, session, steps, _SECONDS):
                states.append(state_of(session))
                present.append(agent.player.record.present[: len(agent.design.copies)] != 0)
                legal.append(agent.player.ballot.legal[: agent.design.actions] != 0)
                if asked[step] or not step:
                    explained.append(explainer.explain(session))
        self.states, self.present, self.legal = np.array(states), np.array(present), np.array(legal)
        self.explained = [explained[i] for i in np.random.default_rng(0).permutation(len(explained))]


class ModuleSurvey:
    """One module's part of a survey."""

    def __init__(self, survey: Survey, seat: Seat) -> None:
        self.survey, self.seat, self.sight = survey, seat, seat.sight
        self.model, self.game = survey.agent.model, survey.agent.game
        self.readings = readings(seat, self.game)
        self._contents: dict[str, Contents] = {}

    def summary(self) -> Summary:
        met = np.unique(np.concatenate([self._met(copy)[0] for copy in self.seat.copies]))
        return Summary(self.seat.name, self.sight.module.settings.values, len(met), self._influence)

    def charts(self, across: str | None = None, upward: str | None = None) -> list[Chart]:
        """Chart the named features, or else each kind of object, each thing on a board and two inputs."""
        plain = sorted(self.sight.inputs, key=lambda name: -self._influence.get(name, 0))
        if named := across or upward:
            kind = self.readings[named].kind
            fellows = self._of_kind(kind) if kind else plain
            other = next((name for name in [*fellows, *self.readings] if name != named), None)
            return [self._chart([name for name in (across or other, upward or other) if name])]
        pairs = [self._of_kind(kind)[:2] for kind in self.sight.objects]
        things = list(self._board_charts())
        if len(plain) > 1 or not (pairs or things):
            pairs.append([name for name in self.sight.inputs if name in plain[:2]])
        upright = (sorted(pair, key=lambda name: self.readings[name].feature.downward) for pair in pairs)
        return things + [self._chart(pair) for pair in upright]

    def _of_kind(self, kind: str) -> list[str]:
        """Return an object's features, with those that say where it is first."""
        own = [name for name, reading in self.readings.items() if reading.kind == kind]
        return sorted(own, key=lambda name: name.removeprefix(f"{kind}_") not in ("dx", "dy"))

    def _met(self, copy: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the steps in which a copy had a say, and its Q-values in them."""
        steps = np.flatnonzero(self.survey.present[:, copy])
        q, abstains = values_in(self.model, copy, self.survey.states[steps])
        return steps[~abstains], q[~abstains]

    def _chart(self, names: Sequence[str]) -> Chart:
        axes, points = [self.readings[name] for name in names], []
        for copy, columns in zip(self.seat.copies, self.sight.columns.tolist(), strict=True):
            steps, q = self._met(copy)
            states = self.survey.states[steps]
            if kinds := dict.fromkeys(axis.kind for axis in axes if axis.kind):
                for kind in kinds:
                    rows, states = self._one_at_a_time(kind, states)
                    steps = steps[rows]
                for kind in self.sight.objects.keys() - kinds:
                    states[:, self.sight.objects[kind]] = 0
                q = values_in(self.model, copy, states)[0]
            own, places = dict(zip(self.sight.inputs, columns, strict=True)), np.zeros((len(q), len(axes)))
            for i, (name, axis) in enumerate(zip(names, axes, strict=True)):
                origin = 0 if axis.origin is None else states[:, axis.origin]
                places[:, i] = states[:, own.get(name, axis.column)] - origin
            points.append((places, q, self.survey.legal[steps]))
        places, q, legal = map(np.concatenate, zip(*points, strict=True))
        made = [
            _axis(name, axis.feature, seen) for name, axis, seen in zip(names, axes, places.T, strict=True)
        ]
        inside = np.ones(len(q), bool)
        for (_, low, high), seen in zip(made, places.T, strict=True):
            inside &= (seen >= low) & (seen <= high)
        return _average(self.seat.name, [axis for axis, *_ in made], places[inside], q[inside], legal[inside])

    def _one_at_a_time(self, kind: str, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a state for each object that the module sees, with it alone of its kind, in the first slot.

        Also return the row that each came from.
        """
        columns, copy = self.sight.objects[kind], self.seat.copies.start
        filled = states[:, columns[:, 0]] != 0
        kept = np.arange(0, len(states), max(1, -(-int(filled.sum()) * states.shape[1] // _MOST_NUMBERS)))
        seen, q = filled[kept], values_in(self.model, copy, states[kept])[0]
        for slot, own in enumerate(columns):
            without = states[kept[here := np.flatnonzero(seen[:, slot])]]
            without[:, own] = 0
            seen[here, slot] = (values_in(self.model, copy, without)[0] != q[here]).any(axis=1)
        rows, slots = seen.nonzero()
        alone = states[kept[rows]]
        alone[:, columns] = 0
        alone[:, columns[0]] = states[kept[rows, None], columns[slots]]
        return kept[rows], alone

    @cached_property
    def _opinions(self) -> list[tuple[Explanation, Opinion, Causes]]:
        explained = self.survey.explained
        return [
            (explained[i], opinion, opinion.causes)
            for i in within(len(explained), _SECONDS)
            for opinion in explained[i].opinions[self.seat.module]
            if not opinion.abstains
        ]

    @cached_property
    def _things(self) -> dict[tuple[str, str], list[tuple[np.ndarray, ...]]]:
        """For each board and thing on it: the cells that held it, the player's, their values, the mask."""
        found = defaultdict[tuple[str, str], list[tuple[np.ndarray, ...]]](list)
        for explanation, opinion, causes in self._opinions:
            for own in causes.boards:
                board, place = self.game.boards[own.board], self.game.cells[own.board]
                grid, watched = board.grid(opinion.features[place]), board.grid(self.sight.watched[place])
                if own.board not in self._contents:
                    self._contents[own.board] = Contents(board, grid)
                contents, player = self._contents[own.board], np.array(own.player or (np.nan, np.nan))
                for kind, mask in contents.find(grid * watched).items():
                    cells = np.argwhere(mask), player, own.q[mask], explanation.legal
                    found[own.board, contents.names[kind]].append(cells)
        return found

    @cached_property
    def _influence(self) -> dict[str, float]:
        totals = defaultdict[str, float](float)
        for explanation, _, causes in self._opinions:
            added = defaultdict[str, np.ndarray](lambda: np.zeros(1))
            for cause in causes.inputs + causes.objects:
                added[cause.name] = added[cause.name] + cause.q
            for name, q in added.items():
                totals[name] += float(np.ptp(q[explanation.legal]))
        for (board, thing), frames in self._things.items():
            totals[f"{board}[{thing}]"] = sum(float(np.ptp(q.sum(axis=0)[legal])) for *_, q, legal in frames)
        return {name: total / len(self._opinions) for name, total in Counter(totals).most_common()}

    def _board_charts(self) -> Iterator[Chart]:
        """Chart what each kind of thing adds: around the player if there is one, and else on the board."""
        ranked = sorted(self._things, key=lambda key: -self._influence["{}[{}]".format(*key)])
        for name, thing in ranked[:_MOST_THINGS]:
            board, frames = self.game.boards[name], self._things[name, thing]
            cells, q = (np.concatenate([frame[i] for frame in frames]) for i in (0, 2))
            counts = [len(frame[0]) for frame in frames]
            players, legal = (np.repeat([frame[i] for frame in frames], counts, axis=0) for i in (1, 3))
            known = ~np.isnan(players[:, 0])
            around = bool(known.mean() > 0.5 and (cells != players)[known].any())
            if around:
                cells, q, legal = (cells - players)[known], q[known], legal[known]
            axes = [
                Axis(
                    "d" * around + axis,
                    Feature(low, size - 1, True, downward=axis == "y"),
                    range(low + 1, size),
                )
                for axis, size in (("x", board.width), ("y", board.height))
                for low in [(1 - size) * around]
            ]
            yield _average(f"{self.seat.name}, {name}[{thing}]", axes, cells[:, ::-1], q, legal)


def _axis(name: str, feature: Feature, seen: np.ndarray) -> tuple[Axis, float, float]:
    """Return an axis for some values, in bins of a round width, with the least and the most that it holds."""
    seen = seen[np.isfinite(seen)]
    low, high = (float(seen.min()), float(seen.max())) if len(seen) else (0.0, 0.0)
    if feature.whole and high - low < _MOST_BINS:
        if feature.labels and np.isfinite(feature.low):  # The labels count from there.
            low = feature.low
        return Axis(name, feature, edges_for(feature, (low, high), None)), low, high
    if len(seen) and np.ptp(ends := np.quantile(seen, [_TAIL, 1 - _TAIL], method="nearest")):
        low, high = ends.tolist()
    if low == high:
        return Axis(name, feature, ()), low, high
    least = (high - low) / _MOST_BINS
    widths = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    width = widths[widths >= least][0]
    edges = np.arange(np.floor(low / width) + 1, np.ceil(high / width)) * width
    return Axis(name, feature, edges.tolist()), low, high


def _average(title: str, axes: list[Axis], places: np.ndarray, q: np.ndarray, legal: np.ndarray) -> Chart:
    """Average Q-values in each cell of a chart, each action's over the states in which it was legal."""
    shape = [axis.bins for axis in axes] + [1] * (2 - len(axes))
    bins = [axis.bins_of(seen) for axis, seen in zip(axes, places.T, strict=True)]
    cells = tuple(bins + [np.zeros(len(q), np.int64)] * (2 - len(axes)))
    counts, (sums, shares) = np.zeros(shape), np.zeros((2, *shape, q.shape[1]))
    for total, terms in (counts, 1), (sums, q * legal), (shares, legal):
        np.add.at(total, cells, terms)
    mean = np.where(shares < (counts[..., None] > 0), np.nan, sums / np.maximum(shares, 1))
    return Chart(title, axes, mean, counts, "times met")

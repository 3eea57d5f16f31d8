"""All that `modrl inspect` shows of an agent: tables from what they hold, and other modules from play."""

from collections.abc import Mapping, Sequence

from modrl.errors import InputError, unknown
from modrl.modules.agent import ModularAgent
from modrl.modules.explain import Explainer, Seat
from modrl.modules.surveys import ModuleSurvey, Summary, Survey, readings
from modrl.modules.values.tables.maps import Chart, Coverage, TableMaps
from modrl.modules.values.tables.store import Tables


class Atlas:
    """The charts of the modules with these names, or with none of all, that see the named features."""

    def __init__(
        self,
        agent: ModularAgent,
        names: Sequence[str] = (),
        across: str | None = None,
        upward: str | None = None,
    ) -> None:
        explainer, store = Explainer(agent), agent.model.stores[0]
        assert isinstance(store, Tables)
        maps = TableMaps(store, agent.model.known)
        groups = {
            seat: maps.features(seat.sight.module) if seat.tabular else [list(readings(seat, agent.game))]
            for seat in _named(explainer.seats, names)
        }
        seats = _seeing(groups, [name for name in (across, upward) if name])
        survey = None if all(seat.tabular for seat in seats) else Survey(explainer)
        self.steps = len(survey.states) if survey else 0
        """How many steps were played."""
        self.charts, self.tables, self.played = list[Chart](), list[Coverage](), list[Summary]()
        for seat in seats:
            if survey and not seat.tabular:
                own = ModuleSurvey(survey, seat)
                self.charts += own.charts(across, upward)
                self.played.append(own.summary())
            else:
                self.charts.append(maps.chart(seat.sight.module, across, upward))
                self.tables += maps.coverage(seat.sight.module)


def _named(seats: list[Seat], names: Sequence[str]) -> list[Seat]:
    known = {seat.name: seat for seat in seats if seat.weight or names}
    for name in names:
        if name not in known:
            raise unknown("module", name, known, "--module")
    return [known[name] for name in dict.fromkeys(names or known)] or seats


def _seeing(groups: Mapping[Seat, list[list[str]]], features: Sequence[str]) -> list[Seat]:
    """Return the modules that have all of these features in one of their groups."""
    seen = dict.fromkeys(name for own in groups.values() for group in own for name in group)
    for feature in features:
        if feature not in seen:
            raise unknown("feature", feature, seen)
    if len(set(features)) < len(features):
        raise InputError("-x and -y name the same feature. Choose two different ones.")
    if found := [seat for seat, own in groups.items() if any(set(features) <= set(group) for group in own)]:
        return found
    what = "table" if all(seat.tabular for seat in groups) else "module"
    raise InputError(f"no {what} sees both {' and '.join(features)}. Choose two from one module's state.")

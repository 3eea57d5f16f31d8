from types import SimpleNamespace

import numpy as np
import pytest

from modrl.experiments.jobs import Outcome
from modrl.experiments.summary import Series, crossing, summarise
from modrl.experiments.tables import tables


def series(method, curves, target=0.5, setting=None, every=10, updates=None):
    trial = SimpleNamespace(game="g", method=method, baseline="old", target=target, setting=setting or {})
    trial.label, trial.seeds = method, curves
    outcomes = {
        seed: Outcome(
            [
                {"steps": every * i, "updates": (updates or {}).get(seed, 3 * every) * i, "clear_rate": y}
                for i, y in enumerate(ys)
            ],
            {},
            0,
            {},
        )
        for seed, ys in curves.items()
    }
    steps = max(outcome.curve[-1]["steps"] for outcome in outcomes.values())
    return Series(trial, None, SimpleNamespace(total_steps=steps), "clear_rate", outcomes)


def test_figures_match_hand_computed_values():
    old = series("old", {0: [0, 0.2, 0.6], 1: [0, 0.4, 0.8], 2: [0, 0.3, 0.7]})
    new = series("new", {0: [0, 0.9, 0.7], 1: [0, 0.7, 1.0]})
    first, second = (summary.figures for summary in summarise([old, new]))
    reach = 4.3027 * 0.1 / 3**0.5
    assert first["final"] == pytest.approx((0.7, 0.7 - reach, 0.7 + reach), abs=1e-4)
    assert first["area"].value == pytest.approx(0.325)
    assert (first["steps_to_target"].value, first["updates_to_target"].value) == pytest.approx((15, 45))
    assert first["final_difference"].value is None
    assert second["final_difference"] == pytest.approx((0.15, 0.15 - 0.6353, 0.15 + 0.6353), abs=1e-3)
    assert second["speedup"].value == pytest.approx(15 / 6.25)


def test_crossing_agrees_with_an_isotonic_fit():
    curves = np.random.default_rng(0).normal(np.linspace(0, 1, 12), 0.4, (200, 12))
    for curve, found in zip(curves, crossing(np.arange(12.0), curves, 0.7)[0], strict=True):
        fit = [
            max(min(curve[i : j + 1].mean() for j in range(k, 12)) for i in range(k + 1)) for k in range(12)
        ]
        assert np.ceil(found) == next((k for k in range(12) if fit[k] >= 0.7), np.inf)


def test_a_baseline_that_never_gets_there_gives_a_lower_bound():
    old, new = (dict.fromkeys(range(5), curve) for curve in ([0, 0.1, 0.2], [0, 1, 1]))
    first, second = summarise([series("old", old), series("new", new)])
    assert first.figures["steps_to_target"] == (None, None, None)
    assert second.figures["speedup"] == (None, pytest.approx(2), None)


def test_the_interval_of_the_steps_covers_the_truth():
    random, covered = np.random.default_rng(1), 0
    for _ in range(100):
        curves = {seed: np.linspace(0, 1, 6) + random.normal(0, 0.1) for seed in range(8)}
        _, low, high = summarise([series("old", curves)])[0].figures["steps_to_target"]
        covered += low <= 25 <= high
    assert covered >= 95


def test_a_baseline_counts_at_its_best_for_the_same_point_of_the_grid():
    scores = {(1, 1): 0.2, (1, 2): 0.4, (2, 1): 0.9}
    olds = [series("old", {0: [0, y]}, setting={"a": a, "own": b}) for (a, b), y in scores.items()]
    new = series("new", {0: [0, 0.5]}, setting={"a": 1})
    assert summarise([*olds, new])[-1].figures["final_difference"].value == pytest.approx(0.1)


def twins(seeds):
    """Return one learner, whose score jumps to 1 at step 10, as scored every 40 steps and every 10."""
    coarse = series("old", dict.fromkeys(range(seeds), (0, 1, 1)), every=40)
    return summarise([coarse, series("new", dict.fromkeys(range(seeds), (0, *[1] * 8)))])


def test_intervals_cover_the_gap_between_scorings():
    coarse, fine = (summary.figures for summary in twins(5))
    assert coarse["steps_to_target"] == pytest.approx((20, 0, 40))
    assert coarse["updates_to_target"] == pytest.approx((60, 0, 120))
    assert fine["steps_to_target"] == pytest.approx((5, 0, 10))
    assert fine["speedup"] == (pytest.approx(4), 0, None)
    # The areas are 60 and 75 of 80, and each may be off by half of the gap in which the score rose.
    assert fine["area_difference"] == pytest.approx((15 / 80, -10 / 80, 40 / 80))


def test_a_real_speedup_lies_between_the_ratios_of_the_scorings():
    old, new = (dict.fromkeys(range(5), ys) for ys in ([0, 0, 0, 0, 0, 1], [0, 0, 1, 1, 1, 1]))
    figures = summarise([series("old", old), series("new", new)])[1].figures
    assert figures["speedup"] == pytest.approx((45 / 15, 40 / 20, 50 / 10))
    assert figures["area_difference"] == pytest.approx((0.6, 0.6, 0.6))


def test_the_gap_in_updates_is_that_of_every_seed():
    curves = dict.fromkeys(range(5), (0, *[1] * 12))
    (summary,) = summarise([series("old", curves, updates={0: 10, 1: 100, 2: 100, 3: 100, 4: 100})])
    assert summary.figures["updates_to_target"] == pytest.approx((37.5, 0, 100))


def test_with_few_seeds_the_table_says_what_the_scorings_allow():
    (_, scores), (_, gaps) = tables(twins(3))
    assert scores[0][-1] == ("20", "scorings allow 0 to 40")
    assert gaps[0][-1] == ("4.00", "scorings allow any value")


def test_one_learner_scored_at_any_two_spacings_never_differs_from_itself():
    random, spacings = np.random.default_rng(2), [10, 20, 30, 40, 60, 80, 120, 240]
    for _ in range(40):
        middles, width = random.uniform(5, 150) + random.normal(0, 2, 6), random.uniform(1, 20)
        pair = []
        for name, every in zip(("old", "new"), random.choice(spacings, 2, replace=False), strict=True):
            steps = np.arange(0, 241, every)
            curves = {
                seed: 0.5 + np.tanh((steps - middle) / width) / 2 for seed, middle in enumerate(middles)
            }
            pair.append(series(name, curves, every=int(every)))
        figures = summarise(pair)[1].figures
        assert figures["speedup"].low <= 1 <= (figures["speedup"].high or np.inf)
        assert figures["area_difference"].low <= 0 <= figures["area_difference"].high

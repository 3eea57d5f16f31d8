import pytest

from modrl.runs.intervals import mean_interval, student, wilson


def test_intervals_match_printed_tables():
    assert [student(n) for n in (1, 2, 9, 30, 10**6)] == pytest.approx(
        [12.706, 4.303, 2.262, 2.042, 1.96], abs=1e-3
    )
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)
    assert mean_interval([1]) is None
    # With no failures in n trials, Wilson's lower end is n / (n + 1.96**2).
    assert wilson(100, 100) == pytest.approx((100 / 103.8415, 1), abs=1e-5)
    assert wilson(50, 100) == pytest.approx(
        (0.5 - 0.98 / 103.8415**0.5, 0.5 + 0.98 / 103.8415**0.5), abs=1e-5
    )

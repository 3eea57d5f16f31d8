"""95% confidence intervals."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np

Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Return Wilson's interval for a rate, which stays honest near 0 and 1."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    reach = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return (centre - reach if successes else 0.0, centre + reach if successes < trials else 1.0)


@cache
def student(freedom: int) -> float:
    """Return the 97.5th percentile of Student's t with this many degrees of freedom.

    With t = sqrt(freedom) tan(angle), the density of the angle is proportional to cos**(freedom - 1).
    """
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 4001)
    density = np.cos(angles) ** (freedom - 1)
    area = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * area[-1], area, angles))


def mean_interval(values: Sequence[float] | np.ndarray) -> tuple[float, float] | None:
    """Return Student's interval for the mean, or None for fewer than two values."""
    if len(values) < 2:
        return None
    mean = float(np.mean(values))
    reach = student(len(values) - 1) * float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return mean - reach, mean + reach

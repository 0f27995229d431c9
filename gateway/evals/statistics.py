"""This module says how certain a measured figure is, at 95% confidence."""

import math
from collections.abc import Iterable

_Z = 1.96
"""A normal distribution has 95% of its mass within this many standard deviations of its mean."""


def wilson_interval(mean: float, count: int) -> list[float]:
    """Return the low and high ends of the Wilson interval for the mean of `count` scores from 0 to 1.

    The interval is a little too wide if the scores are not all 0 or 1.
    """
    if not count:
        return [0, 1]
    center = mean + _Z**2 / (2 * count)
    variance = max(mean * (1 - mean), 0)
    margin = _Z * math.sqrt(variance / count + _Z**2 / (4 * count**2))
    denominator = 1 + _Z**2 / count
    low = (center - margin) / denominator
    high = (center + margin) / denominator
    return [round(_clamp_to_unit(low), 4), round(_clamp_to_unit(high), 4)]


def _clamp_to_unit(value: float) -> float:
    return min(max(value, 0), 1)


def differ_significantly(pairs: Iterable[tuple[float, float]]) -> bool:
    """Return whether two models' scores on the same tasks differ by more than chance.

    This is McNemar's test, extended from passes and failures to any scores.
    """
    differences = [first - second for first, second in pairs]
    return abs(sum(differences)) > _Z * math.hypot(*differences)

"""How sure a figure is, at 95%."""

import math
from collections.abc import Iterable

_Z = 1.96


def wilson_interval(share: float, count: int) -> list[float]:
    """Wilson's, for a mean of scores from 0 to 1. It is a little wide if they are not all 0 or 1."""
    if not count:
        return [0, 1]
    middle = share + _Z**2 / (2 * count)
    reach = _Z * math.sqrt(max(share * (1 - share), 0) / count + _Z**2 / (4 * count**2))
    return [round(min(max((middle + side * reach) / (1 + _Z**2 / count), 0), 1), 4) for side in (-1, 1)]


def differ_significantly(pairs: Iterable[tuple[float, float]]) -> bool:
    """Whether two models' scores on the same tasks differ by more than chance: McNemar's test, for any scores."""
    gaps = [one - other for one, other in pairs]
    return abs(sum(gaps)) > _Z * math.hypot(*gaps)

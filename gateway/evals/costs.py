"""This module adds up the costs that results and reports show."""

from gateway.providers.prices import total_cost

_COST_DECIMALS = 9


def add_costs(*costs: float | None) -> float | None:
    """Return the sum in dollars, rounded to hide floating-point noise, or None if any cost is unknown."""
    total = total_cost(costs)
    return None if total is None else round(total, _COST_DECIMALS)

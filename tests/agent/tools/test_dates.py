"""Dates are added and subtracted."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"date": "June 4, 2024", "days": 10}, {"date": "2024-06-14", "weekday": "Friday"}),
        ({"date": "2024-01-31", "months": 1}, {"date": "2024-02-29"}),
        ({"date": "25.12.2023", "until": "2024-01-02"}, {"days_until": 8}),
    ],
)
def test_date_math(agent, arguments, expected):
    assert expected.items() <= agent.tool("do_date_math", **arguments)["result"].items()

"""Requests that a key's limits refuse are all counted, and the first of them are listed."""

import pytest


@pytest.mark.parametrize(
    ("rights", "code", "reason"),
    [
        ({"requests_per_minute": 1}, "rate_limited", "limit of 1 requests a minute"),
        ({"tokens_per_minute": 105}, "rate_limited", "limit of tokens a minute"),
        ({"budget": 0}, "permission_denied", "budget"),
    ],
)
def test_refusals_are_counted_and_the_first_are_listed(new_key, rights, code, reason):
    client = new_key(**rights)
    assert client.chat("lab:m", client.name, max_tokens=80).is_success
    assert all(client.chat("lab:paid", max_tokens=95).is_client_error for _ in range(15))
    client.get("/v1/models")

    admin = new_key(scopes=("admin",))
    totals = admin.get(f"/usage?key={client.name}").json()["totals"]
    assert (totals["requests"], totals["errors"]) == (16, 15)
    *refused, served = admin.get(f"/usage/requests?key={client.name}").json()["data"]
    assert served["code"] == "success"
    assert [(row["code"], row["key"], reason in row["error"]) for row in refused] == [(code, client.name, True)] * 10
    assert not any("…" in row["error"] for row in refused)
    assert ["All are counted" in row["error"] for row in refused] == [True] + [False] * 9

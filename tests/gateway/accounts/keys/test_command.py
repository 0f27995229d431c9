"""`hobgate keys` sets and changes a key's limits, and a running server follows at once."""

import json
import time
from datetime import UTC, datetime

import pytest
import typer

from gateway.cli.key_options import read_limits
from tests.support.gateway import run_command
from tests.support.openai_wire import error_of, message_of


def keys(server, *arguments):
    return run_command(server.folder, "keys", *arguments)


def test_an_update_changes_only_what_is_given_and_keeps_the_secret_and_the_spending(limited_server, new_key):
    client = new_key(budget=0.018, period="week", tokens_per_minute=9000, models=("lab:*",), remote=True)
    assert client.chat("lab:paid", "One").status_code == 200
    assert client.chat("lab:paid", "Two").status_code == 403
    before = client.read_key()

    key = json.loads(keys(limited_server, "update", client.name, "--budget", "5", "--json").stdout)
    assert (key["budget"], key["period"], key["tokens_per_minute"], key["remote"]) == (5, "week", 9000, True)
    assert (key["models"], key["spent"], key["period_spent"]) == (["lab:*"], before.spent, 0.003)
    assert time.time() < key["renews_at"] <= time.time() + 7 * 86400
    assert client.chat("lab:paid", "Two").status_code == 200

    changes = ("--budget", "none", "--token-limit", "none", "--no-remote", "--name", "renamed", "-m", "lab:paid")
    assert "renamed" in keys(limited_server, "update", client.name, *changes).stdout
    key = client.read_key()
    assert (key.budget, key.period, key.tokens_per_minute, key.remote, key.spent) == (None, None, None, False, 0.006)
    assert error_of(client.chat("lab:m")) == (403, "permission_denied")


def test_an_expired_key_is_refused_until_it_is_extended(limited_server, new_key):
    flags = ("--expires", "2020-02-28", "--budget", "2", "--period", "month", "--token-limit", "5000")
    created = keys(limited_server, "create", "old", *flags)
    assert "expired on 2020-02-29 00:00 UTC" in created.stderr
    headers = {"x-api-key": created.stdout.strip()}
    refused = limited_server.chat("lab:paid", headers=headers)
    assert error_of(refused) == (401, "permission_denied")
    assert "The key 'old' expired on 2020-02-29 00:00 UTC" in message_of(refused)
    env = {"HOBGATE_URL": limited_server.url, "HOBGATE_API_KEY": headers["x-api-key"]}
    assert "The key 'old' expired" in run_command(limited_server.folder, "inventory", env=env).stderr

    keys(limited_server, "update", "old", "--expires", "2999-01-01")
    assert limited_server.chat("lab:paid", headers=headers).status_code == 200
    limited_server.http.get("/usage", headers=headers)
    (line,) = (line for line in keys(limited_server, "list").stdout.splitlines() if line.startswith("old "))
    assert all(part in line for part in ("5000 tokens", "2999-01-02 00:00 UTC", "$0.0030 of $2 a month"))


def test_an_update_that_cannot_hold_changes_nothing(limited_server, new_key):
    client, other, revoked = new_key(), new_key(), new_key(revoked=True)
    before = client.read_key()
    for arguments, message in [
        ((client.name, "--period", "day", "--remote"), "A period needs a budget"),
        ((client.name, "--name", other.name), "already"),
        ((revoked.name, "--budget", "1"), "has been revoked"),
    ]:
        result = keys(limited_server, "update", *arguments)
        assert (result.returncode, message in result.stderr) == (1, True), result.stderr
    assert client.read_key() == before


def read_limit(**given):
    unset = dict.fromkeys(("rate_limit", "token_limit", "budget", "period", "expires"))
    (value,) = read_limits(**unset | given).values()
    return value


@pytest.mark.parametrize("text", ["2027-06-30", "2027-07-01T00:00", "2027-07-01T02:00+02:00", "2027-07-01 00:00Z"])
def test_a_date_is_the_last_day_and_a_time_is_in_utc_unless_it_has_a_zone(text):
    assert read_limit(expires=text) == datetime(2027, 7, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("option", ["rate_limit", "token_limit", "budget", "period", "expires"])
@pytest.mark.parametrize("text", ["", "-1", "nan", "inf", "soon", "9999-12-31", "2027-02-30"])
def test_a_limit_that_makes_no_sense_is_refused(option, text):
    with pytest.raises(typer.BadParameter, match="none"):
        read_limit(**{option: text})

"""A budget renews with its period, serves what it can pay for, and says when it has shortened a reply."""

import re
from datetime import date, timedelta

import pytest

from gateway.accounts.keys import store
from gateway.accounts.keys.key import Key, describe_budget
from gateway.accounts.keys.periods import find_first_day, find_renewal, format_time, get_today
from tests.support.gateway import run_command
from tests.support.openai_wire import chunk, completion, error_of, message_of, says, stream
from tests.support.provider import whole


@pytest.mark.parametrize(
    ("period", "today", "first_day", "renewal"),
    [
        ("day", "2026-12-31", "2026-12-31", "2027-01-01"),
        ("week", "2027-01-03", "2026-12-28", "2027-01-04"),
        ("week", "2027-01-04", "2027-01-04", "2027-01-11"),
        ("month", "2027-01-31", "2027-01-01", "2027-02-01"),
        ("month", "2028-02-29", "2028-02-01", "2028-03-01"),
        ("month", "2026-12-01", "2026-12-01", "2027-01-01"),
    ],
)
def test_periods_follow_the_calendar(period, today, first_day, renewal):
    assert find_first_day(period, date.fromisoformat(today)).isoformat() == first_day
    assert format_time(find_renewal(period, date.fromisoformat(today))) == f"{renewal} 00:00 UTC"


@pytest.mark.parametrize("period", ["day", "week", "month"])
def test_only_this_period_counts_and_a_refusal_says_when_it_ends(new_key, period):
    client = new_key(budget=1, period=period)
    first_day = find_first_day(period, get_today())
    client.store.spend({(client.name, str(first_day - timedelta(days=1))): 1}, [])
    assert client.chat("lab:paid", "One").status_code == 200
    client.store.spend({(client.name, str(first_day)): 0.99}, [])
    refused = client.chat("lab:paid", "Two")
    assert error_of(refused) == (403, "permission_denied")
    assert "needs about $0.0160" in message_of(refused)
    assert f"has $0.0070 of its budget of $1 a {period} left" in message_of(refused)
    assert f"renews on {format_time(find_renewal(period, get_today()))}" in message_of(refused)
    key = client.read_key()
    assert (key.period_spent, key.spent) == pytest.approx((0.993, 1.993))


@pytest.mark.parametrize("dollars", ["0", "0.00001", "100", "12345.67", "2000000"])
def test_a_budget_is_named_as_it_was_given(dollars):
    key = Key(id="key_1", name="ci", created_at=0, budget=float(dollars), period="week")
    assert describe_budget(key) == f"${dollars} a week"


def test_a_call_that_spans_midnight_is_charged_once(tmp_path, monkeypatch):
    keys = store.KeyStore(tmp_path)
    key = Key(id="key_1", name="ci", created_at=0, budget=1, period="day")
    keys.add(key, "hash")
    monkeypatch.setattr(store, "get_today", lambda: date(2027, 1, 5))
    keys.spend({(key.id, "2027-01-05"): 0.5}, [])
    hold = keys.new_hold_id()
    assert keys.reserve(key, hold, 0.1, 0.5) == 0.5
    monkeypatch.setattr(store, "get_today", lambda: date(2027, 1, 6))
    assert keys.reserve(key, keys.new_hold_id(), 0.1, 1) is None  # The call still holds part of the new day's budget.
    keys.spend({(key.id, "2027-01-06"): 0.25}, [hold])
    assert [(key.period_spent, key.spent) for key in keys.all()] == [(0.25, 0.75)]
    assert keys.reserve(key, keys.new_hold_id(), 0.1, 1) == 0.75


def test_five_cents_pay_for_a_prompt_of_three_and_not_for_a_second(new_key, provider):
    prompt = "The quick brown fox jumps over the lazy dog. " * 300  # This has 3,001 tokens in o200k_base.
    provider.answer(whole(completion() | {"usage": {"prompt_tokens": 3001, "completion_tokens": 3}}))
    client = new_key(budget=0.05)
    served = client.chat("lab:reader", prompt, max_tokens=100)
    assert (served.status_code, provider.sent["max_tokens"]) == (200, 100)
    assert "x-hobgate-dropped" not in served.headers
    needed, left = map(float, re.findall(r"\$(0\.\d{4})", message_of(client.chat("lab:reader", prompt + "Again."))))
    assert (0.03 < needed < 0.04, left, len(provider.requests)) == (True, 0.02, 1)


@pytest.mark.parametrize("cache_control", ["", "no-store"])
def test_a_lowered_limit_is_reported_on_a_stream_that_begins_with_a_keep_alive(new_key, provider, cache_control):
    provider.answer(stream(chunk(content=""), 0.3, chunk(content="Hi")))
    client = new_key(budget=0.0505)
    client.headers["cache-control"] = cache_control
    response = client.chat("lab:paid", max_tokens=100, stream=True)
    assert response.text.index(": keep-alive") < response.text.index('"Hi"')
    assert (response.headers["x-hobgate-dropped"], provider.sent["max_tokens"]) == ("max_tokens", 50)


def test_a_shortened_reply_is_not_the_answer_once_the_key_is_topped_up(limited_server, new_key, provider):
    provider.answer(whole(completion("Once", "length")), says("Once upon a time"))
    client = new_key(budget=0.05)
    assert client.chat("lab:paid", max_tokens=100).headers["x-hobgate-dropped"] == "max_tokens"
    run_command(limited_server.folder, "keys", "update", client.name, "--budget", "5")
    replies = [client.chat("lab:paid", max_tokens=100) for _ in range(2)]
    assert [reply.headers["x-hobgate-cache"] for reply in replies] == ["miss", "hit"]
    assert all("upon a time" in reply.text and "x-hobgate-dropped" not in reply.headers for reply in replies)


def test_a_reply_that_the_default_limit_cut_is_not_cached(new_key, provider):
    provider.answer(whole(completion("Once", "length")), says("Once upon a time"))
    client = new_key(budget=100)
    assert [client.chat("lab:paid").headers["x-hobgate-cache"] for _ in range(3)] == ["miss", "miss", "hit"]


@pytest.mark.parametrize(("budget", "is_thinking"), [(4, True), (0.5, False)])
def test_claude_s_thinking_is_lowered_with_the_limit(new_key, provider, budget, is_thinking):
    provider.answer(whole({"error": "The test needs no reply."}, 500))
    body = {"model": "claude-lab:claude-sonnet-4-5", "messages": [{"role": "user", "content": "Hello"}]}
    thinking = {"type": "enabled", "budget_tokens": 31999}
    new_key(budget=budget).post("/v1/messages", json=body | {"max_tokens": 32000, "thinking": thinking})
    assert (provider.refusals, provider.sent["max_tokens"]) == ([], budget * 1000)
    assert (provider.sent.get("thinking", {}).get("type") == "enabled") == is_thinking

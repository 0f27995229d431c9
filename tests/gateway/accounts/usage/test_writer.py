"""The writer counts a batch, in which one entry that cannot be counted loses no other."""

import asyncio
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from adapters.events import Usage
from adapters.profile import Profile
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.record import Attempt, Charge, RequestRecord
from gateway.accounts.usage.rows import UsageFilter
from gateway.accounts.usage.store import SCHEMA
from gateway.accounts.usage.writer import UsageWriter
from gateway.config.logs import log_context
from gateway.config.settings import load_settings
from gateway.providers.names import Target
from gateway.storage.sql.blocking import open_database

KEY = Key(id="key_1", name="ci", created_at=0, budget=10)


@pytest.fixture
def keys(tmp_path):
    store = KeyStore(tmp_path)
    store.add(KEY, "hash")
    return store


@pytest.fixture
def writer(tmp_path, monkeypatch, keys):
    monkeypatch.setenv("HOBGATE_HOME", str(tmp_path))
    return UsageWriter(load_settings({}, config=None, env_file=None), keys, [], str)


def target(profile):
    return Target(SimpleNamespace(prefix="far", profile=profile, is_remote=lambda model: True), "m")


def record(model="m"):
    return RequestRecord(log_context.get(), "chat", model, 0, KEY, code="success")


def count_requests(writer):
    return writer.store.report([], UsageFilter())["totals"]["requests"]


def test_a_charge_that_cannot_be_priced_loses_no_other_and_frees_its_hold(writer, keys):
    def fail(model):
        raise RuntimeError("The price tables are broken.")

    hold = keys.new_hold_id()
    assert keys.reserve(KEY, hold, 10, 10) == 10
    odd = Charge(KEY, target(fail), Usage(1, 1), True, hold)
    sound = Charge(KEY, target(lambda model: Profile(input_price=1e6)), Usage(3, 0), True, None)
    writer.write_batch([record(), odd, sound, record()])
    assert count_requests(writer) == 2
    assert keys.reserve(KEY, keys.new_hold_id(), 1, 10) == 7


def test_hidden_values_are_counted_across_workers(writer, keys, tmp_path):
    other = UsageWriter(load_settings({}, config=None, env_file=None), keys, [], str)
    writer.metrics.share_through(tmp_path, is_first=True)
    other.metrics.share_through(tmp_path, is_first=False)
    writer.write_batch([replace(record(), hidden={"secrets": 2}), record()])
    other.write_batch([replace(record(), hidden={"secrets": 1, "email": 4})])
    assert [row["hidden"] for row in writer.store.requests(10, None, None)] == [
        {"secrets": 1, "email": 4},
        {},
        {"secrets": 2},
    ]
    assert writer.store.report([], UsageFilter())["totals"]["hidden"] == {"secrets": 3, "email": 4}
    metrics = writer.metrics.render({}).decode()
    assert 'hobgate_hidden_values_total{kind="secrets",model="unknown"} 3.0' in metrics
    assert 'hobgate_hidden_values_total{kind="email",model="unknown"} 4.0' in metrics


def test_text_that_the_database_refuses_stops_no_later_batch(writer):
    writer.write_batch([record("half of a pair: \ud83d"), record()])
    writer.write_batch([record()])
    assert count_requests(writer) == 3
    assert len(writer.store.requests(10, None, None)) == 3


def test_a_long_report_in_another_process_does_not_hold_up_a_batch(writer, tmp_path):
    with open_database(tmp_path, None, SCHEMA).transaction(read_only=True) as connection:
        connection.exec_driver_sql("SELECT count(*) FROM sums").scalar_one()
        writer.write_batch([record()])
        assert (writer.is_behind, count_requests(writer)) == (False, 1)


async def test_a_long_report_does_not_hold_up_a_budget(writer):
    queue = UsageQueue(writer)
    has_begun, may_end = threading.Event(), threading.Event()

    def report():
        has_begun.set()
        return may_end.wait(10)

    reading = asyncio.create_task(queue.read_after_flush(report))
    await asyncio.to_thread(has_begun.wait, 10)
    await queue.run_after_flush(may_end.set)
    assert await reading


def test_attempts_are_logged_in_order_and_bounded(writer):
    attempts = [Attempt("a:\ud83d", "KEY_1", "rate_limited", "x" * 9000, 0.25), Attempt("b:m", "", "success", "", 1.5)]
    writer.write_batch([replace(record(), attempts=attempts), record()])
    untried, tried = writer.store.requests(10, None, None)
    assert untried["attempts"] == []
    assert tried["attempts"] == [
        {"target": "a:?", "endpoint": "KEY_1", "code": "rate_limited", "reason": "x" * 500, "seconds": 0.25},
        {"target": "b:m", "endpoint": "", "code": "success", "reason": "", "seconds": 1.5},
    ]


def test_a_flood_of_refusals_leaves_room_for_other_keys_and_for_later_ones(writer):
    refusal = replace(record(), code="rate_limited", error="No.", is_over_limit=True)
    of_another_key = replace(refusal, key=Key(id="key_2", name="other", created_at=0))
    writer.write_batch([*[refusal] * 50, of_another_key, replace(refusal, began=599), replace(refusal, began=600)])
    listed = [(row["key"], row["time"]) for row in writer.store.requests(100, None, None)]
    assert listed == [("ci", 600), ("other", 0), *[("ci", 0)] * 10]
    assert count_requests(writer) == 53


def test_usage_is_saved_while_the_keys_cannot_be(writer, tmp_path):
    (tmp_path / "keys.db").write_text("not a database" * 100)
    writer.write_batch([Charge(KEY, target(lambda model: Profile(input_price=1e6)), Usage(3, 0), True, None), record()])
    assert (count_requests(writer), writer.is_behind) == (1, True)

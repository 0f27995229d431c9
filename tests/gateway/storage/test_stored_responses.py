"""No fault of its database deletes a stored response, or passes it off as never having existed."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.openai_wire import error_of, message_of, says


@pytest.fixture
def stored(start_gateway, provider, lab):
    """Return a running server, and the path of a response that is on its disk."""
    provider.answer(says("Keep me"))
    first = start_gateway(config=lab)
    response = first.sdk.responses.create(model="lab:m", input="Hello")
    first.stop()
    return start_gateway(), f"/v1/responses/{response.id}"


def run_sql(server, statement):
    with closing(sqlite3.connect(server.home / "responses" / "cache.db", isolation_level=None)) as database:
        database.execute(statement)


def test_a_change_in_the_table_deletes_nothing(stored):
    server, path = stored
    assert server.http.get(path).status_code == 200
    run_sql(server, "ALTER TABLE Cache RENAME COLUMN mode TO renamed")
    waiting = server.sdk.responses.create(model="lab:m", input="Another")
    failed = server.http.get(path)
    run_sql(server, "SELECT renamed FROM Cache")
    assert error_of(failed) == (500, "internal_error")
    assert "mode" in message_of(failed)
    run_sql(server, "ALTER TABLE Cache RENAME COLUMN renamed TO mode")
    assert server.http.get(path).status_code == 200
    assert server.sdk.responses.retrieve(waiting.id).output_text == "Keep me"


def test_a_damaged_store_is_moved_aside(stored):
    server, path = stored
    database = server.home / "responses" / "cache.db"
    damaged = b"x" * 16 + database.read_bytes()[16:]
    database.write_bytes(damaged)
    assert server.http.get(path).status_code == 404
    (kept,) = server.home.glob("responses.damaged-*")
    assert (kept / "cache.db").read_bytes() == damaged
    assert b"Keep me" in damaged
    assert kept.name in server.log
    response = server.sdk.responses.create(model="lab:m", input="Another")
    assert server.sdk.responses.retrieve(response.id).output_text == "Keep me"

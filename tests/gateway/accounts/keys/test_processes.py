"""Keys stay right when their database is replaced, when a server dies, and when two servers share a home."""

import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from gateway.accounts.keys.key import Key, hash_secret, new_id, new_secret
from gateway.accounts.keys.store import KeyStore
from tests.support.needs import eventually, require_module
from tests.support.openai_wire import says
from tests.support.provider import HANG, Reply
from tests.support.services import Postgres
from tests.support.state import PRICED


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(scope="module")
def postgres():
    service = Postgres().start()
    yield service
    service.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


def add_key(home, url=None, **rights):
    """Store a key, and return the headers that send it."""
    secret = new_secret()
    key_id = new_id()
    KeyStore(home, url).add(Key(id=key_id, name=key_id, created_at=0, **rights), hash_secret(secret.encode()))
    return {"x-api-key": secret}


def status_for(server, headers):
    return server.http.get("/usage", headers=headers).status_code


def ask_paid(server, headers, text, seconds=60):
    body = {"model": "lab:paid", "messages": [{"role": "user", "content": text}]}
    return httpx.post(f"{server.url}/v1/chat/completions", json=body, headers=headers, timeout=seconds, trust_env=False)


@pytest.mark.parametrize("put_in_place", [shutil.move, shutil.copyfile])
def test_a_server_follows_a_keys_database_that_is_replaced(home, tmp_path, start_gateway, put_in_place):
    old = add_key(home)
    server = start_gateway()
    later = add_key(home)  # A write-ahead log that outlived this change would be applied to the new file.
    eventually(lambda: status_for(server, later) == 200)
    (tmp_path / "backup").mkdir()
    restored = [add_key(tmp_path / "backup") for _ in range(40)]
    put_in_place(tmp_path / "backup" / "keys.db", home / "keys.db")
    assert len(KeyStore(home).all()) == 40
    eventually(lambda: [status_for(server, key) for key in (old, later, restored[-1])] == [401, 401, 200], 5)
    for key in KeyStore(home).all():
        KeyStore(home).revoke(key.id, forget=False)
    eventually(lambda: status_for(server, restored[-1]) == 401, 5)


def test_a_keys_database_that_goes_missing_does_not_open_the_server(home, start_gateway, provider, lab):
    provider.answer(says("Hi"))
    key = add_key(home)
    server = start_gateway(config=lab + PRICED)
    (home / "keys.db").rename(home / "elsewhere.db")
    assert ask_paid(server, key, "Hello").status_code == 200
    assert status_for(server, key) == 200  # This saves the cost of the call, which must not make an empty database.
    eventually(lambda: status_for(server, {}) == 401 and "The keys stay as they were" in server.log)
    (home / "elsewhere.db").replace(home / "keys.db")
    assert eventually(lambda: KeyStore(home).all()[0].spent) == pytest.approx(0.003)


def test_only_a_dead_process_loses_its_holds(home, start_gateway, provider, lab, database_url):
    key = add_key(home, database_url, budget=1)
    options = {"config": lab + PRICED, "env": {"HOBGATE_DATABASE_URL": database_url}}
    first = start_gateway(**options)
    second = start_gateway(**options)
    provider.answer(Reply([HANG]), says("Hi"))
    with ThreadPoolExecutor() as threads:
        threads.submit(ask_paid, first, key, "This call holds the whole budget.")
        try:
            eventually(lambda: provider.requests)
            if database_url:  # A live server takes its lock again when it has lost its connection.
                with require_module("psycopg").connect(database_url) as connection:
                    others = "pid <> pg_backend_pid() AND datname = current_database()"
                    connection.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
            else:
                psutil.Process(first.process.pid).suspend()
            with pytest.raises(httpx.ReadTimeout):
                ask_paid(second, key, "This call must wait.", 7 if database_url else 2)
            assert len(provider.requests) == 1
        finally:
            first.process.kill()
    assert ask_paid(second, key, "The other server is dead.", 30).status_code == 200


def test_a_restart_frees_the_holds_of_a_killed_server(home, start_gateway, provider, lab, database_url):
    key = add_key(home, database_url, budget=1)
    options = {"config": lab + PRICED, "env": {"HOBGATE_DATABASE_URL": database_url}}
    killed = start_gateway(**options)
    provider.answer(Reply([HANG]), says("Hi"))
    with ThreadPoolExecutor() as threads:
        threads.submit(ask_paid, killed, key, "This call holds the whole budget.")
        eventually(lambda: provider.requests)
        killed.process.kill()
    assert ask_paid(start_gateway(**options), key, "Hello", 20).status_code == 200
    assert len(list(home.glob("processes/*"))) == (0 if database_url else 1)


def test_a_hold_that_names_no_process_lasts_until_it_ends(home):
    add_key(home, budget=1)
    store = KeyStore(home)
    (key,) = store.all()
    with closing(sqlite3.connect(home / "keys.db")) as db, db:  # Version 0.1.0 wrote holds like this one.
        db.execute("INSERT INTO holds VALUES ('0123456789abcdef01234567', ?, 1, ?)", (key.id, time.time() + 3600))
    assert store.reserve(key, store.new_hold_id(), 0.1, 1) is None
    with closing(sqlite3.connect(home / "keys.db")) as db, db:
        db.execute("UPDATE holds SET ends_at = 0")
    assert store.reserve(key, store.new_hold_id(), 0.1, 1) == 1


def test_servers_on_one_home_share_a_rate_limit(home, start_gateway):
    limited = add_key(home, requests_per_minute=20)
    unlimited = add_key(home)
    servers = start_gateway(), start_gateway()
    assert {status_for(server, unlimited) for server in servers} == {200}
    assert not (home / "rates.db").exists()
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda server: server.http.get("/usage", headers=limited), servers * 20))
    assert sorted(reply.status_code for reply in replies) == [200] * 20 + [429] * 20
    assert all(0 < int(reply.headers["retry-after"]) <= 60 for reply in replies if reply.is_error)


def test_a_rate_limit_holds_on_each_server_while_the_shared_count_is_damaged(home, start_gateway):
    key = add_key(home, requests_per_minute=2)
    (home / "rates.db").write_text("not a database" * 100)
    server = start_gateway()
    assert [status_for(server, key) for _ in range(3)] == [200, 200, 429]
    assert "rates.db cannot be used" in server.log

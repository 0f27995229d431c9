"""The cache answers repeated requests, shares calls in flight, and survives damage to its store."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.needs import eventually
from tests.support.openai_wire import call_chunk, chunk, completion, says, stream, tool
from tests.support.provider import HANG, sse, whole
from tests.support.recorded import Said
from tests.support.sdk import HELLO, complete


@pytest.fixture
def start(start_gateway, provider, lab):
    provider.answer(says("Hi"))
    return lambda settings="", **env: start_gateway(config=f"{lab}[cache]\n{settings}", env=env)


def cache_status(response):
    return response.headers["x-hobgate-cache"]


def text(response):
    return response.json()["choices"][0]["message"]["content"]


def database(gateway):
    return gateway.home / "cache" / "responses" / "cache.db"


def test_a_repeat_is_a_hit_until_the_cache_is_cleared(start, provider):
    gateway = start("[aliases]\nfast = 'lab:m'")
    first = gateway.chat("lab:m")
    second = gateway.chat("fast", user="ann", stop=None)
    assert (cache_status(first), cache_status(second), first.json()) == ("miss", "hit", second.json())
    report = gateway.http.get("/cache").json()
    assert (report["entries"], report["hits"], report["misses"]) == (1, 1, 1)
    assert (report["max_mb"], report["ttl_seconds"]) == (500, 86400)
    assert gateway.http.delete("/cache").json() == {"removed": 1}
    assert (cache_status(gateway.chat("lab:m")), len(provider.requests)) == ("miss", 2)


def test_entries_outlive_the_server_but_not_their_time(start):
    first = start()
    first.chat("lab:m")
    first.stop()
    second = start("ttl_seconds = 0.3")
    assert cache_status(second.chat("lab:m")) == "hit"
    second.chat("lab:brief")
    time.sleep(0.3)
    eventually(lambda: cache_status(second.chat("lab:brief")) == "miss")


def test_whatever_can_change_the_answer_changes_the_key(start):
    """Reported fault 16."""
    gateway = start()
    changes = [
        *({}, {"reasoning_effort": "low"}, {"reasoning_effort": "high"}, {"seed": 0}, {"temperature": 0}),
        *({"top_k": 1}, {"n": 2}, {"max_tokens": 3}, {"stop": "x"}, {"logprobs": True}, {"text": "Hello "}),
        *({"tools": [tool("f", a="string", b="string")]}, {"tools": [tool("f", b="string", a="string")]}),
    ]
    assert {cache_status(gateway.chat("lab:m", **change)) for change in changes} == {"miss"}
    assert {cache_status(gateway.chat("lab:m", **change)) for change in changes} == {"hit"}
    assert cache_status(gateway.chat("lab:other")) == "miss"


def test_streamed_and_whole_requests_share_an_entry(start, provider):
    gateway = start()
    pieces = [chunk(reasoning="H"), chunk(reasoning="m"), chunk(content="H"), chunk(content="i")]
    provider.answer(stream(*pieces, call_chunk(0, "a", "f", "{"), call_chunk(0, arguments="}")), whole(completion()))
    gateway.chat("lab:m", stream=True)
    expected = Said("Hi", "Hm", "", [("f", {})], "tool_calls", (7, 3, 0, 0))
    assert [Said.in_reply(complete(gateway, "lab:m", stream=s, validate=True)) for s in (False, True)] == [expected] * 2
    gateway.chat("lab:other")
    assert complete(gateway, "lab:other", stream=True).choices[0].message.content == "Hi"
    assert len(provider.requests) == 2


def test_errors_and_broken_or_abandoned_streams_are_not_stored(start, provider):
    gateway = start()
    provider.answer(whole({}, 400), sse(chunk(content="H")), sse(chunk(content="H"), HANG), says("Hi"))
    gateway.chat("lab:m")
    gateway.chat("lab:m", stream=True)
    with gateway.sdk.chat.completions.create(model="lab:m", messages=HELLO, stream=True) as chunks:
        next(chunks)
    assert provider.caller_left.wait(10)
    response = gateway.chat("lab:m")
    assert (cache_status(response), text(response)) == ("miss", "Hi")


def test_identical_requests_in_flight_make_one_call_even_if_the_first_leaves(start, provider):
    gateway = start()
    resume = threading.Event()
    provider.answer(stream(chunk(content="H"), resume, chunk(content="i")))
    with ThreadPoolExecutor() as pool:
        with gateway.sdk.chat.completions.create(model="lab:m", messages=HELLO, stream=True):
            others = [pool.submit(complete, gateway, "lab:m", stream=streamed) for streamed in (True, False, True)]
            eventually(lambda: gateway.http.get("/cache").json()["hits"] == 3)
        time.sleep(0.1)
        resume.set()
        assert [other.result().choices[0].message.content for other in others] == ["Hi"] * 3
    assert len(provider.requests) == 1


def test_cache_control(start, provider):
    gateway = start()
    provider.answer(says("1"), says("2"), says("3"))
    directives = ["", "no-cache", "", "No-Store", ""]
    responses = [gateway.chat("lab:m", headers={"cache-control": directive}) for directive in directives]
    assert [text(response) for response in responses] == ["1", "2", "2", "3", "2"]
    assert [cache_status(response) for response in responses] == ["miss", "bypass", "hit", "bypass", "hit"]


def test_sampled_false_keeps_only_repeatable_requests(start):
    gateway = start("sampled = false")
    statuses = [cache_status(gateway.chat("lab:m", **fields)) for fields in ({}, {"seed": 0}, {"temperature": 0}) * 2]
    assert statuses == ["bypass", "miss", "miss", "bypass", "hit", "hit"]


def test_it_can_be_turned_off(start):
    gateway = start(PROMPTS_CACHE_ENABLED="0")
    assert [cache_status(gateway.chat("lab:m")) for _ in range(2)] == ["bypass"] * 2
    assert gateway.http.get("/health").json()["cache"] == {"status": "off"}
    assert not database(gateway).exists()


@pytest.mark.parametrize("size", [10_000, 200_000])
def test_the_cap_holds_on_disk_and_the_oldest_go_first(start, provider, size):
    gateway = start("max_mb = 1")
    provider.answer(says("x" * size))
    count = 3_000_000 // size
    for number in range(count):
        gateway.chat("lab:m", str(number))
    assert gateway.http.get("/cache").json()["size_bytes"] <= 1_000_000
    assert sum(path.stat().st_size for path in database(gateway).parent.rglob("*") if path.is_file()) <= 1_000_000
    assert [cache_status(gateway.chat("lab:m", str(number))) for number in (count - 1, 0)] == ["hit", "miss"]


def assert_degraded_but_serving(gateway):
    assert text(gateway.chat("lab:m")) == "Hi"
    health = gateway.http.get("/health")
    assert (health.status_code, health.json()["status"]) == (200, "degraded")
    assert health.json()["cache"]["error"] in gateway.log


def test_a_damaged_database_is_reported_and_made_anew(start):
    first = start()
    first.stop()
    database(first).write_bytes(b"not a database" * 1000)
    second = start()
    assert_degraded_but_serving(second)
    assert second.http.get("/cache").json()["entries"] == 1
    second.http.delete("/cache")
    assert second.http.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(
    "damage",
    ["UPDATE Cache SET value = x'7b'", "UPDATE Cache SET mode = 4, value = x'80054b012e'", "DROP TABLE Cache"],
    ids=["entry", "pickled entry", "table"],
)
def test_damage_while_running_is_reported(start, damage):
    gateway = start()
    gateway.chat("lab:m")
    gateway.http.get("/cache")
    connection = sqlite3.connect(database(gateway), isolation_level=None)
    connection.execute(damage)
    connection.close()
    assert_degraded_but_serving(gateway)


def test_a_cache_that_cannot_be_written_is_reported(start, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "cache").write_text("a file where the folder should be")
    assert_degraded_but_serving(start())


def test_unknown_fields_that_were_streamed_in_pieces_are_joined(start, provider):
    gateway = start()
    provider.answer(stream(*(chunk(function_call={"name": "f", "arguments": text}) for text in ("[", "[", "1]]"))))
    gateway.chat("lab:m", stream=True)
    assert gateway.chat("lab:m").json()["choices"][0]["message"]["function_call"] == {"name": "f", "arguments": "[[1]]"}


def test_a_whole_request_that_joins_a_failing_stream_still_falls_back(start, provider):
    gateway = start("[aliases]\nboth = ['lab:m', 'lab:n']")
    resume = threading.Event()
    provider.answer(sse(chunk(content="H"), resume), says("Hi"))
    with ThreadPoolExecutor() as pool, gateway.sdk.chat.completions.create(model="lab:m", messages=HELLO, stream=True):
        joined = pool.submit(gateway.chat, "both")
        eventually(lambda: gateway.http.get("/cache").json()["hits"] == 1)
        resume.set()
        assert joined.result().headers["x-hobgate-model"] == "lab:n"


def test_clearing_leaves_no_reply_on_disk(start, provider):
    gateway = start()
    provider.answer(says("a private answer"))
    gateway.chat("lab:m")

    def is_on_disk():
        return any(b"private" in path.read_bytes() for path in gateway.home.rglob("*") if path.is_file())

    gateway.http.get("/usage")  # This writes the request's usage, so that no file comes or goes during the search.
    assert gateway.http.get("/cache").json()["entries"] == 1
    assert is_on_disk()
    assert gateway.http.delete("/cache").json() == {"removed": 1}
    assert not is_on_disk()

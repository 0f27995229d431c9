"""Clients that stall and replies that are too large cost a bounded amount, for a bounded time."""

import asyncio
import gc
import time
import weakref
from contextlib import ExitStack, suppress

import psutil
import pytest

from gateway.server import memory
from tests.gateway.server.memory.test_cycles import WIRES
from tests.support import raw_client
from tests.support.instrumented import start_instrumented
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, completion, error_of, events_of, says, stream
from tests.support.provider import HANG, Reply, sse, whole
from tests.support.rows import every_row

MB = 1_000_000
CHAT = "/v1/chat/completions"
PIECE = sse(chunk(content="x" * 50_000)).pieces[0]


@pytest.fixture
def start(tmp_path, lab, request):
    def start(constants=None, config=lab, env=None):
        server = start_instrumented(tmp_path, config=config, env=env, constants=constants)
        request.addfinalizer(server.stop)
        return server

    return start


def question(text, **fields):
    return {"model": "lab:m", "messages": [{"role": "user", "content": text}], **fields}


def resident_mb(server):
    return psutil.Process(server.process.pid).memory_info().rss / MB


def is_held(server, client):
    """Whether the server still has a descriptor for this client."""
    peers = [one.raddr.port for one in psutil.Process(server.process.pid).net_connections() if one.raddr]
    return client.getsockname()[1] in peers


@pytest.mark.parametrize(("clients", "limit_mb"), [(5, 70), (24, 120)])
def test_a_stream_is_not_pulled_far_ahead_of_a_client_that_never_reads(start, provider, clients, limit_mb):
    server = start()
    provider.answer(says("Hi"), *[sse(*[PIECE] * 1000, HANG)] * clients, says("Hi"))
    server.chat("lab:m")
    before = resident_mb(server)
    with ExitStack() as stack:
        for number in range(clients):
            stack.enter_context(raw_client.post(server, CHAT, question(str(number), stream=True)))
        eventually(lambda: len(provider.requests) == 1 + clients)
        time.sleep(4)
        assert resident_mb(server) < before + limit_mb
        assert [server.chat("lab:m", "Small").headers["x-hobgate-cache"] for _ in range(2)] == ["miss", "hit"]
    eventually(lambda: resident_mb(server) < before + 30)


@pytest.mark.parametrize("streams", [True, False])
def test_a_reply_too_large_to_cache_arrives_whole_and_gives_its_room_back(start, provider, streams):
    server = start({"gateway.pipeline.shared_call:MAX_TOTAL_BUFFER_BYTES": 1 * MB})
    texts = [f"{number:>50000}" for number in range(40)]
    provider.answer(stream(*(chunk(content=text) for text in texts)) if streams else whole(completion("".join(texts))))
    for _ in range(2):
        response = server.chat("lab:m", stream=streams)
        if streams:
            text = "".join(one["choices"][0]["delta"].get("content") or "" for one in events_of(response)[:-1])
        else:
            text = response.json()["choices"][0]["message"]["content"]
        assert (response.headers["x-hobgate-cache"], text) == ("miss", "".join(texts))
    provider.answer(says("x" * 900_000))
    for text in "ab":
        assert [server.chat("lab:m", text).headers["x-hobgate-cache"] for _ in range(2)] == ["miss", "hit"]


@pytest.mark.parametrize("streams", [True, False])
def test_a_client_that_never_reads_does_not_hold_up_one_that_shares_its_call(start, provider, streams):
    server = start({"gateway.pipeline.shared_call:MAX_STALL_SECONDS": 1})
    provider.answer(stream(chunk(content="x"), 1.0, *[PIECE] * 500))
    with raw_client.post(server, CHAT, question("Hello", stream=True)) as stalled:
        eventually(lambda: provider.requests)
        response = server.chat("lab:m", stream=streams)
        assert response.headers["x-hobgate-cache"] == "hit"
        assert response.text.count("x" * 50_000) == 500
        received = b""
        while not received.endswith(b"0\r\n\r\n"):
            received = received[-1000:] + stalled.recv(MB)
        assert b"shared with an identical request" in received


def test_connections_that_stall_are_closed_and_others_are_not(start, provider):
    limits = ("MAX_HEAD_SECONDS", "MAX_BODY_SECONDS", "MAX_UNREAD_SECONDS")
    server = start({f"gateway.server.connections:{name}": 2 for name in limits})
    replies = {
        "endless": sse(*[PIECE] * 1000, HANG),
        "large": whole(completion("x" * 20 * MB)),
        "slow": whole(completion()).after(6),
        "quick": whole(completion()),
    }
    provider.answer(lambda asked: replies[asked.json["messages"][0]["content"]])
    quick = raw_client.request_bytes(CHAT, question("quick"))
    openings = {
        "nothing": b"",
        "half a head": quick[:30],
        "half a body": quick[:-5],
        "half a second request": quick,
        "a head that trickles": b"GET /health HTTP/1.1\r\nx: ",
        "an unread stream": raw_client.request_bytes(CHAT, question("endless", stream=True)),
        "an unread reply": raw_client.request_bytes(CHAT, question("large")),
    }
    with ExitStack() as stack:
        clients = {name: stack.enter_context(raw_client.connect(server)) for name in openings}
        for name, opening in openings.items():
            clients[name].sendall(opening)
        assert clients["half a second request"].recv(12) == b"HTTP/1.1 200"
        time.sleep(0.2)
        clients["half a second request"].sendall(quick[:30])
        idle = stack.enter_context(raw_client.post(server, CHAT, question("quick")))
        waiting = stack.enter_context(raw_client.post(server, CHAT, question("slow")))

        def all_are_closed():
            with suppress(OSError):
                clients["a head that trickles"].send(b"x")
            return not any(is_held(server, client) for client in clients.values())

        eventually(all_are_closed, 20)
        assert waiting.recv(12) == b"HTTP/1.1 200"
        assert is_held(server, idle)
    assert provider.caller_left.is_set()
    assert "Traceback" not in server.log and "ASGI" not in server.log


def test_a_client_that_reads_slowly_gets_all_of_a_large_reply(start, provider):
    server = start(
        {"gateway.server.connections:MAX_UNREAD_SECONDS": 2, "gateway.server.connections:MAX_HEAD_SECONDS": 2}
    )
    provider.answer(whole(completion("x" * 30 * MB)))
    received = 0
    with server.http.stream("POST", CHAT, json=question("Hello")) as response:
        for piece in response.iter_bytes(MB):
            received += len(piece)
            time.sleep(0.2)
    assert received > 30 * MB


def test_stalled_connections_together_hold_a_bounded_amount(start, provider):
    server = start({"gateway.server.connections:MAX_STALLED_BYTES": 25 * MB})
    provider.answer(whole(completion("x" * 24 * MB)))
    with ExitStack() as stack:
        clients = [stack.enter_context(raw_client.post(server, CHAT, question(text))) for text in "ab"]
        clients.append(stack.enter_context(raw_client.connect(server)))
        clients[-1].sendall(raw_client.request_bytes(CHAT, question("x" * 20 * MB))[:-1])
        eventually(lambda: [is_held(server, client) for client in clients].count(True) == 1, 20)


def test_endless_headers_are_refused(start):
    with raw_client.connect(start()) as client, pytest.raises(ConnectionError):
        client.sendall(b"GET /health HTTP/1.1\r\n" + b"x: %b\r\n" % (b"y" * 1000) * 50_000)


def test_an_oversized_reply_is_fetched_once(start, provider):
    rows, env = every_row(provider.url)
    modules = ("transport.framing", "transport.response", "bedrock.frames")
    constants = {f"adapters.{module}:MAX_REPLY_BYTES": MB for module in modules}
    server = start(constants, rows.replace("retries = 0", "retries = 2"), env | {"HOBGATE_ALLOW_REMOTE": "1"})
    for wire in WIRES.values():
        for streams in (False, True):
            provider.reset()
            beginning = b"\x00\xff\xff\xff" if wire.model.startswith("bedrock") else b""
            provider.answer(Reply([beginning + b" " * 2 * MB]))
            response = server.chat(wire.model, stream=streams)
            assert (error_of(response), len(provider.requests)) == ((502, "parse_error"), 1), (wire.model, streams)
            assert response.headers["x-should-retry"] == "false"


@pytest.mark.parametrize("model", ["lab:m", "claude:m"])
def test_only_the_beginning_of_an_endless_error_is_read(gateway, provider, model):
    provider.answer(Reply([b"Too many requests. " * 100_000, HANG], status=429))
    assert error_of(gateway.chat(model)) == (429, "rate_limited")


def test_resident_memory_comes_back_after_a_burst_of_failures(start, provider):
    server = start()
    provider.answer(whole({"error": "no"}, 400), Reply([HANG]))
    server.chat("lab:m")
    server.http.get("/usage")  # The first write of usage imports its libraries.
    before = resident_mb(server)
    with ExitStack() as stack:
        for number in range(20):
            stack.enter_context(raw_client.post(server, CHAT, question(f"{number} {'x' * 5 * MB}")))
        eventually(lambda: len(provider.requests) == 21, 60)
        assert resident_mb(server) > before + 100
    eventually(lambda: resident_mb(server) < before + 30)


async def test_large_cycles_that_a_library_leaves_are_collected(monkeypatch):
    class Cycle:
        def __init__(self):
            self.itself, self.data = self, b"x" * 40 * MB

    monkeypatch.setattr(memory, "_CHECK_SECONDS", 0.01)
    monkeypatch.setattr(memory, "MAX_COLLECTION_SHARE", 1)
    requests = {"one in hand"}
    gc.disable()
    upkeep = asyncio.create_task(memory.release_free_memory(requests))
    try:
        async with asyncio.timeout(60):
            await asyncio.sleep(0.1)
            in_use, abandoned = Cycle(), weakref.ref(Cycle())
            while abandoned():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            # This one outlived that collection, and memory does not grow again.
            in_use = weakref.ref(in_use)
            requests.clear()
            while in_use():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
    finally:
        upkeep.cancel()
        gc.enable()

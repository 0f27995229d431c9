"""However a request ends, its prompt is freed without the garbage collector, which is off in these servers."""

import importlib
import itertools
import pkgutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.contract import wires
from tests.support import raw_client
from tests.support.gateway import NOWHERE, run_command
from tests.support.instrumented import LARGE_BYTES, large_garbage, start_instrumented
from tests.support.needs import eventually
from tests.support.openai_wire import says
from tests.support.provider import HANG, RESET, Reply, whole
from tests.support.recorded import Said
from tests.support.rows import every_row

WIRES = {
    one.name: importlib.import_module(f"{wires.__name__}.{one.name}").WIRE
    for one in pkgutil.iter_modules(wires.__path__)
}
PATHS = ("/v1/chat/completions", "/v1/messages", "/v1/responses")
CONFIG = f"""
retried = {{ base_url = "URL/v1", retries = 1, max_retry_wait = 0.01 }}
slow = {{ base_url = "URL/v1", retries = 0, first_token_timeout = 0.3, idle_timeout = 0.3 }}
slow-sdk = {{ protocol = "responses", base_url = "URL", retries = 0, first_token_timeout = 0.3, idle_timeout = 0.3 }}
down = {{ base_url = "{NOWHERE}/v1", retries = 0 }}
down-sdk = {{ protocol = "responses", base_url = "{NOWHERE}", retries = 0 }}
narrow = {{ base_url = "URL/v1", retries = 0, max_concurrency = 1, queue_timeout = 0.1 }}
shut = {{ base_url = "URL/v1", remote = true }}
[aliases]
chain = ["shut:m", "down:m", "retried:m"]
"""
numbers = itertools.count()


@pytest.fixture(scope="module", params=["1", "0"], ids=["cached", "uncached"])
def server(request, tmp_path_factory, session_provider):
    rows, env = every_row(session_provider.url)
    env |= {"PROMPTS_CACHE_ENABLED": request.param, "HOBGATE_ALLOW_REMOTE": "openai,claude,gemini,bedrock,resp"}
    config = rows + CONFIG.replace("URL", session_provider.url)
    server = start_instrumented(tmp_path_factory.mktemp("cycles"), config=config, env=env, collects=False)
    yield server
    server.stop()


@pytest.fixture(params=WIRES)
def wire(request):
    return WIRES[request.param]


def large_request(path, model, stream):
    prompt = f"{next(numbers)} " + "x" * LARGE_BYTES
    if path == "/v1/responses":
        return {"model": model, "stream": stream, "input": prompt}
    return {"model": model, "stream": stream, "max_tokens": 9000, "messages": [{"role": "user", "content": prompt}]}


def statuses(server, model, **options):
    """Asks in every dialect, streamed and whole, all at once."""

    def ask(path, stream):
        return server.http.post(path, json=large_request(path, model, stream), **options).status_code

    with ThreadPoolExecutor(6) as threads:
        return set(threads.map(ask, PATHS * 2, [True] * 3 + [False] * 3))


def asks_for_a_stream(asked):
    return asked.json.get("stream") or "stream" in asked.path


def assert_nothing_is_left(server):
    time.sleep(0.15)  # The server notices a departure at its next tick.
    assert " ".join(large_garbage(server)) == ""
    assert "Traceback" not in server.log


def test_replies_and_failures_of_every_protocol(server, provider, wire):
    def answer(asked):
        return wire.reply(Said("Hi", finish="stop", usage=(7, 3, 0, 0)), asks_for_a_stream(asked))

    for reply, expected in [
        (answer, {200}),
        (Reply([RESET]), {502}),
        (wire.failure(400, "No"), {400}),
        (wire.failure(503, "Overloaded"), {502}),
        (Reply([b"{not JSON"]), {502}),
        (Reply([b"{", RESET]), {502}),
        (wire.broken("Hi", error=True), {200, 502}),
    ]:
        provider.answer(reply)
        assert statuses(server, wire.model) <= expected
    assert_nothing_is_left(server)


@pytest.mark.parametrize("has_begun", [False, True], ids=["before the reply", "in mid-stream"])
def test_clients_that_hang_up(server, provider, wire, has_begun):
    reply = wire.broken("Hi", error=False) if has_begun else Reply([])
    reply.pieces.append(HANG)
    provider.answer(reply)
    cases = list(itertools.product(PATHS, [True, False]))
    clients = [raw_client.post(server, path, large_request(path, wire.model, stream)) for path, stream in cases]
    eventually(lambda: len(provider.requests) == len(cases))
    for client, (_, stream) in zip(clients, cases, strict=True):
        if has_begun and stream:
            assert client.recv(12) == b"HTTP/1.1 200"
        client.close()
    assert provider.caller_left.wait(10)
    assert_nothing_is_left(server)


@pytest.mark.parametrize(
    ("model", "reply", "expected"),
    [
        ("retried:m", Reply([RESET]), {502}),
        ("chain", Reply([RESET]), {502}),
        ("chain", whole({}, 400), {400}),
        ("slow:m", Reply([HANG]), {504}),
        ("slow-sdk:m", Reply([HANG]), {504}),
        ("down:m", None, {502}),
        ("down-sdk:m", None, {502}),
        ("narrow:m", Reply([0.5, RESET]), {429, 502}),
        ("shut:m", None, {403}),
        ("nobody:m", None, {404}),
        (7, None, {400}),
    ],
)
def test_retries_fallbacks_timeouts_and_refusals(server, provider, model, reply, expected):
    provider.answer(reply)
    assert statuses(server, model) == expected
    assert_nothing_is_left(server)


def test_a_fallback_that_answers(server, provider):
    provider.answer(says("Hi"))
    assert statuses(server, "chain") == {200}
    assert_nothing_is_left(server)


def test_identical_requests_that_fail_together(server, provider):
    provider.answer(Reply([0.3, RESET]))
    with ThreadPoolExecutor(3) as threads:
        replies = threads.map(server.chat, ["lab:m"] * 3, ["x" * LARGE_BYTES] * 3)
        assert {reply.status_code for reply in replies} == {502}
    assert_nothing_is_left(server)


@pytest.mark.parametrize("path", [*PATHS, "/v1/embeddings", "/v1/messages/count_tokens"])
def test_bodies_that_are_malformed_or_cut_off(server, path):
    for size in (LARGE_BYTES, 2_000_000):  # The larger is parsed in a thread.
        assert server.http.post(path, content=b'{"model": "' + b"x" * size).status_code == 400
    with raw_client.connect(server) as client:
        client.sendall(raw_client.request_bytes(path, {"model": "x" * 10 * LARGE_BYTES})[:-1])
    assert_nothing_is_left(server)


@pytest.mark.parametrize("model", ["lab:m", "gemini:m", "chain"])
def test_requests_that_are_no_chat(server, provider, model):
    provider.answer(Reply([RESET]), Reply([HANG]) if model != "chain" else Reply([RESET]))
    document = {"model": model, "input": "x" * LARGE_BYTES}
    assert server.http.post("/v1/embeddings", json=document).status_code == 502
    asked_before = len(provider.requests)
    with raw_client.post(server, "/v1/embeddings", document):
        eventually(lambda: len(provider.requests) > asked_before)
    assert_nothing_is_left(server)


def test_a_spent_budget_and_a_wrong_key(tmp_path, provider, request):
    rows, env = every_row(provider.url)
    key = run_command(tmp_path, "keys", "create", "poor", "--remote", "--budget", "0.000001").stdout.split()[0]
    env |= {"PROMPTS_CACHE_ENABLED": "1"}
    server = start_instrumented(tmp_path, "--allow-remote", config=rows, env=env, collects=False)
    request.addfinalizer(server.stop)
    assert statuses(server, "openai:gpt-4o", headers={"authorization": f"Bearer {key}"}) == {403}
    assert statuses(server, "openai:gpt-4o", headers={"authorization": "Bearer wrong"}) == {401}
    assert_nothing_is_left(server)


def test_failures_that_are_recorded(tmp_path, provider, lab, request):
    server = start_instrumented(tmp_path, "--record", tmp_path / "recordings", config=lab, collects=False)
    request.addfinalizer(server.stop)
    provider.answer(Reply([RESET]))
    assert statuses(server, "lab:m") == {502}
    assert_nothing_is_left(server)

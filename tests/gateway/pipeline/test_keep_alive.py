"""A client hears keep-alives once a provider has accepted its stream, and a provider's pings hold off the timeouts."""

import threading
from contextlib import contextmanager

import ollama
import pytest

from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support.dialects import claude_sdk, named_events
from tests.support.gateway import Gateway
from tests.support.openai_wire import call_chunk, chunk, error_of, events_of, stream, tool
from tests.support.provider import HANG, RESET, Reply, sse, whole
from tests.support.recorded import Said
from tests.support.rows import every_row
from tests.support.sdk import HELLO

WIRES = [module.WIRE for module in (chat_completions, converse, generate_content, messages, ollama_native, responses)]
SAID = Said(text="Hi there", finish="stop", usage=(9, 4, 2, 0))
HEADERS_ONLY = b""
SEVERAL_INTERVALS = 0.25
KEEP_ALIVE = ": keep-alive"
SETTINGS = """
flaky = {{ base_url = "{url}/v1", retries = 2, max_retry_wait = 0.01 }}
impatient = {{ base_url = "{url}/v1", retries = 2, first_token_timeout = 0.4, idle_timeout = 0.4, total_timeout = 1.5 }}
impatient-sdk = {{ protocol = "anthropic", base_url = "{url}", first_token_timeout = 0.4, idle_timeout = 0.4 }}
limited = {{ base_url = "{url}/v1", max_concurrency = 5 }}
[aliases]
pair = ["flaky:first", "lab:second"]
[server]
keep_alive_seconds = 0.05
"""
NO_CACHE = {"cache-control": "no-store"}


def start_eager_gateway(folder, url, *flags):
    rows, env = every_row(url)
    config = rows + SETTINGS.format(url=url)
    return Gateway(folder, "--allow-remote", *flags, config=config, env=env | {"PROMPTS_CACHE_ENABLED": "1"})


@pytest.fixture(scope="module")
def eager(tmp_path_factory, session_provider):
    """A server that sends a keep-alive after a twentieth of a second."""
    server = start_eager_gateway(tmp_path_factory.mktemp("eager"), session_provider.url)
    yield server
    server.stop()


@contextmanager
def open_chat(server, model, headers=NO_CACHE, **fields):
    body = {"model": model, "messages": HELLO, "stream": True, **fields}
    with server.http.stream("POST", "/v1/chat/completions", json=body, headers=headers, timeout=20) as response:
        yield response


def read_until(lines, text):
    """Return the lines up to the first that holds `text`."""
    read = []
    for line in lines:
        read.append(line)
        if text in line:
            return read
    raise AssertionError(f"{text} is not in {read}")


def answer_after_silence(provider, wire):
    """Let the provider send its headers, and then nothing until the returned event is set."""
    go_on = threading.Event()
    reply = wire.reply(SAID, True).after(HEADERS_ONLY, go_on)
    reply.headers = reply.headers | {"x-ratelimit-remaining-requests": "7"}
    provider.answer(reply)
    return go_on


@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: wire.model)
class TestBeforeTheFirstToken:
    def test_a_chat_client_gets_comments(self, eager, provider, wire):
        go_on = answer_after_silence(provider, wire)
        with open_chat(eager, wire.model) as response:
            lines = response.iter_lines()
            assert read_until(lines, KEEP_ALIVE) == [KEEP_ALIVE]
            go_on.set()
            assert "data: [DONE]" in list(lines)
        assert response.headers["x-hobgate-model"] == wire.model
        assert response.headers["x-ratelimit-remaining-requests"] == "7"

    def test_the_chat_sdk_reads_the_reply(self, eager, provider, wire):
        go_on = answer_after_silence(provider, wire)
        with eager.sdk.chat.completions.stream(model=wire.model, messages=HELLO, extra_headers=NO_CACHE) as reply:
            go_on.set()
            assert reply.get_final_completion().choices[0].message.content == SAID.text

    def test_the_messages_sdk_reads_the_reply(self, eager, provider, wire):
        go_on = answer_after_silence(provider, wire)
        fields = {"model": wire.model, "messages": HELLO, "max_tokens": 50, "extra_headers": NO_CACHE}
        with claude_sdk(eager) as client, client.messages.stream(**fields) as reply:
            go_on.set()
            assert reply.get_final_text() == SAID.text

    def test_the_responses_sdk_reads_the_reply(self, eager, provider, wire):
        go_on = answer_after_silence(provider, wire)
        with eager.sdk.responses.stream(model=wire.model, input="Hello", extra_headers=NO_CACHE) as reply:
            opening = [next(reply).type for _ in range(3)]
            go_on.set()
            assert reply.get_final_response().output_text == SAID.text
        assert opening == ["response.created", "response.in_progress", "response.in_progress"]


def test_the_ollama_sdk_reads_the_reply(eager, provider):
    go_on = answer_after_silence(provider, chat_completions.WIRE)
    lines = ollama.Client(eager.url, headers=NO_CACHE).chat("lab:m", HELLO, stream=True)
    assert next(lines).message.content == ""
    go_on.set()
    assert "".join(line.message.content for line in lines) == SAID.text


def pausing_reply():
    return stream(chunk(content="Hi"), SEVERAL_INTERVALS, chunk(content=" there"))


def test_a_messages_client_gets_pings_inside_a_block(eager, provider):
    provider.answer(pausing_reply())
    body = {"model": "lab:m", "messages": HELLO, "max_tokens": 50, "stream": True}
    names = [event["type"] for event in named_events(eager.http.post("/v1/messages", json=body, headers=NO_CACHE))]
    assert "ping" in names[names.index("content_block_delta") :]
    assert names.count("message_start") == 1


def test_a_responses_client_gets_numbered_events_inside_an_item(eager, provider):
    provider.answer(pausing_reply())
    with eager.sdk.responses.stream(model="lab:m", input="Hello", extra_headers=NO_CACHE) as reply:
        events = list(reply)
        assert reply.get_final_response().output_text == "Hi there"
    assert "keepalive" in [event.type for event in events]
    assert [event.sequence_number for event in events] == list(range(len(events)))


def test_early_headers_name_the_dropped_fields(eager, provider):
    go_on = answer_after_silence(provider, messages.WIRE)
    with open_chat(eager, messages.WIRE.model, seed=1) as response:
        go_on.set()
        response.read()
    assert response.headers["x-hobgate-dropped"] == "seed"


@pytest.mark.parametrize("header", [{"x-hobgate-repair": "1"}, {"x-hobgate-tools": "prompted"}])
def test_a_call_that_is_held_for_checking_does_not_silence_the_stream(eager, provider, header):
    go_on = threading.Event()
    provider.answer(stream(call_chunk(id="a", name="f", arguments="{"), go_on, call_chunk(arguments="}")))
    with open_chat(eager, "lab:m", NO_CACHE | header, tools=[tool("f")]) as response:
        lines = response.iter_lines()
        assert read_until(lines, KEEP_ALIVE) == [KEEP_ALIVE]
        go_on.set()
        read_until(lines, '"finish_reason":"tool_calls"')


def test_each_reader_of_a_shared_call_gets_keep_alives_and_the_cache_gets_none(eager, provider):
    go_on = answer_after_silence(provider, chat_completions.WIRE)
    with open_chat(eager, "lab:shared", {}) as first, open_chat(eager, "lab:shared", {}) as second:
        go_on.set()
        assert first.read().startswith(KEEP_ALIVE.encode())
        assert second.read().startswith(KEEP_ALIVE.encode())
    stored = eager.chat("lab:shared")
    assert [reply.headers["x-hobgate-cache"] for reply in (first, second, stored)] == ["miss", "hit", "hit"]
    assert stored.json()["choices"][0]["message"]["content"] == SAID.text
    assert len(provider.requests) == 1


def test_a_recording_holds_no_keep_alives(tmp_path, provider):
    recordings = tmp_path / "recordings"
    for flag in ("--record", "--replay"):
        go_on = answer_after_silence(provider, chat_completions.WIRE)
        server = start_eager_gateway(tmp_path, provider.url, flag, recordings)
        try:
            with open_chat(server, "lab:m") as response:
                go_on.set()
                response.read()
        finally:
            server.stop()
        assert (KEEP_ALIVE in response.text, "[DONE]" in response.text) == (flag == "--record", True)
    assert len(provider.requests) == 1


def test_a_slow_refusal_is_still_a_status(eager, provider):
    provider.answer(whole({"error": "No such key."}, 401).after(SEVERAL_INTERVALS))
    assert error_of(eager.chat("lab:m", stream=True, headers=NO_CACHE)) == (401, "permission_denied")


def test_the_headers_name_the_target_that_accepts_after_a_slow_failure(eager, provider):
    go_on = threading.Event()
    refusal = whole({"error": "No such model."}, 404).after(SEVERAL_INTERVALS)
    provider.answer(refusal, stream(HEADERS_ONLY, go_on, chunk(content="Hi")))
    with open_chat(eager, "pair") as response:
        go_on.set()
        response.read()
    assert len(provider.requests) == 2
    assert response.headers["x-hobgate-model"].endswith(provider.sent["model"])


@pytest.mark.parametrize("headers", [NO_CACHE, {}], ids=["alone", "through the cache"])
def test_nothing_is_tried_again_once_the_headers_are_sent(eager, provider, headers):
    go_on = threading.Event()
    provider.answer(sse(HEADERS_ONLY, go_on, RESET), stream(chunk(content="Hi")))
    with open_chat(eager, "pair", headers) as response:
        go_on.set()
        last_line = response.read().strip().splitlines()[-1]
    assert b'"code":"network_error"' in last_line
    assert len(provider.requests) == 1


def test_a_failure_soon_after_acceptance_is_tried_again(start_gateway, provider, lab):
    server = start_gateway(config=lab.replace("retries = 0", "retries = 1\nmax_retry_wait = 0.01"))
    provider.answer(sse(b": ping\n\n", RESET), stream(chunk(content="Hi")))
    assert events_of(server.chat("lab:m", stream=True))[0]["choices"][0]["delta"]["content"] == "Hi"


def pings(ping, count):
    return [ping, 0.1] * count


@pytest.mark.parametrize("ping", [b": PROCESSING\n\n", chunk()], ids=["comment", "empty chunk"])
def test_pings_hold_off_the_first_token_timeout(eager, provider, ping):
    provider.answer(stream(*pings(ping, 6), chunk(content="Hi")))
    assert eager.chat("impatient:m", stream=True, headers=NO_CACHE).text.endswith("data: [DONE]\n\n")
    assert len(provider.requests) == 1


def test_pings_hold_off_the_idle_timeout(eager, provider):
    reply = messages.WIRE.reply(SAID, True)
    provider.answer(reply)
    eager.chat("impatient-sdk:m", stream=True, headers=NO_CACHE)  # The first request loads the SDK.
    reply.pieces[-3:-3] = pings(b'event: ping\ndata: {"type": "ping"}\n\n', 6)
    assert eager.chat("impatient-sdk:m", stream=True, headers=NO_CACHE).text.endswith("data: [DONE]\n\n")


@pytest.mark.parametrize("piece", [b": PROCESSING\n\n", chunk(content="a")], ids=["pings", "tokens"])
def test_the_total_timeout_ends_a_reply_that_never_ends(eager, provider, piece):
    provider.answer(sse(*pings(piece, 100)))
    assert "`total_timeout`" in eager.chat("impatient:m", stream=True, headers=NO_CACHE).text
    assert len(provider.requests) == 1


def test_a_silent_provider_times_out_inside_the_stream(eager, provider):
    provider.answer(Reply([HEADERS_ONLY, HANG], content_type="text/event-stream"))
    response = eager.chat("impatient:m", stream=True, headers=NO_CACHE)
    assert response.status_code == 200
    assert "`first_token_timeout`" in response.text


def test_keep_alives_pass_through_workers(tmp_path, provider):
    server = start_eager_gateway(tmp_path, provider.url, "--workers", "2")
    try:
        # A further worker forwards the requests of a row with a limit. Each new connection may reach either process.
        for model in ["lab:m", "limited:m"] * 4:
            go_on = answer_after_silence(provider, chat_completions.WIRE)
            with open_chat(server, model, NO_CACHE | {"connection": "close"}) as response:
                lines = response.iter_lines()
                assert read_until(lines, KEEP_ALIVE) == [KEEP_ALIVE]
                go_on.set()
                assert "data: [DONE]" in list(lines)
    finally:
        server.stop()

"""Between a Messages client and Anthropic, each side gets what the other sent."""

import json
import os
from random import Random

import pytest

from tests.gateway.dialects.anthropic.exchanges import Exchanges
from tests.support.dialects import claude_sdk, named_events
from tests.support.provider import sse, whole
from tests.support.recorded import exchange, is_answer, names
from tests.support.rows import every_row

SEEDS = range(int(os.environ.get("FUZZ_EXAMPLES", "60")))
HEADERS = {"anthropic-version": "2023-06-01", "anthropic-beta": "one-2026-01-01,two-2026-01-01"}


def post(gateway, request, **fields):
    response = gateway.http.post("/v1/messages", json=request | fields, headers=HEADERS)
    assert response.is_success, response.text
    return response


def add_up(events):
    """Return the message that a stream's events describe."""
    arguments = {}
    for event in json.loads(json.dumps(events)):
        match event:
            case {"type": "message_start", "message": message}:
                blocks = message["content"]
            case {"type": "content_block_start", "content_block": block}:
                blocks.append(block)
            case {"delta": {"type": "input_json_delta", "partial_json": text}, "index": index}:
                arguments[index] = arguments.get(index, "") + text
            case {"delta": {"type": "citations_delta", "citation": citation}, "index": index}:
                blocks[index]["citations"].append(citation)
            case {"delta": {"type": "compaction_delta", "content": text}, "index": index}:
                blocks[index]["content"] = text
            case {"type": "content_block_delta", "delta": delta, "index": index}:
                for name in delta.keys() - {"type", "estimated_tokens"}:
                    blocks[index][name] += delta[name]
            case {"type": "message_delta", "delta": delta, "usage": usage, **rest}:
                message |= delta | rest | {"usage": message["usage"] | usage}
    for index, text in arguments.items():
        blocks[index]["input"] = json.loads(text or "{}")
    return message


def meaningful(events):
    """Leave out pings, and the deltas that hold nothing at all."""
    empty_deltas = [{"type": f"{name}_delta", name: ""} for name in ("text", "thinking")]
    empty_deltas.append({"type": "input_json_delta", "partial_json": ""})
    return [event for event in events if event["type"] != "ping" and event.get("delta") not in empty_deltas]


def test_generated_exchanges(gateway, provider):
    for seed in SEEDS:
        exchanges = Exchanges(Random(seed))
        request, reply = exchanges.request(), exchanges.reply()
        events = exchanges.stream(reply)
        provider.answer(whole(reply), sse(*events))

        response = post(gateway, request)
        assert provider.sent == request, seed
        assert response.json() == reply, seed
        assert "x-hobgate-dropped" not in response.headers
        assert {name: provider.requests[-1].headers[name] for name in HEADERS} == HEADERS

        assert named_events(post(gateway, request, stream=True)) == events, seed
        assert provider.sent == request | {"stream": True}


@pytest.mark.parametrize(("folder", "name"), names("anthropic", is_answer))
def test_real_exchanges(gateway, provider, folder, name):
    real = exchange(folder, name)
    provider.answer(real.reply())
    response = post(gateway, real.request)
    assert {"stream": False} | provider.sent == {"stream": False} | real.request
    if real.streamed:
        assert named_events(response) == meaningful(real.documents)
    else:
        assert [response.json()] == real.documents


@pytest.mark.parametrize("source", ["hit", "replay"])
def test_the_cache_and_recordings_keep_everything_in_either_form(start_gateway, provider, tmp_path, source):
    config, env = every_row(provider.url)
    flags = ["--record", tmp_path / "recordings"] if source == "replay" else []
    gateway = start_gateway("--allow-remote", *flags, config=config, env=env | {"PROMPTS_CACHE_ENABLED": "1"})
    cases = []
    for seed in range(12):
        exchanges = Exchanges(Random(seed))
        request, reply = exchanges.request(), exchanges.reply()
        cases.append((request, reply))
        is_streamed = seed % 2 == 0
        provider.answer(sse(*exchanges.stream(reply)) if is_streamed else whole(reply))
        post(gateway, request, stream=is_streamed)
    if source == "replay":
        gateway.stop()
        gateway = start_gateway("--replay", tmp_path / "recordings")
    for request, reply in cases:
        response = post(gateway, request)
        assert (response.json(), response.headers["x-hobgate-cache"]) == (reply, source)
        assert add_up(named_events(post(gateway, request, stream=True))) == reply
    assert len(provider.requests) == len(cases)


def test_the_sdk_sends_a_paused_turn_back(gateway, provider):
    use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}}
    exchanges = Exchanges(Random(0))
    paused = exchanges.reply() | {"content": [{"type": "text", "text": "Wait "}, use], "stop_reason": "pause_turn"}
    provider.answer(sse(*exchanges.stream(paused)))
    history = [{"role": "user", "content": "Tides?"}]
    for _ in range(2):
        with claude_sdk(gateway).messages.stream(model="claude-opus-5", max_tokens=50, messages=history) as events:
            message = events.get_final_message()
        history.append({"role": "assistant", "content": message.content})
    assert message.stop_reason == "pause_turn"
    assert provider.sent["messages"][1:] == [{"role": "assistant", "content": paused["content"]}]


@pytest.mark.parametrize(
    ("model", "version", "dropped"),
    [
        ("claude-haiku-4-5", "2023-06-01", None),
        ("claude-haiku-4-5", "", None),
        ("claude-haiku-4-5", "2026-10-21", "temperature, top_k"),
        ("claude-opus-5", "2023-06-01", "temperature, top_k"),
    ],
)
def test_sampling_goes_by_the_clients_version(gateway, provider, model, version, dropped):
    provider.answer(whole(Exchanges(Random(0)).reply()))
    request = {"model": model, "max_tokens": 50, "messages": [{"role": "user", "content": "Hello"}]}
    sampling = {"temperature": 0.5, "top_k": 3}
    response = gateway.http.post("/v1/messages", json=request | sampling, headers={"anthropic-version": version})
    assert response.headers.get("x-hobgate-dropped") == dropped
    assert provider.sent == (request if dropped else request | sampling)

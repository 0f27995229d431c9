"""A key's limit on tokens a minute holds for a free model, under concurrent requests and on streams."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from adapters.errors import GatewayError
from adapters.events import Start, Usage
from adapters.request import CallOptions, ChatRequest
from gateway.accounts.keys import token_limits, token_windows
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.rates import RateLimiter
from gateway.pipeline.limit_tokens import LimitTokens
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, completion, error_of, message_of, says
from tests.support.provider import HANG, sse, whole

KEY = Key(id="key_1", name="ci", created_at=0)


def uses(tokens):
    return whole(completion() | {"usage": {"prompt_tokens": 5, "completion_tokens": tokens - 5}})


def test_the_limit_holds_under_concurrent_requests(new_key, provider):
    release = threading.Event()
    provider.answer(uses(300).after(release))
    client = new_key(tokens_per_minute=1000)
    with ThreadPoolExecutor(10) as threads:
        replies = [threads.submit(client.chat, content=f"q{number}", max_tokens=295) for number in range(10)]
        eventually(lambda: sum(reply.done() for reply in replies) == 7)
        release.set()
    assert sorted(reply.result().status_code for reply in replies) == [200] * 3 + [429] * 7
    refused = client.chat(max_tokens=295)
    assert "1000 tokens a minute: 900 are used, 0 are set aside" in message_of(refused)
    assert 30 < int(refused.headers["retry-after"]) <= 60
    assert [client.chat(max_tokens=50).status_code, new_key(tokens_per_minute=1000).chat().status_code] == [200, 200]


def test_only_the_tokens_that_a_model_used_count(new_key, provider):
    client = new_key(tokens_per_minute=1000)
    provider.answer(whole({"error": "It is broken."}, 500), uses(400), says("Hi"))
    assert client.chat(max_tokens=900).status_code == 502
    assert [client.chat().headers["x-hobgate-cache"] for _ in range(4)] == ["miss", "hit", "hit", "hit"]
    assert {client.chat(content=f"q{number}", max_tokens=500, stream=True).status_code for number in range(5)} == {200}
    assert "450 are used" in message_of(client.chat(max_tokens=600))


def test_a_stream_holds_its_tokens_and_counts_by_estimate_if_its_client_leaves(new_key, provider):
    provider.answer(sse(chunk(content="word " * 300), HANG))
    client = new_key(tokens_per_minute=1000)
    body = {"model": "lab:m", "messages": [{"role": "user", "content": "Go on"}], "stream": True}
    with client.stream("POST", "/v1/chat/completions", json=body) as response:
        lines = response.iter_lines()
        assert any("word" in line for line in lines)
        refused = client.chat()
        assert (error_of(refused), refused.headers["retry-after"]) == ((429, "rate_limited"), "5")
    eventually(lambda: "507 are used, 0 are set aside" in message_of(client.chat(max_tokens=600)))


def test_a_request_that_can_never_fit_is_told_so(new_key, provider):
    client = new_key(tokens_per_minute=1000)
    embedding = client.post("/v1/embeddings", json={"model": "lab:m", "input": ["word " * 600] * 2})
    for refused in (client.chat(content="word " * 2000), client.chat(max_tokens=2000), embedding):
        assert error_of(refused) == (429, "rate_limited")
        assert "can never fit in the limit of 1000 tokens a minute" in message_of(refused)
        assert (refused.headers["x-should-retry"], refused.headers.get("retry-after")) == ("false", None)
    assert not provider.requests


@pytest.mark.parametrize("by_agent", [False, True])
async def test_only_the_agent_s_calls_wait_for_room(tmp_path, monkeypatch, by_agent):
    class Model:
        async def send(self, request):
            yield Start()
            yield Usage(5, 90)

    async def ask():
        request = ChatRequest(model="m", messages=[], max_tokens=90, options=CallOptions(by_agent=by_agent))
        return [event async for event in LimitTokens(Model(), limiter.tokens, KEY, 100).send(request)]

    monkeypatch.setattr(token_windows, "WINDOW_SECONDS", 0.3)
    limiter = RateLimiter(None, tmp_path)
    first = await ask()
    with nullcontext() if by_agent else pytest.raises(GatewayError, match="95 are used"):
        assert await ask() == first
    await limiter.aclose()


@pytest.mark.parametrize("is_file_damaged", [False, True])
async def test_used_tokens_leave_the_window_and_those_of_a_long_call_stay(tmp_path, monkeypatch, is_file_damaged):
    monkeypatch.setattr(token_windows, "WINDOW_SECONDS", 0.4)
    monkeypatch.setattr(token_limits, "_RENEWAL_INTERVAL_SECONDS", 0.02)
    if is_file_damaged:
        (tmp_path / "rates.db").write_text("not a database" * 100)
    first = RateLimiter(None, tmp_path)
    second = first if is_file_damaged else RateLimiter(None, tmp_path)
    long_call = await first.tokens.hold(KEY, 100, 30, 30)
    await first.tokens.settle(KEY, await first.tokens.hold(KEY, 100, 10, 10), 60)
    with pytest.raises(GatewayError, match="60 are used, 30 are set aside"):
        await second.tokens.hold(KEY, 100, 80, 80)
    await asyncio.sleep(0.5)
    with pytest.raises(GatewayError, match=": 0 are used, 30 are set aside"):
        await second.tokens.hold(KEY, 100, 80, 80)
    await first.tokens.settle(KEY, long_call, 0)
    await second.tokens.settle(KEY, await second.tokens.hold(KEY, 100, 100, 100), 0)
    await asyncio.gather(first.aclose(), second.aclose())

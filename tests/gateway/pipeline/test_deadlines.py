"""A call to a provider ends when the provider is silent for too long, or when its client leaves."""

import httpx
import pytest

from tests.support.openai_wire import chunk, error_of, events_of, message_of
from tests.support.provider import HANG, Reply, sse
from tests.support.sdk import HELLO


def test_a_silent_provider_times_out(start_gateway, provider, lab):
    config = f"{lab}first_token_timeout = 0.5\nidle_timeout = 0.3"
    gateway = start_gateway(config=config, env={"OLLAMA_HOST": provider.url, "OLLAMA_TIMEOUT_SECONDS": "0.3"})
    provider.answer(Reply([HANG]))
    assert error_of(gateway.chat("lab:m")) == (504, "timeout")
    assert "OLLAMA_TIMEOUT_SECONDS" in message_of(gateway.chat("ollama:m"))
    provider.answer(sse(chunk(role="assistant"), HANG))
    assert error_of(gateway.chat("lab:m", stream=True)) == (504, "timeout")
    provider.answer(sse(chunk(content="Hi"), HANG))
    assert events_of(gateway.chat("lab:m", stream=True))[-1]["error"]["code"] == "timeout"


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_before_the_answer_ends_the_upstream_call(gateway, provider, stream):
    provider.answer(Reply([HANG]))
    with pytest.raises(httpx.ReadTimeout):
        gateway.http.post(
            "/v1/chat/completions", json={"model": "lab:m", "messages": HELLO, "stream": stream}, timeout=1
        )
    assert provider.caller_left.wait(10)
    assert "Traceback" not in gateway.log


def test_a_client_that_leaves_midway_ends_the_upstream_call(gateway, provider):
    provider.answer(sse(chunk(content="Hi"), HANG))
    with gateway.sdk.chat.completions.create(model="lab:m", messages=HELLO, stream=True) as chunks:
        next(chunks)
    assert provider.caller_left.wait(10)

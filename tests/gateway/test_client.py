"""`LLMClient` is the small Python client that ships with the gateway."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from gateway.client import LLMClient
from tests.support.gateway import NOWHERE
from tests.support.openai_wire import completion
from tests.support.provider import whole


def test_generate_text_from_many_threads(gateway, provider, monkeypatch):
    monkeypatch.setenv("HOBGATE_URL", gateway.url)
    monkeypatch.setenv("HTTP_PROXY", NOWHERE)
    provider.answer(lambda asked: whole(completion(asked.json["messages"][-1]["content"])))
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda n: LLMClient.generate_text("lab:m", f"q{n}", "Be brief."), range(16))
    assert list(answers) == [f"q{n}" for n in range(16)]
    sent = provider.sent
    assert (sent["temperature"], sent["max_tokens"], sent["messages"][0]["content"]) == (0.7, 4096, "Be brief.")


def test_its_errors_carry_our_code(gateway, monkeypatch):
    for url, code in ((f"{gateway.url}/v1", "unavailable_model"), (NOWHERE, "network_error")):
        monkeypatch.setenv("HOBGATE_URL", url)
        with pytest.raises(openai.APIError, match=code) as raised:
            LLMClient.generate_text("nothing", "Hello")
        assert raised.value.code == code

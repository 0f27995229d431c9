from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from gateway.client import LLMClient
from tests.support.agent import call, turn
from tests.support.dialects import run_example
from tests.support.gateway import NOWHERE, Gateway
from tests.support.openai_wire import completion, says
from tests.support.provider import whole

SDKS = ["The openai SDK", "The anthropic SDK"]


@pytest.mark.parametrize("client", [*SDKS, "LangChain", "pydantic-ai", "The OpenAI Agents SDK"])
def test_the_documented_tool_loop(gateway, provider, capsys, client):
    provider.answer(turn(call("get_weather", city="Paris"), call("get_weather", city="Lyon")), says("Sun, twice."))
    run_example(client, gateway, "lab:m")
    assert capsys.readouterr().out == "Sun, twice."
    assert [asked.json["stream"] for asked in provider.requests] == [True, True]
    *_, question, calls, paris, lyon = provider.sent["messages"]
    assert question["content"] == "What is the weather in Paris?"
    assert [paris["tool_call_id"], lyon["tool_call_id"]] == [one["id"] for one in calls["tool_calls"]]
    assert [paris["content"], lyon["content"]] == ["Sunny in Paris", "Sunny in Lyon"]


def test_both_sdks_with_the_real_model(tmp_path, models_dir, capsys):
    config = "[log]\nprompts = true\n"
    server = Gateway(tmp_path, config=config, env={"HOBGATE_MODELS_DIR": models_dir, "PROMPTS_CACHE_ENABLED": "0"})
    try:
        for client in SDKS:
            run_example(client, server, "default")
            (last,) = server.http.get("/usage/requests?limit=1").json()["data"]
            assert (last["code"], last["reply"]) == ("success", capsys.readouterr().out)
            assert "Tool: Sunny in " in last["prompt"]
    finally:
        server.stop()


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

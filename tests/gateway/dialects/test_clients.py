"""The documented examples run with each real client library."""

import pytest

from tests.support.agent import call, turn
from tests.support.dialects import run_example
from tests.support.gateway import Gateway
from tests.support.openai_wire import says

SDKS = ["openai_sdk", "anthropic_sdk"]


@pytest.mark.parametrize("client", [*SDKS, "langchain_tools", "pydantic_ai_agent", "openai_agents_sdk"])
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

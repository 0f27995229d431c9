import pytest

from tests.support.openai_wire import error_of, message_of
from tests.support.recorded import Said, exchange, is_answer, names, parsed
from tests.support.sdk import complete
from tests.support.spec import assert_fits_spec


def said_in(documents):
    said, calls = Said(), {}
    for document in documents:
        if usage := document.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
            reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens", 0)
            said.usage = (usage["prompt_tokens"], usage["completion_tokens"], cached, reasoning)
        for choice in document["choices"]:
            message = choice.get("message") or choice["delta"]
            said.text += message.get("content") or ""
            said.refusal += message.get("refusal") or ""
            said.reasoning += message.get("reasoning_content") or message.get("reasoning") or ""
            said.finish = choice["finish_reason"] or said.finish
            for position, call in enumerate(message.get("tool_calls") or []):
                known = calls.setdefault(call.get("index", position), [call["function"].get("name"), ""])
                known[1] += call["function"]["arguments"]
    said.calls = [(name, parsed(arguments)) for name, arguments in calls.values()]
    return said


def is_compatible_route(entry):
    return entry["name"].startswith("openai-compat")


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        *names("openai", is_answer),
        *names("ollama", is_compatible_route),
        *names("gemini", is_compatible_route),
        *names("deepseek", is_answer),
        *names("azure"),
    ],
)
def test_a_real_reply_arrives_intact(gateway, provider, folder, name):
    recorded = exchange(folder, name)
    provider.answer(recorded.reply())
    reply = complete(
        gateway, "deepseek:m" if folder == "deepseek" else "lab:m", stream=recorded.streamed, validate=True
    )
    assert Said.in_reply(reply) == said_in(recorded.documents)


@pytest.mark.parametrize(("folder", "name"), names("openai", is_answer))
def test_a_real_request_arrives_intact(gateway, provider, folder, name):
    recorded = exchange(folder, name)
    provider.answer(recorded.reply())
    asked = recorded.request
    assert gateway.http.post("/v1/chat/completions", json=asked | {"model": f"lab:{asked['model']}"}).is_success

    def essence(body):
        messages = [{key: value for key, value in message.items() if value is not None} for message in body["messages"]]
        return {"stream": False, "n": 1} | body | {"messages": messages}

    assert essence(provider.sent) == essence(asked)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("folder", "name", "status", "code"),
    [
        ("openai", "error-400-role", 400, "invalid_input"),
        ("openai", "error-400-temperature", 400, "invalid_input"),
        ("openai", "error-404-model", 404, "unavailable_model"),
        ("deepseek", "error-400-forced-tool", 400, "invalid_input"),
        ("deepseek", "error-400-model", 404, "unavailable_model"),
        ("deepseek", "error-401", 401, "permission_denied"),
        ("llamacpp", "error-400-context", 400, "invalid_input"),
        ("llamacpp", "error-401", 401, "permission_denied"),
        ("llamacpp", "error-500-tools", 502, "network_error"),
    ],
)
def test_a_real_error_keeps_its_cause(gateway, provider, folder, name, status, code, stream):
    recorded = exchange(folder, name)
    provider.answer(recorded.reply())
    response = gateway.chat("lab:m", stream=stream)
    assert error_of(response) == (status, code)
    assert recorded.documents[0]["error"]["message"].rstrip(".") in message_of(response)
    assert (response.json()["error"]["type"] == "context_length_exceeded") == ("context" in name)
    assert_fits_spec(response.json(), "ErrorResponse")


@pytest.mark.parametrize("folder", ["openai", "deepseek"])
def test_a_real_listing_is_read(gateway, provider, folder):
    recorded = exchange(folder, "models")
    provider.listing = recorded.reply()
    listing = gateway.http.get("/v1/models").json()
    assert_fits_spec(listing, "ListModelsResponse")
    assert {f"lab:{model['id']}" for model in recorded.documents[0]["data"]} <= {m["id"] for m in listing["data"]}

import pytest

from tests.support.recorded import Said, exchange, is_answer, names
from tests.support.sdk import complete


def said_in(documents):
    messages, last = [document["message"] for document in documents], documents[-1]
    functions = [call["function"] for message in messages for call in message.get("tool_calls", [])]
    return Said(
        text="".join(message["content"] for message in messages),
        reasoning="".join(message.get("thinking", "") for message in messages),
        calls=[(function["name"], function["arguments"]) for function in functions],
        finish="tool_calls" if functions else last["done_reason"],
        usage=(last["prompt_eval_count"], last["eval_count"], 0, 0),
    )


@pytest.mark.parametrize(("folder", "name"), names("ollama", lambda e: is_answer(e) and e["path"] == "/api/chat"))
def test_a_real_reply_arrives_intact(gateway, provider, folder, name):
    recorded = exchange(folder, name)
    provider.answer(recorded.reply())
    reply = complete(gateway, "ollama:qwen3:4b", stream=recorded.streamed, validate=True)
    assert Said.in_reply(reply) == said_in(recorded.documents)


def test_a_real_listing_is_read(gateway, provider):
    recorded = exchange("ollama", "models")
    provider.listing = recorded.reply()
    listed = {model.id for model in gateway.sdk.models.list()}
    assert {f"ollama:{model['name']}" for model in recorded.documents[0]["models"]} <= listed

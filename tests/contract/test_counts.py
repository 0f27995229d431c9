"""A provider's odd token count costs neither the reply nor anyone's usage."""

import json

import pytest

from adapters.events import Usage
from tests.contract.test_contract import TEXT
from tests.contract.wires import chat_completions, converse, generate_content, messages, responses
from tests.support.openai_wire import chunk, completion
from tests.support.provider import sse, whole
from tests.support.sdk import complete

# Each odd value, and the count that it means.
ODD_COUNTS = [("12", 12), (12.0, 12), ("12.0", 12), (None, 0), (-12, 0), (10**30, 0), ("many", 0), ([12], 0), (True, 0)]


def openai_reply(usage, stream):
    if stream:
        return sse(chunk(content="Hi"), chunk("stop") | {"usage": usage}, "[DONE]")
    return whole(completion() | {"usage": usage})


def responses_reply(usage, stream):
    item = {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]}
    return responses.response([item], stream, usage=usage)


def openai_usage(count):
    return {
        "prompt_tokens": count,
        "completion_tokens": count,
        "total_tokens": count,
        "prompt_tokens_details": {"cached_tokens": count, "cache_write_tokens": count},
        "completion_tokens_details": {"reasoning_tokens": count},
    }


def responses_usage(count):
    return {
        "input_tokens": count,
        "output_tokens": count,
        "input_tokens_details": {"cached_tokens": count, "cache_write_tokens": count},
        "output_tokens_details": {"reasoning_tokens": count},
    }


def anthropic_usage(count):
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    return dict.fromkeys(names, count) | {"output_tokens_details": {"thinking_tokens": count}}


def gemini_usage(count):
    names = ("prompt", "toolUsePrompt", "cachedContent", "candidates", "thoughts")
    return {f"{name}TokenCount": count for name in names}


def bedrock_usage(count):
    return dict.fromkeys(("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "outputTokens"), count)


def ollama_reply(count, stream):
    message = {"role": "assistant", "content": "Hi"}
    return whole({"message": message, "done": True, "prompt_eval_count": count, "eval_count": count})


def anthropic_reply(usage, stream):
    return messages.message([{"type": "text", "text": "Hi"}], stream, usage=usage)


def gemini_reply(usage, stream):
    return generate_content.generated([{"text": "Hi"}], stream, usage=usage)


def bedrock_reply(usage, stream):
    return converse.converse([{"text": "Hi"}], stream, usage=usage)


# The model, its reply, its usage, and how many of its counts add up to the prompt.
PROTOCOLS = {
    "openai": (chat_completions.WIRE.model, openai_reply, openai_usage, 1),
    "responses": (responses.WIRE.model, responses_reply, responses_usage, 1),
    "anthropic": (messages.WIRE.model, anthropic_reply, anthropic_usage, 3),
    "gemini": (generate_content.WIRE.model, gemini_reply, gemini_usage, 2),
    "bedrock": (converse.WIRE.model, bedrock_reply, bedrock_usage, 3),
    "ollama": ("ollama:m", ollama_reply, lambda count: count, 1),
}


def totals_of(gateway):
    return gateway.http.get("/usage").json()["totals"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_odd_counts_are_read_or_passed_over(gateway, provider, protocol, stream):
    model, reply, usage_of, prompt_parts = PROTOCOLS[protocol]
    before = totals_of(gateway)
    for odd, meant in ODD_COUNTS:
        provider.answer(reply(usage_of(odd), stream))
        answer = complete(gateway, model, stream=stream)
        assert answer.choices[0].message.content == "Hi"
        if odd is None and answer.usage is None:  # With every count null, the usage is simply not known.
            continue
        assert answer.usage.prompt_tokens == meant * prompt_parts, odd
        assert 0 <= answer.usage.total_tokens <= 60, odd
    after = totals_of(gateway)
    assert after["requests"] - before["requests"] == len(ODD_COUNTS)
    assert after["prompt_tokens"] - before["prompt_tokens"] == 36 * prompt_parts


@pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if name != "ollama"])
def test_usage_of_the_wrong_shape_does_not_fail_the_reply(gateway, provider, protocol):
    model, reply, usage_of, _ = PROTOCOLS[protocol]
    odd_details = {name: "none" if name.endswith("details") else 5 for name in usage_of(5)}
    for usage in ("unknown", [1], 7, odd_details):
        provider.answer(reply(usage, False))
        assert complete(gateway, model, stream=False).choices[0].message.content == "Hi"


@pytest.mark.parametrize(("odd", "meant"), ODD_COUNTS)
def test_odd_counts_of_embeddings_and_images(gateway, provider, odd, meant):
    provider.answer(whole({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": odd}}))
    assert gateway.sdk.embeddings.create(model="openai:m", input="Hi").usage.prompt_tokens == meant
    provider.answer(whole({"data": [{"b64_json": "AAAA"}], "usage": {"input_tokens": odd, "output_tokens": odd}}))
    assert gateway.http.post("/v1/images/generations", json={"model": "openai:m", "prompt": "Hi"}).status_code == 200
    assert gateway.http.get("/usage/requests").json()["data"][0]["prompt_tokens"] == (None if odd is None else meant)


@pytest.mark.parametrize(("odd", "meant"), [*ODD_COUNTS, (float("nan"), 0), (float("inf"), 0)])
def test_a_plugin_cannot_make_usage_with_odd_counts(odd, meant):
    usage = Usage(odd, odd, odd, odd, odd, None)
    counts = [usage.prompt_tokens, usage.completion_tokens]
    optional = [usage.cached_tokens, usage.cache_write_tokens, usage.reasoning_tokens]
    assert json.dumps([counts, optional, usage.extra]) == json.dumps([[meant] * 2, [meant or None] * 3, {}])


def test_an_odd_count_loses_no_other_request_of_its_batch(gateway, provider):
    before = totals_of(gateway)
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000, "prompt_tokens_details": {"cached_tokens": "5"}}
    provider.answer(whole(completion() | {"usage": usage}), chat_completions.WIRE.reply(TEXT, False))
    for _ in range(3):
        gateway.chat("openai:gpt-4o-mini")
    assert totals_of(gateway)["requests"] - before["requests"] == 3

"""This module replays real replies of the translated protocols, and compares each with a plain reading of it."""

import json

import pytest
from botocore.eventstream import EventStreamBuffer

from tests.support.openai_wire import error_of, message_of
from tests.support.recorded import Said, exchange, is_answer, names, parsed
from tests.support.sdk import complete

MODELS = {"anthropic": "claude:claude-m", "bedrock": "bedrock:m", "gemini": "gemini:m", "xai": "grok:m"}


def values(node, key):
    """Return every value under `key`, however deep, but for those in a call's arguments."""
    if isinstance(node, list):
        return [found for item in node for found in values(item, key)]
    if not isinstance(node, dict):
        return []
    inner = [value for name, value in node.items() if name not in ("input", "args", "trace")]
    return ([] if node.get(key) is None else [node[key]]) + values(inner, key)


def calls_in(documents, opens, piece_of):
    calls = []
    for document in documents:
        calls += [[call["name"], json.dumps(call["input"]) if call.get("input") else ""] for call in opens(document)]
        piece = piece_of(document)
        if piece:
            calls[-1][1] += piece
    return [(name, parsed(arguments or "{}")) for name, arguments in calls]


def anthropic_said(recorded):
    documents = recorded.documents
    usage = {name: count for counts in values(documents, "usage") for name, count in counts.items()}
    cached = usage["cache_read_input_tokens"]
    thinking = sum(values(usage, "thinking_tokens"))
    return Said(
        text="".join(values(documents, "text")),
        reasoning="".join(values(documents, "thinking")),
        calls=calls_in(
            documents,
            lambda d: [b for b in d.get("content", [d.get("content_block", {})]) if b.get("type") == "tool_use"],
            lambda d: d.get("delta", {}).get("partial_json"),
        ),
        finish={"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length"}[
            values(documents, "stop_reason")[-1]
        ],
        usage=(
            usage["input_tokens"] + cached + usage["cache_creation_input_tokens"],
            usage["output_tokens"],
            cached,
            thinking,
        ),
    )


def bedrock_said(recorded):
    if recorded.streamed:
        buffer = EventStreamBuffer()
        buffer.add_data(recorded.body)
        documents = [json.loads(message.payload) for message in buffer]
    else:
        documents = recorded.documents
    blocks = values(documents, "delta") or values(documents, "content")[0]
    usage = values(documents, "usage")[0]
    stop = values(documents, "stopReason")[0]
    finishes = {"tool_use": "tool_calls", "max_tokens": "length", "guardrail_intervened": "content_filter"}
    return Said(
        text="".join(block.get("text", "") for block in blocks),
        reasoning="".join(values(values(blocks, "reasoningContent"), "text")),
        calls=calls_in(
            documents,
            lambda d: [call for call in values(d, "toolUse") if "name" in call],
            lambda d: d.get("delta", {}).get("toolUse", {}).get("input"),
        ),
        finish=finishes.get(stop, "stop"),
        usage=(
            usage["totalTokens"] - usage["outputTokens"],
            usage["outputTokens"],
            usage.get("cacheReadInputTokens", 0),
            0,
        ),
    )


def gemini_said(recorded):
    documents = recorded.documents
    parts = [part for parts in values(documents, "parts") for part in parts]
    calls = [(call["name"], call["args"]) for call in values(parts, "functionCall")]
    usage = documents[-1]["usageMetadata"]
    reason = values(documents, "finishReason")[-1]
    prompt = usage["promptTokenCount"]
    details = (usage.get("cachedContentTokenCount", 0), usage.get("thoughtsTokenCount", 0))
    return Said(
        text="".join(part.get("text", "") for part in parts if not part.get("thought")),
        reasoning="".join(part["text"] for part in parts if part.get("thought")),
        calls=calls,
        finish="tool_calls" if calls else {"STOP": "stop", "MAX_TOKENS": "length", "SAFETY": "content_filter"}[reason],
        usage=(prompt, usage["totalTokenCount"] - prompt, *details),
    )


def xai_said(recorded):
    final = recorded.documents[-1].get("response") or recorded.documents[-1]
    output = final["output"]
    usage = final["usage"]
    calls = [(item["name"], parsed(item["arguments"])) for item in output if item["type"] == "function_call"]
    details = (usage["input_tokens_details"]["cached_tokens"], usage["output_tokens_details"]["reasoning_tokens"])
    return Said(
        text="".join(values(values(output, "content"), "text")),
        reasoning="\n\n".join(values(values(output, "summary"), "text")),
        calls=calls,
        finish="tool_calls" if calls else "stop",
        usage=(usage["input_tokens"], usage["total_tokens"] - usage["input_tokens"], *details),
    )


READERS = {"anthropic": anthropic_said, "bedrock": bedrock_said, "gemini": gemini_said, "xai": xai_said}


def is_native_answer(entry):
    return is_answer(entry) and not entry["name"].startswith("openai-compat")


@pytest.mark.parametrize(("folder", "name"), [case for folder in MODELS for case in names(folder, is_native_answer)])
def test_a_real_reply_arrives_intact(gateway, provider, folder, name):
    recorded = exchange(folder, name)
    provider.answer(recorded.reply())
    reply = complete(gateway, MODELS[folder], stream=recorded.streamed, validate=True)
    assert Said.in_reply(reply) == READERS[folder](recorded)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("folder", "name", "status", "code"),
    [
        ("anthropic", "error-400-temperature", 400, "invalid_input"),
        ("anthropic", "error-401", 401, "permission_denied"),
        ("anthropic", "error-404-model", 404, "unavailable_model"),
        ("bedrock", "error-400-model", 404, "unavailable_model"),
        ("bedrock", "error-400-needs-profile", 400, "invalid_input"),
        ("bedrock", "error-404-retired", 404, "unavailable_model"),
        ("gemini", "error-400-bad-key", 401, "permission_denied"),
        ("gemini", "error-404-model", 404, "unavailable_model"),
        ("xai", "error-400-bad-key", 401, "permission_denied"),
        ("xai", "error-400-model", 404, "unavailable_model"),
    ],
)
def test_a_real_error_keeps_its_cause(gateway, provider, folder, name, status, code, stream):
    recorded = exchange(folder, name)
    provider.answer(recorded.reply())
    response = gateway.chat(MODELS[folder], stream=stream)
    assert error_of(response) == (status, code)
    cause = (values(recorded.documents, "message") or values(recorded.documents, "error"))[0]
    assert cause.rstrip(".") in message_of(response)


@pytest.mark.parametrize(("folder", "key", "field"), [("anthropic", "data", "id"), ("gemini", "models", "name")])
def test_a_real_listing_is_read(start_every_row, provider, folder, key, field):
    recorded = exchange(folder, "models")
    prefix = MODELS[folder].partition(":")[0]
    provider.listing = recorded.reply()
    listed = {model.id for model in start_every_row(only=prefix).sdk.models.list()}
    assert {f"{prefix}:{model[field].removeprefix('models/')}" for model in recorded.documents[0][key]} <= listed

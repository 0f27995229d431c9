"""This module writes a reply that is not streamed, as a `chat.completion`."""

from adapters.events import Citation, Citations, ReasoningDelta, RefusalDelta, TextDelta, TokenLogprob, Usage
from adapters.jsontext import without_nulls
from adapters.openai import PROTOCOL
from adapters.openai.writer import write_tool_call
from adapters.reply import Choice, Reply
from adapters.request import Json


def write_reply(reply: Reply) -> Json:
    """Build the `chat.completion` object for a complete reply."""
    start = reply.start
    body = {
        "id": start.id,
        "object": "chat.completion",
        "created": start.created,
        "model": start.model,
        "choices": [_write_choice(choice, reply) for choice in reply.choices],
        **reply.extra(PROTOCOL, "reply"),
    }
    if reply.usage:
        body["usage"] = write_usage(reply.usage)
    return body


def write_usage(usage: Usage) -> Json:
    """Build the `usage` object. Any details that the provider added stay beside the counts that Hobgate knows."""
    body = {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        **usage.extra,
    }
    if usage.cached_tokens is not None or usage.cache_write_tokens is not None:
        cache_counts = {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens}
        body["prompt_tokens_details"] = usage.extra.get("prompt_tokens_details", {}) | without_nulls(cache_counts)
    if usage.reasoning_tokens is not None:
        provider_details = usage.extra.get("completion_tokens_details", {})
        body["completion_tokens_details"] = provider_details | {"reasoning_tokens": usage.reasoning_tokens}
    return body


def write_logprobs(content: list[TokenLogprob] | None, refusal: list[TokenLogprob] | None) -> Json | None:
    """Build a choice's `logprobs` object, or return None if there are no log probabilities."""
    if not content and not refusal:
        return None
    return {"content": content, "refusal": refusal}


def write_annotations(citations: list[Citation]) -> list[Json]:
    """Build a message's `annotations`, which say which web pages back which passages."""
    annotations = []
    for citation in citations:
        page = citation.page
        fields = {"url": page.url, "title": page.title, "start_index": citation.start, "end_index": citation.end}
        annotations.append({"type": "url_citation", "url_citation": fields})
    return annotations


def _write_choice(choice: Choice, reply: Reply) -> Json:
    # Most replies are one piece of plain text. This shortcut saves several passes over the choice's events.
    if len(choice.events) == 1 and not reply.extras:
        event = choice.events[0]
        if type(event) is TextDelta and not event.logprobs:
            message = {"role": "assistant", "content": event.text, "refusal": None}
            return {"index": choice.index, "message": message, "logprobs": None, "finish_reason": choice.finish_reason}
    return {
        "index": choice.index,
        "message": _write_message(choice, reply.extra(PROTOCOL, "message", choice.index)),
        "logprobs": write_logprobs(choice.logprobs(), choice.logprobs(RefusalDelta)),
        "finish_reason": choice.finish_reason,
        **reply.extra(PROTOCOL, "choice", choice.index),
    }


def _write_message(choice: Choice, extra_fields: Json) -> Json:
    """Build a choice's `message`. Its `content` is null if it has no text but has something in place of text."""
    tool_calls = choice.tool_calls()
    refusal = choice.text(RefusalDelta) or None
    content: str | None = choice.text()
    has_other_content = tool_calls or refusal or "function_call" in extra_fields or "audio" in extra_fields
    if not content and has_other_content:
        content = None

    message = {"role": "assistant", "content": content, "refusal": refusal, **extra_fields}
    reasoning = choice.text(ReasoningDelta)
    if reasoning:
        message["reasoning_content"] = reasoning
    citations = [citation for event in choice.events if isinstance(event, Citations) for citation in event.citations]
    if citations:
        message["annotations"] = write_annotations(citations)
    if tool_calls:
        message["tool_calls"] = [write_tool_call(call) for call in tool_calls]
    return message

"""A whole reply as a `chat.completion`."""

from adapters.events import ReasoningDelta, RefusalDelta, TextDelta, TokenLogprob, Usage
from adapters.jsontext import without_nulls
from adapters.openai.writer import write_tool_call
from adapters.reply import Choice, Reply
from adapters.request import Json

DIALECT = "openai"


def write_reply(reply: Reply) -> Json:
    start = reply.start
    body = {
        "id": start.id,
        "object": "chat.completion",
        "created": start.created,
        "model": start.model,
        "choices": [_choice(choice, reply) for choice in reply.choices],
        **reply.extra(DIALECT, "reply"),
    }
    if reply.usage:
        body["usage"] = write_usage(reply.usage)
    return body


def write_usage(usage: Usage) -> Json:
    written = {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        **usage.extra,
    }
    if usage.cached_tokens is not None or usage.cache_write_tokens is not None:
        details = without_nulls({"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens})
        written["prompt_tokens_details"] = usage.extra.get("prompt_tokens_details", {}) | details
    if usage.reasoning_tokens is not None:
        others = usage.extra.get("completion_tokens_details", {})
        written["completion_tokens_details"] = others | {"reasoning_tokens": usage.reasoning_tokens}
    return written


def write_logprobs(content: list[TokenLogprob] | None, refusal: list[TokenLogprob] | None) -> Json | None:
    return {"content": content, "refusal": refusal} if content or refusal else None


def _choice(choice: Choice, reply: Reply) -> Json:
    if len(choice.events) == 1 and type(text := choice.events[0]) is TextDelta and not (text.logprobs or reply.extras):
        plain = {"role": "assistant", "content": text.text, "refusal": None}
        return {"index": choice.index, "message": plain, "logprobs": None, "finish_reason": choice.finish_reason}
    calls, refusal = choice.tool_calls(), choice.text(RefusalDelta) or None
    extra = reply.extra(DIALECT, "message", choice.index)
    has_other_content = calls or refusal or "function_call" in extra or "audio" in extra
    message = {
        "role": "assistant",
        "content": choice.text() or (None if has_other_content else ""),
        "refusal": refusal,
        **extra,
    }
    if reasoning := choice.text(ReasoningDelta):
        message["reasoning_content"] = reasoning
    if calls:
        message["tool_calls"] = [write_tool_call(call, call.id) for call in calls]
    return {
        "index": choice.index,
        "message": message,
        "logprobs": write_logprobs(choice.logprobs(), choice.logprobs(RefusalDelta)),
        "finish_reason": choice.finish_reason,
        **reply.extra(DIALECT, "choice", choice.index),
    }

"""Finds what a conversation lost on its way: what neither reached the provider nor was named in `x-hobgate-dropped`."""

import json
import re

from tests.contract.conversations import File

PDF_AS_TEXT = "messages.document:pdf-sent-as-text"
NUMBERS = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty", "max_tokens")
DROPPED_NAMES = {
    "top_k": r"top_?k",
    "top_p": r"top_?p",
    "presence_penalty": r"presence_?penalty",
    "frequency_penalty": r"frequency_?penalty",
    "max_tokens": r"max_?\w*tokens|num_predict",
    "effort": r"reasoning|think|effort",
    "answer": r"format",
    "one_call": r"parallel",
    "cache": r"cache",
    "hosted_tool": r"tools\.code|^tools$",
}
"""The header may name a setting as the client's dialect does, or as Chat Completions does."""


def is_named(setting, dropped):
    return any(re.search(DROPPED_NAMES.get(setting, setting), name, re.IGNORECASE) for name in dropped)


def find_losses(conversation, sent, dropped):
    """Yield a description of each loss. `sent` is the provider's request, and `dropped` the names in the header."""
    text = json.dumps(sent)
    for message in conversation.messages:
        yield from _find_message_losses(message, text, dropped)
    spoken = [m for m in conversation.messages if m.role in ("user", "assistant")]
    positions = [text.find(part.mark) for m in spoken for part in m.parts if not isinstance(part, File)]
    if positions != sorted(positions):
        yield "the order of the texts"
    yield from _find_tool_losses(conversation, text)

    numbers = [value for value in walk(sent) if type(value) in (int, float)]
    for name in NUMBERS:
        if name in conversation.settings and conversation.settings[name] not in numbers and not is_named(name, dropped):
            yield name
    for sequence in conversation.settings.get("stop", ()):
        if sequence not in walk(sent) and not is_named("stop", dropped):
            yield f"the stop sequence {sequence!r}"


def _find_message_losses(message, text, dropped):
    for part in message.parts:
        if not isinstance(part, File):
            if text.count(part.mark) != 1:
                yield f"the {message.role} text {part.mark}, which arrived {text.count(part.mark)} times"
        elif not _has_file(part, message, text, dropped):
            yield f"the {part.kind} {part.mark} of the {message.role}"
    for call in message.calls:
        if call.mark not in text:
            yield f"the arguments {call.mark}"
    if message.thinking and message.thinking.mark not in text and not is_named("effort", dropped):
        yield f"the thinking {message.thinking.mark}"


def _has_file(file, message, text, dropped):
    if file.base64 in text:
        return True
    if file.kind == "image":
        return message.role == "tool" and "messages.image" in dropped
    return file.mark in text and (file.kind == "notes" or PDF_AS_TEXT in dropped)


def _find_tool_losses(conversation, text):
    # A protocol that cannot forbid or choose a call is sent only the tools that may be called.
    if conversation.settings.get("tool_choice") in ("none", "named"):
        return
    for tool in conversation.tools:
        if tool.mark not in text:
            yield f"the tool {tool.name}"


def walk(value):
    """Yield a JSON value, and every value inside it."""
    yield value
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from walk(member)

"""This module asks for an answer in JSON in words, where the model would refuse the parameter for it."""

from itertools import takewhile

from adapters import jsontext
from adapters.repair.draft import Draft
from adapters.request import ResponseFormat, SystemMessage, UserMessage
from adapters.translate.schemas import JSON_INSTRUCTION


def ask_for_json_in_words(draft: Draft) -> None:
    """Turn `response_format` into the last of the leading system messages, if the model cannot be held to it."""
    request = draft.request
    if request.response_format is None or not _refuses_json_mode(draft):
        return
    if draft.profile.json_mode != "never" and request.tool_choice and request.tool_choice.mode == "none":
        draft.report("tools")
        draft.update(tools=[], tool_choice=None)
        return
    instruction = _describe_format(request.response_format)
    if request.tools:
        instruction = f"Call any tools that you need first. {instruction}"
    _add_instruction(draft, instruction)
    draft.report("response_format")
    draft.update(response_format=None)


def fit_to_json_object(draft: Draft) -> None:
    """Serve a model that can only be held to some JSON object, or that demands the word "JSON" in its prompt for it."""
    answer = draft.request.response_format
    if answer is None:
        return
    if answer.schema is not None and draft.profile.schema_in_prompt:
        _add_instruction(draft, _describe_format(answer))
        draft.report("response_format.schema")
        draft.update(response_format=ResponseFormat())
    elif answer.schema is None and draft.profile.json_needs_word and not _mentions_json(draft):
        _add_instruction(draft, JSON_INSTRUCTION)


def _describe_format(answer: ResponseFormat) -> str:
    if answer.schema is None:
        return JSON_INSTRUCTION
    return f"{JSON_INSTRUCTION} It must fit this JSON Schema: {jsontext.to_text(answer.schema)}"


def _add_instruction(draft: Draft, text: str) -> None:
    messages = draft.request.messages
    leading = list(takewhile(lambda message: isinstance(message, SystemMessage), messages))
    draft.update(messages=[*leading, SystemMessage(content=text), *messages[len(leading) :]])


def _mentions_json(draft: Draft) -> bool:
    prompts = (message for message in draft.request.messages if isinstance(message, SystemMessage | UserMessage))
    return any("json" in message.text.lower() for message in prompts)


def _refuses_json_mode(draft: Draft) -> bool:
    request = draft.request
    match draft.profile.json_mode:
        case "always":
            return False
        case "without_forced_call":
            return request.tool_choice is not None and request.tool_choice.mode == "required"
        case "without_tools":
            return bool(request.tools)
        case "never":
            return True

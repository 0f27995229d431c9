"""This module asks for an answer in JSON in words, where the model would refuse the parameter for it."""

from itertools import takewhile

from adapters import jsontext
from adapters.repair.draft import Draft
from adapters.request import SystemMessage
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
    instruction = JSON_INSTRUCTION
    if request.response_format.schema is not None:
        instruction += f" It must fit this JSON Schema: {jsontext.to_text(request.response_format.schema)}"
    if request.tools:
        instruction = f"Call any tools that you need first. {instruction}"
    leading = list(takewhile(lambda message: isinstance(message, SystemMessage), request.messages))
    messages = [*leading, SystemMessage(content=instruction), *request.messages[len(leading) :]]
    draft.report("response_format")
    draft.update(response_format=None, messages=messages)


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

"""This module lists the kinds of text that a Responses stream sends in pieces, and the names that go with each."""

from typing import NamedTuple


class TextKind(NamedTuple):
    """This tuple says where one kind of text stands in an output item, and which events carry it."""

    event: str
    """The events `response.EVENT.delta` and `response.EVENT.done` carry the text."""
    item_type: str
    text_field: str
    part_type: str = ""
    """The text is in a part of this type. A call has no parts, and its text is in the item itself."""
    list_field: str = ""
    index_field: str = ""
    part_event: str = ""


OUTPUT_TEXT = TextKind("output_text", "message", "text", "output_text", "content", "content_index", "content_part")
REFUSAL = TextKind("refusal", "message", "refusal", "refusal", "content", "content_index", "content_part")
REASONING = TextKind(
    "reasoning_text", "reasoning", "text", "reasoning_text", "content", "content_index", "content_part"
)
SUMMARY = TextKind(
    "reasoning_summary_text", "reasoning", "text", "summary_text", "summary", "summary_index", "reasoning_summary_part"
)
ARGUMENTS = TextKind("function_call_arguments", "function_call", "arguments")
CUSTOM_INPUT = TextKind("custom_tool_call_input", "custom_tool_call", "input")

KINDS_BY_EVENT = {kind.event: kind for kind in (OUTPUT_TEXT, REFUSAL, REASONING, SUMMARY, ARGUMENTS, CUSTOM_INPUT)}
KINDS_BY_PART_TYPE = {kind.part_type: kind for kind in (OUTPUT_TEXT, REFUSAL, REASONING, SUMMARY)}
KINDS_BY_CALL_TYPE = {kind.item_type: kind for kind in (ARGUMENTS, CUSTOM_INPUT)}
PART_EVENTS = ("content_part", "reasoning_summary_part")
TEXT_ITEM_TYPES = ("message", "reasoning")

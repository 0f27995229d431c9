"""This module says which parts of a request's JSON are words of a protocol. A provider would refuse them if changed.

A term such as `Max` also stands in `max_uses`, in `maxItems` and in `"effort": "max"`, where it is nobody's name.
"""

import re
from enum import Enum, auto
from typing import Any

from adapters.anthropic import BETA_HEADER
from adapters.request import Json

REASONING_FIELD = "reasoning_details"
"""OpenRouter streams reasoning in this field, which may be signed. A client sends it back as it got it."""
FIXED_TOOL_NAMES = frozenset(
    {
        *("web_search", "web_fetch", "code_execution", "bash_code_execution", "text_editor_code_execution"),
        *("bash", "computer", "memory", "str_replace_editor", "str_replace_based_edit_tool"),
        *("tool_search", "tool_search_tool_regex", "tool_search_tool_bm25"),
    }
)
"""The vendors define these tools, and take them under no other name."""

# The first group holds ids and types. The second is opaque, and the third is what a hosted tool must use as it is.
_UNREAD_FIELDS = frozenset(
    {
        *("type", "role", "id", "call_id", "tool_use_id", "file_id", "media_type", "mimeType", "model", BETA_HEADER),
        *("thoughtSignature", "thought_signature", "encrypted_content", "encrypted_index", "encrypted_stdout"),
        *("authorization_token", "authorization", "headers", "server_url", "fileUri", "file_url", "image_url"),
    }
)
# Each of these fields holds one or more of the few words that its protocol offers.
_FIELDS_WITH_CHOICES = frozenset(
    {
        *("effort", "think", "thinkingLevel", "summary", "display", "verbosity", "service_tier", "speed", "mode"),
        *("status", "phase", "include", "truncation", "execution", "search_context_size", "require_approval"),
        *("category", "threshold", "outcome", "language", "modalities", "responseModalities", "voice", "voiceName"),
        *("format", "syntax", "detail", "quality", "style", "background", "moderation", "input_type", "taskType"),
    }
)
_FIELDS_WITH_SCHEMAS = ("parameters", "schema", "input_schema", "output_schema", "responseJsonSchema")
_FIELDS_WITH_DATA = ("input", "arguments", "args", "env", "metadata", "labels", "variables", "chat_template_kwargs")
_WORD = re.compile(r"[A-Za-z_][A-Za-z_.-]{0,63}")

_KEYWORDS_WITH_NAMES = (
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependentRequired",
    "$defs",
    "definitions",
)
_KEYWORDS_WITH_DATA = ("enum", "const", "default", "example", "examples")
_KEYWORDS_WITH_CHOICES = ("type", "format", "$schema")
_KEYWORDS = frozenset(
    {
        *_KEYWORDS_WITH_NAMES,
        *_KEYWORDS_WITH_DATA,
        *_KEYWORDS_WITH_CHOICES,
        *("$id", "$ref", "$comment", "title", "description", "deprecated", "nullable", "readOnly", "writeOnly"),
        *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "discriminator"),
        *("required", "additionalProperties", "unevaluatedProperties", "propertyNames", "propertyOrdering"),
        *("items", "prefixItems", "additionalItems", "unevaluatedItems", "uniqueItems", "contains"),
        *("minItems", "minContains", "minLength", "minProperties", "minimum", "exclusiveMinimum", "multipleOf"),
        *("maxItems", "maxContains", "maxLength", "maxProperties", "maximum", "exclusiveMaximum"),
        *("pattern", "contentEncoding", "contentMediaType"),
    }
)


class Content(Enum):
    """This class says what some JSON is, which decides how much of it is read."""

    PROTOCOL = auto()
    SCHEMA = auto()
    NAMED_SCHEMAS = auto()
    """The JSON gives a schema to each of some names that the user chose, as `properties` does."""
    DATA = auto()
    """The JSON is the user's own, as a call's arguments are. All of it is read, even its numbers."""


def is_keyword(name: str, content: Content) -> bool:
    """Return whether a field's name belongs to a protocol or to JSON Schema, and not to the user."""
    if content is Content.PROTOCOL:
        return _WORD.fullmatch(name) is not None
    return content is Content.SCHEMA and name in _KEYWORDS


def classify_value(name: str, value: Any, content: Content) -> Content | None:
    """Return what a field of some content holds, or None if the field's value must go as it is."""
    match content:
        case Content.PROTOCOL:
            return None if _is_unread(name, value) else _classify_protocol_field(name)
        case Content.SCHEMA:
            return _classify_schema_field(name, value)
        case Content.NAMED_SCHEMAS:
            return Content.SCHEMA
        case Content.DATA:
            return Content.DATA


def is_signed(thinking: Json) -> bool:
    return bool(thinking.get("signature") or thinking.get("redacted"))


def _classify_protocol_field(name: str) -> Content:
    if name in _FIELDS_WITH_SCHEMAS:
        return Content.SCHEMA
    if name in _KEYWORDS_WITH_NAMES:  # The field belongs to a schema that stands in a field of an unknown name.
        return Content.NAMED_SCHEMAS
    return Content.DATA if name in _FIELDS_WITH_DATA else Content.PROTOCOL


def _classify_schema_field(name: str, value: Any) -> Content | None:
    if name in _KEYWORDS_WITH_CHOICES and not isinstance(value, dict):
        return None
    if name in _KEYWORDS_WITH_NAMES:
        return Content.NAMED_SCHEMAS
    return Content.DATA if name in _KEYWORDS_WITH_DATA else Content.SCHEMA


def _is_unread(name: str, value: Any) -> bool:
    """Return whether the value of a protocol's field must go as it is."""
    items = value if isinstance(value, list) else [value]
    if name == REASONING_FIELD:
        return any(isinstance(block, dict) and is_signed(block) for block in items)
    if name in _FIELDS_WITH_CHOICES:
        return all(isinstance(item, str) and _WORD.fullmatch(item) for item in items)
    if name == "name":
        return isinstance(value, str) and value in FIXED_TOOL_NAMES
    return name in _UNREAD_FIELDS

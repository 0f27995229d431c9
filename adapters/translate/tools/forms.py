"""This module parses the forms in which models write tool calls as text.

    <tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>     JSON after one of `TAGS`
    [TOOL_CALLS]f[ARGS]{"a": 1}                                     a tag, a name, and the arguments as JSON
    <function=f><parameter=a>1</parameter></function>               XML, as Qwen's coders write it
    {"name": "f", "arguments": {"a": 1}}                            JSON with no tag, perhaps in a code fence
    [f(a=1)]                                                        Python, as Llama writes it

The calls that it returns have no ids. A call that cannot be read has no name either, and its text as its arguments.
"""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from adapters import jsontext
from adapters.request import Json, Tool, ToolCall

_XML_TAG = "<function="
TAGS = (
    "<tool_call>",
    "<tool_calls>",
    "<function_call>",
    "<|tool_call|>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    _XML_TAG,
)
"""Each of these tags opens a call."""
MAX_GAP_CHARACTERS = 256
"""More white space than this, between the marks that open a call with no tag, makes it ordinary text."""
MAX_OPENINGS = 256
"""After this many places where a call may begin, the rest of a reply counts as ordinary text."""

_GAP = rf"\s{{0,{MAX_GAP_CHARACTERS}}}+"
_FIRST_KEY = '"(?:name|tool|tool_name|function|type|tool_calls|arguments|parameters)"'
JSON_START = rf"(?:\[{_GAP}\{{|\{{){_GAP}{_FIRST_KEY}"
"""This pattern matches the start of a JSON object, or of a list of objects, whose first key is one that calls have."""
FENCE = rf"```\w{{0,12}}{_GAP}"
"""This pattern matches the opening of a Markdown code fence."""

_ANY_TAG = "|".join(map(re.escape, TAGS))
_OPENING = re.compile(f"(?P<tag>{_ANY_TAG})|(?P<fence>{FENCE})?(?={JSON_START})")
_CLOSING_TAG_OR_END = re.compile(r"\s*(?:</tool_calls?>|</function_call>|<\|/tool_call\|>|<\|eom_id\|>|$)")
_CLOSING_FENCE = re.compile(r"\s*```")
# A call is only quoted if it is inline code with more text after it, or if it has no tag and its sentence goes on.
_CLOSING_BACKTICK = re.compile(r"`(?!`)\s*+\S")
_REST_OF_SENTENCE = re.compile(_CLOSING_BACKTICK.pattern + r"|[,)]? [a-z][^\n{<]*+(?:\n|$)")
_XML_CALL = re.compile(r"\s*<function=([^>\s]+)>(.*?)</function>", re.DOTALL)
_XML_ARGUMENT = re.compile(r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAME_BEFORE_JSON = re.compile(r"\s*([\w.-]+)\s*(?:\[ARGS\])?(?=\{)")
_SEPARATOR_BEFORE_JSON = re.compile(r"[\s,;]*(?=[\[{])")
_ATTEMPTED_CALL = re.compile(r"\s*(?:[\[{<`]|$)|\w+\(")
_NAME_AND_ARGUMENTS_KEYS = re.compile(r'[\[\s]*\{\s*"name"\s*:\s*"([^"]*)"\s*,\s*"(arguments|parameters)"')
_ARGUMENTS_KEY = re.compile(r'"(arguments|parameters)"\s*:')
_PYTHON_CALL_START = re.compile(r"\s*\[?([\w.]+)\(")
_EMPTY_CALL_LIST = re.compile(r"<tool_call>\s*\[\s*\]\s*</tool_call>")  # SmolLM2 writes this when it calls no tool.

_decoder = json.JSONDecoder(strict=False)  # Models leave raw line breaks in strings.


def split_calls(text: str, tools: list[Tool]) -> tuple[str, list[ToolCall]]:
    """Return a reply's text without its tool calls, and the calls."""
    calls = _parse_python_calls(text, tools)
    if calls:
        return "", calls
    text = _EMPTY_CALL_LIST.sub("", text)
    plain_pieces = []
    position = 0
    for _ in range(MAX_OPENINGS):
        opening = _OPENING.search(text, position)
        if not opening:
            break
        if opening["tag"]:
            new_calls, end = _parse_after_tag(text, opening, tools)
        else:
            new_calls, end = _parse_untagged_json(text, opening, tools)
        quotation_end = _CLOSING_BACKTICK if opening["tag"] else _REST_OF_SENTENCE
        if quotation_end.match(text, end):
            new_calls = []
        plain_end = opening.start() if new_calls else end
        plain_pieces.append(text[position:plain_end])
        calls += new_calls
        position = end
    plain_text = "".join(plain_pieces) + text[position:]
    if calls:
        plain_text = plain_text.strip()
    return plain_text, calls


def _parse_after_tag(text: str, opening: re.Match[str], tools: list[Tool]) -> tuple[list[ToolCall], int]:
    """Return the calls that an opening tag introduces, and the position at which ordinary text resumes."""
    # The XML tag holds the tool's name, so it is part of the call.
    start = opening.start() if opening["tag"] == _XML_TAG else opening.end()
    calls, end = _parse_wellformed_calls(text, start, tools)
    if calls:
        closing = _CLOSING_TAG_OR_END.match(text, end)
        if closing:
            return calls, closing.end()
        has_broken_json_next = _SEPARATOR_BEFORE_JSON.match(text, end)
        if not has_broken_json_next:
            return calls, end
    if not _ATTEMPTED_CALL.match(text, end):  # The model only mentions the tag.
        return [], opening.end()
    closing = _CLOSING_TAG_OR_END.search(text, end)
    assert closing
    calls += _parse_malformed_calls(text[end : closing.start()], tools)
    return calls, max(closing.end(), opening.end())


def _parse_wellformed_calls(text: str, start: int, tools: list[Tool]) -> tuple[list[ToolCall], int]:
    """Return the calls that can be read from `start` on, and the position after the last of them."""
    calls: list[ToolCall] = []
    end = start
    with suppress(ValueError, RecursionError):
        xml = _XML_CALL.match(text, start)
        if xml:
            return [_parse_xml_call(xml[1], xml[2], tools)], xml.end()
        name = _NAME_BEFORE_JSON.match(text, start)
        if name:
            arguments, end = _decoder.raw_decode(text, name.end())
            return [_make_call(name[1], arguments)], end
        while separator := _SEPARATOR_BEFORE_JSON.match(text, end):
            value, value_end = _decoder.raw_decode(text, separator.end())
            calls += list(_calls_in_json(value)) or [_unreadable_call(text[end:value_end])]
            end = value_end
    return calls, end


def _parse_malformed_calls(text: str, tools: list[Tool]) -> list[ToolCall]:
    """Return the calls in text between tags that has none of the usual forms, or else one unreadable call.

    Such text may still be a call in Python's syntax, or JSON in a code fence.
    """
    text = text.strip().strip("`").removeprefix("json")
    calls = _parse_python_calls(text, tools)
    if not calls and not _OPENING.match(text):
        _, calls = split_calls(text, tools)
    return calls or [_unreadable_call(text)]


def _parse_untagged_json(text: str, opening: re.Match[str], tools: list[Tool]) -> tuple[list[ToolCall], int]:
    """Return the calls in JSON that has no tag, and the position at which the search for calls resumes.

    Such JSON is a call if it names one of the tools, or if it has the shape of a call and is all that the model said.
    """
    tool_names = {tool.name for tool in tools}
    start = opening.end()
    try:
        value, end = _decoder.raw_decode(text, start)
    except (ValueError, RecursionError):
        broken_call = _NAME_AND_ARGUMENTS_KEYS.match(text, start)
        if broken_call and broken_call[1] in tool_names:
            return [_unreadable_call(text[start:])], len(text)
        return [], start + 1
    closing_fence = _CLOSING_FENCE.match(text, end) if opening["fence"] else None
    if closing_fence:
        end = closing_fence.end()
    calls = list(_calls_in_json(value))
    if any(call.name in tool_names for call in calls):
        return calls, end
    is_whole_reply = not text[: opening.start()].strip() and not text[end:].strip()
    if is_whole_reply and _ARGUMENTS_KEY.search(text, start, end):
        return calls, end
    return [], end


def _calls_in_json(value: Any) -> Iterator[ToolCall]:
    """Yield the calls in a JSON value, under any of the keys and wrappers that models use."""
    if isinstance(value, list):
        for item in value:
            yield from _calls_in_json(item)
    elif isinstance(value, dict):
        wrapped = value.get("tool_calls") or value.get("function")
        if isinstance(wrapped, list | dict):
            yield from _calls_in_json(wrapped)
            return
        name = value.get("name") or value.get("tool") or value.get("tool_name") or wrapped
        is_tool_definition = "description" in value
        if isinstance(name, str) and not is_tool_definition:
            yield _make_call(name, _arguments_in_json(value))


def _arguments_in_json(call: Json) -> Any:
    for key in ("arguments", "parameters", "args", "input"):
        if key in call:
            return call[key]
    return None


def _make_call(name: str, arguments: Any) -> ToolCall:
    """Return a call whose arguments are JSON text. `arguments` is such text already, or else a parsed value."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall("", _replace_surrogates(name), _replace_surrogates(arguments))


def _unreadable_call(text: str) -> ToolCall:
    return ToolCall("", "", text)


def _replace_surrogates(text: str) -> str:
    """Replace each half of a surrogate pair with a question mark, since a half cannot be encoded for sending."""
    return text.encode(errors="replace").decode()


def _parse_xml_call(name: str, body: str, tools: list[Tool]) -> ToolCall:
    """Return the call in a `<function=name>` element.

    Qwen's coders write every value as text. A value is parsed as JSON unless the tool's schema says it is a string.
    """
    if body.lstrip().startswith("{"):
        return _make_call(name, body.strip())
    parameters = next((tool.parameters for tool in tools if tool.name == name), None)
    properties: Json = (parameters or {}).get("properties") or {}
    arguments: Json = {}
    for key, text in _XML_ARGUMENT.findall(body):
        arguments[key] = text
        schema = properties.get(key)
        is_string = isinstance(schema, dict) and schema.get("type") == "string"
        if not is_string:
            with suppress(ValueError):
                arguments[key] = jsontext.decode(text)
    return _make_call(name, arguments)


def _parse_python_calls(text: str, tools: list[Tool]) -> list[ToolCall]:
    """Return the calls if the whole text is like `[f(a=1), g()]`. Only literals are read, and nothing is run."""
    first_call = _PYTHON_CALL_START.match(text)
    if not first_call or not any(tool.name == first_call[1] for tool in tools):
        return []
    calls = []
    try:
        expression = ast.parse(text.strip(), mode="eval").body
        nodes = expression.elts if isinstance(expression, ast.List) else [expression]
        for node in nodes:
            if not isinstance(node, ast.Call) or node.args:
                return []
            arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
            calls.append(_make_call(ast.unparse(node.func), arguments))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return []
    return calls

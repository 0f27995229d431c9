"""The forms in which models write tool calls as text."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from adapters import jsontext
from adapters.request import Json, Tool, ToolCall

TAGS = (
    "<tool_call>",
    "<tool_calls>",
    "<function_call>",
    "<|tool_call|>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "<function=",
)
MAX_GAP_CHARACTERS = 256
"""More white space than this, between the marks that open a call with no tag, makes it ordinary text."""
_GAP = rf"\s{{0,{MAX_GAP_CHARACTERS}}}+"
_FIRST_KEY = '"(?:name|tool|tool_name|function|type|tool_calls|arguments|parameters)"'
JSON_START = rf"(?:\[{_GAP}\{{|\{{){_GAP}{_FIRST_KEY}"
FENCE = rf"```\w{{0,12}}{_GAP}"

_TAG = "|".join(map(re.escape, TAGS))
_CLOSING = re.compile(r"\s*(?:</tool_calls?>|</function_call>|<\|/tool_call\|>|<\|eom_id\|>|$)")
_OPENING = re.compile(f"(?P<tag>{_TAG})|(?P<fence>{FENCE})?(?={JSON_START})")
_XML_CALL = re.compile(r"\s*<function=([^>\s]+)>(.*?)</function>", re.DOTALL)
_XML_ARGUMENT = re.compile(r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAMED_JSON = re.compile(r"\s*([\w.-]+)\s*(?:\[ARGS\])?(?=\{)")
_NO_CALLS = re.compile(r"<tool_call>\s*\[\s*\]\s*</tool_call>")  # How SmolLM2 declines.
_BETWEEN = re.compile(r"[\s,;]*(?=[\[{])")
_MOST_OPENINGS = 256
_decoder = json.JSONDecoder(strict=False)


def split_calls(text: str, tools: list[Tool]) -> tuple[str, list[ToolCall]]:
    """The text without its calls, and the calls. One that is tagged but cannot be read has no name."""
    if calls := _python_calls(text, tools):
        return "", calls
    text, kept, position = _NO_CALLS.sub("", text), [], 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, position)):
            break
        found, end = _tagged(text, opening, tools) if opening["tag"] else _bare(text, opening, tools)
        kept.append(text[position : opening.start() if found else end])
        calls, position = calls + found, end
    rest = "".join(kept) + text[position:]
    return rest.strip() if calls else rest, calls


def _tagged(text: str, opening: re.Match[str], tools: list[Tool]) -> tuple[list[ToolCall], int]:
    end = opening.start() if opening["tag"] == "<function=" else opening.end()
    calls: list[ToolCall] = []
    with suppress(ValueError, RecursionError):
        if xml := _XML_CALL.match(text, end):
            calls, end = [_xml_call(xml[1], xml[2], tools)], xml.end()
        elif named := _NAMED_JSON.match(text, end):
            arguments, end = _decoder.raw_decode(text, named.end())
            calls = [_call(named[1], arguments)]
        else:
            while gap := _BETWEEN.match(text, end):
                value, after = _decoder.raw_decode(text, gap.end())
                calls, end = calls + (list(_calls_in(value)) or [ToolCall("", "", text[end:after])]), after
    closing = _CLOSING.match(text, end)
    if calls and (closing or not _BETWEEN.match(text, end)):
        return calls, closing.end() if closing else end
    if not re.match(r"\s*(?:[\[{<`]|$)|\w+\(", text[end:]):  # The tag is only spoken of.
        return [], opening.end()
    closing = _CLOSING.search(text, end)
    assert closing
    inside = text[end : closing.start()].strip().strip("`").removeprefix("json")
    retried = _python_calls(inside, tools) or ([] if _OPENING.match(inside) else split_calls(inside, tools)[1])
    return calls + (retried or [ToolCall("", "", inside)]), max(closing.end(), opening.end())


def _bare(text: str, opening: re.Match[str], tools: list[Tool]) -> tuple[list[ToolCall], int]:
    """JSON with no tag is a call if it names a tool, or has the shape of one and is all that the model said."""
    names = {tool.name for tool in tools}
    try:
        value, end = _decoder.raw_decode(text, opening.end())
    except (ValueError, RecursionError):
        named = re.match(r'[\[\s]*\{\s*"name"\s*:\s*"([^"]*)"\s*,\s*"(arguments|parameters)"', text[opening.end() :])
        if named and named[1] in names:
            return [ToolCall("", "", text[opening.end() :])], len(text)
        return [], opening.end() + 1
    if opening["fence"] and (fence := re.compile(r"\s*```").match(text, end)):
        end = fence.end()
    calls = list(_calls_in(value))
    is_everything = not text[: opening.start()].strip() and not text[end:].strip()
    has_shape = re.search(r'"(arguments|parameters)"\s*:', text[opening.end() : end])
    return calls if any(call.name in names for call in calls) or (is_everything and has_shape) else [], end


def _calls_in(value: Any) -> Iterator[ToolCall]:
    if isinstance(value, list):
        for item in value:
            yield from _calls_in(item)
    elif isinstance(value, dict):
        inner = value.get("tool_calls") or value.get("function")
        name = value.get("name") or value.get("tool") or value.get("tool_name") or inner
        given = [value[key] for key in ("arguments", "parameters", "args", "input") if key in value]
        if isinstance(inner, list | dict):
            yield from _calls_in(inner)
        elif isinstance(name, str) and "description" not in value:  # With one, it is a tool's definition.
            yield _call(name, given[0] if given else None)


def _call(name: str, arguments: Any) -> ToolCall:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    # Half a surrogate pair cannot be sent on.
    return ToolCall("", name.encode(errors="replace").decode(), text.encode(errors="replace").decode())


def _xml_call(name: str, body: str, tools: list[Tool]) -> ToolCall:
    """Qwen's coders write every value as text, so the schema says which of them are JSON."""
    if body.lstrip().startswith("{"):
        return _call(name, body.strip())
    parameters = next((tool.parameters for tool in tools if tool.name == name), None)
    schemas: Json = (parameters or {}).get("properties") or {}
    arguments: Json = {}
    for key, text in _XML_ARGUMENT.findall(body):
        arguments[key] = text
        if not (isinstance(schemas.get(key), dict) and schemas[key].get("type") == "string"):
            with suppress(ValueError):
                arguments[key] = jsontext.decode(text)
    return _call(name, arguments)


def _python_calls(text: str, tools: list[Tool]) -> list[ToolCall]:
    """`[f(a=1), g()]`, as Llama writes them. Only literals are read, and nothing is run."""
    first = re.match(r"\s*\[?([\w.]+)\(", text)
    if not (first and any(tool.name == first[1] for tool in tools)):
        return []
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        tree = ast.parse(text.strip(), mode="eval").body
        nodes = tree.elts if isinstance(tree, ast.List) else [tree]
        calls = [node for node in nodes if isinstance(node, ast.Call) and not node.args]
        if len(calls) == len(nodes):
            return [_call(ast.unparse(c.func), {k.arg: ast.literal_eval(k.value) for k in c.keywords}) for c in calls]
    return []

"""Work on the event loop stays bounded. Each input here would take minutes or gigabytes if it did not."""

import pytest

from adapters.errors import ErrorCode, code_of_status
from adapters.request import Tool
from adapters.translate.tools.scanner import Scanner
from tests.support.openai_wire import error_of, message_of

pytestmark = pytest.mark.timeout(60)


def copied(times, definition):
    properties = {f"p{n}": {"$ref": "#/definitions/d"} for n in range(times)}
    return {"type": "object", "properties": properties, "definitions": {"d": definition}}


def doubled(levels):
    definitions = {f"d{n}": {"anyOf": [{"$ref": f"#/definitions/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/definitions/d0", "definitions": definitions | {f"d{levels}": {"type": "string"}}}


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("ollama:m", {}),
        ("claude:claude-sonnet-4-5", {}),
        ("lab:m", {"tool_choice": "required", "headers": {"x-hobgate-tools": "prompted"}}),
    ],
    ids=["ollama", "claude", "prompted"],
)
@pytest.mark.parametrize(
    "schemas",
    [
        [doubled(11)] * 50,
        [copied(100, {"type": "string", "description": "x" * 500_000})],
        [copied(100, {"type": "string", "default": ["x" * 500_000]})],
    ],
    ids=["many tools", "long text", "long literal"],
)
def test_the_references_of_one_request_share_one_limit(gateway, provider, model, fields, schemas):
    tools = [
        {"type": "function", "function": {"name": f"f{n}", "parameters": schema, "strict": True}}
        for n, schema in enumerate(schemas)
    ]
    response = gateway.chat(model, tools=tools, **fields)
    assert (error_of(response), provider.requests) == ((400, "invalid_input"), [])
    assert "references filled in" in message_of(response)


@pytest.mark.parametrize("opening", ["", "[", "{", "```"])
def test_the_scanner_does_not_hold_endless_white_space(opening):
    scanner = Scanner([Tool("f")])
    passed = "".join(map(scanner.feed, [opening, *[" " * 100] * 1000]))
    assert len(passed) > 99_000


@pytest.mark.parametrize("message", ["model:" * 100_000, "model" + ":" * 200_000], ids=["repeats", "colons"])
def test_a_long_error_message_is_classified(message):
    assert code_of_status(400, message) is ErrorCode.INVALID_INPUT

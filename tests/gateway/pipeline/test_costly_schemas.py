"""No schema, and no reply that is searched for calls, holds up another client."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from adapters.jsontext import to_text
from tests.support.needs import eventually
from tests.support.openai_wire import completion, error_of, message_of, tool_call
from tests.support.provider import whole

EXPONENTIAL = "^(a|aa)+$"
NEAR_MATCH = "a" * 60 + "!"
MAX_WAIT_SECONDS = 30
"""A frozen server fails a test after this long. It is no speed target."""


def of_n(schema, **more):
    return {"type": "object", "properties": {"n": schema}, **more}


def doubling(keyword, last):
    """A schema of 40 definitions, each of which refers twice to the next."""
    levels = {f"d{n}": {keyword: [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    return of_n({"$ref": "#/$defs/d0"}, **{"$defs": levels | {"d40": last}})


COSTLY = {
    "pattern of keys": ({"patternProperties": {EXPONENTIAL: {}}, "additionalProperties": False}, {NEAR_MATCH: 1}),
    "inner $schema": (
        of_n({"$schema": "https://json-schema.org/draft/2020-12/schema", "pattern": EXPONENTIAL}),
        {"n": NEAR_MATCH},
    ),
    "nested repeats": (of_n({"pattern": "((a{200}){200}){200}"}), {"n": "a"}),
    "anyOf": (doubling("anyOf", {"type": "string"}), {"n": 1}),
    "allOf": (doubling("allOf", {}), {"n": 1}),
    "uniqueItems": (of_n({"uniqueItems": True}), {"n": [{"k": n} for n in range(30_000)]}),
    "enum": (of_n({"items": {"enum": list(range(50_000))}}), {"n": [49_999] * 50_000}),
    "many patterns": (
        {"patternProperties": {f"^x{n}$": {} for n in range(5000)}},
        {f"k{n}": 1 for n in range(5000)},
    ),
}


@pytest.fixture
def server(start_gateway, lab):
    started = start_gateway(config=lab)
    started.http.timeout = httpx.Timeout(MAX_WAIT_SECONDS)
    yield started
    started.process.kill()  # A frozen server does not heed a request to stop.


def will_call(provider, arguments):
    provider.answer(whole(completion(None, tool_calls=[tool_call("a", "f", to_text(arguments))])))


def ask(server, schema, text="Hello"):
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    return server.chat("lab:m", text, tools=tools, headers={"x-hobgate-repair": "1"})


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_schema_is_refused_and_the_server_keeps_its_memory(server, provider, name):
    schema, arguments = COSTLY[name]
    will_call(provider, arguments)
    before = psutil.Process(server.process.pid).memory_info().rss
    response = ask(server, schema)
    assert error_of(response) == (400, "invalid_input")
    assert "A schema cannot be checked: it takes over" in message_of(response)
    assert psutil.Process(server.process.pid).memory_info().rss - before < 100e6
    assert ask(server, {}).status_code == 200


def test_a_good_schema_is_checked_ahead_of_costly_ones(server, provider):
    schema, arguments = COSTLY["pattern of keys"]
    will_call(provider, arguments)
    with ThreadPoolExecutor(12) as clients:
        costly = [clients.submit(ask, server, schema, f"Client {n}") for n in range(12)]
        eventually(lambda: len(provider.requests) == 12)
        status = ask(server, {}).status_code
        finished = sum(request.done() for request in costly)
        server.process.kill()
    assert (status, finished < 6) == (200, True)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^(?=.*\d)(?!x)\w+(?<!_)$"}, "a1", "x1"),
        ({"pattern": r"^(\p{L})\1$"}, "éé", "éa"),
        ({"multipleOf": 3}, 3 * 10**400, 10**400),
        ({"type": ["array", "integer"], "items": {"$ref": "#/properties/n"}}, [[[1]]], [[["1"]]]),
    ],
    ids=["lookarounds", "backreference", "huge number", "recursion"],
)
def test_unusual_schemas_are_still_checked(gateway, provider, schema, good, bad):
    will_call(provider, {"n": good})
    assert ask(gateway, of_n(schema)).status_code == 200
    will_call(provider, {"n": bad})
    assert error_of(ask(gateway, of_n(schema))) == (502, "parse_error")


def test_a_reference_to_an_address_or_a_file_is_never_followed(gateway, provider, second_provider, tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    will_call(provider, {"n": 1})
    for address in (f"{second_provider.url}/schema.json", (tmp_path / "schema.json").as_uri()):
        assert "does not define" in message_of(ask(gateway, of_n({"$ref": address})))
    assert not second_provider.requests


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>{" + " " * 400_000 + "x",
        "<function=f>" + "<parameter=n>" * 100_000 + "</function>",
        "<tool_call>{x" * 5000,
    ],
    ids=["spaces", "open parameters", "nested tags"],
)
def test_a_reply_that_is_costly_to_read_is_the_models_error(server, provider, text):
    provider.answer(whole(completion(text)))
    assert error_of(ask(server, {"required": ["n"]})) == (502, "parse_error")

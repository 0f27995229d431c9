"""A request with any value in any place is either translated or refused, and never crashes a reader or a writer."""

import asyncio
import copy
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import GatewayError
from adapters.gemini import writer as gemini_writer
from adapters.openai import writer as openai_writer
from adapters.profile import Profile
from adapters.repair import repair_request
from adapters.request import CallOptions
from gateway.dialects.gemini.request import read_request
from gateway.dialects.gemini.signatures import CarriedState, ClaudeThinking, pack
from tests.support.genai import model_turn, user
from tests.test_fuzzing import fuzzing

SCHEMA = {"type": "OBJECT", "properties": {"a": {"type": "INTEGER", "enum": ["1"], "nullable": True, "minItems": "1"}}}
SCHEMA |= {"propertyOrdering": ["a"], "anyOf": [{"ref": "#/defs/a"}]}
SIGNATURE = pack(CarriedState("c", [ClaudeThinking("Hmm.", "sig")]))
FILE = {"inlineData": {"mimeType": "image/png", "data": "AA"}}
BODY = {
    "systemInstruction": user("Be brief."),
    "contents": [
        user("Look.", FILE, {"fileData": {"mimeType": "image/png", "fileUri": "https://example.com/a"}}),
        model_turn(
            {"text": "Hmm.", "thought": True, "thoughtSignature": "c2ln"},
            {"executableCode": {"code": "1"}},
            {"functionCall": {"id": "c", "name": "f", "args": {}}, "thoughtSignature": SIGNATURE},
        ),
        user({"functionResponse": {"id": "c", "name": "f", "response": {"output": "1"}, "parts": [FILE]}}),
    ],
    "tools": [{"functionDeclarations": [{"name": "f", "parameters": SCHEMA}], "googleSearch": {}}],
    "toolConfig": {"functionCallingConfig": {"mode": "VALIDATED", "allowedFunctionNames": ["f"]}},
    "generationConfig": {
        "responseMimeType": "application/json",
        "responseSchema": SCHEMA,
        "thinkingConfig": {"thinkingBudget": 1, "thinkingLevel": "LOW", "includeThoughts": True},
    },
}
VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    "",
    " ",
    "é",
    "²",
    "model",
    "audio/ogg",
    "text/x.enum",
    SIGNATURE[:20],
    [],
    [[]],
    [{}],
    {},
]
VALUES += [["a"], {"a": 1}, {"_": 1}, {"text": ""}]


def list_places(value):
    """Yields each member of a JSON value as its container and its key."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from list_places(value[key])


@fuzzing
@given(st.data())
def test_a_damaged_request_is_translated_or_refused(data):
    body = copy.deepcopy(BODY)
    for _ in range(data.draw(st.integers(1, 2))):
        container, key = data.draw(st.sampled_from(list(list_places(body))))
        container[key] = copy.deepcopy(data.draw(st.sampled_from(VALUES)))
    profile = Profile(thinking="budget")
    for protocol, writer in (("gemini", gemini_writer), ("openai", openai_writer)):
        with suppress(GatewayError):
            request = read_request("m", copy.deepcopy(body), CallOptions())
            draft = asyncio.run(repair_request(request, profile, protocol))
            assert writer.write_request(draft.request, profile)

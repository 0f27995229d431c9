"""A schema whose grammar would stall or crash the model's worker never reaches it."""

import pytest

from adapters.request import ResponseFormat, Tool
from tests.adapters.local.calls import local, refusal, reply

pytestmark = pytest.mark.timeout(120)

WIDE = {"type": "object", "properties": {f"p{n}": {} for n in range(20_000)}}


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": ResponseFormat(WIDE)}, "response_format"),
        ({"tools": [Tool("f", parameters=WIDE)]}, "tools"),
    ],
    ids=["answer", "tool"],
)
async def test_a_grammar_that_is_costly_to_build_is_refused(tiny_models, fields, param):
    async with local(tiny_models) as adapter:
        error = await refusal(adapter, **fields)
        assert (error.param, "building its grammar takes over" in error.message) == (param, True)
        assert await reply(adapter, response_format=ResponseFormat({"type": "object"}))

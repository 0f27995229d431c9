"""A model gets its reasoning back although the client drops it. Each protocol's tests cover its own signatures."""

import pytest

from tests.support.openai_wire import call_chunk, chunk, completion, says, stream, tool, tool_call
from tests.support.provider import whole
from tests.support.sdk import HELLO, complete

MODEL = "deepseek:deepseek-v4-pro"


def first_turn(gateway, provider, thought, model=MODEL, streamed=False, **message):
    """Return the id that the client is given for a call that the provider always names `call_0`."""
    pieces = [*(chunk(reasoning_content=char) for char in thought), call_chunk(0, "call_0", "f", "{}")]
    calls = message.pop("tool_calls", [tool_call("call_0", "f")])
    provider.answer(
        stream(*pieces) if streamed else whole(completion(None, reasoning_content=thought, tool_calls=calls, **message))
    )
    return complete(gateway, model, stream=streamed, tools=[tool("f")]).choices[0].message.tool_calls[0].id


def second_turn(gateway, provider, call_id, model=MODEL, key="unused", **fields):
    """Send the call's result, and return the assistant message as the provider gets it back."""
    provider.answer(says("Done"))
    messages = [
        *HELLO,
        {"role": "assistant", "content": None, "tool_calls": [tool_call(call_id, "f")]},
        {"role": "tool", "tool_call_id": call_id, "content": "1"},
    ]
    gateway.chat(model, messages=messages, tools=[tool("f")], headers={"authorization": f"Bearer {key}"}, **fields)
    _, assistant, result = provider.sent["messages"]
    assert assistant["tool_calls"][0]["id"] == result["tool_call_id"]
    return assistant


@pytest.mark.parametrize("streamed", [False, True])
def test_each_conversation_gets_its_own_reasoning_back(gateway, provider, streamed):
    """Reported fault 9."""
    ids = [first_turn(gateway, provider, thought, streamed=streamed) for thought in ("First", "Second")]
    turns = [second_turn(gateway, provider, call_id) for call_id in ids]
    assert [turn["reasoning_content"] for turn in turns] == ["First", "Second"]
    assert [turn["tool_calls"][0]["id"] for turn in turns] == ["call_0", "call_0"]


def test_another_caller_or_vendor_gets_none_of_it(gateway, provider):
    call_id = first_turn(gateway, provider, "Mine")
    assert second_turn(gateway, provider, call_id, key="someone-else")["reasoning_content"] == ""
    assert "reasoning_content" not in second_turn(gateway, provider, call_id, model="lab:m")


def test_with_thinking_off_none_is_made_up(gateway, provider):
    assert "reasoning_content" not in second_turn(gateway, provider, "call_9", reasoning_effort="none")
    assert (provider.sent["thinking"], provider.sent.get("reasoning_effort")) == ({"type": "disabled"}, None)


def test_it_outlives_the_server_and_comes_with_a_cached_reply(start_every_row, provider):
    first = start_every_row(PROMPTS_CACHE_ENABLED="1")
    first_turn(first, provider, "Kept")
    from_cache = first_turn(first, provider, "Never asked")
    first.stop()
    assert second_turn(start_every_row(), provider, from_cache)["reasoning_content"] == "Kept"


def test_openrouters_signed_details_are_joined_and_go_back(gateway, provider):
    pieces = [{"text": "A"}, {"text": "B"}, {"text": "", "signature": "sig"}]
    chunks = [chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, **piece}]) for piece in pieces]
    provider.answer(stream(*chunks, call_chunk(0, "call_0", "f", "{}")))
    call_id = complete(gateway, "openrouter:m", stream=True, tools=[tool("f")]).choices[0].message.tool_calls[0].id
    details = second_turn(gateway, provider, call_id, "openrouter:m")["reasoning_details"]
    assert details == [{"type": "reasoning.text", "index": 0, "text": "AB", "signature": "sig"}]


def test_a_signature_on_a_call_goes_back_on_it(gateway, provider):
    signed = tool_call("call_0", "f") | {"extra_content": {"google": {"thought_signature": "sig"}}}
    call_id = first_turn(gateway, provider, "", "lab:m", tool_calls=[signed])
    assert second_turn(gateway, provider, call_id, "lab:m")["tool_calls"] == [signed]

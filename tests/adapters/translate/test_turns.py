"""Histories that OpenAI takes, and that the protocols with alternating turns would refuse as they are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.errors import GatewayError
from adapters.request import AssistantMessage, ChatRequest, SystemMessage, TextPart, ToolCall, ToolMessage, UserMessage
from adapters.translate.turns import Call, Conversation, Result
from tests.contract.test_contract import TEXT
from tests.contract.wires import converse, generate_content, messages
from tests.support.openai_wire import error_of
from tests.support.sdk import complete
from tests.support.tool_loop import TOOLS, history


@pytest.fixture(params=[messages.WIRE, converse.WIRE, generate_content.WIRE], ids=lambda wire: wire.model)
def wire(request, provider):
    provider.answer(request.param.reply(TEXT, False))
    return request.param


@pytest.fixture
def hear(gateway, provider, wire):
    def hear(messages):
        complete(gateway, wire.model, stream=False, messages=messages, tools=TOOLS)
        return wire.hear(provider.requests[-1])

    return hear


def test_results_share_one_turn_in_the_order_of_their_calls(hear, provider):
    """Reported fault 3."""
    opening, calls, first, second = history(("a", "f", "{}"), ("b", "g", "{}"))
    heard = hear([opening, calls, second, {"role": "user", "content": "Hurry"}, first])
    assert heard.results == [("a", "from f"), ("b", "from g")]
    assert len(provider.sent.get("messages") or provider.sent["contents"]) == 3


def test_an_id_that_comes_again_in_a_later_turn_is_replaced(hear):
    heard = hear(history(("call_0", "f", "{}")) + history(("call_0", "g", "{}")))
    first, second = (call[0] for call in heard.calls)
    assert first != second
    assert heard.results == [(first, "from f"), (second, "from g")]


def test_a_history_that_a_client_has_trimmed_is_still_heard(hear):
    said = [{"role": "assistant", "content": "Welcome"}, {"role": "user", "content": " "}]
    heard = hear([*said, {"role": "tool", "tool_call_id": "gone", "content": "42"}])
    assert ([role for role, _ in heard.texts[:2]], heard.texts[-1]) == (["user", "assistant"], ("user", "42"))


def test_a_system_message_alone_is_the_prompt(hear):
    assert hear([{"role": "system", "content": "Say hello"}]).texts == [("user", "Say hello")]


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [{"role": "user", "content": "\n"}]},
        {"messages": [{"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": "AA=="}}]}]},
    ],
    ids=["blank", "audio"],
)
def test_what_cannot_be_said_is_refused_unsent(gateway, provider, wire, fields):
    assert error_of(gateway.chat(wire.model, tools=TOOLS, **fields)) == (400, "invalid_input")
    assert not provider.requests


TEXTS = st.sampled_from(["", " ", "one", "two"])
IDS = st.sampled_from(["a", "b", "+/=" * 30])
CALLS = st.lists(st.builds(ToolCall, IDS, st.just("f"), st.just("{}")), max_size=3)
MESSAGES = st.one_of(
    TEXTS.map(lambda text: SystemMessage(content=text)),
    TEXTS.map(lambda text: UserMessage(content=text)),
    st.builds(lambda text, calls: AssistantMessage(content=text, tool_calls=calls), TEXTS, CALLS),
    st.builds(lambda text, call_id: ToolMessage(content=text, call_id=call_id), TEXTS, IDS),
)


@given(st.lists(MESSAGES, min_size=1, max_size=8), st.booleans())
def test_any_history_alternates_and_loses_no_text(messages, as_text):
    said = sorted(message.text for message in messages if message.text.strip())
    try:
        conversation = Conversation(
            ChatRequest(model="m", messages=messages), "[a-z0-9]{1,9}", "claude", tools_as_text=as_text
        )
    except GatewayError:
        assert not said
        return
    turns = conversation.turns
    assert [turn.role for turn in turns] == (["user", "assistant"] * 9)[: len(turns)]
    items = [item for turn in turns for item in turn.items]
    texts = [item.text for item in conversation.system + items if isinstance(item, TextPart | Result)]
    assert sorted(text for text in texts if text in ("one", "two")) == said
    ids = [item.id for item in items if isinstance(item, Call)]
    assert len(set(ids)) == len(ids) and all(len(call_id) <= 9 for call_id in ids)

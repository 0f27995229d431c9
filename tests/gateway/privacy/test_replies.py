"""What a client gets back."""

import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.events import Citation, Citations, Finish, NativeBlock, TextDelta, ToolCallDelta, ToolCallStart, WebPage
from gateway.privacy.restore import Restorer
from tests.contract.wires import messages
from tests.gateway.privacy.values import EMAIL, KEY, REMOTE, echo, placeholders_in, text_of
from tests.support.dialects import claude_sdk
from tests.support.openai_wire import call_chunk, chunk, completion, says, stream, tool, tool_call
from tests.support.provider import sse, whole
from tests.support.sdk import complete, reasoning_of

AWKWARD_PASSWORD = 'a"b\\c9Xk2'
ASSIGNMENT = f"password = '{AWKWARD_PASSWORD}'"
VALUES = {"HIDDEN_PHONE_0123456789ab": "+1 555", "HIDDEN_SECRET_0123456789ab": 'H"\\\n', "HIDDEN_IP_0123456789ab": "H"}
FRAGMENTS = st.lists(
    st.sampled_from([*VALUES, "H", "HIDDEN_", "HIDDEN_IP_0123456789a_", "HIDDEN_IP_ffffffffffff", "é"])
)


def split(text, random):
    cuts = sorted(random.sample(range(len(text) + 1), random.randint(0, len(text))))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def restore(events):
    restorer = Restorer(VALUES, answers_in_json=False, restores_reasoning=True)
    return [restored for event in events for restored in restorer.restore(event)]


@given(FRAGMENTS, st.randoms())
def test_any_split_of_a_text_gives_the_same_text(fragments, random):
    events = restore([*map(TextDelta, split("".join(fragments), random)), Finish("stop")])
    assert "".join(event.text for event in events[:-1]) == "".join(VALUES.get(part, part) for part in fragments)


@given(FRAGMENTS, st.randoms())
def test_the_arguments_of_calls_that_arrive_in_turns_stay_valid(fragments, random):
    pieces = {index: split(json.dumps({"text": "".join(fragments)}), random) for index in (0, 1)}
    order = [index for index in pieces for _ in pieces[index]]
    random.shuffle(order)
    events = [ToolCallStart(index, "id", "save") for index in pieces]
    events = restore([*events, *(ToolCallDelta(index, pieces[index].pop(0)) for index in order), Finish("tool_calls")])
    for index in pieces:
        text = "".join(event.arguments for event in events if type(event) is ToolCallDelta and event.index == index)
        assert json.loads(text) == {"text": "".join(VALUES.get(part, part) for part in fragments)}


def test_a_custom_tools_input_is_not_escaped():
    events = restore([ToolCallStart(0, "id", "patch", kind="custom"), ToolCallDelta(0, "HIDDEN_SECRET_0123456789ab")])
    assert events[1].arguments == 'H"\\\n'


def test_a_citation_still_marks_its_passage():
    text = "Call HIDDEN_PHONE_0123456789ab now. It is open."
    citation = Citation(WebPage("https://example.org", "Hours"), text.index("It"), len(text))
    restored_text, citations = restore([TextDelta(text), Citations([citation])])
    (cited,) = citations.citations
    assert restored_text.text[cited.start : cited.end] == "It is open."


def test_only_a_possible_start_of_a_placeholder_is_held_back(hiding, provider):
    go_on = threading.Event()

    def reply(asked):
        (placeholder,) = placeholders_in(asked.json)
        first = chunk(content=f"Hello, HIDDEN_EMAIL_ {placeholder[:9]}")
        return stream(first, go_on, chunk(content=placeholder[9:]))

    provider.answer(reply)
    chunks = hiding.sdk.chat.completions.create(model=REMOTE, messages=[{"role": "user", "content": KEY}], stream=True)
    texts = (part.choices[0].delta.content for part in chunks if part.choices and part.choices[0].delta.content)
    assert next(texts) == "Hello, HIDDEN_EMAIL_ "
    go_on.set()
    assert list(texts) == [KEY]


def test_an_answer_in_json_stays_valid(hiding, provider):
    provider.answer(lambda asked: says(json.dumps({"it": placeholders_in(asked.json)[0]}))(asked))
    response = hiding.chat(REMOTE, f"As JSON: {ASSIGNMENT}", response_format={"type": "json_object"})
    assert json.loads(text_of(response)) == {"it": AWKWARD_PASSWORD}


def test_a_call_that_a_model_writes_as_text_stays_valid(hiding, provider):
    def reply(asked):
        call = {"name": "save", "arguments": {"text": placeholders_in(asked.json)[0]}}
        return says(f"<tool_call>\n{json.dumps(call)}\n</tool_call>")(asked)

    provider.answer(reply)
    headers = {"x-hobgate-tools": "prompted"}
    response = hiding.chat(REMOTE, ASSIGNMENT, tools=[tool("save", text="string")], headers=headers)
    (call,) = response.json()["choices"][0]["message"]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"text": AWKWARD_PASSWORD}


@pytest.mark.parametrize("model", [REMOTE, "deepseek:deepseek-chat"], ids=["functions", "translated"])
def test_an_older_function_call_is_restored_in_a_stream(hiding, provider, model):
    def reply(asked):
        arguments = json.dumps({"text": placeholders_in(asked.json)[0]})
        if "tools" in asked.json:
            return stream(call_chunk(0, "c", "save"), *(call_chunk(arguments=piece) for piece in arguments))
        pieces = [chunk(function_call={"arguments": piece}) for piece in arguments]
        return stream(chunk(function_call={"name": "save", "arguments": ""}), *pieces, finish="function_call")

    provider.answer(reply)
    fields = {"messages": [{"role": "user", "content": ASSIGNMENT}], "functions": [tool("save")["function"]]}
    chunks = hiding.sdk.chat.completions.create(model=model, stream=True, **fields)
    calls = [choice.delta.function_call for part in chunks for choice in part.choices if choice.delta.function_call]
    assert [call.name for call in calls if call.name] == ["save"]
    assert json.loads("".join(call.arguments for call in calls)) == {"text": AWKWARD_PASSWORD}


def test_a_hosted_tools_input_is_restored_in_a_stream(hiding, provider):
    def reply(asked):
        call = {"id": "srvtoolu_1", "name": "web_search", "input": {"query": placeholders_in(asked.json)[0]}}
        start, *others = messages.block_events(0, call | {"type": "tool_use"})
        start["content_block"]["type"] = "server_tool_use"
        events = messages.message([], stream=True)
        events.pieces[1:1] = sse(start, *others).pieces
        return events

    provider.answer(reply)
    fields = {"model": "claude:claude-sonnet-4-6", "max_tokens": 99}
    with claude_sdk(hiding).messages.stream(messages=[{"role": "user", "content": ASSIGNMENT}], **fields) as events:
        assert events.get_final_message().content[0].input == {"query": AWKWARD_PASSWORD}


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("mcp_call_arguments", ["", r"H\"\\\n ", "H"]),
        ("code_interpreter_call_code", ["", 'H"\\\n ', "H"]),
        ("audio", ["HIDDEN_SECRET_0123", "456789ab H"]),
    ],
)
def test_the_pieces_of_a_responses_providers_own_tools_are_restored(name, pieces):
    delta = {"type": f"response.{name}.delta"}
    data = [delta | {"delta": "HIDDEN_SECRET_0123"}, delta | {"delta": "456789ab H"}, {"type": f"response.{name}.done"}]
    events = restore([NativeBlock("responses", "delta", fields) for fields in data])
    assert [event.data["delta"] for event in events[:-1]] == pieces


def test_a_tool_is_called_by_its_real_name(hiding, provider):
    provider.answer(lambda asked: whole(completion(tool_calls=[tool_call("c", placeholders_in(asked.json)[0])])))
    response = hiding.chat(REMOTE, tools=[tool("project_heron")])
    assert response.json()["choices"][0]["message"]["tool_calls"][0]["function"]["name"] == "project_heron"


def test_text_that_only_looks_like_a_placeholder_survives(hiding, provider):
    provider.answer(echo)
    hiding.chat(REMOTE, EMAIL)
    (real,) = placeholders_in(provider.sent)
    for text in (real, f"HIDDEN_EMAIL_{'0' * 12} {EMAIL}", f"{real} is not {EMAIL}"):
        assert text_of(hiding.chat(REMOTE, text)) == text


def test_reasoning_that_is_not_signed_is_restored(hiding, provider):
    provider.answer(lambda asked: whole(completion(reasoning_content=placeholders_in(asked.json)[0])))
    reply = complete(hiding, "deepseek:deepseek-reasoner", stream=False, messages=[{"role": "user", "content": KEY}])
    assert reasoning_of(reply) == KEY


def test_signed_thinking_passes_untouched_both_ways(hiding, provider):
    def reply(asked):
        placeholder = placeholders_in(asked.json)[0]
        thinking = {"type": "thinking", "thinking": f"{placeholder} or made.up@other.org?", "signature": "sig"}
        return messages.message([thinking, {"type": "text", "text": placeholder}], asked.json.get("stream"))

    provider.answer(reply)
    history = [{"role": "user", "content": EMAIL}]
    fields = {"model": "claude:claude-sonnet-4-6", "max_tokens": 2000, "thinking": {"type": "adaptive"}}
    with claude_sdk(hiding).messages.stream(messages=history, **fields) as events:
        thinking, answer = events.get_final_message().content
    (placeholder,) = placeholders_in(provider.sent)
    assert (thinking.thinking, answer.text) == (f"{placeholder} or made.up@other.org?", EMAIL)

    history += [{"role": "assistant", "content": [thinking, answer]}, {"role": "user", "content": "Go on."}]
    claude_sdk(hiding).messages.create(messages=history, **fields)
    sent_thinking, sent_answer = provider.sent["messages"][1]["content"]
    assert (sent_thinking, sent_answer["text"]) == (thinking.to_dict(), placeholder)

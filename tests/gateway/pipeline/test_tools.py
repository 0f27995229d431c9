"""These tests check prompted tools and the repair of calls, through the official SDK."""

import json

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.request import Tool
from adapters.translate.tools.scanner import Scanner
from tests.contract.wires.ollama_native import WIRE as OLLAMA
from tests.support.openai_wire import completion, error_of, message_of, says, tool, tool_call
from tests.support.provider import whole
from tests.support.recorded import Said
from tests.support.sdk import complete
from tests.support.tool_loop import TOOLS, history

PROMPTED = {"extra_headers": {"x-hobgate-tools": "prompted"}, "tools": TOOLS}
F = '{"name": "f", "arguments": {"n": 1}}'
ONE = [("f", {"n": 1})]
BOTH = [("f", {"n": 1}), ("g", {})]
WRITTEN = [
    (f"<tool_call>\n{F}\n</tool_call>", "", ONE),
    (f'On it.\n<tool_call>{F}</tool_call>\n<tool_call>{{"name": "g"}}', "On it.", BOTH),
    (f'<tool_call>[{F}, {{"name": "g", "arguments": {{}}}}]</tool_call>', "", BOTH),
    (f"Sure:\n```json\n{F}\n```", "Sure:", ONE),
    (f"<tool_call>```json\n{F}\n```</tool_call>", "", ONE),
    ('{"name": "f", "parameters": {"n": 1}}', "", ONE),
    ('{"type": "function", "function": {"name": "f", "arguments": "{\\"n\\": 1}"}}', "", ONE),
    (f'{{"tool_calls": [{F}]}}', "", ONE),
    (f"[TOOL_CALLS] [{F}]", "", ONE),
    ('[TOOL_CALLS]f[ARGS]{"n": 1}', "", ONE),
    (f"<|python_tag|>{F}", "", ONE),
    ("<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call>", "", ONE),
    ('<function=f>{"n": 1}</function>', "", ONE),
    ("[f(n=1), g()]", "", BOTH),
    (f"`{F}`", "``", ONE),
    (f'{F} and {{"name": "g"}}', "and", BOTH),
    ("<tool_call>[]</tool_call>", "", []),
]
PROSE = [
    "If a < b, then [1, 2] or {x}.\n",
    'Here: {"name": "Ada", "born": 1815} ',
    "```python\nprint(f(1))\n```",
    "Models write <tool_call> before a call.",
    f"A call looks like `{F}`. Shall I make one?",
    f"Write `<tool_call>{F}</tool_call>` to call it.",
    f"The object {F} would call it.\n",
    "f(x) is a function",
    "",
]


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


def heard(gateway, stream, model="lab:m", **fields):
    return Said.in_reply(complete(gateway, model, stream=stream, validate=True, **fields))


@pytest.mark.parametrize(("written", "text", "calls"), WRITTEN + [(text, text, []) for text in PROSE])
def test_calls_are_read_out_of_text_and_other_text_is_left_alone(gateway, provider, stream, written, text, calls):
    provider.answer(says(written))
    said = heard(gateway, stream, **PROMPTED)
    assert (said.text, said.calls, said.finish) == (text, calls, "tool_calls" if calls else "stop")
    assert len(provider.requests) == 1


@given(
    st.lists(st.sampled_from([case[0] for case in WRITTEN] + PROSE + ['{"', "<", "`"]), max_size=3), st.integers(1, 9)
)
def test_no_division_of_the_text_changes_the_calls(pieces, size):
    def scan(chunks):
        scanner = Scanner([Tool("f"), Tool("g")])
        text = "".join(map(scanner.feed, chunks))
        rest, calls = scanner.end()
        return (text + rest).strip(), calls

    text = " ".join(pieces)
    assert scan([text[n : n + size] for n in range(0, len(text), size)]) == scan([text])


def test_a_prompted_model_sees_tools_and_history_only_as_text(gateway, provider):
    provider.answer(says("Done"))
    heard(gateway, False, messages=history(("a", "f", '{"n": 1}'), ("b", "g", "{}")), **PROMPTED)
    system, _, calls, results = provider.sent["messages"]
    assert provider.sent.keys() == {"model", "messages"}
    assert ('"name": "g"' in system["content"], f"<tool_call>{F}" in calls["content"]) == (True, True)
    assert results == {"role": "user", "content": "Result of f:\nfrom f\nResult of g:\nfrom g"}


def test_a_required_call_uses_the_backends_constraint_if_it_has_one(gateway, provider):
    provider.answer(whole({"error": "response_format is not supported"}, 400), says(F))
    assert heard(gateway, False, tool_choice={"type": "function", "function": {"name": "f"}}, **PROMPTED).calls == ONE
    constrained, plain = (asked.json for asked in provider.requests)
    call = constrained["response_format"]["json_schema"]["schema"]["properties"]["tool_calls"]["items"]
    assert (call["properties"]["name"]["enum"], "response_format" in plain) == (["f"], False)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ('<tool_call>{"name": "h", "arguments": {}}</tool_call>', "no tool 'h'"),
        ('{"name": "f", "arguments": {"n": "one"}}', "$.n"),
        ('<tool_call>{"name": "f", "arguments": {"n": </tool_call>', "not valid JSON"),
    ],
)
def test_a_wrong_call_is_asked_for_once_more_and_then_is_an_error(gateway, provider, stream, wrong, words):
    provider.answer(says(wrong), says(F))
    said = heard(gateway, stream, **PROMPTED)
    assert (said.text, said.calls, said.usage[:2]) == ("", ONE, (14, 6))
    assert words in provider.sent["messages"][-1]["content"]
    provider.answer(says(wrong))
    response = gateway.chat("lab:m", stream=stream, tools=TOOLS, headers=PROMPTED["extra_headers"])
    assert (error_of(response), words in message_of(response), len(provider.requests)) == (
        (502, "parse_error"),
        True,
        4,
    )


def test_after_streamed_text_a_second_wrong_call_is_an_error_event(gateway, provider):
    provider.answer(says('Let me see. <tool_call>{"name": "h"}</tool_call>'))
    with pytest.raises(openai.APIError, match="no tool 'h'"):
        heard(gateway, True, **PROMPTED)


def test_a_call_that_was_cut_off_is_neither_sent_nor_asked_for_again(gateway, provider):
    provider.answer(whole(completion(f'<tool_call>{F}</tool_call><tool_call>{{"name": "f", "argum', "length")))
    said = heard(gateway, False, **PROMPTED)
    assert (said.text, said.calls, said.finish, len(provider.requests)) == ("", ONE, "length", 1)


def test_native_calls_are_repaired_for_ollama_and_elsewhere_on_request(gateway, provider, stream):
    wrong, right = (Said(calls=calls, usage=(1, 1)) for calls in ([("f", {"n": "one"})], ONE))
    provider.answer(OLLAMA.reply(wrong, stream), OLLAMA.reply(right, stream))
    assert heard(gateway, stream, OLLAMA.model, tools=TOOLS).calls == ONE
    provider.answer(OLLAMA.reply(wrong, stream))
    assert (
        heard(gateway, stream, OLLAMA.model, tools=TOOLS, extra_headers={"x-hobgate-repair": "0"}).calls == wrong.calls
    )
    provider.answer(whole(completion(None, tool_calls=[tool_call("a", "h")])))
    assert heard(gateway, stream, tools=TOOLS).calls == [("h", {})]
    assert error_of(gateway.chat("lab:m", tools=TOOLS, headers={"x-hobgate-repair": "1"})) == (502, "parse_error")


@pytest.mark.parametrize(
    "quoted", [F, f"<tool_call>{F}</tool_call>", f"```json\n{F}\n```", '{"name": "f", "arguments"']
)
def test_beside_native_calls_a_call_in_the_text_is_only_quoted(gateway, provider, stream, quoted):
    text = f" For example:\n{quoted}\nNow for the real one. "
    provider.answer(OLLAMA.reply(Said(text=text, calls=[("g", {})], usage=(1, 1)), stream))
    said = heard(gateway, stream, OLLAMA.model, tools=TOOLS)
    assert (said.text, said.calls, len(provider.requests)) == (text, [("g", {})], 1)


def test_only_the_wrong_one_of_several_choices_is_asked_for_again(gateway, provider):
    choices = [completion(text)["choices"][0] | {"index": n} for n, text in enumerate([F, F.replace("1", "[]")])]
    provider.answer(whole(completion() | {"choices": choices}), says('{"name": "g"}'))
    reply = complete(gateway, "lab:m", stream=False, n=2, **PROMPTED)
    assert [choice.message.tool_calls[0].function.name for choice in reply.choices] == ["f", "g"]


@pytest.mark.parametrize("config", ['tools = "prompted"', '[profiles."lab:m*"]\ntools = "prompted"'])
def test_a_row_or_a_profile_can_ask_for_prompted_tools(start_gateway, provider, lab, config):
    provider.answer(says(F))
    assert heard(start_gateway(config=lab + config), False, tools=TOOLS).calls == ONE


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"type": "whole"}, "not valid JSON Schema"),
        ({"$ref": "other.json"}, "does not define"),
        ({"$ref": "#/properties/n"}, "no end"),
    ],
)
def test_a_fault_in_the_clients_schema_is_the_clients_error(gateway, provider, schema, words):
    bad = tool("f")
    bad["function"]["parameters"]["properties"]["n"] = schema
    provider.answer(says(json.dumps({"name": "f", "arguments": {"n": 1}})))
    response = gateway.chat("lab:m", tools=[bad], headers=PROMPTED["extra_headers"])
    assert (error_of(response), words in message_of(response)) == ((400, "invalid_input"), True)

"""A tiny model with reasoning tokens stands in for SmolLM3. It writes noise, and so reasons until it is stopped."""

import json

import openai
import pytest

from tests.bridges.tiny import CONTEXT, TEMPLATE, TEMPLATE_TOKENS, add_tokens, write_model
from tests.support.dialects import claude_sdk, ollama_sdk
from tests.support.gateway import Gateway
from tests.support.genai import gemini_sdk
from tests.support.openai_wire import tool
from tests.support.sdk import calls_of, complete

MODEL = "local:smollm3-3b"
ASKED = [{"role": "user", "content": "Why?"}]
SWITCHABLE = TEMPLATE + "{# tools, <tool_call> #}{% if not enable_thinking %}<think>\n\n</think>\n{% endif %}"
ALWAYS_ON = TEMPLATE + "{# </think> #}<think>\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("thinking")
    for name, template in [("smollm3-3b", SWITCHABLE), ("ponderer", ALWAYS_ON)]:
        write_model(home / "models" / name, vocab_size=261, mute_tokens=[259, 260])
        add_tokens(home / "models" / name, ["<think>", "</think>"], template=template)
    server = Gateway(home, env={"HOBGATE_MODELS_DIR": home / "models", "PROMPTS_CACHE_ENABLED": "0"})
    yield server
    server.stop()


def reasoning_tokens(reply):
    details = reply.usage.completion_tokens_details
    return details.reasoning_tokens if details else 0


@pytest.mark.parametrize(("effort", "limit"), [(openai.omit, 0), ("none", 0), ("minimal", 128), ("low", 512)])
def test_the_effort_turns_reasoning_on_and_bounds_it_and_a_schema_starts_after_it(server, effort, limit):
    schema = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"enum": [[1], [2]]}}}
    raw = server.sdk.chat.completions.with_raw_response.create(
        model=MODEL, messages=ASKED, reasoning_effort=effort, response_format=schema
    )
    reply = raw.parse()
    message = reply.choices[0].message
    assert json.loads(message.content) in ([1], [2])
    assert getattr(message, "reasoning_content", "")[:5] == ("Okay," if limit else "")
    assert reasoning_tokens(reply) == (limit + 3 if limit else 0)  # The markers and a line break count too.
    assert "x-hobgate-dropped" not in raw.headers


def test_reasoning_leaves_a_quarter_of_the_limit_to_the_answer(server):
    reply = complete(
        server, MODEL, stream=False, messages=ASKED, reasoning_effort="high", max_tokens=100, validate=True
    )
    assert (reasoning_tokens(reply), reply.usage.completion_tokens) == (77, 100)
    assert reply.choices[0].message.content


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_tiny_limit_holds(server, limit):
    reply = complete(server, MODEL, stream=False, messages=ASKED, reasoning_effort="high", max_tokens=limit)
    assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("length", limit)


def test_reasoning_at_the_end_of_the_context_ends_the_reply(server):
    messages = [{"role": "user", "content": "a" * (CONTEXT - TEMPLATE_TOKENS - 1)}]
    reply = complete(server, MODEL, stream=False, messages=messages, reasoning_effort="low", tools=[tool("flip")])
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("length", CONTEXT)


def test_a_call_comes_after_the_reasoning(server):
    fields = {"tools": [tool("flip", on="boolean")], "tool_choice": "required", "parallel_tool_calls": False}
    reply = complete(server, MODEL, stream=False, messages=ASKED, reasoning_effort="minimal", **fields)
    assert ([name for name, _ in calls_of(reply)], reasoning_tokens(reply)) == (["flip"], 131)


def test_a_model_that_always_reasons_has_its_reasoning_set_apart(server):
    message = complete(server, "local:ponderer", stream=False, messages=ASKED, max_tokens=40).choices[0].message
    assert message.reasoning_content and message.content


def test_an_unknown_effort_is_refused(server):
    assert server.chat(MODEL, reasoning_effort="utmost").status_code == 400


def test_every_dialect_sets_the_reasoning_apart(server):
    response = server.sdk.responses.create(model=MODEL, input="Why?", reasoning={"effort": "low"}, max_output_tokens=40)
    assert [item.type for item in response.output] == ["reasoning", "message"]

    thinking = {"type": "enabled", "budget_tokens": 1024}
    with (
        claude_sdk(server) as claude,
        claude.messages.stream(model=MODEL, messages=ASKED, thinking=thinking, max_tokens=40) as stream,
    ):
        assert [block.type for block in stream.get_final_message().content] == ["thinking", "text"]

    with ollama_sdk(server) as ollama:
        message = ollama.chat(MODEL, ASKED, think=True, options={"num_predict": 40}).message
        assert message.thinking and message.content
        assert "thinking" in ollama.show(MODEL).capabilities

    config = {"max_output_tokens": 40, "thinking_config": {"thinking_budget": 512, "include_thoughts": True}}
    with gemini_sdk(server) as gemini:
        parts = gemini.models.generate_content(model=MODEL, contents="Why?", config=config).candidates[0].content.parts
    assert [bool(part.thought) for part in parts] == [True, False]

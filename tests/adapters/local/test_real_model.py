"""The official SDK, the real server and the real default model."""

import copy
import json
from typing import Literal

import numpy as np
import openai
import pydantic
import pytest

from tests.support.gateway import Gateway
from tests.support.openai_wire import error_of, message_of, tool, tool_call
from tests.support.sdk import calls_of, complete

pytestmark = pytest.mark.timeout(2000)  # The first run downloads the model.
TOOLS = [tool("get_weather", city="string"), tool("add", a="integer", b="integer")]


@pytest.fixture(scope="module")
def server(tmp_path_factory, models_dir):
    env = {"HOBGATE_MODELS_DIR": models_dir, "PROMPTS_CACHE_ENABLED": "0"}
    server = Gateway(tmp_path_factory.mktemp("real"), env=env)
    yield server
    server.stop()


def ask(server, question, *, stream=False, **fields):
    messages = [{"role": "user", "content": question}]
    return complete(server, "default", stream=stream, messages=messages, **fields)


@pytest.mark.parametrize("stream", [False, True])
def test_the_capital_of_france(server, stream):
    reply = ask(server, "What is the capital of France?", stream=stream)
    assert "Paris" in reply.choices[0].message.content
    assert reply.choices[0].finish_reason == "stop"
    assert reply.usage.prompt_tokens == 37


@pytest.mark.parametrize("stream", [False, True])
def test_a_cut_answer_fits_the_specification_and_keeps_its_characters_whole(server, stream):
    fields = {"max_completion_tokens": 9, "logprobs": True, "top_logprobs": 2, "validate": True}
    reply = ask(server, "Translate into Japanese: good morning, how are you?", stream=stream, **fields)
    choice = reply.choices[0]
    assert (choice.finish_reason, reply.usage.completion_tokens) == ("length", 9)
    assert not choice.message.content.isascii()
    spelled = bytes(byte for token in choice.logprobs.content for byte in token.bytes)
    assert choice.message.content == spelled.decode(errors="ignore")


def test_a_client_hears_keep_alives_while_the_prompt_is_read(start_gateway, models_dir):
    server = start_gateway(env={"HOBGATE_MODELS_DIR": models_dir, "HOBGATE_KEEP_ALIVE_SECONDS": "0.05"})
    body = {"model": "default", "messages": [{"role": "user", "content": "word " * 4000}], "stream": True}
    with server.http.stream("POST", "/v1/chat/completions", json=body) as response:
        assert next(response.iter_lines()) == ": keep-alive"
    assert response.headers["x-hobgate-model"].startswith("local:")


def test_refusals_are_clear_400s(server):
    with pytest.raises(openai.BadRequestError, match=r"33\d\d\d tokens.*32768 tokens") as caught:
        ask(server, " ".join(["word"] * 33000), stream=True)
    assert caught.value.type == "context_length_exceeded"


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_loop_of_two_turns(server, stream):
    messages = [{"role": "user", "content": "What is the weather in Lisbon?"}]
    first = complete(server, "default", stream=stream, messages=messages, tools=TOOLS, validate=True).choices[0]
    (call,) = first.message.tool_calls
    assert (first.finish_reason, call.function.name) == ("tool_calls", "get_weather")
    assert json.loads(call.function.arguments) == {"city": "Lisbon"}
    messages += [
        {"role": "assistant", "tool_calls": [tool_call(call.id, call.function.name, call.function.arguments)]},
        {"role": "tool", "tool_call_id": call.id, "content": "Sunny, 23 degrees"},
    ]
    second = complete(server, "default", stream=stream, messages=messages, tools=TOOLS, max_tokens=60).choices[0]
    assert (second.finish_reason, "sunny" in second.message.content.lower()) == ("stop", True)


@pytest.mark.parametrize(
    ("question", "choice", "called"),
    [
        ("Who wrote Hamlet?", "auto", []),
        ("What is the weather in Lisbon?", "none", []),
        ("Who wrote Hamlet?", {"type": "function", "function": {"name": "add"}}, ["add"]),
        ("Add 12 and 30.", "required", ["add"]),
    ],
)
def test_every_tool_choice(server, question, choice, called):
    # With no descriptions, the odds of a call for Hamlet are so near the threshold that a CPU's rounding decides.
    descriptions = ("Get the current weather in a city.", "Add two integers.")
    tools = copy.deepcopy(TOOLS)
    for described, description in zip(tools, descriptions, strict=True):
        described["function"]["description"] = description
    reply = ask(server, question, tools=tools, tool_choice=choice, max_tokens=40)
    assert [name for name, _ in calls_of(reply)] == called
    assert bool(reply.choices[0].message.content) != bool(called)


def test_structured_output_with_a_keyword_that_no_grammar_has(server):
    class City(pydantic.BaseModel):
        name: str
        country: Literal["France", "Japan", "Peru"]

    messages = [{"role": "user", "content": "Describe Tokyo."}]
    parsed = server.sdk.chat.completions.parse(model="default", messages=messages, response_format=City)
    assert parsed.choices[0].message.parsed == City(name="Tokyo", country="Japan")
    hopeless = {"type": "array", "items": {"const": 1}, "minItems": 2, "maxItems": 2, "uniqueItems": True}
    response = server.chat("default", response_format={"type": "json_schema", "json_schema": {"schema": hopeless}})
    assert (error_of(response), "non-unique" in message_of(response)) == ((502, "parse_error"), True)


def test_reuse_and_speculation_leave_a_greedy_answer_as_it_was(server, start_gateway, models_dir):
    plain = start_gateway(
        env={"HOBGATE_MODELS_DIR": models_dir, "HOBGATE_SPECULATION": "0", "HOBGATE_PROMPT_CACHE_MB": "0"}
    )
    text = "The old lighthouse keeper climbed the stairs every evening, and lit the great lamp for the ships at sea."
    ask(server, f"{text}\nWho is this about?", max_tokens=2)
    quick, slow = (
        ask(one, f"{text}\nRepeat this text exactly.", max_tokens=30, logprobs=True) for one in (server, plain)
    )
    assert quick.choices == slow.choices
    assert (quick.usage.prompt_tokens_details.cached_tokens > 40, slow.usage.prompt_tokens_details) == (True, None)


def test_embeddings(server):
    texts = ["A dog runs in the park.", "A puppy is playing outside.", "Interest rates rose. " * 60]
    made = server.sdk.embeddings.create(model="local:minilm", input=texts)
    dog, puppy, rates = (np.array(item.embedding) for item in made.data)
    assert (dog.shape, round(dog @ dog, 4), made.usage.prompt_tokens > 240) == ((384,), 1, True)
    assert dog @ puppy > dog @ rates + 0.25
    alone = server.sdk.embeddings.create(model="local:minilm", input=texts[0], encoding_format="float")
    assert np.allclose(alone.data[0].embedding, dog, atol=1e-5)
    with pytest.raises(openai.BadRequestError, match=r"input\[1\] is too long"):
        server.sdk.embeddings.create(model="local:minilm", input=["Short", "word " * 600])


@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_text_is_continued_without_the_chat_template(server):
    fields = {"model": "default", "prompt": "The capital of France is", "max_tokens": 4, "temperature": 0}
    reply = server.sdk.completions.create(**fields, stop=[".", ","], logprobs=2)
    (choice,) = reply.choices
    assert (choice.text, choice.finish_reason, reply.usage.prompt_tokens) == (" Paris", "stop", 5)
    assert (choice.logprobs.tokens, choice.logprobs.text_offset) == ([" Paris"], [24])


@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_gap_in_code_is_filled_up_to_its_suffix(server):
    prefix = "def area(width, height):\n    surface ="
    suffix = "\n    return surface\n"
    reply = server.sdk.completions.create(model="default", prompt=prefix, suffix=suffix, max_tokens=30, temperature=0)
    assert (reply.choices[0].text.strip(), reply.choices[0].finish_reason) == ("width * height", "stop")


def test_an_argument_keeps_its_accents_or_at_least_its_letters(server):
    ((_, arguments),) = calls_of(ask(server, "Weather in Kraków?", tools=TOOLS))
    assert json.loads(arguments)["city"] in ("Kraków", "Krakow")


def test_json_with_no_schema_has_sensible_keys_and_ends(server):
    reply = ask(server, "Give the name and the age. Bob is 42.", response_format={"type": "json_object"}, max_tokens=60)
    assert json.loads(reply.choices[0].message.content) == {"name": "Bob", "age": 42}

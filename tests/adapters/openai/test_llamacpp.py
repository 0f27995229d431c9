"""The `openai` protocol against a real llama.cpp server, which runs SmolLM2-135M."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import openai
import pytest

from tests.conftest import DOWNLOAD_VARIABLES
from tests.support.gateway import Gateway, environment
from tests.support.needs import ROOT, require
from tests.support.sdk import calls_of, complete

REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
ALIAS = "smollm2"
MODEL = f"llamacpp:{ALIAS}"
STARTED_MODEL = f"gguf:{ALIAS}"
KEY = "a-key-for-llama-server"
CONTEXT = 512
CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]
# Closed sets, so that the grammar leaves a small model no way to ramble.
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(scope="module")
def program():
    found = shutil.which("llama-server")
    require(found, "needs llama.cpp's llama-server on PATH")
    return found


@pytest.fixture(scope="module")
def weights(program, tmp_path_factory):
    """Downloaded and converted once, and kept between runs."""
    path = ROOT / ".pytest_cache" / "gguf" / f"smollm2-135m-{REVISION[:8]}-q8_0.gguf"
    if not path.exists():
        command = [sys.executable, "-m", "benchmarks.gguf_writer", "smollm2-135m", path]
        env = environment(tmp_path_factory.mktemp("gguf"), {"PYTHONPATH": None, "HF_ENDPOINT": None})
        env |= DOWNLOAD_VARIABLES
        result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=1800)
        require(result.returncode == 0, f"needs SmolLM2-135M as a GGUF: {result.stderr[-500:]}")
    return path


@pytest.fixture(scope="module")
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return httpx.URL(f"http://127.0.0.1:{probe.getsockname()[1]}")


@pytest.fixture(scope="module")
def server(program, weights, address, tmp_path_factory):
    """A gateway whose row `gguf` has started llama-server, which the built-in row `llamacpp` then finds running."""
    flags = {"model": weights.name, "alias": ALIAS, "host": "127.0.0.1", "port": address.port, "ctx-size": CONTEXT}
    flags |= {"parallel": 1, "threads": 1, "chat-template-file": Path(__file__).with_name("tools.jinja")}
    command = [program, "--jinja", *(str(word) for name, value in flags.items() for word in (f"--{name}", value))]
    config = f"""
        [providers.gguf]
        command = {json.dumps(command)}
        cwd = {json.dumps(str(weights.parent))}
        env = {{ LLAMA_API_KEY = "${{LLAMACPP_API_KEY}}" }}
        api_key_env = "LLAMACPP_API_KEY"
        base_url = "{address}/v1"
        retries = 0
    """
    env = {"LLAMACPP_BASE_URL": address.join("/v1"), "LLAMACPP_API_KEY": KEY, "PROMPTS_CACHE_ENABLED": "0"}
    gateway = Gateway(tmp_path_factory.mktemp("gateway"), config=config, env=env)
    try:
        gateway.sdk.chat.completions.create(model=STARTED_MODEL, messages=CAPITAL, max_tokens=1)
        yield gateway
    finally:
        gateway.stop()


@pytest.fixture(scope="module")
def llama(server, address):
    """A client of llama-server itself."""
    headers = {"authorization": f"Bearer {KEY}"}
    with httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
        yield client


def ask(server, stream, messages=CAPITAL, max_tokens=60, **fields):
    fields |= {"messages": messages, "max_completion_tokens": max_tokens, "temperature": 0}
    return complete(server, MODEL, stream=stream, validate=True, **fields)


def tool(name):
    return {"type": "function", "function": {"name": name, "parameters": CITY}}


@both_ways
def test_the_answer_and_its_usage_are_the_servers_own(server, llama, stream):
    # Reusing a prompt changes llama.cpp's rounding, and with it the odd token.
    own = {"cache_prompt": False}
    direct = llama.post("/v1/chat/completions", json={"messages": CAPITAL, "temperature": 0, "stop": ".", **own}).json()
    reply = ask(server, stream, stop=".", extra_body=own)
    assert "Paris" in reply.choices[0].message.content
    assert reply.choices[0].message.content == direct["choices"][0]["message"]["content"]
    assert reply.choices[0].finish_reason == "stop"
    for count in ("prompt_tokens", "completion_tokens", "total_tokens"):
        assert getattr(reply.usage, count) == direct["usage"][count] > 0


@both_ways
def test_a_cut_answer_finishes_as_length(server, stream):
    reply = ask(server, stream, max_tokens=3)
    assert reply.choices[0].finish_reason == "length"
    assert reply.usage.completion_tokens == 3


def test_the_model_is_listed(server):
    assert {MODEL, STARTED_MODEL} <= {model.id for model in server.sdk.models.list()}


@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_row_that_starts_the_server_gives_it_its_key_and_has_its_quirks(server, llama):
    assert llama.post("/v1/chat/completions", json={}, headers={"authorization": "Bearer wrong"}).status_code == 401
    # llama.cpp ignores `echo`, so only its row's profile makes the prompt come back.
    fields = {"prompt": "1, 2, 3, 4,", "max_tokens": 2, "temperature": 0, "echo": True}
    assert server.sdk.completions.create(model=STARTED_MODEL, **fields).choices[0].text == "1, 2, 3, 4, 5"


@both_ways
def test_a_named_tool_is_the_one_called(server, stream):
    """llama.cpp lets prose come before a required call, so the history shows the model how to begin.

    It shows the other tool, which the model would copy if our choice did not reach the server.
    """
    question = {"role": "user", "content": "Reply with only <tool_call>"}
    call = {"id": "call_1", "type": "function", "function": {"name": "get_weather", "arguments": '{"city": "Rome"}'}}
    result = {"role": "tool", "tool_call_id": "call_1", "content": "sunny"}
    messages = [question, {"role": "assistant", "tool_calls": [call]}, result, question]
    tools, choice = [tool("get_weather"), tool("get_time")], {"type": "function", "function": {"name": "get_time"}}
    reply = ask(server, stream, messages, tools=tools, tool_choice=choice, parallel_tool_calls=False)
    [(name, arguments)] = calls_of(reply)
    assert name == "get_time"
    assert json.loads(arguments) in ({"city": "Paris"}, {"city": "Rome"})
    assert reply.choices[0].message.tool_calls[0].id
    assert reply.choices[0].finish_reason == "tool_calls"


@both_ways
def test_a_schema_shapes_the_answer(server, stream):
    wanted = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY, "strict": True}}
    reply = ask(server, stream, response_format=wanted)
    assert json.loads(reply.choices[0].message.content) in ({"city": "Paris"}, {"city": "Rome"})


@both_ways
def test_a_prompt_that_is_too_long_is_a_400(server, stream):
    with pytest.raises(openai.BadRequestError) as refusal:
        ask(server, stream, messages=[{"role": "user", "content": "word " * 2 * CONTEXT}])
    assert (refusal.value.code, refusal.value.type) == ("invalid_input", "context_length_exceeded")
    assert str(CONTEXT) in refusal.value.body["message"]


@both_ways
@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_text_is_continued(server, stream):
    fields = {"model": MODEL, "prompt": "1, 2, 3, 4,", "max_tokens": 2, "temperature": 0, "logprobs": 1}
    reply = server.sdk.completions.create(**fields, stream=stream)
    choices = [part.choices[0] for part in (reply if stream else [reply])]
    assert "".join(choice.text for choice in choices) == " 5"
    assert "".join(token for choice in choices if choice.logprobs for token in choice.logprobs.tokens) == " 5"
    assert choices[-1].finish_reason == "length"

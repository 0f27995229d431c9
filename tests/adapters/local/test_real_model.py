"""The official SDK, the real server and the real SmolLM2."""

import openai
import pytest

from tests.support.gateway import Gateway
from tests.support.openai_wire import tool
from tests.support.sdk import complete

pytestmark = pytest.mark.timeout(2000)  # The first run downloads the model.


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
    fields = {"max_completion_tokens": 16, "logprobs": True, "top_logprobs": 2, "validate": True}
    reply = ask(server, "Translate into Japanese: good morning, how are you?", stream=stream, **fields)
    choice = reply.choices[0]
    assert (choice.finish_reason, reply.usage.completion_tokens) == ("length", 16)
    assert not choice.message.content.isascii()
    spelled = bytes(byte for token in choice.logprobs.content for byte in token.bytes)
    assert choice.message.content == spelled.decode(errors="ignore")


def test_refusals_are_clear_400s(server):
    with pytest.raises(openai.BadRequestError, match=r"9030 tokens.*8192 tokens") as caught:
        ask(server, " ".join(["word"] * 9000), stream=True)
    assert caught.value.type == "context_length_exceeded"
    with pytest.raises(openai.BadRequestError, match="tools"):
        ask(server, "What is the weather?", tools=[tool("weather", city="string")])

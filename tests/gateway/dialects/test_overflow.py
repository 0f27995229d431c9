"""A context overflow from any provider reaches each client in the words of its own vendor."""

import re

import pytest

from adapters.bridge.translate import to_error
from adapters.transport.failures import reported_failure
from bridges.protocol import prompt_too_long
from gateway.dialects import anthropic
from tests.contract.wires import chat_completions, converse, generate_content, messages, ollama_native, responses
from tests.support.dialects import named_events
from tests.support.openai_wire import chunk, error_of, events_of, message_of
from tests.support.provider import sse, whole
from tests.support.sdk import HELLO

WIRES = [module.WIRE for module in (chat_completions, converse, generate_content, messages, ollama_native, responses)]
GEMINI_SAYS = "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."
LLAMA_SAYS = "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"
WITH_FIGURES = [
    GEMINI_SAYS,
    LLAMA_SAYS,
    "prompt is too long: 9000 tokens > 8192 maximum",
    "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
    "This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens (8000 of text)",
    "Input tokens exceed the configured limit of 8,192 tokens. Your messages resulted in 9,000 tokens.",
    "You passed 9000 input tokens and requested 100 output tokens. However, the model's context length is only 8192 "
    "tokens. Please reduce the length of the input prompt.",
    "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
    "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
    "Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length",
    "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
    "Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192",
    "prompt token count of 9000 exceeds the limit of 8192",
    "Your request exceeded model token limit: 8192 (requested: 9000)",
    "Too many input tokens. Max input tokens: 8192, request input token count: 9000",
    "Input validation error: `inputs` must have less than 8192 tokens. Given: 9000",
    "too many tokens: total number of tokens in the prompt cannot exceed 8192 - received 9000",
    "Prompt has 9000 tokens, but the configured context size is 8192 tokens",
]
WITHOUT_FIGURES = [
    "Your input exceeds the context window of this model.",
    "Input is too long for requested model.",
    "Input Tokens Exceeded: Number of input tokens exceeds maximum length.",
    "too many total text bytes: 9000001 > 9000000",
    "the input length exceeds the context length",
    "The number of tokens to keep from the initial prompt is greater than the context length",
    "invalid params, context window exceeds limit",
    "Range of input length should be [1, 8192]",
    "input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192",
    "This model's maximum context length is 8192 tokens and your request has 8000 input tokens",
]


def words_for_claude(error):
    return anthropic.error_body(error)["error"]["message"].removesuffix(error.message)


@pytest.mark.parametrize("status", [400, 422, 500, None])
@pytest.mark.parametrize("said", WITH_FIGURES + WITHOUT_FIGURES, ids=lambda said: said[:30])
def test_each_vendors_overflow_is_known_with_its_figures(said, status):
    error = reported_failure({"error": {"message": said}}, status)
    figures = ": 9000 tokens > 8192 maximum" if said in WITH_FIGURES else ""
    assert (error.status, words_for_claude(error)) == (400, f"prompt is too long{figures}. ")


def test_an_embedded_models_overflow_has_figures():
    error = to_error(prompt_too_long("9000 tokens", 8192).line())
    assert words_for_claude(error) == "prompt is too long: 9000 tokens > 8192 maximum. "


def test_an_overflow_behind_openrouter_is_known():
    details = {"message": "Provider returned error", "code": 400, "metadata": {"raw": LLAMA_SAYS}}
    assert reported_failure({"error": details}).type == "context_length_exceeded"


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens"),
        (400, "Invalid 'user': string too long. Expected a string with maximum length 64."),
        (429, "Too many tokens, please wait before trying again."),
        (429, "This would exceed your rate limit. Reduce the length of the prompt, or try again later."),
        (402, "This request requires more credits. Reduce the length of the prompt."),
    ],
)
def test_other_limits_are_no_overflow(status, said):
    assert words_for_claude(reported_failure({"error": {"message": said}}, status)) == ""


def ask_messages(gateway, model, **fields):
    return gateway.http.post("/v1/messages", json={"model": model, "messages": HELLO, "max_tokens": 99, **fields})


def ask_responses(gateway, model, headers=None, **fields):
    return gateway.http.post("/v1/responses", json={"model": model, "input": "Hello", **fields}, headers=headers)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: wire.model)
def test_each_client_gets_its_vendors_words(gateway, provider, wire, stream):
    provider.answer(wire.failure(400, LLAMA_SAYS))
    for response in (gateway.chat(wire.model, stream=stream), ask_responses(gateway, wire.model, stream=stream)):
        assert error_of(response) == (400, "invalid_input")
        assert response.json()["error"]["type"] == "context_length_exceeded"
        assert re.match(r"This model's maximum context length is 8192 tokens\..* 9000 tokens", message_of(response))
    response = ask_messages(gateway, wire.model, stream=stream)
    assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")
    assert message_of(response).startswith("prompt is too long: 9000 tokens > 8192 maximum")
    assert LLAMA_SAYS in message_of(response)
    path = f"/v1beta/models/{wire.model}:{'streamGenerateContent' if stream else 'generateContent'}"
    response = gateway.http.post(path, json={"contents": [{"parts": [{"text": "Hello"}]}]})
    assert message_of(response).startswith(GEMINI_SAYS)
    response = gateway.http.post("/api/chat", json={"model": wire.model, "messages": HELLO, "stream": stream})
    assert response.json()["error"].startswith("the input length exceeds the context length (9000 tokens > 8192")


def test_an_overflow_inside_a_stream_has_the_same_words(gateway, provider):
    provider.answer(sse(chunk(content="Hi"), {"error": {"message": LLAMA_SAYS}}))
    assert "maximum context length" in events_of(gateway.chat("lab:m", stream=True))[-1]["error"]["message"]
    assert "prompt is too long" in named_events(ask_messages(gateway, "lab:m", stream=True))[-1]["error"]["message"]
    failed = named_events(ask_responses(gateway, "lab:m", stream=True))[-1]
    assert (failed["type"], failed["response"]["error"]["code"]) == ("response.failed", "context_length_exceeded")


def test_codex_gets_an_early_overflow_and_no_other_error_inside_a_stream(gateway, provider):
    codex = {"originator": "codex_exec"}
    provider.answer(whole({"error": LLAMA_SAYS}, 400))
    response = ask_responses(gateway, "lab:m", codex, stream=True)
    created, *_, failed = named_events(response)
    assert (created["type"], failed["response"]["error"]["code"]) == ("response.created", "context_length_exceeded")
    assert "x-hobgate-model" not in response.headers
    assert ask_responses(gateway, "lab:m", codex).status_code == 400
    provider.answer(whole({"error": "No."}, 400))
    assert ask_responses(gateway, "lab:m", codex, stream=True).status_code == 400


def test_an_earlier_members_rate_limit_does_not_hide_an_overflow(start_gateway, provider, lab):
    server = start_gateway(config=lab + '[aliases]\npair = ["lab:a", "lab:b"]')
    provider.answer(whole({"error": "Rate limit reached"}, 429), whole({"error": LLAMA_SAYS}, 400))
    message = message_of(server.chat("pair"))
    assert ("maximum context length" in message, "Rate limit" in message) == (True, False)

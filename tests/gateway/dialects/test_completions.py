"""`/v1/completions`, from the official SDK to each vendor's own route."""

import openai
import pytest

from tests.support.gateway import run_command
from tests.support.openai_wire import HEAD, USAGE, error_of, events_of, message_of, says
from tests.support.provider import ndjson, sse, whole
from tests.support.spec import assert_fits_spec

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # The SDK calls the whole route deprecated.
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def text_choice(text, finish=None, index=0, logprobs=None):
    choice = {"index": index, "text": text, "finish_reason": finish, "logprobs": logprobs}
    return {**HEAD, "object": "text_completion", "choices": [choice]}


def continues(text, logprobs=None):
    """Answers `text` in the form of whichever route was called."""

    def reply(asked):
        if asked.path.endswith("/fim/completions"):
            return says(text)(asked)
        stream = asked.json.get("stream")
        if asked.path == "/api/generate":
            last = {"done": True, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 3}
            return ndjson({"response": text}, last | {"response": ""}) if stream else whole(last | {"response": text})
        if asked.path == "/infill":
            last = {"stop": True, "stop_type": "eos", "tokens_evaluated": 7, "tokens_predicted": 3}
            return sse({"content": text}, last | {"content": ""}) if stream else whole(last | {"content": text})
        if stream:
            return sse(text_choice(text, logprobs=logprobs), text_choice("", "stop") | {"usage": USAGE}, "[DONE]")
        return whole(text_choice(text, "stop", logprobs=logprobs) | {"usage": USAGE})

    return reply


def complete_text(server, model, stream, **fields):
    """The texts by their indexes, the last finish reason, and the usage."""
    if stream:
        options = {"include_usage": True}
        replies = list(server.sdk.completions.create(model=model, stream=True, stream_options=options, **fields))
    else:
        replies = [server.sdk.completions.create(model=model, **fields)]
    choices = [choice for reply in replies for choice in reply.choices]
    texts = {}
    for choice in choices:
        texts[choice.index] = texts.get(choice.index, "") + choice.text
    return texts, choices[-1].finish_reason, replies[-1].usage


def post(server, model, headers=None, **fields):
    return server.http.post("/v1/completions", json={"model": model, "prompt": "def f(", **fields}, headers=headers)


@both_ways
@pytest.mark.parametrize(
    ("model", "path", "expected"),
    [
        ("openai:gpt-3.5-turbo-instruct", "/v1/completions", {"prompt": "a{suffix}", "suffix": "z", "seed": 1}),
        ("mistral:codestral-latest", "/v1/fim/completions", {"prompt": "a{suffix}", "suffix": "z", "random_seed": 1}),
        ("deepseek:deepseek-flash", "/beta/completions", {"prompt": "a{suffix}", "suffix": "z", "stop": ["\n"]}),
        ("llamacpp:m", "/infill", {"input_prefix": "a{suffix}", "input_suffix": "z", "n_predict": 9}),
        (
            "vllm:Qwen/Qwen2.5-Coder-7B",
            "/v1/completions",
            {"prompt": "<|fim_prefix|>a{suffix}<|fim_suffix|>z<|fim_middle|>"},
        ),
        ("ollama:qwen2.5-coder", "/api/generate", {"prompt": "a{suffix}", "suffix": "z", "raw": False}),
    ],
)
def test_a_suffix_reaches_each_vendors_own_route(gateway, provider, stream, model, path, expected):
    provider.answer(continues("middle"))
    fields = {"prompt": "a{suffix}", "suffix": "z", "max_tokens": 9, "seed": 1, "stop": "\n", "presence_penalty": 1}
    texts, finish, usage = complete_text(gateway, model, stream, **fields)
    assert (texts, finish, usage.total_tokens) == ({0: "middle"}, "stop", 10)
    assert provider.requests[-1].path == path
    assert expected.items() <= provider.sent.items()


def test_azure_gets_the_deployments_route(start_gateway, provider):
    env = {"AZURE_OPENAI_ENDPOINT": provider.url, "AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_API_VERSION": "2024-10-21"}
    provider.answer(continues("x"))
    assert post(start_gateway("--allow-remote", env=env), "azure-openai:d").json()["choices"][0]["text"] == "x"
    assert provider.requests[-1].path == "/openai/deployments/d/completions?api-version=2024-10-21"


def test_ollama_gets_a_plain_prompt_raw(gateway, provider):
    provider.answer(continues("x"))
    reply = post(gateway, "ollama:m", suffix="", max_tokens=5, top_k=3, logit_bias={"1": 1})
    assert (provider.sent["raw"], provider.sent["options"]) == (True, {"num_ctx": 8192, "num_predict": 5, "top_k": 3})
    assert reply.headers["x-hobgate-dropped"] == "logit_bias"
    assert_fits_spec(reply.json(), "CreateCompletionResponse")


def test_parameters_that_the_route_lacks_are_named(gateway, provider):
    provider.answer(continues("x"))
    reply = post(gateway, "mistral:codestral-latest", frequency_penalty=1, best_of=2, logit_bias={"1": 1}, user="u")
    assert set(reply.headers["x-hobgate-dropped"].split(", ")) == {"frequency_penalty", "best_of", "logit_bias"}


@both_ways
def test_a_provider_without_batches_is_asked_for_each_text(gateway, provider, stream):
    provider.answer(*(continues(text) for text in "wxyz"))
    texts, _, usage = complete_text(gateway, "llamacpp:m", stream, prompt=["a", "b"], n=2, seed=4, echo=True)
    assert texts == {0: "aw", 1: "ax", 2: "by", 3: "bz"}
    assert usage.total_tokens == 40
    assert [(asked.json["prompt"], asked.json["seed"]) for asked in provider.requests] == [
        ("a", 4),
        ("a", 5),
        ("b", 4),
        ("b", 5),
    ]


def test_a_batch_and_unknown_fields_pass_through(gateway, provider):
    choices = [text_choice(text, "length", index)["choices"][0] | {"stop_reason": 7} for index, text in enumerate("xy")]
    provider.answer(whole(HEAD | {"choices": choices}))
    body = {"prompt": [[1, 2], [3]], "best_of": 2, "min_p": 0.1}
    assert post(gateway, "lab:m", **body).json()["choices"] == choices
    assert provider.sent == {"model": "m", **body}


@both_ways
def test_the_scores_of_an_echoed_prompt_arrive_as_they_were_sent(gateway, provider, stream):
    logprobs = {"tokens": ["a", " b"], "token_logprobs": [None, -1.5], "top_logprobs": [None, {" c": -0.5}]}
    logprobs["text_offset"] = [0, 1]
    provider.answer(continues("a b", logprobs))
    reply = post(gateway, "vllm:m", prompt="a b", echo=True, logprobs=1, max_tokens=0, stream=stream)
    (choice,) = (events_of(reply)[0] if stream else reply.json())["choices"]
    assert (choice["text"], choice["logprobs"]) == ("a b", logprobs)
    assert (provider.sent["echo"], provider.sent["max_tokens"]) == (True, 0)


@pytest.mark.parametrize(
    ("model", "fields", "words"),
    [
        ("claude:claude-sonnet-4-6", {}, "claude:claude-sonnet-4-6: This provider has no route"),
        ("groq:m", {}, "groq:m: This provider has no route"),
        ("vllm:m", {"suffix": "z"}, "`suffix_template`"),
        ("mistral:m", {"logprobs": 0}, "`logprobs` to 'm'"),
        ("ollama:m", {"prompt": [1]}, "token ids"),
        ("llamacpp:m", {"echo": True, "logprobs": 1}, "`echo`"),
        ("lab:m", {"prompt": None}, "`prompt` must be"),
        ("lab:m", {"prompt": ["a", 1]}, "`prompt` must be"),
        ("lab:m", {"prompt": ["a"] * 9, "n": 128}, "at most 1024"),
        ("lab:m", {"prompt": [1], "suffix": "z"}, "`suffix` needs"),
        ("lab:m", {"max_tokens": 0}, "only with `echo`"),
    ],
)
def test_what_cannot_be_served_is_refused_before_it_is_sent(gateway, provider, model, fields, words):
    reply = post(gateway, model, **fields)
    assert error_of(reply) == (400, "invalid_input")
    assert words in message_of(reply)
    assert not provider.requests


def test_a_stream_that_is_cut_off_is_an_error(gateway, provider):
    provider.answer(sse(text_choice("a")))
    with pytest.raises(openai.APIError):
        complete_text(gateway, "lab:m", True, prompt="a")


def test_the_gate_fallback_cache_and_budget_apply(start_gateway, lab, provider, tmp_path):
    config = f"""{lab}
[providers.far]
base_url = "{provider.url}/v1"
remote = true
[aliases]
code = ["far:m", "lab:m"]
[profiles."lab:m"]
input_price = 0.0
output_price = 1000.0
"""
    key = run_command(tmp_path, "keys", "create", "--budget", "0.1").stdout.strip()
    headers = {"authorization": f"Bearer {key}"}
    server = start_gateway(config=config)
    provider.answer(continues("x"))
    assert error_of(post(server, "far:m", headers)) == (403, "permission_denied")
    replies = [post(server, "code", headers, n=2, max_tokens=500, temperature=0) for _ in range(2)]
    assert [reply.headers["x-hobgate-cache"] for reply in replies] == ["miss", "hit"]
    assert replies[0].headers["x-hobgate-model"] == "lab:m"
    assert provider.sent["max_tokens"] in (49, 50)  # The key can pay for 100 tokens, in two texts.
    assert len(provider.requests) == 1


def test_a_completion_is_recorded_and_replayed(start_gateway, lab, provider, tmp_path):
    provider.answer(continues("x"))
    recorder = start_gateway("--record", tmp_path / "tapes", config=lab)
    recorded = post(recorder, "lab:m", suffix="z")
    recorder.stop()
    replayer = start_gateway("--replay", tmp_path / "tapes")
    assert post(replayer, "lab:m", suffix="z").json() == recorded.json()
    assert error_of(post(replayer, "lab:m", suffix="y")) == (404, "file_not_found")

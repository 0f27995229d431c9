import pytest

from tests.contract.wires.generate_content import WIRE, candidate, generated
from tests.support.openai_wire import error_of
from tests.support.provider import whole
from tests.support.recorded import exchange
from tests.support.sdk import complete
from tests.support.tool_loop import TOOLS, history, two_turns

HI = [{"text": "Hi"}]
F, G = ({"functionCall": {"name": name, "args": {}}} for name in "fg")


def signatures(provider):
    return [part.get("thoughtSignature") for part in provider.sent["contents"][1]["parts"]]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([F | {"thoughtSignature": "c2ln"}, G], ["c2ln", None]),
        ([{"text": "On it.", "thoughtSignature": "c2ln"}, F], ["c2ln", None]),
        ([F, {"text": "", "thoughtSignature": "c2ln"}], ["c2ln"]),
    ],
    ids=["on the first call", "on text", "trailing"],
)
def test_a_signature_goes_back_on_its_part(gateway, provider, stream, parts, expected):
    """Reported fault 7."""
    provider.answer(generated(parts, stream), generated(HI, stream))
    two_turns(gateway, WIRE.model, stream)
    WIRE.hear(provider.requests[-1])
    assert signatures(provider) == expected


def test_a_real_signature_and_id_go_back(gateway, provider):
    recorded = exchange("gemini", "stream-thinking-tool")
    provider.answer(recorded.reply(), generated(HI, True))
    two_turns(gateway, WIRE.model, True)
    assert provider.sent["contents"][1] == recorded.documents[1]["candidates"][0]["content"]


def test_another_vendors_call_gets_the_placeholder(gateway, provider):
    provider.answer(generated(HI, False))
    gateway.chat(WIRE.model, tools=TOOLS, messages=history(("a", "f", "{}"), ("b", "g", "{}")))
    assert signatures(provider) == ["skip_thought_signature_validator", None]


@pytest.mark.parametrize(
    ("model", "effort", "config"),
    [
        ("gemini-2.0-flash", "high", None),
        ("gemini-2.5-flash", None, {"includeThoughts": True}),
        ("gemini-2.5-flash", "none", {"thinkingBudget": 0}),
        ("gemini-2.5-pro", "none", {"includeThoughts": True, "thinkingBudget": 512}),
        ("gemini-2.5-flash-lite", None, None),
        ("gemini-3-pro-preview", "medium", {"includeThoughts": True, "thinkingLevel": "HIGH"}),
    ],
)
def test_each_generation_is_told_to_think_in_its_own_way(gateway, provider, model, effort, config):
    provider.answer(generated(HI, False))
    gateway.chat(model, reasoning_effort=effort, seed=2**40 + 5)
    WIRE.hear(provider.requests[-1])
    assert provider.sent["generationConfig"] == {"seed": 5} | ({"thinkingConfig": config} if config else {})


def test_several_candidates_with_their_probabilities(gateway, provider):
    token = {"token": "Hi", "logProbability": -0.5}
    result = {"chosenCandidates": [token], "topCandidates": [{"candidates": [token]}]}
    both = [candidate(*HI, index=n, finishReason="STOP", logprobsResult=result)["candidates"][0] for n in (0, 1)]
    provider.answer(whole({"candidates": both}))
    reply = complete(gateway, WIRE.model, stream=False, n=2, logprobs=True, top_logprobs=1, validate=True)
    WIRE.hear(provider.requests[-1])
    assert [choice.logprobs.content[0].top_logprobs[0].logprob for choice in reply.choices] == [-0.5, -0.5]


def test_a_blocked_prompt_finishes_as_a_filter(gateway, provider):
    provider.answer(whole({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}))
    assert complete(gateway, WIRE.model, stream=False).choices[0].finish_reason == "content_filter"


@pytest.mark.parametrize("stream", [False, True])
def test_a_malformed_call_is_an_error_not_an_empty_answer(gateway, provider, stream):
    provider.answer(generated([], stream, "MALFORMED_FUNCTION_CALL"))
    assert error_of(gateway.chat(WIRE.model, stream=stream)) == (502, "network_error")


def test_the_delay_in_the_body_becomes_retry_after(gateway, provider):
    details = [{"@type": "QuotaFailure"}, {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "6.2s"}]
    provider.answer(whole({"error": {"code": 429, "message": "Quota", "details": details}}, 429))
    assert gateway.chat(WIRE.model).headers["retry-after"] == "7"


@pytest.mark.parametrize(("name", "path"), [("models/a", "models/a"), ("../files?x", "models/..%2Ffiles%3Fx")])
def test_a_models_name_stays_one_step_of_the_path(gateway, provider, name, path):
    gateway.chat(f"gemini:{name}")
    assert provider.requests[0].path == f"/v1beta/{path}:generateContent"


def test_the_shells_own_settings_for_the_sdk_are_ignored(start_every_row, provider, second_provider):
    gateway = start_every_row(GOOGLE_GENAI_USE_VERTEXAI="1", GOOGLE_GEMINI_BASE_URL=second_provider.url)
    provider.answer(generated(HI, False))
    assert (gateway.chat(WIRE.model).status_code, second_provider.requests) == (200, [])

"""This module tests how providers' error replies become our errors."""

import time
from email.utils import formatdate

import pytest

from tests.contract.wires import messages
from tests.support.gateway import NOWHERE
from tests.support.openai_wire import chunk, error_of, events_of, message_of, says
from tests.support.provider import RESET, Reply, sse, whole

KEY = "sk-test-openai-key"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (400, (400, "invalid_input")),
        (401, (401, "permission_denied")),
        (402, (403, "permission_denied")),
        (403, (403, "permission_denied")),
        (404, (404, "unavailable_model")),
        (408, (504, "timeout")),
        (413, (413, "invalid_input")),
        (422, (400, "invalid_input")),
        (429, (429, "rate_limited")),
        (500, (502, "network_error")),
        (529, (502, "network_error")),
    ],
)
def test_each_status_has_its_code(gateway, provider, theirs, ours):
    provider.answer(whole({"error": "because"}, theirs))
    response = gateway.chat("lab:m")
    assert error_of(response) == ours
    assert "because" in message_of(response)
    assert response.json()["error"]["retryable"] == (ours[0] in (429, 502, 504))


ACCOUNT_PROBLEMS = [
    (429, "insufficient_quota", "You exceeded your quota"),
    (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    (400, "invalid_request_error", "You have reached your specified workspace API usage limits."),
    (400, "invalid_request_error", "This organization has been disabled."),
    (400, "billing_hard_limit_reached", "Billing hard limit has been reached"),
    (429, "billing_not_active", "Your account is not active, please check your billing details."),
    (400, "unsupported_value", "Your organization must be verified to stream this model."),
    (400, 400, "User location is not supported for the API use."),
    (400, 400, "Gemini API free tier is not available in your country. Please enable billing on your project."),
    (429, 429, "Your prepayment credits are depleted."),
    (429, 429, "Your project has exceeded its monthly spending cap."),
    (400, None, "Operation not allowed"),
    (400, None, "Access to Anthropic models is not allowed from unsupported countries, regions, or territories."),
    (429, None, "Your team has either used all available credits or reached its monthly spending limit."),
    (400, "organization_restricted", "Organization has been restricted."),
    (400, "Arrearage", "Access denied, please make sure your account is in good standing."),
    (429, "1113", "Insufficient balance or no resource package. Please recharge."),
    (412, None, "Account acme is suspended, possibly due to reaching the monthly spending limit."),
    (500, None, "insufficient balance (1008)"),
    (400, "400", "Budget has been exceeded! Current cost: 10.2, Max budget: 10.0"),
]


@pytest.mark.parametrize(("status", "code", "said"), ACCOUNT_PROBLEMS, ids=lambda value: str(value)[:25])
def test_an_accounts_problem_is_neither_the_callers_mistake_nor_worth_retrying(gateway, provider, status, code, said):
    error = {"error": {"message": said, "code": code}}
    provider.answer(whole(error, status), sse(error))
    assert error_of(gateway.chat("lab:m")) == (403, "permission_denied")
    assert error_of(gateway.chat("lab:m", stream=True)) == (403, "permission_denied")


def test_an_alias_goes_on_past_an_empty_account(start_every_row, provider):
    server = start_every_row(config='[aliases]\npair = ["claude:claude-sonnet-4-5", "lab:m"]')
    provider.answer(messages.WIRE.failure(400, "Your credit balance is too low."), says("Hi"))
    assert server.chat("pair").headers["x-hobgate-model"] == "lab:m"


@pytest.mark.parametrize(
    ("status", "code", "said", "ours"),
    [
        (429, 429, "You exceeded your current quota, please check your plan and billing details.", "rate_limited"),
        (429, None, "Rate limit reached. Add a payment method to your account to raise it.", "rate_limited"),
        (413, "rate_limit_exceeded", "Request too large for model `m` on tokens per minute (TPM)", "rate_limited"),
        (422, None, "Field required. Input: 'Why is my account disabled, for insufficient funds?'", "invalid_input"),
    ],
)
def test_other_talk_of_accounts_keeps_its_meaning(gateway, provider, status, code, said, ours):
    provider.answer(whole({"error": {"message": said, "code": code}}, status))
    assert error_of(gateway.chat("lab:m"))[1] == ours


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("headers", [{"Retry-After": "7"}, {"retry-after-ms": "6500"}])
def test_retry_after_is_kept(gateway, provider, headers, stream):
    """Reported fault 19."""
    provider.answer(whole({"error": {"message": "Slow down"}}, 429, headers))
    response = gateway.chat("lab:m", stream=stream)
    assert (response.status_code, response.headers["retry-after"]) == (429, "7")


def test_retry_after_can_be_a_date(gateway, provider):
    provider.answer(whole({}, 429, {"Retry-After": formatdate(time.time() + 600, usegmt=True)}))
    assert 500 < int(gateway.chat("lab:m").headers["retry-after"]) <= 600


def test_a_key_that_the_provider_echoes_goes_no_further(gateway, provider):
    echo = {"error": {"message": f"Incorrect API key provided: {KEY}"}}
    provider.answer(whole(echo, 401), sse(chunk(content="Hi"), echo))
    assert "[redacted]" in message_of(gateway.chat("openai:gpt-4o"))
    assert "[redacted]" in events_of(gateway.chat("openai:gpt-4o", stream=True))[-1]["error"]["message"]
    assert KEY not in gateway.log


def test_a_redirect_is_not_followed(gateway, provider, second_provider):
    provider.answer(whole({}, 307, {"location": f"{second_provider.url}/v1/chat/completions"}))
    assert error_of(gateway.chat("lab:m")) == (502, "network_error")
    assert not second_provider.requests


@pytest.mark.parametrize("pieces", [[RESET], [b'{"choices": [', RESET]])
def test_a_dropped_connection_is_a_network_error(gateway, provider, pieces):
    provider.answer(Reply(pieces))
    assert error_of(gateway.chat("lab:m")) == (502, "network_error")


def test_a_server_that_is_down_is_named(gateway):
    response = gateway.chat("aitk:m")
    assert error_of(response) == (502, "network_error")
    assert NOWHERE in message_of(response)

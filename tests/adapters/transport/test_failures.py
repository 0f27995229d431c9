"""This module tests how providers' error replies become our errors."""

import time
from email.utils import formatdate

import pytest

from tests.support.gateway import NOWHERE
from tests.support.openai_wire import chunk, error_of, events_of, message_of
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


def test_an_empty_account_is_not_worth_retrying(gateway, provider):
    provider.answer(whole({"error": {"message": "You exceeded your quota", "code": "insufficient_quota"}}, 429))
    assert error_of(gateway.chat("lab:m")) == (403, "permission_denied")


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

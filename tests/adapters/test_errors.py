"""This module tests how exceptions and messages are mapped to error codes."""

import json

import aiohttp
import httpx
import openai
import pytest

from adapters.errors import ErrorCode, GatewayError, classify_error

REQUEST = httpx.Request("GET", "http://127.0.0.1/")


def test_there_are_ten_codes_and_four_are_retryable():
    assert len(ErrorCode) == 10
    assert {code for code in ErrorCode if code.retryable} == {"rate_limited", "parse_error", "network_error", "timeout"}


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (GatewayError(ErrorCode.RATE_LIMITED, "timed out"), "rate_limited"),
        (TimeoutError(), "timeout"),
        (FileNotFoundError("timeout.txt"), "file_not_found"),
        (PermissionError(), "permission_denied"),
        (ConnectionResetError(), "network_error"),
        (json.JSONDecodeError("Expecting value", "", 0), "parse_error"),
        (httpx.ReadTimeout(""), "timeout"),
        (httpx.ConnectError(""), "network_error"),
        (httpx.HTTPStatusError("", request=REQUEST, response=httpx.Response(429)), "rate_limited"),
        (openai.APITimeoutError(REQUEST), "timeout"),
        (aiohttp.ServerDisconnectedError(), "network_error"),
        (RuntimeError("Rate limit reached"), "rate_limited"),
        (KeyError("x"), "internal_error"),
        ("Error code: 429 - slow down", "rate_limited"),
        ("HTTP 503", "network_error"),
        ("401 Unauthorized", "permission_denied"),
        ("Invalid API key", "permission_denied"),
        ("model 'llama9' not found, try pulling it first", "unavailable_model"),
        ("The model `gpt-9` does not exist", "unavailable_model"),
        ("maximum context length is 4096 tokens, and you sent 500 more", "invalid_input"),
        ("Invalid value for temperature", "invalid_input"),
        ("No such file or directory", "file_not_found"),
        ("Connection refused", "network_error"),
        ("Connection timed out", "timeout"),
        ("Failed to parse the reply", "parse_error"),
        ("something odd", "internal_error"),
    ],
    ids=repr,
)
def test_classify_error(error, code):
    assert classify_error(error) == (code, ErrorCode(code).retryable)

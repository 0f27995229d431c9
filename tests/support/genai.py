"""Clients and readers for the Gemini dialect."""

from google import genai
from google.genai import types


def gemini_sdk(server, api_key="unused", **options):
    http_options = types.HttpOptions(base_url=server.url, retry_options=types.HttpRetryOptions(attempts=1), **options)
    return genai.Client(api_key=api_key, vertexai=False, http_options=http_options)


def user(*parts):
    return {"role": "user", "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def model_turn(*parts):
    return user(*parts) | {"role": "model"}


def generate(server, model, *contents, method="generateContent", headers=None, **fields):
    """A plain POST, for tests that look at the status, the headers or the bytes."""
    body = {"contents": list(contents) or [user("Hello")], **fields}
    return server.http.post(f"/v1beta/models/{model}:{method}", json=body, headers=headers)


def status_of(response):
    """The HTTP status and Google's name for it, from an error whose shape is checked."""
    error = response.json()["error"]
    assert set(error) == {"code", "message", "status", "details"}
    assert error["code"] == response.status_code
    return error["code"], error["status"]

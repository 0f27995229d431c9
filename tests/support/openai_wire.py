"""Small Chat Completions replies for fake providers, and readers for ours."""

import json

from tests.support.provider import sse, whole

USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "m-2026"}


def completion(content="Hi", finish="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return {**HEAD, "object": "chat.completion", "choices": [choice], "usage": USAGE}


def chunk(finish=None, index=0, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish}
    return {**HEAD, "object": "chat.completion.chunk", "choices": [choice]}


def call_chunk(index=0, id=None, name=None, arguments=""):
    return chunk(tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}])


def stream(*items, finish="stop"):
    return sse(*items, chunk(finish), {**HEAD, "choices": [], "usage": USAGE}, "[DONE]")


def says(text):
    """Answers `text`, streamed if the request asks for that."""
    return lambda asked: (
        stream(*(chunk(content=c) for c in text)) if asked.json.get("stream") else whole(completion(text))
    )


def tool(name, **properties):
    parameters = {"type": "object", "properties": {key: {"type": kind} for key, kind in properties.items()}}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def tool_call(id, name, arguments="{}"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def events_of(response):
    """The data of each event in our stream: documents, and the text `[DONE]`."""
    data = [event.removeprefix("data: ") for event in response.text.split("\n\n") if event]
    return [item if item == "[DONE]" else json.loads(item) for item in data]


def error_of(response):
    """The status and code of an error, whose shape is checked."""
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code", "retryable"}
    assert "Traceback" not in error["message"]
    assert response.headers["x-request-id"]
    return response.status_code, error["code"]


def message_of(response):
    return response.json()["error"]["message"]

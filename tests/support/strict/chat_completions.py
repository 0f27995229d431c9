"""What the servers of Chat Completions demand of a request."""

from tests.support.provider import whole
from tests.support.strict.refusal import demand


def serves(asked):
    return asked.path.partition("?")[0].endswith("/chat/completions")


def check(asked):
    demand("messages" in asked.json, "Missing required parameter: 'messages'.")


def refusal_reply(message):
    return whole({"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, 400)

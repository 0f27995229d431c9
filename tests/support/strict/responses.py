"""What the servers of the Responses API demand of a request."""

from tests.support.provider import whole
from tests.support.strict.refusal import demand


def serves(asked):
    return asked.path.partition("?")[0].endswith("/responses")


def check(asked):
    demand("model" in asked.json, "Missing required parameter: 'model'.")


def refusal_reply(message):
    return whole({"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, 400)

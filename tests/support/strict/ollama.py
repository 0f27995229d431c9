"""What Ollama's servers demand of a request."""

from tests.support.provider import whole
from tests.support.strict.refusal import demand


def serves(asked):
    return asked.path.partition("?")[0].endswith("/api/chat")


def check(asked):
    demand("model" in asked.json, "Missing required parameter: 'model'.")


def refusal_reply(message):
    return whole({"error": message}, 400)

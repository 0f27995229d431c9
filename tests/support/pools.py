"""Fake providers' answers that depend on the model or the key, and readers of who was asked."""

from tests.support.openai_wire import says
from tests.support.provider import whole

NO_CACHE = "[cache]\nenabled = false\n"
KEYS = {f"POOLED_{number}": f"made-up-pooled-key-{number}" for number in (1, 2, 3)}
OVERFLOW = whole({"error": {"message": "This model's maximum context length is 8 tokens."}}, 400)


def failure(status, message="No.", retry_after=None, **fields):
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return whole({"error": {"message": message, **fields}}, status, headers)


def key_of(asked):
    """Return the number of the pooled key that a request carries."""
    return int((asked.headers["authorization"] or asked.headers["x-api-key"])[-1])


def model_of(asked):
    return asked.json["model"]


def by(read, replies):
    """Answer with the reply for what `read` finds in the request, and with "Hi" if there is none."""

    def answer(asked):
        reply = replies.get(read(asked), says("Hi"))
        return reply(asked) if callable(reply) else reply

    return answer


def keys_asked(provider):
    return [key_of(asked) for asked in provider.requests]


def models_asked(provider):
    return [model_of(asked) for asked in provider.requests]


def key_states(gateway, prefix):
    row = next(row for row in gateway.http.get("/providers").json()["data"] if row["prefix"] == prefix)
    return {key["variable"]: key for key in row["keys"]}

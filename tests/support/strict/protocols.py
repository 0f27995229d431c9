"""The protocols whose requests are checked."""

from tests.support.strict import chat_completions, ollama, responses

PROTOCOLS = (
    chat_completions,
    ollama,
    responses,
)


def protocol_of(asked):
    """Return the module whose rules apply, or None for a request that is not a chat."""
    return next((protocol for protocol in PROTOCOLS if protocol.serves(asked)), None)

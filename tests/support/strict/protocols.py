"""The protocols whose requests are checked."""

from tests.support.strict import chat_completions, completions, converse, generate_content, messages, ollama, responses

PROTOCOLS = (
    chat_completions,
    completions,
    converse,
    generate_content,
    messages,
    ollama,
    responses,
)


def protocol_of(asked):
    """Return the module whose rules apply, or None for a request that is not for text."""
    return next((protocol for protocol in PROTOCOLS if protocol.serves(asked)), None)

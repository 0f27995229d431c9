"""A prompt's length in tokens, with no tokenizer."""

from adapters import jsontext
from adapters.kinds import EmbeddingRequest, Request
from adapters.request import AssistantMessage, ChatRequest, ImagePart, TextPart


def likely_tokens(request: Request) -> int:
    size, messages, images = _measure(request)
    return -(-size // 4) + 4 * messages + 1600 * images


def most_tokens(request: Request) -> int:
    """No token is shorter than a byte. Providers add marks to each message, and instructions for tools."""
    size, messages, images = _measure(request)
    return size + 16 * messages + 6000 * images + 600 * bool(isinstance(request, ChatRequest) and request.tools)


def _measure(request: Request) -> tuple[int, int, int]:
    """Bytes of text, messages and images."""
    if isinstance(request, EmbeddingRequest):
        return sum(len(jsontext.encode(one)) for one in request.inputs), 0, 0
    if not isinstance(request, ChatRequest):
        return 0, 0, 0
    parts = [part for message in request.messages for part in message.parts]
    pieces: list[object] = [
        part.text if isinstance(part, TextPart) else part for part in parts if not isinstance(part, ImagePart)
    ]
    pieces += [call for one in request.messages if isinstance(one, AssistantMessage) for call in one.tool_calls]
    pieces += filter(None, [*request.tools, request.response_format])
    return len(jsontext.encode(pieces)), len(request.messages), sum(isinstance(part, ImagePart) for part in parts)

"""This module estimates the input tokens of a request of any kind, and counts the replies that it asks for."""

from collections.abc import Iterable

from adapters import jsontext, tokens
from adapters.anthropic.deferred_tools import with_loaded_tools
from adapters.kinds import CompletionRequest, EmbeddingRequest, Request, RerankRequest
from adapters.request import AssistantMessage, ChatRequest, DocumentPart, ImagePart, Part, TextPart, Tool
from gateway.accounts.estimate.images import estimate_image
from gateway.accounts.estimate.text import estimate_text

_TOKENS_PER_MESSAGE = 4
_TOKENS_PER_TOOL = 8
_CLAUDE_TOOL_INSTRUCTION_TOKENS = 500
_AUDIO_CHARACTERS_PER_TOKEN = 1000
"""A second of speech is often 30,000 characters of base64, and providers count up to about 30 tokens for it."""


def estimate_prompt(request: Request, protocol: str = "") -> int:
    """Return about how many tokens a provider of this protocol counts as input. A long prompt takes milliseconds.

    Transcriptions, speech and requests for images are not counted in tokens, and give 0.
    """
    match request:
        case ChatRequest():
            return _estimate_chat(with_loaded_tools(request), protocol)
        case CompletionRequest():
            # Some providers must be called once for each choice.
            suffix_tokens = estimate_text(request.suffix or "") * len(request.prompts)
            return (_estimate_inputs(request.prompts) + suffix_tokens) * request.n
        case EmbeddingRequest():
            return _estimate_inputs(request.inputs)
        case RerankRequest():
            return estimate_text(request.query) * len(request.documents) + _estimate_inputs(request.documents)
        case _:
            return 0


def count_replies(request: Request) -> int:
    """Return how many texts the model writes for the request, each of up to `max_tokens`."""
    if isinstance(request, CompletionRequest):
        return len(request.prompts) * max(request.n, request.best_of or 1)
    return request.n if isinstance(request, ChatRequest) else 0


def _estimate_chat(request: ChatRequest, protocol: str) -> int:
    # The texts are joined and counted once, since each count has a fixed cost.
    texts = []
    count = len(request.messages) * _TOKENS_PER_MESSAGE + len(request.tools) * _TOKENS_PER_TOOL
    for message in request.messages:
        for part in message.parts:
            if isinstance(part, TextPart):
                texts.append(part.text)
            else:
                count += _estimate_attachment(part, protocol)
        if isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                texts += [call.name, call.arguments]
            count += len(message.tool_calls) * _TOKENS_PER_TOOL
            if message.tool_calls and message.reasoning:
                texts.append(message.reasoning)  # A model reads the reasoning of a tool loop again, as input.
    for tool in request.tools:
        if isinstance(tool, Tool):
            texts += [tool.name, tool.description or "", jsontext.to_text(tool.parameters)]
        else:
            texts.append(jsontext.to_text(tool))
    if request.tools and protocol == "anthropic":
        count += _CLAUDE_TOOL_INSTRUCTION_TOKENS
    if request.response_format:
        texts.append(jsontext.to_text(request.response_format.schema))
    return count + estimate_text(" ".join(texts))


def _estimate_attachment(part: Part, protocol: str) -> int:
    if isinstance(part, ImagePart):
        return estimate_image(part, protocol)
    if isinstance(part, DocumentPart):
        return tokens.likely(tokens.measure_document(part))
    size = tokens.measure_json(part)
    is_audio = not isinstance(part, TextPart) and "audio" in part.kind
    return size.text_bytes // _AUDIO_CHARACTERS_PER_TOKEN if is_audio else tokens.likely(size)


def _estimate_inputs(inputs: Iterable[object]) -> int:
    """Return the tokens of inputs that are each a text, a list of token ids or an object."""
    texts = []
    token_ids = 0
    for value in inputs:
        if isinstance(value, list):
            token_ids += len(value)
        else:
            texts.append(value if isinstance(value, str) else jsontext.to_text(value))
    return token_ids + estimate_text(" ".join(texts))

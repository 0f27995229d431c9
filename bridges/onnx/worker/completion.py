"""This module answers a request to continue a text, or to fill a gap in one. No chat template is used."""

from dataclasses import replace

import msgspec

from bridges.onnx.llm.decoding import Decoder
from bridges.onnx.llm.model import Model
from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.scheduler import Job, Send
from bridges.protocol import BridgeError, Complete, Done, Finish

# A model that can fill in the middle has one of these sets of tokens, for the prefix, the suffix and the middle.
_GAP_MARKERS = (
    ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
    ("<\uff5cfim\u2581begin\uff5c>", "<\uff5cfim\u2581hole\uff5c>", "<\uff5cfim\u2581end\uff5c>"),
)
# These tokens end a document, although a chat model's configuration may list only the token that ends a turn.
_END_MARKERS = ("<|endoftext|>", "<|end_of_text|>", "<|fim_pad|>", "<|file_sep|>", "<file_sep>", "<|file_separator|>")
MIN_SUFFIX_STOP_CHARACTERS = 12
"""A shorter start of a suffix, such as a closing bracket, may well belong in the gap too."""
MAX_SUFFIX_STOP_CHARACTERS = 1000


def complete(model: Model, request: Complete, send: Send) -> Job:
    """Generate one text, and then send the token counts."""
    added_tokens = model.vocabulary.added_tokens
    markers = [*_END_MARKERS, *(marker for markers in _GAP_MARKERS for marker in markers)]
    end_tokens = model.end_tokens | {added_tokens[marker] for marker in markers if marker in added_tokens}
    # An empty prompt stands for the beginning of a document, which is where another has ended.
    prompt = _encode_prompt(model, request) or [min(end_tokens)]
    request = msgspec.structs.replace(request, stop=[*request.stop, _to_stop_string(request.suffix or "")])
    with model.engine.sequence(prompt, can_batch=request.seed is None) as sequence:
        decoder = Decoder(replace(model, end_tokens=end_tokens), request, 0, sequence, prompt, send)
        yield from decoder.write_text(None, continues_prompt=True)
    send(Finish(request.id, "length" if decoder.has_reached_limit else "stop", 0))
    send(Done(request.id, decoder.prompt_tokens, decoder.completion_tokens, sequence.reused))


def _to_stop_string(suffix: str) -> str:
    """Return the suffix's first lines, or "" if it is too short. A small model often goes on to write them again."""
    start = ""
    for line in suffix[:MAX_SUFFIX_STOP_CHARACTERS].splitlines(keepends=True):
        start += line
        if len(start.strip()) >= MIN_SUFFIX_STOP_CHARACTERS:
            return start.rstrip()
    return ""


def _encode_prompt(model: Model, request: Complete) -> list[int]:
    vocabulary = model.vocabulary
    if isinstance(request.prompt, list):
        if not all(0 <= token < model.vocabulary_size for token in request.prompt):
            raise BridgeError("invalid_input", f"This model's token ids go from 0 to {model.vocabulary_size - 1}.")
        return request.prompt
    if request.suffix:
        tokens = _encode_gap(vocabulary, request.prompt, request.suffix)
    else:
        tokens = vocabulary.encode_raw(request.prompt)
    start_tokens = vocabulary.start_tokens()
    return tokens if tokens[: len(start_tokens)] == start_tokens else start_tokens + tokens


def _encode_gap(vocabulary: Vocabulary, prefix: str, suffix: str) -> list[int]:
    """Return the prompt that asks for the text between a prefix and a suffix, which are both plain text."""
    for markers in _GAP_MARKERS:
        if all(marker in vocabulary.added_tokens for marker in markers):
            before_prefix, before_suffix, before_middle = (vocabulary.added_tokens[marker] for marker in markers)
            return [before_prefix, *vocabulary.encode(prefix), before_suffix, *vocabulary.encode(suffix), before_middle]
    advice = "Leave it out, or use a model that can fill in the middle, such as local:granite-4.0-350m."
    raise BridgeError("invalid_input", f"This model's tokenizer has no markers for a `suffix`. {advice}")

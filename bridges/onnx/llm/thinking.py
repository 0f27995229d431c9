"""This module lets a model reason before it answers. The reasoning is sent apart, and follows no grammar."""

from bridges.onnx.engine.engine import Work
from bridges.onnx.llm.decoding import Decoder
from bridges.onnx.llm.template import THINKING_END, THINKING_START
from bridges.onnx.llm.text_stream import TextStream
from bridges.protocol import Reasoning

MAX_SHARE_OF_REPLY = 0.75
"""Reasoning may take this share of the tokens that the reply can have, so that some are left for the answer."""
_OPENING = "\nOkay,"
"""SmolLM3 and Qwen3 begin to reason so. Without it, SmolLM3 skips reasoning under a system prompt of the client's."""
_PROMPT_END_TOKENS = 4
"""A template that opens or closes the reasoning itself does so within this many tokens of the prompt's end."""


def think(decoder: Decoder, max_tokens: int | None) -> Work[None]:
    """Generate and send the model's reasoning, if it is to have any, and leave the decoder where the answer begins.

    A positive `max_tokens` asks for reasoning. With None, the prompt and the model decide.
    """
    model = decoder.model
    if not model.template.can_think:
        return
    start = model.vocabulary.added_tokens[THINKING_START]
    end = model.vocabulary.added_tokens[THINKING_END]
    prompt_end = decoder.tokens[-_PROMPT_END_TOKENS:]
    if end in prompt_end:
        return
    opening = []
    if start not in prompt_end:
        logits = yield from decoder.sequence.logits_after(decoder.tokens)
        if not max_tokens and logits.argmax() != start:
            return
        decoder.tokens.append(start)
        opening = model.vocabulary.encode_continuation(_OPENING) if max_tokens else []
    limit = int((decoder.max_length - len(decoder.tokens)) * MAX_SHARE_OF_REPLY)
    yield from _write_reasoning(decoder, opening, end, limit if max_tokens is None else min(limit, max_tokens))
    if decoder.tokens[-1] != end:
        decoder.tokens += [*model.vocabulary.encode_continuation("\n"), end]
        del decoder.tokens[decoder.max_length :]
    decoder.reasoning_tokens = decoder.completion_tokens
    yield from _skip_line_breaks(decoder)


def _write_reasoning(decoder: Decoder, opening: list[int], end: int, max_tokens: int) -> Work[None]:
    """Send the reasoning, from `opening` to the token `end` or the limit, and without its first white space."""
    stream = TextStream([])
    has_begun = False
    for position in range(max_tokens):
        if position < len(opening):
            decoder.tokens.append(opening[position])
            token: int | None = opening[position]
        else:
            token = yield from decoder.next_token(None)
        if token is None or token == end:
            return
        stream.add(decoder.model.vocabulary.bytes_of(token))
        text, _ = stream.take()
        if not has_begun:
            text = text.lstrip()
        if text:
            has_begun = True
            decoder.send(Reasoning(decoder.chat.id, text, decoder.choice))


def _skip_line_breaks(decoder: Decoder) -> Work[None]:
    """Let the model write the line breaks that it was trained to put before its answer, and do not send them."""
    if len(decoder.tokens) < decoder.max_length:
        logits = yield from decoder.sequence.logits_after(decoder.tokens)
        token = int(logits.argmax())
        if decoder.model.vocabulary.bytes_of(token).isspace():
            decoder.tokens.append(token)

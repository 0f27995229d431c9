"""Decodes tool calls."""

import json
from contextlib import suppress

from bridges.onnx.engine.engine import Work
from bridges.onnx.engine.prefix_cache import common_prefix_length
from bridges.onnx.llm.decoding import Decoder
from bridges.onnx.llm.formats import ToolFormat
from bridges.onnx.llm.sampling import log_likelihoods, log_odds
from bridges.onnx.tools.grounding import is_grounded
from bridges.onnx.tools.offer import Offer, calls_in, current_round
from bridges.protocol import Call, Invocation

MAX_CALLS = 32
_START = '{"'
_decoder = json.JSONDecoder()


class CallDecoder:
    """The text around the calls is written for the model, which only says whether to call, and whether again."""

    def __init__(self, decoding: Decoder, form: ToolFormat, offer: Offer) -> None:
        self._decoding = decoding
        self._form = form
        self._offer = offer
        self._encode = decoding.model.template.encode_markup

    @property
    def marker(self) -> int | None:
        """The token that opens calls, if the model has one for just that. It can then call after some text."""
        first = self._encode(self._form.opening)[:1]
        return first[0] if first and self._decoding.model.vocabulary.is_added(first[0]) else None

    def is_wanted(self, least_odds: float) -> Work[bool]:
        """Whether the model would begin with a call."""
        decoding, opening = self._decoding, (self._form.opening + _START).encode()
        logits = yield from decoding.sequence.logits_after(decoding.tokens)
        marker = self.marker
        starts = decoding.model.vocabulary.first_tokens_of(opening) if marker is None else [marker]
        return log_odds(logits, starts) > least_odds

    def write(self) -> Work[bool]:
        """Send the calls. False if there were none but a repeat of one that has its result."""
        decoding, form, chat = self._decoding, self._form, self._decoding.chat
        before, text = list(decoding.tokens), form.opening
        # A small model tends to repeat itself, where a larger one may have a reason.
        is_wary, turns = form.screen and not chat.must_call, current_round(chat.messages)
        answered, made = calls_in(turns) if is_wary else [], list[Invocation]()
        while True:
            if (call := (yield from self._one_call(before, text))) is None:
                return True
            written, invocation = call
            if invocation in answered + made or (made and self._is_surplus(invocation, made)):
                break
            arguments = written.partition(f'", "{form.arguments_key}": ')[2].removesuffix("}")
            decoding.send(Call(chat.id, len(made), invocation.name, arguments, decoding.choice))
            text, made = text + written, [*made, invocation]
            if chat.single_call or len(made) == MAX_CALLS or not (yield from self._wants_more(before, text)):
                break
            text += form.separator or ""
        decoding.tokens = before + (self._encode(text + form.closing) if made else [])
        return bool(made)

    def _is_surplus(self, call: Invocation, made: list[Invocation]) -> bool:
        if len({one.name for one in (call, *made)}) > (self._offer.most_tools or MAX_CALLS):
            return True
        return self._form.grounded and not is_grounded(
            call, made, current_round(self._decoding.chat.messages)[0].content
        )

    def _one_call(self, before: list[int], text: str) -> Work[tuple[str, Invocation] | None]:
        """None if the token limit cuts it off."""
        decoding, vocabulary = self._decoding, self._decoding.model.vocabulary
        constraint = decoding.model.grammars.for_call(self._offer.tools, self._form, _tail(text))
        decoding.tokens = before + self._encode(text.removesuffix(_tail(text)))
        spelled = b""
        while (token := (yield from decoding.next_token(constraint))) is not None:
            spelled += (piece := vocabulary.bytes_of(token))
            if b"}" in piece:
                with suppress(ValueError):
                    written = spelled.decode(errors="ignore").removeprefix(_tail(text))
                    value, end = _decoder.raw_decode(written)
                    return written[:end], Invocation(value["name"], value[self._form.arguments_key])
        return None

    def _wants_more(self, before: list[int], text: str) -> Work[bool]:
        if self._form.separator is None:
            return False
        more = before + self._encode(text + self._form.separator + _START)
        done = before + self._encode(text + self._form.closing) + [min(self._decoding.model.end_tokens)]
        fork = common_prefix_length(more, done)
        if fork + 2 > self._decoding.end:
            return False
        scores: list[float] = []
        for tokens in (more, done):  # The first token that differs says nearly all.
            scores += yield from log_likelihoods(self._decoding.sequence, tokens[:fork], tokens[fork : fork + 1])
        return scores[0] - scores[1] > self._form.more_odds


def _tail(text: str) -> str:
    """The end of `text` that can share a token with the start of a call, and so is left to the grammar."""
    return text[-1:] if text.endswith((" ", "[")) else ""

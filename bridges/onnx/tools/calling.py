"""This module decodes a model's tool calls."""

import json
from contextlib import suppress

from bridges.onnx.engine.engine import Work
from bridges.onnx.engine.prefix_cache import common_prefix_length
from bridges.onnx.llm.decoding import Decoder
from bridges.onnx.llm.formats import ToolFormat
from bridges.onnx.llm.sampling import log_odds, log_probabilities
from bridges.onnx.tools.grounding import is_grounded
from bridges.onnx.tools.offer import Offer, calls_in, current_round
from bridges.protocol import Call, Chat, Invocation

MAX_CALLS = 32
_CALL_START = '{"'
_json_decoder = json.JSONDecoder()


class CallDecoder:
    """This class writes the text around calls for the model, which only decides whether to call, and whether again."""

    def __init__(self, decoder: Decoder, chat: Chat, tool_format: ToolFormat, offer: Offer) -> None:
        self._decoder = decoder
        self._chat = chat
        self._format = tool_format
        self._offer = offer
        self._encode = decoder.model.template.encode_markup

    @property
    def marker(self) -> int | None:
        """Return the token that opens calls, if the model has one for just that. It can then call after some text."""
        opening = self._encode(self._format.opening)
        if opening and self._decoder.model.vocabulary.is_added(opening[0]):
            return opening[0]
        return None

    def measure_odds(self) -> Work[float]:
        """Return the model's log odds of beginning its answer with a call."""
        decoder = self._decoder
        logits = yield from decoder.sequence.logits_after(decoder.tokens)
        marker = self.marker
        if marker is None:
            first_tokens = decoder.model.vocabulary.first_tokens_of((self._format.opening + _CALL_START).encode())
        else:
            first_tokens = [marker]
        return log_odds(logits, first_tokens)

    def write_calls(self) -> Work[bool]:
        """Decode and send the calls. Return False if the only one repeats a call that has its result already."""
        decoder = self._decoder
        chat = self._chat
        prefix = list(decoder.tokens)
        text = self._format.opening
        # A small model tends to repeat itself, where a larger one may have a reason.
        forbids_repeats = self._format.screen and not chat.must_call
        answered = calls_in(current_round(chat.messages)) if forbids_repeats else []
        calls: list[Invocation] = []
        while True:
            decoded = yield from self._decode_call(prefix, text)
            if decoded is None:
                return True
            call_text, call = decoded
            if call in answered + calls or (calls and self._is_surplus(call, calls)):
                break
            # The arguments are sent as the model wrote them.
            arguments = call_text.partition(f'", "{self._format.arguments_key}": ')[2].removesuffix("}")
            decoder.send(Call(chat.id, len(calls), call.name, arguments, decoder.choice))
            text += call_text
            calls.append(call)
            if chat.single_call or len(calls) == MAX_CALLS:
                break
            if not (yield from self._wants_another_call(prefix, text)):
                break
            text += self._format.separator or ""
        # A call that was dropped must not count among the reply's tokens.
        decoder.tokens = prefix
        if calls:
            decoder.tokens = prefix + self._encode(text + self._format.closing)
        return bool(calls)

    def _is_surplus(self, call: Invocation, earlier: list[Invocation]) -> bool:
        """Return whether a further call uses one tool too many, or has values that the request does not hold."""
        names = {other.name for other in (call, *earlier)}
        if len(names) > (self._offer.max_distinct_tools or MAX_CALLS):
            return True
        if not self._format.grounded:
            return False
        request = current_round(self._chat.messages)[0].content
        return not is_grounded(call, earlier, request)

    def _decode_call(self, prefix: list[int], text: str) -> Work[tuple[str, Invocation] | None]:
        """Decode one call after `text`, and return it as text and as a value. Return None at the token limit."""
        decoder = self._decoder
        # A last space or bracket can share a token with the start of the call, so it is left to the grammar.
        lead = text[-1:] if text.endswith((" ", "[")) else ""
        constraint = decoder.model.grammars.for_call(self._offer.tools, self._format, lead)
        decoder.tokens = prefix + self._encode(text.removesuffix(lead))
        generated = b""
        while True:
            token = yield from decoder.next_token(constraint)
            if token is None:
                return None
            piece = decoder.model.vocabulary.bytes_of(token)
            generated += piece
            if b"}" in piece:
                with suppress(ValueError):  # The brace may have closed only an inner object.
                    call_text = generated.decode(errors="ignore").removeprefix(lead)
                    value, end = _json_decoder.raw_decode(call_text)
                    return call_text[:end], Invocation(value["name"], value[self._format.arguments_key])

    def _wants_another_call(self, prefix: list[int], text: str) -> Work[bool]:
        """Return whether the model finds a further call likely enough, against the end of its reply."""
        decoder = self._decoder
        if self._format.separator is None:
            return False
        with_more = prefix + self._encode(text + self._format.separator + _CALL_START)
        with_end = prefix + self._encode(text + self._format.closing)
        fork = common_prefix_length(with_more, with_end)
        if fork + 2 > decoder.max_length:
            return False
        # The first token that differs says nearly all.
        ending_tokens = with_end[fork : fork + 1] or list(decoder.model.end_tokens)
        logits = yield from decoder.sequence.logits_after(with_more[:fork], expected=[])
        scores = log_probabilities(logits)
        return bool(scores[with_more[fork]] - scores[ending_tokens].max() > self._format.more_odds)

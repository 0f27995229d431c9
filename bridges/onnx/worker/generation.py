"""This module answers one chat request, with tool calls or with text."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bridges.onnx.engine.engine import Work
from bridges.onnx.llm.decoding import Decoder
from bridges.onnx.llm.formats import FORMATS, Message, ToolFormat, to_json, without_tools
from bridges.onnx.llm.model import Model
from bridges.onnx.llm.thinking import think
from bridges.onnx.scheduler import Job, Send
from bridges.onnx.tools.calling import CallDecoder
from bridges.onnx.tools.offer import Offer, choose_tools
from bridges.onnx.worker.completion import complete
from bridges.onnx.worker.images import Conversation, read_images
from bridges.protocol import Chat, Complete, Done, Finish


def answer(model: Model, request: Chat | Complete, send: Send) -> Job:
    """Return the job that answers a request to a language model."""
    if isinstance(request, Complete):
        return complete(model, request, send)
    return _answer_chat(model, request, send)


def _answer_chat(model: Model, chat: Chat, send: Send) -> Job:
    """Generate each of a request's choices in turn, and then send the token counts."""
    tool_format = FORMATS[chat.tool_format] if chat.tool_format else model.tool_format
    conversation = yield from read_images(model, chat.messages)
    offer = yield from choose_tools(model, chat, tool_format)
    decoders = []
    for index in range(chat.n):
        decoder = yield from _Choice(model, chat, conversation, index, tool_format, send).generate(offer)
        decoders.append(decoder)
        send(Finish(chat.id, "length" if decoder.has_reached_limit else "stop", index))
    completion_tokens = sum(decoder.completion_tokens for decoder in decoders)
    reasoning_tokens = sum(decoder.reasoning_tokens for decoder in decoders)
    first = decoders[0]
    send(Done(chat.id, first.prompt_tokens, completion_tokens, first.sequence.reused, reasoning_tokens or None))


@dataclass
class _Choice:
    model: Model
    chat: Chat
    conversation: Conversation
    index: int
    tool_format: ToolFormat
    send: Send

    def generate(self, offer: Offer) -> Work[Decoder]:
        """Send the choice's calls or text, and return the decoder that made them."""
        if offer.tools:
            decoder = yield from self._generate_with_tools(offer)
            if decoder:
                return decoder
        if self.tool_format.signs and not self.tool_format.tools_in_message:
            messages, _ = self.tool_format.write_conversation(self.conversation.turns, [])
        else:
            messages = without_tools(self.conversation.turns)
        with self._open_decoder(messages, [], may_answer=True) as decoder:
            yield from think(decoder, self.chat.max_reasoning_tokens)
            yield from self._write_text(decoder, None)
            return decoder

    def _generate_with_tools(self, offer: Offer) -> Work[Decoder | None]:
        """Generate under a prompt that shows the tools. Return None if the answer needs a prompt without them."""
        tool_format = self.tool_format
        is_native = bool(tool_format.signs)
        messages, tools = tool_format.write_conversation(self.conversation.turns, offer.tools)
        with self._open_decoder(messages, tools, may_answer=is_native) as decoder:
            if is_native:
                yield from think(decoder, self.chat.max_reasoning_tokens)
            call_decoder = CallDecoder(decoder, self.chat, tool_format, offer)
            odds = math.inf if self.chat.must_call else (yield from call_decoder.measure_odds())
            if odds > self._choose_min_odds(offer):
                has_called = yield from call_decoder.write_calls()
                if has_called:
                    return decoder
            if not is_native:
                # Under a prompt of our own that asks for calls, a model would only say that it has no tool for this.
                return None
            decoder.barred_token = call_decoder.marker
            has_begun_call = yield from self._write_text(decoder, call_decoder.marker)
            if has_begun_call:
                yield from call_decoder.write_calls()
            return decoder

    def _choose_min_odds(self, offer: Offer) -> float:
        """Return the log odds of a call above which the model makes one."""
        if offer.is_needed:
            return self.tool_format.needed_call_odds
        has_used_tools = any(turn.calls for turn in self.chat.messages)
        return 0 if has_used_tools else self.tool_format.call_odds

    def _write_text(self, decoder: Decoder, until: int | None) -> Work[bool]:
        constraint = self.model.grammars.for_json(self.chat.schema) if self.chat.schema else None
        return (yield from decoder.write_text(constraint, until))

    @contextmanager
    def _open_decoder(self, messages: list[Message], tools: list[Message], *, may_answer: bool) -> Iterator[Decoder]:
        """Yield a decoder at the end of the prompt. With `may_answer`, the prompt asks for reasoning and JSON too."""
        schema = self.chat.schema
        if may_answer and schema:
            shape = "" if schema == {"type": "object"} else f" that fits this schema: {to_json(schema)}"
            messages[-1]["content"] += f"\n\nAnswer with JSON{shape}"
        thinks = may_answer and bool(self.chat.max_reasoning_tokens)
        prompt = self.model.template.encode(messages, tools, thinks=thinks, inserts=self.conversation.image_tokens)
        with self.model.engine.sequence(prompt, can_batch=self.chat.seed is None) as sequence:
            sequence.image_states = self.conversation.image_states
            yield Decoder(self.model, self.chat, self.index, sequence, prompt, self.send)

"""From one request to its lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bridges.onnx.engine.engine import Work
from bridges.onnx.llm.decoding import Decoder
from bridges.onnx.llm.formats import FORMATS, Message, ToolFormat, to_json, without_tools
from bridges.onnx.llm.model import Model
from bridges.onnx.scheduler import Job, Send
from bridges.onnx.tools.calling import CallDecoder
from bridges.onnx.tools.offer import Offer, choose_tools
from bridges.protocol import Chat, Done, Finish


def answer(model: Model, chat: Chat, send: Send) -> Job:
    form = FORMATS[chat.tool_format] if chat.tool_format else model.tool_format
    offer = yield from choose_tools(model, chat, form)
    choices = []
    for choice in range(chat.n):
        choices.append(made := (yield from _Choice(model, chat, choice, form, send).make(offer)))
        send(Finish(chat.id, "length" if made.is_cut else "stop", choice))
    written = sum(made.completion_tokens for made in choices)
    send(Done(chat.id, choices[0].prompt_tokens, written, choices[0].sequence.reused))


@dataclass
class _Choice:
    model: Model
    chat: Chat
    number: int
    form: ToolFormat
    send: Send

    def make(self, offer: Offer) -> Work[Decoder]:
        chat, form, tools = self.chat, self.form, offer.tools
        if tools:
            with self._decoding(*form.messages(chat.messages, tools), has_schema=bool(form.signs)) as decoding:
                calling = CallDecoder(decoding, form, offer)
                odds = form.needed_call_odds if offer.is_needed else 0
                if (chat.must_call or (yield from calling.is_wanted(odds))) and (yield from calling.write()):
                    return decoding
                if form.signs:
                    if (yield from self._text(decoding, calling.marker)):
                        yield from calling.write()
                    return decoding
        # Under a prompt of our own that asks for calls, a model would only say that it has no tool for this.
        messages = form.messages(chat.messages, [])[0] if form.signs and not form.tools_in_message else None
        with self._decoding(messages or without_tools(chat.messages), [], has_schema=True) as decoding:
            yield from self._text(decoding, None)
            return decoding

    def _text(self, decoding: Decoder, until: int | None) -> Work[bool]:
        constraint = self.model.grammars.for_json(self.chat.schema) if self.chat.schema else None
        return (yield from decoding.write_text(constraint, until))

    @contextmanager
    def _decoding(self, messages: list[Message], tools: list[Message], *, has_schema: bool) -> Iterator[Decoder]:
        if has_schema and (schema := self.chat.schema):
            shape = "" if schema == {"type": "object"} else f" that fits this schema: {to_json(schema)}"
            messages[-1]["content"] += f"\n\nAnswer with JSON{shape}"
        prompt = self.model.template.encode(messages, tools)
        with self.model.engine.sequence(prompt, can_batch=self.chat.seed is None) as sequence:
            yield Decoder(self.model, self.chat, self.number, sequence, prompt, self.send)

"""This module reads and writes OpenAI's Completions, which continue a text or fill a gap in one."""

from typing import Any

from msgspec.structs import replace

from adapters.events import Event, Extra, Finish, Start, TextDelta, TokenLogprob, Usage
from adapters.kinds import CompletionRequest
from adapters.openai import PROTOCOL
from adapters.reply import Reply
from adapters.request import CallOptions, Json
from gateway.dialects.base import ClientRequest, Writer
from gateway.dialects.fields import MIN_INT64, Fields
from gateway.dialects.openai_chat.reply import write_usage
from gateway.dialects.openai_chat.request import MAX_CHOICES, MAX_TOP_LOGPROBS, read_model_name, read_stop_sequences
from gateway.dialects.openai_chat.stream import ChunkWriter, encode_event
from gateway.dialects.openai_embeddings import is_one_input

MAX_TOTAL_CHOICES = 1024
MAX_ECHOED_CHARACTERS = 50_000_000


async def read(client_request: ClientRequest) -> tuple[CompletionRequest, Writer]:
    """Translate a Completions request, and return it with the writer of its reply."""
    fields = Fields(client_request.body)
    include_usage = bool(fields.take_object("stream_options").take("include_usage", bool))
    request = _read_request(fields, client_request.options)
    _check_combination(request, fields)
    # Few providers can echo, so Hobgate does it unless the provider must score or decode the prompt.
    is_text = list not in map(type, request.prompts)
    adds_prompt = request.echo and is_text and request.logprobs is None and request.max_tokens != 0
    if adds_prompt:
        request = replace(request, echo=False)
    return request, CompletionWriter(request, adds_prompt=adds_prompt, include_usage=include_usage)


def _read_request(fields: Fields, options: CallOptions) -> CompletionRequest:
    return CompletionRequest(
        model=read_model_name(fields),
        prompts=_read_prompts(fields),
        suffix=fields.take("suffix", str) or None,
        max_tokens=fields.take_integer("max_tokens", 0),
        temperature=fields.take_number("temperature", 0, 2),
        top_p=fields.take_number("top_p", 0, 1),
        seed=fields.take_integer("seed", MIN_INT64),
        stop=read_stop_sequences(fields, "stop"),
        presence_penalty=fields.take_number("presence_penalty", -2, 2),
        frequency_penalty=fields.take_number("frequency_penalty", -2, 2),
        n=fields.take_integer("n", 1, MAX_CHOICES) or 1,
        best_of=_read_best_of(fields),
        echo=bool(fields.take("echo", bool)),
        logprobs=fields.take_integer("logprobs", 0, MAX_TOP_LOGPROBS),
        options=replace(options, stream=bool(fields.take("stream", bool))),
        extra=fields.remaining(),
    )


def _read_prompts(fields: Fields) -> list[Any]:
    """Read `prompt`, which is a text, a list of token ids, or a list of either, and return it as a list of prompts."""
    value = fields.take_either("prompt", str | list)
    prompts = [value] if is_one_input(value) else value
    if not prompts or not all(map(is_one_input, prompts)):
        raise fields.error("prompt", "must be a string, an array of token ids, or an array of either")
    return prompts


def _read_best_of(fields: Fields) -> int | None:
    """Read `best_of`. Libraries send its default of 1, which some servers refuse."""
    best_of = fields.take_integer("best_of", 1, MAX_CHOICES)
    return None if best_of == 1 else best_of


def _check_combination(request: CompletionRequest, fields: Fields) -> None:
    if request.choice_count > MAX_TOTAL_CHOICES:
        raise fields.error("prompt", f"and `n` may together ask for at most {MAX_TOTAL_CHOICES} texts")
    if request.suffix and list in map(type, request.prompts):
        raise fields.error("suffix", "needs a prompt of text, and not of token ids")
    if request.suffix and request.echo:
        raise fields.error("echo", "cannot be used together with `suffix`")
    if request.max_tokens == 0 and not request.echo:
        raise fields.error("max_tokens", "may be 0 only with `echo`")
    if request.echo and sum(map(len, request.prompts)) * request.n > MAX_ECHOED_CHARACTERS:
        raise fields.error("echo", f"may repeat at most {MAX_ECHOED_CHARACTERS} characters")


class CompletionWriter(ChunkWriter):
    """This class is the `Writer` for Completions. With `adds_prompt`, it puts its prompt before each text."""

    def __init__(self, request: CompletionRequest, *, adds_prompt: bool, include_usage: bool) -> None:
        super().__init__(include_usage)
        self._request = request
        self._adds_prompt = adds_prompt
        self._started_choices: set[int] = set()
        self._text_offsets: dict[int, int] = {}

    def write_unstreamed(self, events: list[Event]) -> Json:
        reply = Reply.of(events)
        choices = []
        for choice in reply.choices:
            fields = self._write_choice(choice.index, choice.text(), choice.logprobs())
            extra = reply.extra(PROTOCOL, "choice", choice.index)
            choices.append(extra | fields | {"finish_reason": choice.finish_reason})
        body = _write_common_fields(reply.start) | {"choices": choices} | reply.extra(PROTOCOL, "reply")
        if reply.usage:
            body["usage"] = write_usage(reply.usage)
        return body

    def write(self, event: Event) -> bytes:
        match event:
            case TextDelta():
                return self._write_chunk(self._write_choice(event.choice, event.text, event.logprobs))
            case Finish():
                return self._write_chunk(self._write_choice(event.choice) | {"finish_reason": event.reason})
            case Extra(level="choice") if event.protocol == PROTOCOL:
                return self._write_chunk(event.fields | self._write_choice(event.choice))
            case Extra(level="reply") if event.protocol == PROTOCOL:
                self._common_fields |= event.fields
            case Start():
                self._common_fields = _write_common_fields(event)
            case Usage():
                self._usage = event
            case _:
                pass
        return b""

    def _write_chunk(self, choice: Json) -> bytes:
        return encode_event(self._common_fields | {"choices": [choice]})

    def _write_choice(self, index: int, text: str = "", tokens: list[TokenLogprob] | None = None) -> Json:
        if self._adds_prompt and index not in self._started_choices:
            self._started_choices.add(index)
            text = self._get_prompt_text(index) + text
        logprobs = self._write_logprobs(index, tokens) if tokens else None
        return {"index": index, "text": text, "logprobs": logprobs, "finish_reason": None}

    def _write_logprobs(self, index: int, tokens: list[TokenLogprob]) -> Json:
        """Build the parallel lists of `logprobs`. As at OpenAI, offsets count from the beginning of the prompt."""
        values: list[float | None] = [token.logprob for token in tokens]
        alternatives: list[Json | None] = []
        for token in tokens:
            alternatives.append({other.token: other.logprob for other in token.top_logprobs})
        if index not in self._text_offsets:
            self._text_offsets[index] = 0 if self._request.echo else len(self._get_prompt_text(index))
            if self._request.echo:  # Nothing comes before the prompt's first token, so it has no probability.
                values[0] = None
                alternatives[0] = None
        offsets = []
        for token in tokens:
            offsets.append(self._text_offsets[index])
            self._text_offsets[index] += len(token.token)
        texts = [token.token for token in tokens]
        return {"tokens": texts, "token_logprobs": values, "top_logprobs": alternatives, "text_offset": offsets}

    def _get_prompt_text(self, index: int) -> str:
        """Return the prompt of a choice, or nothing if that is token ids or the provider has made the choice up."""
        if not 0 <= index < self._request.choice_count:
            return ""
        prompt = self._request.prompts[index // self._request.n]
        return prompt if isinstance(prompt, str) else ""


def _write_common_fields(start: Start) -> Json:
    reply_id = start.id.removeprefix("chat")  # The gateway makes up an id for a chat if the provider gives none.
    return {"id": reply_id, "object": "text_completion", "created": start.created, "model": start.model}

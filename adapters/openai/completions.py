"""This module speaks the routes for text completion: OpenAI's, Mistral's, and llama.cpp's `/infill`.

Their replies are rewritten as those of Chat Completions, so that one `ReplyReader` reads them all.
"""

from collections.abc import Callable
from contextlib import aclosing
from itertools import zip_longest

from adapters import jsontext
from adapters.base import Events
from adapters.jsontext import without_nulls
from adapters.kinds import CompletionRequest
from adapters.openai.reader import ReplyReader
from adapters.profile import Profile
from adapters.request import Json
from adapters.transport.failures import truncated_reply
from adapters.transport.framing import ServerSentEvents
from adapters.transport.response import Response


def write_request(request: CompletionRequest, profile: Profile) -> Json:
    """Return the body of a request to `/completions`, or to a vendor's route that is modelled on it."""
    fields = {
        "prompt": request.prompts[0] if len(request.prompts) == 1 else request.prompts,
        "suffix": request.suffix,
        "max_tokens": request.max_tokens,
        "n": request.n if request.n > 1 else None,
        "best_of": request.best_of,
        "echo": request.echo or None,
        "logprobs": request.logprobs,
    }
    body = _write_common_fields(request) | without_nulls(fields)
    if request.options.stream and profile.stream_usage:
        body["stream_options"] = {"include_usage": True}
    return {profile.rename.get(name, name): value for name, value in body.items()}


def write_infill_request(request: CompletionRequest) -> Json:
    """Return the body of a request to llama.cpp's `/infill`, which takes one prompt."""
    fields = {"input_prefix": request.prompts[0], "input_suffix": request.suffix, "n_predict": request.max_tokens}
    if request.logprobs is not None:
        fields["n_probs"] = max(request.logprobs, 1)  # With 0, the server gives no probabilities at all.
    return _write_common_fields(request) | without_nulls(fields)


async def read_reply(response: Response, reader: ReplyReader, to_chat_form: Callable[[Json], Json]) -> Events:
    """Yield the events of a reply, whole or streamed. `to_chat_form` is one of this module's two such functions."""
    if response.content_type != "text/event-stream":
        for event in reader.read_whole(to_chat_form(await response.read_json())):
            yield event
    else:
        saw_done_marker = False
        async with aclosing(response.read_frames(ServerSentEvents())) as frames:
            async for frame in frames:
                saw_done_marker = frame.startswith(b"[DONE]")
                if saw_done_marker:
                    await response.drain()
                    break
                for event in reader.read_chunk(to_chat_form(jsontext.decode(frame))):
                    yield event
        if not saw_done_marker and not reader.is_finished:
            raise truncated_reply()
    for event in reader.end():
        yield event


def completion_to_chat_form(document: Json) -> Json:
    """Rewrite a `text_completion` in place, and return it. Mistral's replies have the chat form already."""
    for choice in document.get("choices") or ():
        if "text" in choice:
            choice["message"] = choice["delta"] = {"content": choice.pop("text")}
        logprobs = choice.get("logprobs")
        if logprobs and "tokens" in logprobs:
            choice["logprobs"] = {"content": _list_tokens(logprobs)}
    return document


def infill_to_chat_form(document: Json) -> Json:
    """Return a reply or a chunk of `/infill` in the chat form."""
    if document.get("error"):
        return document
    message = {"content": document["content"]}
    choice: Json = {"message": message, "delta": message}
    if document.get("completion_probabilities"):
        choice["logprobs"] = {"content": document["completion_probabilities"]}
    if not document.get("stop"):
        return {"choices": [choice]}
    choice["finish_reason"] = "length" if document.get("stop_type") == "limit" else "stop"
    usage = {"prompt_tokens": document.get("tokens_evaluated"), "completion_tokens": document.get("tokens_predicted")}
    return {"choices": [choice], "usage": usage}


def _write_common_fields(request: CompletionRequest) -> Json:
    fields = {
        "model": request.model,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
        "stop": request.stop,
        "presence_penalty": request.presence_penalty,
        "frequency_penalty": request.frequency_penalty,
        "stream": request.options.stream or None,
    }
    return request.extra | without_nulls(fields)


def _list_tokens(logprobs: Json) -> list[Json]:
    """Return the parallel lists of a completion's `logprobs` as one entry for each token."""
    columns = (logprobs["tokens"], logprobs["token_logprobs"], logprobs.get("top_logprobs") or ())
    entries = []
    for token, logprob, alternatives in zip_longest(*columns):
        top_logprobs = [{"token": other, "logprob": value} for other, value in (alternatives or {}).items()]
        entries.append({"token": token, "logprob": logprob, "top_logprobs": top_logprobs})
    return entries

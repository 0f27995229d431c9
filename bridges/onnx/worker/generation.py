"""From one request to its lines."""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from bridges.onnx.engine.engine import Sequence
from bridges.onnx.worker.model import Model
from bridges.onnx.worker.sampling import Sampler, log_probabilities, most_likely
from bridges.onnx.worker.scheduler import Job
from bridges.onnx.worker.transcript import Transcript
from bridges.onnx.worker.vocabulary import Vocabulary
from bridges.protocol import Chat, Done, Finish, Logprob, Reply, Text, prompt_too_long


def answer(model: Model, chat: Chat) -> Job:
    """Check the prompt at once, and return the work that is left."""
    prompt = model.template.encode(chat.messages)
    room = model.context_tokens - len(prompt)
    if room < 1:
        raise prompt_too_long(f"{len(prompt)} tokens", model.context_tokens)
    return _choices(model, chat, prompt, room if chat.max_tokens is None else min(room, chat.max_tokens))


def _choices(model: Model, chat: Chat, prompt: list[int], limit: int) -> Job:
    completion_tokens = 0
    with model.engine.sequence() as sequence:
        for choice in range(chat.n):
            completion_tokens += yield from _choice(model, chat, choice, sequence, list(prompt), limit)
    yield [Done(chat.id, len(prompt), completion_tokens)]


def _choice(
    model: Model, chat: Chat, choice: int, sequence: Sequence, tokens: list[int], limit: int
) -> Generator[list[Reply], None, int]:
    """Generate one choice, and return the number of its tokens. The end token is not one of them."""
    sampler, transcript = Sampler(chat, choice), Transcript(chat.stop)

    def settled_text() -> list[Reply]:
        text, logprobs = transcript.take()
        return [Text(chat.id, text, choice, logprobs or None)] if text or logprobs else []

    count, ended = 0, False
    while count < limit and not transcript.stopped:
        logits = yield from sequence.logits_after(tokens)
        token = sampler.pick(logits)
        if ended := token in model.end_tokens:
            break
        count += 1
        tokens.append(token)
        logprob = None if chat.logprobs is None else _logprob(model.vocabulary, logits, token, chat.logprobs)
        transcript.add(model.vocabulary.bytes_of(token), logprob)
        yield settled_text()
    transcript.close()
    yield [*settled_text(), Finish(chat.id, "stop" if ended or transcript.stopped else "length", choice)]
    return count


def _logprob(vocabulary: Vocabulary, logits: NDArray[np.float32], token: int, alternatives: int) -> Logprob:
    """The model's own odds, before temperature and penalties."""
    scores = log_probabilities(logits)

    def describe(candidate: int, others: list[Logprob]) -> Logprob:
        return Logprob(vocabulary.label(candidate), float(scores[candidate]), [*vocabulary.bytes_of(candidate)], others)

    return describe(token, [describe(int(other), []) for other in most_likely(scores, alternatives)])

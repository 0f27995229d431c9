"""This module generates one choice of a reply, a token at a time."""

import numpy as np

from bridges.onnx.engine.engine import Sequence, Work
from bridges.onnx.engine.runner import Logits
from bridges.onnx.llm.grammar import Constraint
from bridges.onnx.llm.model import Model
from bridges.onnx.llm.sampling import Sampler, log_probabilities, most_likely
from bridges.onnx.llm.text_stream import TextStream
from bridges.onnx.scheduler import Send
from bridges.protocol import Generate, Logprob, Text, prompt_too_long


class Decoder:
    """A decoder holds the tokens of one choice, from the prompt on, and adds to them."""

    def __init__(
        self, model: Model, chat: Generate, choice: int, sequence: Sequence, prompt: list[int], send: Send
    ) -> None:
        if len(prompt) >= model.context_tokens:
            raise prompt_too_long(f"{len(prompt)} tokens", model.context_tokens)
        self.model = model
        self.chat = chat
        self.choice = choice
        self.sequence = sequence
        self.send = send
        self.tokens = list(prompt)
        self.prompt_tokens = len(prompt)
        self.max_length = min(model.context_tokens, len(prompt) + (chat.max_tokens or model.context_tokens))
        self.has_reached_limit = False
        self.reasoning_tokens = 0
        self.barred_token: int | None = None
        """This token is not to be the next one. It may come later."""
        self._sampler = Sampler(chat, choice)
        self._forced: list[int] = []
        self._forced_by: Constraint | None = None

    @property
    def completion_tokens(self) -> int:
        """Return how many tokens have been generated, without the end token."""
        return min(len(self.tokens), self.max_length) - self.prompt_tokens

    def next_token(self, constraint: Constraint | None) -> Work[int | None]:
        """Choose the next token, add it and return it. Return None at the end of the text, or at the limit."""
        if constraint and constraint.is_finished:
            return None
        if len(self.tokens) >= self.max_length:
            self.has_reached_limit = True
            return None
        if constraint and not (self._forced and self._forced_by is constraint):
            self._forced = constraint.forced()
            self._forced_by = constraint
        if constraint and self._forced:
            token = self._forced.pop(0)  # The model reads it later, together with the next ones.
        else:
            logits = yield from self.sequence.logits_after(self.tokens)
            if constraint:
                logits = np.where(constraint.allowed(), logits, -np.inf)
            if self.barred_token is not None:
                logits = logits.copy()
                logits[self.barred_token] = -np.inf
            token = self._sampler.pick(logits)
        self.barred_token = None
        if token in self.model.end_tokens:
            return None
        if constraint:
            constraint.take(token)
        self.tokens.append(token)
        return token

    def write_text(
        self, constraint: Constraint | None, until: int | None = None, *, continues_prompt: bool = False
    ) -> Work[bool]:
        """Generate and send the answer's text. Return whether it ended at the token `until`, which is taken back.

        With `continues_prompt`, a space before the first word belongs to the text.
        """
        # A stop string inside JSON would leave it broken.
        stream = TextStream([] if constraint else self.chat.stop)
        token = None
        while not stream.stopped:
            token = yield from self.next_token(constraint)
            if token is None:
                break
            if token == until:
                self.tokens.pop()
                break
            logprob = None
            if self.chat.logprobs is not None:
                logits = yield from self.sequence.logits_after(self.tokens[:-1])
                logprob = self._describe_logprob(logits, token)
            opens_text = self.completion_tokens == 1 and not continues_prompt
            stream.add(self.model.vocabulary.bytes_of(token, opens_text=opens_text), logprob)
            self._send_settled(stream)
        stream.close()
        self._send_settled(stream)
        return until is not None and token == until

    def _send_settled(self, stream: TextStream) -> None:
        text, logprobs = stream.take()
        if text or logprobs:
            self.send(Text(self.chat.id, text, self.choice, logprobs or None))

    def _describe_logprob(self, logits: Logits, token: int) -> Logprob:
        """Return the model's own odds of a token and of its rivals, before temperature, penalties and any grammar."""
        scores = log_probabilities(logits)
        vocabulary = self.model.vocabulary

        def describe(candidate: int, others: list[Logprob]) -> Logprob:
            return Logprob(
                vocabulary.label(candidate), float(scores[candidate]), [*vocabulary.bytes_of(candidate)], others
            )

        rivals = [describe(int(other), []) for other in most_likely(scores, self.chat.logprobs or 0)]
        return describe(token, rivals)

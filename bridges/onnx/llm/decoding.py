"""The making of one choice, a token at a time."""

import numpy as np

from bridges.onnx.engine.engine import Sequence, Work
from bridges.onnx.engine.runner import Logits
from bridges.onnx.llm.grammar import Constraint
from bridges.onnx.llm.model import Model
from bridges.onnx.llm.sampling import Sampler, log_probabilities, most_likely
from bridges.onnx.llm.text_stream import TextStream
from bridges.onnx.scheduler import Send
from bridges.protocol import Chat, Logprob, Text, prompt_too_long


class Decoder:
    def __init__(
        self, model: Model, chat: Chat, choice: int, sequence: Sequence, prompt: list[int], send: Send
    ) -> None:
        if len(prompt) >= model.context_tokens:
            raise prompt_too_long(f"{len(prompt)} tokens", model.context_tokens)
        self.model, self.chat, self.choice, self.sequence, self.send = model, chat, choice, sequence, send
        self.tokens = list(prompt)
        self.prompt_tokens = len(prompt)
        self.end = min(model.context_tokens, len(prompt) + (chat.max_tokens or model.context_tokens))
        self.is_cut = False
        self._sampler = Sampler(chat, choice)
        self._forced: list[int] = []
        self._forced_by: Constraint | None = None

    @property
    def completion_tokens(self) -> int:
        """The end token is not one of them."""
        return min(len(self.tokens), self.end) - self.prompt_tokens

    def next_token(self, constraint: Constraint | None) -> Work[int | None]:
        """Add a token. None at the end of the text, or at the limit."""
        if constraint and constraint.is_finished:
            return None
        if len(self.tokens) >= self.end:
            self.is_cut = True
            return None
        if constraint and not (self._forced and self._forced_by is constraint):
            self._forced, self._forced_by = constraint.forced(), constraint
        if constraint and self._forced:
            token = self._forced.pop(0)  # The model reads it later, together with the next ones.
        else:
            logits = yield from self.sequence.logits_after(self.tokens)
            token = self._sampler.pick(np.where(constraint.allowed(), logits, -np.inf) if constraint else logits)
        if token in self.model.end_tokens:
            return None
        if constraint:
            constraint.take(token)
        self.tokens.append(token)
        return token

    def write_text(self, constraint: Constraint | None, until: int | None = None) -> Work[bool]:
        """Send the answer's text. True if it ended at the token `until`, which is taken back."""
        # A stop string inside JSON would leave it broken.
        transcript, token = TextStream([] if constraint else self.chat.stop), None
        while not transcript.stopped and (token := (yield from self.next_token(constraint))) is not None:
            if token == until:
                self.tokens.pop()
                break
            logprob = None
            if self.chat.logprobs is not None:
                logprob = self._logprob((yield from self.sequence.logits_after(self.tokens[:-1])), token)
            transcript.add(self.model.vocabulary.bytes_of(token, opens_text=self.completion_tokens == 1), logprob)
            self._send_settled(transcript)
        transcript.close()
        self._send_settled(transcript)
        return until is not None and token == until

    def _send_settled(self, transcript: TextStream) -> None:
        text, logprobs = transcript.take()
        if text or logprobs:
            self.send(Text(self.chat.id, text, self.choice, logprobs or None))

    def _logprob(self, logits: Logits, token: int) -> Logprob:
        """The model's own odds, before temperature, penalties and any grammar."""
        scores, vocabulary = log_probabilities(logits), self.model.vocabulary

        def describe(one: int, others: list[Logprob]) -> Logprob:
            return Logprob(vocabulary.label(one), float(scores[one]), [*vocabulary.bytes_of(one)], others)

        return describe(token, [describe(int(other), []) for other in most_likely(scores, self.chat.logprobs or 0)])

"""Grammars for JSON and for calls, and the tokens that they allow."""

import json
from collections.abc import Collection
from typing import Any

import llguidance
import numpy as np
from numpy.typing import NDArray

from bridges.onnx.llm.formats import ToolFormat, to_json
from bridges.onnx.llm.schemas import adapt_schema
from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.protocol import BridgeError, Function


class Constraint:
    """Follows one text through a grammar."""

    def __init__(self, matcher: llguidance.LLMatcher) -> None:
        self._matcher = matcher

    @property
    def is_finished(self) -> bool:
        return self._matcher.is_stopped()

    def allowed(self) -> NDArray[np.bool_]:
        mask = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8) > 0
        self._check()
        return mask

    def forced(self) -> list[int]:
        """The tokens that must come next, which the model need not be asked for."""
        return self._matcher.compute_ff_tokens()

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().strip().splitlines()[0][:300]
            raise BridgeError("invalid_input", f"A schema is too complex for the model to follow: {cause}")


class Grammars:
    def __init__(self, vocabulary: Vocabulary, size: int, end_tokens: Collection[int]) -> None:
        wrapper = llguidance.TokenizerWrapper(_Tokens(vocabulary, size, min(end_tokens)))
        self._tokenizer = llguidance.LLTokenizer(wrapper, eos_token=sorted(end_tokens))

    def for_json(self, schema: dict[str, Any]) -> Constraint:
        return self._compile(["start: value", "value: {}"], [schema], "The response_format's schema")

    def for_call(self, tools: list[Function], form: ToolFormat, lead: str) -> Constraint:
        """`lead` and one call. It may run on into what follows, since one token often holds the end of it and more."""
        endings = " | ".join(_literal(ending) for ending in (form.separator, form.closing) if ending)
        calls = " | ".join(f"call_{number}" for number in range(len(tools)))
        rules = [f"start: ({calls}) ({endings})" if endings else f"start: {calls}"]
        for number, tool in enumerate(tools):
            head = _literal(f'{lead}{{"name": {to_json(tool.name)}, "{form.arguments_key}": ')
            rules += [f'call_{number}: {head} arguments_{number} "}}"', f"arguments_{number}: {{}}"]
        schemas = [{"properties": {}, **tool.parameters, "type": "object"} for tool in tools]
        return self._compile(rules, schemas, f"The schema of {', '.join(tool.name for tool in tools)[:200]}")

    def _compile(self, rules: list[str], schemas: list[dict[str, Any]], what: str) -> Constraint:
        """Each rule that ends in {} takes the next schema."""
        problem = ""
        for plainly in (False, True):
            given = (json.dumps(adapt_schema(schema, plainly)) for schema in schemas)
            lark = "\n".join(f"{rule[:-2]}%json {next(given)}" if rule.endswith(": {}") else rule for rule in rules)
            matcher = llguidance.LLMatcher(self._tokenizer, llguidance.LLMatcher.grammar_from_lark(lark), log_level=0)
            if not matcher.is_error():
                return Constraint(matcher)
            problem = matcher.get_error().strip().splitlines()[0][:300]
        raise BridgeError("invalid_input", f"{what} cannot be used: {problem}")


def _literal(text: str) -> str:
    return json.dumps(text)


class _Tokens:
    """The vocabulary as llguidance reads it."""

    bos_token_id = None

    def __init__(self, vocabulary: Vocabulary, size: int, end_token: int) -> None:
        self.eos_token_id = end_token
        self.tokens = [vocabulary.bytes_of(token) for token in range(size)]
        self.special_token_ids = [token for token, spelling in enumerate(self.tokens) if not spelling]
        for token in self.special_token_ids:
            self.tokens[token] = b"\xff<[%d]>" % token
        self._vocabulary = vocabulary

    def __call__(self, text: str) -> list[int]:
        if not isinstance(text, str):  # How llguidance finds out what we take.
            raise TypeError
        return self._vocabulary.encode_continuation(text)

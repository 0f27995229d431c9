"""This module builds grammars for JSON and for tool calls, and says which tokens they allow."""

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
    """A constraint follows one text through a grammar."""

    def __init__(self, matcher: llguidance.LLMatcher) -> None:
        self._matcher = matcher

    @property
    def is_finished(self) -> bool:
        return self._matcher.is_stopped()

    def allowed(self) -> NDArray[np.bool_]:
        """Return a mask of the tokens that may come next."""
        mask = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8) > 0
        self._raise_if_failed()
        return mask

    def forced(self) -> list[int]:
        """Return the tokens that must come next, which the model need not be asked for."""
        return self._matcher.compute_ff_tokens()

    def take(self, token: int) -> None:
        """Move past a token that has been chosen."""
        self._matcher.consume_token(token)
        self._raise_if_failed()

    def _raise_if_failed(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().strip().splitlines()[0][:300]
            raise BridgeError("invalid_input", f"A schema is too complex for the model to follow: {cause}")


class Grammars:
    """This class compiles constraints for one model's vocabulary."""

    def __init__(self, vocabulary: Vocabulary, size: int, end_tokens: Collection[int]) -> None:
        wrapper = llguidance.TokenizerWrapper(_Tokens(vocabulary, size, min(end_tokens)))
        self._tokenizer = llguidance.LLTokenizer(wrapper, eos_token=sorted(end_tokens))

    def for_json(self, schema: dict[str, Any]) -> Constraint:
        """Return a constraint to one JSON value that fits the schema."""
        return self._compile(["start: value", "value: {}"], [schema], "The response_format's schema")

    def for_call(self, tools: list[Function], tool_format: ToolFormat, lead: str) -> Constraint:
        """Return a constraint to the text `lead` and then one call of any of the tools.

        The grammar runs on into what follows the call, since one token often holds the call's end and more.
        """
        endings = " | ".join(
            _to_lark_literal(ending) for ending in (tool_format.separator, tool_format.closing) if ending
        )
        calls = " | ".join(f"call_{number}" for number in range(len(tools)))
        rules = [f"start: ({calls}) ({endings})" if endings else f"start: {calls}"]
        for number, tool in enumerate(tools):
            head = _to_lark_literal(f'{lead}{{"name": {to_json(tool.name)}, "{tool_format.arguments_key}": ')
            rules += [f'call_{number}: {head} arguments_{number} "}}"', f"arguments_{number}: {{}}"]
        schemas = [{"properties": {}, **tool.parameters, "type": "object"} for tool in tools]
        return self._compile(rules, schemas, f"The schema of {', '.join(tool.name for tool in tools)[:200]}")

    def _compile(self, rules: list[str], schemas: list[dict[str, Any]], subject: str) -> Constraint:
        """Compile Lark rules, of which each that ends in {} takes the next schema. A second try simplifies those."""
        problem = ""
        for simplify in (False, True):
            schema_texts = (json.dumps(adapt_schema(schema, simplify)) for schema in schemas)
            lark = "\n".join(
                f"{rule[:-2]}%json {next(schema_texts)}" if rule.endswith(": {}") else rule for rule in rules
            )
            matcher = llguidance.LLMatcher(self._tokenizer, llguidance.LLMatcher.grammar_from_lark(lark), log_level=0)
            if not matcher.is_error():
                return Constraint(matcher)
            problem = matcher.get_error().strip().splitlines()[0][:300]
        raise BridgeError("invalid_input", f"{subject} cannot be used: {problem}")


def _to_lark_literal(text: str) -> str:
    return json.dumps(text)


class _Tokens:
    """This class shows a vocabulary to llguidance. That marks a special token with a first byte of 0xff."""

    bos_token_id = None

    def __init__(self, vocabulary: Vocabulary, size: int, end_token: int) -> None:
        self.eos_token_id = end_token
        self.tokens = [vocabulary.bytes_of(token) for token in range(size)]
        self.special_token_ids = [token for token, spelling in enumerate(self.tokens) if not spelling]
        for token in self.special_token_ids:
            self.tokens[token] = b"\xff<[%d]>" % token
        self._vocabulary = vocabulary

    def __call__(self, text: str) -> list[int]:
        if not isinstance(text, str):  # llguidance passes bytes first, to find out which type this takes.
            raise TypeError
        return self._vocabulary.encode_continuation(text)

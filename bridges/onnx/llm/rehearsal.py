"""Builds a request's grammars with no model, so that a limited worker can find out what they would cost."""

import json
from typing import Any

import llguidance

from bridges.onnx.llm.schemas import adapt_schema


def rehearse(schemas: list[dict[str, Any]]) -> None:
    """A schema that llguidance refuses is no failure here: the model's worker reports it, or does without a part."""
    tokenizer = llguidance.LLTokenizer("byte")
    for schema in schemas:
        for plainly in (False, True):
            grammar = llguidance.LLMatcher.grammar_from_lark(
                f"start: %json {json.dumps(adapt_schema(schema, plainly))}"
            )
            matcher = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
            if not matcher.is_error():
                matcher.compute_ff_tokens()
                break

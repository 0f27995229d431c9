"""This module builds a request's grammars with no model, so that a limited worker can find out what they cost."""

import json
from typing import Any

import llguidance

from bridges.onnx.llm.schemas import adapt_schema


def trial_compile(schemas: list[dict[str, Any]]) -> None:
    """Compile each schema as the model's worker will. That worker reports any that llguidance refuses."""
    tokenizer = llguidance.LLTokenizer("byte")
    for schema in schemas:
        for simplify in (False, True):
            grammar = llguidance.LLMatcher.grammar_from_lark(
                f"start: %json {json.dumps(adapt_schema(schema, simplify))}"
            )
            matcher = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
            if not matcher.is_error():
                matcher.compute_ff_tokens()
                break

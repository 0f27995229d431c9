"""Validates JSON against a client's schema. Nothing here bounds the cost, so only a limited worker imports it."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, NoReturn

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from adapters.translate.tools.problem import SchemaProblem

MAX_PROBLEM_CHARACTERS = 400


def find_problem(text: str, schema: dict[str, Any]) -> SchemaProblem | None:
    """What is wrong with the text. Raises `ValueError` if the fault is in the schema."""
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return SchemaProblem(f"it is not valid JSON ({error}).", keyword=None)
    try:
        found = best_match(_validator(schema).iter_errors(value))
    except MemoryError:
        raise
    except RecursionError:
        raise ValueError("A schema has no end: its references form a cycle, or it is nested too deeply.") from None
    except Unresolvable as error:
        reference = str(error.ref)[:MAX_PROBLEM_CHARACTERS]
        raise ValueError(f"A schema refers to '{reference}', which it does not define.") from None
    except Exception as error:  # The validator takes the schema on trust, and fails in any way on a bad one.
        cause = _fault_in(schema) or str(error)[:MAX_PROBLEM_CHARACTERS]
        raise ValueError(f"A schema is not valid JSON Schema: {cause}") from None
    return SchemaProblem(_describe(found), found.validator) if found else None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON number")


def _describe(error: ValidationError | SchemaError) -> str:
    return f"at {error.json_path}, {error.message[:MAX_PROBLEM_CHARACTERS]}."


def _fault_in(schema: dict[str, Any]) -> str | None:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return _describe(error)
    except RecursionError:
        return "it is nested too deeply."
    return None


def _validator(schema: dict[str, Any]) -> Any:
    draft = _with_unicode_patterns(validators.validator_for(schema, Draft202012Validator))
    # With `$schema`, a reference to the root would go back to the plain validator. An empty registry fetches nothing.
    return draft({key: value for key, value in schema.items() if key != "$schema"}, registry=Registry())


@cache
def _with_unicode_patterns(draft: Any) -> Any:
    r"""Schemas use classes such as `\p{L}`, which the standard library's `re` does not know."""

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not regex.search(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    return validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]

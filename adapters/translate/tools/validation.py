"""This module validates JSON against a client's schema.

Nothing here bounds the cost, so only a worker with limits on time and memory imports it.
"""

import json
import reprlib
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
    """Return why the text is not JSON that fits the schema, or None if it fits.

    Raise `ValueError` if the fault is in the schema itself.
    """
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return SchemaProblem(f"it is not valid JSON ({error}).", keyword=None)
    try:
        mismatch = best_match(_create_validator(schema).iter_errors(value))
    except MemoryError:
        raise
    except RecursionError:
        raise ValueError("A schema has no end: its references form a cycle, or it is nested too deeply.") from None
    except Unresolvable as error:
        reference = str(error.ref)[:MAX_PROBLEM_CHARACTERS]
        raise ValueError(f"A schema refers to '{reference}', which it does not define.") from None
    except Exception as error:  # The validator does not check the schema, and can raise anything for a bad one.
        cause = _find_schema_problem(schema) or str(error)[:MAX_PROBLEM_CHARACTERS]
        raise ValueError(f"A schema is not valid JSON Schema: {cause}") from None
    return SchemaProblem(_describe_error(mismatch), mismatch.validator) if mismatch else None


def _refuse_constant(name: str) -> NoReturn:
    """Raise for `NaN` and `Infinity`, which Python's parser accepts and JSON does not have."""
    raise ValueError(f"{name} is no JSON number")


def _describe_error(error: ValidationError | SchemaError) -> str:
    message = error.message
    if len(message) > MAX_PROBLEM_CHARACTERS:
        # The message begins with the whole value, which would push out the rule that it breaks.
        message = message.replace(repr(error.instance), reprlib.repr(error.instance))
        if error.validator in ("maxLength", "maxItems"):
            message += f" (the limit is {error.validator_value})"
    return f"at {error.json_path}, {message[:MAX_PROBLEM_CHARACTERS]}."


def _find_schema_problem(schema: dict[str, Any]) -> str | None:
    """Return why the schema is not valid JSON Schema, or None if it is."""
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return _describe_error(error)
    except RecursionError:
        return "it is nested too deeply."
    return None


def _create_validator(schema: dict[str, Any]) -> Any:
    """Return a validator for the draft of JSON Schema that the schema names, or else for 2020-12."""
    validator_class = _with_unicode_patterns(validators.validator_for(schema, Draft202012Validator))
    # With `$schema`, a reference to the root would switch back to the validator without Unicode patterns.
    without_draft = {key: value for key, value in schema.items() if key != "$schema"}
    # An empty registry keeps the validator from fetching a reference over the network.
    return validator_class(without_draft, registry=Registry())


@cache
def _with_unicode_patterns(validator_class: Any) -> Any:
    r"""Return a validator class whose `pattern` knows classes such as `\p{L}`, which the standard `re` does not."""

    def check_pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not regex.search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    return validators.extend(validator_class, {"pattern": check_pattern})  # type: ignore[no-untyped-call]

"""Whether a call or an answer fits its schema. Schemas are the client's, so the work is bounded, and blocks."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from adapters.errors import invalid_input
from adapters.request import Json, Tool, ToolCall

_SECONDS = 2
_LONGEST_PROBLEM = 400


def call_problem(call: ToolCall, tools: list[Tool]) -> str | None:
    """What is wrong with the call, in words for the model that made it."""
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if not call.name:
        return "The tool call is not valid JSON with a name and arguments."
    if tool is None:
        return f"There is no tool '{call.name[:100]}'. The tools are: {', '.join(tool.name for tool in tools)}."
    problem = json_problem(call.arguments, {"type": "object"} | (tool.parameters or {}), "tools")
    return problem and f"The arguments of '{call.name}' are wrong: {problem}"


def json_problem(text: str, schema: Json, param: str) -> str | None:
    """Raises `GatewayError`, about the request's `param`, if the fault is in the schema."""
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return f"it is not valid JSON ({error})."
    try:
        found = best_match(_validator(schema).iter_errors(value))
    except (TimeoutError, RecursionError):
        raise invalid_input(f"A schema takes over {_SECONDS} s to check, or has no end.", param) from None
    except Unresolvable as error:
        raise invalid_input(f"A schema refers to '{error.ref}', which it does not define.", param) from None
    except Exception as error:  # The validator takes the schema on trust, and fails in any way on a bad one.
        raise invalid_input(f"A schema is not valid JSON Schema: {_fault_in(schema) or error}", param) from None
    return found and f"at {found.json_path}, {found.message[:_LONGEST_PROBLEM]}."


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON number")


def _fault_in(schema: Json) -> str | None:
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return f"at {error.json_path}, {error.message[:_LONGEST_PROBLEM]}."
    return None


def _validator(schema: Json) -> Any:
    deadline = time.monotonic() + _SECONDS

    def pattern(validator: Any, wanted: str, value: Any, _: Json) -> Iterator[ValidationError]:
        if isinstance(value, str) and not regex.search(wanted, value, timeout=_SECONDS):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def check(*arguments: Any) -> Any:
            if time.monotonic() > deadline:
                raise TimeoutError
            return keyword(*arguments)

        return check

    base = validators.validator_for(schema, Draft202012Validator)
    keywords = {name: timed(keyword) for name, keyword in (base.VALIDATORS | {"pattern": pattern}).items()}
    bounded = validators.extend(base, keywords)  # type: ignore[no-untyped-call]
    # With `$schema`, a reference to the root would go back to the plain validator. An empty registry fetches nothing.
    return bounded({key: value for key, value in schema.items() if key != "$schema"}, registry=Registry())

"""This module checks whether a tool call or an answer fits its schema.

The schemas are the client's and can be costly to check, so the work runs in a worker with limits on time and memory.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from adapters.errors import invalid_input
from adapters.limited import LimitExceeded, run_limited, run_limited_blocking
from adapters.request import Json, Tool, ToolCall
from adapters.translate.tools.problem import SchemaProblem

_MAX_QUOTED_NAME_CHARACTERS = 100


async def find_call_problem(call: ToolCall, tools: list[Tool]) -> str | None:
    """Return what is wrong with a call, in words for the model that made it, or None if the call is valid."""
    if not call.name:
        return "The tool call is not valid JSON with a name and arguments."
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        tool_names = ", ".join(tool.name for tool in tools)
        return f"There is no tool '{call.name[:_MAX_QUOTED_NAME_CHARACTERS]}'. The tools are: {tool_names}."
    schema = {"type": "object"} | (tool.parameters or {})
    problem = await find_json_problem(call.arguments, schema, "tools")
    if problem is None:
        return None
    return f"The arguments of '{call.name}' are wrong: {problem}"


async def find_json_problem(text: str, schema: Json, param: str) -> str | None:
    """Return why the text is not JSON that fits the schema, or None if it fits.

    If the fault is in the schema itself, raise a `GatewayError` about the request's field `param`.
    """
    with _report_schema_errors(param):
        problem = await run_limited(_validate_in_worker, text, schema, group=schema)
    return problem.message if problem else None


def json_problem(text: str, schema: Json, param: str) -> SchemaProblem | None:
    """Check as `find_json_problem` does, but block, and return the failed keyword with the message."""
    with _report_schema_errors(param):
        return run_limited_blocking(_validate_in_worker, text, schema, group=schema)


def _validate_in_worker(text: str, schema: Json) -> SchemaProblem | None:
    from adapters.translate.tools.validation import find_problem  # The import is slow, and only the worker needs it.

    return find_problem(text, schema)


@contextmanager
def _report_schema_errors(param: str) -> Iterator[None]:
    """Report a schema that is invalid, or too costly to check, as the client's mistake in the field `param`."""
    try:
        yield
    except LimitExceeded as error:
        advice = "Simplify its patterns, its nested alternatives, or its rules for long lists."
        raise invalid_input(f"A schema cannot be checked: it {error}. {advice}", param) from None
    except ValueError as error:
        raise invalid_input(str(error), param) from None

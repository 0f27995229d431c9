"""Whether a call or an answer fits its schema. Schemas are the client's, so a limited worker does the checking."""

from collections.abc import Iterator
from contextlib import contextmanager

from adapters.errors import invalid_input
from adapters.limited import LimitExceeded, run_limited, run_limited_blocking
from adapters.request import Json, Tool, ToolCall
from adapters.translate.tools.problem import SchemaProblem


async def find_call_problem(call: ToolCall, tools: list[Tool]) -> str | None:
    """What is wrong with the call, in words for the model that made it."""
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if not call.name:
        return "The tool call is not valid JSON with a name and arguments."
    if tool is None:
        return f"There is no tool '{call.name[:100]}'. The tools are: {', '.join(tool.name for tool in tools)}."
    problem = await find_json_problem(call.arguments, {"type": "object"} | (tool.parameters or {}), "tools")
    return problem and f"The arguments of '{call.name}' are wrong: {problem}"


async def find_json_problem(text: str, schema: Json, param: str) -> str | None:
    """Raises `GatewayError`, about the request's `param`, if the fault is in the schema."""
    with _blaming_the_schema(param):
        problem = await run_limited(_validate, text, schema)
    return problem.message if problem else None


def json_problem(text: str, schema: Json, param: str) -> SchemaProblem | None:
    """Check as `find_json_problem` does, but block, and return the failed keyword with the message."""
    with _blaming_the_schema(param):
        return run_limited_blocking(_validate, text, schema)


def _validate(text: str, schema: Json) -> SchemaProblem | None:
    from adapters.translate.tools.validation import find_problem  # The import is slow, and only the worker needs it.

    return find_problem(text, schema)


@contextmanager
def _blaming_the_schema(param: str) -> Iterator[None]:
    try:
        yield
    except LimitExceeded as error:
        advice = "Simplify its patterns, its nested alternatives, or its rules for long lists."
        raise invalid_input(f"A schema cannot be checked: it {error}. {advice}", param) from None
    except ValueError as error:
        raise invalid_input(str(error), param) from None

"""The tools here do algebra and calculus exactly."""

from typing import Annotated, Literal

from pydantic import Field

from adapters.request import Json
from agent.tools import Context, tool
from agent.tools.offload import needs_extra, offload

MAX_EXPRESSION_CHARACTERS = 2000
MAX_EQUATIONS = 20

Operation = Literal["simplify", "expand", "factor", "differentiate", "integrate", "limit", "series"]
Formula = Annotated[str, Field(min_length=1, max_length=MAX_EXPRESSION_CHARACTERS)]

# Questions about tables use words such as "solve" and "factor" too. Those words are in a topic but are no keywords,
# so they bring these tools only when no other fits well.
_KEYWORDS = "algebra calculus sympy symbolically derivative differentiate integral integrate antiderivative factorize"


@tool(
    risk="low",
    timeout=60,
    obstacle=needs_extra("math"),
    keywords=f"{_KEYWORDS} approaches taylor",
    topic=f"{_KEYWORDS} symbolic simplify expand factor factorise limit taylor",
    rare=("variable", "at", "approaches"),
)
async def do_symbolic_math(
    context: Context,
    operation: Operation,
    expression: Annotated[Formula, Field(description="Only the formula, such as 3*x^4 + 1.")],
    variable: Annotated[str, Field(max_length=100, description="Such as x.")] = "",
    at: Annotated[str | float, Field(description="The point of a derivative or of a Taylor series.")] = "",
    approaches: Annotated[str | float, Field(description="The point of a limit, such as 0 or oo.")] = "",
    bounds: Annotated[list[str | float], Field(max_length=2, description="The two ends of an integral.")] = [],  # noqa: B006
) -> Json:
    """Simplify, expand, factor, differentiate or integrate a formula, or take its limit."""
    point = approaches if operation == "limit" and approaches != "" else at
    result: Json = await offload(
        context,
        "algebra:calculate",
        operation=operation,
        expression=expression,
        variable=variable,
        at=str(point),
        bounds=[str(bound) for bound in bounds],
    )
    return result


@tool(
    risk="low",
    timeout=60,
    obstacle=needs_extra("math"),
    keywords="algebra sympy symbolically",
    topic="solve equation algebra sympy symbolically",
    rare=("unknowns",),
)
async def find_unknowns(
    context: Context,
    equations: Annotated[list[Formula], Field(min_length=1, max_length=MAX_EQUATIONS)],
    unknowns: Annotated[str, Field(max_length=100, description="Such as x, or x,y.")] = "",
) -> Json:
    """Solve an equation, or a system of equations, exactly."""
    result: Json = await offload(context, "algebra:solve", text="; ".join(equations), variable=unknowns)
    return result

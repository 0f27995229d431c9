"""A user's own tools."""

import asyncio
import itertools

from agent.tools import Context, Failure, ToolError, tool
from agent.tools.web import fetch

_tries = itertools.count()
_meeting = asyncio.Barrier(2)


@tool(risk="low", timeout=5)
async def meet(context: Context, name: str) -> str:
    """Ends only when another call is running too."""
    context.progress(f"{name} waits")
    await _meeting.wait()
    return name


@tool(risk="low", retries=1)
def flaky() -> int:
    """Fails every other time."""
    return 1 // (next(_tries) % 2)


@tool(risk="low", timeout=0.05)
async def slow() -> None:
    """Never ends."""
    await asyncio.sleep(60)


def _is_even(context, arguments, result):
    if result % 2:
        raise ToolError(Failure.TOOL_ERROR, "The result is odd.", "Give an even number.")


@tool(risk="low", postcondition=_is_even)
def echo_even(number: int) -> int:
    """Gives the number back."""
    return number


@tool(risk="low", permissions=("network",))
async def get_page(context: Context, url: str) -> str:
    """Reads a page."""
    return (await fetch(context, url)).decode()

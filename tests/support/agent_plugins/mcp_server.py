"""A real MCP server: on standard input and output, or over HTTP on the port that is given."""

import os
import sys

import anyio
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("lab")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def divide(a: int, b: int) -> float:
    """Divide one number by another."""
    return a / b


@server.tool()
def variables() -> str:
    """The names of the variables that the server has."""
    return " ".join(os.environ)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def process_id(held_by: str = "") -> int:
    """The server's process id, once the file `held_by` is gone. The call first writes to that file."""
    if held_by:
        hold = anyio.Path(held_by)
        await hold.write_text("begun")
        while await hold.exists():  # noqa: ASYNC110
            await anyio.sleep(0.01)
    return os.getpid()


@server.tool()
def crash() -> None:
    """Ends the server."""
    os._exit(1)


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()

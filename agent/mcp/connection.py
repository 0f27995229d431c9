"""One MCP server, kept connected."""

import asyncio
import hashlib
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from mcp.os.win32.utilities import get_windows_executable_command

from adapters.request import Json
from adapters.transport.network import http_options
from agent.mcp.servers import Server, expanded
from agent.tools import Context, Failure, Tool, ToolError

_CONNECT_SECONDS = 30
_RETRY_SECONDS = 30
_MOST_PAGES = 20


class Connection:
    def __init__(self, name: str, server: Server, workspace: Path, variables: Mapping[str, str]) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self.problem: str | None = None
        self._server = server
        self._workspace = workspace
        self._variables = variables
        self._expand = partial(expanded, variables=variables)
        self._client: Client | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._retry_at = 0.0

    async def ready(self) -> None:
        """Connect, unless that is done or has just failed. Never raises."""
        if (not self._keeper or self._keeper.done()) and asyncio.get_running_loop().time() >= self._retry_at:
            self._settled.clear()
            self._keeper = asyncio.create_task(self._keep())
        await self._settled.wait()

    async def aclose(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper], timeout=10)

    async def _keep(self) -> None:
        """The SDK must be entered and left in one task."""
        try:
            async with asyncio.timeout(_CONNECT_SECONDS) as limit, AsyncExitStack() as stack:
                client = await stack.enter_async_context(Client(await self._transport(stack)))
                self.tools = [self._tool(one) for one in await _listed(client)]
                limit.reschedule(None)
                self._client, self.problem = client, None
                self._settled.set()
                await asyncio.Future()
        except Exception as error:
            if not self._client:
                self._retry_at = asyncio.get_running_loop().time() + _RETRY_SECONDS
            self.problem = f"The MCP server '{self.name}' cannot be used ({_cause(error)})."
        finally:
            self._client = None
            self._settled.set()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server, expand = self._server, self._expand
        if server.url:
            headers = {name: expand(value) for name, value in server.headers.items()}
            url = expand(server.url)
            options = await asyncio.to_thread(http_options, url, self._variables, httpx2.Proxy)
            http = await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=server.timeout, **options)
            return streamable_http_client(url, http_client=await stack.enter_async_context(http))
        if not server.command:
            raise ValueError("it has neither a command nor a url")
        command = expand(server.command)
        arguments = list(map(expand, server.args))
        if sys.platform == "win32":
            await asyncio.to_thread(_check_batch_arguments, command, arguments)
        return StdioServerParameters(
            command=command,
            args=arguments,
            env={name: expand(value) for name, value in server.env.items()},
            cwd=server.cwd or self._workspace,
        )

    def _tool(self, listed: types.Tool) -> Tool:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", whole := f"{self.name}__{listed.name}")
        only_reads = self._server.trusted and listed.annotations and listed.annotations.read_only_hint
        return Tool(
            name=name if len(name) <= 64 else f"{name[:55]}_{hashlib.sha256(whole.encode()).hexdigest()[:8]}",
            description=listed.description or "",
            parameters=listed.input_schema,
            run=partial(self._call, listed.name),
            owner=f"mcp:{self.name}",
            risk="low" if only_reads else "high",
            timeout=self._server.timeout,
        )

    async def _call(self, name: str, context: Context, arguments: Json) -> Any:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            context.progress(f"{message or progress}\n")

        await self.ready()
        if not self._client:
            raise ToolError(Failure.COMMAND_MISSING, self.problem or "The MCP server has stopped.", "Use another tool.")
        try:
            result = await self._client.call_tool(name, arguments, progress_callback=on_progress)
        except Exception as error:
            if "closed" in _cause(error).lower():
                await self.aclose()  # The next call starts it again.
            raise ToolError(Failure.TOOL_ERROR, f"The MCP server '{self.name}' failed ({_cause(error)}).") from error
        text = "\n".join(map(_text, result.content))
        if result.is_error:
            raise ToolError(Failure.TOOL_ERROR, text or "The tool reported an error.")
        return text or result.structured_content


def _check_batch_arguments(command: str, arguments: list[str]) -> None:
    """Refuse arguments that cmd would run as further commands. On Windows, `npx` and many others are batch files."""
    if not get_windows_executable_command(command).lower().endswith((".bat", ".cmd")):
        return
    unquoted = re.sub(r'\^.|"[^"]*"?', "", subprocess.list2cmdline(arguments))
    if operator := re.search("[&|<>]", unquoted):
        # The argument itself may hold a key.
        raise ValueError(
            f"its command is a batch file, and cmd would split an argument at '{operator[0]}'. "
            "Pass that value in `env`, or name the .exe that the batch file starts"
        )


async def _listed(client: Client) -> list[types.Tool]:
    tools, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _text(block: Any) -> str:
    return str(getattr(getattr(block, "resource", block), "text", f"[{block.type}, which is not shown]"))


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    # An HTTP error's own words hold the address, which may hold a key.
    return type(error).__name__ if isinstance(error, httpx2.HTTPError) else f"{type(error).__name__}: {error}"[:300]

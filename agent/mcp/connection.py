"""This module keeps one MCP server connected, and offers its tools as the agent's own."""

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
from agent.mcp.servers import Server, expand_variables
from agent.tools import Context, Failure, Tool, ToolError

MAX_CONNECT_SECONDS = 30
MAX_CLOSE_SECONDS = 10
MIN_RECONNECT_SECONDS = 30
MAX_TOOL_LIST_PAGES = 20
MAX_TOOL_NAME_CHARACTERS = 64
MAX_ERROR_CHARACTERS = 300
_NAME_HASH_CHARACTERS = 8


class Connection:
    """This class connects to one MCP server on first use, and again after the connection is lost."""

    def __init__(self, name: str, server: Server, workspace: Path, variables: Mapping[str, str]) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self.problem: str | None = None
        """The reason why the server cannot be used, if the last attempt to connect failed."""
        self._server = server
        self._workspace = workspace
        self._variables = variables
        self._client: Client | None = None
        self._connection_task: asyncio.Task[None] | None = None
        self._attempt_finished = asyncio.Event()
        self._retry_at = 0.0

    async def ready(self) -> None:
        """Connect, unless the server is connected or has just failed. A failure sets `problem`, and is not raised."""
        is_running = self._connection_task is not None and not self._connection_task.done()
        if not is_running and asyncio.get_running_loop().time() >= self._retry_at:
            self._attempt_finished.clear()
            self._connection_task = asyncio.create_task(self._hold_connection())
        await self._attempt_finished.wait()

    async def aclose(self) -> None:
        """Disconnect, which also stops a server that Hobgate started."""
        if self._connection_task:
            self._connection_task.cancel()
            await asyncio.wait([self._connection_task], timeout=MAX_CLOSE_SECONDS)

    async def _hold_connection(self) -> None:
        """Connect, list the tools, and stay connected until cancelled.

        This runs as a task of its own, because the SDK's client must be entered and left in the same task.
        """
        try:
            async with asyncio.timeout(MAX_CONNECT_SECONDS) as deadline, AsyncExitStack() as stack:
                transport = await self._create_transport(stack)
                client = await stack.enter_async_context(Client(transport))
                self.tools = [self._wrap_tool(mcp_tool) for mcp_tool in await _list_tools(client)]
                deadline.reschedule(None)
                self._client = client
                self.problem = None
                self._attempt_finished.set()
                await asyncio.Future()
        except Exception as error:
            if not self._client:
                self._retry_at = asyncio.get_running_loop().time() + MIN_RECONNECT_SECONDS
            self.problem = f"The MCP server '{self.name}' cannot be used ({_describe_error(error)})."
        finally:
            self._client = None
            self._attempt_finished.set()

    async def _create_transport(self, stack: AsyncExitStack) -> Any:
        """Return what the SDK's client connects through. `stack` closes whatever has to be opened for it."""
        if self._server.url:
            return await self._create_http_transport(self._server.url, stack)
        if self._server.command:
            return await self._create_stdio_transport(self._server.command)
        raise ValueError("it has neither a command nor a url")

    async def _create_http_transport(self, url: str, stack: AsyncExitStack) -> Any:
        headers = {name: self._expand(value) for name, value in self._server.headers.items()}
        url = self._expand(url)
        options = await asyncio.to_thread(http_options, url, self._variables, httpx2.Proxy)
        client = await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=self._server.timeout, **options)
        return streamable_http_client(url, http_client=await stack.enter_async_context(client))

    async def _create_stdio_transport(self, command: str) -> StdioServerParameters:
        command = self._expand(command)
        arguments = [self._expand(argument) for argument in self._server.args]
        if sys.platform == "win32":
            await asyncio.to_thread(_check_batch_arguments, command, arguments)
        return StdioServerParameters(
            command=command,
            args=arguments,
            env={name: self._expand(value) for name, value in self._server.env.items()},
            cwd=self._server.cwd or self._workspace,
        )

    def _expand(self, text: str | int) -> str:
        return expand_variables(text, self._variables)

    def _wrap_tool(self, mcp_tool: types.Tool) -> Tool:
        """Return the agent's tool for one of the server's. It needs approval unless a trusted server says it reads."""
        is_read_only = self._server.trusted and mcp_tool.annotations and mcp_tool.annotations.read_only_hint
        return Tool(
            name=_make_tool_name(self.name, mcp_tool.name),
            description=mcp_tool.description or "",
            parameters=mcp_tool.input_schema,
            run=partial(self._call_tool, mcp_tool.name),
            owner=f"mcp:{self.name}",
            risk="low" if is_read_only else "high",
            timeout=self._server.timeout,
        )

    async def _call_tool(self, name: str, context: Context, arguments: Json) -> Any:
        """Call one of the server's tools, and return its text, or its structured result if it has no text."""

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            context.progress(f"{message or progress}\n")

        await self.ready()
        if not self._client:
            raise ToolError(Failure.COMMAND_MISSING, self.problem or "The MCP server has stopped.", "Use another tool.")
        try:
            result = await self._client.call_tool(name, arguments, progress_callback=on_progress)
        except Exception as error:
            cause = _describe_error(error)
            if "closed" in cause.lower():
                await self.aclose()  # The next call connects again.
            raise ToolError(Failure.TOOL_ERROR, f"The MCP server '{self.name}' failed ({cause}).") from error
        text = "\n".join(_format_content(block) for block in result.content)
        if result.is_error:
            raise ToolError(Failure.TOOL_ERROR, text or "The tool reported an error.")
        return text or result.structured_content


def _make_tool_name(server_name: str, tool_name: str) -> str:
    """Return `server__tool` in a form that models accept. A long name is cut, and ends with a hash of the whole."""
    full_name = f"{server_name}__{tool_name}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", full_name)
    if len(name) <= MAX_TOOL_NAME_CHARACTERS:
        return name
    suffix = "_" + hashlib.sha256(full_name.encode()).hexdigest()[:_NAME_HASH_CHARACTERS]
    return name[: MAX_TOOL_NAME_CHARACTERS - len(suffix)] + suffix


def _check_batch_arguments(command: str, arguments: list[str]) -> None:
    """Refuse arguments that cmd would run as further commands. On Windows, `npx` and many others are batch files."""
    if not get_windows_executable_command(command).lower().endswith((".bat", ".cmd")):
        return
    unquoted = re.sub(r'\^.|"[^"]*"?', "", subprocess.list2cmdline(arguments))
    operator = re.search("[&|<>]", unquoted)
    if operator:
        # The message does not quote the argument, which may hold a key.
        raise ValueError(
            f"its command is a batch file, and cmd would split an argument at '{operator[0]}'. "
            "Pass that value in `env`, or name the .exe that the batch file starts"
        )


async def _list_tools(client: Client) -> list[types.Tool]:
    tools = []
    cursor = None
    for _ in range(MAX_TOOL_LIST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        cursor = page.next_cursor
        if not cursor:
            break
    return tools


def _format_content(block: Any) -> str:
    """Return the text of a content block or of its embedded resource, or a note if it has none, as an image has."""
    content = getattr(block, "resource", block)
    return str(getattr(content, "text", f"[{block.type}, which is not shown]"))


def _describe_error(error: BaseException) -> str:
    """Return a short description of the error, or of the first error in a group."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPError):
        # An HTTP error's message holds the address, which may hold a key.
        return type(error).__name__
    return f"{type(error).__name__}: {error}"[:MAX_ERROR_CHARACTERS]

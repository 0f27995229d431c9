"""This module keeps a connection to each configured MCP server, and follows the changes of the settings."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import Context as TaskContext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from adapters.request import Json
from agent.mcp.servers import Server, find_variable_names
from agent.tools import Context, Failure, Tool, ToolError
from bridges.network.clients import network_variables
from gateway.agents.mcp_config import McpConfig
from gateway.agents.writes import AgentWrites

if TYPE_CHECKING:
    from agent.mcp.connection import Connection


class McpServers:
    """This class lives on the jobs' loop. A server that is changed or removed stops once its calls have ended."""

    def __init__(self, current_config: Callable[[], McpConfig], writes: AgentWrites) -> None:
        self._current_config = current_config
        self._writes = writes
        self._config: McpConfig | None = None
        self._connections: dict[str, Connection] = {}
        self._replaced: set[Connection] = set()
        """These connections are of earlier settings, and still have work."""
        self._open_uses = Counter["Connection"]()
        self._closing: set[asyncio.Task[None]] = set()
        self.follow_settings()

    def follow_settings(self) -> None:
        """Keep the connections whose settings are unchanged, and replace the others."""
        old = self._config
        config = self._current_config()
        if config is old:
            return
        connections = {}
        for name, server in config.servers.items():
            if old and _is_unchanged(name, old, config):
                connections[name] = self._connections.pop(name)
            else:
                connections[name] = self._create_connection(name, server, config.variables)
        self._replaced.update(self._connections.values())
        self._connections = connections
        self._config = config
        self._close_unused()

    async def connect_all(self) -> list["Connection"]:
        """Return the connections, once each has listed its tools or has failed."""
        self.follow_settings()
        connections = list(self._connections.values())
        with ExitStack() as stack:
            for connection in connections:
                stack.enter_context(self._using(connection))
            await asyncio.gather(*(connection.ready() for connection in connections))
        return connections

    async def list_tools(self) -> list[Tool]:
        """Return the servers' tools. A run may keep them, since each call goes to the server that is then set up."""
        tools = []
        for connection in await self.connect_all():
            for tool in connection.tools:
                tools.append(replace(tool, run=partial(self._call, connection.name, tool)))
        return tools

    async def aclose(self) -> None:
        """Disconnect from every server."""
        connections = [*self._connections.values(), *self._replaced]
        await asyncio.gather(*(connection.aclose() for connection in connections), *self._closing)

    async def _call(self, server_name: str, offered: Tool, context: Context, arguments: Json) -> Any:
        self.follow_settings()
        connection = self._connections.get(server_name)
        if connection is None:
            raise _tool_gone_error(f"The MCP server '{server_name}' has been removed from the settings.")
        with self._using(connection), ExitStack() as stack:
            await connection.ready()
            tool = next((tool for tool in connection.tools if tool.name == offered.name), None)
            # The call was approved by the risk that the tool had when it was offered.
            if tool is None or (offered.risk == "low" and tool.risk != "low"):
                raise _tool_gone_error(connection.problem or f"The MCP server '{server_name}' has changed this tool.")
            if tool.risk != "low":
                stack.enter_context(self._writes.anywhere.during())
            return await tool.run(context, arguments)

    @contextmanager
    def _using(self, connection: "Connection") -> Iterator[None]:
        self._open_uses[connection] += 1
        try:
            yield
        finally:
            self._open_uses -= Counter([connection])  # This also removes a count of zero.
            self._close_unused()

    def _close_unused(self) -> None:
        for connection in self._replaced.difference(self._open_uses):
            self._replaced.remove(connection)
            closing = asyncio.create_task(connection.aclose(), context=TaskContext())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    def _create_connection(self, name: str, server: Server, variables: Mapping[str, str]) -> "Connection":
        from agent.mcp.connection import Connection  # The MCP SDK is slow to import.

        return Connection(name, server, self._writes.workspace, variables)


def _is_unchanged(name: str, old: McpConfig, new: McpConfig) -> bool:
    """Return whether a server's entry is the same in both, and so is every variable that it depends on."""
    server = new.servers[name]
    if old.servers.get(name) != server:
        return False
    if server.url and network_variables(old.variables) != network_variables(new.variables):
        return False
    return all(old.variables.get(variable) == new.variables.get(variable) for variable in find_variable_names(server))


def _tool_gone_error(message: str) -> ToolError:
    return ToolError(Failure.COMMAND_MISSING, message, "Use another tool.")
